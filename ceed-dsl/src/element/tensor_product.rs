//! Products of 1D Lagrange polynomials, of which the families on quadrilaterals and hexahedra are made.

use std::sync::Arc;

use super::evaluations::Partial;
use super::factor::Factor;
use super::polynomials::Polynomials;
use super::shape_functions::ShapeFunctions;
use crate::Rule;
use crate::error::BasisError;

/// One function for each node of a grid, the first direction fastest.
pub(super) struct TensorProduct {
    /// The only component that is not zero.
    pub component: usize,
    /// The nodes in each direction.
    pub lines: Vec<Arc<[f64]>>,
}

impl TensorProduct {
    /// One block for each component of a vector, with the nodes `along` its own direction and `across` the others.
    pub fn of_vector(dim: usize, along: &[f64], across: &[f64]) -> Vec<Arc<dyn ShapeFunctions>> {
        let block = |component: usize| -> Arc<dyn ShapeFunctions> {
            let lines = (0..dim).map(|direction| if direction == component { along } else { across }.into());
            Arc::new(Self { component, lines: lines.collect() })
        };
        (0..dim).map(block).collect()
    }
}

impl ShapeFunctions for TensorProduct {
    fn num_nodes(&self) -> usize {
        self.lines.iter().map(|line| line.len()).product()
    }

    fn are_sum_factorised(&self, rule: &Rule) -> bool {
        rule.line().is_some()
    }

    fn factors(&self, partial: Partial, rule: &Rule) -> Option<Vec<Factor>> {
        if partial.component != self.component {
            return None;
        }
        let lines = self.lines.iter().zip(partial.orders);
        let lines = lines.map(|(nodes, derivative)| Polynomials { nodes: nodes.clone(), derivative });
        if let Some(line) = rule.line() {
            return Some(lines.map(|polynomials| Factor::of_polynomials(polynomials, &line.points)).collect());
        }
        let row = |point: &[f64]| {
            lines.clone().zip(point).fold(vec![1.0], |row, (polynomials, &x)| {
                polynomials.at(x).flat_map(|slow| row.iter().map(move |fast| fast * slow)).collect()
            })
        };
        Some(vec![Factor::from_entries(rule.num_points(), rule.points().chunks(rule.dim()).flat_map(row).collect())])
    }
}

/// Fails unless `rule` is on a product of intervals, and `degree` is within its limit.
pub(super) fn check_cell(rule: &Rule, degree: usize) -> Result<(), BasisError> {
    let (topology, max) = (rule.topology(), rule.topology().max_degree());
    if !topology.is_tensor() {
        Err(BasisError::Cell { family: "tensor-product", topology })
    } else if degree > max {
        Err(BasisError::Degree { topology, degree, max })
    } else {
        Ok(())
    }
}
