//! Operators: applied and assembled on every device, against independent calculations.

mod affine;
mod assembly;
mod bad_input;
mod batches;
mod cases;
mod configurations;
mod dense;
mod elements;
mod geometry;
mod hexahedra;
mod jacobians;
mod launches;
mod limits;
mod lines;
pub mod mesh;
mod points;
mod random;
mod reference;
mod spills;
mod tiles;
mod updates;

use ceed_dsl::Device;
use ceed_dsl_tests::replay::replay;
use ceed_dsl_tests::replay::schema::{Arrays, Case};

/// The measure of the reference cases: the largest error, relative to the largest entry.
#[track_caller]
pub fn assert_close(got: &[f64], expected: &[f64], what: &str) {
    assert_eq!(got.len(), expected.len(), "{what}: lengths differ");
    let scale = expected.iter().fold(0.0, |most: f64, x| most.max(x.abs()));
    for (n, (got, expected)) in got.iter().zip(expected).enumerate() {
        assert!((got - expected).abs() <= 1e-12 * scale, "{what}: entry {n} is {got:e}, not {expected:e}");
    }
}

#[track_caller]
fn assert_replays(case: &Case, device: &Device, expected: &Arrays, label: &str) {
    let got = replay(case, device).unwrap_or_else(|error| panic!("{label} on {device}: {error:#}"));
    assert!(!got.is_empty(), "{label} asks for nothing");
    for (name, values) in &got {
        assert_close(values, &expected[name], &format!("`{name}` of {label} on {device}"));
    }
}

/// Checks what a case asks for against the dense calculation, on every device.
#[track_caller]
fn assert_matches_dense(case: &Case, label: &str) {
    let expected = dense::arrays(case);
    for device in ceed_dsl_tests::devices() {
        assert_replays(case, &device, &expected, label);
    }
}
