//! The `euler` program.

use ceed_dsl::Device;
use ceed_dsl_examples::Job;
use ceed_dsl_tests::{devices, on_ranks};
use clap::Parser;

use crate::meshes::assert_near;

#[expect(dead_code, reason = "the tests call `run`, not `main`")]
#[path = "../../../../examples/euler.rs"]
mod program;

fn run(flags: &str, job: &Job) -> program::Flow {
    let options = Parser::parse_from(["euler"].into_iter().chain(flags.split(' ')));
    let flow = program::run(&options, job).unwrap_or_else(|error| panic!("{flags}: {error:#}"));
    assert!(flow.mass_drift < 1e-13, "{flags}: {flow:?}");
    flow
}

#[test]
fn the_vortex_is_carried_with_an_error_that_falls_at_high_order() {
    let job = &(&devices()[0]).into();
    let [coarse, fine] = [6400, 25600].map(|dofs| run(&format!("--dim 2 --degree 3 --time 0.03 --dofs {dofs}"), job));
    assert!(fine.l2_error < 1e-3 && (coarse.l2_error / fine.l2_error).log2() > 3.2, "{coarse:?} {fine:?}");
}

#[test]
fn a_uniform_flow_stays_uniform_on_curved_cells() {
    let cases = ["--dofs 3600", "--dofs 8000 --simplices", "--dim 2 --dofs 400 --simplices"];
    for (flags, device) in cases.into_iter().zip(devices().iter().rev().cycle()) {
        let flow = run(&format!("--degree 2 --strength 0 --time 0.002 {flags}"), &device.into());
        assert!(flow.l2_error < 1e-13, "{flags} on {device}: {flow:?}");
    }
}

#[test]
fn three_ranks_agree_with_one() {
    let flags = "--dim 2 --degree 2 --dofs 2300 --time 0.02";
    let whole = run(flags, &(&Device::cpu()).into());
    for part in on_ranks(3, |ranks| run(flags, &Job { ranks, device: Device::cpu_with_threads(1).unwrap() })) {
        assert_eq!((part.dofs, part.steps), (whole.dofs, whole.steps));
        assert_near(part.l2_error, whole.l2_error, 1e-11, "the error");
    }
}
