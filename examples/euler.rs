//! Carries a vortex through a periodic box by the compressible Euler equations, with DG and explicit steps.

use std::f64::consts::PI;
use std::io::Write;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ceed_dsl::prelude::*;
use ceed_dsl::{Scheme, TimeStepper};
use ceed_dsl_examples::{Flags, Job, extremes, parse_positive, parse_real, progress_bar};
use clap::Parser;

/// The ratio of the specific heats.
const GAMMA: f64 = 1.4;
/// The velocity of the flow that carries the vortex.
const WIND: [f64; 3] = [1.0, 0.5, 0.25];
/// Those of [`Scheme::LowStorage4`].
const STAGES: usize = 5;

/// A state has `N = D + 2` numbers: the density, the momentum and the energy.
#[qfunction]
fn velocity_and_pressure<const D: usize, const N: usize>(u: SVector<N>) -> (SVector<D>, f64) {
    let (momentum, over_density) = (SVector::<D>::from_fn(|k| u[1 + k]), u[0].recip());
    (over_density * momentum, (GAMMA - 1.0) * (u[N - 1] - 0.5 * over_density * momentum.norm_squared()))
}

/// The flux along `n`, and the fastest wave along it if `n` has length 1.
#[qfunction]
fn flux<const D: usize, const N: usize>(u: SVector<N>, n: SVector<D>) -> (SVector<N>, f64) {
    let (velocity, pressure) = velocity_and_pressure::<D, N>(u);
    let along = velocity.dot(n);
    let mut flux = along * u;
    for k in 0..D {
        flux[1 + k] += pressure * n[k];
    }
    flux[N - 1] += pressure * along;
    (flux, along.abs() + (GAMMA * pressure / u[0]).sqrt())
}

#[operator(input(u, space = s), output(v, space = s))]
fn transport<const D: usize, const N: usize>(#[interp(u)] u: SVector<N>, #[grad(v)] dv: &mut SMatrix<N, D>) {
    let (velocity, pressure) = velocity_and_pressure::<D, N>(u);
    *dv = u.outer(-velocity);
    for k in 0..D {
        dv[1 + k][k] -= pressure;
        dv[N - 1][k] -= pressure * velocity[k];
    }
}

/// What leaves a cell through a facet, by Rusanov's flux.
#[operator(input(u, space = s), output(v, space = s))]
fn outflow<const D: usize, const N: usize>(
    #[interp(u)] u: SVector<N>,
    #[interp(u, outer)] u_outer: SVector<N>,
    #[normal] n: SVector<D>,
    #[interp(v)] v: &mut SVector<N>,
) {
    let ((own, speed), (other, other_speed)) = (flux::<D, N>(u, n), flux::<D, N>(u_outer, n));
    *v = 0.5 * (own + other + speed.max(other_speed) * (u - u_outer));
}

/// How fast the fastest wave crosses the reference cell.
#[operator(input(u, space = s), output(rate))]
fn crossing_rate<const D: usize, const N: usize>(
    #[interp(u)] u: SVector<N>,
    #[jacobian] j: SMatrix<D, D>,
    #[value(rate)] rate: &mut f64,
) {
    let (velocity, pressure) = velocity_and_pressure::<D, N>(u);
    *rate = (velocity.norm() + (GAMMA * pressure / u[0]).sqrt()) * j.inverse().norm();
}

#[operator(input(u, space = s), output(mass))]
fn mass_at_points<const N: usize>(#[interp(u)] u: SVector<N>, #[weight] weight: f64, #[value(mass)] mass: &mut f64) {
    *mass = weight * u[0];
}

/// Carries an isentropic vortex through a periodic box, and compares it with the exact one.
///
/// The box has curved cells. A mesh from a file must be periodic in every direction, and is joined without --periodic.
#[derive(Parser)]
#[command(name = "euler")]
pub struct Options {
    #[command(flatten)]
    flags: Flags,

