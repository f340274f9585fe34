//! What a step asks of its device and of its preconditioner.

use std::cell::Cell;

use ceed_dsl::prelude::*;
use ceed_dsl::{Amg, Error, Ilu, Krylov, MassMatrix, Precision, Preconditioner, Result, Scheme, TimeStepper};
use ceed_dsl_tests::{Call, StandIn, devices};

use super::{Plate, assert_fails, cpu};

#[test]
fn each_device_takes_the_same_steps_in_each_precision() -> Result<()> {
    let run = |device: &Device, scheme| {
        let plate = Plate::mild(device)?;
        plate.error_at(0.4, &mut plate.stepper(scheme)?.tolerances(1e-2, 1e-2).step_size(0.2))
    };
    for scheme in [Scheme::Ssp3, Scheme::Sdirk3] {
        let expected = run(&cpu(), scheme)?;
        for device in devices() {
            assert!((run(&device, scheme)? / expected - 1.0).abs() < 1e-6, "{scheme:?} on {device}");
        }
        let single = run(&cpu().with_precision(Precision::F32), scheme)?;
        assert!((single - expected).abs() < 1e-5, "{scheme:?}: {single:e}, {expected:e}");
    }
    Ok(())
}

#[test]
fn after_the_first_few_a_step_allocates_and_compiles_nothing() -> Result<()> {
    let card = StandIn::new();
    let plate = Plate::new(Space::new(&Plate::mesh(1)?, 2, 2)?, 0.004, &card.device())?;
    let controlled = |scheme| plate.stepper(scheme).map(|it| it.tolerances(1e-2, 1e-2).max_step_size(0.05));
    for stepper in [
        plate.stepper_with(Scheme::LowStorage3, MassMatrix::lumped(&plate.mass))?,
        controlled(Scheme::Ssp2)?,
        controlled(Scheme::Bdf2)?,
        controlled(Scheme::Sdirk2)?
            .newton(|it| it.preconditioner(Krylov::Gmres, |jacobian, fixed| Ilu::new(jacobian, fixed))),
    ] {
        let (mut stepper, mut u, mut counts) = (stepper.step_size(0.05), plate.start()?, Vec::new());
        for _ in 0..7 {
            stepper.step(&mut u, 1.0)?;
            counts.push([card.count(Call::Allocation), card.count(Call::Compile), card.live_resources()]);
        }
        println!("{counts:?}");
        assert!(counts[4..].iter().all(|count| *count == counts[3]), "{stepper:?}: {counts:?}");
    }
    drop(plate);
    assert_eq!(card.close(), 0);
    Ok(())
}

#[test]
fn a_step_survives_each_failure_of_the_device() -> Result<()> {
    let card = StandIn::new();
    let plate =
        Plate { has_constraints: false, ..Plate::new(Space::new(&Plate::mesh(1)?, 2, 2)?, 0.004, &card.device())? };
    for (scheme, call) in
        [Scheme::Ssp2, Scheme::BackwardEuler].into_iter().flat_map(|it| [(it, Call::Allocation), (it, Call::Launch)])
    {
        let stepper = || plate.stepper(scheme).map(|it| it.tolerances(1.0, 0.0).step_size(0.1));
        let (start, mut expected, mut first) = (plate.start()?.to_vec()?, plate.start()?, stepper()?);
        first.step(&mut expected, 1.0)?;
        let (mut u, before) = (plate.start()?, (first = stepper()?, card.count(call)).1);
        first.step(&mut u, 1.0)?;
        let calls = card.count(call) - before;
        drop((first, u));
        let resources = card.live_resources();
        for after in (0..calls).step_by(calls.div_ceil(8)).chain([calls - 1]) {
            let (mut stepper, mut u) = (stepper()?, plate.start()?);
            card.fail(call, after);
            match stepper.step(&mut u, 1.0) {
                Err(error) => {
                    assert!(matches!(error, Error::Device(_)), "{call:?} {after}: {error}");
                    assert_eq!((u.to_vec()?, stepper.time()), (start.clone(), 0.0));
                    stepper.step(&mut u, 1.0)?;
                }
                // It frees its spare memory, and asks again.
                Ok(_) => assert_eq!(call, Call::Allocation),
            }
            u.axpy(-1.0, &expected)?;
            assert!(u.norm()? < 1e-12, "{call:?} {after}");
            drop((stepper, u));
            assert_eq!(card.live_resources(), resources);
        }
    }
    Ok(())
}

