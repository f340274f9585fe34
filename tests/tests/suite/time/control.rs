//! Error control, the times that steps land on, and what is refused.

use ceed_dsl::prelude::*;
use ceed_dsl::{MassMatrix, Result, Scheme, TimeStepper};

use super::{EXPLICIT, IMPLICIT, Mass, Plate, assert_fails, cpu, exact_at};

#[test]
fn the_error_follows_the_tolerance() -> Result<()> {
    let plate = Plate::mild(&cpu())?;
    for (scheme, order) in EXPLICIT.into_iter().chain(IMPLICIT).skip(1) {
        let loose = if order > 2.0 { 1e-4 } else { 1e-2 };
        let run = |tolerance| -> Result<_> {
            let mut stepper = plate.stepper(scheme)?.tolerances(tolerance, tolerance);
            Ok((plate.error_at(1.0, &mut stepper)?, stepper.steps() as f64))
        };
        let [(coarse, few), (fine, many)] = [run(loose)?, run(loose / 30.0)?];
        println!("{scheme:?} {coarse:e} {few} {fine:e} {many}");
        // The local errors add up, at worst.
        assert!(coarse < 3.0 * few * loose && fine < 3.0 * many * loose / 30.0, "{scheme:?}: {coarse:e}, {fine:e}");
        assert!(fine < coarse / 4.0 && many < 7.0 * few, "{scheme:?}: {coarse:e} in {few}, {fine:e} in {many}");
    }
    Ok(())
}

#[test]
fn estimates_fall_with_their_orders_and_bound_the_local_error() -> Result<()> {
    let plate = Plate::mild(&cpu())?;
    let orders = [2.0, 3.0, 4.0, 3.0, 4.0, 2.0, 2.0, 3.0, 4.0, 4.0, 3.0];
    for ((scheme, _), order) in EXPLICIT.into_iter().chain(IMPLICIT).skip(1).zip(orders) {
        // BDF2 has its own estimate from the third step on.
        let third = |size: f64| -> Result<_> {
            let mut stepper = plate.stepper(scheme)?.starting_at(0.5 - 2.5 * size).tolerances(1.0, 0.0);
            let mut u = Vector::from_slice(&plate.device, &plate.s.interpolate(exact_at(stepper.time()))?)?;
            stepper = stepper.step_size(size).max_step_size(size);
            let estimates: Vec<_> = (0..3).map(|_| stepper.step(&mut u, 9.0)).collect::<Result<_>>()?;
            Ok([estimates[2].error.unwrap(), plate.error(&u, stepper.time())?])
        };
        let [[long, _], [short, error]] = [third(0.02)?, third(0.01)?];
        println!("{scheme:?} {} {short:e} {error:e}", (long / short).log2());
        assert!(((long / short).log2() - order).abs() < 0.2, "{scheme:?}: {long:e}, {short:e}");
        // Where the estimate is of the scheme itself, the three steps have a few times as much.
        assert!(error < 5.0 * short, "{scheme:?}: an error of {error:e} is estimated as {short:e}");
        assert!(![Scheme::BackwardEuler, Scheme::Bdf2].contains(&scheme) || error > 0.5 * short, "{scheme:?}");
    }
    Ok(())
}

#[test]
fn steps_land_on_times_and_keep_to_their_limits() -> Result<()> {
    let plate = Plate::mild(&cpu())?;
    let mut stepper = plate.stepper(Scheme::Ssp2)?.step_size(0.1);
    plate.error_at(1.0, &mut stepper)?;
    assert_eq!(stepper.steps(), 10, "rounding must leave no sliver");

    for scheme in [Scheme::LowStorage3, Scheme::Bdf2] {
        let mut stepper = plate.stepper(scheme)?.tolerances(1e-4, 0.0).step_size(5.0).max_step_size(0.3);
        let (mut u, mut steps) = (plate.start()?, Vec::new());
        for until in [0.3, 0.3 + 1e-9, 0.5] {
            while stepper.time() < until {
                steps.push(stepper.step(&mut u, until)?);
            }
            assert_eq!(stepper.time(), until);
        }
        assert!(steps[0].rejected > 0 && steps[1..].iter().all(|step| step.rejected == 0), "{steps:?}");
        assert!(steps.iter().all(|step| step.size <= 0.3 && step.error.unwrap() <= 1.0));
        // The tiny step does not hold back the ones after it.
        assert_eq!(steps.iter().filter(|step| step.size < 5e-3).count(), 1, "{steps:?}");
        assert!(plate.error(&u, 0.5)? < 2e-4 * steps.len() as f64);
    }
    Ok(())
}

