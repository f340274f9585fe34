//! The steps of a small hexahedron, which each take a whole cube of values through all three directions.

use std::sync::Arc;

use super::{Arena, Array, Builder};
use crate::element::{Factor, Tabulation};
use crate::engine::cpu::contraction::{MAX_CUBE_POINTS, Matrix};
use crate::rule::LineRule;

impl Builder<'_> {
    /// Makes all of the field's steps and returns true, if they can be had in this way and are then the fastest.
    pub(super) fn in_cubes(&mut self, tabulation: &Tabulation, rule: &LineRule, arena: &mut Arena) -> bool {
        let Some(sum) = tabulation.as_value_and_gradient().filter(|sum| sum.values.len() == 3) else {
            return false;
        };
        let (values, q, is_written): (&Factor, _, _) = (sum.values[0], rule.points.len(), self.field.role.is_written());
        let has_kernels = arena.arch.has_fixed_loops() && self.chunks.count == 1 && (2..=MAX_CUBE_POINTS).contains(&q);
        let fits = match values.is_identity {
            true => sum.has_gradient,
            // The gradient of degree 1 comes faster straight from the vertices.
            false if q == 3 && sum.has_gradient && !is_written => false,
            false => q > 2 && values.num_nodes + 1 == q && values.symmetry.sign() == Some(1),
        };
        if !has_kernels || !fits || sum.values.iter().any(|other| ***other != *values) {
            return false;
        }
        let interpolation = || Arc::from([Matrix::cube(q, false, is_written, &|point, node| values.at(point, node))]);
        if !sum.has_gradient {
            self.straight(&interpolation(), 0, 0, 1, 0);
            return true;
        }
        let Some(derivative) = super::collocated::derivative(rule) else {
            return false;
        };
        let (len, comps) = (q * q * q, 0..self.field.num_comp);
        let first = if values.is_identity { self.nodal } else { arena.borrow(comps.len() * len) };
        let cube = |comp: usize| Array { at: first + comp * len, advance: 0, strides: [1, 0, 0], comp };
        if !values.is_identity {
            let matrix = interpolation();
            for comp in comps.clone() {
                self.each_chunk.push(self.step(
                    matrix.clone(),
                    0,
                    [1; 3],
                    self.nodes(comp, 0, 0, [1, 0, 0]),
                    cube(comp),
                ));
            }
        }
        // A written field runs these backwards, and only the copy can add.
        let (num_values, identity) = (tabulation.num_entries - 3, Arc::from([Matrix::identity(len)]));
        for comp in comps.filter(|_| num_values == 1) {
            self.each_chunk.push(self.step(Arc::clone(&identity), 0, [1; 3], cube(comp), self.points(comp, 0, 0)));
        }
        let gradient = Arc::from([Matrix::cube(q, true, is_written, &|point, node| derivative.at(point, node))]);
        self.each_chunk.extend(self.at_entries(&gradient, &cube, num_values..num_values + 3, len));
        true
    }
}
