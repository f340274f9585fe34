//! The fast way to a deterministic sum. Two numbers that are added to zero give one result in either
//! order, so the kernel adds atomically to places that have no more than two terms each.
//!
//! A large apply that overwrites has each node's first pair in the output itself, so that its second
//! launch visits only the nodes with [extras](super::pair_numbering). Unless the first launch zeroes the pairs,
//! the second leaves them at zero for the next apply.

use std::sync::Arc;

use ceed_dsl_codegen::signature::{FieldId, Role};

use super::exclusive;
use super::pair_numbering::{PairNumbering, SLICE};
use super::second_launch::{self, SOURCE, THREADS};
use super::zeroing::Extras;
use crate::backend::gpu::{Buffer, Gpu, Kernel, argument};
use crate::engine::gpu::arguments::RestrictionArgs;
use crate::engine::recipe::Recipe;
use crate::form::{Assembly, Field, Form};
use crate::restriction::Orientation;
use crate::{Components, Precision, Restriction, Result, memory};

// As in the source.
const SLICES_PER_THREAD: usize = 4;
const SLICES_PER_BLOCK: usize = SLICES_PER_THREAD * THREADS / SLICE;

pub(in crate::engine::gpu) struct Pairs {
    precision: Precision,
    sum: Arc<Kernel>,
    sum_and_clear: Arc<Kernel>,
    /// The first pairs, where they are not in the output.
    firsts: Buffer,
    extras: Buffer,
    /// Whether both hold zeros, which they do not at first or after a failed launch.
    is_clear: bool,
    fields: Vec<Paired>,
    /// Whether the output is laid out as the first pairs are.
    pub fit_output: bool,
}

/// An output field.
struct Paired {
    id: FieldId,
    output: Restriction,
    args: PairLayout,
    /// They come first among the slices.
    slices_with_extras: usize,
    extra_starts: Vec<u32>,
    _tables: [Buffer; 2],
}

/// The kernel's `PairLayout`.
#[repr(C)]
struct PairLayout {
    slices: u64,
    masks: u64,
    num_nodes: u64,
    num_comp: u64,
    firsts: Strides,
    extras: Strides,
    output: Strides,
}

#[repr(C)]
struct Strides {
    start: u64,
    node: u64,
    comp: u64,
}

impl Pairs {
    /// Whether the device is deterministic, and each result of an element is one term of an entry that its offsets name.
    pub fn are_needed(Recipe { device, form, .. }: Recipe) -> bool {
        let suits = |(_, field): (FieldId, &Field)| {
            field.restriction.as_ref().is_some_and(|restriction| restriction.offsets().is_some())
                && (field.basis.is_some() || field.elem_size() > 1)
                && !matches!(field.orientation(), Orientation::Tridiagonal(_) | Orientation::Rotations(_))
        };
        device.is_deterministic()
            && form.assembly == Assembly::None
            && form.result_len() > 0
            && form.with_role(Role::Output).all(suits)
            && !exclusive::has_one_term_each(form)
    }

    /// Also gives the form whose outputs' offsets name pairs. Their strides come from [`Self::place`].
    pub fn if_needed(gpu: &Gpu, recipe: Recipe) -> Result<Option<(Self, Form)>> {
        if !Self::are_needed(recipe) {
            return Ok(None);
        }
        let (form, precision) = (recipe.form, recipe.device.precision());
        let (mut of_pairs, mut fields, mut lens) = (form.clone(), Vec::new(), [0; 2]);
        for (id, field) in form.fields().map(|(id, _)| id).zip(&mut of_pairs.fields) {
            if let (Role::Output, Some(output)) = (field.role, &mut field.restriction) {
                let paired;
                (paired, *output) = Paired::new(gpu, id, output, &mut lens)?;
                fields.push(paired);
            }
        }
        let pairs = Self {
            precision,
            sum: gpu.built_in_for(precision, SOURCE, "sum_pairs")?,
            sum_and_clear: gpu.built_in_for(precision, SOURCE, "sum_and_clear_pairs")?,
            firsts: gpu.alloc(lens[0] * precision.bytes())?,
            extras: gpu.alloc(lens[1] * precision.bytes())?,
            is_clear: false,
            fit_output: matches!(&fields[..], [only] if only.output.fills_vector()),
            fields,
        };
        Ok(Some((pairs, of_pairs)))
    }

    /// Points the restriction of the field `id` at its pairs, if it is an output.
    pub fn place(&self, id: FieldId, restriction: &mut RestrictionArgs) {
        if let Some(Paired { args, .. }) = self.fields.iter().find(|field| field.id == id) {
            (restriction.start, restriction.comp_stride) = (args.firsts.start, args.firsts.comp);
            let extras = self.extras.address() + args.extras.start * self.precision.bytes() as u64;
            restriction.set_extras(extras, args.num_nodes * args.firsts.node, args.extras.comp);
        }
    }

