//! The fast way to a deterministic sum. Two numbers that are added to zero give one result in either
//! order, so the kernel adds atomically to a longer vector, in which no entry has more than two terms.
//!
//! That vector has the nodes in slices. A slice holds the first pair of each of its nodes, and then
//! a layer for each further pair, with only the nodes that have one. A mask says which those are.

use std::sync::Arc;

use ceed_dsl_codegen::signature::Role;

use super::ordered::{self, SOURCE, THREADS};
use crate::backend::cpu::{try_reserve, try_zeroed};
use crate::backend::gpu::{Buffer, Gpu, Kernel, argument};
use crate::error::OperatorError;
use crate::form::{Assembly, Field, Form};
use crate::restriction::{Addressing, Orientation};
use crate::{Components, Restriction, Result};

// As in the source.
const SLICE: usize = 32;
const SLICES_PER_THREAD: usize = 4;

pub(super) struct Pairs {
    kernel: Arc<Kernel>,
    pub sums: Buffer,
    /// One for each output field.
    fields: Vec<(Layers, [Buffer; 2])>,
    /// Whether the second launch reaches every entry of the output.
    pub fill_output: bool,
}

/// The kernel's `Layers`.
#[repr(C)]
struct Layers {
    slices: u64,
    masks: u64,
    num_nodes: u64,
    num_comp: u64,
    pairs: [u64; 3],
    output: [u64; 3],
}

impl Pairs {
    /// Whether each result of an element is one term, of an entry that its offsets name.
    pub fn suit(form: &Form) -> bool {
        let suits = |(_, field): (usize, &Field)| {
            field
                .restriction
                .as_ref()
                .is_some_and(|restriction| restriction.offsets().is_some())
                && (field.shapes.is_some() || field.elem_size() > 1)
                && !matches!(field.orientation(), Orientation::Tridiagonal(_))
        };
        form.assembly == Assembly::None
            && form.result_len() > 0
            && form.with_role(Role::Output).all(suits)
    }

    /// Also gives the form that writes the longer vector.
    pub fn new(gpu: &Gpu, form: &Form) -> Result<(Self, Form)> {
        let outputs = form
            .with_role(Role::Output)
            .filter_map(|(index, field)| Some((index, field.restriction.as_ref()?)));
        let mut spread = Vec::new();
        for (index, output) in outputs.clone() {
            spread.push((index, output, pair_up(gpu, output)?));
        }
        let len = spread.iter().map(|(.., (pairs, _))| pairs.l_size()).sum();
        let (mut longer, mut fields, mut start) = (form.clone(), Vec::new(), 0);
        for (index, output, (pairs, buffers)) in spread {
            let placed = pairs.within(start, len)?;
            start += pairs.l_size();
            let strides =
                |at: Addressing| [at.start, at.node_stride, at.comp_stride].map(|n| n as u64);
            let layers = Layers {
                slices: buffers[0].address(),
                masks: buffers[1].address(),
                num_nodes: output.addressing().num_nodes as u64,
                num_comp: output.num_comp() as u64,
                pairs: strides(placed.addressing()),
                output: strides(output.addressing()),
            };
            fields.push((layers, buffers));
            let field = &mut longer.fields[index];
            field.restriction_name = format!("pairs of {}", field.name);
            field.restriction = Some(placed);
        }
        let pairs = Self {
            kernel: gpu.built_in(SOURCE, "sum_pairs")?,
            sums: gpu.alloc(len * size_of::<f64>())?,
            fill_output: fields.len() == 1
                && outputs.clone().all(|(_, output)| output.fills_vector()),
            fields,
        };
        Ok((pairs, longer))
    }

    /// # Safety
    /// `output` must have the length of the form's output.
    pub unsafe fn finish(&self, gpu: &Gpu, output: u64, overwrites: bool) -> Result<()> {
        let (sums, adds) = (self.sums.address(), u32::from(!overwrites));
        for (layers, _) in &self.fields {
            let blocks = (layers.num_nodes as usize).div_ceil(THREADS * SLICES_PER_THREAD)
                * layers.num_comp as usize;
            let mut args = [
                argument(layers),
                argument(&sums),
                argument(&output),
                argument(&adds),
            ];
            // SAFETY: those are the kernel's parameters, and both sets of strides are a restriction's.
            unsafe { gpu.launch(&self.kernel, ordered::launch(blocks), &mut args)? };
        }
        Ok(())
    }
}

/// The restriction to the pairs of `output`'s nodes, with the slices and the masks that find them.
fn pair_up(gpu: &Gpu, output: &Restriction) -> Result<(Restriction, [Buffer; 2])> {
    let (at, offsets) = (output.addressing(), output.offsets().unwrap_or_default());
    let mut terms: Vec<u32> = try_zeroed(at.num_nodes)?;
    offsets.iter().for_each(|&node| terms[node as usize] += 1);

    let (mut slices, mut masks, mut firsts, mut len) = (Vec::new(), Vec::new(), Vec::new(), 0);
    let num_slices = at.num_nodes.next_multiple_of(THREADS * SLICES_PER_THREAD) / SLICE;
    try_reserve(&mut slices, num_slices)?;
    for terms in terms.chunks(SLICE) {
        let (first_pair, first_mask) = (len, masks.len());
        len += SLICE;
        for layer in 1..terms.iter().max().map_or(0, |most| most.div_ceil(2)) {
            let mask = terms.iter().rev().fold(0u32, |mask, &count| {
                mask << 1 | u32::from(count > 2 * layer)
            });
            try_reserve(&mut masks, 1)?;
            try_reserve(&mut firsts, 1)?;
            masks.push(mask);
            firsts.push(len as u32);
            len += mask.count_ones() as usize;
        }
        let own = &masks[first_mask..];
        let mask = own.first().copied().unwrap_or(0);
        slices.push([first_pair as u32, first_mask as u32, mask, own.len() as u32]);
    }
    OperatorError::check_limit(
        "partial sums of a deterministic operator",
        len,
        u32::MAX as usize,
    )?;
    slices.resize(num_slices, [0; 4]);

    terms.fill(0);
    let mut pairs = try_zeroed(offsets.len())?;
    for (pair, &node) in pairs.iter_mut().zip(offsets) {
        let ([first_pair, first_mask, ..], lane) =
            (slices[node as usize / SLICE], node % SLICE as u32);
        *pair = match terms[node as usize] / 2 {
            0 => first_pair + lane,
            layer => {
                let layer = (first_mask + layer - 1) as usize;
                firsts[layer] + (masks[layer] & ((1 << lane) - 1)).count_ones()
            }
        };
        terms[node as usize] += 1;
    }
    let components = if at.node_stride > 1 {
        Components::Interleaved
    } else {
        Components::Blocked
    };
    let mut pairs = Restriction::from_offsets(
        output.elem_size(),
        output.num_comp(),
        len,
        components,
        &pairs,
    )?;
    if let Orientation::Signs(signs) = output.orientation() {
        pairs = pairs.oriented(signs)?;
    }
    Ok((pairs, [gpu.upload(&slices)?, gpu.upload(&masks)?]))
}
