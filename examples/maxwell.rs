//! Solves Maxwell's equations in their definite form, `curl curl E + E = f`, with Nédélec elements.

use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use ceed_dsl::prelude::*;
use ceed_dsl_examples::{Flags, Job, Solution, measure, solve_with_progress};
use clap::Parser;

/// The weak form of `curl curl E + E`. A curl has `C` components: one in 2D, and three in 3D.
#[operator(input(e, space = s), output(v, space = s))]
pub fn curl_curl<const D: usize, const C: usize>(
    #[interp(e)] e: SVector<D>,
    #[curl(e)] curl_e: SVector<C>,
    #[interp(v)] v: &mut SVector<D>,
    #[curl(v)] curl_v: &mut SVector<C>,
) {
    *v = e;
    *curl_v = curl_e;
}

#[operator(output(v, space = s))]
fn plane_current(#[position] x: SVector<2>, #[interp(v)] v: &mut SVector<2>) {
    *v = SVector::from([1.0 + x[1], x[0] * x[1] - x[0]]);
}

#[operator(output(v, space = s))]
fn current(#[position] x: SVector<3>, #[interp(v)] v: &mut SVector<3>) {
    *v = SVector::from([1.0 + x[1], x[2] - x[0], x[0] * x[1]]);
}

/// Solves curl curl E + E = f with n × E = 0 on the boundary, to a relative residual of 1e-10.
///
/// f is (1 + y, z - x, xy) in 3D and (1 + y, xy - x) in 2D, and the energy is the integral of f·E.
/// Degree 1 is the lowest, with one unknown on each edge.
#[derive(Parser)]
#[command(name = "maxwell")]
pub struct Options {
    #[command(flatten)]
    flags: Flags,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let flags = &options.flags;
    flags.job.run(|job| {
        let solution = run(&options, job)?;
        solution.report_fields(job, flags, &[("E", &solution.space)])
    })
}

/// Solves the problem that the options describe.
pub fn run(Options { flags }: &Options, job: &Job) -> Result<Solution> {
    let (start, device) = (Instant::now(), &job.device);
    let mesh = flags.mesh(job, flags.dim)?;
    let space = Space::nedelec(&mesh, flags.degree)?;
    ensure!(mesh.dim() == mesh.space_dim(), "the mesh is a surface in space; give a plane or a solid one");

    // The current is quadratic, which at degree 1 is more than the space's own rule integrates exactly.
    let finer = space.with_quadrature(Quadrature::Gauss(flags.degree + 2))?;
    let (s, cells) = (space.clone(), mesh.cells());
    let (system, load): (Composite, _) = match mesh.dim() {
        2 => (
            CurlCurl::<2, 1> { s }.on(&cells, device)?.into(),
            PlaneCurrent { s: finer }.on(&cells, device)?.evaluate()?,
        ),
        _ => (CurlCurl::<3, 3> { s }.on(&cells, device)?.into(), Current { s: finer }.on(&cells, device)?.evaluate()?),
    };
    let conductor = Dirichlet::zero(device, space.num_dofs(), &space.dofs_on(&mesh.boundary())?)?;
    let jacobi = Jacobi::new(system.diagonal()?)?;
    let (measure, setup) = (measure(&mesh)?, start.elapsed());

    let (values, iterations, solve) =
        solve_with_progress(job, Cg::new(&system).dirichlet(&conductor).jacobi(&jacobi), &load)?;
    let [energy] = job.ranks.sum([load.dot(&Vector::from_slice(device, &values)?)?])?;
    Ok(Solution { space, values, measure, iterations, l2_error: None, energy: Some(energy), setup, solve })
}
