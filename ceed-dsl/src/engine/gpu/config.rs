//! All that is decided about a kernel before its text is written.

use ceed_dsl_codegen::kernel::Names;

use super::block_size::{self, BANK_BYTES, BLOCK_THREADS, MAX_BLOCK_THREADS};
use super::lines::Lines;
use super::offsets::{self, Offsets};
use super::registers;
use super::scatter::{Blocks, Scatter};
use super::shared_memory::{FieldStages, SharedMemory};
use super::threads::{ElementThreads, Parallelism};
use crate::Result;
use crate::backend::gpu::Limits;
use crate::engine::recipe::Recipe;
use crate::form::Field;

/// What tuning varies. A zero leaves the matter to the defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Tuning {
    /// A place in [`ElementThreads::all`].
    pub threads: u16,
    pub elems_per_block: u16,
    /// The most that a thread of an NVIDIA card may take.
    pub registers: u16,
    /// Whether to go against the default in zeroing the output within the launch.
    pub flips_zeroing: bool,
    /// Whether to go against the default in dealing out the lines.
    pub flips_dealing: bool,
}

pub(super) struct KernelConfig {
    /// With the defaults filled in.
    pub tuning: Tuning,
    pub threads: ElementThreads,
    pub fields: Vec<FieldStages>,
    /// For each field.
    pub offsets: Vec<Offsets>,
    pub scatter: Scatter,
    /// In reals.
    pub shared_per_elem: usize,
    pub elems_per_block: usize,
    /// The second of the launch bounds: blocks on a multiprocessor, or on AMD waves on a SIMD unit.
    pub min_blocks: usize,
    pub unrolls: bool,
    pub lines: Lines,
    /// Whether a block asks the cache for the offsets of one that starts later.
    pub prefetches_offsets: bool,
    /// Whether an element's single thread both computes its coefficients and writes pairs, and so needs all
    /// the registers that it can get.
    is_register_bound: bool,
}

/// With no more threads than this, an element that only streams its data may be done before the zeros come.
const QUICK_ELEMENT_THREADS: usize = 16;

impl KernelConfig {
    pub fn new(recipe: Recipe, names: &Names, limits: Limits, tuning: Tuning) -> Result<Self> {
        let real_bytes = recipe.device.precision().bytes();
        let (form, budget, banks) = (recipe.form, limits.max_shared_bytes / real_bytes, BANK_BYTES / real_bytes);
        let all = ElementThreads::all(recipe, limits);
        let wanted = *all.get(usize::from(tuning.threads)).unwrap_or(&all[0]);
        let SharedMemory { threads, fields, len } = SharedMemory::new(form, names, wanted, budget, real_bytes)?;
        let scatter = Scatter::choose(recipe, threads, limits, tuning.flips_zeroing);

        let is_register_bound =
            scatter.has_pairs() && threads.parallelism == Parallelism::SingleThread && !form.only_streams();
        let is_quick = threads.count <= QUICK_ELEMENT_THREADS && form.only_streams();
        let wanted_threads = if scatter.zeroes_in_launch() && is_quick && (scatter.has_pairs() || !form.has_input()) {
            // Twice the threads zero a chunk in half the time.
            2 * BLOCK_THREADS
        } else if is_register_bound {
            // A lone warp waits for no other.
            limits.warp_size
        } else {
            BLOCK_THREADS
        };
        let most = (budget / (len + banks)).min(MAX_BLOCK_THREADS / threads.count).max(1);
        let has_lines = Lines::can_be_chosen(form, &fields, threads);
        let streams_lines =
            has_lines && Lines::can_be_dealt(threads) && form.only_streams() && wanted_threads == BLOCK_THREADS;
        let elems_per_block = match (threads.tiling(), tuning.elems_per_block) {
            (Some(tiling), elems) => block_size::elems_in_tiles(tiling, elems.into()),
            (None, 0) if streams_lines => block_size::elems_that_stream(form, &fields, threads).min(most),
            (None, 0) => block_size::elems_per_block(threads, wanted_threads, most, limits.warp_size, banks),
            (None, elems) => most.min(elems.into()),
        };
        let lines = match has_lines {
            true => Lines::choose(form, &fields, threads, elems_per_block, scatter, tuning.flips_dealing),
            false => Lines::default(),
        };
        let row = block_size::row_to_carry_on(form, &fields, threads, banks).filter(|_| lines.are_gathered_in_rows);
        let shared_per_elem = block_size::spread_over_banks(len, threads, elems_per_block, row, banks);
        let registers = match (tuning.registers, registers::default_registers(recipe, &fields, threads)) {
            (0, 168) if is_register_bound => 256,
            (0, default) => default,
            (registers, _) => registers.into(),
        };
        let shared_bytes = shared_per_elem * elems_per_block * real_bytes;
        let offsets = |field: &Field| field.restriction.as_ref().map_or(Offsets::Listed, |r| Offsets::choose(form, r));
        Ok(Self {
            offsets: form.fields.iter().map(offsets).collect(),
            tuning: Tuning { elems_per_block: elems_per_block as u16, registers: registers as u16, ..tuning },
            min_blocks: registers::min_blocks(limits, threads.in_block(elems_per_block), shared_bytes, registers),
            unrolls: registers::unrolls(recipe, &fields, threads),
            lines,
            prefetches_offsets: offsets::gain_by_prefetching(form, threads),
            threads,
            fields,
            scatter,
            shared_per_elem,
            elems_per_block,
            is_register_bound,
        })
    }

    pub fn blocks(&self) -> Blocks {
        Blocks { threads: self.threads, elems_per_block: self.elems_per_block, are_few: self.is_register_bound }
    }

    /// The same tuning with the next registers that make a real difference, unless it has all.
    pub fn with_more_registers(&self) -> Option<Tuning> {
        let steps: &[u16] = if self.has_tight_registers() { &[96] } else { &[168, 256] };
        let &registers = steps.iter().find(|&&more| more > self.tuning.registers)?;
        ((self.unrolls || self.has_tight_registers()) && self.min_blocks > 1)
            .then_some(Tuning { registers, ..self.tuning })
    }

    pub fn has_tight_registers(&self) -> bool {
        usize::from(self.tuning.registers) <= registers::TIGHT
    }
}
