//! Carries mass on particles through a vortex, and projects it onto a mesh at every step.
//!
//! Each step does what a material point method does: particles to mesh, mesh to particles, move.
//! The operators at the particles bind their restrictions and bases by hand, as any with your own mesh code would.

use std::f64::consts::PI;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use ceed_dsl::PointLocator;
use ceed_dsl::prelude::*;
use ceed_dsl_examples::{DeviceFlags, exit_status, parse_output, tabulate};
use clap::Parser;

/// Shares each particle's mass among the nodes of its cell.
#[operator(data(mass), output(v, restriction = dofs, basis = shape))]
fn deposit(#[value(mass)] mass: f64, #[interp(v)] v: &mut f64) {
    *v = mass;
}

#[operator(input(u, space = s), output(v, space = s))]
fn mass_matrix(#[interp(u)] u: f64, #[interp(v)] v: &mut f64) {
    *v = u;
}

/// The velocity of a stream function at each particle.
#[operator(
    input(stream, restriction = dofs, basis = shape),
    output(velocity),
    geometry(x, restriction = nodes, basis = map),
)]
fn swirl(#[grad(stream)] slope: SVector<2>, #[value(velocity)] velocity: &mut [f64; 2]) {
    *velocity = [slope[1], -slope[0]];
}

/// Stirs a blob of particles in the unit square, and projects their density onto a mesh.
#[derive(Parser)]
#[command(name = "particles")]
pub struct Options {
    #[command(flatten)]
    device: DeviceFlags,
    /// The polynomial degree
    #[arg(long, value_name = "P", default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=12))]
    degree: u8,
    /// The cells along each side
    #[arg(long, value_name = "N", default_value_t = 48, value_parser = clap::value_parser!(u16).range(1..=4096))]
    cells: u16,
    /// The number of particles
    #[arg(long, value_name = "N", default_value_t = 200_000, value_parser = clap::value_parser!(u32).range(1..=100_000_000))]
    particles: u32,
    /// The number of time steps
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    steps: u32,
    /// Write the last density for ParaView
    #[arg(long, value_name = "FILE.vtu", value_parser = parse_output)]
    output: Option<PathBuf>,
    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,
}

/// What a run found.
pub struct Summary {
    /// The sum over the particles.
    pub mass: f64,
    /// The most by which the integral of a projected density missed that, relative to it.
    pub mass_error: f64,
    /// How often a particle changed its cell.
    pub crossings: usize,
}

const TIME_STEP: f64 = 0.01;

fn main() -> ExitCode {
    let options = Options::parse();
    let summary = options.device.open().and_then(|device| run(&options, &device));
    exit_status(summary.map(|Summary { mass, mass_error, crossings }| {
        if options.json {
            println!("{}", serde_json::json!({ "mass": mass, "mass_error": mass_error, "crossings": crossings }));
        } else {
            println!(
                "mass {mass:.6}, kept on the mesh to {mass_error:.1e} while particles changed cells {crossings} times"
            );
        }
    }))
}

/// Runs the steps that the options describe.
pub fn run(options: &Options, device: &Device) -> Result<Summary> {
    let mesh = Mesh::unit_box(Topology::Quad, &[options.cells.into(); 2])?;
    let space = Space::new(&mesh, options.degree.into(), 1)?;
    let Elements { dofs, shape, nodes, map, .. } = space.cells()?;
    let locator = PointLocator::new(&mesh)?;
    let x = Vector::from_slice(device, mesh.coordinates())?;
    let stream = space.interpolate(|[x, y, _]| [((PI * x).sin() * (PI * y).sin()).powi(2) / PI])?;
    let stream = Vector::from_slice(device, &stream)?;

    let (mut positions, masses) = blob(options.particles as usize)?;
    let (mut cells, mut points) = locate(&locator, &positions)?;
    let mass = Vector::from_slice(device, &masses)?;
    let mut summary = Summary { mass: mass.sum()?, mass_error: 0.0, crossings: 0 };

    let mut deposit = Deposit { dofs: dofs.clone(), shape: shape.clone(), mass }.build_at(device, &points)?;
    let mut swirl = Swirl { dofs, shape, nodes, map, x }.build_at(device, &points)?;
    let mass_matrix = MassMatrix { s: space.clone() }.on(&mesh.cells(), device)?;
    let jacobi = Jacobi::new(mass_matrix.diagonal()?)?;
    let projection = Cg::new(&mass_matrix).jacobi(&jacobi).tolerance(1e-13);

    let mut density = Vector::zeros(device, space.num_dofs())?;
    for _ in 0..options.steps {
        let velocities = swirl.applied_to(&stream)?.to_vec()?;
        for (position, velocity) in positions.as_flattened_mut().iter_mut().zip(velocities) {
            *position = (*position + TIME_STEP * velocity).clamp(0.0, 1.0);
        }
        let previous = cells;
        (cells, points) = locate(&locator, &positions)?;
        summary.crossings += previous.iter().zip(&cells).filter(|(old, new)| old != new).count();
        swirl.set_points(&points)?;
        deposit.set_points(&points)?;

        projection.solve(&deposit.evaluate()?, &mut density)?;
        let on_mesh = mass_matrix.applied_to(&density)?.sum()?;
        summary.mass_error = summary.mass_error.max((on_mesh / summary.mass - 1.0).abs());
    }
    if let Some(path) = &options.output {
        mesh.write_vtu(path, &[("density", &space, &density.to_vec()?)])?;
    }
    Ok(summary)
}

/// Particles that fill a disc evenly, along a sunflower's spiral, and are heaviest at its middle.
fn blob(count: usize) -> Result<(Vec<[f64; 2]>, Vec<f64>)> {
    let golden_angle = PI * (3.0 - 5.0_f64.sqrt());
    let area = |n: usize| (n as f64 + 0.5) / count as f64;
    let position = |n: usize| {
        let ((sin, cos), radius) = ((n as f64 * golden_angle).sin_cos(), 0.15 * area(n).sqrt());
        [0.5 + radius * cos, 0.75 + radius * sin]
    };
    Ok((tabulate(count, position)?, tabulate(count, |n| (1.0 - area(n)) / count as f64)?))
}

/// Each particle's cell, and the particles as an operator takes them.
fn locate(locator: &PointLocator, positions: &[[f64; 2]]) -> Result<(Vec<Option<usize>>, Points)> {
    let locations = locator.locate(positions)?;
    let cells = tabulate(positions.len(), |n| locations.as_slice()[n].map(|found| found.cell()))?;
    Ok((cells, locations.points(Topology::Quad)?.0))
}
