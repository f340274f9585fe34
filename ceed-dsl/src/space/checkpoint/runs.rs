//! Which stretches of a stored array each rank has, and their way to and from rank 0.

use std::ops::Range;

use crate::error::Result;
use crate::{Ranks, memory};

/// The reals that pass through rank 0 at a time.
const CHUNK: u64 = 1 << 18;

/// The ranks' stretches fill the array, and do not overlap.
#[derive(Default)]
pub(super) struct Runs {
    /// Ascending.
    pub own: Vec<Range<u64>>,
    pub total: u64,
}

impl Runs {
    /// The places of this rank's entries in the array.
    pub fn places(&self) -> impl Iterator<Item = u64> {
        self.own.iter().cloned().flatten()
    }

    pub fn own_len(&self) -> usize {
        self.own.iter().map(|run| (run.end - run.start) as usize).sum()
    }

    /// Puts another array after this one, with `width` entries for each that it has.
    pub fn append(&mut self, more: &Self, width: usize) -> Result<()> {
        let place = |place: u64| self.total + place * width as u64;
        memory::reserve(&mut self.own, more.own.len())?;
        self.own.extend(more.own.iter().map(|run| place(run.start)..place(run.end)));
        self.total = place(more.total);
        Ok(())
    }

    /// Hands rank 0 the whole array in pieces, from the `values` that each rank has at its places. Collective.
    pub fn gather(&self, ranks: &Ranks, mut values: &[f64], write: &mut dyn FnMut(&[f64])) -> Result<()> {
        let mut buffer = ranks.agree(self.buffer(ranks))?;
        for chunk in self.chunks() {
            let ends = ranks.agree(self.ends_within(&chunk))?;
            let own = values.split_off(..num_places(&ends)).expect("there is a value for each place");
            let own = ranks.agree(memory::copied(bytemuck::cast_slice(own)))?;
            for (ends, reals) in to_first(ranks, ends)?.iter().zip(to_first(ranks, own)?) {
                places(ends).zip(reals).for_each(|(place, bits)| buffer[place] = f64::from_bits(bits));
            }
            if ranks.rank() == 0 {
                write(&buffer[..(chunk.end - chunk.start) as usize]);
            }
        }
        Ok(())
    }

    /// The reverse of [`gather`](Self::gather). Collective.
    pub fn scatter(&self, ranks: &Ranks, read: &mut dyn FnMut(&mut [f64])) -> Result<Vec<f64>> {
        let mut buffer = ranks.agree(self.buffer(ranks))?;
        let mut values = ranks.agree(memory::with_capacity(self.own_len()))?;
        for chunk in self.chunks() {
            let ends = to_first(ranks, ranks.agree(self.ends_within(&chunk))?)?;
            if ranks.rank() == 0 {
                read(&mut buffer[..(chunk.end - chunk.start) as usize]);
            }
            let answer = |ends: &Vec<u64>| {
                let mut answer = memory::with_capacity(num_places(ends))?;
                answer.extend(places(ends).map(|place| buffer[place].to_bits()));
                Ok(answer)
            };
            let answers = ranks.all_to_all(ranks.agree(ends.iter().map(answer).collect::<Result<_>>())?)?;
            values.extend(answers[0].iter().copied().map(f64::from_bits));
        }
        Ok(values)
    }

    fn buffer(&self, ranks: &Ranks) -> Result<Vec<f64>> {
        memory::zeroed(if ranks.rank() == 0 { self.total.min(CHUNK) as usize } else { 0 })
    }

    fn chunks(&self) -> impl Iterator<Item = Range<u64>> {
        (0..self.total.div_ceil(CHUNK)).map(|n| n * CHUNK..self.total.min((n + 1) * CHUNK))
    }

    /// The two ends of each of this rank's stretches in a chunk, counted from its start.
    fn ends_within(&self, chunk: &Range<u64>) -> Result<Vec<u64>> {
        let rest = &self.own[self.own.partition_point(|run| run.end <= chunk.start)..];
        let ends = rest.iter().take_while(|run| run.start < chunk.end).flat_map(|run| [run.start, run.end]);
        memory::collect(ends.map(|end| end.clamp(chunk.start, chunk.end) - chunk.start))
    }
}

fn num_places(ends: &[u64]) -> usize {
    ends.chunks(2).map(|ends| (ends[1] - ends[0]) as usize).sum()
}

fn places(ends: &[u64]) -> impl Iterator<Item = usize> {
    ends.chunks(2).flat_map(|ends| ends[0] as usize..ends[1] as usize)
}

/// Every rank's list on rank 0, and empty ones on the others. Collective.
pub(super) fn to_first(ranks: &Ranks, own: Vec<u64>) -> Result<Vec<Vec<u64>>> {
    let mut outgoing = vec![Vec::new(); ranks.size()];
    outgoing[0] = own;
    ranks.all_to_all(outgoing)
}
