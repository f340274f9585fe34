//! The steps of a sum-factorised field within a cell.

use std::sync::Arc;

use super::{Arena, Array, Builder, Step, found_or};
use crate::element::{Factor, Tabulation, Term};
use crate::engine::cpu::contraction::Matrix;
use crate::sort;

/// With more registers than this in one of the arrays between two directions, components take turns in them.
const MOST_FOR_EACH_COMPONENT: usize = 32;
/// Otherwise this many go through each step together.
const MOST_AT_ONCE: usize = 3;

/// One factor of a term, as it is applied.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Contraction<'a> {
    pub direction: usize,
    pub factor: &'a Factor,
    pub sign: i8,
}

/// A block of nodes, after the first of a term's contractions.
type Partway<'a> = (usize, Vec<Contraction<'a>>);

impl Builder<'_> {
    /// The slowest direction comes first. On a hexahedron it is contracted once for all chunks.
    pub(super) fn by_direction(&mut self, tabulation: &Tabulation, arena: &mut Arena) {
        let (dim, q) = (tabulation.terms[0].factors.len(), tabulation.terms[0].factors[0].num_points);
        let planes = self.chunks.points / q.pow(dim.min(2) as u32);
        let take_turns = planes * q * tabulation.terms[0].extents()[0] > MOST_FOR_EACH_COMPONENT;
        let (mut matrices, identity) = (Vec::new(), Arc::from([Matrix::identity(q)]));
        let mut chunk_memory: Vec<((Partway, usize), usize)> = Vec::new();
        for comps in Vec::from_iter(0..self.field.num_comp).chunks(if take_turns { 1 } else { MOST_AT_ONCE }) {
            // Each comes with its direction and its matrix. In that order, those with one matrix follow each other.
            let mut steps: Vec<((usize, usize), Step)> = Vec::new();
            for &comp in comps {
                let mut done: Vec<(Partway, Array)> = Vec::new();
                for term in &tabulation.terms {
                    let ([px, py, _], path) = (term.extents(), contractions(term));
                    let (mut array, mut extents) =
                        (self.nodes(comp, term.first_node, planes * px * py, [1, px, px * py]), [px, py, planes]);
                    let (target, mut has_arrived) = (self.points(comp, term.entry, q), false);
                    for (n, &contraction) in path.iter().enumerate() {
                        let (direction, partway) = (contraction.direction, (term.first_node, path[..=n].to_vec()));
                        extents[direction] = if direction == 2 { planes } else { q };
                        if let Some(&(_, shared)) = done.iter().find(|(known, _)| *known == partway) {
                            array = shared;
                            continue;
                        }
                        let is_for_all_chunks = direction == 2 && self.chunks.count > 1;
                        has_arrived = !is_for_all_chunks && n + 1 == path.len();
                        let next = if has_arrived {
                            target
                        } else if is_for_all_chunks {
                            let at = arena.reserve(q * px * py);
                            Array { at, advance: planes * px * py, strides: [1, px, px * py], comp }
                        } else {
                            let (key, plane) = ((partway.clone(), comp - comps[0]), px * extents[1]);
                            let at = found_or(&mut chunk_memory, key, || arena.borrow(planes * plane));
                            Array { at, advance: 0, strides: [1, px, plane], comp }
                        };
                        let matrix = found_or(&mut matrices, contraction, || Arc::from([self.matrix_of(contraction)]));
                        let place = matrices.iter().position(|(known, _)| *known == contraction).unwrap_or(0);
                        steps.push(((direction + 1, place), self.step(matrix, direction, extents, array, next)));
                        if !has_arrived {
                            done.push((partway, next));
                        }
                        array = next;
                    }
                    if !has_arrived {
                        steps.push(((0, 0), self.step(Arc::clone(&identity), 0, extents, array, target)));
                    }
                }
            }
            sort::few_by_key(&mut steps, |(key, _)| std::cmp::Reverse(*key));
            for ((after_direction, _), step) in steps {
                let is_for_all_chunks = after_direction == 3 && self.chunks.count > 1;
                if is_for_all_chunks { &mut self.whole } else { &mut self.each_chunk }.push(step);
            }
        }
    }

    pub(super) fn matrix_of(&self, Contraction { factor, sign, .. }: Contraction) -> Matrix {
        let entry = |point, node| f64::from(sign) * factor.at(point, node);
        self.matrix(factor.num_points, factor.num_nodes, factor.symmetry.sign(), &entry)
    }
}

/// The factors that take arithmetic, from the slowest direction on. The fastest one carries the term's sign.
fn contractions(term: &Term) -> Vec<Contraction<'_>> {
    let all = term.factors.iter().enumerate().rev();
    let all = all.map(|(direction, factor)| Contraction {
        direction,
        factor,
        sign: if direction == 0 { term.sign } else { 1 },
    });
    all.filter(|contraction| !contraction.factor.is_identity || contraction.sign != 1).collect()
}
