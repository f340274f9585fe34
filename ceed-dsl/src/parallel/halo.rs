//! Which entries of a rank's vector other ranks hold too.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::rendezvous::{self, Link};
use super::{Exchange, Ranks};
use crate::backend::gpu::lock;
use crate::error::{DeviceError, RanksError, Result};
use crate::{Device, Vector, memory};

/// How vectors are spread over [`Ranks`]. Clones are cheap.
///
/// A rank's vector has every entry that its elements touch. One that several ranks have is *owned*
/// by one of them, and is a *ghost* on the others. A distributed operator ignores the ghosts of its
/// input and leaves those of its output zero, so a sum over the ranks counts each unknown once.
///
/// ```
/// # use ceed_dsl::{Halo, Ranks};
/// # let ranks = Ranks::default();
/// // Each rank has ten intervals of a line, and may share the nodes at its two ends.
/// let first = 10 * ranks.rank() as u64;
/// let halo = Halo::new(&ranks, 11, &[(0, first), (10, first + 10)])?;
/// assert_eq!(halo.global_len()?, 10 * ranks.size() as u64 + 1);
/// # Ok::<(), ceed_dsl::Error>(())
/// ```
#[derive(Clone)]
pub struct Halo(Arc<Pattern>);

struct Pattern {
    ranks: Ranks,
    len: usize,
    links: Vec<Link>,
    /// The global number at each place that is in a link.
    numbers: HashMap<usize, u64>,
    /// One for each device that has been used.
    exchanges: Mutex<Vec<Exchange>>,
    /// Those of the ranges that have been asked for, so that blocks of different operators can be summed.
    of_ranges: Mutex<Vec<(Range<usize>, Halo)>>,
}

impl Halo {
    /// For vectors of `len` entries, with owners of the library's choice. Collective.
    ///
    /// `shared` has the place and the global number of each entry that another rank may have too.
    /// Listing others does no harm. The numbers need not be consecutive.
    pub fn new(ranks: &Ranks, len: usize, shared: &[(usize, u64)]) -> Result<Self> {
        let places = ranks.agree(rendezvous::places(len, shared))?;
        Self::link(ranks, len, &places, rendezvous::elect_owners(ranks, shared)?)
    }

    /// With the application's own owners. Collective.
    ///
    /// `numbers` has the global number of every entry. `ghosts` has the place and the owner of each
    /// that this rank does not own.
    pub fn with_ghosts(ranks: &Ranks, numbers: &[u64], ghosts: &[(usize, usize)]) -> Result<Self> {
        let (len, size) = (numbers.len(), ranks.size());
        let check = || -> Result<_> {
            let (mut wanted, mut listed) = (vec![Vec::new(); size], Vec::new());
            for &(index, rank) in ghosts {
                let number = *numbers.get(index).ok_or(DeviceError::IndexOutOfRange { index, len })?;
                wanted.get_mut(rank).ok_or(RanksError::NoSuchRank { rank, size })?.push(number);
                listed.push((index, number));
            }
            rendezvous::places(len, &listed)?;
            let all: Vec<_> = numbers.iter().copied().enumerate().collect();
            Ok((rendezvous::places(len, &all)?, wanted))
        };
        let (places, wanted) = ranks.agree(check())?;
        Self::link(ranks, len, &places, wanted)
    }

    /// For vectors of which no rank shares anything.
    pub(crate) fn without_ghosts(ranks: &Ranks, len: usize) -> Self {
        Self::of(ranks, len, Vec::new(), &|_| 0)
    }

    fn link(ranks: &Ranks, len: usize, places: &HashMap<u64, usize>, wanted: Vec<Vec<u64>>) -> Result<Self> {
        let links = ranks.agree(rendezvous::links(ranks, places, wanted))?;
        let numbers: HashMap<_, _> = places.iter().map(|(&number, &index)| (index, number)).collect();
        Ok(Self::of(ranks, len, links, &|index| numbers[&index]))
    }

    fn of(ranks: &Ranks, len: usize, links: Vec<Link>, number: &dyn Fn(usize) -> u64) -> Self {
        let linked = links.iter().flat_map(|link| link.owned.iter().chain(&link.ghosts));
        Self(Arc::new(Pattern {
            ranks: ranks.clone(),
            len,
            numbers: linked.map(|&index| (index, number(index))).collect(),
            links,
            exchanges: Mutex::default(),
            of_ranges: Mutex::default(),
        }))
    }

    /// The halo of the vector that has only the entries `kept`, which ascend. The ranks that share
    /// an entry must all keep it, or all drop it.
    pub(crate) fn of_entries(&self, kept: &[usize]) -> Self {
        let select = |places: &[usize]| places.iter().filter_map(|index| kept.binary_search(index).ok()).collect();
        let link = |link: &Link| Link { rank: link.rank, owned: select(&link.owned), ghosts: select(&link.ghosts) };
        let links = self.0.links.iter().map(link).collect();
        Self::of(self.ranks(), kept.len(), links, &|index| self.0.numbers[&kept[index]])
    }

