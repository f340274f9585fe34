//! Which of an element's unknowns lie on which corner, edge or face.

use super::{CellNodes, Topology, entities, symmetries};

/// What a mesh must know of an element to number its unknowns.
pub(crate) struct DofLayout {
    pub len: usize,
    /// The corners, edges and faces that have unknowns. The others are the cell's alone.
    pub entities: Vec<EntityDofs>,
}

pub(crate) struct EntityDofs {
    pub corners: &'static [usize],
    /// The cell's unknowns inside the entity, as each way to list its corners orders them.
    pub by_symmetry: Vec<Vec<usize>>,
    /// For each of those, the factors by which it follows from the shared values at the cell's previous
    /// unknown, at itself and at the next. Empty for scalars, which are only permuted.
    pub rows: Vec<Vec<[i8; 3]>>,
}

impl DofLayout {
    pub fn lagrange(topology: Topology, degree: usize) -> Self {
        let nodes = CellNodes::new(topology, degree);
        let entity = |corners: &'static [usize]| {
            let by_symmetry = listings(corners).map(|listing| nodes.inside(&listing)).collect();
            EntityDofs { corners, by_symmetry, rows: Vec::new() }
        };
        Self::new(topology, nodes.len(), entity)
    }

    pub fn new(topology: Topology, len: usize, entity: impl Fn(&'static [usize]) -> EntityDofs) -> Self {
        let all = (0..topology.dim()).flat_map(|dim| entities(topology, dim)).map(|corners| entity(corners));
        Self { len, entities: all.filter(|entity| !entity.by_symmetry[0].is_empty()).collect() }
    }

    pub fn unshared(len: usize) -> Self {
        Self { len, entities: Vec::new() }
    }

    /// Whether there is one unknown at each corner, and no other.
    pub fn is_of_vertices(&self) -> bool {
        self.len == self.entities.len() && self.entities.iter().all(|entity| entity.corners.len() == 1)
    }

    /// The unknowns on an entity, with those on its own edges and corners.
    pub fn on(&self, corners: &[usize]) -> Vec<usize> {
        let within = self.entities.iter().filter(|entity| entity.corners.iter().all(|corner| corners.contains(corner)));
        within.flat_map(|entity| entity.by_symmetry[0].iter().copied()).collect()
    }
}

/// An entity's corners in the order of each of its [`symmetries`].
pub(crate) fn listings(corners: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    symmetries(corners.len()).iter().map(|order| order.iter().map(|&corner| corners[corner]).collect())
}
