//! Unions and differences of regions.

use std::sync::Arc;

use super::region::{Member, Region};
use crate::error::{MeshError, Result};
use crate::memory;

/// The regions must be of one mesh and one dimension, and both or neither must visit facets from both sides.
/// A facet between two cells is a different element as seen from each of them.
impl Region {
    /// The elements that are in either region, each once.
    pub fn union(&self, other: &Self) -> Result<Self> {
        self.check_alike(other)?;
        let mut members = self.listed()?;
        let more = other.listed()?;
        memory::reserve(&mut members, more.len())?;
        members.extend(more);
        members.sort_unstable();
        members.dedup();
        Ok(Self { members: Some(Arc::new(members)), ..self.clone() })
    }

    /// The elements of this region that are not in `other`.
    ///
    /// ```
    /// # use ceed_dsl::{Mesh, Topology};
    /// let mesh = Mesh::unit_box(Topology::Quad, &[2, 3])?;
    /// let open = mesh.boundary_group("x0")?.union(&mesh.boundary_group("x1")?)?;
    /// assert_eq!(mesh.boundary().without(&open)?.num_elem(), 4);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn without(&self, other: &Self) -> Result<Self> {
        self.check_alike(other)?;
        let (mut members, excluded) = (self.listed()?, other.listed()?);
        members.retain(|member| excluded.binary_search(member).is_err());
        Ok(Self { members: Some(Arc::new(members)), ..self.clone() })
    }

    fn check_alike(&self, other: &Self) -> Result<(), MeshError> {
        if !Arc::ptr_eq(&self.vertices, &other.vertices) {
            Err(MeshError::OtherMesh { what: "the second region".into() })
        } else if (self.dim, self.is_two_sided) != (other.dim, other.is_two_sided) {
            let [first, second] = [self, other].map(|region| match region.is_two_sided {
                true => "facets that are visited from both sides".to_owned(),
                false => format!("elements of dimension {}", region.dim),
            });
            Err(MeshError::UnlikeRegions { first, second })
        } else {
            Ok(())
        }
    }

    fn listed(&self) -> Result<Vec<Member>> {
        if let Some(members) = &self.members {
            return memory::copied(members);
        }
        let cells = |(block, len): (u8, usize)| (0..len as u32).map(move |cell| Member { block, cell, entity: 0 });
        memory::collect((0..).zip(self.vertices.blocks.iter().map(|block| block.len())).flat_map(cells))
    }
}
