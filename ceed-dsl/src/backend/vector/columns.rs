//! Several vectors as the columns of a matrix, in passes that read each entry once for many products.

use std::array::from_fn;

use super::{Layout, Vector};
use crate::backend::Backend;
use crate::backend::cpu::Cpu;
use crate::backend::gpu::{Gpu, Launch, argument};
use crate::error::Result;
use crate::memory;

const SOURCE: &str = include_str!("columns.hip");

// As in the source.
const THREADS: usize = 128;
const WIDE: usize = 8;
const NARROW: usize = 4;

const BLOCKS_PER_MULTIPROCESSOR: usize = 4;
/// The entries that one thread of the CPU takes at a time.
const CHUNK: usize = 1 << 13;
/// This many entries of every column stay in the cache together.
const STRIP: usize = 256;
/// The sums that run side by side.
const LANES: usize = 8;

#[repr(C)]
struct DotsTile {
    left: [u64; WIDE],
    right: [u64; NARROW],
    len: u64,
    partial_sums: u64,
}

#[repr(C)]
struct CombinationTile {
    to: [u64; WIDE],
    from: [u64; 2 * WIDE],
    factors: [[f64; 2 * WIDE]; WIDE],
    num_to: u64,
    num_from: u64,
    len: u64,
    adds: u64,
}

impl Vector {
    /// The dot product of each of `left` with each of `right`, `[right][left]`. It waits for the device once.
    pub(crate) fn dots(left: &[&Self], right: &[&Self]) -> Result<Vec<f64>> {
        let Some(first) = left.first().filter(|_| !right.is_empty()) else {
            return Ok(Vec::new());
        };
        let (left, right) = (first.plain_like("dots", left)?, first.plain_like("dots", right)?);
        match first.device.backend() {
            Backend::Cpu(cpu) => Ok(dots_on_host(cpu, &on_host(&left), &on_host(&right), 0, first.len)),
            Backend::Gpu(gpu) => dots_on_gpu(gpu, &addresses(&left), &addresses(&right), first.len),
        }
    }

    /// `to[t] = Σ factors[t][f] * from[f]`, plus the old `to[t]` if it `adds`.
    pub(crate) fn combine(to: &mut [Self], from: &[&Self], factors: &[f64], adds: bool) -> Result<()> {
        assert_eq!(factors.len(), to.len() * from.len());
        let Some(first) = from.first() else {
            return to.iter_mut().filter(|_| !adds).try_for_each(|vector| vector.fill(0.0));
        };
        let (from, mut written) = (first.plain_like("combine", from)?, Vec::new());
        for vector in to {
            first.check_like("combine", vector)?;
            vector.rearrange(Layout::Plain)?;
            written.push(vector.storage_mut()?);
        }
        match first.device.backend() {
            Backend::Cpu(cpu) => {
                let mut to: Vec<_> = written.into_iter().map(|storage| storage.host_mut()).collect();
                combine_on_host(cpu, &mut to, &on_host(&from), factors, 0, adds);
                Ok(())
            }
            Backend::Gpu(gpu) => {
                let to: Vec<_> = written.into_iter().map(|storage| storage.address_mut()).collect();
                combine_on_gpu(gpu, &to, &addresses(&from), factors, first.len, adds)
            }
        }
    }

    fn plain_like(&self, operation: &'static str, others: &[&Self]) -> Result<Vec<Self>> {
        self.device.check_double("the eigenvalue solver")?;
        let plain = |other: &&Self| self.check_like(operation, other).and_then(|()| other.rearranged(Layout::Plain));
        others.iter().map(plain).collect()
    }
}

fn on_host(vectors: &[Vector]) -> Vec<&[f64]> {
    vectors.iter().map(|vector| vector.storage.host()).collect()
}

fn addresses(vectors: &[Vector]) -> Vec<u64> {
    vectors.iter().map(|vector| vector.storage.address()).collect()
}

/// Over the entries from `start` to `end`. The tree of sums depends on the length alone.
fn dots_on_host(cpu: &Cpu, left: &[&[f64]], right: &[&[f64]], start: usize, end: usize) -> Vec<f64> {
    if end - start > CHUNK {
        let middle = start + ((end - start) / 2).next_multiple_of(CHUNK);
        let (mut front, mut back) = (Vec::new(), Vec::new());
        cpu.join(&mut || front = dots_on_host(cpu, left, right, start, middle), &mut || {
            back = dots_on_host(cpu, left, right, middle, end)
        });
        front.iter_mut().zip(back).for_each(|(sum, more)| *sum += more);
        return front;
    }
    let mut sums = vec![0.0; left.len() * right.len()];
    for first in (start..end).step_by(STRIP) {
        let strip = first..end.min(first + STRIP);
        for (sums, right) in sums.chunks_mut(left.len()).zip(right) {
            for (sum, left) in sums.iter_mut().zip(left) {
                *sum += dot(&left[strip.clone()], &right[strip.clone()]);
            }
        }
    }
    sums
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let lanes = a.iter().zip(b).fold([0.0; LANES], |sums, (a, b)| from_fn(|lane| sums[lane] + a[lane] * b[lane]));
    a_rest.iter().zip(b_rest).map(|(a, b)| a * b).chain(lanes).sum()
}

