//! Steady flow past a cylinder in a channel: case 2D-1 of Schäfer and Turek, with Taylor-Hood elements.

mod channel;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use ceed_dsl::prelude::*;
use ceed_dsl::{Ilu, Krylov, Outside, PointLocator, Probes};
use ceed_dsl_examples::{DeviceFlags, Job, exit_status, parse_count, parse_output, solve_nonlinear_with_progress};
use clap::Parser;

const VISCOSITY: f64 = 0.001;
/// What turns a force into its coefficient: 2 over the diameter and the square of the mean inflow.
const COEFFICIENT: f64 = 500.0;
/// A hundredth of the diameter.
const NEAR_DISC: f64 = 0.001;

/// The Navier-Stokes equations. With the gradient in place of the strain, the natural condition lets the flow leave freely.
#[operator(input(u, space = velocity), input(p, space = pressure), output(v, space = velocity), output(q, space = pressure))]
fn navier_stokes(
    #[interp(u)] u: SVector<2>,
    #[grad(u)] du: SMatrix<2, 2>,
    #[interp(p)] p: f64,
    #[interp(v)] v: &mut SVector<2>,
    #[grad(v)] dv: &mut SMatrix<2, 2>,
    #[interp(q)] q: &mut f64,
) {
    *v = du * u;
    *dv = VISCOSITY * du - p * SMatrix::identity();
    *q = -du.trace();
}

/// The force of the fluid on a wall.
#[operator(input(u, space = velocity), input(p, space = pressure), output(v, space = velocity))]
fn traction(
    #[grad(u)] du: SMatrix<2, 2>,
    #[interp(p)] p: f64,
    #[normal] n: SVector<2>,
    #[interp(v)] v: &mut SVector<2>,
) {
    *v = p * n - VISCOSITY * (du + du.transpose()) * n;
}

/// Solves the steady flow past a disc in a channel at Reynolds number 20, and reports the forces on the disc.
///
/// The published drag, lift and pressure difference are 5.57953523384, 0.010618948146 and 0.11752016697.
#[derive(Parser)]
#[command(name = "cylinder")]
pub struct Options {
    #[command(flatten)]
    device: DeviceFlags,

    /// The degree of the velocity; the pressure has one less
    #[arg(long, value_name = "P", default_value_t = 5, value_parser = clap::value_parser!(u8).range(2..=12))]
    degree: u8,

    /// A Gmsh file of the channel, with the groups inlet, walls and cylinder
    #[arg(long, value_name = "FILE", conflicts_with = "dofs")]
    mesh: Option<PathBuf>,

    /// The dimension, which can only be 2
    #[arg(long, value_name = "D", default_value_t = 2, value_parser = clap::value_parser!(u8).range(2..=2))]
    dim: u8,

    /// About how many unknowns the mesh that is made has, up to a million
    #[arg(long, value_name = "N", default_value = "8000", value_parser = parse_count)]
    dofs: usize,

    /// Write the velocity and the pressure for ParaView
    #[arg(long, value_name = "FILE.vtu", value_parser = parse_output)]
    output: Option<PathBuf>,

    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,
}

/// What the benchmark asks for.
#[derive(Debug)]
pub struct Flow {
    /// Of velocity and pressure together.
    pub dofs: usize,
    /// Those of Newton's method.
    pub steps: usize,
    /// Those of GMRES, in all steps together.
    pub iterations: usize,
    /// The coefficient of the force along the channel.
    pub drag: f64,
    /// The coefficient of the force across it.
    pub lift: f64,
    /// From the front of the disc to its back.
    pub pressure_difference: f64,
}

