//! Vector operations on the CPU.

use std::array::from_fn;

use super::layout::Toward;
use crate::backend::cpu::Cpu;
use crate::simd::{Portable, Simd, Wide};

/// The entries that one thread takes at a time. Fewer are not worth a hand-over.
const CHUNK: usize = 1 << 14;
/// The sums that run side by side in a chunk. Memory sets the pace, so the narrowest SIMD will do.
const LANES: usize = 8;

/// Applies `entry` at each of `len` indices, and sums what it returns.
pub(super) fn pass<const W: usize, const R: usize, const S: usize>(
    cpu: &Cpu,
    len: usize,
    written: [&mut [f64]; W],
    read: [&[f64]; R],
    entry: &(impl Fn(&mut [f64; W], [f64; R]) -> [f64; S] + Sync),
) -> [f64; S] {
    let mut span = Span { len, written, read, entry };
    span.run(cpu)
}

/// The same range of each operand.
struct Span<'a, F, const W: usize, const R: usize> {
    len: usize,
    written: [&'a mut [f64]; W],
    read: [&'a [f64]; R],
    entry: &'a F,
}

impl<F, const W: usize, const R: usize, const S: usize> Span<'_, F, W, R>
where
    F: Fn(&mut [f64; W], [f64; R]) -> [f64; S] + Sync,
{
    /// Halves the range down to chunks. The tree of sums depends on the length alone.
    fn run(&mut self, cpu: &Cpu) -> [f64; S] {
        if self.len <= CHUNK {
            return self.run_chunk();
        }
        let len = (self.len / 2).next_multiple_of(CHUNK);
        let inside = "every operand has the span's length";
        let mut front = Span {
            len,
            written: self.written.each_mut().map(|s| s.split_off_mut(..len).expect(inside)),
            read: self.read.each_mut().map(|s| s.split_off(..len).expect(inside)),
            entry: self.entry,
        };
        self.len -= len;
        let (mut first, mut second) = ([0.0; S], [0.0; S]);
        cpu.join(&mut || first = front.run(cpu), &mut || second = self.run(cpu));
        from_fn(|sum| first[sum] + second[sum])
    }

    /// Handles `N` entries from `start`, and returns their terms of each sum. All loads come before
    /// all stores, so the compiler can use SIMD without proving that the operands are apart.
    #[inline(always)]
    fn group<const N: usize>(&mut self, start: usize) -> [[f64; N]; S] {
        let load = |slice: &[f64]| <[f64; N]>::try_from(&slice[start..start + N]).unwrap();
        let mut written: [[f64; N]; W] = from_fn(|w| load(self.written[w]));
        let read: [[f64; N]; R] = from_fn(|r| load(self.read[r]));
        let mut sums = [[0.0; N]; S];
        for lane in 0..N {
            let mut values = from_fn(|w| written[w][lane]);
            let terms = (self.entry)(&mut values, from_fn(|r| read[r][lane]));
            (0..W).for_each(|w| written[w][lane] = values[w]);
            (0..S).for_each(|s| sums[s][lane] = terms[s]);
        }
        for (slice, values) in self.written.iter_mut().zip(&written) {
            slice[start..start + N].copy_from_slice(values);
        }
        sums
    }

    fn run_chunk(&mut self) -> [f64; S] {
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
            (0..S).for_each(|s| sums[s][0] += terms[s][0]);
        }
        sums.map(|lanes| lanes.iter().sum())
    }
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
