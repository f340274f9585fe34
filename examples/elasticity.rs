//! Bends a neo-Hookean beam by a traction on its free end. Only the stress is written here: Newton's
//! method derives the Jacobian from it.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use ceed_dsl::prelude::*;
use ceed_dsl::{Krylov, NewtonHistory};
use ceed_dsl_examples::{Job, JobFlags, parse_count, parse_output, parse_real, progress_bar};
use clap::{Parser, ValueEnum};

#[operator(input(u, space = s), output(v, space = s))]
fn neo_hookean(#[grad(u)] du: SMatrix<3, 3>, #[param] lame: (f64, f64), #[grad(v)] stress: &mut SMatrix<3, 3>) {
    let ((lambda, mu), f) = (lame, SMatrix::identity() + du);
    let f_inv_t = f.inverse().transpose();
    *stress = mu * (f - f_inv_t) + lambda * f.det().ln() * f_inv_t;
}

/// The part of the residual that a dead load makes.
#[operator(output(v, space = s))]
fn traction(#[param] force: SVector<3>, #[interp(v)] v: &mut SVector<3>) {
    *v = -force;
}

/// Bends a neo-Hookean solid that is clamped on one side by a downward traction on another.
///
/// Without --mesh it is a beam, five times as long as it is wide, with distorted cells.
#[derive(Parser)]
#[command(name = "elasticity")]
pub struct Options {
    #[command(flatten)]
    job: JobFlags,
    /// The polynomial degree
    #[arg(long, value_name = "P", default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=12))]
    degree: u8,
    /// A Gmsh file of solid cells in place of the beam
    #[arg(long, value_name = "FILE", conflicts_with_all = ["cells", "dofs", "simplices"])]
    mesh: Option<PathBuf>,
    /// The cells across the beam
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=200))]
    cells: u8,
    /// About how many unknowns the beam has, such as 1e5, in place of --cells
    #[arg(long, value_name = "N", value_parser = parse_count, conflicts_with = "cells")]
    dofs: Option<usize>,
    /// Cut the beam into tetrahedra
    #[arg(long)]
    simplices: bool,
    /// The boundary group that is held, by name or tag
    #[arg(long, value_name = "GROUP", default_value = "1")]
    clamp: String,
    /// The boundary group that is loaded, by name or tag
    #[arg(long, value_name = "GROUP", default_value = "2")]
    load: String,
    /// The traction, over Young's modulus
    #[arg(long, value_name = "T", default_value_t = 0.002, value_parser = parse_real, allow_hyphen_values = true)]
    traction: f64,
    /// The preconditioner of conjugate gradients in each Newton step
    #[arg(long, value_enum, default_value_t = Preconditioner::Multigrid)]
    preconditioner: Preconditioner,
    /// Write the displacement for ParaView; on several ranks as FILE.pvtu, with a piece for each
    #[arg(long, value_name = "FILE.vtu", value_parser = parse_output)]
    output: Option<PathBuf>,
    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Preconditioner {
    Jacobi,
    Multigrid,
}

/// What a run found.
pub struct Summary {
    /// The number of cells on all ranks.
    pub cells: usize,
    /// The number of unknowns on all ranks.
    pub dofs: u64,
    /// The mean vertical displacement of the loaded side.
    pub deflection: f64,
    /// How Newton's method went in the last increment of the load.
    pub history: NewtonHistory,
}

const LENGTH: u8 = 5;
/// The load grows by this much at a time. After a longer leap, the Jacobian may not be definite.
const INCREMENT: f64 = 5e-4;
const MAX_INCREMENTS: f64 = 200.0;
/// Of Newton's method, and of each of its steps.
const TOLERANCE: f64 = 1e-6;
/// For Young's modulus 1 and Poisson's ratio 0.3.
const LAME: (f64, f64) = (0.3 / (1.3 * 0.4), 0.5 / 1.3);

fn main() -> ExitCode {
    let options = Options::parse();
    options.job.run(|job| {
        let summary = run(&options, job)?;
        if job.speaks() {
            print(&summary, job, options.json);
        }
        Ok(())
    })
}

