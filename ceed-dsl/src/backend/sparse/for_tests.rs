//! What this project's tests and benchmarks ask of the library's sparse matrices, beyond the API.

use super::{Csr, DeviceCsr};
use crate::backend::{Device, Vector};
use crate::error::Result;

/// For this project's tests. Not part of the API.
#[doc(hidden)]
pub struct TestMatrix(pub(crate) DeviceCsr);

/// For this project's tests. Not part of the API.
#[doc(hidden)]
impl Device {
    /// The matrix whose rows are sums of what `row` lists, as columns and values.
    pub fn test_matrix(
        &self,
        shape: [usize; 2],
        row: &(dyn Fn(usize) -> Vec<(usize, f64)> + Sync),
    ) -> Result<TestMatrix> {
        let fill = |number, sums: &mut super::Row| row(number).into_iter().for_each(|(at, value)| sums.add(at, value));
        Ok(TestMatrix(DeviceCsr::new(self, Csr::from_rows(&self.host_cpu(), shape, &fill)?)?))
    }
}

impl TestMatrix {
    pub fn rows(&self) -> Result<Vec<Vec<(usize, f64)>>> {
        let matrix = self.0.to_host()?;
        Ok((0..matrix.num_rows()).map(|row| matrix.entries(row).collect()).collect())
    }

    pub fn num_entries(&self) -> usize {
        self.0.num_entries()
    }

    pub fn transpose(&self) -> Result<Self> {
        self.0.transpose().map(Self)
    }

    pub fn product(&self, right: &Self) -> Result<Self> {
        self.0.product(&right.0).map(Self)
    }

    pub fn refresh_product(&mut self, left: &Self, right: &Self) -> Result<()> {
        self.0.refresh_product(&left.0, &right.0)
    }

    pub fn in_single_precision(&self) -> Result<Self> {
        self.0.in_single_precision().map(Self)
    }

    pub fn multiply(&self, input: &Vector, output: &mut Vector, adds: bool) -> Result<()> {
        if adds { self.0.multiply_add(input, output) } else { self.0.multiply(input, output) }
    }

    pub fn residual(&self, rhs: &Vector, x: &Vector, residual: &mut Vector) -> Result<()> {
        self.0.residual(rhs, x, residual)
    }

    pub fn relax(&self, vectors: [&Vector; 3], factor: f64, next: &mut Vector) -> Result<()> {
        self.0.relax(vectors, factor, next)
    }
}
