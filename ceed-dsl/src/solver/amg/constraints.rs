//! Eliminates the unknowns that constraints make dependent.
//!
//! `E` gives all unknowns from the independent ones, and the levels are those of `Eᵀ A E`. Vectors keep their length,
//! so a dependent unknown is an empty row there.

use std::sync::{Mutex, PoisonError};

use crate::backend::sparse::{Csr, DeviceCsr};
use crate::solver::ties::Ties;
use crate::{Device, Result, Vector};

pub(super) struct Elimination {
    expansion: DeviceCsr,
    transposed: DeviceCsr,
    /// The right-hand side and the solution in the independent unknowns.
    work: Mutex<[Vector; 2]>,
}

impl Elimination {
    pub fn new(device: &Device, len: usize, ties: &Ties) -> Result<Self> {
        let dependencies = ties.dependencies();
        let expansion = Csr::from_rows(&device.host_cpu(), [len, len], &|index, row| match dependencies.get(&index) {
            Some(terms) => terms.iter().for_each(|&(independent, factor)| row.add(independent, factor)),
            None => row.push(index, 1.0),
        })?;
        let expansion = DeviceCsr::new(device, expansion)?;
        let transposed = expansion.transpose()?;
        let work = Mutex::new([Vector::zeros(device, len)?, Vector::zeros(device, len)?]);
        Ok(Self { expansion, transposed, work })
    }

    /// `Eᵀ matrix E`
    pub fn reduce(&self, matrix: &DeviceCsr) -> Result<DeviceCsr> {
        self.transposed.product(&matrix.product(&self.expansion)?)
    }

    /// Whether an unknown follows one of another of the `components`, as on a slanted slip wall.
    pub fn mixes(&self, components: &[u32]) -> Result<bool> {
        let expansion = self.expansion.to_host()?;
        let mixes = |row| expansion.entries(row).any(|(column, _)| components[column] != components[row]);
        Ok((0..components.len()).any(mixes))
    }

    /// `x = E inverse Eᵀ rhs`
    pub fn around(
        &self,
        inverse: &dyn Fn(&Vector, &mut Vector) -> Result<()>,
        rhs: &Vector,
        x: &mut Vector,
    ) -> Result<()> {
        let [reduced_rhs, reduced_x] = &mut *self.work.lock().unwrap_or_else(PoisonError::into_inner);
        self.transposed.multiply(rhs, reduced_rhs)?;
        inverse(reduced_rhs, reduced_x)?;
        self.expansion.multiply(reduced_x, x)
    }
}
