//! How many elements a block takes, and how their shared memory is padded.

use super::method::Method;
use super::shared_memory::FieldStages;
use super::threads::ElementThreads;
use super::tiling::Tiling;
use crate::backend::gpu::MatrixUnits;
use crate::form::Form;

pub(super) const MAX_BLOCK_THREADS: usize = 256;
/// Small blocks wait least at their barriers.
pub(super) const BLOCK_THREADS: usize = 64;
/// Reals that lie this far apart in shared memory meet the same bank.
pub(super) const BANK_BYTES: usize = 128;

/// The elements, up to `most`, that make a block of about `wanted_threads` with nearly full warps.
pub(super) fn elems_per_block(
    threads: ElementThreads,
    wanted_threads: usize,
    most: usize,
    warp_size: usize,
    banks: usize,
) -> usize {
    if threads.interleaves_elements {
        let wanted = (wanted_threads / threads.count).next_power_of_two().max(banks);
        return wanted.min(1 << most.ilog2());
    }
    // Three warps that are nearly full do better than twice as many that are fuller.
    let enough = if threads.count > 3 * warp_size { 75 } else { 84 };
    let score = |elems: &usize| {
        let block_threads = elems * threads.count;
        let filled = 100 * block_threads / block_threads.next_multiple_of(warp_size);
        (filled.min(enough), std::cmp::Reverse(block_threads.abs_diff(wanted_threads)))
    };
    (1..=most).max_by_key(score).unwrap_or(1)
}

/// For hexahedra whose kernel only streams its data. Larger blocks have longer rows of nodes, and more lines to deal out evenly.
pub(super) fn elems_that_stream(form: &Form, fields: &[FieldStages], threads: ElementThreads) -> usize {
    let with_basis = || form.fields.iter().filter(|field| field.basis.is_some());
    let is_scalar = with_basis().all(|field| field.num_comp == 1);
    let has_gradient = fields.iter().any(|stages| stages.method == Method::Collocated);
    let has_node_at_each_point = with_basis().all(|field| Some(field.elem_size()) == form.points_per_elem());
    match threads.extent {
        6 if is_scalar => 7,
        7 if !has_gradient => 5,
        7 if is_scalar => 3,
        9 if !is_scalar && has_node_at_each_point => 1,
        9 => 2,
        _ => (2 * BLOCK_THREADS / threads.count).max(1),
    }
}

/// The `wanted` elements, or with 0 the default, in the whole warps that matrix units need.
pub(super) fn elems_in_tiles(tiling: Tiling, wanted: usize) -> usize {
    let most = MAX_BLOCK_THREADS / 4 * tiling.elems_per_thread;
    match wanted {
        // The more warps keep step, the more of them share each load of the table.
        0 if tiling.keeps_step => most,
        0 if matches!(tiling.units, MatrixUnits::Mma8 | MatrixUnits::Mma16) => 16,
        0 => most / 2,
        _ => wanted.next_multiple_of(tiling.elems_together()).min(most),
    }
}

/// The nodes in a row, if those that are gathered across elements meet banks twice more often than the x-lines would.
pub(super) fn row_to_carry_on(
    form: &Form,
    fields: &[FieldStages],
    threads: ElementThreads,
    banks: usize,
) -> Option<usize> {
    let has_few_x_lines = fields.iter().all(|stages| stages.method != Method::Collocated);
    let tabulation = form.fields.iter().filter(|field| field.is_active()).find_map(|field| field.tabulation())?;
    (threads.extent < 8 && (has_few_x_lines || threads.interleaves_elements || threads.count.is_multiple_of(banks)))
        .then(|| tabulation.terms[0].extents()[0])
}

/// Pads an element's memory so that neighbouring threads meet different banks.
pub(super) fn spread_over_banks(
    len: usize,
    threads: ElementThreads,
    elems_per_block: usize,
    row: Option<usize>,
    banks: usize,
) -> usize {
    if len == 0 || elems_per_block == 1 {
        return len;
    }
    let wanted = match threads.interleaves_elements {
        // Where neighbouring threads take neighbouring elements, any odd distance serves.
        true if elems_per_block >= banks => row.unwrap_or(1) | 1,
        true => banks / elems_per_block,
        // The next element's `row` of nodes, or else its x-lines, carry on this one's pattern.
        false => row.unwrap_or(threads.count * (threads.extent | 1)) % banks,
    };
    len + (wanted + banks - len % banks) % banks
}
