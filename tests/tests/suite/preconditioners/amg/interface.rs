//! What an `Amg` promises whatever the problem: one symmetric matrix, the same everywhere, a refresh, and clear errors.

use ceed_dsl::Topology::{Quad, Triangle};
use ceed_dsl::prelude::*;
use ceed_dsl::{Amg, Preconditioner, Result};
use ceed_dsl_tests::devices;

use super::problems::{brick, conduction_on, iterations, iterations_with, levels, noise, solid_on, zero_on};

fn applied(amg: &Amg, input: &Vector) -> Result<Vector> {
    let mut output = Vector::zeros(input.device(), input.len())?;
    output.fill(f64::NAN)?;
    amg.apply(input, &mut output).map(|()| output)
}

#[test]
fn a_cycle_is_symmetric_and_positive_and_keeps_to_the_conditions() -> Result<()> {
    let (device, space) = (Device::cpu(), Space::new(&Mesh::distorted_box(Triangle, 1, 1500)?, 1, 2)?);
    let conditions = Dirichlet::on(&space).fix_component("x0", 0, |_| 0.0).tie("y1", 1).build(&device)?;
    for coupling in [0.0, 1.0] {
        let amg = Amg::new(solid_on(&space, &device, coupling)?, &conditions)?;
        let [u, v] = [noise(&device, space.num_dofs(), 1)?, noise(&device, space.num_dofs(), 2)?];
        let (of_u, of_v) = (applied(&amg, &u)?, applied(&amg, &v)?);
        assert!(amg.is_fixed_matrix() && u.dot(&of_u)? > 0.0);
        assert!((v.dot(&of_u)? - u.dot(&of_v)?).abs() < 1e-7 * u.dot(&of_u)?);
        let mut moved = of_u.clone();
        conditions.impose(&mut moved)?;
        moved.axpy(-1.0, &of_u)?;
        assert!(moved.norm()? < 1e-13 * of_u.norm()?);
    }
    Ok(())
}

#[test]
fn any_number_of_threads_gives_the_same_bits() -> Result<()> {
    let space = Space::new(&Mesh::distorted_box(Quad, 1, 6000)?, 1, 2)?;
    for coupling in [0.0, 1.0] {
        let on = |threads| {
            let device = Device::cpu_with_threads(threads)?.deterministic();
            let amg = Amg::new(solid_on(&space, &device, coupling)?, &zero_on(&space, "x0", &device)?)?;
            applied(&amg, &noise(&device, space.num_dofs(), 1)?)?.to_vec()
        };
        assert!(on(1)? == on(3)?);
    }
    Ok(())
}

#[test]
fn every_device_makes_levels_and_solves() -> Result<()> {
    let space = Space::new(&brick(Quad, &[40, 4], [10.0, 1.0, 1.0])?, 1, 2)?;
    for device in devices() {
        let (operator, clamp) = (solid_on(&space, &device, 1.0)?, zero_on(&space, "x0", &device)?);
        let count = iterations(&operator, &clamp)?;
        assert!((2..=14).contains(&count), "{count} on {device}");
    }
    Ok(())
}

#[test]
fn a_refresh_keeps_the_levels_that_still_suit() -> Result<()> {
    let (device, mesh) = (Device::cpu(), Mesh::distorted_box(Quad, 1, 4000)?);
    let sizes = |amg: &Amg| Ok::<_, ceed_dsl::Error>(levels(amg)?.iter().map(|level| level.1).collect::<Vec<_>>());
    let (scalar, vector) = (Space::new(&mesh, 1, 1)?, Space::new(&mesh, 1, 2)?);
    let walls = zero_on(&scalar, "", &device)?;
    // The first has no coarse level, so the second needs new ones.
    let mut amg = Amg::new(conduction_on(&scalar, &device, 1.0, 1e9)?, &walls)?;
    amg.refresh(&conduction_on(&scalar, &device, 1.0, 0.0)?)?;
    let (before, jumping) = (sizes(&amg)?, conduction_on(&scalar, &device, 1e3, 0.0)?);
    let stale = iterations_with(&amg, &jumping, &walls).unwrap_or(usize::MAX);
    amg.refresh(&jumping)?;
    let fresh = iterations_with(&amg, &jumping, &walls)?;
    assert!(fresh <= 15 && stale > 50, "{fresh} and {stale}");
    assert!(before.len() > 2 && sizes(&amg)? == before);

    let clamp = zero_on(&vector, "x0", &device)?;
    let mut amg = Amg::new(solid_on(&vector, &device, 1.0)?, &clamp)?;
    let (before, stiffer) = (sizes(&amg)?, solid_on(&vector, &device, 1.0)?.with(solid_on(&vector, &device, 1.0)?)?);
    assert!(amg.refresh(&jumping).unwrap_err().to_string().contains("length"));
    assert!(amg.refresh(&stiffer).is_err());
    let same = solid_on(&vector, &device, 1.0)?;
    amg.refresh(&same)?;
    assert_eq!((sizes(&amg)?, iterations_with(&amg, &same, &clamp)?), (before, iterations(&same, &clamp)?));
    Ok(())
}

#[test]
fn with_every_unknown_fixed_the_result_is_zero() -> Result<()> {
    let (device, space) = (Device::cpu(), Space::new(&Mesh::unit_box(Quad, &[1, 1])?, 1, 2)?);
    let amg = Amg::new(solid_on(&space, &device, 1.0)?, &zero_on(&space, "", &device)?)?;
    assert_eq!(applied(&amg, &noise(&device, 8, 1)?)?.to_vec()?, [0.0; 8]);
    Ok(())
}

#[test]
fn what_cannot_be_served_is_refused_with_its_cause() -> Result<()> {
    let (device, space) = (Device::cpu(), Space::new(&Mesh::unit_box(Quad, &[20, 20])?, 1, 1)?);
    let (len, operator) = (space.num_dofs(), conduction_on(&space, &device, 1.0, 0.0)?);
    let with = |vectors: &[Vector]| Amg::with_near_null_space(&operator, None, vectors);
    for (outcome, cause) in [
        (Amg::new(conduction_on(&space, &device, -1.0, 0.0)?, None), "diagonal entry of unknown"),
        (Amg::new(conduction_on(&space, &device, f64::NAN, 0.0)?, None), "NaN"),
        (Amg::new(&operator, &Dirichlet::zero(&device, 3, &[])?), "has length 3"),
        (with(&[Vector::zeros(&device, 3)?]), "a near-null vector has length 3"),
        (with(&[Vector::from_slice(&device, &vec![f64::NAN; len])?]), "a near-null vector holds NaN"),
        (with(&vec![Vector::zeros(&device, len)?; 33]), "near-null vectors"),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    Ok(())
}
