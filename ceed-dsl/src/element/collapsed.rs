//! Nodes that lie on lines along the short edges of a triangle, a tetrahedron or a prism.
//!
//! From degree 3 on, a simplex's own nodes do not lie on straight lines, so a stretched one would be cut into cells with
//! flat angles. Evenly spaced nodes do, but interpolate badly. These are a product in collapsed coordinates: the usual
//! nodes of the simplex that is left when the short edges shrink to points, and again the usual ones across each point.
//! Every edge keeps its Lobatto nodes, so the cell still conforms with a quadrilateral or a hexahedron.

use super::basis::Basis;
use super::dense::inverse;
use super::families::barycentric_node;
use crate::Topology::{Prism, Tet, Triangle};
use crate::cell::lattice;
use crate::error::Result;
use crate::rule::{Rule, lobatto_nodes};

/// An edge is short if another is this many times as long. Short edges then cannot join all four corners.
const SHORT: f64 = 3.0;

/// For each two corners, how often their edge is short: in the cell, and again among the corners that short edges join.
/// By default none is.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Collapse([[u8; 4]; 4]);

impl Collapse {
    /// For a simplex with this many corners. `square` gives the square of the length of an edge.
    pub fn of(num_corners: usize, square: &dyn Fn(usize, usize) -> f64) -> Self {
        let mut collapse = Self::default();
        collapse.find(&[0, 1, 2, 3][..num_corners], square);
        collapse
    }

    fn find(&mut self, corners: &[usize], square: &dyn Fn(usize, usize) -> f64) {
        let edges = || corners.iter().flat_map(|&a| corners.iter().filter(move |&&b| b > a).map(move |&b| (a, b)));
        let (longest, mut labels) = (edges().map(|(a, b)| square(a, b)).fold(0.0, f64::max), [0, 1, 2, 3]);
        for (a, b) in edges().filter(|&(a, b)| SHORT * SHORT * square(a, b) < longest) {
            labels = labels.map(|label| if label == labels[b] { labels[a] } else { label });
        }
        for label in 0..labels.len() {
            let group = || corners.iter().copied().filter(|&corner| labels[corner] == label);
            if (2..corners.len()).contains(&group().count()) {
                group().for_each(|a| group().filter(|&b| b != a).for_each(|b| self.0[a][b] += 1));
                self.find(&group().collect::<Vec<_>>(), square);
            }
        }
    }

    /// Multiplies the barycentric coordinates of `corners`, which lie together at `depth`, by their shares in the node
    /// with this multi-index.
    fn share_out(&self, corners: &[usize], depth: u8, index: &[usize], lines: &[Vec<f64>], node: &mut [f64]) {
        let (mut groups, mut rest) = (Vec::<Vec<usize>>::new(), corners.to_vec());
        while let Some(&first) = rest.first() {
            let (group, others) = rest.iter().partition(|&&corner| corner == first || self.0[first][corner] > depth);
            groups.push(group);
            rest = others;
        }
        let steps: Vec<usize> = groups.iter().map(|group| group.iter().map(|&corner| index[corner]).sum()).collect();
        for (group, share) in groups.iter().zip(barycentric_node(&steps, lines)) {
            group.iter().for_each(|&corner| node[corner] *= share);
            if group.len() > 1 {
                self.share_out(group, depth + 1, index, lines, node);
            }
        }
    }
}

impl Basis {
    /// The corners of the simplex whose nodes a [`Collapse`] moves, if this continuous Lagrange basis has one.
    pub(crate) fn corners_to_collapse(&self) -> Option<usize> {
        match self.rule().topology() {
            _ if self.degree() <= Some(2) => None,
            Triangle | Prism => Some(3),
            Tet => Some(4),
            _ => None,
        }
    }

    /// `[node][k]`, in the order of its own nodes.
    pub(crate) fn collapsed_nodes(&self, collapse: Collapse) -> Vec<f64> {
        let (mut nodes, degree) = (self.nodes().unwrap_or_default().to_vec(), self.degree().unwrap_or(1));
        let Some(num_corners) = self.corners_to_collapse().filter(|_| collapse != Collapse::default()) else {
            return nodes;
        };
        let lines: Vec<_> = (0..=degree).map(lobatto_nodes).collect();
        for (place, position) in nodes.chunks_mut(self.dim()).zip(lattice(self.rule().topology(), degree)) {
            let steps = &position[..num_corners - 1];
            let (index, mut node) = ([&[degree - steps.iter().sum::<usize>()], steps].concat(), [1.0; 4]);
            collapse.share_out(&[0, 1, 2, 3][..num_corners], 0, &index, &lines, &mut node);
            place[..num_corners - 1].copy_from_slice(&node[1..num_corners]);
        }
        nodes
    }

    /// The matrix that takes a function's values at other `nodes` to those at its own, by rows.
    pub(crate) fn interpolation_from(&self, nodes: &[f64]) -> Result<Vec<Vec<f64>>> {
        let there = Self::lagrange(self.degree().unwrap_or(1), &Rule::unweighted(self.rule().topology(), nodes)?)?;
        Ok(inverse(there.value_table().chunks(self.num_nodes()).map(Vec::from).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_corners(corners: [[f64; 3]; 4]) -> Collapse {
        Collapse::of(4, &|a, b| (0..3).map(|k| (corners[a][k] - corners[b][k]).powi(2)).sum())
    }

    #[test]
    fn nodes_line_up_along_the_shortest_edge_and_stay_on_all_edges() {
        let basis = Basis::lagrange(5, &Rule::of_order(Tet, 2).unwrap()).unwrap();
        for [y, z] in [[1.0, 0.01], [0.1, 0.01]] {
            let collapse = of_corners([[0.0; 3], [1.0, 0.0, 0.0], [0.0, y, 0.0], [0.0, 0.0, z]]);
            let (nodes, positions) = (basis.collapsed_nodes(collapse), lattice(Tet, 5));
            for ((node, own), [i, j, k]) in nodes.chunks(3).zip(basis.nodes().unwrap().chunks(3)).zip(&positions) {
                let foot = &nodes[3 * positions.iter().position(|it| *it == [*i, *j, 0]).unwrap()..];
                assert!((node[0] - foot[0]).abs() + (node[1] - foot[1]).abs() < 1e-14);
                let is_on_edge = [*i, *j, *k, 5 - i - j - k].iter().filter(|&&steps| steps == 0).count() >= 2;
                assert!(!is_on_edge || node.iter().zip(own).all(|(a, b)| (a - b).abs() < 1e-14));
            }
        }
    }

    #[test]
    fn a_cell_with_no_short_edge_or_no_lengths_does_not_collapse() {
        assert!(of_corners([[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.01]]) == Collapse::default());
        assert!([0.0, -1.0, f64::NAN].iter().all(|&square| Collapse::of(4, &|_, _| square) == Collapse::default()));
    }
}
