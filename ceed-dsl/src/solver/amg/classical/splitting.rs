//! Chooses the coarse unknowns by the first pass of Ruge and Stüben, on all threads.
//!
//! That pass is sequential. So it runs in blocks of rows, and blocks that touch each other take turns, by their
//! colours. Each block goes on from what its neighbours have chosen, and no choice depends on the number of threads.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

use super::NOT_COARSE;
use crate::backend::cpu::Cpu;
use crate::solver::amg::strength::{Link, Strength};
use crate::{Result, memory};

/// Each seam between two blocks disturbs the pattern a little.
const FEWEST_ROWS_IN_BLOCK: usize = 1 << 14;
const MOST_BLOCKS: usize = 128;

const UNDECIDED: u8 = 0;
const COARSE: u8 = 1;
/// It depends on a coarse unknown.
const FINE: u8 = 2;
/// It depends on a fine unknown, or on none.
const REMOTE: u8 = 3;

/// The number of each unknown on the next level, or [`NOT_COARSE`].
pub(super) fn split(cpu: &Cpu, strength: &Strength) -> Result<Vec<u32>> {
    let len = strength.matrix.num_rows();
    let block_bits = len.div_ceil(MOST_BLOCKS).max(FEWEST_ROWS_IN_BLOCK).next_power_of_two().ilog2();
    let num_blocks = len.div_ceil(1 << block_bits);
    let rows_of = |block: usize| block << block_bits..len.min((block + 1) << block_bits);
    let mut states = memory::with_capacity(len)?;
    states.resize_with(len, || AtomicU8::new(UNDECIDED));

    // The blocks that each block reads, as bits. Hubs are settled at once, so they bind no blocks together.
    let reads: Vec<[AtomicU64; MOST_BLOCKS / 64]> = (0..num_blocks).map(|_| Default::default()).collect();
    cpu.for_each(0..num_blocks, &|block| {
        let mut reached = 0u128;
        for row in rows_of(block) {
            match (strength.is_dependent(row), strength.is_hub(row)) {
                (false, _) => states[row].store(REMOTE, Relaxed),
                (true, true) => states[row].store(COARSE, Relaxed),
                (true, false) => {
                    let strong = strength.row(row).filter(|(.., link)| link.depends() | link.influences());
                    strong.for_each(|(column, ..)| reached |= 1 << (column >> block_bits));
                }
            }
        }
        reads[block].iter().enumerate().for_each(|(n, word)| word.store((reached >> (64 * n)) as u64, Relaxed));
    });
    let reads = |block: usize, other: usize| reads[block][other / 64].load(Relaxed) >> (other % 64) & 1 == 1;
    let mut waiting: Vec<_> = (0..num_blocks).collect();
    while !waiting.is_empty() {
        let mut colour: Vec<usize> = Vec::new();
        waiting.retain(|&block| {
            let must_wait = colour.iter().any(|&other| reads(block, other) || reads(other, block));
            colour.extend((!must_wait).then_some(block));
            must_wait
        });
        cpu.for_each(0..colour.len(), &|n| split_block(strength, &states, rows_of(colour[n])));
    }

    let (mut numbers, mut next) = (memory::zeroed(len)?, 0);
    for (number, state) in numbers.iter_mut().zip(&mut states) {
        let is_coarse = *state.get_mut() == COARSE;
        *number = if is_coarse { next } else { NOT_COARSE };
        next += u32::from(is_coarse);
    }
    Ok(numbers)
}

/// Again and again, the unknown that is of most use to others becomes coarse, and those that depend on it fine.
fn split_block(strength: &Strength, states: &[AtomicU8], rows: Range<usize>) {
    let state = |row: usize| states[row].load(Relaxed);
    let is_open = |row: usize| rows.contains(&row) && state(row) == UNDECIDED;
    let depends_on = |row, wanted| strength.row(row).any(|(column, _, link)| link.depends() && state(column) == wanted);
    for row in rows.clone().filter(|&row| state(row) == UNDECIDED && depends_on(row, COARSE)) {
        states[row].store(FINE, Relaxed);
    }
    let mut queue = Queue::new(rows.clone());
    for row in rows.clone().filter(|&row| state(row) == UNDECIDED) {
        // A fine unknown counts double, which keeps the next choice beside the last ones.
        let worth = |(column, _, link): (usize, f64, Link)| {
            i32::from(link.influences()) * [1, 0, 2, 0][usize::from(state(column) & 3)]
        };
        queue.change(row, strength.row(row).map(worth).sum());
    }
    while let Some(row) = queue.pop(&is_open) {
        states[row].store(COARSE, Relaxed);
        for (neighbour, _, link) in strength.row(row).filter(|&(column, ..)| is_open(column)) {
            if link.influences() {
                states[neighbour].store(FINE, Relaxed);
                let others = strength.row(neighbour).filter(|&(other, _, link)| link.depends() && is_open(other));
                others.for_each(|(other, ..)| queue.change(other, 1));
            } else if link.depends() {
                queue.change(neighbour, -1);
            }
        }
    }
    for row in rows.clone().filter(|&row| state(row) == UNDECIDED) {
        let is_served = depends_on(row, FINE) || depends_on(row, COARSE);
        states[row].store(if is_served { REMOTE } else { COARSE }, Relaxed);
    }
}

/// Gives the rows of a block by their worth, and those of equal worth in the order in which they reached it.
struct Queue {
    first: usize,
    worths: Vec<i32>,
    /// The rows that have had each worth. One whose worth has changed since is skipped.
    buckets: Vec<VecDeque<u32>>,
    top: usize,
}

impl Queue {
    fn new(rows: Range<usize>) -> Self {
        Self { first: rows.start, worths: vec![0; rows.len()], buckets: Vec::new(), top: 0 }
    }

    #[inline]
    fn change(&mut self, row: usize, by: i32) {
        let worth = &mut self.worths[row - self.first];
        *worth += by;
        let bucket = (*worth).max(0) as usize;
        if bucket >= self.buckets.len() {
            self.buckets.resize_with(bucket + 1, VecDeque::new);
        }
        self.buckets[bucket].push_back(row as u32);
        self.top = self.top.max(bucket);
    }

    /// None once no open row has any worth.
    fn pop(&mut self, is_open: &impl Fn(usize) -> bool) -> Option<usize> {
        while self.top > 0 {
            match self.buckets[self.top].pop_front().map(|row| row as usize) {
                Some(row) if is_open(row) && self.worths[row - self.first] as usize == self.top => return Some(row),
                Some(_) => {}
                None => self.top -= 1,
            }
        }
        None
    }
}
