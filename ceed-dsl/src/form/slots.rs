//! Where each field's numbers lie among those of a point.

use std::ops::Range;

use ceed_dsl_codegen::signature::{Evaluation, FieldId, Role};

use super::Form;

/// Consecutive reals of a point, `[comp][entry]`: one evaluation of a field, or what the engine supplies.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    /// None for the weight, and on facets for the side and the covectors, whose evaluation is `Normal`.
    pub field: Option<FieldId>,
    pub evaluation: Evaluation,
    /// The field's entry that it starts with.
    pub first_entry: usize,
    pub num_entries: usize,
    pub first_real: usize,
    pub len: usize,
}

impl Form {
    /// What the pointwise map reads: geometry, data, the weight, and last the inputs. On facets the weight is followed
    /// by the side, and by one [covector](crate::facet_rule::Trace::covector) for each geometry.
    pub fn read_slots(&self) -> Vec<Slot> {
        let mut slots = Vec::new();
        self.push_slots(&mut slots, &[Role::Geometry, Role::Data]);
        if self.reads_weight {
            push(&mut slots, None, 1, &(Evaluation::Weight, 0..1));
            if self.facets().is_some() {
                push(&mut slots, None, 1, &(Evaluation::Side, 0..1));
                self.geometries().for_each(|_| push(&mut slots, None, 1, &(Evaluation::Normal, 0..self.dim())));
            }
        }
        self.push_slots(&mut slots, &[Role::Input]);
        slots
    }

    /// What the pointwise map writes: the outputs, then the stores.
    pub fn write_slots(&self) -> Vec<Slot> {
        let mut slots = Vec::new();
        self.push_slots(&mut slots, &[Role::Output, Role::Store]);
        slots
    }

    /// Where a field's reals start among the reads, or among the writes.
    pub fn first_slot_real(&self, field: FieldId) -> usize {
        let slots = if self.fields[field].role.is_written() { self.write_slots() } else { self.read_slots() };
        slots.iter().find(|slot| slot.field == Some(field)).map_or(0, |slot| slot.first_real)
    }

    fn push_slots(&self, slots: &mut Vec<Slot>, roles: &[Role]) {
        for (id, field) in roles.iter().flat_map(|&role| self.with_role(role)) {
            field.evaluations().iter().for_each(|evaluation| push(slots, Some(id), field.num_comp, evaluation));
        }
    }
}

fn push(slots: &mut Vec<Slot>, field: Option<FieldId>, num_comp: usize, used: &(Evaluation, Range<usize>)) {
    let (evaluation, first_entry, num_entries) = (used.0, used.1.start, used.1.len());
    let (first_real, len) = (num_reals(slots), num_comp * num_entries);
    slots.push(Slot { field, evaluation, first_entry, num_entries, first_real, len });
}

pub(crate) fn num_reals(slots: &[Slot]) -> usize {
    slots.last().map_or(0, |slot| slot.first_real + slot.len)
}
