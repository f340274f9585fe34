//! Solves Darcy's equations, `σ = -∇u` and `div σ = 1`, with Raviart-Thomas and discontinuous elements.

use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use ceed_dsl::Minres;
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

/// A definite form whose diagonal preconditions the system: the flux's mass, and for the pressure one
/// that is about as large as the Schur complement.
#[operator(input(sigma, space = flux), input(u, space = pressure), output(tau, space = flux), output(v, space = pressure))]
pub fn scales<const D: usize>(
    #[jacobian] j: SMatrix<D, D>,
    #[interp(sigma)] sigma: SVector<D>,
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<D>,
    #[interp(tau)] tau: &mut SVector<D>,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<D>,
) {
    *tau = sigma;
    *v = j.inverse().norm_squared() * u;
    *dv = du;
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
    let [flux, pressure] = Space::joined([
        Space::raviart_thomas(&mesh, flags.degree)?,
        Space::discontinuous(&mesh, flags.degree - 1, 1)?,
    ])?;
    ensure!(mesh.dim() == mesh.space_dim(), "the mesh is a surface in space; give a plane or a solid one");
    ensure!(job.total(mesh.boundary().num_elem())? > 0, "every side is periodic, so nothing fixes u");

    let (system, diagonal) = match mesh.dim() {
        2 => system_and_diagonal::<2>(&flux, &pressure, device)?,
        _ => system_and_diagonal::<3>(&flux, &pressure, device)?,
    };
    let load = Source { pressure: pressure.clone() }.on(&mesh.cells(), device)?.evaluate()?;
    let jacobi = Jacobi::new(diagonal)?;
    let (measure, setup) = (measure(&mesh)?, start.elapsed());

    let minres = Minres::new(&system).preconditioner(&jacobi).tolerance(TOLERANCE);
    let (values, iterations, solve) = iterate_with_progress(job, &load, |limit, x, progress| {
        minres.max_iterations(limit).solve_with_progress(&load, x, progress)
    })?;
    let [energy] = job.ranks.sum([-load.dot(&Vector::from_slice(device, &values)?)?])?;
    Ok((
        Solution { space: pressure, values, measure, iterations, l2_error: None, energy: Some(energy), setup, solve },
        flux,
    ))
}

fn system_and_diagonal<const D: usize>(flux: &Space, pressure: &Space, device: &Device) -> Result<(Composite, Vector)> {
    let cells = flux.mesh().cells();
    let system = Darcy::<D> { flux: flux.clone(), pressure: pressure.clone() }.on(&cells, device)?;
    let scales = Scales::<D> { flux: flux.clone(), pressure: pressure.clone() }.on(&cells, device)?;
    Ok((system.into(), scales.diagonal()?))
}
