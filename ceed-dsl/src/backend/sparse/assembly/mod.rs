//! Sums element matrices into a sparse matrix, a batch of elements at a time. Each entry takes its terms in the order of
//! the elements, so its bits do not depend on the threads.

mod elements;
mod gpu;
mod host;

use std::ops::Range;

pub(crate) use elements::Elements;
use gpu::Incidence;

use super::csr::{Csr, copied};
use super::on_device::{DeviceCsr, Entries};
use crate::backend::{Backend, Device, Vector};
use crate::error::{OperatorError, Result};
use crate::memory;

/// Adds the matrices of some elements of one part to the start of a vector, as `[elem][column][row]`.
pub(crate) type ElementMatrices<'a> = dyn Fn(usize, Range<usize>, &mut Vector) -> Result<()> + 'a;

type AddBatch<'a> = dyn FnMut(usize, Range<usize>, &Vector) -> Result<()> + 'a;

/// What is kept of an assembly, so that the next finds only the values.
pub(crate) struct Assembler {
    parts: Vec<Elements>,
    /// None if the host sums.
    incidence: Option<Incidence>,
}

impl Assembler {
    /// The sum of the `parts`, whose unknowns lie within `shape`.
    pub fn assemble(
        device: &Device,
        shape: [usize; 2],
        parts: Vec<Elements>,
        matrices: &ElementMatrices,
    ) -> Result<(Self, DeviceCsr)> {
        let num_elem = parts.iter().map(|part| part.count).sum();
        for (what, count) in [("matrix rows", shape[0]), ("matrix columns", shape[1]), ("elements", num_elem)] {
            OperatorError::check_limit(what, count, u32::MAX as usize)?;
        }
        let (cpu, unknowns) = (&device.host_cpu(), elements::Unknowns::of(&device.host_cpu(), &parts)?);
        if let Backend::Gpu(gpu) = device.backend()
            && let Some((incidence, pattern)) = Incidence::new(gpu, shape, &unknowns)?
        {
            let matrix = incidence.sum(device, pattern.into(), &parts, matrices)?;
            return Ok((Self { parts, incidence: Some(incidence) }, matrix));
        }
        let matrix = host::sum(device, host::pattern(cpu, shape, &unknowns)?, &unknowns, matrices)?;
        Ok((Self { parts, incidence: None }, matrix))
    }

    /// Whether `parts` have the unknowns of those that were assembled.
    pub fn fits(&self, parts: &[Elements]) -> bool {
        self.parts.len() == parts.len() && self.parts.iter().zip(parts).all(|(own, other)| own.has_unknowns_of(other))
    }

    /// A matrix with the pattern of the one that came with this assembler. The `parts` must [fit](Self::fits).
    pub fn assemble_again(&self, old: &DeviceCsr, parts: &[Elements], matrices: &ElementMatrices) -> Result<DeviceCsr> {
        let (device, cpu) = (&old.device, &old.device.host_cpu());
        if let (Some(incidence), Entries::Gpu(old, _)) = (&self.incidence, &old.entries) {
            return incidence.sum(device, old.pattern.clone(), parts, matrices);
        }
        let old = old.to_host()?;
        let (starts, columns) = (copied(cpu, &old.starts)?, copied(cpu, &old.columns)?);
        let zero = Csr { num_cols: old.num_cols, values: memory::zeroed(columns.len())?, starts, columns };
        host::sum(device, zero, &elements::Unknowns::of(cpu, parts)?, matrices)
    }
}

/// Hands `add` the matrices of one batch of elements after another, with the number of their part.
fn for_each_batch(device: &Device, parts: &[Elements], matrices: &ElementMatrices, add: &mut AddBatch) -> Result<()> {
    /// Each thread's share stays in its cache until it has been added.
    const REALS_PER_THREAD: usize = 1 << 15;
    /// Each batch costs a GPU a look at all rows, so there are few, unless they would take gigabytes.
    const BATCHES_ON_GPU: usize = 8;
    const REALS_PER_MULTIPROCESSOR: [usize; 2] = [1 << 9, 1 << 21];
    for (number, part) in parts.iter().enumerate().filter(|(_, part)| part.count * part.height() * part.width() > 0) {
        let len = part.height() * part.width();
        let wanted = match device.backend() {
            Backend::Cpu(cpu) => (REALS_PER_THREAD / len).max(part.step).saturating_mul(cpu.threads()),
            Backend::Gpu(gpu) => {
                let [least, most] = REALS_PER_MULTIPROCESSOR.map(|reals| reals * gpu.limits().multiprocessors / len);
                part.count.div_ceil(BATCHES_ON_GPU).clamp(least, most).max(1)
            }
        };
        let each = wanted.next_multiple_of(part.step).min(part.count);
        let mut values = Vector::unset(device, each.saturating_mul(len))?;
        for batch in super::csr::ranges(part.count, each) {
            values.fill(0.0)?;
            matrices(number, batch.clone(), &mut values)?;
            add(number, batch, &values)?;
        }
    }
    // A fault in the user's function is this call's to report.
    device.synchronize()
}
