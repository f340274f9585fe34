//! The distance between a vector of a space and a function of position, on the host.

use std::sync::OnceLock;

use super::sampler::Sampler;
use super::{Quadrature, Space};
use crate::backend::cpu::for_each_on_current_pool;
use crate::error::Result;

/// The cells that one task adds up. Being fixed, it gives one sum for any number of threads.
const CELLS_IN_A_TASK: usize = 256;

impl Space {
    /// The L2 norm over the mesh of the difference between a vector of this space and `exact`. Collective.
    ///
    /// It has a rule of its own, since the error can vanish at the points of a coarse one.
    pub fn l2_error<const C: usize>(&self, values: &[f64], exact: impl Fn([f64; 3]) -> [f64; C] + Sync) -> Result<f64> {
        self.check_values(C)?;
        let square = |x, values: &[f64]| exact(x).iter().zip(values).map(|(a, b)| (a - b) * (a - b)).sum();
        self.integral(values, &square).map(f64::sqrt)
    }

    /// Of a function of the position and of the vector's values there.
    pub(super) fn integral(&self, vector: &[f64], function: &(dyn Fn([f64; 3], &[f64]) -> f64 + Sync)) -> Result<f64> {
        self.mesh.ranks().agree(self.check_length("the vector", vector).map_err(crate::Error::from))?;
        let vector = &*self.with_ghosts(vector)?;
        let quadrature = Quadrature::at_most(2 * self.degree() + 1 + self.mesh.dim() * self.mesh.geometry_degree());
        let mut total = 0.0;
        for (number, block) in self.nodes.blocks.iter().enumerate() {
            let rule = quadrature.rule(block.topology)?;
            let sampler = Sampler::new(self, number, &rule, true)?;
            let task = |first: usize| {
                let (mut sampler, mut sum) = (sampler.clone(), 0.0);
                for cell in first..block.len().min(first + CELLS_IN_A_TASK) {
                    sampler.sample(cell, vector);
                    let points = sampler.cell.positions.iter().zip(sampler.values.chunks(self.num_values()));
                    for ((&x, values), (jacobian, weight)) in
                        points.zip(sampler.cell.jacobians.iter().zip(rule.weights()))
                    {
                        sum += weight * jacobian.det().abs() * function(x, values);
                    }
                }
                sum
            };
            let sums = vec![OnceLock::new(); block.len().div_ceil(CELLS_IN_A_TASK)];
            for_each_on_current_pool(0..sums.len(), &|n| _ = sums[n].set(task(n * CELLS_IN_A_TASK)));
            total += sums.iter().filter_map(OnceLock::get).sum::<f64>();
        }
        self.mesh.ranks().sum([total]).map(|[total]| total)
    }
}
