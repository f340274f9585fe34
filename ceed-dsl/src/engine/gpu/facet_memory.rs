//! Shares out the shared memory of a cell whose threads each take one point of every facet.
//!
//! The resident fields that are read lie side by side, and so do the written ones, in the same memory. Each starts at a
//! whole layer, so a point's results take the place of only that point's values. The other fields share what is above.

use super::layers::Layers;
use super::method::Method;
use super::shared_memory::{FieldStages, SharedMemory};
use super::threads::ElementThreads;
use crate::form::{Field, Form};

/// The sums of more components than this at once would not fit a thread's registers.
const MAX_RESIDENT_COMPONENTS: usize = 8;

/// None if not even one component at a time fits the `budget`.
pub(super) fn share_out(form: &Form, threads: ElementThreads, budget: usize) -> Option<SharedMemory> {
    let layers: Vec<_> = form.fields.iter().map(|field| field.tabulation().and_then(Layers::new)).collect();
    let stages = |field: &Field| {
        let method = Method::fastest(form, field, threads);
        let is_resident = method == Method::Trace && field.num_comp <= MAX_RESIDENT_COMPONENTS;
        let group = if method == Method::Trace && !is_resident { 1 } else { field.num_comp };
        FieldStages { method, group, is_resident, blocks_go_together: false, shared_at: 0 }
    };
    let mut fields: Vec<_> = form.fields.iter().map(stages).collect();
    let row = if threads.extent == 2 { 2 } else { threads.extent | 1 };
    let plane = row * threads.extent.pow(form.dim() as u32 - 2);
    loop {
        let len_of = |n: usize| match (fields[n].method, &layers[n]) {
            (Method::Trace, Some(layers)) => plane * num_planes(&form.fields[n], fields[n], layers, threads),
            _ => 0,
        };
        let lens: Vec<_> = (0..fields.len()).map(len_of).collect();
        let mut len = 0;
        for is_written in [false, true] {
            let on_side = (0..lens.len()).filter(|&n| form.fields[n].role.is_written() == is_written && lens[n] > 0);
            let (resident, others): (Vec<_>, Vec<_>) = on_side.partition(|&n| fields[n].is_resident);
            let mut top = 0;
            for n in resident.into_iter().chain(others) {
                fields[n].shared_at = top;
                len = len.max(top + lens[n]);
                top += if fields[n].is_resident { lens[n].next_multiple_of(threads.line * plane) } else { 0 };
            }
        }
        for (field, stages) in form.fields.iter().zip(&mut fields).filter(|(_, s)| s.method == Method::VertexTrace) {
            stages.shared_at = len;
            len += field.num_unknowns();
        }
        if len <= budget {
            return Some(SharedMemory { threads, fields, len });
        }
        let largest = (0..lens.len()).filter(|&n| fields[n].is_resident).max_by_key(|&n| lens[n])?;
        (fields[largest].is_resident, fields[largest].group) = (false, 1);
    }
}

/// The layers that are not in registers from the start.
pub(super) fn num_shared_layers(layers: &Layers, stages: FieldStages) -> usize {
    layers.count - if stages.group == 1 { layers.num_finished } else { 0 }
}

/// The layers after which the cubes of a cell's nodes start.
pub(super) fn num_end_layers(layers: &Layers, stages: FieldStages) -> usize {
    match stages.group > 1 && layers.num_finished > 0 {
        true => layers.count,
        false => layers.num_contracted,
    }
}

fn num_planes(field: &Field, stages: FieldStages, layers: &Layers, threads: ElementThreads) -> usize {
    let of_layers = num_shared_layers(layers, stages) * threads.line;
    let with_cubes = num_end_layers(layers, stages) * threads.line + layers.num_blocks * threads.extent;
    stages.group
        * match layers.is_outer {
            true if layers.num_contracted == 0 && !field.role.is_written() => 0,
            true => of_layers,
            false => of_layers.max(with_cubes),
        }
}
