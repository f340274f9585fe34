//! Meshes: cells, their coordinates and their groups.

mod arrays;
mod bounds;
mod boxes;
pub(crate) mod entities;
pub(crate) mod entity_numbers;
pub(crate) mod evaluate;
mod facet_map;
mod facets;
pub(crate) mod geometry;
mod gmsh;
mod hanging;
pub(crate) mod jacobian;
mod limit;
mod listing;
pub(crate) mod locate;
mod nearby;
pub(crate) mod neighbours;
pub(crate) mod node_order;
pub(crate) mod numbering;
mod overlap;
mod part;
#[cfg(feature = "mpi")]
mod partition;
pub(crate) mod periodic;
mod refine;
pub(crate) mod region;
mod region_sets;

use std::fmt;
use std::sync::Arc;

pub use arrays::ElementBlock;
pub use region::{Group, Region};

use crate::cell::{self, CellNodes, Topology};
use crate::error::Result;
use crate::{Ranks, memory};
use geometry::Geometry;
use numbering::Numbering;
use periodic::Periodicity;

/// Cells with their coordinates, their boundary and their groups. Cloning shares them.
///
/// Every cell that has the dimension of the space is right-handed.
///
/// ```
/// use ceed_dsl::{Mesh, Topology};
///
/// let mesh = Mesh::unit_box(Topology::Triangle, &[4, 3])?;
/// assert_eq!(mesh.num_cells(), 24);
/// assert_eq!(mesh.boundary_group("y0")?.num_elem(), 4);
/// # Ok::<(), ceed_dsl::Error>(())
/// ```
#[derive(Clone)]
pub struct Mesh {
    pub(crate) vertices: Arc<Numbering>,
    pub(crate) geometry: Arc<Geometry>,
    boundary: Region,
    groups: Arc<[Group]>,
    periodicity: Periodicity,
    /// The [`given_place`](Self::given_place) of each cell; empty if that is the cell's own number.
    given_places: Arc<Vec<u64>>,
    /// None for a whole mesh.
    pub(crate) part: Option<Arc<Part>>,
}

/// How a mesh's cells join those of other ranks.
pub(crate) struct Part {
    pub ranks: Ranks,
    /// For each vertex, its number in the whole mesh if another rank has it too. Those ascend, so
    /// the ranks agree on which way an edge or a face runs.
    pub shared_vertices: Vec<Option<u64>>,
}

impl Part {
    /// The name that all ranks have for the entity with the vertices of this [key](Mesh::key), if others may have it too.
    pub fn name(&self, vertices: &[u32]) -> Option<entity_numbers::Entity> {
        const MASTERS: u64 = 1 << 63;
        let mut name = [u64::MAX; 4];
        for (number, &vertex) in name.iter_mut().zip(vertices) {
            *number = match (vertex as usize).checked_sub(self.shared_vertices.len()) {
                Some(of_master) => MASTERS | of_master as u64,
                None => self.shared_vertices[vertex as usize]?,
            };
        }
        Some(name)
    }
}

impl Mesh {
    /// The dimension of the cells.
    pub fn dim(&self) -> usize {
        self.vertices.blocks[0].topology.dim()
    }

    /// The number of coordinates: 3 for a surface, 2 or 3 for a curve, and otherwise [`dim`](Self::dim).
    pub fn space_dim(&self) -> usize {
        self.geometry.space_dim
    }

    /// The shapes of the cells, each once.
    pub fn topologies(&self) -> impl Iterator<Item = Topology> {
        self.vertices.blocks.iter().map(|block| block.topology)
    }

    /// The number of cells, on this rank.
    pub fn num_cells(&self) -> usize {
        self.cells().num_elem()
    }

    /// The degree of the map from the reference cell; 1 for straight edges.
    pub fn geometry_degree(&self) -> usize {
        self.geometry.nodes.degree
    }

    /// The positions of the geometry's nodes, `[node][k]`: the vector for an operator's `geometry`.
    pub fn coordinates(&self) -> &[f64] {
        &self.geometry.coordinates
    }