#[test]
fn preconditioners_are_made_once_for_all_stages_and_steps() -> Result<()> {
    type Make = fn(&Composite, &Dirichlet) -> Result<Box<dyn Preconditioner>>;
    let makers: [Make; 4] = [
        |jacobian, fixed| Ok(Box::new(Multigrid::new(jacobian, fixed)?)),
        |jacobian, fixed| Ok(Box::new(Multigrid::new(jacobian, fixed)?.level_precision(Precision::F32)?)),
        |jacobian, fixed| Ok(Box::new(Ilu::new(jacobian, fixed)?)),
        |jacobian, fixed| Ok(Box::new(Amg::new(jacobian, fixed)?)),
    ];
    let plate = Plate::new(Space::new(&Plate::mesh(4)?, 2, 2)?, 0.2, &cpu())?;
    let run = |stepper: TimeStepper| -> Result<_> {
        let (mut stepper, mut u, mut iterations) = (stepper, plate.start()?, 0);
        // The shift of the mass changes a thousandfold.
        for size in [1e-4, 0.1, 1e-3, 0.1] {
            stepper.set_step_size(size);
            iterations += stepper.step(&mut u, 1.0)?.linear_iterations;
        }
        Ok((plate.error(&u, stepper.time())?, iterations))
    };
    let (expected, with_jacobi) = run(plate.stepper(Scheme::Sdirk2)?)?;
    for (index, make) in makers.into_iter().enumerate() {
        let made = Cell::new(0);
        let counted =
            |jacobian: &Composite, fixed: &Dirichlet| make(jacobian, fixed).inspect(|_| made.set(made.get() + 1));
        let (error, iterations) =
            run(plate.stepper(Scheme::Sdirk2)?.newton(|it| it.preconditioner(Krylov::Gmres, counted)))?;
        println!("{index} {iterations} {with_jacobi}");
        assert!(made.get() == 1 && 2 * iterations < with_jacobi, "{index}: {made:?}, {iterations}, {with_jacobi}");
        assert!((error - expected).abs() < 1e-9, "{index}");
    }

    // A mass with no function of its own is scaled in another way.
    let (error, _) = run(plate.stepper_with(Scheme::Sdirk2, plate.mass.precompute()?.into())?)?;
    assert!((error - expected).abs() < 1e-9);
    Ok(())
}

#[test]
fn a_solution_in_the_application_s_memory_stays_there() -> Result<()> {
    let plate = Plate::mild(&cpu())?;
    let mut reals = plate.start()?.to_vec()?;
    // SAFETY: `reals` outlives the vector, and is not touched meanwhile.
    let mut u = unsafe { Vector::from_raw_parts(&plate.device, reals.as_mut_ptr(), reals.len())? };
    let (mut stepper, clone) = (plate.stepper(Scheme::Bdf2)?.step_size(0.1), u.clone());
    assert_fails(stepper.step(&mut u, 0.4), "while a clone of it");
    drop(clone);
    (0..4).try_for_each(|_| stepper.step(&mut u, 0.4).map(drop))?;
    drop(u);
    let expected = plate.error_at(0.4, &mut plate.stepper(Scheme::Bdf2)?.step_size(0.1))?;
    assert_eq!(plate.error(&Vector::from_slice(&plate.device, &reals)?, 0.4)?, expected);
    Ok(())
}