    /// The same for the entries in `range`. Each call with that range gives a clone of one halo.
    pub(crate) fn of_range(&self, range: &Range<usize>) -> Result<Self> {
        let mut known = lock(&self.0.of_ranges);
        if let Some((_, halo)) = known.iter().find(|(known, _)| known == range) {
            return Ok(halo.clone());
        }
        let halo = self.of_entries(&memory::collect(range.clone())?);
        known.push((range.clone(), halo.clone()));
        Ok(halo)
    }

    /// The ranks that the vectors are spread over.
    pub fn ranks(&self) -> &Ranks {
        &self.0.ranks
    }

    /// The length of this rank's vectors, ghosts included.
    pub fn local_len(&self) -> usize {
        self.0.len
    }

    /// The number of unknowns on all ranks together. Collective.
    pub fn global_len(&self) -> Result<u64> {
        let owned = self.0.len - self.ghosts().count();
        Ok(self.ranks().all_gather(vec![owned as u64])?.iter().flatten().sum())
    }

    /// The places of this rank's ghosts.
    pub fn ghosts(&self) -> impl Iterator<Item = usize> {
        self.0.links.iter().flat_map(|link| link.ghosts.iter().copied())
    }

    /// The places that other ranks hold too. One comes again for each further rank that has it as a ghost.
    pub(crate) fn shared(&self) -> impl Iterator<Item = usize> {
        self.0.links.iter().flat_map(|link| link.owned.iter().chain(&link.ghosts).copied())
    }

    /// What this rank sends in one apply of an operator. It receives as much.
    pub fn bytes_per_apply(&self) -> usize {
        let reals = self.0.links.iter().map(|link| link.owned.len() + link.ghosts.len());
        reals.sum::<usize>() * size_of::<f64>()
    }

    /// Gives each ghost its owner's value. Collective.
    pub fn update_ghosts(&self, vector: &mut Vector) -> Result<()> {
        self.with_exchange_for("update_ghosts", vector, &mut |exchange, vector| {
            exchange.send_to_ghosts(vector, &mut || Ok(()))?;
            exchange.unpack_ghosts(vector)
        })
    }

    /// Adds each ghost to its owner's entry, and sets it to zero. Collective.
    ///
    /// That makes a distributed vector of what the ranks' elements have each summed.
    pub fn sum_to_owners(&self, vector: &mut Vector) -> Result<()> {
        self.with_exchange_for("sum_to_owners", vector, &mut |exchange, vector| {
            exchange.sum_to_owners(vector, &mut |_| Ok(()))
        })
    }

    /// Gives every rank's copy of an entry the sum of them all. Collective.
    pub fn sum_on_host(&self, values: &mut [f64]) -> Result<()> {
        let mut vector = Vector::from_slice(&Device::cpu_with_threads(1)?, values)?;
        self.sum_to_owners(&mut vector)?;
        self.update_ghosts(&mut vector)?;
        vector.copy_to_slice(values)
    }

    /// Sets the ghosts to zero.
    pub fn clear_ghosts(&self, vector: &mut Vector) -> Result<()> {
        self.with_exchange_for("clear_ghosts", vector, &mut |exchange, vector| exchange.clear_ghosts(vector))
    }

    fn with_exchange_for(
        &self,
        operation: &'static str,
        vector: &mut Vector,
        work: &mut dyn FnMut(&mut Exchange, &mut Vector) -> Result<()>,
    ) -> Result<()> {
        let (expected, found) = (self.0.len, vector.len());
        if found != expected {
            return Err(DeviceError::LengthMismatch { operation, expected, found }.into());
        } else if self.0.links.is_empty() {
            return Ok(());
        }
        self.with_exchange(&vector.device().clone(), &mut |exchange| work(exchange, vector))
    }

    pub(crate) fn with_exchange(
        &self,
        device: &Device,
        work: &mut dyn FnMut(&mut Exchange) -> Result<()>,
    ) -> Result<()> {
        let mut exchanges = lock(&self.0.exchanges);
        let known = exchanges.iter().position(|exchange| exchange.device().backend() == device.backend());
        let place = known.unwrap_or(exchanges.len());
        if known.is_none() {
            exchanges.push(Exchange::between(self.ranks(), device, [self.0.len; 2], &self.0.links)?);
        }
        work(&mut exchanges[place])
    }

    /// Whether this rank shares no entry with another.
    pub(crate) fn is_isolated(&self) -> bool {
        self.0.links.is_empty()
    }

    pub(super) fn links(&self) -> &[Link] {
        &self.0.links
    }

    /// The global number of an entry that another rank has too.
    pub(crate) fn number(&self, index: usize) -> Option<u64> {
        self.0.numbers.get(&index).copied()
    }

    /// Whether both are clones of one value.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Halo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (ghosts, len) = (self.ghosts().count(), self.0.len);
        write!(f, "Halo({ghosts} ghosts among {len} entries, {:?})", self.ranks())
    }
}
