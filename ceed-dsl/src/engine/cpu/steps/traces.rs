//! The contractions between a cell's nodes and the points of one of its facets.
//!
//! A sum-factorised trace first goes across the facet, which leaves a layer of nodes for each factor in that
//! direction: one for the values, and one for the derivative. What follows works on those layers alone. They are
//! small, so all components go through a step together.

use super::{Arena, Array, Builder, Grid, Step, found_or};
use crate::element::{Factor, Tabulation, Term};
use crate::engine::cpu::contraction::Matrix;
use crate::facet_rule::Trace;

/// An array over the two axes of a facet, and the components.
#[derive(Clone, Copy)]
struct Layer {
    at: usize,
    strides: [usize; 3],
}

/// A loop, with its stride on the side of the nodes and on that of the points.
#[derive(Clone, Copy)]
struct Loop {
    count: usize,
    strides: [usize; 2],
}

impl Builder<'_> {
    /// Adds the steps of one facet of `trace`.
    pub(super) fn on_facet(&mut self, tabulation: &Tabulation, trace: &Trace, facet: usize, arena: &mut Arena) {
        let across = trace.direction_and_side(facet).filter(|_| tabulation.is_sum_factorised);
        for mut terms in tabulation.blocks() {
            terms.retain(|term| term.facet == facet);
            match across {
                _ if terms.is_empty() => {}
                Some((direction, _)) => self.block_on_facet(&terms, direction, arena),
                None => terms.into_iter().for_each(|term| self.by_term(term)),
            }
        }
    }

    fn block_on_facet(&mut self, terms: &[&Term], across: usize, arena: &mut Arena) {
        let (num_comp, along) = (self.field.num_comp, [[1, 2], [0, 2], [0, 1]][across]);
        let mut rows: Vec<&Factor> = terms.iter().map(|term| &*term.factors[across]).collect();
        rows = (0..rows.len()).filter(|&n| !rows[..n].contains(&rows[n])).map(|n| rows[n]).collect();
        let layers = self.layers(terms[0], across, along, &rows, arena);
        let mut halfway: Vec<((usize, &Factor), Layer)> = Vec::new();
        for term in terms {
            let row = rows.iter().position(|&row| *row == *term.factors[across]).expect("each factor is a row");
            let factors = along.map(|direction| term.factors.get(direction).map(|factor| &**factor));
            let [fast, slow] = factors.map(|factor| factor.filter(|factor| !factor.is_identity));
            let nodes = along.map(|direction| term.extents()[direction]);
            let points = factors.map(|factor| factor.map_or(1, |factor| factor.num_points));
            let [first, second] = [0, 1].map(|comp| (self.column)(comp, term.entry));
            let target =
                Layer { at: first.at, strides: [first.stride, first.stride * points[0], second.at - first.at] };
            match (fast, slow) {
                (Some(fast), Some(slow)) => {
                    let between = found_or(&mut halfway, (row, slow), || {
                        let len = nodes[0] * points[1];
                        let between = Layer { at: arena.borrow(len * num_comp), strides: [1, nodes[0], len] };
                        self.along_facet(self.signed(slow, 1), 1, nodes[0], [layers[row], between]);
                        between
                    });
                    self.along_facet(self.signed(fast, term.sign), 0, points[1], [between, target]);
                }
                (None, Some(slow)) => {
                    self.along_facet(self.signed(slow, term.sign), 1, nodes[0], [layers[row], target])
                }
                (Some(fast), None) => {
                    self.along_facet(self.signed(fast, term.sign), 0, nodes[1], [layers[row], target])
                }
                (None, None) => {
                    let scaled = |row, col| if row == col { f64::from(term.sign) } else { 0.0 };
                    let copy = match term.sign {
                        1 => Matrix::identity(nodes[0]),
                        _ => Matrix::new(nodes[0], nodes[0], Some(1), &scaled),
                    };
                    self.along_facet(copy, 0, nodes[1], [layers[row], target]);
                }
            }
        }
    }

    /// The block of `term` after each of the one-row factors across the facet. One pass over its nodes gives all.
    fn layers(
        &mut self,
        term: &Term,
        across: usize,
        along: [usize; 2],
        rows: &[&Factor],
        arena: &mut Arena,
    ) -> Vec<Layer> {
        let (extents, num_comp) = (term.extents(), self.field.num_comp);
        let strides = [1, extents[0], extents[0] * extents[1]];
        let nodes =
            Layer { at: self.nodal + term.first_node, strides: [strides[along[0]], strides[along[1]], self.num_nodes] };
        // Where nodes lie on the facet, the values there are theirs.
        if let [row] = rows
            && let Some(node) = row.entries.iter().position(|&entry| entry == 1.0)
            && row.entries.iter().filter(|&&entry| entry != 0.0).count() == 1
        {
            return vec![Layer { at: nodes.at + node * strides[across], ..nodes }];
        }
        let counts = [extents[along[0]], extents[along[1]], num_comp];
        let len = counts.iter().product::<usize>();
        let first = Layer { at: arena.borrow(rows.len() * len), strides: [1, counts[0], counts[0] * counts[1]] };
        let matrix = match self.field.role.is_written() {
            true => Matrix::thin(extents[across], rows.len(), &|node, row| rows[row].at(0, node)),
            false => Matrix::thin(rows.len(), extents[across], &|row, node| rows[row].at(0, node)),
        };
        let loops =
            [0, 1, 2].map(|axis| Loop { count: counts[axis], strides: [nodes, first].map(|of| of.strides[axis]) });
        self.push(matrix, [nodes.at, first.at], [strides[across], len], &loops);
        (0..rows.len()).map(|row| Layer { at: first.at + row * len, ..first }).collect()
    }

    fn signed(&self, factor: &Factor, sign: i8) -> Matrix {
        self.matrix_of(super::products::Contraction { direction: 0, factor, sign })
    }

    /// A step along one `axis` of the facet, for `count` lines of each component.
    fn along_facet(&mut self, matrix: Matrix, axis: usize, count: usize, ends: [Layer; 2]) {
        let strides = |axis: usize| ends.map(|layer| layer.strides[axis]);
        let loops =
            [Loop { count, strides: strides(1 - axis) }, Loop { count: self.field.num_comp, strides: strides(2) }];
        self.push(matrix, ends.map(|layer| layer.at), strides(axis), &loops);
    }

    /// Applies `matrix` in up to three `loops`. A step has two, so there are several unless some loops join.
    fn push(&mut self, matrix: Matrix, starts: [usize; 2], along: [usize; 2], loops: &[Loop]) {
        let mut joined: Vec<Loop> = Vec::new();
        for &next in loops.iter().filter(|next| next.count > 1) {
            match joined.last_mut() {
                Some(last) if last.strides.map(|stride| stride * last.count) == next.strides => {
                    last.count *= next.count
                }
                _ => joined.push(next),
            }
        }
        joined.resize(3, Loop { count: 1, strides: [0; 2] });
        let (from, to) = if self.field.role.is_written() { (1, 0) } else { (0, 1) };
        let strides = |end: usize| [along[end], joined[0].strides[end], joined[1].strides[end]];
        let grid = Grid { inner: joined[0].count, outer: joined[1].count, from: strides(from), to: strides(to) };
        let matrices: std::sync::Arc<[Matrix]> = [matrix].into();
        for n in 0..joined[2].count {
            let array = |end: usize| Array {
                at: starts[end] + n * joined[2].strides[end],
                advance: 0,
                strides: [0; 3],
                comp: 0,
            };
            self.each_chunk.push(Step::new(matrices.clone(), grid, array(from), array(to)));
        }
    }
}
