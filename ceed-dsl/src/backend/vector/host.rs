//! Vector operations on the CPU.

#![allow(clippy::needless_range_loop, reason = "a closure would be compiled again for each operation")]

use std::array::from_fn;

use arrayvec::ArrayVec;

use super::layout::Toward;
use crate::backend::cpu::Cpu;
use crate::simd::{Portable, Simd, Wide};

/// The entries that one thread takes at a time. Fewer are not worth a hand-over.
const CHUNK: usize = 1 << 14;
/// The sums that run side by side in a chunk. Memory sets the pace, so the narrowest SIMD will do.
const LANES: usize = 8;

/// One item for each vector of a pass. The kernels take no more.
pub(super) type Operands<T> = ArrayVec<T, 5>;
/// The results of a pass, and then zeros.
pub(super) type Sums = [f64; 4];
pub(super) type ChunkWork<'a, T = f64> = dyn Fn(&mut Span<'_, T>) -> Sums + Sync + 'a;

/// The same range of each operand.
pub(super) struct Span<'a, T = f64> {
    pub len: usize,
    pub written: Operands<&'a mut [T]>,
    pub read: Operands<&'a [T]>,
}

impl<T: Send + Sync> Span<'_, T> {
    /// Halves the range down to chunks. The tree of sums depends on the length alone.
    pub fn run(&mut self, cpu: &Cpu, work: &ChunkWork<'_, T>) -> Sums {
        if self.len <= CHUNK {
            return work(self);
        }
        let len = (self.len / 2).next_multiple_of(CHUNK);
        let inside = "every operand has the span's length";
        let mut front = Span {
            len,
            written: self.written.iter_mut().map(|s| s.split_off_mut(..len).expect(inside)).collect(),
            read: self.read.iter_mut().map(|s| s.split_off(..len).expect(inside)).collect(),
        };
        self.len -= len;
        let (mut first, mut second) = (Sums::default(), Sums::default());
        cpu.join(&mut || first = front.run(cpu, work), &mut || second = self.run(cpu, work));
        from_fn(|sum| first[sum] + second[sum])
    }
}

impl Span<'_, f32> {
    /// Does `work` on widened copies of one short strip after another, and rounds what it writes.
    pub fn widened(&mut self, work: &ChunkWork<'_>) -> Sums {
        const STRIP: usize = 512;
        let (mut copies, mut sums) = ([[0.0; STRIP]; 5], Sums::default());
        for start in (0..self.len).step_by(STRIP) {
            let len = STRIP.min(self.len - start);
            let operands = self.written.iter().map(|it| &**it).chain(self.read.iter().copied());
            copies.iter_mut().zip(operands).for_each(|(copy, from)| widen_piece(copy, 1.0, &from[start..]));
            let (written, read) = copies.split_at_mut(self.written.len());
            let terms = work(&mut Span {
                len,
                written: written.iter_mut().map(|copy| &mut copy[..len]).collect(),
                read: read.iter().map(|copy| &copy[..len]).collect(),
            });
            self.written.iter_mut().zip(&copies).for_each(|(to, copy)| narrow_piece(&mut to[start..], 1.0, copy));
            sums = from_fn(|sum| sums[sum] + terms[sum]);
        }
        sums
    }
}

impl Span<'_> {
    /// Applies `entry` at each index on this thread, and sums what it returns. It uses the span up.
    pub fn pass<const W: usize, const R: usize, const S: usize>(
        &mut self,
        entry: &impl Fn(&mut [f64; W], [f64; R]) -> [f64; S],
    ) -> Sums {
        let (written, read) = (from_fn(|w| std::mem::take(&mut self.written[w])), from_fn(|r| self.read[r]));
        Chunk { len: self.len, written, read, entry }.run()
    }
}

