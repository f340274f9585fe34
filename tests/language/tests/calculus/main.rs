//! Derivatives inside a function, on every device, against differences of the plain function and against formulas.

#![forbid(unsafe_code)]

mod eigenvalues;
mod gradients;
mod local_solves;
mod materials;
mod random;

use ceed_dsl::__private::Definition;
use ceed_dsl::{DeviceError, Error, Fault, Restriction, Result};
use ceed_dsl_language_tests::{agree, central_difference, map_rows, slopes_of_rows};

/// Defines the operator `$Name`, which applies a helper to each row.
macro_rules! pointwise {
    ($Name:ident = $helper:ident, $IN:expr, $OUT:expr) => {
        #[operator(input(u, restriction = from), output(v, restriction = to), name = $Name)]
        fn pointwise(#[value(u)] u: [f64; $IN], #[value(v)] v: &mut [f64; $OUT]) {
            *v = $helper(u);
        }
    };
}

use pointwise;

/// Rows of irregular numbers between -1 and 1.
fn scattered<const N: usize>(num_rows: usize) -> Vec<[f64; N]> {
    let entry = |k: usize| ((k * k) as f64 * 0.37 + 1.0).sin();
    (0..num_rows).map(|row| std::array::from_fn(|k| entry(row * N + k))).collect()
}

/// The slope by Richardson's extrapolation, whose error is about 1e-12 for a function of scale 1.
fn difference<const IN: usize, const OUT: usize>(
    f: impl Fn([f64; IN]) -> [f64; OUT],
    at: [f64; IN],
    along: [f64; IN],
) -> [f64; OUT] {
    let [coarse, fine] = [5e-4, 2.5e-4].map(|step| central_difference(&f, at, along, step));
    std::array::from_fn(|k| (4.0 * fine[k] - coarse[k]) / 3.0)
}

/// Each may differ by `tolerance`, relative to itself or to 1.
#[track_caller]
fn assert_close<const N: usize>(found: [f64; N], expected: [f64; N], tolerance: f64, what: impl std::fmt::Debug) {
    for (k, (found, expected)) in found.into_iter().zip(expected).enumerate() {
        let is_close = expected.is_finite() && agree(found, expected, tolerance, expected.abs().max(1.0));
        assert!(is_close, "result {k} of {what:?} is {found}, not {expected}");
    }
}

/// Compares an operator with its plain function, and its Jacobian with the differences of that.
#[track_caller]
fn check<B: Definition, const IN: usize, const OUT: usize>(
    at: &[[f64; IN]],
    plain: impl Fn([f64; IN]) -> [f64; OUT],
    tolerance: f64,
    bind: impl Fn(Restriction, Restriction) -> B,
) {
    let along = &scattered::<IN>(at.len() + 5)[5..];
    for device in ceed_dsl_tests::devices() {
        let values: Vec<[f64; OUT]> = map_rows(&device, at, &bind).unwrap();
        let slopes: Vec<[f64; OUT]> = slopes_of_rows(&device, at, along, &bind).unwrap();
        for (row, &x) in at.iter().enumerate() {
            assert_close(values[row], plain(x), 1e-12, (device.to_string(), x));
            assert_close(slopes[row], difference(&plain, x, along[row]), tolerance, (device.to_string(), "slope", x));
        }
    }
}

#[track_caller]
fn assert_fault<T: std::fmt::Debug>(result: Result<T>, fault: Fault) {
    match result {
        Err(Error::Device(DeviceError::Fault { faults, .. })) => assert_eq!(faults, [fault]),
        other => panic!("{other:?} is not {fault:?}"),
    }
}
