//! Cook's membrane: a nearly incompressible solid in plane strain, by Taylor-Hood elements and a block preconditioner.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use ceed_dsl::prelude::*;
use ceed_dsl::{BlockPreconditioner, Chebyshev};
use ceed_dsl_examples::{Job, JobFlags, TOLERANCE, iterate_with_progress, parse_count, parse_output};
use clap::Parser;

const YOUNG: f64 = 250.0;
const POISSON: f64 = 0.4999;
const MU: f64 = YOUNG / (2.0 * (1.0 + POISSON));
const LAMBDA: f64 = 2.0 * MU * POISSON / (1.0 - 2.0 * POISSON);

/// With the pressure `p = -λ div u` as an unknown of its own, the elements do not lock.
#[operator(input(u, space = displacement), input(p, space = pressure), output(v, space = displacement), output(q, space = pressure))]
fn elasticity(
    #[grad(u)] du: SMatrix<2, 2>,
    #[interp(p)] p: f64,
    #[grad(v)] stress: &mut SMatrix<2, 2>,
    #[interp(q)] q: &mut f64,
) {
    *stress = MU * (du + du.transpose()) - p * SMatrix::identity();
    *q = -du.trace() - p / LAMBDA;
}

/// About the system's Schur complement, on any mesh.
#[operator(input(p, space = pressure), output(q, space = pressure))]
fn pressure_mass(#[interp(p)] p: f64, #[interp(q)] q: &mut f64) {
    *q = (0.5 / MU + 1.0 / LAMBDA) * p;
}

/// A total of 100 on a side of length 16.
#[operator(output(v, space = displacement))]
fn shear(#[interp(v)] v: &mut SVector<2>) {
    *v = SVector::new([0.0, 100.0 / 16.0]);
}

/// Shears the panel with the corners (0, 0), (48, 44), (48, 60) and (0, 44), whose left side is clamped.
///
/// Young's modulus is 250 and Poisson's ratio 0.4999. The corner (48, 60) rises by about 7.77.
#[derive(Parser)]
#[command(name = "cook")]
pub struct Options {
    #[command(flatten)]
    job: JobFlags,

    /// The degree of the displacement; the pressure has one less
    #[arg(long, value_name = "P", default_value_t = 3, value_parser = clap::value_parser!(u8).range(2..=12))]
    degree: u8,

    /// About how many unknowns the mesh has
    #[arg(long, value_name = "N", default_value = "5e4", value_parser = parse_count)]
    dofs: usize,

    /// Write the displacement and the pressure for ParaView
    #[arg(long, value_name = "FILE.vtu", value_parser = parse_output)]
    output: Option<PathBuf>,

    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,
}

/// What the benchmark asks for.
#[derive(Debug)]
pub struct Deflection {
    /// Of displacement and pressure together.
    pub dofs: u64,
    /// Those of GMRES.
    pub iterations: usize,
    /// The upward displacement of the corner (48, 60).
    pub rise: f64,
}

fn main() -> ExitCode {
    let (options, start) = (Options::parse(), Instant::now());
    options.job.run(|job| {
        let (Deflection { dofs, iterations, rise }, device) = (run(&options, job)?, job.device.kind().to_string());
        if job.speaks() && options.json {
            println!(
                "{}",
                serde_json::json!({ "device": device, "dofs": dofs, "iterations": iterations, "rise": rise })
            );
        } else if job.speaks() {
            println!("{dofs} unknowns on {}: {iterations} iterations in {:.2?}", job.device, start.elapsed());
            println!("the corner (48, 60) rises by {rise:.4}");
        }
        Ok(())
    })
}

/// Solves the problem that the options describe, and writes its picture if they ask for one.
pub fn run(options: &Options, job: &Job) -> Result<Deflection> {
    let (device, degree) = (&job.device, usize::from(options.degree));
    let in_cell = 2 * degree.pow(2) + (degree - 1).pow(2);
    let along_side = ((options.dofs / in_cell).isqrt()).max(1);
    let square = Mesh::unit_box_on(&job.ranks, Topology::Quad, &[along_side; 2])?;
    let mesh = job.ranks.agree(square.mapped(1, |[s, t, _]| [48.0 * s, 44.0 * s + t * (44.0 - 28.0 * s), 0.0]))?;
    let [displacement, pressure] = Space::joined([Space::new(&mesh, degree, 2)?, Space::new(&mesh, degree - 1, 1)?])?;

    let system =
        Elasticity { displacement: displacement.clone(), pressure: pressure.clone() }.on(&mesh.cells(), device)?;
    let load = Shear { displacement: displacement.clone() }.on(&mesh.boundary_group("x1")?, device)?.evaluate()?;
    let clamp = Dirichlet::on(&displacement).fix("x0", |_| [0.0; 2]).build(device)?;

    let mass = PressureMass { pressure: pressure.clone() }.on(&mesh.cells(), device)?;
    let blocks = BlockPreconditioner::triangular(&system, &clamp)
        .block(displacement.range(), |stiffness, clamp| Multigrid::new(stiffness, clamp))
        .block_of(mass, pressure.range(), |mass, _| Chebyshev::new(mass.clone(), Jacobi::new(mass.diagonal()?)?, None))
        .build()?;
    let gmres = Gmres::new(&system).dirichlet(&clamp).preconditioner(&blocks).restart(100).tolerance(TOLERANCE);
    let (values, iterations, _) = iterate_with_progress(job, &load, |limit, x, progress| {
        gmres.max_iterations(limit).solve_with_progress(&load, x, progress)
    })?;

    if let Some(path) = &options.output {
        mesh.write_vtu(path, &[("displacement", &displacement, &values), ("pressure", &pressure, &values)])?;
    }
    let corner = displacement.positions()?.chunks(2).position(|x| (x[0] - 48.0).hypot(x[1] - 60.0) < 1e-9);
    let [rise] = job.ranks.max([corner.map_or(f64::NEG_INFINITY, |node| values[2 * node + 1])])?;
    Ok(Deflection { dofs: displacement.halo().global_len()?, iterations, rise })
}
