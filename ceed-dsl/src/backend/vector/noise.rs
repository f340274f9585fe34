//! Vectors that look random, made on their device.

use super::{Vector, host, kernels};
use crate::Precision;
use crate::backend::{Backend, Device};
use crate::error::Result;

/// Of the linear congruential generator. As in `vector.hip`.
const MULTIPLIER: u64 = 6_364_136_223_846_793_005;

impl Vector {
    /// Numbers between `lowest` and `lowest + 1` that look random, and are the same in every run.
    pub(crate) fn noise(device: &Device, len: usize, lowest: f64) -> Result<Self> {
        let mut noise = Self::unset(&device.in_double(), len)?;
        let to = noise.storage_mut()?;
        match device.backend() {
            Backend::Cpu(cpu) => host::for_each_piece(cpu, 1 << 12, to.host_mut(), &|start, piece| {
                let mut state = state_after(start);
                for entry in piece {
                    state = state.wrapping_mul(MULTIPLIER).wrapping_add(1);
                    *entry = lowest + (state >> 11) as f64 / (1u64 << 53) as f64;
                }
            }),
            // SAFETY: the vector has that many entries.
            Backend::Gpu(gpu) => unsafe {
                kernels::for_each(gpu, ("vector_noise", Precision::F64), len, &[to.address(), lowest.to_bits()])?;
            },
        }
        noise.to_precision(device.precision())
    }
}

/// Jumps ahead by repeated squaring of the generator's map.
fn state_after(mut steps: usize) -> u64 {
    let (mut state, mut factor, mut shift) = (1u64, MULTIPLIER, 1u64);
    while steps > 0 {
        if steps % 2 == 1 {
            state = state.wrapping_mul(factor).wrapping_add(shift);
        }
        (factor, shift, steps) = (factor.wrapping_mul(factor), shift.wrapping_mul(factor.wrapping_add(1)), steps / 2);
    }
    state
}
