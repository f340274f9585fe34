//! Uses of the safe API that would be undefined behaviour in C. They matter most under valgrind
//! and compute-sanitizer, and on the stand-in, which checks every access.

use ceed_dsl::Result;
use ceed_dsl::prelude::*;
use ceed_dsl_tests::{StandIn, devices};

use crate::operators::mesh::{POINTS, from_fn, unit_mass};

type Check = Box<dyn Fn()>;

/// Things that were made from each other, each with a check that it still works.
fn relatives(device: Device) -> Result<Vec<Check>> {
    let bindings = unit_mass(&device, 4, 4 * POINTS);
    let (seen, operator) = (bindings.seen.clone(), bindings.build(&device)?);
    let ones = |device: &Device| from_fn(device, 9, |_| 1.0);
    let total_is_8 = |v: Vector| assert!((v.sum().unwrap() - 8.0).abs() < 1e-12);
    let (v, transpose, jacobian) =
        (operator.applied_to(&ones(&device))?, operator.transpose()?, operator.linearize(&ones(&device))?);
    Ok(vec![
        Box::new(move || device.synchronize().unwrap()),
        Box::new(move || total_is_8(v.clone())),
        Box::new(move || assert!((seen.get().unwrap().sum().unwrap() - 12.0).abs() < 1e-12)),
        Box::new(move || total_is_8(operator.applied_to(&ones(operator.device())).unwrap())),
        Box::new(move || total_is_8(transpose.applied_to(&ones(transpose.device())).unwrap())),
        Box::new(move || total_is_8(jacobian.applied_to(&ones(jacobian.device())).unwrap())),
    ])
}

#[test]
fn anything_can_be_dropped_first() -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    for device in (0..12).flat_map(|_| devices()) {
        let mut alive = relatives(device)?;
        rng.shuffle(&mut alive);
        while alive.pop().is_some() {
            alive.iter().for_each(|check| check());
        }
    }
    Ok(())
}

#[test]
fn threads_apply_and_derive_from_one_operator_with_a_store() -> Result<()> {
    for device in devices().into_iter().flat_map(|device| [device.deterministic(), device]) {
        let operator = unit_mass(&device, 70, 70 * POINTS).build(&device)?;
        let work = |value: f64| {
            for _ in 0..5 {
                let u = from_fn(&device, 141, |_| value);
                for v in [operator.applied_to(&u), operator.transpose().unwrap().applied_to(&u)] {
                    assert!((v.unwrap().sum().unwrap() - 140.0 * value).abs() < 1e-10);
                }
            }
        };
        std::thread::scope(|scope| (1..=4).for_each(|value| drop(scope.spawn(move || work(value.into())))));
    }
    Ok(())
}

#[test]
fn one_vector_can_be_the_data_the_store_and_the_output() -> Result<()> {
    // With one element there are as many points as unknowns.
    for device in devices() {
        let (shared, mut bindings) = (from_fn(&device, 3, |_| 2.0), unit_mass(&device, 1, POINTS));
        (bindings.density, bindings.seen) = (shared.clone(), shared.clone().into());
        let (operator, mut v) = (bindings.build(&device)?, shared.clone());
        operator.apply_add(&shared, &mut v)?;
        assert!((v.sum()? - (6.0 + 8.0)).abs() < 1e-13);
        assert_eq!(shared.to_vec()?, [2.0; 3]);
    }
    Ok(())
}

#[test]
fn no_part_of_a_solver_takes_a_vector_of_another_device_or_length() -> Result<()> {
    for device in devices() {
        let operator = Composite::from(unit_mass(&device, 4, 4 * POINTS).build(&device)?);
        let (blocks, (_, transfer)) = (
            Jacobi::point_block(operator.point_block_diagonal()?, 1, Components::Blocked)?,
            operator.coarsen()?.unwrap(),
        );
        let maps: [&dyn LinearOperator; 3] = [&operator.assemble()?, &Multigrid::new(&operator, None)?, &blocks];
        for mut wrong in [Vector::zeros(&StandIn::new().device(), 9)?, Vector::zeros(&device, 8)?] {
            let mut right = Vector::zeros(&device, 9)?;
            for map in maps {
                assert!(map.apply(&wrong, &mut right).is_err() && map.apply(&right, &mut wrong).is_err());
            }
            assert!(transfer.prolong(&wrong, &mut right).is_err() && transfer.restrict(&right, &mut wrong).is_err());
        }
    }
    Ok(())
}
