//! Which nodes lie on each entity of the geometry that was meshed.

use std::collections::HashMap;
use std::ops::Range;

use crate::error::Result;
use crate::memory;
use crate::mesh::listing::Listing;

/// A dimension and a tag.
pub(super) type Entity = (usize, i32);

#[derive(Default)]
pub(super) struct Model {
    /// MSH 4 lists the entities around each one, and its nodes in blocks.
    pub boundaries: HashMap<Entity, Vec<i32>>,
    pub node_blocks: HashMap<Entity, Vec<Range<usize>>>,
    /// MSH 2.2 labels each element. These are runs of them, each in one batch.
    element_runs: Vec<(Entity, usize, Range<usize>)>,
}

impl Model {
    pub fn add_element(&mut self, entity: Entity, batch: usize, element: usize) -> Result<()> {
        match self.element_runs.last_mut() {
            Some((last, of_batch, run)) if (*last, *of_batch, run.end) == (entity, batch, element) => run.end += 1,
            _ => {
                memory::reserve(&mut self.element_runs, 1)?;
                self.element_runs.push((entity, batch, element..element + 1));
            }
        }
        Ok(())
    }

    /// The tags of the nodes on an entity and its rim, some more than once. The `listing` must be as it was read.
    pub fn nodes_on(&self, (dim, tag): Entity, listing: &Listing) -> Result<Vec<u64>> {
        let mut closure = vec![(dim, tag)];
        for dim in (1..=dim).rev() {
            let around =
                closure.iter().filter(|entity| entity.0 == dim).filter_map(|entity| self.boundaries.get(entity));
            // The sign gives an orientation.
            let mut tags = memory::collect(around.flatten().map(|tag| tag.unsigned_abs()))?;
            tags.sort_unstable();
            tags.dedup();
            closure.extend(tags.into_iter().map(|tag| (dim - 1, tag as i32)));
        }
        closure.reverse();
        let blocks = closure.iter().filter_map(|entity| self.node_blocks.get(entity)).flatten();
        let in_blocks = blocks.flat_map(|nodes| &listing.nodes[nodes.clone()]).map(|node| node.0);
        let runs = self.element_runs.iter().filter(|(entity, ..)| *entity == (dim, tag));
        let in_elements = runs.flat_map(|(_, batch, run)| run.clone().flat_map(|n| listing.batches[*batch].element(n)));
        memory::collect(in_blocks.chain(in_elements.copied()))
    }
}