#[test]
fn settings_that_cannot_be_right_are_refused() -> Result<()> {
    let plate = Plate::mild(&cpu())?;
    let (explicit, implicit) = (|| plate.stepper(Scheme::Ssp3).unwrap(), || plate.stepper(Scheme::Sdirk2).unwrap());
    let walls = plate.conditions(0.0)?;
    for (mut stepper, until, words) in [
        (explicit(), 1.0, "needs a `step_size`"),
        (explicit().tolerances(1e-3, 0.0), f64::INFINITY, "a finite time"),
        (explicit().step_size(0.0), 1.0, "must be positive and finite"),
        (explicit().step_size(f64::NAN), 1.0, "must be positive and finite"),
        (explicit().step_size(0.1), 0.0, "must be later"),
        (explicit().step_size(0.1), f64::NAN, "must be later"),
        (explicit().step_size(0.1).starting_at(1e17), 2e17, "lost in the rounding"),
        (explicit().step_size(0.1).min_step_size(0.2), 1.0, "below the least"),
        (explicit().step_size(0.1).min_step_size(0.05).max_step_size(0.01), 1.0, "no step has a size"),
        (explicit().tolerances(0.0, 0.0), 1.0, "not both zero"),
        (explicit().tolerances(1e-3, -1.0), 1.0, "not negative"),
        (explicit().tolerances(1e-12, 0.0).min_step_size(0.05), 1.0, "times the tolerance"),
        (plate.stepper(Scheme::ForwardEuler)?.tolerances(1e-3, 0.0), 1.0, "no error estimate"),
        (implicit().step_size(0.1).limiter(|_, _| Ok(())), 1.0, "only an explicit scheme"),
        (implicit().step_size(0.1).newton(|it| it.dirichlet(&walls)), 1.0, "go to the stepper"),
        (implicit().step_size(0.1).newton(|it| it.tolerance(-1.0)), 1.0, "the tolerance must be"),
    ] {
        assert_fails(stepper.step(&mut plate.start()?, until), words);
        assert_eq!(stepper.steps(), 0);
    }
    assert_fails(explicit().step_size(0.1).step(&mut Vector::zeros(&plate.device, 3)?, 1.0), "the solution");
    Ok(())
}

#[test]
fn rounding_leaves_no_sliver_of_a_step_at_a_late_time() -> Result<()> {
    let plate = Plate::mild(&cpu())?;
    let decay = TimeStepper::new(Scheme::ForwardEuler, MassMatrix::lumped(&plate.mass), |_| Ok(&plate.mass))?;
    let (mut stepper, mut u) = (decay.starting_at(3e7).step_size(1e-3), plate.start()?);
    while stepper.time() < 3e7 + 0.1 {
        stepper.step(&mut u, 3e7 + 0.1)?;
    }
    assert_eq!(stepper.steps(), 100);
    Ok(())
}

#[test]
fn a_start_after_a_jump_gets_its_boundary_values_like_the_first() -> Result<()> {
    let plate = Plate::mild(&cpu())?;
    let from_zero = |stepper: &mut TimeStepper| {
        let mut u = Vector::zeros(&plate.device, plate.s.num_dofs())?;
        stepper.step(&mut u, 1.0).and_then(|_| u.to_vec())
    };
    let mut stepper = plate.stepper(Scheme::Ssp2)?.step_size(1e-3);
    assert_eq!(from_zero(&mut stepper)?, from_zero(&mut stepper.starting_at(0.0))?);
    Ok(())
}

#[test]
fn mass_matrices_that_cannot_be_right_are_refused() -> Result<()> {
    let plate = Plate::mild(&cpu())?;
    let mass_on = |s: Space, density| Mass { s: s.clone(), density }.on(&s.mesh().cells(), &plate.device);
    let triangles = mass_on(Space::new(&Mesh::unit_box(Topology::Triangle, &[2, 2])?, 2, 2)?, 1.0)?;
    let edges = mass_on(Space::nedelec(&Mesh::unit_box(Topology::Triangle, &[2, 2])?, 1)?, 1.0)?;
    let inverse = || Jacobi::new(plate.mass.diagonal().unwrap()).map(MassMatrix::with_inverse).unwrap();
    for (scheme, mass, words) in [
        (Scheme::Sdirk2, MassMatrix::from(&plate.conduction), "is not linear"),
        (Scheme::Sdirk2, MassMatrix::lumped(&plate.mass), "needs the operator itself"),
        (Scheme::Bdf2, inverse(), "needs the operator itself"),
        (Scheme::Bdf2, mass_on(plate.s.clone(), 0.0)?.into(), "its diagonal is zero"),
        (Scheme::Ssp2, mass_on(plate.s.clone(), -1.0)?.into(), "no positive mass"),
        (Scheme::Ssp2, MassMatrix::lumped(&triangles), "row sums are not positive"),
        (Scheme::Ssp2, MassMatrix::lumped(&edges), "the directions of its unknowns"),
        (Scheme::Ssp2, inverse(), "cannot keep to Dirichlet conditions"),
    ] {
        let step = |stepper: TimeStepper| stepper.step_size(0.1).step(&mut plate.start()?, 1.0);
        assert_fails(plate.stepper_with(scheme, mass).and_then(step), words);
    }
    let coarse = mass_on(Space::new(plate.s.mesh(), 1, 2)?, 1.0)?;
    let mut shorter = TimeStepper::new(Scheme::Ssp2, &plate.mass, |_| Ok(&coarse))?.step_size(0.1);
    assert_fails(shorter.step(&mut plate.start()?, 1.0), "the solution has length 50");
    Ok(())
}