/// `to` has the entries from `start` on.
fn combine_on_host(cpu: &Cpu, to: &mut [&mut [f64]], from: &[&[f64]], factors: &[f64], start: usize, adds: bool) {
    let len = to.first().map_or(0, |first| first.len());
    if len > CHUNK {
        let half = (len / 2).next_multiple_of(CHUNK);
        let (mut front, mut back): (Vec<_>, Vec<_>) = to.iter_mut().map(|to| to.split_at_mut(half)).unzip();
        return cpu.join(&mut || combine_on_host(cpu, &mut front, from, factors, start, adds), &mut || {
            combine_on_host(cpu, &mut back, from, factors, start + half, adds)
        });
    }
    for first in (0..len).step_by(STRIP) {
        for (to, factors) in to.iter_mut().zip(factors.chunks(from.len())) {
            let to = &mut to[first..len.min(first + STRIP)];
            if !adds {
                to.fill(0.0);
            }
            for (from, factor) in from.iter().zip(factors) {
                to.iter_mut().zip(&from[start + first..]).for_each(|(sum, x)| *sum += factor * x);
            }
        }
    }
}

/// A tile that is not full repeats its first column.
fn padded<const N: usize>(columns: &[u64]) -> [u64; N] {
    from_fn(|n| *columns.get(n).unwrap_or(&columns[0]))
}

fn dots_on_gpu(gpu: &Gpu, left: &[u64], right: &[u64], len: usize) -> Result<Vec<f64>> {
    const SUMS: usize = WIDE * NARROW;
    let kernel = gpu.built_in(SOURCE, "columns_dots")?;
    let blocks = len.div_ceil(4 * THREADS).clamp(1, BLOCKS_PER_MULTIPROCESSOR * gpu.limits().multiprocessors);
    let shape = Launch { blocks, threads: THREADS, shared_bytes: SUMS * (THREADS + 1) * size_of::<f64>() };
    let across = left.len().div_ceil(WIDE);
    let mut partial: Vec<f64> = memory::zeroed(right.len().div_ceil(NARROW) * across * blocks * SUMS)?;
    let buffer = gpu.alloc(size_of_val(&partial[..]))?;
    let tiles = right.chunks(NARROW).flat_map(|right| left.chunks(WIDE).map(move |left| (left, right)));
    for (number, (left, right)) in tiles.enumerate() {
        let partial_sums = buffer.address() + (number * blocks * SUMS * size_of::<f64>()) as u64;
        let tile = DotsTile { left: padded(left), right: padded(right), len: len as u64, partial_sums };
        // SAFETY: the kernel takes a `DotsTile`, every column has `len` entries, and each block has room for its sums.
        unsafe { gpu.launch(&kernel, shape, &mut [argument(&tile)])? };
    }
    gpu.download(&buffer, &mut partial)?;
    let sum = |place: usize| {
        let (r, l) = (place / left.len(), place % left.len());
        let of_tile = &partial[(r / NARROW * across + l / WIDE) * blocks * SUMS..][..blocks * SUMS];
        of_tile.chunks(SUMS).map(|of_block| of_block[r % NARROW * WIDE + l % WIDE]).sum()
    };
    Ok((0..left.len() * right.len()).map(sum).collect())
}

fn combine_on_gpu(gpu: &Gpu, to: &[u64], from: &[u64], factors: &[f64], len: usize, adds: bool) -> Result<()> {
    let kernel = gpu.built_in(SOURCE, "columns_combine")?;
    let shape = Launch { blocks: len.div_ceil(THREADS).min(1 << 20), threads: THREADS, shared_bytes: 0 };
    let width = from.len();
    for (to, rows) in to.chunks(WIDE).zip(factors.chunks(WIDE * width)) {
        for (first, from) in (0..).step_by(2 * WIDE).zip(from.chunks(2 * WIDE)) {
            let factor = |t, f| if t < to.len() && f < from.len() { rows[t * width + first + f] } else { 0.0 };
            let tile = CombinationTile {
                to: padded(to),
                from: padded(from),
                factors: from_fn(|t| from_fn(|f| factor(t, f))),
                num_to: to.len() as u64,
                num_from: from.len() as u64,
                len: len as u64,
                adds: u64::from(adds || first > 0),
            };
            // SAFETY: the kernel takes a `CombinationTile`, and every column has `len` entries.
            unsafe { gpu.launch(&kernel, shape, &mut [argument(&tile)])? };
        }
    }
    Ok(())
}
