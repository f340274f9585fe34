//! Numbers the nodes of a space.

use super::Mesh;
use super::entities::{EntityMap, Key};
use super::limit::{self, UNSET};
use crate::cell::{self, DofLayout, EntityDofs};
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
    fn new(topology: Topology, size: usize, num_nodes: usize, offsets: &[u32]) -> Result<Self> {
        let restriction = Restriction::from_offsets(size, 1, num_nodes, Components::Interleaved, offsets)?;
        Ok(Self { topology, restriction })
    }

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
            Block::new(topology, cell::num_nodes(topology, degree), num_nodes, &offsets)
        };
        let blocks = offsets.into_iter().map(block).collect::<Result<_>>()?;
        Ok(Self { degree, num_nodes, blocks })
    }

    /// The block of a cell that is counted through all of them, and its place there.
    pub fn place_of(&self, mut cell: usize) -> (usize, usize) {
        let mut block = 0;
        while cell >= self.blocks[block].len() {
            (cell, block) = (cell - self.blocks[block].len(), block + 1);
        }
        (block, cell)
    }

    /// The same nodes, with interleaved components.
    pub fn with_components(&self, num_comp: usize) -> Result<Self> {
        let mut numbering = self.clone();
        for block in &mut numbering.blocks {
            block.restriction = block.restriction.with_components(num_comp, Components::Interleaved)?;
        }
        Ok(numbering)
    }

    /// From the vertices, numbers the Lagrange nodes of a degree.
    pub fn raised_to(&self, degree: usize) -> Result<Self> {
        for block in &self.blocks {
            check_degree(block.topology, degree)?;
        }
        let layouts: Vec<_> = self.blocks.iter().map(|block| DofLayout::lagrange(block.topology, degree)).collect();
        self.with_layouts(degree, &layouts)
    }

    /// From the vertices and a layout for each block, numbers the nodes in the order in which the cells reach
    /// them. A cell's new nodes are then contiguous, and its others were used a moment ago.
    pub fn with_layouts(&self, degree: usize, layouts: &[DofLayout]) -> Result<Self> {
        if layouts.iter().all(DofLayout::is_of_vertices) {
            return Ok(self.clone());
        }
        self.with_keys(degree, layouts, self.num_nodes, Key::new)
    }

    /// Entities with one `key` share their nodes. The keys' vertices lie below `num_vertices`.
    fn with_keys(
        &self,
        degree: usize,
        layouts: &[DofLayout],
        num_vertices: usize,
        key: impl Fn(&[u32], &[usize]) -> Key + Copy,
    ) -> Result<Self> {
        let blocks = || self.blocks.iter().zip(layouts);
        limit::check_count(blocks().map(|(block, layout)| block.len() as f64 * layout.len as f64).sum())?;
        let mut shared = SharedNodes {
            numbers: memory::filled(num_vertices, UNSET)?,
            edge_starts: EntityMap::new(num_vertices)?,
            face_starts: EntityMap::new(num_vertices)?,
            num_nodes: 0,
        };
        let offsets =
            blocks().map(|(block, layout)| shared.number_cells(block, layout, key)).collect::<Result<Vec<_>>>()?;
        let num_nodes = shared.num_nodes as usize;
        drop(shared);
        let block = |((block, layout), offsets): ((&Block, &DofLayout), Vec<u32>)| {
            Block::new(block.topology, layout.len, num_nodes, &offsets)
        };
        Ok(Self { degree, num_nodes, blocks: blocks().zip(offsets).map(block).collect::<Result<_>>()? })
    }
}

impl Mesh {
    /// Numbers the nodes of a space that has one of `layouts` on each shape of cell.
    pub(crate) fn number(&self, degree: usize, layouts: &[DofLayout]) -> Result<Numbering> {
        match self.joined() {
            None => self.vertices.with_layouts(degree, layouts),
            Some(joined) => self
                .vertices
                .with_keys(degree, layouts, joined.num_key_vertices(), |cell, corners| joined.key(cell, corners)),
        }
    }

    /// The entity with these `corners` of the cell with the vertices `cell`, as [`number`](Self::number) knows it.
    /// On a joined side of a periodic mesh that is its master, whose vertices are numbered on from the mesh's.
    #[inline(always)]
    pub(crate) fn key(&self, cell: &[u32], corners: &[usize]) -> Key {
        match self.joined() {
            None => Key::new(cell, corners),
            Some(joined) => joined.key(cell, corners),
        }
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
    fn number_cells(
        &mut self,
        vertices: &Block,
        layout: &DofLayout,
        key: impl Fn(&[u32], &[usize]) -> Key,
    ) -> Result<Vec<u32>> {
        let mut offsets = memory::with_capacity(vertices.len() * layout.len)?;
        // The nodes inside the cell never get a slot.
        let mut slots = vec![UNSET; layout.len];
        for cell in vertices.cells() {
            for EntityDofs { corners, by_symmetry, .. } in &layout.entities {
                if let [corner] = **corners {
                    slots[by_symmetry[0][0]] = key(cell, &[corner]).vertices[0];
                    continue;
                }
                let key = key(cell, corners);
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
