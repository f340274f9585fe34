//! Evaluates one cell's field on the host, for set-up and output.

use crate::cell;
use crate::error::Result;
use crate::{Basis, Rule, Topology};

/// A Lagrange basis at some points, with room to work in. Each thread has a clone.
#[derive(Clone)]
pub(crate) struct Evaluator<const N: usize> {
    basis: Basis,
    dim: usize,
    /// Whether the basis' tables are the 1D factors.
    is_product: bool,
    /// The points and the nodes of one table.
    shape: (usize, usize),
    result: Vec<[f64; N]>,
    spare: Vec<[f64; N]>,
}

impl<const N: usize> Evaluator<N> {
    /// At the points of a rule, which on a tensor cell is a product rule.
    pub fn on_rule(degree: usize, rule: &Rule) -> Result<Self> {
        Ok(Self::new(rule.topology(), Basis::lagrange(degree, rule)?, degree))
    }

    /// At the nodes of the Lagrange basis of degree `target`.
    pub fn at_nodes(topology: Topology, degree: usize, target: usize) -> Result<Self> {
        Self::at(topology, degree, &lagrange_nodes(factor(topology), target)?)
    }

    /// At the evenly spaced nodes of degree `target`.
    pub fn equispaced(topology: Topology, degree: usize, target: usize) -> Result<Self> {
        Self::at(topology, degree, &cell::equispaced(factor(topology), target))
    }

    fn at(topology: Topology, degree: usize, points: &[f64]) -> Result<Self> {
        let factor = factor(topology);
        let rule = Rule::from_points(factor, points, &vec![0.0; points.len() / factor.dim()])?;
        Ok(Self::new(topology, Basis::lagrange(degree, &rule)?, degree))
    }

    fn new(topology: Topology, basis: Basis, degree: usize) -> Self {
        let nodes = cell::num_nodes(factor(topology), degree);
        Self {
            shape: (basis.value_table().len() / nodes, nodes),
            basis,
            dim: topology.dim(),
            is_product: topology.is_tensor(),
            result: Vec::new(),
            spare: Vec::new(),
        }
    }

    /// The values at the points, from those at the nodes.
    pub fn values(&mut self, nodal: &[[f64; N]]) -> &[[f64; N]] {
        self.evaluate(nodal, None)
    }

    /// The derivatives along one reference direction at the points.
    pub fn derivatives(&mut self, nodal: &[[f64; N]], direction: usize) -> &[[f64; N]] {
        self.evaluate(nodal, Some(direction))
    }

    fn evaluate(&mut self, nodal: &[[f64; N]], derivative: Option<usize>) -> &[[f64; N]] {
        let (q, p) = self.shape;
        let (values, derivatives) = (self.basis.value_table(), self.basis.derivative_table());
        if !self.is_product {
            let table = derivative.map_or(values, |k| &derivatives[k * q * p..][..q * p]);
            contract(table, p, nodal, &mut self.result);
            return &self.result;
        }
        for direction in 0..self.dim {
            let table = if derivative == Some(direction) { derivatives } else { values };
            let input = if direction == 0 { nodal } else { &self.result };
            contract(table, p, input, &mut self.spare);
            std::mem::swap(&mut self.result, &mut self.spare);
        }
        &self.result
    }
}

/// The reference coordinates of the nodes of a degree, `[i][k]`.
pub(crate) fn lagrange_nodes(topology: Topology, degree: usize) -> Result<Vec<f64>> {
    let origin = Rule::from_points(topology, &[0.0; 3][..topology.dim()], &[0.0])?;
    Ok(Basis::lagrange(degree, &origin)?.nodes().unwrap_or_default().to_vec())
}

/// The shape whose tables are stored.
fn factor(topology: Topology) -> Topology {
    if topology.is_tensor() { Topology::Line } else { topology }
}

/// Contracts the fastest index and makes the new one the slowest, so that doing it once for each
/// direction restores the order.
fn contract<const N: usize>(table: &[f64], p: usize, input: &[[f64; N]], output: &mut Vec<[f64; N]>) {
    output.clear();
    for row in table.chunks_exact(p) {
        output.extend(input.chunks_exact(p).map(|line| {
            let terms = row.iter().zip(line);
            terms.fold([0.0; N], |sum, (factor, x)| std::array::from_fn(|c| sum[c] + factor * x[c]))
        }));
    }
}
