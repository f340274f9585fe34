//! The inverse mass of discontinuous spaces, against their mass operators.

use ceed_dsl::prelude::*;
use ceed_dsl::{InverseMass, Result};
use ceed_dsl_tests::{devices, on_ranks, warnings_of};

use crate::meshes::read;

#[operator(input(u, space = s), output(v, space = s))]
fn mass<const C: usize>(#[interp(u)] u: SVector<C>, #[interp(v)] v: &mut SVector<C>) {
    *v = u;
}

fn entries(len: usize) -> Vec<f64> {
    (0..len).map(|i| ((i * i + 3 * i) % 17) as f64 - 7.5).collect()
}

/// The mass operator runs on the CPU, so that a GPU compiles nothing for it.
fn mass_times<const C: usize>(space: &Space, u: &[f64]) -> Result<Vector> {
    let cpu = Device::cpu_with_threads(1)?;
    Mass::<C> { s: space.clone() }.on(&space.mesh().cells(), &cpu)?.applied_to(&Vector::from_slice(&cpu, u)?)
}

#[track_caller]
fn assert_gives(inverse: &InverseMass, load: &Vector, expected: &[f64]) {
    let on_device = |values: &[f64]| Vector::from_slice(inverse.device(), values).unwrap();
    let mut found = on_device(&vec![f64::NAN; expected.len()]);
    inverse.apply(&on_device(&load.to_vec().unwrap()), &mut found).unwrap();
    found.axpy(-1.0, &on_device(expected)).unwrap();
    assert!(found.norm().unwrap() < 1e-9, "{}", found.norm().unwrap());
}

fn check<const C: usize>(space: &Space, devices: &[Device]) -> Result<()> {
    let u = entries(space.num_dofs());
    let load = mass_times::<C>(space, &u)?;
    for device in devices {
        assert_gives(&space.inverse_mass(device)?, &load, &u);
    }
    Ok(())
}

/// The cells with `x` below one half stay affine.
fn half_curved(topology: Topology) -> Result<Mesh> {
    let bend = |[x, y, z]: [f64; 3]| {
        let shift = 0.3 * (x - 0.5).max(0.0).powi(2);
        [x + shift * (1.0 + y * y), y + shift * y * (1.0 + z), z + shift * z * y]
    };
    Mesh::unit_box(topology, &[2, 1, 1][..topology.dim()])?.mapped(2, bend)
}

#[test]
fn it_is_exact_on_affine_and_curved_cells_of_every_shape() -> Result<()> {
    use Topology::{Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
    let devices = devices();
    for topology in [Line, Quad, Triangle, Hex, Tet, Prism, Pyramid] {
        let mesh = half_curved(topology)?;
        check::<1>(&Space::discontinuous(&mesh, 0, 1)?, &devices)?;
        let space = Space::discontinuous(&mesh, 2, 3)?;
        check::<3>(&space, &devices)?;
        check::<3>(&space.with_quadrature(Quadrature::Gauss(3))?, &devices)?;
        if topology != Pyramid {
            check::<1>(&Space::density(&mesh, 1)?, &devices)?;
        }
    }
    check::<3>(&Space::discontinuous(&read("generated/plate_mixed_o1"), 4, 3)?, &devices)?;
    check::<1>(&Space::discontinuous(&read("generated/sphere_surface_tri_o2"), 1, 1)?, &devices)
}

#[test]
fn full_matrices_on_tensor_cells_come_with_advice() -> Result<()> {
    let space = Space::discontinuous(&half_curved(Topology::Quad)?, 2, 1)?;
    let warnings = |space: &Space| warnings_of(|| drop(space.inverse_mass(&Device::cpu()).unwrap())).1;
    assert!(matches!(&warnings(&space)[..], [only] if only.contains("each of 1 cells") && only.contains("Gauss(3)")));
    assert!(warnings(&space.with_quadrature(Quadrature::Gauss(3))?).is_empty());
    Ok(())
}

#[test]
fn joined_spaces_on_several_ranks_each_invert_their_own_part() {
    let whole = read("generated/plate_mixed_o1");
    let owners: Vec<_> = (0..whole.num_cells()).map(|cell| cell % 2).collect();
    let work = |mesh: Mesh| -> Result<()> {
        let device = Device::cpu_with_threads(1)?;
        let [a, b] = Space::joined([Space::discontinuous(&mesh, 1, 3)?, Space::discontinuous(&mesh, 2, 1)?])?;
        let mut u = entries(a.num_dofs());
        let mut load = mass_times::<3>(&a, &u)?;
        load.axpy(1.0, &mass_times::<1>(&b, &u)?)?;
        assert_gives(&a.inverse_mass(&device)?.with(b.inverse_mass(&device)?)?, &load, &u);
        u[a.range()].fill(0.0);
        assert_gives(&b.inverse_mass(&device)?, &load, &u);
        Ok(())
    };
    on_ranks(3, |ranks| work(whole.part(&ranks, &owners).unwrap()).unwrap());
}

#[test]
fn what_has_no_inverse_by_cells_is_refused() -> Result<()> {
    let (device, mesh) = (Device::cpu(), Mesh::unit_box(Topology::Quad, &[2, 2])?);
    let refusal = |result: Result<InverseMass>| result.unwrap_err().to_string();
    assert!(refusal(Space::new(&mesh, 1, 1)?.inverse_mass(&device)).contains("share unknowns"));
    let space = Space::discontinuous(&mesh, 2, 1)?;
    assert!(refusal(space.with_quadrature(Quadrature::Gauss(2))?.inverse_mass(&device)).contains("singular"));
    let inverse = space.inverse_mass(&device)?;
    assert!(inverse.applied_to(&Vector::zeros(&device, 3)?).unwrap_err().to_string().contains("length 3"));
    assert!(refusal(inverse.clone().with(inverse)).contains("`Space::joined`"));
    Ok(())
}
