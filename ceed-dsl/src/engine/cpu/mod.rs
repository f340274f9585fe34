//! The CPU engine: sum factorisation across SIMD lanes, fused in the cache, on rayon's threads.

mod batch;
mod contraction;
mod frame;
mod lvec;
mod pointwise;
mod scattered;
mod schedule;
mod steps;

use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use batch::Batches;
use scattered::Scattered;
use schedule::Schedule;

use crate::Result;
use crate::backend::cpu::Cpu;
use crate::error::DeviceError;
use crate::form::{Form, Pointwise, Sampling};
use crate::memory;

pub(crate) struct Plan {
    cpu: Cpu,
    method: Method,
    schedule: Schedule,
}

enum Method {
    Batches(Batches),
    Scattered(Scattered),
}

/// What one run hands to each of its tasks.
#[derive(Clone, Copy)]
struct Run<'a> {
    form: &'a Form,
    pointwise: &'a Pointwise,
    vectors: &'a [u64],
}

impl Run<'_> {
    fn vector(&self, field: usize) -> *mut f64 {
        std::ptr::with_exposed_provenance_mut(self.vectors[field] as usize)
    }
}

impl Plan {
    pub fn new(cpu: &Cpu, form: &Form, pointwise: &Pointwise, is_deterministic: bool) -> Result<Self> {
        let method = match &form.sampling {
            Sampling::Points(_) => Method::Scattered(Scattered::new(cpu, form, pointwise)),
            _ => Method::Batches(Batches::new(cpu, form, pointwise)),
        };
        Ok(Self { cpu: cpu.clone(), method, schedule: Schedule::new(cpu, form, is_deterministic)? })
    }

    /// # Safety
    /// As for [`super::Plan::run`].
    pub unsafe fn run(&self, form: &Form, pointwise: &Pointwise, vectors: &[u64], wanted: Range<usize>) -> Result<()> {
        let run = Run { form, pointwise, vectors };
        let task = |elements: &Range<usize>| match elements.start.max(wanted.start)..elements.end.min(wanted.end) {
            none if none.is_empty() => Ok(0),
            // SAFETY: the caller's promise; and tasks that run at once write different entries.
            elements => unsafe { self.run_task(run, elements) },
        };
        let faults = match &self.schedule {
            Schedule::Serial => task(&(0..form.num_elem))?,
            Schedule::Colours(colours) => {
                let (faults, failure) = (AtomicU32::new(0), OnceLock::new());
                for ranges in colours {
                    self.cpu.for_each(0..ranges.len(), &|n| match task(&ranges[n]) {
                        Ok(bits) => _ = faults.fetch_or(bits, Ordering::Relaxed),
                        Err(error) => _ = failure.set(error),
                    });
                }
                failure.into_inner().map_or(Ok(faults.into_inner()), Err)?
            }
        };
        DeviceError::check_fault(faults)
    }

    /// # Safety
    /// As for [`super::Plan::run`], for the entries that `elements` touch.
    unsafe fn run_task(&self, run: Run, elements: Range<usize>) -> Result<u32> {
        thread_local! {
            /// Kept between runs, so that only a thread's first one allocates.
            static ARENA: Cell<Vec<f64>> = const { Cell::new(Vec::new()) };
        }
        const CACHE_LINE: usize = 64;
        let len = match &self.method {
            Method::Batches(batches) => batches.arena_len(),
            Method::Scattered(scattered) => scattered.arena_len(),
        };
        let mut memory = ARENA.take();
        if memory.len() < len + CACHE_LINE {
            memory = memory::zeroed(len + CACHE_LINE)?;
        }
        let start = memory.as_ptr().align_offset(CACHE_LINE);
        let arena = &mut memory[start..][..len];
        // SAFETY: the caller's promise.
        let faults = unsafe {
            match &self.method {
                Method::Batches(batches) => batches.run(run, elements, arena),
                Method::Scattered(scattered) => scattered.run(run, elements, arena),
            }
        };
        ARENA.set(memory);
        Ok(faults)
    }
}
