//! The gradient on a hexahedron, by interpolating to the points and differentiating there. That takes six contractions,
//! where term by term it takes eight.

use std::sync::Arc;

use super::products::{Contraction, MOST_AT_ONCE, MOST_POINTS_TO_JOIN};
use super::{Arena, Array, Builder, Step};
use crate::element::{Factor, Polynomials, Tabulation};
use crate::engine::cpu::contraction::Matrix;
use crate::rule::LineRule;
use crate::sort;

/// With no more points than this in a direction, three components go through each step together.
const FEW_POINTS: usize = 4;

/// The table that differentiates on a rule's points. None for points without weights, which need not be well spaced.
pub(super) fn derivative(rule: &LineRule) -> Option<Factor> {
    let on_points = || Polynomials { nodes: rule.points[..].into(), derivative: 1 };
    let table =
        rule.weights.iter().all(|&weight| weight > 0.0).then(|| Factor::of_polynomials(on_points(), &rule.points));
    table.filter(|table| table.symmetry.sign() == Some(-1))
}

/// The values' factor in each direction, if this way is right and is the faster one.
pub(super) fn values<'a>(tabulation: &'a Tabulation, rule: &LineRule) -> Option<Vec<&'a Arc<Factor>>> {
    let sum = tabulation.as_value_and_gradient().filter(|sum| sum.has_gradient && sum.values.len() == 3)?;
    let pays = |factor: &&Arc<Factor>| {
        let (nodes, points) = (factor.num_nodes, factor.num_points);
        nodes > 2 && (nodes..=nodes + 1).contains(&points) && factor.symmetry.sign().is_some() && !factor.is_identity
    };
    (sum.values.iter().all(pays) && derivative(rule).is_some()).then_some(sum.values)
}

impl Builder<'_> {
    /// The nodes grow to the points within one cube, a direction at a time.
    pub(super) fn collocated(
        &mut self,
        tabulation: &Tabulation,
        values: &[&Arc<Factor>],
        rule: &LineRule,
        arena: &mut Arena,
    ) {
        let (q, [px, py, pz], is_whole) = (rule.points.len(), tabulation.terms[0].extents(), self.chunks.count == 1);
        let (len, per_chunk, num_values) = (q * q * q, self.chunks.points, tabulation.num_entries - 3);
        let matrix = |factor: &Factor| Arc::from([self.matrix_of(Contraction { direction: 0, factor, sign: 1 })]);
        let interpolations: Vec<Arc<[Matrix]>> = values.iter().map(|factor| matrix(factor)).collect();
        let derivative = matrix(&derivative(rule).expect("`values` has checked it"));
        let identity: Arc<[Matrix]> = Arc::from([Matrix::identity(per_chunk)]);
        let together = if q > FEW_POINTS { 1 } else { self.field.num_comp.min(MOST_AT_ONCE) };
        // Several chunks leave each component a cube of its own, so their short steps can be joined in any case.
        let joined = if is_whole || per_chunk > MOST_POINTS_TO_JOIN { together } else { MOST_AT_ONCE };
        let mut each_chunk = Vec::new();
        // Within one chunk, the components take turns in the same memory.
        let shared = is_whole.then(|| arena.borrow(together * len));
        for comps in Vec::from_iter(0..self.field.num_comp).chunks(together) {
            let mut cube = |comp: usize| {
                let at = match shared {
                    Some(at) => at + comp % together * len,
                    None => self.reserve_for_all_chunks(arena, len, per_chunk),
                };
                Array { at, advance: 0, strides: [1, q, q * q], comp }
            };
            let cubes: Vec<Array> = comps.iter().map(|&comp| cube(comp)).collect();
            let across: Vec<Array> = comps.iter().filter(|_| !is_whole).map(|&comp| cube(comp)).collect();
            let (mut whole, mut extents, turn) = (Vec::new(), [px, py, pz], comps[0] / joined);
            for direction in (0..3).rev() {
                for &cube in &cubes {
                    let from = if direction == 2 { self.nodes(cube.comp, 0, 0, [1, px, px * py]) } else { cube };
                    let step = self.step(interpolations[direction].clone(), direction, extents, from, cube);
                    whole.push(Step { is_in_place: direction < 2, ..step });
                }
                extents[direction] = q;
            }
            let (in_chunk, planes) = (|cube: Array| Array { advance: per_chunk, ..cube }, [q, q, per_chunk / (q * q)]);
            if is_whole {
                each_chunk.extend(whole.drain(..).map(|step| ((turn, 0), step)));
            }
            for (&cube, &across) in cubes.iter().zip(&across) {
                whole.push(self.step(derivative.clone(), 2, extents, cube, across));
                let target = self.points(cube.comp, num_values + 2, q);
                each_chunk.push(((turn, 0), self.step(identity.clone(), 0, [1; 3], in_chunk(across), target)));
            }
            for entry in 0..num_values + 2 + usize::from(is_whole) {
                for &cube in &cubes {
                    let target = self.points(cube.comp, entry, q);
                    let step = match entry.checked_sub(num_values) {
                        Some(direction) => self.step(derivative.clone(), direction, planes, in_chunk(cube), target),
                        None => self.step(identity.clone(), 0, [1; 3], in_chunk(cube), target),
                    };
                    each_chunk.push(((turn, 1 + entry), step));
                }
            }
            self.whole.append(&mut whole);
        }
        sort::few_by_key(&mut each_chunk, |(key, _)| *key);
        self.each_chunk.extend(each_chunk.into_iter().map(|(_, step)| step));
    }
}
