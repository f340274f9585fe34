//! The `plasticity` program.

#[expect(dead_code, reason = "the tests call `run`, not `main`")]
#[path = "../../../examples/plasticity.rs"]
mod program;

use ceed_dsl::Device;
use ceed_dsl_tests::devices;
use clap::Parser;
use program::{Increment, Summary};

fn run(flags: &str, device: &Device) -> Summary {
    let options = program::Options::parse_from(["plasticity"].into_iter().chain(flags.split(' ')));
    program::run(&options, &device.into()).unwrap()
}

/// The force at this strain.
fn at(increments: &[Increment], strain: f64) -> f64 {
    increments.iter().find(|increment| increment.strain == strain).unwrap().force
}

/// Near the solution each residual is about the square of the one before, in units of the first.
fn assert_quadratic(increments: &[Increment]) {
    for Increment { strain, history, .. } in increments {
        let shares: Vec<_> = history.residuals.iter().map(|residual| residual / history.residuals[0]).collect();
        let mut near = shares.windows(2).filter(|pair| pair[0] < 1e-2);
        assert!(
            shares.len() <= 9 && near.all(|pair| pair[1] < (10.0 * pair[0] * pair[0]).max(1e-10)),
            "{strain}: {shares:?}"
        );
    }
}

#[test]
fn a_free_bar_follows_the_uniaxial_solution_out_and_back() {
    // These kernels are slow to compile, so the stand-in takes them only if it is named.
    let device = devices().remove(0);
    let Summary { increments, plastic_strain: (least, greatest), .. } = run("--degree 2 --dofs 81 --steps 5", &device);
    for Increment { strain, force, exact_force, .. } in &increments {
        assert!((force - exact_force.unwrap()).abs() < 1e-8, "{force} at {strain} on {device}");
    }
    assert!(at(&increments, 0.1) > 0.6 && at(&increments, 0.0) < -0.7 && greatest - least < 1e-9);
    assert_quadratic(&increments);
}

#[test]
fn the_picture_has_the_bars_stress_and_plastic_strain() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bar.vtu");
    let summary = run(&format!("--degree 2 --dofs 81 --steps 2 --output {}", path.display()), &Device::cpu());
    // The bar is back at its length, so its area has changed as its volume has.
    let force = summary.increments.last().unwrap().exact_force.unwrap();
    let (found, stress) = (crate::results::arrays(&path), force / (force / (3.0 * 164.0)).exp());
    assert!(found["stress"].chunks(6).all(|s| (s[0] - stress).abs() < 1e-8 && s[1..].iter().all(|s| s.abs() < 1e-8)));
    assert!((found["plastic_strain"][0] - summary.plastic_strain.1).abs() < 1e-9);
}

#[test]
fn linear_hardening_has_the_forces_of_the_closed_form() {
    let Summary { increments, .. } =
        run("--simplices --degree 1 --dofs 81 --steps 3 --linear-hardening 2 --strain 0.3", &Device::cpu());
    let (young, hardening) = (9.0 * 164.0 * 80.0 / (3.0 * 164.0 + 80.0), 2.0);
    let tangent = young * hardening / (young + hardening);
    let peak = 0.45 + tangent * (1.3_f64.ln() - 0.45 / young);
    let end = -peak - tangent * (1.3_f64.ln() - 2.0 * peak / young);
    assert!((at(&increments, 0.3) - peak / 1.3).abs() < 1e-8 && (at(&increments, 0.0) - end).abs() < 1e-8);
}

#[test]
fn newton_converges_quadratically_where_the_strain_is_not_uniform() {
    let Summary { increments, plastic_strain: (least, greatest), .. } =
        run("--dim 2 --dofs 160 --grips x0,x1 --strain 0.02 --steps 4", &Device::cpu());
    assert!(greatest > 2.0 * least && greatest > 0.04, "{least} to {greatest}");
    assert_quadratic(&increments);
}

#[test]
fn a_guess_that_is_right_already_ends_the_step() {
    let Summary { increments, plastic_strain: (least, greatest), .. } =
        run("--dim 1 --dofs 9 --steps 3", &Device::cpu());
    assert!(increments.len() == 6 && least > 0.1 && greatest - least < 1e-9, "{least} to {greatest}");
}
