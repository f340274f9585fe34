//! The `cylinder` program, against the values that Nabh published for Schäfer and Turek's case.

use ceed_dsl_tests::devices;
use clap::Parser;

use crate::meshes::assert_near;

#[expect(dead_code, reason = "the tests call `run`, not `main`")]
#[path = "../../../../examples/cylinder/main.rs"]
mod program;

#[test]
fn faer_solves_for_the_published_forces() {
    let flow = program::run(&Parser::parse_from(["cylinder"]), &devices()[0]).unwrap();
    assert_near(flow.drag, 5.57953523384, 1e-3, "the drag");
    assert_near(flow.lift, 0.010618948146, 1e-2, "the lift");
    assert_near(flow.pressure_difference, 0.11752016697, 1e-3, "the pressure difference");
}
