//! The steps of a sum-factorised field within a cell.

use std::sync::Arc;

use ceed_dsl_codegen::signature::Role;

use super::{Arena, Array, Builder, Step, found_or};
use crate::element::{Factor, Tabulation, Term};
use crate::engine::cpu::contraction::Matrix;
use crate::sort;

/// With more registers than this in one of the arrays between two directions, components take turns in them.
const MOST_FOR_EACH_COMPONENT: usize = 32;
/// Otherwise this many go through each step together.
pub(super) const MOST_AT_ONCE: usize = 3;
/// They also do where that takes no more memory, if a chunk has at most this many points. Its calls are then short.
pub(super) const MOST_POINTS_TO_JOIN: usize = 64;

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
    /// Finds the nodes a place. Large elements share what memory they can, to stay near the first-level cache.
    pub(super) fn reserve_nodes(&mut self, arena: &mut Arena, is_by_direction: bool) -> usize {
        let (len, chunks) = (self.field.num_unknowns(), self.chunks.count);
        // With two nodes along each edge, any chunk may read all of them.
        let is_one_block = |sum: &&Tabulation| {
            sum.is_sum_factorised
                && sum.terms.iter().all(|term| term.num_nodes() == self.num_nodes && term.extents()[0] > 2)
        };
        let Some(Tabulation { terms, .. }) = self.field.tabulation().filter(is_one_block) else {
            return arena.reserve(len);
        };
        if chunks == 1 {
            return self.reserve_for_all_chunks(arena, len, len);
        }
        let (slowest, plane) = (&terms[0].factors[2], self.num_nodes / terms[0].extents()[2]);
        let (q, planes) = (slowest.num_points, slowest.num_points / chunks);
        self.starts_in_place = is_by_direction
            && slowest.symmetry.sign().is_some()
            && (3..=q).contains(&slowest.num_nodes)
            && terms.iter().all(|term| !term.factors[2].is_identity && term.extents() == terms[0].extents());
        let len = if self.starts_in_place { self.field.num_comp * q * plane } else { len };
        self.reserve_for_all_chunks(arena, len, planes * plane)
    }

    /// An array in which the chunks take their parts in turn, for one component after another.
    pub(super) fn reserve_for_all_chunks(&self, arena: &mut Arena, len: usize, per_chunk: usize) -> usize {
        match self.field.role {
            Role::Input => arena.hand_on(len, per_chunk),
            Role::Output => arena.take_over(len, per_chunk),
            _ => arena.reserve(len),
        }
    }

    /// The slowest direction comes first. On a hexahedron it is contracted once for all chunks.
    pub(super) fn by_direction(&mut self, tabulation: &Tabulation, arena: &mut Arena) {
        let (dim, q) = (tabulation.terms[0].factors.len(), tabulation.terms[0].factors[0].num_points);
        let planes = self.chunks.points / q.pow(dim.min(2) as u32);
        let take_turns = match tabulation.terms.iter().any(|term| contractions(term).len() > 1) {
            true => planes * q * tabulation.terms[0].extents()[0] > MOST_FOR_EACH_COMPONENT,
            false => self.chunks.points > MOST_POINTS_TO_JOIN,
        };
        let (mut matrices, identity) = (Vec::new(), Arc::from([Matrix::identity(self.chunks.points)]));
        let mut chunk_memory: Vec<((Partway, usize), usize)> = Vec::new();
        let mut all_comps = Vec::from_iter(0..self.field.num_comp);
        if self.starts_in_place {
            // A component then grows into the nodes of the next one.
            all_comps.reverse();
        }
        for comps in all_comps.chunks(if take_turns { 1 } else { MOST_AT_ONCE }) {
            // Each comes with its direction and its matrix. In that order, those with one matrix follow each other.
            let mut steps: Vec<((usize, usize), Step)> = Vec::new();
            for (place, &comp) in comps.iter().enumerate() {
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
                        let is_in_place = self.starts_in_place && done.is_empty();
                        let next = if has_arrived {
                            target
                        } else if is_for_all_chunks {
                            let at = match is_in_place {
                                true => self.nodal + comp * q * px * py,
                                false => self.reserve_for_all_chunks(arena, q * px * py, planes * px * py),
                            };
                            Array { at, advance: planes * px * py, strides: [1, px, px * py], comp }
                        } else {
                            let (key, plane) = ((partway.clone(), place), px * extents[1]);
                            let at = found_or(&mut chunk_memory, key, || arena.borrow(planes * plane));
                            Array { at, advance: 0, strides: [1, px, plane], comp }
                        };
                        let matrix = found_or(&mut matrices, contraction, || Arc::from([self.matrix_of(contraction)]));
                        let place = matrices.iter().position(|(known, _)| *known == contraction).unwrap_or(0);
                        let step = Step { is_in_place, ..self.step(matrix, direction, extents, array, next) };
                        steps.push(((direction + 1, place), step));
                        if !has_arrived {
                            done.push((partway, next));
                        }
                        array = next;
                    }
                    if !has_arrived {
                        // Both arrays have the chunk's points in order, so they are one line.
                        steps.push(((0, 0), self.step(Arc::clone(&identity), 0, [1; 3], array, target)));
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
