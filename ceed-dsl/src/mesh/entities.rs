//! Recognises the corners, edges and faces that cells share.

use super::reference;
use super::storage::{self, UNSET};
use crate::error::MeshError;

/// An entity's vertices in the one order that every cell around it agrees on.
#[derive(Clone, Copy)]
pub(super) struct Key {
    vertices: [u32; 4],
    /// Which of the [`reference::symmetries`] leads from the cell's order to that one.
    pub symmetry: usize,
}

impl Key {
    /// Of all the ways to list the entity, takes the one that starts with the lowest two vertices.
    #[inline]
    pub fn new(cell: &[u32], entity: &[usize]) -> Self {
        let mut own = [UNSET; 4];
        for (vertex, &corner) in own.iter_mut().zip(entity) {
            *vertex = cell[corner];
        }
        if entity.len() <= 2 {
            let vertices = [own[0].min(own[1]), own[0].max(own[1]), UNSET, UNSET];
            return Self {
                vertices,
                symmetry: usize::from(own[0] > own[1]),
            };
        }
        let orders = reference::symmetries(entity.len());
        let start = |order: &[usize]| u64::from(own[order[0]]) << 32 | u64::from(own[order[1]]);
        let symmetry = (0..orders.len())
            .min_by_key(|&i| start(orders[i]))
            .unwrap_or(0);
        let mut vertices = [UNSET; 4];
        for (vertex, &corner) in vertices.iter_mut().zip(orders[symmetry]) {
            *vertex = own[corner];
        }
        Self { vertices, symmetry }
    }

    /// 0 or 1; two cells on opposite sides of a facet differ in it.
    pub fn side(self) -> usize {
        self.symmetry % 2
    }
}

/// A map from entities, as a short list at each vertex of those that start there.
///
/// Neighbouring cells have nearby vertices, so unlike a hash table this stays in the cache.
pub(super) struct EntityMap<T> {
    newest: Vec<u32>,
    entries: Vec<Entry<T>>,
}

struct Entry<T> {
    others: [u32; 3],
    older: u32,
    value: T,
}

impl<T> EntityMap<T> {
    pub fn new(num_vertices: usize) -> Result<Self, MeshError> {
        Ok(Self {
            newest: storage::filled(num_vertices, UNSET)?,
            entries: Vec::new(),
        })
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
    pub fn get_or_insert(&mut self, key: Key, value: T) -> Result<&mut T, MeshError> {
        let place = self.find(key).unwrap_or(self.entries.len());
        if place == self.entries.len() {
            let [first, others @ ..] = key.vertices;
            let older = std::mem::replace(&mut self.newest[first as usize], place as u32);
            storage::reserve(&mut self.entries, 1)?;
            self.entries.push(Entry {
                others,
                older,
                value,
            });
        }
        Ok(&mut self.entries[place].value)
    }

    /// In the order of insertion.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().map(|entry| &entry.value)
    }
}
