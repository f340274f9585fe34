//! Times the Jacobian that `linearize` derives beside one that was derived by hand.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use ceed_dsl::prelude::*;
use ceed_dsl_examples::{DeviceFlags, SAMPLES, default_dofs, exit_status, median_seconds, parse_count, tabulate};
use clap::Parser;

#[operator(input(u, space = s), output(v, space = s))]
fn residual(#[grad(u)] du: SMatrix<3, 3>, #[param] lame: (f64, f64), #[grad(v)] stress: &mut SMatrix<3, 3>) {
    let ((lambda, mu), f) = (lame, SMatrix::identity() + du);
    let f_inv_t = f.inverse().transpose();
    *stress = mu * (f - f_inv_t) + lambda * f.det().ln() * f_inv_t;
}

#[operator(input(u, space = s), output(v, space = s), data(state, space = s))]
fn by_hand(
    #[grad(state)] du: SMatrix<3, 3>,
    #[grad(u)] h: SMatrix<3, 3>,
    #[param] lame: (f64, f64),
    #[grad(v)] change: &mut SMatrix<3, 3>,
) {
    let ((lambda, mu), f) = (lame, SMatrix::identity() + du);
    let f_inv = f.inverse();
    let pulled = f_inv * h;
    *change = mu * h + ((mu - lambda * f.det().ln()) * (pulled * f_inv) + lambda * pulled.trace() * f_inv).transpose();
}

/// Times the neo-Hookean Jacobian on a distorted box: derived from the residual, and by hand.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    device: DeviceFlags,
    /// The polynomial degrees
    #[arg(long, value_delimiter = ',', default_value = "2,3,4")]
    degree: Vec<usize>,
    /// About how many unknowns, such as 1e7 [default: 1e6 on the CPU, 1e7 on a GPU]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    dofs: Option<usize>,
}

fn main() -> ExitCode {
    exit_status(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let device = options.device.open()?;
    println!("{device}; rates in MDoF/s\n\ndegree    unknowns    by hand    derived  time ratio");
    for &degree in &options.degree {
        let mesh = Mesh::distorted_box(Topology::Hex, degree, options.dofs.unwrap_or(default_dofs(&device)) / 3)?;
        let space = Space::new(&mesh, degree, 3)?;
        let state = Vector::from_slice(
            &device,
            &space.interpolate(|[x, y, z]| [y * z, (x * z).sin(), x * x].map(|u| 0.1 * u))?,
        )?;
        let mut random = fastrand::Rng::with_seed(1);
        let change = tabulate(state.len(), |_| random.f64() - 0.5)?;
        let change = Vector::from_slice(&device, &change)?;

        let lame = (1.5, 1.0);
        let derived = Residual { s: space.clone(), lame }.on(&mesh.cells(), &device)?.linearize(&state)?;
        let by_hand = ByHand { s: space, lame, state }.on(&mesh.cells(), &device)?;

        let (mut expected, mut found) = (by_hand.applied_to(&change)?, derived.applied_to(&change)?);
        let seconds = median_seconds(
            &device,
            SAMPLES,
            &mut [&mut || Ok(by_hand.apply(&change, &mut expected)?), &mut || Ok(derived.apply(&change, &mut found)?)],
        )?;
        found.axpy(-1.0, &expected)?;
        ensure!(found.norm()? <= 1e-11 * expected.norm()?, "the two Jacobians differ at degree {degree}");
        let rate = |seconds: f64| change.len() as f64 / seconds / 1e6;
        println!(
            "{degree:6} {:11} {:10.1} {:10.1} {:11.2}",
            change.len(),
            rate(seconds[0]),
            rate(seconds[1]),
            seconds[1] / seconds[0]
        );
    }
    Ok(())
}
