//! Several spaces in one vector, for mixed problems.

use std::ops::Range;
use std::sync::Arc;

use super::Space;
use crate::error::{MeshError, Result};
use crate::{Halo, memory};

impl Space {
    /// The same spaces of one mesh, with their unknowns one after another in a single vector. Collective.
    ///
    /// Each still gives its own elements, conditions, error and picture. Its lengths and indices are
    /// those of the whole vector, and [`range`](Self::range) is its part.
    ///
    /// ```
    /// # use ceed_dsl::{Mesh, Space, Topology};
    /// let mesh = Mesh::unit_box(Topology::Quad, &[2, 2])?;
    /// let [velocity, pressure] = Space::joined([Space::new(&mesh, 2, 2)?, Space::new(&mesh, 1, 1)?])?;
    /// assert_eq!((velocity.range(), pressure.range()), (0..50, 50..59));
    /// assert_eq!((velocity.num_dofs(), pressure.num_dofs()), (59, 59));
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn joined<const N: usize>(mut spaces: [Self; N]) -> Result<[Self; N]> {
        let Some(mesh) = spaces.first().map(|space| space.mesh.clone()) else {
            return Ok(spaces);
        };
        let (ranks, len) = (mesh.ranks(), spaces.iter().map(Self::num_dofs).sum());
        let mut place = || {
            let (mut start, mut shared) = (0, Vec::new());
            for (n, space) in spaces.iter_mut().enumerate() {
                if !Arc::ptr_eq(&space.mesh.vertices, &mesh.vertices) {
                    return Err(MeshError::OtherMesh { what: format!("space {n} of those to be joined") }.into());
                } else if space.is_joined {
                    return Err(MeshError::AlreadyJoined { space: n }.into());
                }
                for block in &mut space.nodes.blocks {
                    block.restriction = block.restriction.within(start, len)?;
                }
                let entries = (0..space.num_dofs()).filter(|_| mesh.part.is_some());
                let number = |index| Some((start + index, space.halo.number(index)? * N as u64 + n as u64));
                shared.extend(memory::collect(entries.filter_map(number))?);
                (space.start, space.is_joined) = (start, true);
                start += space.num_dofs();
            }
            Ok::<_, crate::Error>(shared)
        };
        let halo = Halo::new(&ranks, len, &ranks.agree(place())?)?;
        Ok(spaces.map(|space| Self { halo: halo.clone(), ..space }))
    }

    /// The entries of a vector that are this space's: all of them, unless it is [joined](Self::joined).
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.num_nodes() * self.num_comp
    }

    /// Whether both are one space, or were joined.
    pub(crate) fn shares_vector_with(&self, other: &Self) -> bool {
        self.halo.is(&other.halo)
    }
}