    /// The time at which to stop; in a time of 1, the wind crosses a box of width 1
    #[arg(long, value_name = "T", default_value = "0.1", value_parser = parse_positive)]
    time: f64,

    /// The strength of the vortex, from 0 for a uniform flow up to 10
    #[arg(long, value_name = "BETA", default_value = "5", value_parser = parse_strength)]
    strength: f64,
}

fn parse_strength(text: &str) -> Result<f64, String> {
    let refusal = || "the strength is from 0 to 10; a stronger vortex has a vacuum".to_owned();
    parse_real(text).and_then(|beta| (0.0..=10.0).contains(&beta).then_some(beta).ok_or_else(refusal))
}

/// The outcome of a run.
#[derive(Debug)]
pub struct Flow {
    /// The unknowns on all ranks.
    pub dofs: u64,
    /// The time steps, each of five stages.
    pub steps: usize,
    /// The distance of all components from the exact vortex, at the end.
    pub l2_error: f64,
    /// The change of the total mass, as a share of it.
    pub mass_drift: f64,
    /// The time for the steps.
    pub seconds: Duration,
}

fn main() -> ExitCode {
    let options = Options::parse();
    options.flags.job.run(|job| {
        let Flow { dofs, steps, l2_error, mass_drift, seconds } = run(&options, job)?;
        let stage_gdofs = 1e-9 * dofs as f64 * (STAGES * steps) as f64 / seconds.as_secs_f64();
        let summary = if options.flags.json {
            serde_json::json!({
                "device": job.device.kind().to_string(),
                "ranks": job.ranks.size(),
                "dofs": dofs,
                "steps": steps,
                "l2_error": l2_error,
                "mass_drift": mass_drift,
                "solve_seconds": seconds.as_secs_f64(),
                "stage_gdofs": stage_gdofs,
            })
            .to_string()
        } else {
            format!(
                "device      {}\nunknowns    {dofs}\nsteps       {steps} in {seconds:.2?}, or {stage_gdofs:.3} GDoF/s in a stage\n\
                 L2 error    {l2_error:.3e}\nmass drift  {mass_drift:.1e}",
                job.device
            )
        };
        Ok(if job.speaks() { writeln!(std::io::stdout(), "{summary}") } else { Ok(()) }?)
    })
}

/// Runs the flow that the options describe, and writes its last picture if they ask for one.
pub fn run(options: &Options, job: &Job) -> Result<Flow> {
    let mesh = options.flags.periodic_mesh(job, options.flags.dim + 2)?;
    ensure!(job.total(mesh.boundary().num_elem())? == 0, "the mesh has sides that are not periodic");
    match (mesh.dim(), mesh.space_dim()) {
        (2, 2) => simulate::<2, 4>(options, &mesh, job),
        (3, 3) => simulate::<3, 5>(options, &mesh, job),
        _ => anyhow::bail!("a vortex needs a plane or a solid mesh"),
    }
}