    /// The first output as the user bound it, and its extras.
    pub fn to_zero(&self) -> (&Restriction, Extras<'_>) {
        let Paired { output, extra_starts, .. } = &self.fields[0];
        (output, Extras { address: self.extras.address(), slice_starts: extra_starts })
    }

    /// Where the first pairs go, given the output if it is to be overwritten.
    pub fn firsts(&self, gpu: &Gpu, overwritten: Option<u64>) -> u64 {
        // Well within the cache, a pass over all nodes costs less than a call to zero the output.
        let is_small = self.firsts.bytes() + self.extras.bytes() <= gpu.limits().cache_bytes / 8;
        overwritten.filter(|_| !is_small).unwrap_or(self.firsts.address())
    }

    /// # Safety
    /// `firsts` must be as for [`Self::finish`].
    pub unsafe fn zero(&mut self, gpu: &Gpu, firsts: u64) -> Result<()> {
        if !std::mem::take(&mut self.is_clear) {
            gpu.zero(&self.firsts)?;
            gpu.zero(&self.extras)?;
        }
        if firsts != self.firsts.address() {
            // SAFETY: an output that the pairs fit is as long as the first ones.
            gpu.zero(&unsafe { gpu.borrow(firsts, self.firsts.bytes()) })?;
        }
        Ok(())
    }

    /// Sums the pairs, which it `adds` to the output or else overwrites it with. If it `clears`, it leaves them at zero.
    ///
    /// # Safety
    /// `output` must have the length of the form's output. `firsts` must come from [`Self::firsts`],
    /// which may be given `output` if the pairs fit it.
    pub unsafe fn finish(&mut self, gpu: &Gpu, firsts: u64, output: u64, adds: bool, clears: bool) -> Result<()> {
        let kernel = if clears { &self.sum_and_clear } else { &self.sum };
        let (extras, adds) = (self.extras.address(), u32::from(adds));
        for Paired { args, slices_with_extras, .. } in &self.fields {
            let slices = if firsts == output { *slices_with_extras } else { (args.num_nodes as usize).div_ceil(SLICE) };
            let launch = second_launch::launch(slices.div_ceil(SLICES_PER_BLOCK) * args.num_comp as usize);
            let mut args = [argument(args), argument(&firsts), argument(&extras), argument(&output), argument(&adds)];
            // SAFETY: those are the kernel's parameters, and each vector has room for its strides.
            unsafe { gpu.launch(kernel, launch, &mut args)? };
        }
        self.is_clear = clears;
        Ok(())
    }
}

impl Paired {
    /// Takes its room after `lens` reals of first pairs and of extras. Also gives the offsets of its pairs.
    fn new(gpu: &Gpu, id: FieldId, output: &Restriction, lens: &mut [usize; 2]) -> Result<(Self, Restriction)> {
        let (at, num_comp) = (output.addressing(), output.num_comp());
        let numbering = PairNumbering::new(at.num_nodes, output.offsets().unwrap_or_default())?;
        let components = if at.node_stride > 1 { Components::Interleaved } else { Components::Blocked };
        let num_pairs = at.num_nodes + numbering.num_extras();
        let mut pairs =
            Restriction::from_offsets(output.elem_size(), num_comp, num_pairs, components, &numbering.pairs)?;
        if let Orientation::Signs(signs) = output.orientation() {
            pairs = pairs.oriented(signs)?;
        }

        let past_the_end = std::iter::repeat_n([at.num_nodes as u32, 0, 0, 0], SLICES_PER_BLOCK);
        let slices = memory::collect(numbering.slices(true).chain(numbering.slices(false)).chain(past_the_end))?;
        let tables = [gpu.upload(&slices)?, gpu.upload(&numbering.masks)?];
        let strides =
            |start: usize, comp: usize| Strides { start: start as u64, node: at.node_stride as u64, comp: comp as u64 };
        let take = |len: &mut usize, count: usize| {
            let start = std::mem::replace(len, *len + count * num_comp);
            strides(start, if components == Components::Blocked { count } else { 1 })
        };
        let args = PairLayout {
            slices: tables[0].address(),
            masks: tables[1].address(),
            num_nodes: at.num_nodes as u64,
            num_comp: num_comp as u64,
            firsts: take(&mut lens[0], at.num_nodes),
            extras: take(&mut lens[1], numbering.num_extras()),
            output: strides(at.start, at.comp_stride),
        };
        let slices_with_extras = numbering.slices(true).count();
        let extra_starts = numbering.extra_starts;
        Ok((Self { id, output: output.clone(), args, slices_with_extras, extra_starts, _tables: tables }, pairs))
    }
}
