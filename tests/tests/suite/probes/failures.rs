//! Failed allocations and launches, and the work of a step.

use ceed_dsl::MeshTransfer;
use ceed_dsl_tests::{Call, StandIn};

use super::transfer::field;
use super::values::interpolated;
use super::*;

fn spaces() -> [Space; 2] {
    [Topology::Quad, Topology::Triangle].map(|topology| Space::new(&unit_box(topology, 2), 2, 1).unwrap())
}

/// Transfers a field, reads it at a point and outside, and sums a load.
fn step(transfer: &MeshTransfer, probes: &Probes, u: &Vector) -> ceed_dsl::Result<Vec<f64>> {
    let mut v = transfer.applied_to(u)?;
    let values = probes.read(&v)?;
    v.fill(0.0)?;
    probes.add_loads(&[2.0, 5.0], &mut v)?;
    Ok([values, vec![v.sum()?]].concat())
}

fn make(device: &Device) -> ceed_dsl::Result<(MeshTransfer, Probes)> {
    let [from, into] = spaces();
    let transfer = MeshTransfer::new(&from, &into, &PointLocator::new(from.mesh())?, Outside::Refuse, device)?;
    let locations = PointLocator::new(into.mesh())?.locate(&[[0.2, 0.7], [3.0, 0.0]])?;
    Ok((transfer, Probes::new(&into, &locations, Outside::Fill(-1.0), device)?))
}

#[test]
fn a_failure_is_an_error_that_leaks_nothing_and_leaves_all_usable() {
    let card = StandIn::new();
    let (device, expected) = (card.device(), [1.14, -1.0, 2.0]);
    let u = vector(&device, &interpolated(&spaces()[0], field));
    let run = |must_fail: bool| {
        let made = make(&device);
        let Ok((transfer, probes)) = made else {
            return assert!(must_fail, "{made:?}");
        };
        assert_eq!(step(&transfer, &probes, &u).is_err(), must_fail);
        if must_fail {
            assert_near(&step(&transfer, &probes, &u).unwrap(), &expected, 1e-14, "after a failure");
        }
    };
    run(false);
    let live = card.live_resources();
    for call in [Call::Allocation, Call::Launch] {
        let before = card.count(call);
        run(false);
        for after in 0..card.count(call) - before {
            card.fail(call, after);
            run(true);
            assert_eq!(card.live_resources(), live, "{call:?} {after}");
        }
    }
}

#[test]
fn a_step_allocates_nothing_and_stays_on_the_device() {
    let card = StandIn::new();
    let (transfer, probes) = make(&card.device()).unwrap();
    let [u, mut v, mut values] = [25, 25, 2].map(|len| vector(&card.device(), &vec![1.0; len]));
    let mut counts = |_| {
        transfer.apply(&u, &mut v).unwrap();
        probes.apply(&v, &mut values).unwrap();
        probes.apply_transpose_add(&values, &mut v).unwrap();
        [Call::Allocation, Call::Compile, Call::Download].map(|call| card.count(call))
    };
    let [first, second] = [0, 1].map(&mut counts);
    assert_eq!(first, second);
}
