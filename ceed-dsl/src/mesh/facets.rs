//! Regions of the facets between cells.

use super::Mesh;
use super::neighbours::Neighbours;
use super::region::Region;
use crate::cell::{self, Member};
use crate::error::{MeshError, Result};
use crate::memory;

impl Mesh {
    /// The facets that are not on the [`boundary`](Self::boundary), those of [periodic](Self::periodic) sides among
    /// them. An operator visits each twice, once from each of its cells, and the region's elements are those visits.
    ///
    /// ```
    /// # use ceed_dsl::{Mesh, Topology};
    /// let mesh = Mesh::unit_box(Topology::Quad, &[3, 1])?;
    /// assert_eq!(mesh.interior_facets().num_elem(), 2 * 2);
    /// assert_eq!(mesh.periodic()?.interior_facets().num_elem(), 3 * 4);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn interior_facets(&self) -> Region {
        let mut boundary = self.boundary.members().iter().peekable();
        self.two_sided(self.facets().filter(|facet| boundary.next_if_eq(&facet).is_none()).collect())
    }

    /// The group of facets with this name or else this tag, visited from both sides as in
    /// [`interior_facets`](Self::interior_facets). It fails if one of them lies on the boundary. Collective.
    pub fn interior_group(&self, name: &str) -> Result<Region> {
        let group = self.boundary_group(name)?;
        let refusal = |cause| Err(MeshError::InteriorGroup { name: name.into(), cause }.into());
        if group.dim + 1 != self.dim() {
            return refusal("its elements are not facets");
        }
        let is_member = |facet: Member| group.members().binary_search(&facet).is_ok();
        let neighbours = Neighbours::new(self, &is_member)?;
        let find = || {
            for &facet in group.members() {
                if neighbours.is_marked_across(facet)?.is_none() {
                    return refusal("some of its facets lie on the boundary; `boundary_group` gives those");
                }
            }
            let is_across = |facet| neighbours.is_marked_across(facet).is_ok_and(|mark| mark == Some(true));
            Ok(self.two_sided(memory::collect(self.facets().filter(|&facet| is_member(facet) || is_across(facet)))?))
        };
        self.ranks().agree(find())
    }

    /// The facets between two [groups of cells](Self::cell_group). An operator visits each once, from the cell in
    /// `from`, so the normal points into `to`, where `outer` reads. A cell in both groups counts as one of `from`. Collective.
    pub fn interface(&self, from: &str, to: &str) -> Result<Region> {
        let [from, to] = [self.cell_group(from)?, self.cell_group(to)?];
        let has = |cells: &Region, facet: Member| {
            cells.members.as_ref().is_none_or(|cells| cells.binary_search(&Member { entity: 0, ..facet }).is_ok())
        };
        let is_in_target = |facet: Member| has(&to, facet) && !has(&from, facet);
        let neighbours = Neighbours::new(self, &is_in_target)?;
        let find = || -> Result<_> {
            let mut members = Vec::new();
            for facet in self.facets().filter(|&facet| has(&from, facet)) {
                memory::reserve(&mut members, 1)?;
                members.extend((neighbours.is_marked_across(facet)? == Some(true)).then_some(facet));
            }
            Ok(Region::new(&self.vertices, self.dim() - 1, members))
        };
        self.ranks().agree(find())
    }

    fn two_sided(&self, visits: Vec<Member>) -> Region {
        Region { is_two_sided: true, ..Region::new(&self.vertices, self.dim() - 1, visits) }
    }

    /// Each cell's each facet, ascending.
    pub(super) fn facets(&self) -> impl Iterator<Item = Member> {
        (0..).zip(&self.vertices.blocks).flat_map(|(block, cells)| {
            let count = cell::entities(cells.topology, self.dim() - 1).len() as u8;
            (0..cells.len() as u32).flat_map(move |cell| (0..count).map(move |entity| Member { block, cell, entity }))
        })
    }

    /// The vertices of a facet's cell, and which corners of that are the facet's.
    pub(crate) fn corners_of(&self, facet: Member) -> (&[u32], &'static [usize]) {
        let block = &self.vertices.blocks[usize::from(facet.block)];
        (block.cell(facet.cell as usize), cell::entities(block.topology, self.dim() - 1)[usize::from(facet.entity)])
    }
}
