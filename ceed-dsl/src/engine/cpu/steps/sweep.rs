//! Steps as they run: each a list of lines, for all components and batches that share a matrix.

use std::sync::Arc;

use super::{Arena, Step};
use crate::engine::cpu::contraction::{Kernel, LINES_AT_ONCE, Lines, Matrix};
use crate::engine::cpu::prefetch::Ahead;

pub(in crate::engine::cpu) struct Sweep {
    /// One for all chunks, or one for each.
    matrices: Arc<[Matrix]>,
    kernel: Kernel,
    /// `[batch][line]`. These and the rest count reals, as in [`Lines`].
    starts: Vec<[u32; 2]>,
    lines_per_batch: usize,
    cols: Vec<u32>,
    rows: Vec<u32>,
    /// How far the lines move from one chunk to the next.
    advances: [usize; 2],
    adds: bool,
    /// After each `piece` of lines, a `burst` of cache lines is asked for.
    piece: usize,
    burst: usize,
}

impl Sweep {
    /// Joins neighbouring steps that differ only in their lines.
    ///
    /// # Panics
    /// If a step leaves what the arena has reserved, in one of this many chunks.
    pub(super) fn of_steps(steps: &[Step], arena: &Arena, chunks: usize) -> Vec<Self> {
        let are_alike = |a: &Step, b: &Step| {
            let outline = |step: &Step| (step.adds, step.from.advance, step.to.advance, step.places());
            Arc::ptr_eq(&a.matrices, &b.matrices) && outline(a) == outline(b)
        };
        steps.chunk_by(are_alike).map(|steps| Self::new(steps, arena, chunks)).collect()
    }

    fn new(steps: &[Step], arena: &Arena, chunks: usize) -> Self {
        let (first, lanes, mut starts) = (&steps[0], arena.arch.lanes(), Vec::new());
        let in_reals = |registers: usize| u32::try_from(registers * lanes).expect("the size of an element is limited");
        for batch in 0..arena.batches {
            for Step { grid, from, to, .. } in steps {
                let [from, to] = [from.at, to.at].map(|at| arena.in_batch(at, batch));
                for line in 0..grid.inner * grid.outer {
                    let place = |strides: [usize; 3]| line % grid.inner * strides[1] + line / grid.inner * strides[2];
                    starts.push([in_reals(from + place(grid.from)), in_reals(to + place(grid.to))]);
                }
            }
        }
        let [cols, rows] = first.places().map(|places| places.into_iter().map(in_reals).collect::<Vec<_>>());
        let advances = [first.from.advance * lanes, first.to.advance * lanes];
        for (side, places) in [&cols, &rows].into_iter().enumerate() {
            let last_start = starts.iter().fold(0, |last, start| last.max(start[side] as usize));
            let last_place = places.iter().fold(0, |last, &place| last.max(place as usize));
            assert!(last_start + last_place + (chunks - 1) * advances[side] < arena.len * lanes);
        }
        assert!(first.matrices.iter().all(|matrix| (matrix.cols, matrix.rows) == (cols.len(), rows.len())));
        Self {
            matrices: first.matrices.clone(),
            kernel: first.matrices[0].kernel(arena.arch),
            lines_per_batch: starts.len() / arena.batches,
            piece: starts.len(),
            burst: 0,
            starts,
            cols,
            rows,
            advances,
            adds: first.adds,
        }
    }

    /// About the instructions of one run.
    pub fn cost(&self) -> usize {
        self.starts.len() * self.matrices[0].cost()
    }

    /// Has it ask for this many cache lines for each unit of its [cost](Self::cost).
    pub fn set_pace(&mut self, pace: f64) {
        /// With more a core would wait for its transfers, and with fewer the pieces would not pay for their calls.
        const LONGEST_BURST: usize = 32;
        let (total, lines) = ((pace * self.cost() as f64).ceil() as usize, self.starts.len());
        let at_once = if self.matrices[0].is_dense() { LINES_AT_ONCE } else { 1 };
        self.piece = lines.div_ceil(total.div_ceil(LONGEST_BURST).max(1)).next_multiple_of(at_once);
        self.burst = total.div_ceil(lines.div_ceil(self.piece));
    }

    /// # Safety
    /// `arena` must have all the registers that were reserved.
    pub unsafe fn run_all(sweeps: &[Self], arena: *mut f64, batches: usize, chunk: usize, ahead: &mut Ahead) {
        for sweep in sweeps {
            // SAFETY: the caller's promise.
            unsafe { sweep.run(arena, batches, chunk, ahead) };
        }
    }

    #[inline(always)]
    unsafe fn run(&self, arena: *mut f64, batches: usize, chunk: usize, ahead: &mut Ahead) {
        let matrix = self.matrices.get(chunk).unwrap_or(&self.matrices[0]);
        let (from, to) = (arena.wrapping_add(chunk * self.advances[0]), arena.wrapping_add(chunk * self.advances[1]));
        let mut lines = Lines { starts: &[], cols: &self.cols, rows: &self.rows, from, to, adds: self.adds };
        let mut rest = &self.starts[..batches * self.lines_per_batch];
        while !rest.is_empty() {
            (lines.starts, rest) = rest.split_at(self.piece.min(rest.len()));
            ahead.fetch(self.burst);
            // SAFETY: `new` has checked that the lines stay inside what was reserved.
            unsafe { (self.kernel)(matrix, &lines) };
        }
    }
}
