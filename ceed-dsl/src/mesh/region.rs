//! Sets of cells, or of their faces, edges or corners.

use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use super::numbering::Numbering;
pub(crate) use crate::cell::Member;
use crate::error::MeshError;

/// A part of a [`Mesh`](crate::Mesh): its cells, its boundary, its interior facets or one of its groups.
///
/// A [`Space`](crate::Space) gives the elements of a region, for an operator, and its unknowns,
/// for a Dirichlet condition.
#[derive(Clone)]
pub struct Region {
    /// The mesh's vertices, by whose address it is recognised.
    pub(crate) vertices: Arc<Numbering>,
    pub(crate) dim: usize,
    /// Sorted; none for all the cells.
    pub(crate) members: Option<Arc<Vec<Member>>>,
    /// Whether it has each facet from both of its cells.
    pub(crate) is_two_sided: bool,
}

impl Region {
    pub(super) fn new(vertices: &Arc<Numbering>, dim: usize, mut members: Vec<Member>) -> Self {
        members.sort_unstable();
        members.dedup();
        Self { vertices: vertices.clone(), dim, members: Some(Arc::new(members)), is_two_sided: false }
    }

    /// Those of a region that is not of all the cells.
    pub(crate) fn members(&self) -> &[Member] {
        self.members.as_deref().map_or(&[], Vec::as_slice)
    }

    /// The cells of a block that have their entity number `entity` in the region; in a region of cells that is 0.
    pub(crate) fn cells_of(&self, block: usize, entity: usize) -> crate::Result<Vec<usize>> {
        let Some(members) = &self.members else {
            return crate::memory::collect(0..self.vertices.blocks[block].len());
        };
        let is_wanted = |member: &&Member| (member.block as usize, member.entity as usize) == (block, entity);
        crate::memory::collect(members.iter().filter(is_wanted).map(|member| member.cell as usize))
    }

    /// The dimension of the region's elements.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The number of elements. A facet that is visited from both sides counts twice.
    pub fn num_elem(&self) -> usize {
        match &self.members {
            Some(members) => members.len(),
            None => self.vertices.blocks.iter().map(|block| block.len()).sum(),
        }
    }

    /// Numbers that tell the mesh, and these of its elements, from others.
    pub(crate) fn identity(&self) -> [u64; 2] {
        let blocks = &self.vertices.blocks;
        let has_all_cells = self.dim == blocks[0].topology.dim()
            && self.num_elem() == blocks.iter().map(|block| block.len()).sum::<usize>();
        let members = (self.dim, self.members.as_ref().filter(|_| !has_all_cells));
        [blocks[0].restriction.id(), BuildHasherDefault::<DefaultHasher>::new().hash_one(members)]
    }
}

impl fmt::Debug for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Region").field("dim", &self.dim).field("num_elem", &self.num_elem()).finish_non_exhaustive()
    }
}

/// A labelled region: a physical group of a Gmsh file, or a side of a box.
#[derive(Clone, Debug)]
pub struct Group {
    pub(super) tag: u32,
    pub(super) name: Option<String>,
    pub(super) region: Region,
    /// The tag of an element in the group that lies on no cell.
    pub(super) stray: Option<u64>,
}

impl Group {
    /// The number of the group. Groups of different dimensions can share one.
    pub fn tag(&self) -> u32 {
        self.tag
    }

    /// The name, if the group has one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The dimension of the group's elements.
    pub fn dim(&self) -> usize {
        self.region.dim
    }

    /// The group's elements. This fails if one of them lies on no cell, such as the centre of a
    /// hole, or a face of a volume that was not saved.
    pub fn region(&self) -> crate::Result<Region> {
        match self.stray {
            Some(element) => Err(MeshError::StrayElement { element, group: self.to_string() }.into()),
            None => Ok(self.region.clone()),
        }
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{name:?} (tag {})", self.tag),
            None => write!(f, "tag {}", self.tag),
        }
    }
}

/// The first group of this name, or else of this tag.
pub(super) fn find<'a>(
    groups: impl Iterator<Item = &'a Group> + Clone,
    kind: &'static str,
    name: &str,
) -> crate::Result<Region> {
    let named = groups.clone().find(|group| group.name() == Some(name));
    match named.or_else(|| groups.clone().find(|group| name.parse() == Ok(group.tag))) {
        Some(group) => group.region(),
        None => {
            Err(MeshError::UnknownGroup { kind, name: name.into(), known: groups.map(Group::to_string).collect() }
                .into())
        }
    }
}