/// A span whose operands the compiler can count.
struct Chunk<'a, F, const W: usize, const R: usize> {
    len: usize,
    written: [&'a mut [f64]; W],
    read: [&'a [f64]; R],
    entry: &'a F,
}

impl<F, const W: usize, const R: usize, const S: usize> Chunk<'_, F, W, R>
where
    F: Fn(&mut [f64; W], [f64; R]) -> [f64; S],
{
    /// Handles `N` entries from `start`, and returns their terms of each sum. All loads come before
    /// all stores, so the compiler can use SIMD without proving that the operands are apart.
    #[inline(always)]
    fn group<const N: usize>(&mut self, start: usize) -> [[f64; N]; S] {
        let (mut written, mut read, mut sums) = ([[0.0; N]; W], [[0.0; N]; R], [[0.0; N]; S]);
        for w in 0..W {
            written[w].copy_from_slice(&self.written[w][start..start + N]);
        }
        for r in 0..R {
            read[r].copy_from_slice(&self.read[r][start..start + N]);
        }
        for lane in 0..N {
            let (mut values, mut operands) = ([0.0; W], [0.0; R]);
            for w in 0..W {
                values[w] = written[w][lane];
            }
            for r in 0..R {
                operands[r] = read[r][lane];
            }
            let terms = (self.entry)(&mut values, operands);
            for w in 0..W {
                written[w][lane] = values[w];
            }
            for s in 0..S {
                sums[s][lane] = terms[s];
            }
        }
        for w in 0..W {
            self.written[w][start..start + N].copy_from_slice(&written[w]);
        }
        sums
    }

    fn run(&mut self) -> Sums {
        let mut sums = [[0.0; LANES]; S];
        let groups = self.len / LANES;
        for group in 0..groups {
            let terms = self.group::<LANES>(group * LANES);
            // Left to itself, the compiler packs unlike sums into one register.
            let (totals, terms) = (sums.as_flattened_mut(), terms.as_flattened());
            for n in 0..terms.len() / Portable::LANES {
                (Wide::load(Portable, totals, n) + Wide::load(Portable, terms, n)).store(totals, n);
            }
        }
        for index in groups * LANES..self.len {
            let terms = self.group::<1>(index);
            for s in 0..S {
                sums[s][0] += terms[s][0];
            }
        }
        totals(&sums)
    }
}

fn totals(sums: &[[f64; LANES]]) -> Sums {
    from_fn(|s| sums.get(s).map_or(0.0, |lanes| lanes.iter().sum()))
}

type PieceWork<'a> = dyn Fn(usize, &mut [f64]) + Sync + 'a;

/// Calls `work` on each piece of `piece_len` entries, with the index that the piece starts at.
pub(super) fn for_each_piece(cpu: &Cpu, piece_len: usize, to: &mut [f64], work: &PieceWork) {
    split(cpu, piece_len, 0, to, work);
}

fn split(cpu: &Cpu, piece_len: usize, start: usize, to: &mut [f64], work: &PieceWork) {
    if cpu.threads() == 1 || to.len() <= CHUNK.max(piece_len) {
        let pieces = to.chunks_mut(piece_len).enumerate();
        return pieces.for_each(|(n, piece)| work(start + n * piece_len, piece));
    }
    let middle = (to.len() / 2).next_multiple_of(piece_len);
    let (front, back) = to.split_at_mut(middle);
    cpu.join(&mut || split(cpu, piece_len, start, front, work), &mut || {
        split(cpu, piece_len, start + middle, back, work)
    });
}

pub(super) fn copy(cpu: &Cpu, to: &mut [f64], from: &[f64]) {
    // One long copy for each thread lets the system's routine stream past the cache.
    let share = to.len().div_ceil(cpu.threads()).max(CHUNK);
    for_each_piece(cpu, share, to, &|start, to| to.copy_from_slice(&from[start..][..to.len()]));
}

/// `to[i] = factor * from[i]`
pub(crate) fn widen(cpu: &Cpu, to: &mut [f64], factor: f64, from: &[f32]) {
    for_each_piece(cpu, CHUNK, to, &|start, to| widen_piece(to, factor, &from[start..]));
}

/// `to[i] = factor * from[i]`, rounded.
pub(crate) fn narrow(cpu: &Cpu, to: &mut [f32], factor: f64, from: &[f64]) {
    if to.len() <= CHUNK {
        return narrow_piece(to, factor, from);
    }
    let (front, back) = to.split_at_mut((to.len() / 2).next_multiple_of(CHUNK));
    let rest = &from[front.len()..];
    cpu.join(&mut || narrow(cpu, front, factor, from), &mut || narrow(cpu, back, factor, rest));
}

fn widen_piece(to: &mut [f64], factor: f64, from: &[f32]) {
    to.iter_mut().zip(from).for_each(|(to, &from)| *to = factor * f64::from(from));
}

fn narrow_piece(to: &mut [f32], factor: f64, from: &[f64]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = (factor * from) as f32);
}

pub(crate) fn zero(cpu: &Cpu, reals: &mut [f64]) {
    for_each_piece(cpu, CHUNK, reals, &|_, piece| piece.fill(0.0));
}

/// Transposes each batch of elements between `[lane][entry]` and `[entry][lane]`.
pub(super) fn permute(cpu: &Cpu, toward: Toward, elem_len: usize, to: &mut [f64], from: &[f64]) {
    for_each_piece(cpu, cpu.lanes() * elem_len, to, &|start, to| {
        let row_len = match toward {
            Toward::Plain => elem_len,
            Toward::Points => to.len() / elem_len,
        };
        let rows = to.len() / row_len;
        for (row, entries) in to.chunks_exact_mut(row_len).enumerate() {
            for (column, entry) in entries.iter_mut().enumerate() {
                *entry = from[start + column * rows + row];
            }
        }
    });
}
