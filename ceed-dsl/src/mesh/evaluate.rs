//! Evaluates one cell's field on the host, for set-up and output.

use ceed_dsl_codegen::signature::Evaluation;

use crate::cell;
use crate::error::Result;
use crate::{Basis, Rule, Topology};

/// A basis at some points, with room to work in. Each thread has a clone.
#[derive(Clone)]
pub(crate) struct Evaluator<const N: usize> {
    basis: Basis,
    result: Vec<[f64; N]>,
    spare: Vec<[f64; N]>,
}

impl<const N: usize> Evaluator<N> {
    /// For a basis of one of the library's families.
    pub fn new(basis: Basis) -> Self {
        Self { basis, result: Vec::new(), spare: Vec::new() }
    }

    /// The Lagrange basis at the points of a rule.
    pub fn on_rule(degree: usize, rule: &Rule) -> Result<Self> {
        Ok(Self::new(Basis::lagrange(degree, rule)?))
    }

    /// At the nodes of the Lagrange basis of degree `target`.
    pub fn at_nodes(topology: Topology, degree: usize, target: usize) -> Result<Self> {
        Self::on_rule(degree, &grid(topology, &lagrange_nodes(factor(topology), target)?)?)
    }

    /// At the evenly spaced nodes of degree `target`.
    pub fn equispaced(topology: Topology, degree: usize, target: usize) -> Result<Self> {
        Self::on_rule(degree, &equispaced_rule(topology, target)?)
    }

    /// The values at the points, from those at the nodes.
    pub fn values(&mut self, nodal: &[[f64; N]]) -> &[[f64; N]] {
        self.entry(Evaluation::Interp, 0, nodal)
    }

    /// The derivatives along one reference direction at the points.
    pub fn derivatives(&mut self, nodal: &[[f64; N]], direction: usize) -> &[[f64; N]] {
        self.entry(Evaluation::Grad, direction, nodal)
    }

    /// One entry of the values or of a gradient, each of which is a single term.
    pub fn entry(&mut self, evaluation: Evaluation, entry: usize, nodal: &[[f64; N]]) -> &[[f64; N]] {
        let term = &self.basis.tabulation(evaluation).expect("the basis has this evaluation").terms[entry];
        for (axis, factor) in term.factors.iter().enumerate() {
            let input = if axis == 0 { &nodal[term.first_node..][..term.num_nodes()] } else { &self.result };
            contract(&factor.entries, factor.num_nodes, input, &mut self.spare);
            std::mem::swap(&mut self.result, &mut self.spare);
        }
        &self.result
    }
}

/// The reference coordinates of the nodes of a degree, `[i][k]`.
pub(crate) fn lagrange_nodes(topology: Topology, degree: usize) -> Result<Vec<f64>> {
    let origin = Rule::unweighted(topology, &[0.0; 3][..topology.dim()])?;
    Ok(Basis::lagrange(degree, &origin)?.nodes().unwrap_or_default().to_vec())
}

/// The evenly spaced nodes of a degree.
pub(crate) fn equispaced_rule(topology: Topology, degree: usize) -> Result<Rule> {
    grid(topology, &cell::equispaced(factor(topology), degree))
}

/// The points of a cell, from those of its [`factor`].
fn grid(topology: Topology, points: &[f64]) -> Result<Rule> {
    if topology.is_tensor() {
        Rule::unweighted_grid(topology.dim(), points)
    } else {
        Rule::unweighted(topology, points)
    }
}

/// The shape of which a cell is a power.
fn factor(topology: Topology) -> Topology {
    if topology.is_tensor() { Topology::Line } else { topology }
}

/// Contracts the fastest index and makes the new one the slowest, so that doing it once for each
/// direction restores the order.
pub(crate) fn contract<const N: usize>(table: &[f64], p: usize, input: &[[f64; N]], output: &mut Vec<[f64; N]>) {
    output.clear();
    for row in table.chunks_exact(p) {
        output.extend(input.chunks_exact(p).map(|line| {
            let terms = row.iter().zip(line);
            terms.fold([0.0; N], |sum, (factor, x)| std::array::from_fn(|c| sum[c] + factor * x[c]))
        }));
    }
}
