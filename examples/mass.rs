//! Projects a smooth function onto a finite element space: solves `M u = ∫ v f`.

use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use ceed_dsl::prelude::*;
use ceed_dsl_examples::{Flags, Job, Solution, Wave, solve_with_progress};
use clap::Parser;

/// The weak form of `u`.
#[operator(input(u, space = s), output(v, space = s))]
pub fn mass(#[interp(u)] u: f64, #[interp(v)] v: &mut f64) {
    *v = u;
}

/// Projects a smooth function onto a finite element space, in the L2 norm.
#[derive(Parser)]
#[command(name = "mass")]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let flags = &options.flags;
    flags.job.run(|job| run(&options, job)?.report(job, flags))
}

/// Solves the problem that the options describe.
pub fn run(options: &Options, job: &Job) -> Result<Solution> {
    let start = Instant::now();
    let space = options.flags.space(job, 1)?;
    match space.mesh().space_dim() {
        1 => project::<1>(space, job, start),
        2 => project::<2>(space, job, start),
        _ => project::<3>(space, job, start),
    }
}

fn project<const D: usize>(space: Space, job: &Job, start: Instant) -> Result<Solution> {
    let (mesh, device) = (space.mesh(), &job.device);
    let mass = Mass { s: space.clone() }.on(&mesh.cells(), device)?;
    let wave = Wave::<D>::across(mesh)?;
    let rhs = wave.load(&space, device, 0.0, 1.0)?;
    let jacobi = Jacobi::new(mass.diagonal()?)?;
    let mut ones = Vector::zeros(device, space.num_dofs())?;
    ones.fill(1.0)?;
    let [measure] = mass.integral_at(&ones)?;
    let setup = start.elapsed();

    let (values, iterations, solve) = solve_with_progress(job, Cg::new(&mass).jacobi(&jacobi), &rhs)?;
    let l2_error = Some(space.l2_error(&values, |x| wave.at(x))?);
    Ok(Solution { space, values, measure, iterations, l2_error, energy: None, setup, solve })
}
