//! Piecewise linear functions between the nodes of a Lagrange element, and their quadrature at those nodes.

use super::basis::Basis;
use super::dense::inverse;
use crate::Topology::{self, Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
use crate::cell::point::{cross, dot};
use crate::cell::{CellNodes, Position, lattice};
use crate::rule::LineRule;

/// One corner of a cell of degree 1 between the nodes, as a quadrature point.
pub(crate) struct SubcellCorner {
    pub weight: f64,
    /// The corner's own node, and then those at the other ends of its edges. Each has the value and the reference
    /// gradient of its function there.
    pub functions: Vec<(usize, [f64; 4])>,
}

/// A corner on the lattice, with the other ends of its edges.
struct Edges {
    ends: Vec<Position>,
    /// Its part of the parallelepiped that the edges span.
    share: f64,
}

/// The ways to cut a cell along its lattice. Those of a tetrahedron differ in the diagonal of its octahedra.
pub(crate) fn num_subdivisions(topology: Topology) -> usize {
    if topology == Tet { 3 } else { 1 }
}

impl Basis {
    /// For a continuous Lagrange basis of degree 1 or more, with its nodes at these `places`.
    ///
    /// Along the lines of a tensor product, the weights add up to those of the Lobatto rule, and differences are
    /// scaled so that a derivative along a line keeps its energy. On cells of 100:1 that saves a quarter of the
    /// iterations that the trapezoidal rule would take.
    pub(crate) fn subcell_corners(&self, places: &[f64], subdivision: usize) -> Vec<SubcellCorner> {
        let (topology, dim, degree) = (self.rule().topology(), self.dim(), self.degree().unwrap_or(1));
        let numbers = CellNodes::new(topology, degree);
        let line = LineRule::lobatto(degree + 1);
        let over_trapezoidal =
            |n: usize| 2.0 * line.weights[n] / (line.points[(n + 1).min(degree)] - line.points[n.saturating_sub(1)]);
        let corner = |Edges { ends, share }: Edges| {
            let nodes: Vec<_> = ends.iter().map(|&end| numbers.number(end)).collect();
            let (mut edges, mut factors) = ([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]], [1.0; 3]);
            for k in 0..dim {
                (0..dim).for_each(|l| edges[k][l] = places[nodes[k + 1] * dim + l] - places[nodes[0] * dim + l]);
                if topology.is_tensor() || (topology, k) == (Prism, 2) {
                    factors[k] = over_trapezoidal(ends[0][k]);
                }
            }
            let duals = inverse(edges.map(Vec::from).into());
            let mut functions = vec![(nodes[0], [1.0, 0.0, 0.0, 0.0])];
            for k in 0..dim {
                let gradient = [0, 1, 2].map(|l| duals[l][k] / factors[k].sqrt());
                (0..3).for_each(|l| functions[0].1[1 + l] -= gradient[l]);
                functions.push((nodes[k + 1], [0.0, gradient[0], gradient[1], gradient[2]]));
            }
            let volume = dot(&cross(&edges[0], &edges[1]), &edges[2]).abs();
            SubcellCorner { weight: share * volume * factors.iter().product::<f64>(), functions }
        };
        corners(topology, degree, subdivision).into_iter().map(corner).collect()
    }
}

fn corners(topology: Topology, degree: usize, subdivision: usize) -> Vec<Edges> {
    // Each corner again for both intervals beside it along one more axis.
    let extruded = |base: Topology, axis: usize| {
        let at = |end: Position, step: usize| [0, 1, 2].map(|k| if k == axis { step } else { end[k] });
        let mut all = Vec::new();
        for Edges { ends, share } in corners(base, degree, 0) {
            for [own, other] in (0..degree).flat_map(|step| [[step, step + 1], [step + 1, step]]) {
                let ends = ends.iter().map(|&end| at(end, own)).chain([at(ends[0], other)]).collect();
                all.push(Edges { ends, share: 0.5 * share });
            }
        }
        all
    };
    match topology {
        Line => {
            let ends = (0..degree).flat_map(|step| [[step, step + 1], [step + 1, step]]);
            ends.map(|steps| Edges { ends: steps.map(|step| [step, 0, 0]).into(), share: 0.5 }).collect()
        }
        Quad => extruded(Line, 1),
        Hex => extruded(Quad, 2),
        Prism => extruded(Triangle, 2),
        Triangle | Tet => corners_of_simplices(topology, degree, subdivision),
        // Two tetrahedra have the same nodes.
        Pyramid => {
            let (nodes, mut all) = (CellNodes::new(Pyramid, degree), Vec::new());
            for half in [[0, 1, 3, 4], [0, 3, 2, 4]] {
                for Edges { ends, share } in corners(Tet, degree, 0) {
                    all.push(Edges { ends: ends.iter().map(|&end| nodes.embed(&half, end)).collect(), share });
                }
            }
            all
        }
    }
}

fn corners_of_simplices(topology: Topology, degree: usize, diagonal: usize) -> Vec<Edges> {
    // Steps from a node, as bits. An octahedron has the six with one or two bits, and `7 - n` is opposite `n`.
    let [a, b, c] = [0, 1, 2].map(|k| 1 << ((diagonal + k) % 3));
    let around = [[b, c], [c, 7 - b], [7 - b, 7 - c], [7 - c, b]].map(|[first, second]| vec![a, 7 - a, first, second]);
    let (share, simplices) = match topology {
        Triangle => (1.0 / 6.0, vec![vec![0, 1, 2], vec![3, 2, 1]]),
        _ => (1.0 / 24.0, [vec![0, 1, 2, 4], vec![7, 6, 5, 3]].into_iter().chain(around).collect()),
    };
    let mut all = Vec::new();
    for origin in lattice(topology, degree) {
        for steps in &simplices {
            let step = |bits: &usize| [0, 1, 2].map(|k| origin[k] + (bits >> k & 1));
            let mut ends: Vec<Position> = steps.iter().map(step).collect();
            if ends.iter().all(|end| end.iter().sum::<usize>() <= degree) {
                for _ in 0..ends.len() {
                    all.push(Edges { ends: ends.clone(), share });
                    ends.rotate_left(1);
                }
            }
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rule;

    #[test]
    fn the_subcells_fill_each_shape() {
        for topology in [Line, Quad, Hex, Triangle, Tet, Prism, Pyramid] {
            for (degree, subdivision) in [(1, 0), (2, 1), (4, 2)] {
                let basis = Basis::lagrange(degree, &Rule::of_order(topology, 2).unwrap()).unwrap();
                let corners = basis.subcell_corners(basis.nodes().unwrap(), subdivision % num_subdivisions(topology));
                let volume: f64 = corners.iter().map(|corner| corner.weight).sum();
                assert!((volume - topology.measure()).abs() < 1e-12, "{topology} of degree {degree}: {volume}");
            }
        }
    }
}
