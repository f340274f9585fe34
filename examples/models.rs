//! Times one material written twice: with traits, operators, closures and iterators, and with plain loops.
//!
//! It is a Yeoh solid with two families of fibres. Each fibre is a stiffening spring in series with a linear one, so its
//! force takes a local Newton iteration.

use std::ops::{Add, Mul};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use ceed_dsl::prelude::*;
use ceed_dsl_examples::{DeviceFlags, SAMPLES, default_dofs, exit_status, median_seconds, parse_count, tabulate};
use clap::Parser;

type Tensor = SMatrix<3, 3>;

const NEWTON_STEPS: usize = 3;

/// A first Piola stress.
#[derive(Clone, Copy, QValue)]
struct Stress(Tensor);

#[qfunction]
impl Add for Stress {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

#[qfunction]
impl Mul<Stress> for f64 {
    type Output = Stress;

    fn mul(self, stress: Stress) -> Stress {
        Stress(self * stress.0)
    }
}

#[qfunction]
trait Material {
    fn stress(&self, f: Tensor) -> Stress;
}

#[derive(Clone, Copy, QValue)]
struct Yeoh {
    moduli: [f64; 3],
    bulk: f64,
}

#[qfunction]
impl Material for Yeoh {
    fn stress(&self, f: Tensor) -> Stress {
        let (excess, f_inv_t) = (f.norm_squared() - 3.0, f.inverse().transpose());
        let slope = self.moduli.iter().enumerate().rev().fold(0.0, |sum, (k, c)| sum * excess + (k + 1) as f64 * c);
        2.0 * slope * Stress(f) + (self.bulk * (f.det() - 1.0) - 2.0 * self.moduli[0]) * Stress(f_inv_t)
    }
}

#[derive(Clone, Copy, QValue)]
struct Fibres {
    directions: [SVector<3>; 2],
    moduli: [f64; 2],
    stiffening: f64,
}

#[qfunction]
fn newton(residual_and_slope: impl Fn(f64) -> (f64, f64), guess: f64) -> f64 {
    (0..NEWTON_STEPS).fold(guess, |x, _| {
        let (residual, slope) = residual_and_slope(x);
        x - residual / slope
    })
}

#[qfunction]
impl Fibres {
    /// A fibre carries no compression.
    fn force(&self, strain: f64) -> Option<f64> {
        let b = self.stiffening;
        let own = newton(|e| (2.0 * e + b * e * e * e - strain, 2.0 + 3.0 * b * e * e), 0.5 * strain);
        (strain > 0.0).then_some(strain - own)
    }
}

#[qfunction]
impl Material for Fibres {
    fn stress(&self, f: Tensor) -> Stress {
        self.directions.iter().zip(self.moduli).fold(Stress(Tensor::zeros()), |sum, (&a, modulus)| {
            let stretched = f * a;
            let force = self.force(stretched.norm_squared() - 1.0).map_or(0.0, |force| modulus * force);
            sum + force * Stress(stretched.outer(a))
        })
    }
}

#[qfunction]
impl<A: Material, B: Material> Material for (A, B) {
    fn stress(&self, f: Tensor) -> Stress {
        self.0.stress(f) + self.1.stress(f)
    }
}

#[operator(input(u, space = s), output(v, space = s))]
fn solid<M: Material>(#[grad(u)] du: Tensor, #[param] material: M, #[grad(v)] dv: &mut Tensor) {
    *dv = material.stress(Tensor::identity() + du).0;
}

#[operator(input(u, space = s), output(v, space = s))]
fn loops(#[grad(u)] du: Tensor, #[param] yeoh: Yeoh, #[param] fibres: Fibres, #[grad(v)] dv: &mut Tensor) {
    let f = Tensor::identity() + du;
    let (excess, f_inv_t, b) = (f.norm_squared() - 3.0, f.inverse().transpose(), fibres.stiffening);
    let mut slope = 0.0;
    for k in 0..3 {
        slope = slope * excess + (3 - k) as f64 * yeoh.moduli[2 - k];
    }
    let mut of_fibres = Tensor::zeros();
    for k in 0..2 {
        let stretched = f * fibres.directions[k];
        let strain = stretched.norm_squared() - 1.0;
        let mut e = 0.5 * strain;
        for _ in 0..NEWTON_STEPS {
            e -= (2.0 * e + b * e * e * e - strain) / (2.0 + 3.0 * b * e * e);
        }
        let force = if strain > 0.0 { fibres.moduli[k] * (strain - e) } else { 0.0 };
        of_fibres += force * stretched.outer(fibres.directions[k]);
    }
    *dv = 2.0 * slope * f + (yeoh.bulk * (f.det() - 1.0) - 2.0 * yeoh.moduli[0]) * f_inv_t + of_fibres;
}

/// Times a fibre-reinforced solid on a distorted box: written with traits, closures and iterators, and with plain loops.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    device: DeviceFlags,
    /// The polynomial degree
    #[arg(long, default_value_t = 2)]
    degree: usize,
    /// About how many unknowns, such as 1e7 [default: 1e6 on the CPU, 1e7 on a GPU]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    dofs: Option<usize>,
}

fn main() -> ExitCode {
    exit_status(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let device = options.device.open()?;
    let mesh = Mesh::distorted_box(Topology::Hex, options.degree, options.dofs.unwrap_or(default_dofs(&device)) / 3)?;
    let s = Space::new(&mesh, options.degree, 3)?;
    let u = Vector::from_slice(&device, &s.interpolate(|[x, y, z]| [y * z, (x * z).sin(), -x * z].map(|u| 0.1 * u))?)?;
    let mut random = fastrand::Rng::with_seed(1);
    let change = Vector::from_slice(&device, &tabulate(u.len(), |_| random.f64() - 0.5)?)?;

    let yeoh = Yeoh { moduli: [0.5, -0.05, 0.02], bulk: 10.0 };
    let directions = [[0.6, 0.8, 0.0], [0.0, 0.6, 0.8]].map(SVector::new);
    let fibres = Fibres { directions, moduli: [4.0, 3.0], stiffening: 5.0 };
    let solid = Solid { s: s.clone(), material: (yeoh, fibres) }.on(&mesh.cells(), &device)?;
    let loops = Loops { s, yeoh, fibres }.on(&mesh.cells(), &device)?;

    println!("{device}; {} unknowns; rates in MDoF/s\n\n              loops     traits  time ratio", u.len());
    compare("residual", &device, [&loops, &solid], &u)?;
    compare("Jacobian", &device, [&loops.linearize(&u)?, &solid.linearize(&u)?], &change)
}

fn compare(name: &str, device: &Device, [loops, traits]: [&dyn LinearOperator; 2], x: &Vector) -> Result<()> {
    let (mut expected, mut found) = (Vector::zeros(device, x.len())?, Vector::zeros(device, x.len())?);
    let works: &mut [&mut dyn FnMut() -> Result<()>] =
        &mut [&mut || Ok(loops.apply(x, &mut expected)?), &mut || Ok(traits.apply(x, &mut found)?)];
    let seconds = median_seconds(device, SAMPLES, works)?;
    found.axpy(-1.0, &expected)?;
    ensure!(found.norm()? <= 1e-11 * expected.norm()?, "the two forms of the {name} differ");
    let [loops, traits] = [0, 1].map(|i| x.len() as f64 / seconds[i] / 1e6);
    println!("{name} {loops:10.1} {traits:10.1} {:11.2}", loops / traits);
    Ok(())
}
