//! Meshes from the application's arrays, and their regions.

use std::sync::Mutex;

use ceed_dsl::{ElementBlock, Region, Topology};

use crate::arrays::Input;
use crate::constants::{Code, RegionKind};
use crate::error::{Result, collect};
use crate::handles::{Handle, New, lock};

/// It takes blocks of elements until it is first used.
pub struct Mesh(Mutex<Arrays>);

struct Arrays {
    space_dim: usize,
    coordinates: Vec<f64>,
    blocks: Vec<Block>,
    built: Option<ceed_dsl::Mesh>,
}

struct Block {
    topology: Topology,
    elem_size: usize,
    nodes: Vec<usize>,
    group: Option<String>,
}

impl Block {
    fn elements(&self) -> ElementBlock<'_> {
        self.group.iter().fold(ElementBlock::curved(self.topology, self.elem_size, &self.nodes), ElementBlock::in_group)
    }
}

impl Mesh {
    pub(crate) fn built(&self) -> Result<ceed_dsl::Mesh> {
        let arrays = &mut *lock(&self.0);
        if let Some(built) = &arrays.built {
            return Ok(built.clone());
        }
        let blocks: Vec<_> = arrays.blocks.iter().map(Block::elements).collect();
        let built = ceed_dsl::Mesh::from_arrays(arrays.space_dim, &arrays.coordinates, &blocks)?;
        arrays.coordinates = Vec::new();
        arrays.blocks.retain(|block| block.nodes.is_empty());
        Ok(arrays.built.insert(built).clone())
    }

    pub(crate) fn region(&self, kind: RegionKind, group: Option<&str>) -> Result<Region> {
        let mesh = self.built()?;
        let whole = || match kind {
            RegionKind::Cells => mesh.cells(),
            RegionKind::Boundary => mesh.boundary(),
            RegionKind::Interior => mesh.interior_facets(),
        };
        let Some(name) = group else {
            return Ok(whole());
        };
        // A rank's share of a group may be empty, which is no misspelt name.
        let is_of_cells = matches!(kind, RegionKind::Cells);
        let is_it = |own: Option<&str>, dim| own == Some(name) && (dim == mesh.dim()) == is_of_cells;
        let was_added = lock(&self.0).blocks.iter().any(|block| is_it(block.group.as_deref(), block.topology.dim()));
        if was_added && !mesh.groups().iter().any(|group| is_it(group.name(), group.dim())) {
            let whole = whole();
            return Ok(whole.without(&whole)?);
        }
        Ok(match kind {
            RegionKind::Cells => mesh.cell_group(name),
            RegionKind::Boundary => mesh.boundary_group(name),
            RegionKind::Interior => mesh.interior_group(name),
        }?)
    }
}

pub fn mesh_create(space_dim: usize, coordinates: Input<f64>, mesh: New<Mesh>) -> Result {
    let coordinates = collect(coordinates.entries().iter().copied().map(Ok))?;
    mesh.set(Mesh(Mutex::new(Arrays { space_dim, coordinates, blocks: Vec::new(), built: None })))
}

pub fn mesh_add_elements(
    mesh: Handle<Mesh>,
    topology: Topology,
    elem_size: usize,
    nodes: Input<i32>,
    group: Option<String>,
) -> Result {
    let mut arrays = lock(&mesh.0);
    if arrays.built.is_some() {
        return Err(Code::Mesh.because("the mesh is in use; add all its elements before making a space on it"));
    }
    arrays.blocks.push(Block { topology, elem_size, nodes: nodes.indices(Code::Mesh)?, group });
    Ok(())
}
