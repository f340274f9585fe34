//! What a function sees at the points of a facet, and the operators that are derived from it.

mod derived;
mod frames;
mod masks;

use ceed_dsl::prelude::*;
use ceed_dsl_tests::data_path;

/// A mesh of affine cells whose facets meet in every orientation.
fn shuffled(name: &str) -> Mesh {
    Mesh::read_gmsh(data_path(&format!("spaces/{name}.msh"))).unwrap()
}

fn curved(mesh: &Mesh) -> Mesh {
    let bend = |[x, y, z]: [f64; 3]| [x + 0.1 * (y * y + x * x), y + 0.1 * x * (z + y), z + 0.1 * z * (x - y)];
    mesh.mapped(2, bend).unwrap()
}

/// Numbers from 1 to 2 with no pattern.
fn scattered(device: &Device, len: usize, seed: f64) -> Vector {
    let values: Vec<_> = (0..len).map(|n| 1.5 + 0.5 * (seed * (n * n + 1) as f64).sin()).collect();
    Vector::from_slice(device, &values).unwrap()
}

fn host(vector: ceed_dsl::Result<Vector>) -> Vec<f64> {
    vector.unwrap().to_vec().unwrap()
}

#[track_caller]
fn assert_same(found: &[f64], expected: &[f64], tolerance: f64) {
    assert!(found.len() == expected.len() && !found.is_empty(), "{} and {} numbers", found.len(), expected.len());
    let scale = expected.iter().fold(1.0, |largest, x| x.abs().max(largest));
    for (n, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance * scale, "number {n} is {found}, not {expected}");
    }
}
