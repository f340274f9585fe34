//! Steps as they run: each a list of lines, for all components and batches that share a matrix.

use std::sync::Arc;

use super::{Arena, Step};
use crate::engine::cpu::contraction::{Kernel, Lines, Matrix};
use crate::engine::cpu::prefetch::{Ahead, Pace};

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
    strides: [usize; 2],
    /// That of asking for memory, and the turns of all batches.
    pace: usize,
    turns: usize,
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
            kernel: first.matrices[0].kernel(arena.arch, first.adds),
            lines_per_batch: starts.len() / arena.batches,
            strides: [&cols, &rows].map(|places| places.get(1).map_or(0, |&place| place as usize)),
            pace: 0,
            turns: first.matrices[0].turns(starts.len()),
            starts,
            cols,
            rows,
            advances,
            adds: first.adds,
        }
    }

    /// About the instructions of one run, if it can ask for memory meanwhile.
    pub fn cost(&self) -> usize {
        self.turns.min(1) * self.starts.len() * self.matrices[0].cost()
    }

    /// Gives it its share, if a group runs it this many `times`.
    pub fn set_pace(&mut self, pace: &mut Pace, times: usize) {
        self.pace = pace.share(self.cost(), self.turns, times);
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
        let starts = &self.starts[..batches * self.lines_per_batch];
        // Fewer lines of a dense matrix can take more turns.
        let ahead = ahead.share(if starts.len() == self.starts.len() { self.pace } else { 0 }, self.turns);
        let lines = Lines {
            starts,
            cols: &self.cols,
            rows: &self.rows,
            from,
            to,
            adds: self.adds,
            strides: self.strides,
            ahead,
        };
        // SAFETY: `new` has checked that the lines stay inside what was reserved.
        unsafe { (self.kernel)(matrix, &lines) };
    }
}
