//! Quadrature rules, and the shape functions evaluated on them.

mod line;
mod rule;
mod shape_functions;
mod simplex;
mod tables;

pub(crate) use line::LineRule;
pub use rule::Rule;
pub use shape_functions::Basis;
pub(crate) use tables::{DenseTables, Family, Tables, TensorTables};

use crate::error::BasisError;

fn check_finite(array: &'static str, values: &[f64]) -> Result<(), BasisError> {
    match values.iter().position(|value| !value.is_finite()) {
        Some(index) => Err(BasisError::NotFinite { array, index, value: values[index] }),
        None => Ok(()),
    }
}

/// The place in each direction of entry `index` of an `n × n × n` grid, first direction fastest.
fn grid_position(index: usize, n: usize) -> [usize; 3] {
    [index % n, index / n % n, index / (n * n)]
}

/// The `[point][k]` coordinates of the `dim`-fold product of `line`.
fn grid_points(dim: usize, line: &[f64]) -> Vec<f64> {
    (0..line.len().pow(dim as u32))
        .flat_map(|index| grid_position(index, line.len()).into_iter().take(dim))
        .map(|place| line[place])
        .collect()
}
