//! The order of each scheme, with boundary values that move.

use ceed_dsl::prelude::*;
use ceed_dsl::{MassMatrix, Result, Scheme, TimeStepper};

use super::{EXPLICIT, IMPLICIT, Plate, cpu, order};

#[test]
fn each_scheme_has_its_order_with_moving_values_walls_and_ties() -> Result<()> {
    let plate = Plate::mild(&cpu())?;
    for (scheme, expected) in EXPLICIT.into_iter().chain(IMPLICIT) {
        let found = order(24, |size| plate.error_at(1.0, &mut plate.stepper(scheme)?.step_size(size)))?;
        println!("{scheme:?} {found}");
        assert!((found - expected).abs() < 0.2, "{scheme:?} has order {found}");
    }
    Ok(())
}

#[test]
fn explicit_schemes_have_their_orders_with_a_lumped_mass() -> Result<()> {
    // With this rule, lumping changes nothing.
    let s = Space::new(&Plate::mesh(2)?, 2, 2)?.with_quadrature(Quadrature::Lobatto(3))?;
    for has_constraints in [false, true] {
        let plate = Plate { has_constraints, ..Plate::new(s.clone(), 0.004, &cpu())? };
        for (scheme, expected) in EXPLICIT {
            let stepper = || plate.stepper_with(scheme, MassMatrix::lumped(&plate.mass));
            let found = order(24, |size| plate.error_at(1.0, &mut stepper()?.step_size(size)))?;
            assert!((found - expected).abs() < 0.2, "{scheme:?} has order {found}");
        }
    }
    Ok(())
}

#[test]
fn bdf2_keeps_its_order_as_its_steps_vary() -> Result<()> {
    let plate = Plate::mild(&cpu())?;
    // The jump from 0.1 to 1.9 is too large for it, and is left to its starter.
    for shares in [[0.7, 1.3], [0.1, 1.9]] {
        let found = order(32, |size| {
            let (mut stepper, mut u) = (plate.stepper(Scheme::Bdf2)?, plate.start()?);
            while stepper.time() < 1.0 {
                stepper.set_step_size(shares[stepper.steps() as usize % 2] * size);
                stepper.step(&mut u, 1.0)?;
            }
            plate.error(&u, 1.0)
        })?;
        assert!(found > 1.85, "{shares:?}: order {found}");
    }
    Ok(())
}

#[test]
fn stiff_problems_leave_the_orders_that_the_manual_gives() -> Result<()> {
    let plate = Plate { has_constraints: false, ..Plate::new(Space::new(&Plate::mesh(4)?, 2, 2)?, 0.2, &cpu())? };
    for ((scheme, _), least) in IMPLICIT.into_iter().zip([0.9, 1.6, 1.8, 1.8, 2.8, 1.8]) {
        let found = order(8, |size| plate.error_at(1.0, &mut plate.stepper(scheme)?.step_size(size)))?;
        println!("stiff {scheme:?} {found}");
        assert!(found > least, "{scheme:?} has order {found}");
    }
    Ok(())
}

#[operator(input(u, space = s), output(v, space = s))]
fn upwind(#[interp(u)] u: f64, #[interp(u, outer)] outer: f64, #[normal] n: SVector<2>, #[interp(v)] v: &mut f64) {
    *v = n[0] * if n[0] > 0.0 { u } else { outer };
}

#[test]
fn strong_stability_keeps_a_jump_within_its_bounds() -> Result<()> {
    let (device, mesh) = (cpu(), Mesh::unit_box(Topology::Quad, &[20, 3])?.periodic()?);
    let s = Space::discontinuous(&mesh, 0, 1)?;
    let flux = Upwind { s: s.clone() }.on(&mesh.interior_facets(), &device)?;
    let start = Vector::from_slice(&device, &s.interpolate(|[x, ..]| [f64::from(x < 0.3)])?)?;
    let overshoot = |scheme, courant: f64| -> Result<f64> {
        let (mut u, mut most) = (start.clone(), 0.0_f64);
        let watch = |_, stage: &mut Vector| {
            most = most.max(stage.max()? - 1.0).max(-stage.min()?);
            Ok(())
        };
        let mut stepper = TimeStepper::new(scheme, s.inverse_mass(&device)?, |_| Ok(&flux))?.limiter(watch);
        stepper.set_step_size(courant / 20.0);
        (0..4).try_for_each(|_| stepper.step(&mut u, f64::INFINITY).map(drop))?;
        drop(stepper);
        assert!((u.sum()? - start.sum()?).abs() < 1e-12);
        Ok(most)
    };
    for (scheme, limit) in [(Scheme::ForwardEuler, 1.0), (Scheme::Ssp2, 1.0), (Scheme::Ssp3, 1.0), (Scheme::Ssp4, 6.0)]
    {
        assert!(overshoot(scheme, limit)? < 1e-13 && overshoot(scheme, 1.1 * limit)? > 0.05, "{scheme:?}");
    }

    // What a limiter does to the last stage is the step's result.
    let (mut u, flatten) = (start.clone(), |t, stage: &mut Vector| stage.fill(t));
    let stepper = TimeStepper::new(Scheme::Ssp3, s.inverse_mass(&device)?, |_| Ok(&flux))?;
    stepper.limiter(flatten).step_size(0.25).step(&mut u, 1.0)?;
    assert_eq!([u.min()?, u.max()?], [0.25; 2]);
    Ok(())
}
