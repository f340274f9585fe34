//! Solves a nonlinear heat equation by implicit steps, with moving boundary values, pictures and restarts.

use std::cell::RefCell;
use std::f64::consts::TAU;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use ceed_dsl::prelude::*;
use ceed_dsl::{NewtonStep, Picture, Preconditioner, Restart, Scheme, TimeSeries, TimeStepper};
use ceed_dsl_examples::{Flags, Job, parse_count, parse_path, parse_positive, progress_bar};
use clap::Parser;

/// At a temperature of zero.
const CONDUCTIVITY: f64 = 0.01;
/// The exact temperature is `sin(WAVE · x - 2π t)`.
const WAVE: [f64; 3] = [5.0, 3.0, 2.0];

#[operator(input(u, space = s), output(v, space = s))]
fn capacity(#[interp(u)] u: f64, #[interp(v)] v: &mut f64) {
    *v = u;
}

/// `-div(k (1 + u²) grad u)`, less the source that keeps the wave going.
#[operator(input(u, space = s), output(v, space = s))]
fn conduction<const D: usize>(
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<D>,
    #[position] x: SVector<D>,
    #[param] wave: SVector<D>,
    #[param] t: f64,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<D>,
) {
    let phase = wave.dot(x) - TAU * t;
    let (sine, cosine) = (phase.sin(), phase.cos());
    *v = TAU * cosine + CONDUCTIVITY * wave.norm_squared() * sine * (3.0 * cosine * cosine - 2.0);
    *dv = CONDUCTIVITY * (1.0 + u * u) * du;
}

/// A stage's Jacobian with the mean conductivity, which makes it symmetric.
#[operator(input(u, space = s), output(v, space = s))]
fn mean_jacobian<const D: usize>(
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<D>,
    #[param] shift: f64,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<D>,
) {
    (*v, *dv) = (shift * u, 1.5 * CONDUCTIVITY * du);
}

/// Carries a wave of temperature through a body whose conductivity grows with it, and compares it with the exact one.
#[derive(Parser)]
#[command(name = "heat", mut_arg("dim", |dim| dim.default_value("2")))]
#[command(mut_arg("dofs", |dofs| {
    let help = "About how many unknowns the box has [default: 4e3, or 300 in 1D]";
    dofs.default_value("4e3").default_value_if("dim", "1", "300").hide_default_value(true).help(help)
}))]
#[command(mut_arg("output", |output| {
    let help = "Write a series of pictures for ParaView, at the start and with each checkpoint";
    output.value_name("FILE.pvd").help(help).value_parser(|text: &str| parse_path(text, &["pvd"]))
}))]
pub struct Options {
    #[command(flatten)]
    flags: Flags,

    /// The time at which to stop; the wave has a period of 1
    #[arg(long, value_name = "T", default_value = "0.1", value_parser = parse_positive)]
    time: f64,

    /// The size of the steps, or with --tolerance of the first
    #[arg(long, value_name = "DT", default_value = "0.01", value_parser = parse_positive)]
    step: f64,

    /// Choose the steps so that each has about this error
    #[arg(long, value_name = "TOL", value_parser = parse_positive)]
    tolerance: Option<f64>,

    /// The implicit scheme
    #[arg(long, value_enum, default_value = "sdirk3")]
    scheme: ImplicitScheme,

    /// Precondition by multigrid in place of Jacobi, which pays on fine meshes and with long steps
    #[arg(long)]
    multigrid: bool,

    /// Save all that a restart needs, in place of the last checkpoint
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,

    /// Go on from a checkpoint, on any number of ranks; --output then continues its series
    #[arg(long, value_name = "FILE")]
    restart: Option<PathBuf>,

