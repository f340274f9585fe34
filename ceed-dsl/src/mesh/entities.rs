//! Recognises the corners, edges and faces that cells share.

use super::limit::UNSET;
use crate::cell;
use crate::error::Result;
use crate::memory;

/// An entity's vertices in the one order that every cell around it agrees on.
#[derive(Clone, Copy)]
pub(crate) struct Key {
    pub vertices: [u32; 4],
    /// Which of the [`cell::symmetries`] leads from the cell's order to that one.
    pub symmetry: usize,
}

impl Key {
    #[inline(always)]
    pub fn new(cell: &[u32], entity: &[usize]) -> Self {
        let vertex = |corner: usize| cell[entity[corner]];
        // With a constant length the search below unrolls.
        match entity.len() {
            1 => Self::lowest([vertex(0)]),
            2 => Self::lowest([vertex(0), vertex(1)]),
            3 => Self::lowest([vertex(0), vertex(1), vertex(2)]),
            _ => Self::lowest([vertex(0), vertex(1), vertex(2), vertex(3)]),
        }
    }

    /// Of all the ways to list the entity, takes the one that starts with the lowest two vertices.
    #[inline(always)]
    fn lowest<const N: usize>(own: [u32; N]) -> Self {
        let orders = cell::symmetries(N);
        let vertex = |symmetry: usize, i: usize| {
            if i < N { own[orders[symmetry][i]] } else { UNSET }
        };
        let start = |&symmetry: &usize| u64::from(vertex(symmetry, 0)) << 32 | u64::from(vertex(symmetry, 1));
        let symmetry = (0..orders.len()).min_by_key(start).unwrap_or(0);
        Self { vertices: std::array::from_fn(|i| vertex(symmetry, i)), symmetry }
    }

    /// 0 or 1; two cells on opposite sides of a facet differ in it.
    pub fn side(self) -> usize {
        self.symmetry % 2
    }
}

/// A map from entities, as a short list at each vertex of those that start there.
///
/// Neighbouring cells have nearby vertices, so unlike a hash table this stays in the cache.
pub(crate) struct EntityMap<T> {
    newest: Vec<u32>,
    entries: Vec<Entry<T>>,
}

struct Entry<T> {
    others: [u32; 3],
    older: u32,
    value: T,
}

impl<T> EntityMap<T> {
    pub fn new(num_vertices: usize) -> Result<Self> {
        Ok(Self { newest: memory::filled(num_vertices, UNSET)?, entries: Vec::new() })
    }

    #[inline]
    fn find(&self, key: Key) -> Option<usize> {
        let [first, others @ ..] = key.vertices;
        let mut place = *self.newest.get(first as usize)? as usize;
        while self.entries.get(place)?.others != others {
            place = self.entries[place].older as usize;
        }
        Some(place)
    }

    pub fn get(&self, key: Key) -> Option<&T> {
        self.find(key).map(|place| &self.entries[place].value)
    }

    #[inline]
    pub fn get_or_insert(&mut self, key: Key, value: T) -> Result<&mut T> {
        let place = self.find(key).unwrap_or(self.entries.len());
        if place == self.entries.len() {
            let [first, others @ ..] = key.vertices;
            let older = std::mem::replace(&mut self.newest[first as usize], place as u32);
            memory::reserve(&mut self.entries, 1)?;
            self.entries.push(Entry { others, older, value });
        }
        Ok(&mut self.entries[place].value)
    }

    /// In the order of insertion.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().map(|entry| &entry.value)
    }
}
