//! Times a Poisson solve by multigrid, and an iteration of Jacobi-CG beside an apply.

use std::time::Instant;

use anyhow::Result;
use ceed_dsl::prelude::*;
use ceed_dsl::{Error, SolverError};
use ceed_dsl_examples::{Job, TOLERANCE, Wave, default_dofs};

use crate::Options;
use crate::elliptic::Diffusion;
use crate::frame::seconds_since;

/// Each sample has this many applies or iterations. Every rank must make as many.
const REPEATS: usize = 10;
const SAMPLES: usize = 7;

pub fn run(options: &Options, job: &Job) -> Result<()> {
    let (device, start) = (&job.device, Instant::now());
    let (degree, dofs) = (options.degree.unwrap_or(4), options.dofs.unwrap_or(default_dofs(device)));
    let mesh = Mesh::distorted_box_on(&job.ranks, Topology::Hex, degree, dofs)?;
    let space = Space::new(&mesh, degree, 1)?;
    let mut stiffness = Composite::from(Diffusion::<3> { s: space.clone() }.on(&mesh.cells(), device)?);
    if options.precompute {
        stiffness = stiffness.precompute()?;
    }
    let walls = Dirichlet::on(&space).fix(mesh.boundary(), |_| [0.0]).build(device)?;
    let rhs = Wave::<3>::across(&mesh)?.load(&space, device, 0.0, 1.0)?;
    let cg = Cg::new(&stiffness).dirichlet(&walls).tolerance(options.tolerance.unwrap_or(TOLERANCE));
    let mut u = Vector::zeros(device, space.num_dofs())?;
    let [most_bytes] = job.ranks.max([space.halo().bytes_per_apply() as f64])?;
    let mut summary = serde_json::json!({
        "device": device.to_string(),
        "ranks": job.ranks.size(),
        "dofs": space.halo().global_len()?,
        "most_bytes_sent_in_an_apply": most_bytes as u64,
    });

    if !options.no_multigrid {
        let multigrid = options.multigrid(&stiffness, &walls)?;
        summary["setup_seconds"] = seconds_since(job, start)?.into();
        let start = Instant::now();
        summary["iterations"] = cg.clone().preconditioner(&multigrid).solve(&rhs, &mut u)?.iterations.into();
        summary["solve_seconds"] = seconds_since(job, start)?.into();
    }

    let jacobi = Jacobi::new(stiffness.diagonal()?)?;
    let (mut applies, mut iterations) = (Vec::new(), Vec::new());
    for _ in 0..SAMPLES {
        let start = Instant::now();
        (0..REPEATS).try_for_each(|_| stiffness.apply(&rhs, &mut u))?;
        applies.push(seconds_since(job, start)?);
        u.fill(0.0)?;
        iterations.push(seconds_of_iterations(cg.clone().jacobi(&jacobi), &rhs, &mut u)?);
    }
    let [apply, iteration] = [applies, iterations].map(|mut seconds| {
        seconds.sort_by(f64::total_cmp);
        seconds[SAMPLES / 2] / REPEATS as f64
    });
    summary["apply_seconds"] = apply.into();
    summary["jacobi_iteration_seconds"] = iteration.into();
    summary["applies_in_an_iteration"] = (iteration / apply).into();
    if job.speaks() {
        println!("{summary}");
    }
    Ok(())
}

/// Progress is told just after a wait for the device and for all ranks.
fn seconds_of_iterations(cg: Cg<'_>, rhs: &Vector, u: &mut Vector) -> Result<f64> {
    let mut times = Vec::new();
    match cg.tolerance(0.0).max_iterations(REPEATS).solve_with_progress(rhs, u, |_| times.push(Instant::now())) {
        Err(Error::Solver(SolverError::NotConverged { .. })) => {}
        Err(error) => return Err(error.into()),
        Ok(_) => anyhow::bail!("the problem is too small to time"),
    }
    rhs.device().synchronize()?;
    Ok((times[REPEATS] - times[0]).as_secs_f64())
}