    /// The steps between two pictures or checkpoints; the last step has them too
    #[arg(long, value_name = "N", default_value = "1", value_parser = parse_count)]
    every: usize,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ImplicitScheme {
    BackwardEuler,
    Sdirk2,
    Sdirk3,
    Sdirk4,
    Esdirk4,
    Bdf2,
}

impl From<ImplicitScheme> for Scheme {
    fn from(scheme: ImplicitScheme) -> Self {
        match scheme {
            ImplicitScheme::BackwardEuler => Self::BackwardEuler,
            ImplicitScheme::Sdirk2 => Self::Sdirk2,
            ImplicitScheme::Sdirk3 => Self::Sdirk3,
            ImplicitScheme::Sdirk4 => Self::Sdirk4,
            ImplicitScheme::Esdirk4 => Self::Esdirk4,
            ImplicitScheme::Bdf2 => Self::Bdf2,
        }
    }
}

/// The outcome of a run.
#[derive(Debug)]
pub struct Outcome {
    /// The unknowns on all ranks.
    pub dofs: u64,
    /// The time steps, with those before a restart.
    pub steps: u64,
    /// Those of GMRES, in this run.
    pub iterations: usize,
    /// The distance from the exact wave, at the end.
    pub l2_error: f64,
    /// The time for this run's steps and files.
    pub seconds: Duration,
}

fn main() -> ExitCode {
    let options = Options::parse();
    options.flags.job.run(|job| {
        let Outcome { dofs, steps, iterations, l2_error, seconds } = run(&options, job)?;
        let summary = if options.flags.json {
            serde_json::json!({
                "device": job.device.kind().to_string(),
                "ranks": job.ranks.size(),
                "dofs": dofs,
                "steps": steps,
                "iterations": iterations,
                "l2_error": l2_error,
                "solve_seconds": seconds.as_secs_f64(),
            })
            .to_string()
        } else {
            format!(
                "device      {}\nunknowns    {dofs}\nsteps       {steps}\niterations  {iterations} in {seconds:.2?}\n\
                 L2 error    {l2_error:.3e}",
                job.device
            )
        };
        Ok(if job.speaks() { writeln!(std::io::stdout(), "{summary}") } else { Ok(()) }?)
    })
}

/// Runs the simulation that the options describe, and writes the files that they ask for.
pub fn run(options: &Options, job: &Job) -> Result<Outcome> {
    ensure!(!options.flags.periodic, "the wave is not periodic");
    let space = options.flags.space(job, 1)?;
    match (space.mesh().dim(), space.mesh().space_dim()) {
        (1, 1) => simulate::<1>(options, &space, job),
        (2, 2) => simulate::<2>(options, &space, job),
        (3, 3) => simulate::<3>(options, &space, job),
        _ => bail!("the wave needs a mesh with as many coordinates as dimensions"),
    }
}

fn simulate<const D: usize>(options: &Options, s: &Space, job: &Job) -> Result<Outcome> {
    let (Job { ranks, device }, mesh, wave) = (job, s.mesh(), SVector::<D>::from_fn(|k| WAVE[k]));
    let exact = |t: f64| move |x: [f64; 3]| [(wave.dot(SVector::from_fn(|k| x[k])) - TAU * t).sin()];
    let (cells, boundary) = (mesh.cells(), mesh.boundary());
    let capacity = Capacity { s: s.clone() }.on(&cells, device)?;
    let mut conduction = Conduction::<D> { s: s.clone(), wave, t: 0.0 }.on(&cells, device)?;
    let at_time = |t| conduction.update(|it| it.t = t).map(|()| conduction.clone());
    let mut stepper = TimeStepper::new(options.scheme.into(), &capacity, at_time)?
        .dirichlet_at(|t| Dirichlet::on(s).fix(&boundary, exact(t)).build(device))
        .step_size(options.step);
    if let Some(tolerance) = options.tolerance {
        stepper = stepper.tolerances(tolerance, tolerance);
    }
    if options.multigrid {
        let solver = by_multigrid::<D>(s, device)?;
        stepper = stepper.newton(|newton| newton.step_solver(solver));
    }

    let mut u = match &options.restart {
        Some(path) => {
            let restart = Restart::open(path, ranks)?;
            ensure!(restart.time() <= options.time, "the checkpoint's time, {}, is past --time", restart.time());
            stepper.restore(&restart, &[s])?;
            restart.vector("temperature", &[s], device)?
        }
        None => Vector::from_slice(device, &s.interpolate(exact(0.0))?)?,
    };
    let open = |path| match options.restart {
        Some(_) => TimeSeries::resume(path, ranks, stepper.time()),
        None => TimeSeries::create(path, ranks),
    };
    let mut series = options.flags.output.as_ref().map(open).transpose()?;
    // The picture goes first, so that a kill between the two leaves no gap in the series.
    let mut save = |stepper: &TimeStepper, u: &Vector| -> Result<()> {
        if let Some(series) = series.as_mut().filter(|series| series.times().last() != Some(&stepper.time())) {
            series.write(stepper.time(), &Picture::new(mesh).field("temperature", s, u))?;
        }
        let write = |path| stepper.checkpoint(&[s]).vector("temperature", &[s], u).write(path, ranks);
        Ok(options.checkpoint.as_ref().map_or(Ok(()), write)?)
    };

    let (bar, start, mut iterations) = (progress_bar(job, 100)?, Instant::now(), 0);
    save(&stepper, &u)?;
    while stepper.time() < options.time {
        iterations += stepper.step(&mut u, options.time)?.linear_iterations;
        if stepper.steps().is_multiple_of(options.every as u64) || stepper.time() == options.time {
            save(&stepper, &u)?;
        }
        bar.set_position((100.0 * stepper.time() / options.time) as u64);
    }
    let (seconds, l2_error) = (start.elapsed(), s.l2_error(&u.to_vec()?, exact(options.time))?);
    Ok(Outcome { dofs: s.halo().global_len()?, steps: stepper.steps(), iterations, l2_error, seconds })
}

/// Solves Newton's steps with a multigrid for the mean conductivity, which changes only with the size of the time step.
fn by_multigrid<const D: usize>(
    s: &Space,
    device: &Device,
) -> Result<impl Fn(NewtonStep, &mut Vector) -> ceed_dsl::Result<usize> + use<D>> {
    let mean = MeanJacobian::<D> { s: s.clone(), shift: 0.0 }.on(&s.mesh().cells(), device)?;
    let multigrid = Multigrid::new(&mean, &Dirichlet::on(s).fix(s.mesh().boundary(), |_| [0.0]).build(device)?)?;
    let kept = RefCell::new((mean, multigrid));
    Ok(move |system: NewtonStep, step: &mut Vector| {
        let (mean, multigrid) = &mut *kept.borrow_mut();
        if (mean.bindings().shift / system.shift - 1.0).abs() > 0.2 {
            mean.update(|it| it.shift = system.shift)?;
            multigrid.refresh(mean)?;
        }
        let gmres = Gmres::new(system.jacobian).dirichlet(system.conditions).preconditioner(multigrid);
        Ok(gmres.tolerance(system.tolerance).solve(system.residual, step)?.iterations)
    })
}
