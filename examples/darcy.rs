//! Solves Darcy's equations, `σ = -∇u` and `div σ = 1`, with Raviart-Thomas and discontinuous elements.

use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use ceed_dsl::BlockPreconditioner;
use ceed_dsl::prelude::*;
use ceed_dsl_examples::{Flags, Job, Solution, TOLERANCE, iterate_with_progress, measure};
use clap::Parser;

/// The weak form, with the second equation negated to make it symmetric. `u = 0` on the boundary is natural.
#[operator(input(sigma, space = flux), input(u, space = pressure), output(tau, space = flux), output(v, space = pressure))]
pub fn darcy<const D: usize>(
    #[interp(sigma)] sigma: SVector<D>,
    #[div(sigma)] div_sigma: f64,
    #[interp(u)] u: f64,
    #[interp(tau)] tau: &mut SVector<D>,
    #[div(tau)] div_tau: &mut f64,
    #[interp(v)] v: &mut f64,
) {
    *tau = sigma;
    *div_tau = -u;
    *v = -div_sigma;
}

#[operator(output(v, space = pressure))]
fn source(#[interp(v)] v: &mut f64) {
    *v = -1.0;
}

/// Solves σ = -∇u and div σ = 1 with u = 0 on the boundary, to a relative residual of 1e-10.
///
/// σ has the degree that is asked for, and u one less. The energy is the integral of u.
#[derive(Parser)]
#[command(name = "darcy")]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let flags = &options.flags;
    flags.job.run(|job| {
        let (solution, flux) = run(&options, job)?;
        solution.report_fields(job, flags, &[("u", &solution.space), ("flux", &flux)])
    })
}

/// Solves the problem that the options describe. Gives the solution on the pressure's space, and the flux's space.
pub fn run(Options { flags }: &Options, job: &Job) -> Result<(Solution, Space)> {
    let (start, device) = (Instant::now(), &job.device);
    let mesh = flags.mesh(job, flags.dim + 1)?;
    let spaces = spaces(&mesh, flags.degree)?;
    ensure!(mesh.dim() == mesh.space_dim(), "the mesh is a surface in space; give a plane or a solid one");
    ensure!(job.total(mesh.boundary().num_elem())? > 0, "every side is periodic, so nothing fixes u");
    let (system, load) = system_and_load(&spaces, device)?;
    let [flux, pressure] = spaces;
    let blocks = BlockPreconditioner::mixed_poisson(&system, None, flux.range(), pressure.range())?;
    let (measure, setup) = (measure(&mesh)?, start.elapsed());

    let gmres = Gmres::new(&system).preconditioner(&blocks).restart(100).tolerance(TOLERANCE);
    let (values, iterations, solve) = iterate_with_progress(job, &load, |limit, x, progress| {
        gmres.max_iterations(limit).solve_with_progress(&load, x, progress)
    })?;
    let [energy] = job.ranks.sum([-load.dot(&Vector::from_slice(device, &values)?)?])?;
    Ok((
        Solution { space: pressure, values, measure, iterations, l2_error: None, energy: Some(energy), setup, solve },
        flux,
    ))
}

/// Those of the flux and of the pressure.
pub fn spaces(mesh: &Mesh, degree: usize) -> Result<[Space; 2]> {
    let flux = Space::raviart_thomas(mesh, degree)?;
    Ok(Space::joined([flux, Space::discontinuous(mesh, degree - 1, 1)?])?)
}

/// The two sides of the equations.
pub fn system_and_load([flux, pressure]: &[Space; 2], device: &Device) -> Result<(Composite, Vector)> {
    let (cells, flux, pressure) = (flux.mesh().cells(), flux.clone(), pressure.clone());
    let load = Source { pressure: pressure.clone() }.on(&cells, device)?.evaluate()?;
    let system = match flux.mesh().dim() {
        2 => Darcy::<2> { flux, pressure }.on(&cells, device)?.into(),
        _ => Darcy::<3> { flux, pressure }.on(&cells, device)?.into(),
    };
    Ok((system, load))
}
