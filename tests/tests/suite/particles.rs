//! The `particles` program.

#[path = "../../../examples/particles.rs"]
#[expect(dead_code, reason = "its `main`")]
mod program;

use clap::Parser;

#[test]
fn the_mesh_keeps_the_mass_of_particles_that_change_cells() {
    let options = program::Options::parse_from("particles --cells 5 --particles 200 --steps 6".split(' '));
    for device in ceed_dsl_tests::devices() {
        let summary = program::run(&options, &device).unwrap();
        // The masses fall evenly from 1 / 200 to zero.
        assert!((summary.mass - 0.5).abs() < 1e-14, "{}", summary.mass);
        assert!(summary.mass_error < 1e-11, "{} on {device}", summary.mass_error);
        assert!(summary.crossings > 10, "{} on {device}", summary.crossings);
    }
}