    /// All the cells.
    pub fn cells(&self) -> Region {
        Region { vertices: self.vertices.clone(), dim: self.dim(), members: None, is_two_sided: false }
    }

    /// The facets that only one cell has, whether or not they are in a group. Their normals point
    /// outwards. The joined sides of a [periodic](Self::periodic) mesh are not among them.
    pub fn boundary(&self) -> Region {
        self.boundary.clone()
    }

    /// The groups that have elements, by falling dimension and then by tag.
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// The group of cells with this name, or else with this tag, such as `"10"`.
    pub fn cell_group(&self, name: &str) -> Result<Region> {
        region::find(self.groups.iter().filter(|group| group.dim() == self.dim()), "cell", name)
    }

    /// The group of facets, or else of edges or of points, with this name or else this tag.
    ///
    /// On the boundary its normals point outwards. Between two cells they point as in the file.
    /// It fails if one of the group's elements lies on no cell.
    pub fn boundary_group(&self, name: &str) -> Result<Region> {
        region::find(self.groups.iter().filter(|group| group.dim() < self.dim()), "boundary", name)
    }

    /// The same cells and groups with every point moved by `map`, which is interpolated at
    /// `degree`. Coordinates past [`space_dim`](Self::space_dim) are 0 going in and ignored coming
    /// out.
    ///
    /// A map that turns a cell inside out is refused. On a [periodic](Self::periodic) mesh it is collective, and
    /// the joined sides must still match.
    pub fn mapped(&self, degree: usize, map: impl Fn([f64; 3]) -> [f64; 3]) -> Result<Self> {
        let moved = self.moved(degree, &|point| geometry::padded(&map(point)[..self.space_dim()]));
        if self.joined().is_some() { self.ranks().agree(moved)?.joined_anew() } else { moved }
    }

    fn moved(&self, degree: usize, map: &dyn Fn([f64; 3]) -> [f64; 3]) -> Result<Self> {
        let nodes = self.vertices.raised_to(degree)?;
        let mut coordinates = self.geometry.positions_of(&nodes)?;
        for point in coordinates.chunks_mut(self.space_dim()) {
            let moved = map(geometry::padded(point));
            point.copy_from_slice(&moved[..self.space_dim()]);
        }
        let geometry = Geometry::new(&nodes, self.space_dim(), coordinates)?;
        geometry.check_cells()?;
        Ok(Self { geometry: Arc::new(geometry), periodicity: self.periodicity.mapped(map)?, ..self.clone() })
    }

    /// Where a cell, counted through the shapes, comes in the whole mesh as the user gave it. The places may have gaps.
    ///
    /// Checkpoints are stored in this order, so it must never change.
    pub(crate) fn given_place(&self, cell: usize) -> u64 {
        self.given_places.get(cell).copied().unwrap_or(cell as u64)
    }

    fn vertex_positions(&self) -> Result<Vec<[f64; 3]>> {
        let (mut positions, mut of_cell) = (memory::filled(self.vertices.num_nodes, [0.0; 3])?, Vec::new());
        for (vertices, nodes) in self.vertices.blocks.iter().zip(&self.geometry.nodes.blocks) {
            let lattice = CellNodes::new(nodes.topology, self.geometry_degree());
            let corners: Vec<_> =
                cell::entities(nodes.topology, 0).iter().flat_map(|corner| lattice.on(corner)).collect();
            for (vertices, nodes) in vertices.cells().zip(nodes.cells()) {
                self.geometry.gather(nodes, &mut of_cell);
                vertices.iter().zip(&corners).for_each(|(&vertex, &node)| positions[vertex as usize] = of_cell[node]);
            }
        }
        Ok(positions)
    }
}

impl fmt::Debug for Mesh {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mesh")
            .field("topologies", &self.topologies().collect::<Vec<_>>())
            .field("num_cells", &self.num_cells())
            .field("space_dim", &self.space_dim())
            .field("geometry_degree", &self.geometry_degree())
            .finish_non_exhaustive()
    }
}
