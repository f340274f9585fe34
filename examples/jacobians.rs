//! Times the Jacobians that `linearize` derives: beside one that was derived by hand, and in two styles of Rust.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use ceed_dsl::gradient;
use ceed_dsl::prelude::*;
use ceed_dsl_examples::{DeviceFlags, SAMPLES, default_dofs, exit_status, median_seconds, parse_count, tabulate};
use clap::Parser;

#[operator(input(u, space = s), output(v, space = s))]
fn residual(#[grad(u)] du: SMatrix<3, 3>, #[param] lame: (f64, f64), #[grad(v)] stress: &mut SMatrix<3, 3>) {
    let ((lambda, mu), f) = (lame, SMatrix::identity() + du);
    let f_inv_t = f.inverse().transpose();
    *stress = mu * (f - f_inv_t) + lambda * f.det().ln() * f_inv_t;
}

#[operator(input(u, space = s), output(v, space = s))]
fn from_energy(#[grad(u)] du: SMatrix<3, 3>, #[param] lame: (f64, f64), #[grad(v)] stress: &mut SMatrix<3, 3>) {
    let (lambda, mu) = lame;
    let energy = |f: SMatrix<3, 3>| {
        let log_j = f.det().ln();
        0.5 * mu * (f.norm_squared() - 3.0) - mu * log_j + 0.5 * lambda * log_j * log_j
    };
    *stress = gradient(energy, SMatrix::identity() + du);
}

#[operator(input(u, space = s), output(v, space = s), data(state, space = s))]
fn by_hand(
    #[grad(state)] du: SMatrix<3, 3>,
    #[grad(u)] h: SMatrix<3, 3>,
    #[param] lame: (f64, f64),
    #[grad(v)] change: &mut SMatrix<3, 3>,
) {
    let ((lambda, mu), f) = (lame, SMatrix::identity() + du);
    let f_inv = f.inverse();
    let pulled = f_inv * h;
    *change = mu * h + ((mu - lambda * f.det().ln()) * (pulled * f_inv) + lambda * pulled.trace() * f_inv).transpose();
}

/// The modulus and the exponent of each term of an Ogden solid.
type Terms = [(f64, f64); 3];

#[operator(input(u, space = s), output(v, space = s))]
fn ogden(#[grad(u)] du: SMatrix<3, 3>, #[param] terms: Terms, #[grad(v)] stress: &mut SMatrix<3, 3>) {
    let energy = |f: SMatrix<3, 3>| {
        let (squares, log_j) = ((f.transpose() * f).sym().eigenvalues(), f.det().ln());
        let powers = |alpha: f64| squares.iter().map(|square| square.powf(0.5 * alpha)).sum::<f64>();
        terms.iter().map(|&(mu, alpha)| mu * (powers(alpha) / alpha - log_j)).sum::<f64>() + log_j * log_j
    };
    *stress = gradient(energy, SMatrix::identity() + du);
}

#[operator(input(u, space = s), output(v, space = s))]
fn in_axes(#[grad(u)] du: SMatrix<3, 3>, #[param] terms: Terms, #[grad(v)] stress: &mut SMatrix<3, 3>) {
    let f = SMatrix::identity() + du;
    let ((squares, axes), log_j) = ((f.transpose() * f).sym().eigen(), f.det().ln());
    let kirchhoff = |square: f64| terms.iter().map(|&(mu, alpha)| mu * (square.powf(0.5 * alpha) - 1.0)).sum::<f64>();
    let principal = SVector::<3>::from_fn(|i| (kirchhoff(squares[i]) + 2.0 * log_j) / squares[i]);
    *stress = f * axes * SMatrix::from_diagonal(principal) * axes.transpose();
}

#[derive(Clone, Copy, QValue)]
struct Fibre {
    direction: SVector<3>,
    stiffness: f64,
}

#[operator(input(u, space = s), output(v, space = s))]
fn with_loops(#[grad(u)] du: SMatrix<3, 3>, #[param] fibres: [Fibre; 3], #[grad(v)] stress: &mut SMatrix<3, 3>) {
    let f = SMatrix::identity() + du;
    for i in 0..3 {
        let stretched = f * fibres[i].direction;
        *stress += fibres[i].stiffness * (stretched.norm_squared() - 1.0) * stretched.outer(fibres[i].direction);
    }
}

#[qfunction]
impl Fibre {
    fn stress(&self, f: SMatrix<3, 3>, strain: impl Fn(SVector<3>) -> f64) -> SMatrix<3, 3> {
        let stretched = f * self.direction;
        self.stiffness * strain(stretched) * stretched.outer(self.direction)
    }
}

#[operator(input(u, space = s), output(v, space = s))]
fn with_iterators(#[grad(u)] du: SMatrix<3, 3>, #[param] fibres: [Fibre; 3], #[grad(v)] stress: &mut SMatrix<3, 3>) {
    let f = SMatrix::identity() + du;
    let parts = |fibre: &Fibre| fibre.stress(f, |stretched| stretched.norm_squared() - 1.0);
    *stress = fibres.iter().map(parts).fold(SMatrix::zeros(), |sum, part| sum + part);
}

