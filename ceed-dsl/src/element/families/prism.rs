//! Lagrange polynomials on the prism.

use super::simplex::SimplexLagrange;
use crate::Topology;
use crate::element::evaluations::Partial;
use crate::element::factor::Factor;
use crate::element::monomials::Monomials;
use crate::element::polynomials::Polynomials;
use crate::element::shape_functions::ShapeFunctions;
use crate::rule::{Rule, lobatto_nodes};

/// The products of the polynomials of one degree on the triangle and on the line, the triangle's fastest.
pub(super) struct PrismLagrange {
    triangle: SimplexLagrange,
    line: Polynomials,
}

impl PrismLagrange {
    pub fn new(degree: usize) -> Self {
        let line = Polynomials { nodes: lobatto_nodes(degree).into(), derivative: 0 };
        Self { triangle: SimplexLagrange::new(2, degree), line }
    }

    /// `[node][k]`
    pub fn nodes(&self) -> Vec<f64> {
        let layer = |&z: &f64| self.triangle.nodes.chunks(2).flat_map(move |node| [node[0], node[1], z]);
        self.line.nodes.iter().flat_map(layer).collect()
    }
}

impl ShapeFunctions for PrismLagrange {
    fn num_nodes(&self) -> usize {
        self.triangle.num_nodes() * self.line.nodes.len()
    }

    fn are_sum_factorised(&self, _: &Rule) -> bool {
        false
    }

    fn factors(&self, partial: Partial, rule: &Rule) -> Option<Vec<Factor>> {
        let [along_x, along_y, derivative] = partial.orders;
        let line = Polynomials { derivative, ..self.line.clone() };
        let mut entries = Vec::with_capacity(rule.num_points() * self.num_nodes());
        for point in rule.points().chunks(3) {
            let triangle = self.triangle.at([along_x, along_y, 0], &point[..2]);
            entries.extend(line.at(point[2]).flat_map(|slow| triangle.iter().map(move |fast| fast * slow)));
        }
        Some(vec![Factor::from_entries(rule.num_points(), entries)])
    }

    fn monomials(&self, partial: Partial) -> Option<Monomials> {
        let (triangle, line) =
            (self.triangle.in_powers(), SimplexLagrange::new(1, self.line.nodes.len() - 1).in_powers());
        let (mut powers, mut coefficients) = (Vec::new(), Vec::new());
        for (&[below, above, ..], slow) in line.0.iter().zip(&line.1) {
            for (&[a, b, c, ..], fast) in triangle.0.iter().zip(&triangle.1) {
                powers.push([a, b, c, below, above, 0]);
                coefficients.push(slow.iter().flat_map(|slow| fast.iter().map(move |fast| fast * slow)).collect());
            }
        }
        Monomials::derivative(Topology::Prism, powers, coefficients, partial.orders)
    }
}
