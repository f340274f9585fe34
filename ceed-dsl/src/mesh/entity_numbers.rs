//! Gives global numbers to the corners, edges and faces that several ranks have.

use std::collections::HashMap;

use crate::Ranks;
use crate::error::Result;

/// A corner, an edge or a face, by its vertices' global numbers in the order that all agree on.
pub(crate) type Entity = [u64; 4];

/// The rank that an entity's first vertex hashes to.
pub(super) fn home(entity: &Entity, ranks: &Ranks) -> usize {
    (entity[0].wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize % ranks.size()
}

/// For each entity, a number that is the same on all ranks; none if no other rank lists it. Its [`home`] hands it out.
/// Collective.
pub(crate) fn number_entities<'a>(
    ranks: &Ranks,
    entities: impl Iterator<Item = &'a Entity> + Clone,
) -> Result<Vec<Option<u64>>> {
    const ALONE: u64 = u64::MAX;
    let home = |entity: &Entity| home(entity, ranks);
    let mut asked = vec![Vec::new(); ranks.size()];
    entities.clone().for_each(|entity| asked[home(entity)].extend(entity));
    let (lists, mut known) = (ranks.all_to_all(asked)?, HashMap::<Entity, u64>::new());
    for (place, entity) in lists.iter().flat_map(|list| list.as_chunks().0).enumerate() {
        known
            .entry(*entity)
            .and_modify(|number| *number = (place * ranks.size() + ranks.rank()) as u64)
            .or_insert(ALONE);
    }
    let answers = lists.iter().map(|list| list.as_chunks().0.iter().map(|entity| known[entity]).collect());
    let mut answers: Vec<_> = ranks.all_to_all(answers.collect())?.into_iter().map(Vec::into_iter).collect();
    Ok(entities.map(|entity| answers[home(entity)].next().filter(|&number| number != ALONE)).collect())
}