/// Times Jacobians on a distorted box. The neo-Hookean one comes from the residual and from the energy, beside one that was
/// derived by hand. Ogden's comes from the energy, beside one from the stress in principal axes. That of a fibre model is
/// written with methods, closures and iterators, beside one with loops.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    device: DeviceFlags,
    /// The polynomial degrees
    #[arg(long, value_delimiter = ',', default_value = "2,3,4")]
    degree: Vec<usize>,
    /// About how many unknowns, such as 1e7 [default: 1e6 on the CPU, 1e7 on a GPU]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    dofs: Option<usize>,
    /// Writes the kernels that a card of `--arch` would get to this folder
    #[arg(long, value_name = "FOLDER")]
    save_kernels: Option<PathBuf>,
    /// An architecture such as sm_90 or gfx942
    #[arg(long, value_name = "NAME", requires = "save_kernels", default_value = "sm_90")]
    arch: String,
}

fn main() -> ExitCode {
    exit_status(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let device = options.device.open()?;
    println!("{device}; rates in MDoF/s\n\ndegree    unknowns  Jacobian        rate  beside        rate  time ratio");
    for &degree in &options.degree {
        let mesh = Mesh::distorted_box(Topology::Hex, degree, options.dofs.unwrap_or(default_dofs(&device)) / 3)?;
        let (s, cells) = (Space::new(&mesh, degree, 3)?, mesh.cells());
        let state = s.interpolate(|[x, y, z]| [y * z, (x * z).sin(), x * x].map(|u| 0.1 * u))?;
        let state = Vector::from_slice(&device, &state)?;
        let mut random = fastrand::Rng::with_seed(1);
        let change = Vector::from_slice(&device, &tabulate(state.len(), |_| random.f64() - 0.5)?)?;

        let lame = (1.5, 1.0);
        let fibres = [[0.6, 0.8, 0.0], [0.0, 0.6, 0.8], [0.8, 0.0, -0.6]];
        let fibres = fibres.map(|direction| Fibre { direction: direction.into(), stiffness: 2.0 });
        let residual = Residual { s: s.clone(), lame }.on(&cells, &device)?.linearize(&state)?;
        let energy = FromEnergy { s: s.clone(), lame }.on(&cells, &device)?.linearize(&state)?;
        let loops = WithLoops { s: s.clone(), fibres }.on(&cells, &device)?.linearize(&state)?;
        let iterators = WithIterators { s: s.clone(), fibres }.on(&cells, &device)?.linearize(&state)?;
        let terms = [(0.63, 1.3), (0.012, 5.0), (-0.1, -2.0)];
        let ogden = Ogden { s: s.clone(), terms }.on(&cells, &device)?.linearize(&state)?;
        let in_axes = InAxes { s: s.clone(), terms }.on(&cells, &device)?.linearize(&state)?;
        let by_hand = ByHand { s, lame, state }.on(&cells, &device)?;

        let pairs: [[(&str, &Composite); 2]; 4] = [
            [("residual", &residual), ("by-hand", &by_hand)],
            [("energy", &energy), ("by-hand", &by_hand)],
            [("ogden", &ogden), ("in-axes", &in_axes)],
            [("iterators", &iterators), ("loops", &loops)],
        ];
        for pair @ [(name, ours), (other_name, other)] in pairs {
            let (mut found, mut expected) = (ours.applied_to(&change)?, other.applied_to(&change)?);
            let mut apply_ours = || Ok(ours.apply(&change, &mut found)?);
            let mut apply_other = || Ok(other.apply(&change, &mut expected)?);
            let seconds = median_seconds(&device, SAMPLES, &mut [&mut apply_ours, &mut apply_other])?;
            found.axpy(-1.0, &expected)?;
            ensure!(found.norm()? <= 1e-11 * expected.norm()?, "`{name}` and `{other_name}` differ at degree {degree}");
            let [rate, other_rate] = [0, 1].map(|k| change.len() as f64 / seconds[k] / 1e6);
            let (dofs, ratio) = (change.len(), seconds[0] / seconds[1]);
            println!("{degree:6} {dofs:11}  {name:9} {rate:10.2}  {other_name:7} {other_rate:10.2} {ratio:11.2}");

            let Some(folder) = &options.save_kernels else { continue };
            std::fs::create_dir_all(folder)?;
            for (name, part) in pair.iter().flat_map(|(name, operator)| Some(name).zip(operator.parts().next())) {
                let (_, source) = part.sources_for(&options.arch)?.swap_remove(0);
                std::fs::write(folder.join(format!("{name}-{degree}.hip")), source)?;
            }
        }
    }
    Ok(())
}
