//! Finds each shared entry's owner, and tells each owner who needs its entries.

use std::collections::HashMap;

use super::Ranks;
use crate::error::{DeviceError, RanksError, Result};
use crate::memory;

/// What this rank and one other send each other, in an order that both agree on.
#[derive(Clone)]
pub(super) struct Link {
    pub rank: usize,
    /// This rank's entries that are ghosts there.
    pub owned: Vec<usize>,
    /// Its entries that are ghosts here.
    pub ghosts: Vec<usize>,
}

/// The place of each global number.
pub(super) fn places(len: usize, entries: &[(usize, u64)]) -> Result<HashMap<u64, usize>> {
    let (mut places, mut is_listed) = (HashMap::new(), memory::zeroed::<bool>(len)?);
    for &(index, number) in entries {
        let is_listed = is_listed.get_mut(index).ok_or(DeviceError::IndexOutOfRange { index, len })?;
        if std::mem::replace(is_listed, true) {
            return Err(DeviceError::RepeatedIndex { index }.into());
        } else if places.insert(number, index).is_some() {
            let cause = "is listed twice on one rank";
            return Err(RanksError::Entry { number, cause }.into());
        }
    }
    Ok(places)
}

/// For each rank, the numbers among `entries` that it owns and this one does not.
///
/// All who list a number tell the rank that it hashes to, which names the lowest of them.
pub(super) fn elect_owners(ranks: &Ranks, entries: &[(usize, u64)]) -> Result<Vec<Vec<u64>>> {
    let mut asked = vec![Vec::new(); ranks.size()];
    for &(_, number) in entries {
        let mixed = number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        asked[mixed as usize % ranks.size()].push(number);
    }
    let (mut lists, mut lowest) = (ranks.all_to_all(asked.clone())?, HashMap::new());
    for (rank, numbers) in lists.iter_mut().enumerate() {
        for number in numbers {
            *number = *lowest.entry(*number).or_insert(rank) as u64;
        }
    }
    let mut wanted = vec![Vec::new(); ranks.size()];
    for (numbers, owners) in asked.iter().zip(ranks.all_to_all(lists)?) {
        for (&number, owner) in numbers.iter().zip(owners) {
            wanted[owner as usize].push(number);
        }
    }
    wanted[ranks.rank()].clear();
    Ok(wanted)
}

/// The links of a rank that has ghosts of the numbers `wanted[r]` of each rank `r`.
pub(super) fn links(ranks: &Ranks, places: &HashMap<u64, usize>, wanted: Vec<Vec<u64>>) -> Result<Vec<Link>> {
    let asked = ranks.all_to_all(wanted.clone())?;
    let mut owned = places.clone();
    for number in wanted.iter().flatten() {
        owned.remove(number);
    }
    let mut links = Vec::new();
    for (rank, (asked, wanted)) in asked.iter().zip(&wanted).enumerate() {
        if asked.is_empty() && wanted.is_empty() {
            continue;
        }
        let ghosts = wanted.iter().map(|number| places[number]).collect();
        let mut link = Link { rank, owned: Vec::new(), ghosts };
        for &number in asked {
            let cause = "is a ghost of a rank that does not own it";
            link.owned.push(*owned.get(&number).ok_or(RanksError::Entry { number, cause })?);
        }
        links.push(link);
    }
    Ok(links)
}
