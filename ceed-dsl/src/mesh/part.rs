//! One rank's part of a mesh.

use std::sync::Arc;

use super::geometry::Geometry;
use super::limit::UNSET;
use super::numbering::Numbering;
use super::region::{Group, Member, Region};
use super::{Mesh, Part};
use crate::Ranks;
use crate::error::{MeshError, RanksError, Result};
use crate::memory;

impl Mesh {
    /// This rank's part of a mesh that every rank has whole, where cell `c` goes to `owners[c]`.
    /// Cells are counted through the shapes in the order of [`topologies`](Self::topologies).
    ///
    /// The part is a mesh like any other, with every group, and may have no cells. On it,
    /// [`Space::new`](crate::Space::new), `dofs_on`, `component_dofs_on`, `l2_error` and `write_vtu` are collective.
    pub fn part(&self, ranks: &Ranks, owners: &[usize]) -> Result<Self> {
        let (len, num_cells, size) = (owners.len(), self.num_cells(), ranks.size());
        if self.part.is_some() {
            return Err(MeshError::AlreadyPart.into());
        } else if len != num_cells {
            return Err(MeshError::Owners { len, num_cells }.into());
        } else if let Some(&rank) = owners.iter().find(|&&rank| rank >= size) {
            return Err(RanksError::NoSuchRank { rank, size }.into());
        } else if size == 1 {
            return Ok(self.clone());
        }
        let mut is_elsewhere = memory::filled(self.vertices.num_nodes, false)?;
        let cells = self.vertices.blocks.iter().flat_map(|block| block.cells());
        for (vertices, _) in cells.zip(owners).filter(|&(_, &owner)| owner != ranks.rank()) {
            vertices.iter().for_each(|&vertex| is_elsewhere[vertex as usize] = true);
        }
        let shared_number = |vertex: u32| is_elsewhere[vertex as usize].then_some(vertex.into());
        self.select(ranks, &|cell| owners[cell] == ranks.rank(), &shared_number)
    }

    /// This rank's [part](Self::part) of a mesh that every rank has whole. Without the feature `mpi` there
    /// is one rank, and it gets all the cells.
    #[cfg(not(feature = "mpi"))]
    pub fn partition(&self, ranks: &Ranks) -> Result<Self> {
        let num_cells = self.num_cells();
        self.part(ranks, &memory::collect((0..num_cells).map(|cell| cell * ranks.size() / num_cells))?)
    }

    /// The ranks that the whole mesh is spread over.
    pub fn ranks(&self) -> Ranks {
        self.part.as_ref().map(|part| part.ranks.clone()).unwrap_or_default()
    }

    /// The part that has the cells to `keep`. Those with no shared or joined vertex come first, so that they
    /// can be computed while messages travel.
    pub(super) fn select(
        &self,
        ranks: &Ranks,
        keep: &dyn Fn(usize) -> bool,
        shared_number: &dyn Fn(u32) -> Option<u64>,
    ) -> Result<Self> {
        let (mut kept, mut given_places, mut first) = (Vec::new(), Vec::new(), 0);
        let mut numbers = memory::filled(self.vertices.num_nodes, UNSET)?;
        for block in &self.vertices.blocks {
            let (mut inner, mut outer) = (Vec::new(), Vec::new());
            for (cell, vertices) in block.cells().enumerate().filter(|&(cell, _)| keep(first + cell)) {
                vertices.iter().for_each(|&vertex| numbers[vertex as usize] = 0);
                let is_joined = |vertex| self.joined().is_some_and(|joined| joined.has(vertex));
                let is_outer = vertices.iter().any(|&vertex| shared_number(vertex).is_some() || is_joined(vertex));
                let cells = if is_outer { &mut outer } else { &mut inner };
                memory::reserve(cells, 1)?;
                cells.push(cell);
            }
            memory::reserve(&mut inner, outer.len())?;
            inner.append(&mut outer);
            memory::reserve(&mut given_places, inner.len())?;
            given_places.extend(inner.iter().map(|&cell| self.given_place(first + cell)));
            kept.push(inner);
            first += block.len();
        }
        let mut shared_vertices = memory::with_capacity(numbers.iter().filter(|&&number| number != UNSET).count())?;
        for (vertex, number) in (0..).zip(&mut numbers).filter(|(_, number)| **number != UNSET) {
            *number = shared_vertices.len() as u32;
            shared_vertices.push(shared_number(vertex));
        }

        let (mut offsets, mut places) = (Vec::new(), Vec::new());
        for (block, cells) in self.vertices.blocks.iter().zip(&kept) {
            let mut own = memory::with_capacity(cells.len() * block.restriction.elem_size())?;
            let mut new_places = memory::filled(block.len(), UNSET)?;
            for (place, &cell) in (0..).zip(cells) {
                own.extend(block.cell(cell).iter().map(|&vertex| numbers[vertex as usize]));
                new_places[cell] = place;
            }
            offsets.push((block.topology, own));
            places.push(new_places);
        }
        let vertices = Arc::new(Numbering::new(1, shared_vertices.len(), offsets)?);
        let region = |whole: &Region| {
            let Some(members) = &whole.members else {
                return Region { vertices: vertices.clone(), ..whole.clone() };
            };
            let renumbered = members
                .iter()
                .map(|&member| Member { cell: places[member.block as usize][member.cell as usize], ..member });
            Region::new(&vertices, whole.dim, renumbered.filter(|member| member.cell != UNSET).collect())
        };
        let group = |whole: &Group| Group { region: region(&whole.region), ..whole.clone() };
        Ok(Self {
            geometry: Arc::new(self.geometry_of(&vertices, &kept)?),
            boundary: region(&self.boundary),
            groups: self.groups.iter().map(group).collect(),
            periodicity: self.periodicity.of_part(&numbers, region)?,
            given_places: given_places.into(),
            part: Some(Arc::new(Part { ranks: ranks.clone(), shared_vertices })),
            vertices,
        })
    }

    /// The geometry of the cells `kept` of each block, which have `vertices`.
    fn geometry_of(&self, vertices: &Numbering, kept: &[Vec<usize>]) -> Result<Geometry> {
        let (nodes, dim) = (vertices.raised_to(self.geometry_degree())?, self.space_dim());
        let mut coordinates = memory::filled(nodes.num_nodes * dim, 0.0)?;
        for ((own, whole), cells) in nodes.blocks.iter().zip(&self.geometry.nodes.blocks).zip(kept) {
            for (own, &cell) in own.cells().zip(cells) {
                for (&to, &from) in own.iter().zip(whole.cell(cell)) {
                    coordinates[to as usize * dim..][..dim]
                        .copy_from_slice(&self.coordinates()[from as usize * dim..][..dim]);
                }
            }
        }
        Geometry::new(&nodes, dim, coordinates)
    }
}
