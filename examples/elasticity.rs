//! Bends a neo-Hookean beam by a traction on its free end. Only the stress is written here: Newton's
//! method derives the Jacobian from it.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use ceed_dsl::NewtonHistory;
use ceed_dsl::prelude::*;
use ceed_dsl_examples::{DeviceFlags, exit_status, parse_output, parse_real};
use clap::Parser;

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
fn neo_hookean(
    #[grad(u)] du: SMatrix<3, 3>,
    #[param] lame: (f64, f64),
    #[grad(v)] stress: &mut SMatrix<3, 3>,
) {
    let ((lambda, mu), f) = (lame, SMatrix::identity() + du);
    let f_inv_t = f.inverse().transpose();
    *stress = mu * (f - f_inv_t) + lambda * f.det().ln() * f_inv_t;
}

/// The part of the residual that a dead load makes.
#[operator(output(v, restriction = dofs, basis = shape), geometry(x, restriction = nodes, basis = map))]
fn traction(#[param] force: SVector<3>, #[interp(v)] v: &mut SVector<3>) {
    *v = -force;
}

/// Bends a neo-Hookean beam, clamped at x = 0, by a downward traction on its other end.
#[derive(Parser)]
#[command(name = "elasticity")]
pub struct Options {
    #[command(flatten)]
    device: DeviceFlags,
    /// The polynomial degree
    #[arg(long, value_name = "P", default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=12))]
    degree: u8,
    /// The cells across the beam, which is five times as long
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=200))]
    cells: u8,
    /// The traction, over Young's modulus
    #[arg(long, value_name = "T", default_value_t = 0.002, value_parser = parse_real, allow_hyphen_values = true)]
    traction: f64,
    /// Write the displacement for ParaView
    #[arg(long, value_name = "FILE.vtu", value_parser = parse_output)]
    output: Option<PathBuf>,
    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,
}

/// What a run found.
pub struct Summary {
    /// The number of unknowns.
    pub dofs: usize,
    /// The mean vertical displacement of the nodes on the free end.
    pub deflection: f64,
    /// How Newton's method went in the last increment of the load.
    pub history: NewtonHistory,
}

const LENGTH: u8 = 5;
/// The load grows by this much at a time. After a longer leap, the Jacobian may not be definite.
const INCREMENT: f64 = 5e-4;
const MAX_INCREMENTS: f64 = 200.0;
/// For Young's modulus 1 and Poisson's ratio 0.3.
const LAME: (f64, f64) = (0.3 / (1.3 * 0.4), 0.5 / 1.3);

fn main() -> ExitCode {
    let options = Options::parse();
    let summary = options
        .device
        .open()
        .and_then(|device| run(&options, &device));
    exit_status(summary.map(|Summary { dofs, deflection, history }| {
        if options.json {
            println!("{}", serde_json::json!({ "dofs": dofs, "deflection": deflection, "residuals": history.residuals }));
            return;
        }
        println!("the last increment of the load:");
        for (step, residual) in history.residuals.iter().enumerate() {
            println!("step {step:2}: residual {residual:.2e}");
        }
        println!("{dofs} unknowns; the free end moves by {deflection:.6}");
    }))
}

/// Solves the problem that the options describe.
pub fn run(options: &Options, device: &Device) -> Result<Summary> {
    let cells = usize::from(options.cells);
    let mesh = Mesh::unit_box(Topology::Hex, &[usize::from(LENGTH) * cells, cells, cells])?;
    let mesh = mesh.mapped(1, |[x, y, z]| [f64::from(LENGTH) * x, y, z])?;
    let space = Space::new(&mesh, options.degree.into(), 3)?;
    let x = Vector::from_slice(device, mesh.coordinates())?;
    let free_end = mesh.boundary_group("x1")?;

    let Elements {
        dofs,
        shape,
        nodes,
        map,
        ..
    } = space.cells()?;
    let solid = NeoHookean {
        dofs,
        shape,
        nodes,
        map,
        x: x.clone(),
        lame: LAME,
    }
    .build(device)?;
    let clamp = Dirichlet::zero(
        device,
        space.num_dofs(),
        &space.dofs_on(&mesh.boundary_group("x0")?)?,
    )?;
    let mut u = Vector::zeros(device, space.num_dofs())?;
    let increments = (options.traction.abs() / INCREMENT)
        .ceil()
        .clamp(1.0, MAX_INCREMENTS);
    let mut history = NewtonHistory::default();
    for increment in 1..=increments as u32 {
        let force = SVector::new([
            0.0,
            0.0,
            -options.traction * f64::from(increment) / increments,
        ]);
        let mut residual = Composite::from(&solid);
        for Elements {
            dofs,
            shape,
            nodes,
            map,
            ..
        } in space.elements(&free_end)?
        {
            residual = residual.with(
                Traction {
                    dofs,
                    shape,
                    nodes,
                    map,
                    x: x.clone(),
                    force,
                }
                .build(device)?,
            )?;
        }
        history = Newton::new(residual)
            .dirichlet(&clamp)
            .symmetric()
            .tolerance(1e-6)
            .solve(&mut u)?;
    }

    let (u, tip) = (u.to_vec()?, space.component_dofs_on(&free_end, 2)?);
    if let Some(path) = &options.output {
        mesh.write_vtu(path, &[("displacement", &space, &u)])?;
    }
    let deflection = tip.iter().map(|&dof| u[dof]).sum::<f64>() / tip.len() as f64;
    Ok(Summary {
        dofs: u.len(),
        deflection,
        history,
    })
}
