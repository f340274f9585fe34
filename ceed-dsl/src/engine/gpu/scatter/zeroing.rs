//! Plans which blocks of a launch zero which part of the output, as `zeroing.hip` describes.

use std::cell::Cell;

use super::pair_numbering::SLICE;
use super::zeroing_order::{PIECE, ZeroingOrder};
use crate::backend::gpu::{Buffer, Gpu};
use crate::engine::gpu::arguments::ZeroingArgs;
use crate::engine::gpu::threads::ElementThreads;
use crate::{Precision, Restriction, Result, memory};

/// As in the kernel.
const COUNTER_BYTES: usize = 128;
/// The most groups that a block waits for. Each takes one of its threads.
const MAX_WINDOW: usize = 16;
/// Clearing the counters takes a few microseconds, so it is done for this many launches at once.
const LAUNCHES_PER_CLEARING: usize = 16;
/// What makes a zeroing block worth its start.
const LEAST_CHUNK_BYTES: usize = 16384;

/// The blocks of a launch that have elements.
#[derive(Clone, Copy)]
pub(in crate::engine::gpu) struct Blocks {
    pub threads: ElementThreads,
    pub elems_per_block: usize,
    /// Whether few of them fit a multiprocessor at once.
    pub are_few: bool,
}

/// A deterministic operator's [extra pairs](super::pair_numbering), which are zeroed with their nodes.
pub(in crate::engine::gpu) struct Extras<'a> {
    pub address: u64,
    pub slice_starts: &'a [u32],
}

pub(in crate::engine::gpu) struct Zeroing {
    args: ZeroingArgs,
    /// For each of several launches, the counters and then the claims.
    done: Buffer,
    bytes_per_launch: usize,
    /// How much of `done` has been used since it was cleared.
    used_bytes: Cell<usize>,
    _pieces: Buffer,
    /// The blocks that the launch has beside those with elements: one for each chunk, and any that fill the last period.
    pub blocks: usize,
}

impl Zeroing {
    /// None if the output is so small that it stays in the cache anyway, if the elements reach
    /// so far ahead that the zeros would not, or if too few blocks would zero it to fill the card.
    pub fn new(
        gpu: &Gpu,
        precision: Precision,
        output: &Restriction,
        extras: Option<Extras<'_>>,
        Blocks { threads, elems_per_block, are_few }: Blocks,
        has_input: bool,
    ) -> Result<Option<Self>> {
        let limits = gpu.limits();
        let cache_len = limits.cache_bytes / precision.bytes();
        let num_extras = extras.as_ref().and_then(|extras| extras.slice_starts.last()).map_or(0, |&end| end as usize);
        let len = output.l_size() + num_extras * output.num_comp();
        // Pairs gain sooner, since their second launch would have to clear them.
        let least_len = cache_len / if extras.is_some() { 4 } else { 2 };
        if !output.fills_vector()
            || len <= least_len
            || output.num_elem() == 0
            || threads.count * elems_per_block < MAX_WINDOW
        {
            return Ok(None);
        }
        let at = output.addressing();
        let segment_len = at.num_nodes * at.node_stride;
        let segments = output.l_size() / segment_len;
        let blocks = output.num_elem().div_ceil(elems_per_block);
        // Where few blocks fit at once, a zeroing one should seldom take a place.
        let least_chunk = if are_few { 4 } else { 1 } * LEAST_CHUNK_BYTES / precision.bytes();
        let period = (least_chunk * blocks).div_ceil(len).next_power_of_two().max(8);
        let num_periods = blocks.div_ceil(period - 1);
        if num_periods < limits.multiprocessors {
            return Ok(None);
        }
        let order = ZeroingOrder::new(output, (period - 1) * elems_per_block)?;
        // Rounded up to whole pieces, the chunks would run further and further ahead of the elements.
        let chunk_len = (order.pieces().len() * PIECE).div_ceil(num_periods);
        let (ahead, behind) = order.reach(chunk_len);
        let group = (ahead + behind).div_ceil(MAX_WINDOW - 2).next_power_of_two();
        let reach = ahead + group - 1;
        // With less slack, blocks wait for their zeros; with more, the zeros are evicted. Blocks with no
        // input to gather need theirs sooner.
        let slack = cache_len / if has_input { 32 } else { 16 };
        let zeroed_per_block = len.div_ceil(num_periods);
        let lead = reach + slack.div_ceil(zeroed_per_block);
        if lead * zeroed_per_block > cache_len / 2 {
            return Ok(None);
        }
        let counter_bytes = (lead + num_periods).div_ceil(group) * COUNTER_BYTES;
        let bytes_per_launch =
            (counter_bytes + (lead + num_periods) * size_of::<u32>()).next_multiple_of(COUNTER_BYTES);
        // An application may capture a launch on its own stream, and replay it.
        let launches = if gpu.is_on_users_stream() { 1 } else { LAUNCHES_PER_CLEARING };
        let done = gpu.alloc(launches * bytes_per_launch)?;
        let words_of = |piece: usize| {
            let first_extras = extras.iter().flat_map(move |Extras { slice_starts, .. }| {
                let slices = [piece, piece + 1].map(|piece| (piece * PIECE).div_ceil(SLICE * at.node_stride));
                slices.map(|slice| slice_starts[slice.min(slice_starts.len() - 1)] as usize * at.node_stride)
            });
            [piece * PIECE].into_iter().chain(first_extras).map(|word| word as u64)
        };
        // The last chunks lie past the end of the output.
        let pieces = order.pieces().chain(order.pieces().len()..((lead + num_periods) * chunk_len).div_ceil(PIECE));
        let pieces = gpu.upload(&memory::collect(pieces.flat_map(words_of))?)?;
        Ok(Some(Self {
            args: ZeroingArgs {
                vector: 0,
                done: done.address(),
                claims: done.address() + counter_bytes as u64,
                segment_len: segment_len as u64,
                extras: extras.map_or(0, |extras| extras.address),
                pieces: pieces.address(),
                extras_segment_len: (num_extras * at.node_stride) as u64,
                segments: segments as u32,
                chunk_len: chunk_len as u32,
                lead: lead as u32,
                period_shift: period.ilog2(),
                group_shift: group.ilog2(),
                reach: reach as u32,
                window: ((ahead + behind).div_ceil(group) + 1) as u32,
            },
            bytes_per_launch,
            used_bytes: Cell::new(done.bytes()),
            done,
            _pieces: pieces,
            blocks: lead + num_periods * period - blocks,
        }))
    }

    /// Readies the next launch to zero the output at `vector`. No other may come in between.
    pub fn start(&self, gpu: &Gpu, vector: u64) -> Result<ZeroingArgs> {
        if self.used_bytes.get() == self.done.bytes() {
            gpu.zero(&self.done)?;
            self.used_bytes.set(0);
        }
        let used = self.used_bytes.replace(self.used_bytes.get() + self.bytes_per_launch) as u64;
        Ok(ZeroingArgs { vector, done: self.args.done + used, claims: self.args.claims + used, ..self.args })
    }
}