fn simulate<const D: usize, const N: usize>(options: &Options, mesh: &Mesh, job: &Job) -> Result<Flow> {
    let (device, degree, cells) = (&job.device, options.flags.degree, mesh.cells());
    // One point for each node makes the mass matrix diagonal. A uniform flow stays uniform if the rule is
    // exact for the cofactors of the Jacobian against the shape functions.
    let points = (degree + 1).max(((D - 1) * mesh.geometry_degree() + degree).div_ceil(2));
    let s = Space::discontinuous(mesh, degree, N)?.with_quadrature(Quadrature::Gauss(points))?;
    let outflow = Outflow::<D, N> { s: s.clone() }.on(&mesh.interior_facets(), device)?;
    let balance = Transport::<D, N> { s: s.clone() }.on(&cells, device)?.with(outflow)?;
    let mut stepper = TimeStepper::new(Scheme::LowStorage4, s.inverse_mass(device)?, |_| Ok(&balance))?;
    let rates = CrossingRate::<D, N> { s: s.clone() }.on(&cells, device)?;
    let masses = MassAtPoints::<N> { s: s.clone() }.on(&cells, device)?;
    let total_mass = |u: &Vector| Ok::<_, ceed_dsl::Error>(job.ranks.sum([masses.applied_to(u)?.sum()?])?[0]);

    let vortex = Vortex::within(mesh, options.strength)?;
    let mut u = Vector::from_slice(device, &s.interpolate(|x| vortex.state::<N>(x, 0.0))?)?;
    let (mut rate, first_mass) = (rates.applied_to(&u)?, total_mass(&u)?);
    // The reference simplex is smaller than the cube, and its modes are faster.
    let courant = if mesh.topologies().all(Topology::is_tensor) { 3.0 } else { 1.5 } / (D as f64).sqrt();

    let bar = progress_bar(job, 100)?;
    device.synchronize()?;
    let start = Instant::now();
    while stepper.time() < options.time {
        rates.apply(&u, &mut rate)?;
        let (own, time) = (rate.max()?, stepper.time());
        let [fastest] = job.ranks.max([if own.is_nan() { f64::INFINITY } else { own }])?;
        ensure!(fastest.is_finite(), "a pressure or a density fell below zero at time {time:.3}; use more unknowns");
        stepper.set_step_size(courant / (fastest * (degree + 1).pow(2) as f64));
        stepper.step(&mut u, options.time)?;
        bar.set_position((100.0 * stepper.time() / options.time) as u64);
    }
    device.synchronize()?;
    let (seconds, values, steps) = (start.elapsed(), u.to_vec()?, stepper.steps() as usize);

    let l2_error = s.l2_error(&values, |x| vortex.state::<N>(x, options.time))?;
    if let Some(path) = &options.flags.output {
        mesh.write_vtu(path, &[("state", &s, &values)])?;
    }
    let mass_drift = (total_mass(&u)? / first_mass - 1.0).abs();
    Ok(Flow { dofs: s.halo().global_len()?, steps, l2_error, mass_drift, seconds })
}

/// Shu's vortex, which starts in the middle of the box. In 3D it is a column.
struct Vortex {
    centre: [f64; 2],
    widths: [f64; 2],
    strength: f64,
}

impl Vortex {
    fn within(mesh: &Mesh, strength: f64) -> Result<Self> {
        let along = |k: usize| extremes(&mesh.ranks(), mesh.coordinates().iter().copied().skip(k).step_by(mesh.dim()));
        let ends = [along(0)?, along(1)?];
        Ok(Self {
            centre: ends.map(|(low, high)| (low + high) / 2.0),
            widths: ends.map(|(low, high)| high - low),
            strength,
        })
    }

    fn state<const N: usize>(&self, position: [f64; 3], time: f64) -> [f64; N] {
        // At the sides of the box, the swirl is then below 1e-7 of its peak.
        let radius = self.widths[0].min(self.widths[1]) / 13.0;
        let [x, y] = [0, 1].map(|k| {
            let offset = position[k] - self.centre[k] - time * WIND[k];
            (offset - self.widths[k] * (offset / self.widths[k]).round()) / radius
        });
        let swirl = self.strength / (2.0 * PI) * ((1.0 - x * x - y * y) / 2.0).exp();
        let temperature = 1.0 - (GAMMA - 1.0) / (2.0 * GAMMA) * swirl * swirl;
        let density = temperature.powf(1.0 / (GAMMA - 1.0));
        let velocity = &[WIND[0] - swirl * y, WIND[1] + swirl * x, WIND[2]][..N - 2];
        let energy = temperature / (GAMMA - 1.0) + velocity.iter().map(|v| v * v / 2.0).sum::<f64>();
        std::array::from_fn(|n| density * if n == 0 { 1.0 } else { velocity.get(n - 1).copied().unwrap_or(energy) })
    }
}
