//! What a group of batches asks for ahead of time, and at what pace.

use std::sync::Arc;

use ceed_dsl_codegen::signature::Role;

use super::Batches;
use crate::engine::cpu::blocks::Blocks;
use crate::engine::cpu::prefetch::{Ahead, BLOCK_REALS, Pace};
use crate::engine::cpu::restricted::{Group, Restricted};
use crate::engine::recipe::Run;
use crate::form::{Assembly, Form};
use crate::{Restriction, Result};

/// What is stored at the points is asked for at least this far ahead, which covers the latency of memory.
const LEAST_LEAD_BYTES: usize = 4 << 10;
/// A block is taken to have left the second-level cache when this many reals have been read since.
const CACHE_REALS: usize = 64 << 10;
/// The processor follows the offsets of smaller elements by itself.
const FEWEST_OFFSETS_TO_ASK_FOR: usize = 100;
/// Smaller simplices bring so few new unknowns each that their blocks would cost more than they save.
const FEWEST_NODES_OF_A_SIMPLEX: usize = 20;

impl Batches {
    /// Lists the fields' blocks, and spreads what a group asks for evenly over its loops.
    pub(super) fn plan_ahead(&mut self, form: &Form) -> Result<()> {
        let (lanes, batches, chunks) = (self.evaluator.lanes, self.batches, self.chunks.count);
        let streamed = lanes * self.streamed.iter().map(|(_, len)| len).sum::<usize>();
        let mut fields: Vec<&mut Restricted> = self.read_fields.iter_mut().chain(&mut self.written_fields).collect();
        let unknowns = lanes * fields.iter().map(|field| form.fields[field.id].num_unknowns()).sum::<usize>();
        let recent = (CACHE_REALS / (streamed + unknowns).max(1)).max(1);
        let (mut count, mut cost) = ((batches * streamed).div_ceil(BLOCK_REALS) + self.streamed.len(), 0);
        let mut known: Vec<(&Restriction, Option<Arc<Blocks>>)> = Vec::new();
        for field in &mut fields {
            cost += field.steps.cost(chunks) + batches * field.by_offsets.as_ref().map_or(0, |all| all.cost());
            // On facets the lanes need not have consecutive elements, and contiguous ones ask for themselves.
            let is_listed = form.assembly == Assembly::None && form.facets().is_none() && field.contiguous.is_none();
            let own = &form.fields[field.id];
            let Some(restriction) = own.restriction.as_ref().filter(|_| is_listed && own.role != Role::Store) else {
                continue;
            };
            let is_dense = own.tabulation().is_some_and(|tabulation| !tabulation.is_sum_factorised);
            if is_dense && restriction.elem_size() < FEWEST_NODES_OF_A_SIMPLEX {
                continue;
            }
            field.blocks = match known.iter().find(|(other, _)| have_same_entries(restriction, other)) {
                Some((_, blocks)) => blocks.clone(),
                None => {
                    field.asks_for_offsets = restriction.elem_size() >= FEWEST_OFFSETS_TO_ASK_FOR;
                    Blocks::new(restriction, lanes, recent)?.map(Arc::new)
                }
            };
            known.push((restriction, field.blocks.clone()));
            if let Some(blocks) = &field.blocks {
                let offsets = usize::from(field.asks_for_offsets) * batches * lanes * restriction.elem_size();
                // Some groups have more than the mean.
                count += blocks.mean(batches) * 5 / 4 + offsets.div_ceil(2 * BLOCK_REALS);
            }
        }
        let pace = &mut Pace::new(count, cost);
        for field in fields {
            field.steps.set_pace(pace, chunks);
            field.by_offsets.iter_mut().for_each(|all| all.set_pace(pace, batches));
        }
        let mut outputs = form.with_role(Role::Output);
        if let (Some((output, _)), None) = (outputs.next(), outputs.next()) {
            self.lone_output = self.written_fields.iter().position(|field| field.id == output);
        }
        Ok(())
    }

    /// Those of the output, if one field writes all of it.
    pub fn blocks_of_output(&self) -> Option<&Blocks> {
        self.written_fields[self.lone_output?].blocks.as_deref()
    }

    /// What this group adds to at its end, and what the next one reads.
    #[inline(always)]
    pub(super) fn look_ahead<'a>(&'a self, run: &Run, group: &Group, ahead: &mut Ahead<'a>) {
        ahead.clear();
        let own = group.places();
        for (fields, batches) in [(&self.read_fields, own.end..own.end + own.len()), (&self.written_fields, own)] {
            for field in fields {
                let Some(blocks) = &field.blocks else { continue };
                if field.asks_for_offsets
                    && let Some(restriction) = &run.form.fields[field.id].restriction
                {
                    let (offsets, size) = (restriction.offsets().unwrap_or_default(), restriction.elem_size());
                    let len = group.len() * size;
                    ahead.push_range(offsets.as_ptr().wrapping_add(group.first * size), len, len * size_of::<u32>());
                }
                ahead.push_blocks(run.host_vector(field.id), blocks.of_batches(batches.clone()));
            }
        }
        for &(field, per_elem) in &self.streamed {
            let len = group.len() * per_elem;
            let start = run.host_vector(field).wrapping_add(group.first * per_elem);
            // It is asked for evenly, but a lone chunk reads it all at once.
            let lead = len * size_of::<f64>() / if self.chunks.count == 1 { 2 } else { 8 };
            ahead.push_range(start, len, lead.max(LEAST_LEAD_BYTES));
        }
    }
}

/// As a field's input and output mostly have. It may miss that of two restrictions that were made apart.
fn have_same_entries(a: &Restriction, b: &Restriction) -> bool {
    let outline = |of: &Restriction| {
        (of.offsets().map(std::ptr::from_ref), of.addressing(), of.elem_size(), of.num_comp(), of.l_size())
    };
    outline(a) == outline(b)
}
