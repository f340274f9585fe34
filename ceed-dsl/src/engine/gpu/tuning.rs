//! The launch shapes that tuning tries: the team, the zeroing, the block, and then the registers.

use ceed_dsl_codegen::kernel::Names;

use super::shape::{Choice, KernelShape};
use super::team::Team;
use crate::backend::gpu::Limits;
use crate::engine::Recipe;

pub(crate) const TUNING_ROUNDS: usize = 4;

const BLOCK_THREADS: [usize; 4] = [64, 128, 192, 256];
const REGISTERS: [u16; 5] = [80, 96, 128, 168, 256];

/// The choices of a round that give kernels unlike `best`'s and unlike each other.
pub(super) fn alternatives(recipe: Recipe, limits: Limits, best: &KernelShape, round: usize) -> Vec<Choice> {
    let (team, choice) = (best.team, best.choice);
    let with_threads = |threads: usize| {
        let elems = (threads.next_multiple_of(limits.warp_size) / team.size).max(1);
        Choice { elems_per_block: if team.is_across { elems.next_power_of_two() } else { elems } as u16, ..choice }
    };
    let with_team = |team| Choice { team: team as u16, ..Choice::default() };
    let mut choices: Vec<_> = match round {
        0 => (0..Team::all(recipe.form, limits.vendor).len()).map(with_team).collect(),
        1 => vec![Choice { flips_zeroing: !choice.flips_zeroing, ..choice }],
        2 => BLOCK_THREADS.map(with_threads).into(),
        _ => REGISTERS.map(|registers| Choice { registers, ..choice }).into(),
    };
    let names = Names::new(&recipe.form.signature());
    let essence = |shape: &KernelShape| (shape.team, shape.elems_per_block, shape.min_blocks, shape.sums);
    let mut seen = vec![essence(best)];
    choices.retain(|&choice| match KernelShape::new(recipe, &names, limits, choice) {
        Ok(shape) if !seen.contains(&essence(&shape)) => {
            seen.push(essence(&shape));
            true
        }
        _ => false,
    });
    choices
}

impl Choice {
    pub(super) fn to_bytes(self) -> [u8; 8] {
        bytemuck::cast([self.team, self.elems_per_block, self.registers, self.flips_zeroing.into()])
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let [team, elems_per_block, registers, flips]: [u16; 4] = bytemuck::cast(<[u8; 8]>::try_from(bytes).ok()?);
        Some(Self { team, elems_per_block, registers, flips_zeroing: flips != 0 })
    }
}
