//! Reads Gmsh's MSH format, versions 2.2, 4.0 and 4.1, text and binary.

mod contents;
mod cursor;
mod element_type;
mod lines;
mod model;
mod periodic;
mod sections;
mod version2;
mod version4;

use std::path::Path;

use super::Mesh;
use crate::error::{MeshError, Result};
use contents::Contents;

impl Mesh {
    /// Reads a Gmsh file of version 2.2, 4.0 or 4.1, text or binary.
    ///
    /// The cells are the elements of the highest dimension: lines, on the x axis or as a curve;
    /// quadrilaterals, triangles or both, in the plane or as a surface in 3D; or hexahedra, tetrahedra,
    /// prisms and pyramids. They may be curved, to order 8. They are sorted for locality, and
    /// left-handed ones are turned over. Cells that are tangled, overlap or have hanging nodes are refused.
    ///
    /// It warns through [`log`] of a `$Periodic` section, whose sides keep their own unknowns until
    /// [`periodic`](Self::periodic) joins them, and of a group whose facets lie on no cell.
    pub fn read_gmsh(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|cause| MeshError::Read { path: path.into(), cause })?;
        Self::from_gmsh(&bytes)
    }

    /// Like [`read_gmsh`](Self::read_gmsh), from the bytes of a file.
    pub fn from_gmsh(bytes: &[u8]) -> Result<Self> {
        let contents = sections::read(bytes)?;
        let (mut mesh, cells) = contents.listing.mesh()?;
        if mesh.dim() == 1 {
            lines::check(&contents, &mesh)?;
        }
        mesh.periodicity = periodic::links(&contents, &cells, &mesh)?;
        warn_of_what_is_unused(&mesh, &contents);
        Ok(mesh)
    }
}

fn warn_of_what_is_unused(mesh: &Mesh, contents: &Contents) {
    if !contents.periodic.is_empty() {
        log::warn!(
            "the Gmsh file has a $Periodic section: its sides are joined if `Mesh::periodic` is called, and otherwise \
             keep their own unknowns"
        );
    }
    // A stray point, such as the centre of an arc, is common. A stray facet can mean that cells are missing.
    for error in
        mesh.groups().iter().filter(|group| group.dim() + 1 == mesh.dim()).filter_map(|group| group.region().err())
    {
        log::warn!("{error}");
    }
}