fn main() -> ExitCode {
    let (options, start) = (Options::parse(), Instant::now());
    exit_status(options.device.open().and_then(|device| {
        let Flow { dofs, steps, iterations, drag, lift, pressure_difference } = run(&options, &device)?;
        if options.json {
            let summary = serde_json::json!({
                "device": device.kind().to_string(),
                "dofs": dofs,
                "steps": steps,
                "iterations": iterations,
                "drag": drag,
                "lift": lift,
                "pressure_difference": pressure_difference,
            });
            println!("{summary}");
        } else {
            let time = start.elapsed();
            println!("{dofs} unknowns on {device}: {steps} Newton steps with {iterations} iterations in {time:.2?}");
            println!("drag                 {drag:.7}\nlift                 {lift:.7}\npressure difference  {pressure_difference:.7}");
        }
        Ok(())
    }))
}

/// Solves the problem that the options describe, and writes its picture if they ask for one.
pub fn run(options: &Options, device: &Device) -> Result<Flow> {
    let (degree, mesh) = (usize::from(options.degree), mesh(options, device)?);
    let [velocity, pressure] = Space::joined([Space::new(&mesh, degree, 2)?, Space::new(&mesh, degree - 1, 1)?])?;
    let inflow = |[_, y, _]: [f64; 3]| [1.2 * y * (channel::HEIGHT - y) / channel::HEIGHT.powi(2), 0.0];
    let conditions =
        Dirichlet::on(&velocity).fix("inlet", inflow).fix("walls", |_| [0.0; 2]).fix("cylinder", |_| [0.0; 2]);

    let equations =
        NavierStokes { velocity: velocity.clone(), pressure: pressure.clone() }.on(&mesh.cells(), device)?;
    let mut state = Vector::zeros(device, velocity.num_dofs())?;
    let conditions = conditions.build(device)?;
    let newton = Newton::new(equations)
        .dirichlet(&conditions)
        .preconditioner(Krylov::Gmres, |jacobian, conditions| Ilu::multigrid(jacobian, conditions));
    let history = solve_nonlinear_with_progress(&Job::from(device), &newton, &mut state)?;

    let traction = Traction { velocity: velocity.clone(), pressure: pressure.clone() };
    let forces = traction.on(&mesh.boundary_group("cylinder")?, device)?.applied_to(&state)?.to_vec()?;
    let [drag, lift] = [0, 1].map(|k| COEFFICIENT * forces[velocity.range()].iter().skip(k).step_by(2).sum::<f64>());

    // The disc's front and back may lie just outside cells that only approximate it.
    let ends = PointLocator::new(&mesh)?.with_tolerance(NEAR_DISC)?.locate(&[[0.15, 0.2], [0.25, 0.2]])?;
    let pressures = Probes::new(&pressure, &ends, Outside::Refuse, device)?.read(&state)?;
    let pressure_difference = pressures[0] - pressures[1];
    if let Some(path) = &options.output {
        let values = state.to_vec()?;
        mesh.write_vtu(path, &[("velocity", &velocity, &values), ("pressure", &pressure, &values)])?;
    }
    let (steps, iterations) = (history.step_lengths.len(), history.linear_iterations.iter().sum());
    Ok(Flow { dofs: state.len(), steps, iterations, drag, lift, pressure_difference })
}

fn mesh(options: &Options, device: &Device) -> Result<Mesh> {
    const MAX_DOFS: usize = 1_000_000;
    /// The cells of the mesh, over the square of its fineness.
    const CELLS: f64 = 30.0;
    if let Some(path) = &options.mesh {
        let mesh = Job::from(device).read_mesh(path, false)?;
        ensure!((mesh.dim(), mesh.space_dim()) == (2, 2), "{}: the mesh must lie in the plane", path.display());
        return Ok(mesh);
    }
    ensure!(options.dofs <= MAX_DOFS, "{} unknowns are past the limit of {MAX_DOFS}", options.dofs);
    let degree = f64::from(options.degree);
    let fineness = (options.dofs as f64 / (CELLS * (2.0 * degree.powi(2) + (degree - 1.0).powi(2)))).sqrt();
    Ok(channel::mesh((fineness.round() as usize).max(1), options.degree.into())?)
}
