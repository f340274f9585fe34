//! The configurations that tuning tries: an element's threads, the zeroing, the block with the dealing of its lines, and then the registers.

use ceed_dsl_codegen::kernel::Names;

use super::config::{KernelConfig, Tuning};
use super::threads::{ElementThreads, Parallelism};
use crate::backend::gpu::Limits;
use crate::engine::recipe::Recipe;

pub(crate) const TUNING_ROUNDS: usize = 4;

const BLOCK_THREADS: [usize; 4] = [64, 128, 192, 256];
const REGISTERS: [u16; 5] = [80, 96, 128, 168, 256];

/// The tunings of a round that give kernels unlike `best`'s and unlike each other, with their labels.
pub(super) fn alternatives(recipe: Recipe, limits: Limits, best: &KernelConfig, round: usize) -> Vec<(String, Tuning)> {
    let (threads, tuning) = (best.threads, best.tuning);
    let with_block = |block_threads: usize| {
        let elems =
            (block_threads.next_multiple_of(limits.warp_size) / threads.count).max(1) * threads.elems_per_thread();
        Tuning {
            elems_per_block: if threads.interleaves_elements { elems.next_power_of_two() } else { elems } as u16,
            ..tuning
        }
    };
    let with_threads = |place| Tuning { threads: place as u16, ..Tuning::default() };
    let tunings: Vec<_> = match round {
        0 => (0..ElementThreads::all(recipe, limits).len()).map(with_threads).collect(),
        1 => vec![Tuning { flips_zeroing: !tuning.flips_zeroing, ..tuning }],
        2 => {
            // How evenly the lines can be dealt depends on the block.
            let blocks = BLOCK_THREADS.map(with_block).into_iter().chain([tuning]);
            blocks.flat_map(|block| [block, Tuning { flips_dealing: !block.flips_dealing, ..block }]).collect()
        }
        _ => REGISTERS.map(|registers| Tuning { registers, ..tuning }).into(),
    };
    let names = Names::new(&recipe.form.signature());
    let essence = |config: &KernelConfig| {
        (config.threads, config.elems_per_block, config.min_blocks, config.scatter, config.lines)
    };
    let mut seen = vec![essence(best)];
    let if_new = |tuning| {
        let config =
            KernelConfig::new(recipe, &names, limits, tuning).ok().filter(|it| !seen.contains(&essence(it)))?;
        seen.push(essence(&config));
        Some((config.label(), tuning))
    };
    tunings.into_iter().filter_map(if_new).collect()
}

impl KernelConfig {
    /// All that tuning varies, in words.
    pub fn label(&self) -> String {
        let threads = self.threads;
        let division = match threads.parallelism {
            Parallelism::Cooperative if threads.interleaves_elements => "cooperative, interleaved".to_owned(),
            Parallelism::Cooperative => "cooperative".to_owned(),
            Parallelism::SingleThread => "single thread".to_owned(),
            Parallelism::PrivateSums => format!("private sums of {}", threads.count),
            Parallelism::ByFacet if threads.interleaves_elements => "by facet, interleaved".to_owned(),
            Parallelism::ByFacet => "by facet".to_owned(),
            Parallelism::Tiled(tiling) => {
                let step = if tiling.keeps_step { ", in step" } else { "" };
                format!("tiled, {:?}, {} to a thread{step}", tiling.units, tiling.elems_per_thread).to_lowercase()
            }
        };
        let zeroing = if self.scatter.zeroes_in_launch() { "; zeroing" } else { "" };
        let rows = if self.lines.are_gathered_in_rows { "; in rows" } else { "" };
        let dealing = if self.lines.are_dealt { "; dealt lines" } else { "" };
        format!(
            "{division}{rows}{dealing}; {} elements; {} blocks at once{zeroing}",
            self.elems_per_block, self.min_blocks
        )
    }
}

impl Tuning {
    pub(super) fn to_bytes(self) -> [u8; 8] {
        let flips = u16::from(self.flips_zeroing) | u16::from(self.flips_dealing) << 1;
        bytemuck::cast([self.threads, self.elems_per_block, self.registers, flips])
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let [threads, elems_per_block, registers, flips]: [u16; 4] = bytemuck::cast(<[u8; 8]>::try_from(bytes).ok()?);
        Some(Self { threads, elems_per_block, registers, flips_zeroing: flips & 1 != 0, flips_dealing: flips & 2 != 0 })
    }
}
