//! Vectors, operators and solvers in `f32`, against their results in `f64`.

pub mod functions;
mod multigrid;
mod operators;
mod solves;
mod vectors;

use ceed_dsl::Precision;
use ceed_dsl::prelude::*;

/// A few roundings, beside the largest entry.
const ROUNDING: f64 = 3e-6;

#[operator(input(u, space = s), output(v, space = s))]
fn diffusion<const D: usize>(#[grad(u)] du: SVector<D>, #[param] kappa: f64, #[grad(v)] dv: &mut SVector<D>) {
    *dv = kappa * du;
}

fn singles() -> Vec<Device> {
    ceed_dsl_tests::devices().iter().map(|device| device.with_precision(Precision::F32)).collect()
}

fn laplacian(space: &Space, device: &Device) -> Composite {
    Diffusion::<2> { s: space.clone(), kappa: 1.0 }.on(&space.mesh().cells(), device).unwrap().into()
}

/// Numbers that `f32` holds exactly, the same on every device.
fn noise(device: &Device, len: usize, seed: u64) -> Vector {
    let mut random = fastrand::Rng::with_seed(seed);
    Vector::from_slice(device, &(0..len).map(|_| f64::from(random.f32() - 0.5)).collect::<Vec<_>>()).unwrap()
}

#[track_caller]
fn assert_rounds(found: &[f64], expected: &[f64], what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    let largest = expected.iter().fold(0.0, |most, entry| entry.abs().max(most));
    for (n, (&found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= ROUNDING * largest, "{what}[{n}]: {found} is not {expected}, of {largest}");
    }
}

/// Checks what `results` gives in `f32` on each device against what it gives in `f64` on the CPU.
#[track_caller]
fn assert_agrees(results: impl Fn(&Device) -> ceed_dsl::Result<Vec<Vector>>) {
    let expected = results(&Device::cpu()).unwrap();
    for device in singles() {
        for (n, (found, expected)) in results(&device).unwrap().iter().zip(&expected).enumerate() {
            assert_eq!(found.precision(), Precision::F32);
            assert_rounds(&found.to_vec().unwrap(), &expected.to_vec().unwrap(), &format!("result {n} on {device}"));
        }
    }
}

#[track_caller]
fn assert_refused<T>(result: ceed_dsl::Result<T>, words: &str) {
    let message = result.err().expect("it is refused").to_string();
    assert!(message.contains(words), "{message}");
}
