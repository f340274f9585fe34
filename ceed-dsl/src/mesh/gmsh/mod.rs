//! Reads Gmsh's MSH format, versions 2.2 and 4.1, text and binary.

mod cells;
mod contents;
mod cursor;
mod element_type;
mod groups;
mod version2;
mod version4;

use std::path::Path;
use std::sync::Arc;

use super::Mesh;
use crate::error::{MeshError, Result};
use cells::Cells;
use contents::Contents;

impl Mesh {
    /// Reads a Gmsh file of version 2.2 or 4.1, text or binary.
    ///
    /// The cells are the elements of the highest dimension: quadrilaterals, triangles or both, in
    /// the plane or as a surface in 3D; or hexahedra or tetrahedra. They may be curved, to order 8.
    /// They are sorted for locality, and clockwise ones are turned over.
    pub fn read_gmsh(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|cause| MeshError::Read { path: path.into(), cause })?;
        Self::from_gmsh(&bytes)
    }

    /// Like [`read_gmsh`](Self::read_gmsh), from the bytes of a file.
    pub fn from_gmsh(bytes: &[u8]) -> Result<Self> {
        let contents = Contents::parse(bytes)?;
        let cells = Cells::new(&contents)?;
        let (boundary, groups) = groups::find(&contents, &cells)?;
        Ok(Self {
            geometry: Arc::new(cells.geometry()?),
            vertices: cells.vertices,
            boundary,
            groups: groups.into(),
            part: None,
        })
    }
}
