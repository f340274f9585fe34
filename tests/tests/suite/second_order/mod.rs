//! Hessians, and gradients of H(div) and H(curl) fields, against exact derivatives on curved cells.

mod convergence;
mod facets;
mod hessians;
mod vectors;

use ceed_dsl::Result;
use ceed_dsl::prelude::*;

/// A quadratic map of the unit box, whose determinant varies too.
fn bend([x, y, z]: [f64; 3]) -> [f64; 3] {
    [x + 0.2 * x * x + 0.15 * y * y, y + 0.1 * z * z, z]
}

fn curved(topology: Topology, along_x: usize) -> Result<Mesh> {
    Mesh::unit_box(topology, &[along_x, 1, 1][..topology.dim()])?.mapped(2, bend)
}

/// That of each mesh from [`curved`].
const VOLUME: f64 = 1.2;

fn rough(device: &Device, len: usize, seed: usize) -> Result<Vector> {
    Vector::from_slice(device, &Vec::from_iter((0..len).map(|i| ((i * i + seed * i + seed) % 19) as f64 / 9.0 - 1.0)))
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-9 * expected.abs().max(1.0), "{found} is not {expected}");
}

#[track_caller]
fn assert_same(found: &Vector, expected: &Vector, tolerance: f64) {
    let mut gap = found.clone();
    gap.axpy(-1.0, expected).unwrap();
    let [gap, size] = [&gap, expected].map(|vector| vector.norm().unwrap());
    assert!(gap <= tolerance * size && size > 0.0, "a gap of {gap} in {size}");
}

/// What is written must be the transpose of what is read, also for functions that are no polynomials.
#[track_caller]
fn assert_symmetric(operator: &Composite) -> Result<()> {
    let [u, v] = [1, 2].map(|seed| rough(operator.device(), operator.input_len(), seed).unwrap());
    assert_near(operator.applied_to(&u)?.dot(&v)?, operator.applied_to(&v)?.dot(&u)?);
    Ok(())
}

/// The transpose, the matrix and the diagonal agree with the operator.
fn check_derived(operator: &Composite) -> Result<()> {
    let (device, len) = (operator.device(), operator.input_len());
    let (u, v) = (rough(device, len, 1)?, rough(device, len, 2)?);
    let result = operator.applied_to(&u)?;
    assert_near(operator.transpose()?.applied_to(&v)?.dot(&u)?, result.dot(&v)?);
    let (pattern, values, u) = (operator.matrix_pattern()?, operator.matrix_values()?.to_vec()?, u.to_vec()?);
    let (mut product, mut diagonal) = (vec![0.0; len], vec![0.0; len]);
    for ((&row, &column), value) in pattern.rows().iter().zip(pattern.cols()).zip(values) {
        product[row] += value * u[column];
        diagonal[row] += if row == column { value } else { 0.0 };
    }
    assert_same(&Vector::from_slice(device, &product)?, &result, 1e-11);
    assert_same(&operator.diagonal()?, &Vector::from_slice(device, &diagonal)?, 1e-11);
    Ok(())
}
