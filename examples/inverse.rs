//! Recovers a diffusion coefficient from observations of the solution, by adjoint gradients.
//!
//! With `F(u, m) = A(m) u - b = 0` and the misfit `½ ‖u - observed‖²`, the gradient is
//! `-(∂F/∂m)ᵀ λ`, where `Aᵀ λ = u - observed`. Both transposes come from the one operator below.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use ceed_dsl::SpaceOperator;
use ceed_dsl::prelude::*;
use ceed_dsl_examples::{DeviceFlags, exit_status, parse_output};
use clap::Parser;

/// The coefficient is `exp(m)`, so that it stays positive.
#[operator(input(u, space = s), output(v, space = s), data(m, space = coefficients))]
fn diffusion(#[interp(m)] m: f64, #[grad(u)] du: SVector<2>, #[grad(v)] dv: &mut SVector<2>) {
    *dv = m.exp() * du;
}

#[operator(output(v, space = s))]
fn source(#[interp(v)] v: &mut f64) {
    *v = 10.0;
}

/// Recovers a hidden diffusion coefficient on the unit square from the solution that it gives.
#[derive(Parser)]
#[command(name = "inverse")]
pub struct Options {
    #[command(flatten)]
    device: DeviceFlags,
    /// The cells along each side
    #[arg(long, value_name = "N", default_value_t = 12, value_parser = clap::value_parser!(u16).range(1..=2048))]
    cells: u16,
    /// The number of descent steps
    #[arg(long, value_name = "N", default_value_t = 150)]
    steps: usize,
    /// Write the hidden and the recovered log-coefficient for ParaView
    #[arg(long, value_name = "FILE.vtu", value_parser = parse_output)]
    output: Option<PathBuf>,
    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,
}

/// What a run found. Both are relative to their values at the first guess, `m = 0`.
pub struct Summary {
    /// The misfit of the observations.
    pub misfit: f64,
    /// The distance from the hidden log-coefficient.
    pub error: f64,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let summary = options.device.open().and_then(|device| run(&options, &device));
    exit_status(summary.map(|Summary { misfit, error }| match options.json {
        true => println!("{}", serde_json::json!({ "misfit": misfit, "error": error })),
        false => {
            println!("the misfit fell to {misfit:.1e} of the first guess's, and the coefficient's error to {error:.1e}")
        }
    }))
}

/// Solves the problem that the options describe.
pub fn run(options: &Options, device: &Device) -> Result<Summary> {
    let mesh = Mesh::unit_box(Topology::Quad, &[options.cells.into(); 2])?;
    let space = Space::new(&mesh, 2, 1)?;
    let coefficients = Space::new(&mesh, 1, 1)?;
    let hidden = coefficients.interpolate(|[x, y, _]| [(-15.0 * ((x - 0.3).powi(2) + (y - 0.6).powi(2))).exp()])?;
    let m = Vector::from_slice(device, &hidden)?;

    let diffusion = Diffusion { s: space.clone(), coefficients: coefficients.clone(), m: m.clone() };
    let mut model = Model {
        operator: diffusion.on(&mesh.cells(), device)?,
        load: Source { s: space.clone() }.on(&mesh.cells(), device)?.evaluate()?,
        walls: Dirichlet::on(&space).fix(mesh.boundary(), |_| [0.0]).build(device)?,
    };
    let observed = model.solve(&model.operator, &model.load)?;

    let guess = Vector::zeros(device, m.len())?;
    let first_misfit = model.misfit(&guess, &observed)?.0;
    let (found, misfit) = minimise(guess, options.steps, |m| model.misfit(m, &observed))?;
    if let Some(path) = &options.output {
        mesh.write_vtu(path, &[("hidden", &coefficients, &hidden), ("recovered", &coefficients, &found.to_vec()?)])?;
    }
    Ok(Summary { misfit: misfit / first_misfit, error: difference(&found, &m)?.norm()? / m.norm()? })
}

struct Model {
    operator: SpaceOperator<Diffusion>,
    load: Vector,
    walls: Dirichlet,
}

impl Model {
    fn solve(&self, operator: &dyn LinearOperator, rhs: &Vector) -> Result<Vector> {
        let mut solution = Vector::zeros(rhs.device(), rhs.len())?;
        Cg::new(operator).dirichlet(&self.walls).tolerance(1e-12).solve(rhs, &mut solution)?;
        Ok(solution)
    }

    /// The misfit at `m`, and its gradient.
    fn misfit(&mut self, m: &Vector, observed: &Vector) -> Result<(f64, Vector)> {
        self.operator.update(|bindings| bindings.m = m.clone())?;
        let u = self.solve(&self.operator, &self.load)?;
        let miss = difference(&u, observed)?;
        let adjoint = self.solve(&self.operator.transpose()?, &miss)?;
        let mut gradient = self.operator.linearize_data("m", &u)?.transpose()?.applied_to(&adjoint)?;
        gradient.scale(-1.0)?;
        Ok((0.5 * miss.dot(&miss)?, gradient))
    }
}

fn difference(a: &Vector, b: &Vector) -> Result<Vector> {
    let mut difference = a.clone();
    difference.axpy(-1.0, b)?;
    Ok(difference)
}

/// Limited-memory BFGS, which halves a step until it descends. Each trial counts as a step.
fn minimise(
    mut m: Vector,
    steps: usize,
    mut cost: impl FnMut(&Vector) -> Result<(f64, Vector)>,
) -> Result<(Vector, f64)> {
    const MEMORY: usize = 20;
    let (mut value, mut gradient) = cost(&m)?;
    // Each past step, the change of the gradient over it, and their product.
    let mut past: VecDeque<(Vector, Vector, f64)> = VecDeque::new();
    let (mut scale, mut length) = (value / gradient.dot(&gradient)?, 1.0);
    for _ in 0..steps {
        let (mut ascent, mut shares) = (gradient.clone(), Vec::new());
        for (step, change, product) in &past {
            shares.push(step.dot(&ascent)? / product);
            ascent.axpy(-shares[shares.len() - 1], change)?;
        }
        ascent.scale(scale)?;
        for ((step, change, product), share) in past.iter().zip(shares).rev() {
            ascent.axpy(share - change.dot(&ascent)? / product, step)?;
        }
        let mut trial = m.clone();
        trial.axpy(-length, &ascent)?;
        let (lower, slope) = cost(&trial)?;
        if lower >= value {
            length /= 2.0;
            continue;
        }
        let (step, change) = (difference(&trial, &m)?, difference(&slope, &gradient)?);
        let product = step.dot(&change)?;
        if product > 0.0 {
            scale = product / change.dot(&change)?;
            past.truncate(MEMORY - 1);
            past.push_front((step, change, product));
        }
        (m, value, gradient, length) = (trial, lower, slope, 1.0);
    }
    Ok((m, value))
}
