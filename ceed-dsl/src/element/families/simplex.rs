//! Lagrange polynomials on the triangle and the tetrahedron.

use crate::Topology;
use crate::element::dense::{combine, inverse};
use crate::element::evaluations::Partial;
use crate::element::factor::Factor;
use crate::element::monomials::{MAX_VARIABLES, Monomials};
use crate::element::shape_functions::ShapeFunctions;
use crate::rule::{Rule, lobatto_nodes};

/// The Lagrange polynomials of one degree, as combinations of the Bernstein polynomials.
pub(super) struct SimplexLagrange {
    /// Each node's barycentric multi-index, which also names a Bernstein polynomial.
    indices: Vec<Vec<usize>>,
    /// `[node][k]`
    pub nodes: Vec<f64>,
    /// `[Bernstein polynomial][node]`
    coefficients: Vec<Vec<f64>>,
}

impl SimplexLagrange {
    pub fn new(dim: usize, degree: usize) -> Self {
        let lines: Vec<_> = (0..=degree).map(lobatto_nodes).collect();
        let indices: Vec<Vec<usize>> = (0..(degree + 1).pow(dim as u32))
            .filter_map(|index| {
                let position = [0, 1, 2].map(|k| index / (degree + 1).pow(k) % (degree + 1));
                let rest = degree.checked_sub(position.iter().sum())?;
                Some([&[rest], &position[..dim]].concat())
            })
            .collect();
        let nodes: Vec<f64> =
            indices.iter().flat_map(|index| barycentric_node(index, &lines).into_iter().skip(1)).collect();
        let vandermonde = nodes
            .chunks(dim)
            .map(|node| indices.iter().map(|index| bernstein(index, [0; 3], node)).collect())
            .collect();
        let coefficients = inverse(vandermonde);
        Self { indices, nodes, coefficients }
    }

    /// One derivative of each polynomial.
    pub fn at(&self, orders: [usize; 3], point: &[f64]) -> Vec<f64> {
        combine(&self.coefficients, self.indices.iter().map(|index| bernstein(index, orders, point)))
    }

    /// The powers of the barycentric coordinates in each monomial, and its coefficient in each polynomial.
    pub fn in_powers(&self) -> (Vec<[i32; MAX_VARIABLES]>, Vec<Vec<f64>>) {
        let factorial = |n: usize| (1..=n).product::<usize>() as f64;
        let monomial = |(index, row): (&Vec<usize>, &Vec<f64>)| {
            let scale = index.iter().fold(factorial(index.iter().sum()), |scale, &power| scale / factorial(power));
            let powers = std::array::from_fn(|n| index.get(n).map_or(0, |&power| power as i32));
            (powers, row.iter().map(|x| scale * x).collect())
        };
        self.indices.iter().zip(&self.coefficients).map(monomial).unzip()
    }
}

impl ShapeFunctions for SimplexLagrange {
    fn num_nodes(&self) -> usize {
        self.indices.len()
    }

    fn are_sum_factorised(&self, _: &Rule) -> bool {
        false
    }

    fn factors(&self, partial: Partial, rule: &Rule) -> Option<Vec<Factor>> {
        let entries = rule.points().chunks(rule.dim()).flat_map(|point| self.at(partial.orders, point));
        Some(vec![Factor::from_entries(rule.num_points(), entries.collect())])
    }

    fn monomials(&self, partial: Partial) -> Option<Monomials> {
        let topology = if self.indices[0].len() == 3 { Topology::Triangle } else { Topology::Tet };
        let (powers, coefficients) = self.in_powers();
        Monomials::derivative(topology, powers, coefficients, partial.orders)
    }
}

/// Isaac's recursive nodes: a weighted mean of the node's projections on the facets.
///
/// They are symmetric, and are the Lobatto nodes on an edge, so a triangle conforms with a
/// quadrilateral.
pub(in crate::element) fn barycentric_node(index: &[usize], lines: &[Vec<f64>]) -> Vec<f64> {
    if index.len() == 1 {
        return vec![1.0];
    }
    let degree: usize = index.iter().sum();
    let mut node = vec![0.0; index.len()];
    let mut total = 0.0;
    for dropped in 0..index.len() {
        let mut facet = index.to_vec();
        let weight = 1.0 + lines[degree][degree - facet.remove(dropped)];
        let mut projection = barycentric_node(&facet, lines);
        projection.insert(dropped, 0.0);
        for (sum, x) in node.iter_mut().zip(projection) {
            *sum += weight * x;
        }
        total += weight;
    }
    node.into_iter().map(|sum| sum / total).collect()
}

/// A derivative of one Bernstein polynomial, which is a difference of two of the degree below.
fn bernstein(index: &[usize], mut orders: [usize; 3], point: &[f64]) -> f64 {
    let Some(direction) = orders.iter().position(|&order| order > 0) else {
        let coordinates = [1.0 - point.iter().sum::<f64>()].into_iter().chain(point.iter().copied());
        let factors = index.iter().zip(coordinates).flat_map(|(&power, x)| (1..=power).map(move |n| x / n as f64));
        return factors.zip(1..).map(|(factor, degree)| factor * f64::from(degree)).product();
    };
    orders[direction] -= 1;
    let without = |vertex: usize| {
        let mut lower = index.to_vec();
        lower[vertex] = lower[vertex].checked_sub(1)?;
        Some(bernstein(&lower, orders, point))
    };
    index.iter().sum::<usize>() as f64 * (without(direction + 1).unwrap_or(0.0) - without(0).unwrap_or(0.0))
}
