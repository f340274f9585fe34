//! Numbers the nodes of a continuous space.

use super::entities::{EntityMap, Key};
use super::limit::{self, UNSET};
use crate::cell::{self, CellNodes};
use crate::error::{MeshError, Result};
use crate::{Components, Restriction, Topology, memory};

/// The nodes of every cell at one degree. At degree 1 they are the vertices.
#[derive(Clone)]
pub(crate) struct Numbering {
    pub degree: usize,
    pub num_nodes: usize,
    /// One for each shape of cell.
    pub blocks: Vec<Block>,
}

#[derive(Clone)]
pub(crate) struct Block {
    pub topology: Topology,
    pub restriction: Restriction,
}

impl Block {
    pub fn len(&self) -> usize {
        self.restriction.num_elem()
    }

    /// `[cell][i]`
    pub fn offsets(&self) -> &[u32] {
        self.restriction.offsets().unwrap_or_default()
    }

    pub fn cell(&self, cell: usize) -> &[u32] {
        let size = self.restriction.elem_size();
        &self.offsets()[cell * size..][..size]
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u32]> {
        self.offsets().chunks(self.restriction.elem_size())
    }
}

impl Numbering {
    pub fn new(degree: usize, num_nodes: usize, offsets: Vec<(Topology, Vec<u32>)>) -> Result<Self> {
        let block = |(topology, offsets): (Topology, Vec<u32>)| {
            let size = cell::num_nodes(topology, degree);
            let restriction = Restriction::from_offsets(size, 1, num_nodes, Components::Interleaved, &offsets)?;
            Ok(Block { topology, restriction })
        };
        let blocks = offsets.into_iter().map(block).collect::<Result<_>>()?;
        Ok(Self { degree, num_nodes, blocks })
    }

    /// The same nodes, with interleaved components.
    pub fn with_components(&self, num_comp: usize) -> Result<Self> {
        let mut numbering = self.clone();
        for block in &mut numbering.blocks {
            block.restriction = block.restriction.with_components(num_comp, Components::Interleaved)?;
        }
        Ok(numbering)
    }

    /// From the vertices, numbers the nodes of a degree in the order in which the cells reach them.
    /// A cell's new nodes are then contiguous, and its others were used a moment ago.
    pub fn raised_to(&self, degree: usize) -> Result<Self> {
        for block in &self.blocks {
            check_degree(block.topology, degree)?;
        }
        if degree == 1 {
            return Ok(self.clone());
        }
        limit::check_size(self.blocks.iter().map(|block| (block.topology, block.len() as f64)), degree)?;
        let mut shared = SharedNodes {
            numbers: memory::filled(self.num_nodes, UNSET)?,
            edge_starts: EntityMap::new(self.num_nodes)?,
            face_starts: EntityMap::new(self.num_nodes)?,
            num_nodes: 0,
        };
        let mut offsets = Vec::new();
        for block in &self.blocks {
            offsets.push((block.topology, shared.number_cells(block, degree)?));
        }
        let num_nodes = shared.num_nodes as usize;
        drop(shared);
        Self::new(degree, num_nodes, offsets)
    }
}

pub(crate) fn check_degree(topology: Topology, degree: usize) -> Result<(), MeshError> {
    let max = topology.max_degree();
    if !(1..=max).contains(&degree) {
        return Err(MeshError::Degree { topology, degree, max });
    }
    Ok(())
}

/// The nodes that more than one cell can reach.
struct SharedNodes {
    /// A slot for each vertex, then a run of them for each edge and face.
    numbers: Vec<u32>,
    edge_starts: EntityMap<u32>,
    face_starts: EntityMap<u32>,
    num_nodes: u32,
}

impl SharedNodes {
    fn number_cells(&mut self, vertices: &Block, degree: usize) -> Result<Vec<u32>> {
        let nodes = CellNodes::new(vertices.topology, degree);
        let entities = entity_nodes(vertices.topology, &nodes);
        let mut offsets = memory::with_capacity(vertices.len() * nodes.len())?;
        // The nodes inside the cell never get a slot.
        let mut slots = vec![UNSET; nodes.len()];
        for cell in vertices.cells() {
            for EntityNodes { corners, by_symmetry } in &entities {
                if let [corner] = **corners {
                    slots[by_symmetry[0][0]] = cell[corner];
                    continue;
                }
                let key = Key::new(cell, corners);
                let inside = &by_symmetry[key.symmetry];
                let end = self.numbers.len();
                let starts = if corners.len() == 2 { &mut self.edge_starts } else { &mut self.face_starts };
                let start = *starts.get_or_insert(key, end as u32)?;
                if start as usize == end {
                    memory::reserve(&mut self.numbers, inside.len())?;
                    self.numbers.resize(end + inside.len(), UNSET);
                }
                for (&node, slot) in inside.iter().zip(start..) {
                    slots[node] = slot;
                }
            }
            offsets.extend(slots.iter().map(|&slot| self.number(slot)));
        }
        Ok(offsets)
    }

    #[inline]
    fn number(&mut self, slot: u32) -> u32 {
        let mut unshared = UNSET;
        let number = self.numbers.get_mut(slot as usize).unwrap_or(&mut unshared);
        if *number == UNSET {
            *number = self.num_nodes;
            self.num_nodes += 1;
        }
        *number
    }
}

pub(crate) struct EntityNodes {
    pub corners: &'static [usize],
    /// The cell's nodes inside the entity, as each way to list its corners orders them.
    pub by_symmetry: Vec<Vec<usize>>,
}

/// The corners, edges and faces that have nodes of their own.
pub(crate) fn entity_nodes(topology: Topology, nodes: &CellNodes) -> Vec<EntityNodes> {
    (0..topology.dim())
        .flat_map(|dim| cell::entities(topology, dim))
        .map(|&corners| {
            let inside =
                |order: &&[usize]| nodes.inside(&order.iter().map(|&corner| corners[corner]).collect::<Vec<_>>());
            let by_symmetry = cell::symmetries(corners.len()).iter().map(inside).collect();
            EntityNodes { corners, by_symmetry }
        })
        .filter(|entity| !entity.by_symmetry[0].is_empty())
        .collect()
}