fn print(Summary { cells, dofs, deflection, history }: &Summary, job: &Job, as_json: bool) {
    if as_json {
        let object = serde_json::json!({
            "device": job.device.kind().to_string(),
            "ranks": job.ranks.size(),
            "cells": cells,
            "dofs": dofs,
            "deflection": deflection,
            "residuals": history.residuals,
            "linear_iterations": history.linear_iterations,
        });
        return println!("{object}");
    }
    println!("the last increment of the load:");
    for (step, (residual, iterations)) in history.residuals[1..].iter().zip(&history.linear_iterations).enumerate() {
        println!("step {:2}: residual {residual:.2e} after {iterations} iterations", step + 1);
    }
    println!("{dofs} unknowns; the loaded side moves by {deflection:.6}");
}

fn mesh(options: &Options, job: &Job) -> Result<Mesh> {
    if let Some(path) = &options.mesh {
        let mesh = job.read_mesh(path, false)?;
        ensure!(mesh.dim() == 3, "{} has no solid cells", path.display());
        return Ok(mesh);
    }
    let across = options.dofs.map_or(options.cells.into(), |dofs| {
        let nodes = (dofs as f64 / f64::from(3 * LENGTH)).cbrt();
        (nodes / f64::from(options.degree)).round().max(1.0) as usize
    });
    let topology = if options.simplices { Topology::Tet } else { Topology::Hex };
    let cube = Mesh::unit_box_on(&job.ranks, topology, &[usize::from(LENGTH) * across, across, across])?;
    // The inner nodes are shifted, as in an unstructured mesh. On a mirror-symmetric one, rounding
    // alone would stir the sideways modes, and so decide how long CG takes.
    let stretch = |point: [f64; 3]| {
        let shift = 0.1 * point.iter().map(|x| 4.0 * x * (1.0 - x)).product::<f64>();
        let [x, y, z] = point;
        [f64::from(LENGTH) * x + shift, y + 0.7 * shift, z - 0.4 * shift]
    };
    Ok(cube.mapped(1, stretch)?)
}

/// Solves the problem that the options describe.
pub fn run(options: &Options, job: &Job) -> Result<Summary> {
    let (mesh, device) = (mesh(options, job)?, &job.device);
    let space = Space::new(&mesh, options.degree.into(), 3)?;
    let clamp = Dirichlet::on(&space).fix(mesh.boundary_group(&options.clamp)?, |_| [0.0; 3]).build(device)?;
    let solid = NeoHookean { s: space.clone(), lame: LAME }.on(&mesh.cells(), device)?;
    let downward = |traction: f64| SVector::new([0.0, 0.0, -traction]);
    let loaded = mesh.boundary_group(&options.load)?;
    let mut load = Traction { s: space.clone(), force: downward(0.0) }.on(&loaded, device)?;

    let increments = (options.traction.abs() / INCREMENT).ceil().clamp(1.0, MAX_INCREMENTS);
    let bar = progress_bar(job, increments as u64)?;
    let (mut u, mut history) = (Vector::zeros(device, space.num_dofs())?, NewtonHistory::default());
    let mut multigrid = match options.preconditioner {
        Preconditioner::Jacobi => None,
        Preconditioner::Multigrid => Some(Multigrid::new(solid.linearize(&u)?, &clamp)?),
    };
    for increment in bar.wrap_iter(1..=increments as u32) {
        load.update(|bindings| bindings.force = downward(options.traction * f64::from(increment) / increments))?;
        let newton = Newton::new(solid.with(&load)?).dirichlet(&clamp).tolerance(TOLERANCE).step_tolerance(TOLERANCE);
        let newton = match &mut multigrid {
            Some(multigrid) => newton.refreshing(Krylov::Cg, multigrid),
            None => newton.symmetric(),
        };
        history = newton.solve_with_progress(&mut u, |state| {
            let (step, iterations) = (state.steps + 1, state.linear.map_or(0, |linear| linear.iterations));
            bar.set_message(format!("increment {increment} of the load, step {step}, iteration {iterations}"));
        })?;
    }

    let values = u.to_vec()?;
    if let Some(path) = &options.output {
        mesh.write_vtu(path, &[("displacement", &space, &values)])?;
    }
    let [moved, area] = space.integrate(&loaded, &values, |at| [at.value(2), 1.0])?;
    Ok(Summary {
        cells: job.total(mesh.num_cells())?,
        dofs: space.halo().global_len()?,
        deflection: moved / area,
        history,
    })
}
