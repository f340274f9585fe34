//! The configurations that tuning tries: an element's threads, the zeroing, the block, and then the registers.

use ceed_dsl_codegen::kernel::Names;

use super::config::{KernelConfig, Tuning};
use super::threads::ElementThreads;
use crate::backend::gpu::Limits;
use crate::engine::recipe::Recipe;

pub(crate) const TUNING_ROUNDS: usize = 4;

const BLOCK_THREADS: [usize; 4] = [64, 128, 192, 256];
const REGISTERS: [u16; 5] = [80, 96, 128, 168, 256];

/// The tunings of a round that give kernels unlike `best`'s and unlike each other.
pub(super) fn alternatives(recipe: Recipe, limits: Limits, best: &KernelConfig, round: usize) -> Vec<Tuning> {
    let (threads, tuning) = (best.threads, best.tuning);
    let with_block = |block_threads: usize| {
        let elems = (block_threads.next_multiple_of(limits.warp_size) / threads.count).max(1);
        Tuning {
            elems_per_block: if threads.interleaves_elements { elems.next_power_of_two() } else { elems } as u16,
            ..tuning
        }
    };
    let with_threads = |place| Tuning { threads: place as u16, ..Tuning::default() };
    let mut tunings: Vec<_> = match round {
        0 => (0..ElementThreads::all(recipe.form, limits.vendor).len()).map(with_threads).collect(),
        1 => vec![Tuning { flips_zeroing: !tuning.flips_zeroing, ..tuning }],
        2 => BLOCK_THREADS.map(with_block).into(),
        _ => REGISTERS.map(|registers| Tuning { registers, ..tuning }).into(),
    };
    let names = Names::new(&recipe.form.signature());
    let essence = |config: &KernelConfig| (config.threads, config.elems_per_block, config.min_blocks, config.scatter);
    let mut seen = vec![essence(best)];
    tunings.retain(|&tuning| match KernelConfig::new(recipe, &names, limits, tuning) {
        Ok(config) if !seen.contains(&essence(&config)) => {
            seen.push(essence(&config));
            true
        }
        _ => false,
    });
    tunings
}

impl Tuning {
    pub(super) fn to_bytes(self) -> [u8; 8] {
        bytemuck::cast([self.threads, self.elems_per_block, self.registers, self.flips_zeroing.into()])
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let [threads, elems_per_block, registers, flips]: [u16; 4] = bytemuck::cast(<[u8; 8]>::try_from(bytes).ok()?);
        Some(Self { threads, elems_per_block, registers, flips_zeroing: flips != 0 })
    }
}
