//! Lagrange functions on the pyramid, in the rational space of Bergot, Cohen and Duruflé.
//!
//! With `a = x / (1 - z)` and `b = y / (1 - z)`, degree `p` is spanned by `aⁱ bʲ (1 - z)ᵐ zᵏ`, where `m` is the
//! larger of `i` and `j`, and `m + k ≤ p`. That holds the polynomials of degree `p`, and on each face it is the
//! space of the triangle or the quadrilateral.

use super::simplex::SimplexLagrange;
use crate::cell::{self, CellNodes, Position, Topology};
use crate::element::dense::{combine, inverse};
use crate::element::evaluations::Partial;
use crate::element::factor::Factor;
use crate::element::monomials::{AT_APEX, Monomials, variables};
use crate::element::shape_functions::ShapeFunctions;
use crate::rule::Rule;

/// The Lagrange functions of one degree, as combinations of Bernstein functions.
pub(crate) struct PyramidLagrange {
    bernstein: Vec<Bernstein>,
    /// `[node][k]`
    pub nodes: Vec<f64>,
    /// `[Bernstein function][node]`
    coefficients: Vec<Vec<f64>>,
}

impl PyramidLagrange {
    pub(super) fn new(degree: usize) -> Self {
        Self::on_nodes(degree, nodes(degree))
    }

    /// With one node for each position of the lattice.
    pub fn on_nodes(degree: usize, nodes: Vec<f64>) -> Self {
        let lattice = cell::lattice(Topology::Pyramid, degree);
        let bernstein: Vec<_> = lattice.into_iter().map(|position| Bernstein::new(degree, position)).collect();
        let row = |node| bernstein.iter().map(|function| function.at([0; 3], node)).collect();
        let coefficients = inverse(nodes.chunks(3).map(row).collect());
        Self { bernstein, nodes, coefficients }
    }

    /// One derivative of each function. At the apex, a gradient is its limit along the axis.
    pub fn at(&self, orders: [usize; 3], point: &[f64]) -> Vec<f64> {
        combine(&self.coefficients, self.bernstein.iter().map(|function| function.at(orders, point)))
    }
}

impl ShapeFunctions for PyramidLagrange {
    fn num_nodes(&self) -> usize {
        self.bernstein.len()
    }

    fn are_sum_factorised(&self, _: &Rule) -> bool {
        false
    }

    fn factors(&self, partial: Partial, rule: &Rule) -> Option<Vec<Factor>> {
        let entries = rule.points().chunks(3).flat_map(|point| self.at(partial.orders, point));
        Some(vec![Factor::from_entries(rule.num_points(), entries.collect())])
    }

    fn monomials(&self, partial: Partial) -> Option<Monomials> {
        let scaled = |(function, row): (&Bernstein, &Vec<f64>)| row.iter().map(|x| function.scale * x).collect();
        let coefficients = self.bernstein.iter().zip(&self.coefficients).map(scaled).collect();
        let powers = self.bernstein.iter().map(|function| function.powers).collect();
        Monomials::derivative(Topology::Pyramid, powers, coefficients, partial.orders)
    }
}

/// Nodes that are the triangle's and the quadrilateral's on the faces.
///
/// A node takes `a` from its counterpart on a face that runs along `x`, and `b` from that on one along `y`. Its
/// height differs from that on the edges by as much as those two do together.
fn nodes(degree: usize) -> Vec<f64> {
    if degree == 0 {
        return vec![0.0, 0.0, 0.25];
    }
    let (triangle, lattice) = (SimplexLagrange::new(2, degree).nodes, CellNodes::new(Topology::Triangle, degree));
    let on_face = |across: usize, up: usize| {
        let node = &triangle[2 * lattice.number([across, up, 0])..];
        (2.0 * node[0] / (1.0 - node[1]) - 1.0, node[1])
    };
    let node = |[i, j, k]: Position| {
        if k == degree {
            return [0.0, 0.0, 1.0];
        }
        let ((a, first), (b, second), (_, on_edge)) = (on_face(i, k), on_face(j, k), on_face(0, k));
        let z = first + second - on_edge;
        [a * (1.0 - z), b * (1.0 - z), z]
    };
    cell::lattice(Topology::Pyramid, degree).into_iter().flat_map(node).collect()
}

/// A product of powers of the pyramid's [`variables`].
#[derive(Clone, Copy)]
struct Bernstein {
    scale: f64,
    powers: [i32; 6],
}

impl Bernstein {
    /// The product of the Bernstein polynomials `i` in `a` and `j` in `b`, of degree `degree - k`, and `k` in `z`.
    fn new(degree: usize, [i, j, k]: Position) -> Self {
        let binomial = |n: usize, k: usize| (0..k).map(|step| (n - step) as f64 / (k - step) as f64).product::<f64>();
        let scale = binomial(degree - k, i) * binomial(degree - k, j) * binomial(degree, k);
        let [i, j, k, width] = [i, j, k, degree - k].map(|steps| steps as i32);
        Self { scale, powers: [i, width - i, j, width - j, -width, k] }
    }

    fn at(self, mut orders: [usize; 3], point: &[f64]) -> f64 {
        let Some(direction) = orders.iter().position(|&order| order > 0) else {
            return self.value(point);
        };
        orders[direction] -= 1;
        let by_product_rule = |factor: usize| {
            let mut lower = self;
            lower.scale *= f64::from(self.powers[factor]) * variables(Topology::Pyramid)[factor][direction];
            lower.powers[factor] -= 1;
            if lower.scale == 0.0 { 0.0 } else { lower.at(orders, point) }
        };
        (0..self.powers.len()).map(by_product_rule).sum()
    }

    fn value(self, point: &[f64]) -> f64 {
        let (z, width) = (point[2], 1.0 - point[2]);
        // The first five factors all shrink with the width, which is taken out of them.
        let power: i32 = self.powers[..5].iter().sum();
        let (a, b, shrinking) = match width.abs() < AT_APEX {
            true => (0.0, 0.0, f64::from(power == 0)),
            false => (point[0] / width, point[1] / width, width.powi(power)),
        };
        let factors = [(1.0 + a) / 2.0, (1.0 - a) / 2.0, (1.0 + b) / 2.0, (1.0 - b) / 2.0, 1.0, z];
        self.scale * shrinking * factors.iter().zip(self.powers).map(|(x, power)| x.powi(power)).product::<f64>()
    }
}
