//! Solves Maxwell's equations in their definite form, `curl curl E + E = f`, with Nédélec elements, and finds the modes
//! of the cavity.

use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use ceed_dsl::prelude::*;
use ceed_dsl::{AuxiliarySpace, Lobpcg, Potentials};
use ceed_dsl_examples::{Flags, Job, Solution, extremes, measure, residual_bar, solve_with_progress};
use clap::Parser;

/// The weak form of `curl curl E + shift E`. A curl has `C` components: one in 2D, and three in 3D.
#[operator(input(e, space = s), output(v, space = s))]
pub fn curl_curl<const D: usize, const C: usize>(
    #[interp(e)] e: SVector<D>,
    #[curl(e)] curl_e: SVector<C>,
    #[param] shift: f64,
    #[interp(v)] v: &mut SVector<D>,
    #[curl(v)] curl_v: &mut SVector<C>,
) {
    *v = shift * e;
    *curl_v = curl_e;
}

#[operator(input(e, space = s), output(v, space = s))]
fn mass<const D: usize>(#[interp(e)] e: SVector<D>, #[interp(v)] v: &mut SVector<D>) {
    *v = e;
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

    /// Also find the K smallest eigenvalues of curl curl E = λ E that are not zero
    #[arg(long, value_name = "K")]
    modes: Option<usize>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let flags = &options.flags;
    flags.job.run(|job| {
        let (solution, eigenvalues) = run(&options, job)?;
        let lists: Vec<_> = eigenvalues.iter().map(|values| ("eigenvalues", &values[..])).collect();
        solution.report_with(job, flags, &[("E", &solution.space)], &lists)
    })
}

/// Solves the problem that the options describe, and gives the eigenvalues if they ask for any.
pub fn run(Options { flags, modes }: &Options, job: &Job) -> Result<(Solution, Option<Vec<f64>>)> {
    let (start, device) = (Instant::now(), &job.device);
    let mesh = flags.mesh(job, flags.dim)?;
    let space = Space::nedelec(&mesh, flags.degree)?;
    ensure!(mesh.dim() == mesh.space_dim(), "the mesh is a surface in space; give a plane or a solid one");

    // The current is quadratic, which at degree 1 is more than the space's own rule integrates exactly.
    let (s, cells) = (space.with_quadrature(Quadrature::Gauss(flags.degree + 2))?, mesh.cells());
    let load = match mesh.dim() {
        2 => PlaneCurrent { s }.on(&cells, device)?.evaluate()?,
        _ => Current { s }.on(&cells, device)?.evaluate()?,
    };
    let (system, conductor) = (shifted(&space, 1.0, device)?, conductor(&space, device)?);
    let inverse = AuxiliarySpace::new(&system, &space, &conductor)?;
    let (measure, setup) = (measure(&mesh)?, start.elapsed());

    let (values, iterations, solve) =
        solve_with_progress(job, Cg::new(&system).dirichlet(&conductor).preconditioner(&inverse), &load)?;
    let [energy] = job.ranks.sum([load.dot(&Vector::from_slice(device, &values)?)?])?;
    drop(inverse);
    let eigenvalues = modes.map(|count| eigenvalues(&space, count, job)).transpose()?;
    let solution = Solution { space, values, measure, iterations, l2_error: None, energy: Some(energy), setup, solve };
    Ok((solution, eigenvalues))
}

/// `curl curl E + shift E`
fn shifted(space: &Space, shift: f64, device: &Device) -> Result<Composite> {
    let (s, cells) = (space.clone(), space.mesh().cells());
    Ok(match space.mesh().dim() {
        2 => CurlCurl::<2, 1> { s, shift }.on(&cells, device)?.into(),
        _ => CurlCurl::<3, 3> { s, shift }.on(&cells, device)?.into(),
    })
}

/// `n × E = 0` on the boundary.
fn conductor(space: &Space, device: &Device) -> Result<Dirichlet> {
    Ok(Dirichlet::zero(device, space.num_dofs(), &space.dofs_on(&space.mesh().boundary())?)?)
}

/// The `count` smallest eigenvalues of the cavity that are not zero.
pub fn eigenvalues(space: &Space, count: usize, job: &Job) -> Result<Vec<f64>> {
    /// The error of an eigenvalue is about the square of this.
    const TOLERANCE: f64 = 1e-7;
    let (s, cells, device) = (space.clone(), space.mesh().cells(), &job.device);
    let mass: Composite = match space.mesh().dim() {
        2 => Mass::<2> { s }.on(&cells, device)?.into(),
        _ => Mass::<3> { s }.on(&cells, device)?.into(),
    };
    // The smallest eigenvalue is of about this size, whatever the unit of length.
    let scale = diameter(space.mesh(), job)?.powi(-2);
    let (stiffness, conductor) = (shifted(space, 0.0, device)?, conductor(space, device)?);
    let inverse = AuxiliarySpace::new(shifted(space, scale, device)?, space, &conductor)?;
    let gradients = Potentials::new(&mass, space, &conductor)?;
    let solver = Lobpcg::new(&stiffness, &mass).dirichlet(&conductor).preconditioner(&inverse);
    let solver = solver.without_potentials(&gradients).tolerance(TOLERANCE);

    // Each further wall adds a static field, which has no curl and is no such gradient.
    let (mut values, mut found) = (Vec::new(), Vec::new());
    while values.len() < count {
        let modes =
            solver.clone().without(&found).solve_with_progress(count - values.len(), residual_bar(job, TOLERANCE)?)?;
        values.extend(modes.values.into_iter().filter(|&value| value > 1e-7 * scale));
        found.extend(modes.vectors);
    }
    values.sort_by(f64::total_cmp);
    Ok(values)
}

/// Of the box around the mesh.
fn diameter(mesh: &Mesh, job: &Job) -> Result<f64> {
    let (positions, dim) = (Space::new(mesh, 1, 1)?.positions()?, mesh.dim());
    let side = |k| extremes(&job.ranks, positions.iter().copied().skip(k).step_by(dim)).map(|(low, high)| high - low);
    (0..dim).try_fold(0.0, |diagonal: f64, k| Ok(diagonal.hypot(side(k)?)))
}
