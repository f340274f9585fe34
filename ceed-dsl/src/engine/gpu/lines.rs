//! Which of a block's threads takes which line of a hexahedron, as `lines.hip` describes.

use ceed_dsl_codegen::signature::{FieldId, Role};

use super::method::Method;
use super::scatter::Scatter;
use super::shared_memory::FieldStages;
use super::threads::ElementThreads;
use crate::form::{Assembly, Field, Form};
use crate::restriction::Orientation;

/// The elements whose numbering is looked at.
const SAMPLED_ELEMS: usize = 1024;
/// Lines of up to this many numbers hardly meet a bank twice as they are.
const SHORT_LINE: usize = 4;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Lines {
    /// Whether they are dealt out so that neighbouring threads meet different banks of shared memory.
    pub are_dealt: bool,
    /// Whether neighbouring threads gather one row of nodes across the block's elements.
    pub are_gathered_in_rows: bool,
    /// Whether two elements' results for a line that they share are summed before they are added to the output.
    pub are_summed_if_shared: bool,
}

impl Lines {
    /// Whether each thread has a line of a hexahedron.
    pub fn can_be_chosen(form: &Form, fields: &[FieldStages], threads: ElementThreads) -> bool {
        let has = |method| fields.iter().any(|stages| stages.method == method);
        (has(Method::Tensor) || has(Method::Collocated))
            && !has(Method::Blockwise)
            && form.dim() == 3
            && form.assembly == Assembly::None
            && threads.extent > 2
    }

    /// Whether an element's threads are neighbours, and their lines so long that they meet banks twice.
    pub fn can_be_dealt(threads: ElementThreads) -> bool {
        threads.extent >= SHORT_LINE && !threads.interleaves_elements
    }

    /// A fit to what was fastest on an H100 and an H200.
    pub fn choose(
        form: &Form,
        fields: &[FieldStages],
        threads: ElementThreads,
        elems_per_block: usize,
        scatter: Scatter,
        flips_dealing: bool,
    ) -> Self {
        // A kernel that computes its coefficients is not limited by the cache.
        let are_gathered_in_rows = elems_per_block > 1 && form.only_streams() && has_rows(form, threads.extent);
        let gains_by_dealing = match threads.extent {
            SHORT_LINE => are_gathered_in_rows,
            9 => elems_per_block > 1,
            _ => true,
        };
        let can_sum = |(id, output): (FieldId, &Field)| {
            let longest_line = match fields[id].method {
                // Shared memory limits these as it is.
                Method::Collocated if output.num_comp > 1 => 5,
                Method::Collocated | Method::Tensor => 8,
                _ => 0,
            };
            threads.extent <= longest_line && shares_whole_lines(output)
        };
        Self {
            are_dealt: Self::can_be_dealt(threads) && gains_by_dealing != flips_dealing,
            are_gathered_in_rows,
            are_summed_if_shared: are_gathered_in_rows
                && matches!(scatter, Scatter::Atomic { .. })
                && form.with_role(Role::Output).all(can_sum),
        }
    }
}

/// Whether an element's first line of nodes along z, in any row, is the previous element's last if they begin alike.
fn shares_whole_lines(field: &Field) -> bool {
    let (Some(tabulation), Some(offsets)) =
        (field.tabulation(), field.restriction.as_ref().and_then(|it| it.offsets()))
    else {
        return false;
    };
    let ([row, rows, _], size) = (tabulation.terms[0].extents(), field.elem_size());
    let are_alike = |(previous, own): (&[u32], &[u32])| {
        let is_shared = |node: usize| own[node] == previous[node + row - 1];
        let mut firsts = (0..row * rows).step_by(row).filter(|&first| is_shared(first));
        firsts.all(|first| (first..size).step_by(row * rows).all(is_shared))
    };
    row > 1
        && tabulation.blocks().len() == 1
        && matches!(field.orientation(), Orientation::None)
        && offsets.chunks(size).zip(offsets.chunks(size).skip(1)).all(are_alike)
}

/// Whether most elements' first rows of nodes run on into the next element's, as on a grid that is numbered along x.
fn has_rows(form: &Form, longest_row: usize) -> bool {
    let active = form.fields.iter().filter(|field| field.is_active() && field.basis.is_some() && field.elem_size() > 1);
    // A deterministic output has been numbered anew.
    let field = active.min_by_key(|field| field.role.is_written());
    let Some((size, offsets)) =
        field.and_then(|field| Some((field.elem_size(), field.restriction.as_ref()?.offsets()?)))
    else {
        return false;
    };
    let runs_on = |(own, next): (&[u32], &[u32])| {
        own[1].wrapping_sub(own[0]) == 1 && next[0].wrapping_sub(own[0]) as usize <= longest_row
    };
    let pairs = offsets.chunks(size).zip(offsets.chunks(size).skip(1)).take(SAMPLED_ELEMS);
    pairs.len() < 2 * pairs.filter(|&pair| runs_on(pair)).count()
}
