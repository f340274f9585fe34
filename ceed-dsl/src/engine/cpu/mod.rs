//! The CPU engine: sum factorisation across SIMD lanes, fused in the cache, on rayon's threads.

mod at_points;
mod batch;
mod blocks;
mod by_offsets;
mod contiguous;
mod contraction;
mod frame;
mod lvec;
mod mask;
mod pointwise;
mod prefetch;
mod restricted;
mod schedule;
mod second_order;
mod steps;
mod terms_at_points;
mod transform;
mod trilinear;

use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use at_points::AtPoints;
use batch::Batches;
use ceed_dsl_codegen::signature::Role;
use schedule::Schedule;

use super::recipe::Run;
use crate::Result;
use crate::backend::cpu::Cpu;
use crate::backend::faults;
use crate::backend::vector::zero_on_host;
use crate::form::{Form, Pointwise, Sampling};
use crate::memory;
use crate::qfunction::take_failure;

pub(crate) struct Plan {
    cpu: Cpu,
    method: Method,
    schedule: Schedule,
}

enum Method {
    Batches(Batches),
    AtPoints(AtPoints),
}

impl Plan {
    pub fn new(cpu: &Cpu, form: &Form, pointwise: &Pointwise, is_deterministic: bool) -> Result<Self> {
        let method = match &form.sampling {
            Sampling::Points(_) => Method::AtPoints(AtPoints::new(cpu, form, pointwise)),
            _ => Method::Batches(Batches::new(cpu, form, pointwise)?),
        };
        Ok(Self { cpu: cpu.clone(), method, schedule: Schedule::new(cpu, form, is_deterministic)? })
    }

    /// # Safety
    /// As for [`super::Plan::run`].
    pub unsafe fn run(&self, run: Run) -> Result<()> {
        let (form, wanted) = (run.form, run.elements());
        let mut zeroes = false;
        if let Some((output, _)) = form.with_role(Role::Output).next().filter(|_| run.pass.overwrites()) {
            // SAFETY: the caller's promise.
            let output = unsafe { std::slice::from_raw_parts_mut(run.host_vector(output), form.result_len()) };
            // Only one thread reaches the blocks in a known order.
            if let (Method::Batches(batches), Schedule::Serial) = (&self.method, &self.schedule)
                && let Some(blocks) = batches.blocks_of_output()
            {
                blocks.zero_unreached(output);
                zeroes = true;
            } else {
                zero_on_host(&self.cpu, output);
            }
        }
        let task = |elements: &Range<usize>| match elements.start.max(wanted.start)..elements.end.min(wanted.end) {
            none if none.is_empty() => Ok(0),
            // SAFETY: the caller's promise; and tasks that run at once write different entries.
            elements => unsafe { self.run_task(run, elements, zeroes) },
        };
        let (faults, assertion, failure) = (AtomicU32::new(0), OnceLock::new(), OnceLock::new());
        let task = |elements: &Range<usize>| match task(elements) {
            Ok(0) => {}
            Ok(bits) => {
                faults.fetch_or(bits, Ordering::Relaxed);
                _ = take_failure().map(|failed| assertion.set(failed));
            }
            Err(error) => _ = failure.set(error),
        };
        match &self.schedule {
            Schedule::Serial => task(&(0..form.num_elem)),
            Schedule::Colours(colours) => {
                colours.iter().for_each(|ranges| self.cpu.for_each(0..ranges.len(), &|n| task(&ranges[n])));
            }
            Schedule::Independent => {
                let each = wanted.len().div_ceil(2 * self.cpu.threads()).max(1).next_multiple_of(self.cpu.lanes());
                let start = |n: usize| wanted.start + n * each;
                self.cpu.for_each(0..wanted.len().div_ceil(each), &|n| task(&(start(n)..start(n + 1))));
            }
        }
        let (code, element) = assertion.into_inner().unwrap_or_default();
        failure.into_inner().map_or_else(|| faults::report(faults.into_inner() | code, element), Err)
    }

    /// # Safety
    /// As for [`super::Plan::run`], for the entries that `elements` touch.
    unsafe fn run_task(&self, run: Run, elements: Range<usize>, zeroes: bool) -> Result<u32> {
        thread_local! {
            /// Kept between runs, so that only a thread's first one allocates.
            static ARENA: Cell<Vec<f64>> = const { Cell::new(Vec::new()) };
        }
        const CACHE_LINE: usize = 64;
        let len = match &self.method {
            Method::Batches(batches) => batches.arena_len(),
            Method::AtPoints(at_points) => at_points.arena_len(),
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
                Method::Batches(batches) => batches.run(run, elements, zeroes, arena),
                Method::AtPoints(at_points) => at_points.run(run, elements, arena),
            }
        };
        ARENA.set(memory);
        Ok(faults)
    }
}
