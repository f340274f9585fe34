//! Quadrature, nodes and Lagrange polynomials on the triangle and the tetrahedron.

use super::grid_position;
use super::line::{self, LineRule};

/// Points `[q][k]` and weights that are exact to total degree `order`.
pub(super) fn quadrature(dim: usize, order: usize) -> (Vec<f64>, Vec<f64>) {
    let volume = if dim == 2 { 1.0 / 2.0 } else { 1.0 / 6.0 };
    let prefix = format!("{dim} {} ", order.max(1));
    let table = include_str!("xiao_gimbutas.txt").lines();
    let (mut points, mut weights) = (Vec::new(), Vec::new());
    for row in table.filter_map(|line| line.strip_prefix(&prefix)) {
        let mut reals = row.split(' ').flat_map(str::parse::<f64>);
        weights.extend(reals.next().map(|share| share * volume));
        points.extend(reals);
    }
    if weights.is_empty() {
        return collapsed_gauss(dim, order);
    }
    (points, weights)
}

/// For the orders past the table. A simplex is a cone over the simplex below it, whose rule shrinks
/// towards the tip.
fn collapsed_gauss(dim: usize, order: usize) -> (Vec<f64>, Vec<f64>) {
    if dim == 0 {
        return (Vec::new(), vec![1.0]);
    }
    let (base_points, base_weights) = collapsed_gauss(dim - 1, order);
    let axis = LineRule::gauss((order + dim).div_ceil(2));
    let (mut points, mut weights) = (Vec::new(), Vec::new());
    for (x, axis_weight) in axis.points.iter().zip(&axis.weights) {
        let shrink = (1.0 - x) / 2.0;
        for (q, base_weight) in base_weights.iter().enumerate() {
            let base = &base_points[q * (dim - 1)..][..dim - 1];
            points.extend(base.iter().map(|y| y * shrink).chain([1.0 - shrink]));
            weights.push(base_weight * axis_weight / 2.0 * shrink.powi(dim as i32 - 1));
        }
    }
    (points, weights)
}

/// The Lagrange polynomials of one degree, as combinations of the Bernstein polynomials.
pub(super) struct Lagrange {
    dim: usize,
    /// Each node's barycentric multi-index, which also names a Bernstein polynomial.
    indices: Vec<Vec<usize>>,
    /// `[node][k]`
    pub nodes: Vec<f64>,
    /// `[Bernstein polynomial][node]`
    coefficients: Vec<Vec<f64>>,
}

impl Lagrange {
    pub fn new(dim: usize, degree: usize) -> Self {
        let indices: Vec<Vec<usize>> = (0..(degree + 1).pow(dim as u32))
            .filter_map(|index| {
                let position = grid_position(index, degree + 1);
                let rest = degree.checked_sub(position.iter().sum())?;
                Some([&[rest], &position[..dim]].concat())
            })
            .collect();
        let lines: Vec<_> = (0..=degree).map(line::nodes).collect();
        let nodes: Vec<f64> =
            indices.iter().flat_map(|index| barycentric_node(index, &lines).into_iter().skip(1)).collect();
        let vandermonde =
            nodes.chunks(dim).map(|node| indices.iter().map(|index| bernstein(index, node)[0]).collect()).collect();
        let coefficients = inverse(vandermonde);
        Self { dim, indices, nodes, coefficients }
    }

    /// Each function's value at `point`, followed by its gradient.
    pub fn evaluate(&self, point: &[f64]) -> Vec<[f64; 4]> {
        let mut jets = vec![[0.0; 4]; self.indices.len()];
        for (index, row) in self.indices.iter().zip(&self.coefficients) {
            let term = bernstein(index, point);
            for (jet, coefficient) in jets.iter_mut().zip(row) {
                for k in 0..=self.dim {
                    jet[k] += coefficient * term[k];
                }
            }
        }
        jets
    }
}

/// Isaac's recursive nodes: a weighted mean of the node's projections on the facets.
///
/// They are symmetric, and are the Lobatto nodes on an edge, so a triangle conforms with a
/// quadrilateral.
fn barycentric_node(index: &[usize], lines: &[Vec<f64>]) -> Vec<f64> {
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

/// The value of one Bernstein polynomial, followed by its gradient.
fn bernstein(index: &[usize], point: &[f64]) -> [f64; 4] {
    let first = 1.0 - point.iter().sum::<f64>();
    let mut jet = [1.0, 0.0, 0.0, 0.0];
    let mut degree = 0;
    for (vertex, &power) in index.iter().enumerate() {
        let mut slope = [if vertex == 0 { -1.0 } else { 0.0 }; 4];
        slope[vertex] = 1.0;
        let coordinate = if vertex == 0 { first } else { point[vertex - 1] };
        for repeat in 1..=power {
            degree += 1;
            let multinomial = degree as f64 / repeat as f64;
            for k in 1..=point.len() {
                jet[k] = multinomial * (jet[k] * coordinate + jet[0] * slope[k]);
            }
            jet[0] *= multinomial * coordinate;
        }
    }
    jet
}

/// Gauss-Jordan elimination with row pivoting.
fn inverse(mut rows: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    let n = rows.len();
    for (i, row) in rows.iter_mut().enumerate() {
        row.resize(2 * n, 0.0);
        row[n + i] = 1.0;
    }
    for column in 0..n {
        let largest =
            (column..n).max_by(|&a, &b| rows[a][column].abs().total_cmp(&rows[b][column].abs())).unwrap_or(column);
        rows.swap(column, largest);
        let pivot: Vec<f64> = rows[column].iter().map(|x| x / rows[column][column]).collect();
        for row in &mut rows {
            let factor = row[column];
            for (x, p) in row.iter_mut().zip(&pivot) {
                *x -= factor * p;
            }
        }
        rows[column] = pivot;
    }
    rows.into_iter().map(|row| row[n..].to_vec()).collect()
}
