//! The `cylinder` program, against the values that Nabh published for Schäfer and Turek's case.

use ceed_dsl::Device;
use clap::Parser;

use super::flows::assert_close;

#[expect(dead_code, reason = "the tests call `run`, not `main`")]
#[path = "../../../../examples/cylinder/main.rs"]
mod program;

#[test]
fn the_forces_are_the_published_ones_after_few_iterations() {
    let flow = program::run(&Parser::parse_from(["cylinder"]), &Device::cpu()).unwrap();
    assert_close(&[flow.drag / 5.57953523384, flow.pressure_difference / 0.11752016697], &[1.0; 2], 1e-3);
    assert_close(&[flow.lift / 0.010618948146], &[1.0], 1e-2);
    assert!(flow.steps <= 7 && flow.iterations <= 12 * flow.steps, "{flow:?}");
}
