//! What it takes to agree on an order of things that are spread over the ranks.

use super::{Halo, Ranks};
use crate::error::Result;
use crate::{memory, sort};

impl Halo {
    /// Gives every rank's copy of an entry the least of them all. Collective.
    pub(crate) fn least_on_host(&self, values: &mut [u64]) -> Result<()> {
        for is_to_owners in [true, false] {
            let mut outgoing = vec![Vec::new(); self.ranks().size()];
            let packed = self.links().iter().try_for_each(|link| {
                let places = if is_to_owners { &link.ghosts } else { &link.owned };
                memory::collect(places.iter().map(|&place| values[place])).map(|list| outgoing[link.rank] = list)
            });
            self.ranks().agree(packed)?;
            let incoming = self.ranks().all_to_all(outgoing)?;
            for link in self.links() {
                let places = if is_to_owners { &link.owned } else { &link.ghosts };
                for (&place, &value) in places.iter().zip(&incoming[link.rank]) {
                    values[place] = values[place].min(value);
                }
            }
        }
        Ok(())
    }
}

impl Ranks {
    /// Lays the items of all ranks end to end, by their keys. Each is a key and a length, and a rank's own ascend.
    /// Returns where each of those starts, and where the last of all ends. Collective.
    pub(crate) fn starts_by_key(&self, items: &[[u64; 2]]) -> Result<(Vec<u64>, u64)> {
        // Each rank sorts one range of the keys.
        let greatest = self.all_gather(vec![items.last().map_or(0, |item| item[0])])?.concat();
        let width = greatest.into_iter().fold(0, u64::max) / self.size() as u64 + 1;
        let below = |rank: usize| items.partition_point(|item| item[0] / width < rank as u64);
        let outgoing = (0..self.size()).map(|rank| memory::copied(items[below(rank)..below(rank + 1)].as_flattened()));
        let lists = self.all_to_all(self.agree(outgoing.collect::<Result<_>>())?)?;

        let totals = self.all_gather(vec![lists.iter().flatten().skip(1).step_by(2).sum()])?.concat();
        let answer = || -> Result<_> {
            let items = |rank: usize| lists[rank].as_chunks().0.iter().map(move |&[key, len]| (key, len, rank));
            let mut all = memory::collect((0..self.size()).flat_map(items))?;
            sort::by_key(&mut all, |item| item.0)?;
            let mut starts =
                lists.iter().map(|list| memory::with_capacity(list.len() / 2)).collect::<Result<Vec<_>>>()?;
            let mut start: u64 = totals[..self.rank()].iter().sum();
            for (_, len, rank) in all {
                starts[rank].push(start);
                start += len;
            }
            Ok(starts)
        };
        let starts = self.all_to_all(self.agree(answer())?)?;
        Ok((self.agree(memory::collect(starts.into_iter().flatten()))?, totals.iter().sum()))
    }
}
