//! A Chebyshev polynomial in a Jacobi step, applied one root at a time, so that each step is one pass over the matrix.

use std::f64::consts::PI;

use super::unknowns::{Unknowns, per_row};
use crate::backend::sparse::{Csr, DeviceCsr};
use crate::solver::checks::finite;
use crate::solver::free_dofs::FreeDofs;
use crate::solver::spectrum;
use crate::{Error, Jacobi, Result, SolverError, Vector};

/// The estimate of the largest eigenvalue is too low, and one above the bound would be amplified.
const SAFETY: f64 = 1.1;
const LANCZOS_STEPS: usize = 10;

/// The inverse of a diagonal matrix that is at least the level's matrix, and zero where that is not free.
pub(super) struct Weights {
    pub values: Vec<f64>,
    on_device: Vector,
    /// The largest eigenvalue of the weights times the matrix, which is at most 1.
    pub largest: f64,
}

impl Weights {
    /// Each is the inverse of the sum of a row's sizes, once the matrix is scaled to a unit diagonal. Unlike with the
    /// diagonal itself, a few bad cells then weaken the smoothing only where they are.
    pub fn new(matrix: &DeviceCsr, on_host: &Csr, unknowns: &Unknowns) -> Result<Self> {
        let (device, len) = (matrix.device(), on_host.num_rows());
        let cpu = &device.host_cpu();
        let scale = |row: usize| if unknowns.is_free[row] { unknowns.diagonal[row].sqrt().recip() } else { 0.0 };
        let scales = per_row(cpu, len, &scale)?;
        let weight = |row: usize| match unknowns.is_free[row] {
            true => scales[row] / on_host.entries(row).map(|(column, entry)| entry.abs() * scales[column]).sum::<f64>(),
            false => 0.0,
        };
        let values = per_row(cpu, len, &weight)?;
        let on_device = Vector::from_slice(device, &values)?;
        finite("the operator's matrix", on_device.sum()?, 0)?;
        let mut diagonal = on_device.clone();
        diagonal.reciprocal()?;
        let largest = match spectrum::largest_eigenvalue(
            matrix,
            &Jacobi::new(diagonal)?,
            FreeDofs::new(matrix, None),
            LANCZOS_STEPS,
        ) {
            Ok(largest) if largest > 0.0 => largest.min(1.0),
            // Rounding can make a singular matrix indefinite. The bound holds all the same.
            Ok(_) | Err(Error::Solver(SolverError::Breakdown { .. })) => 1.0,
            Err(error) => return Err(error),
        };
        Ok(Self { values, on_device, largest })
    }
}

pub(super) struct Smoother {
    pub matrix: DeviceCsr,
    /// Those of the first step.
    weights: Vector,
    /// What each step multiplies them by.
    factors: Vec<f64>,
}

impl Smoother {
    /// It takes `degree` steps.
    pub fn new(matrix: DeviceCsr, weights: Weights, degree: usize) -> Result<Self> {
        let top = (SAFETY * weights.largest).min(1.0);
        // The roots of the polynomial of the fourth kind, from the largest down.
        let roots: Vec<_> =
            (1..=degree).rev().map(|k| top * (k as f64 * PI / (2 * degree + 1) as f64).sin().powi(2)).collect();
        let mut weights = weights.on_device;
        weights.scale(roots[0].recip())?;
        Ok(Self { matrix, weights, factors: roots.iter().map(|root| roots[0] / root).collect() })
    }

    /// Smooths from zero, has `correct` improve the result, and smooths again. `spare` is room for one more vector, and
    /// `correct` gets such room too.
    pub fn around(
        &self,
        correct: &mut dyn FnMut(&mut Vector, &mut Vector) -> Result<()>,
        rhs: &Vector,
        x: &mut Vector,
        spare: &mut Vector,
    ) -> Result<()> {
        // The steps are even in number, and write the two vectors in turn.
        let (mut current, mut next) = (spare, x);
        current.set_product(&self.weights, rhs)?;
        for (step, &take) in self.factors.iter().chain(self.factors.iter().rev()).enumerate().skip(1) {
            if step == self.factors.len() {
                correct(current, next)?;
            }
            self.matrix.relax([current, rhs, &self.weights], take, next)?;
            std::mem::swap(&mut current, &mut next);
        }
        Ok(())
    }
}
