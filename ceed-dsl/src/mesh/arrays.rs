//! Meshes from the user's arrays.

use super::Mesh;
use super::geometry::padded;
use super::listing::{Batch, ElementType, Listing, MAX_ORDER, Physical};
use crate::error::{Error, MeshError, Result};
use crate::{Topology, cell, memory};

/// Elements of one shape for [`Mesh::from_arrays`], with the groups that they are in.
///
/// Each element lists its nodes by their places among the coordinates, from 0. The order is Gmsh's:
///
/// | shape | corners |
/// |---|---|
/// | line | its start and its end |
/// | triangle, quadrilateral | anticlockwise |
/// | tetrahedron, pyramid | the base, anticlockwise as seen from the apex, and then the apex |
/// | prism, hexahedron | the bottom, anticlockwise as seen from the top, and then the corner above each of those |
#[derive(Clone, Debug)]
pub struct ElementBlock<'a> {
    /// None for points.
    topology: Option<Topology>,
    elem_size: usize,
    nodes: &'a [usize],
    groups: Vec<String>,
}

impl<'a> ElementBlock<'a> {
    /// Elements with straight edges, from their corners, `[element][corner]`.
    pub fn new(topology: Topology, corners: &'a [usize]) -> Self {
        Self::curved(topology, cell::num_corners(topology), corners)
    }

    /// Elements with `elem_size` nodes each, `[element][node]`. They are those of Gmsh's Lagrange elements of
    /// order 1 to 8, or of its incomplete ones of order 2, in Gmsh's order.
    pub fn curved(topology: Topology, elem_size: usize, nodes: &'a [usize]) -> Self {
        Self { topology: Some(topology), elem_size, nodes, groups: Vec::new() }
    }

    /// Single vertices, for a group of points.
    pub fn points(nodes: &'a [usize]) -> Self {
        Self { topology: None, elem_size: 1, nodes, groups: Vec::new() }
    }

    /// Puts the elements in the group of this name, besides any others. Several blocks can share a group.
    #[must_use]
    pub fn in_group(mut self, name: impl Into<String>) -> Self {
        self.groups.push(name.into());
        self
    }

    fn dim(&self) -> usize {
        self.topology.map_or(0, Topology::dim)
    }

    /// `place` is its own among the blocks.
    fn kind(&self, place: usize) -> Result<ElementType> {
        let (Some(topology), elem_size, len) = (self.topology, self.elem_size, self.nodes.len()) else {
            return Ok(ElementType::POINT);
        };
        let Some(kind) = ElementType::all(topology).find(|kind| kind.num_nodes == elem_size) else {
            let mut sizes: Vec<_> = ElementType::all(topology).map(|kind| kind.num_nodes).collect();
            sizes.sort_unstable();
            return Err(refusal(format!(
                "block {place} has {elem_size} nodes in each {topology}, but orders 1 to {MAX_ORDER} have {sizes:?}"
            )));
        };
        if !len.is_multiple_of(elem_size) {
            let cause =
                format!("block {place} lists {len} nodes, which is no multiple of the {elem_size} of a {topology}");
            return Err(refusal(cause));
        }
        Ok(kind)
    }
}

impl Mesh {
    /// A mesh from the `coordinates` of its nodes, `[node][k]` with `space_dim` numbers each, and its elements.
    ///
    /// The blocks of the highest dimension are the cells. The others give groups of facets, edges or points, and
    /// the [`boundary`](Self::boundary) is found without them. Groups get the tags 1, 2 and so on, in the order in
    /// which they are first named. A cell that is listed again is counted once, and is in the groups of both blocks.
    ///
    /// Shapes come in the order in which they first appear, and the cells of each stay in their order. So do the
    /// vertices, once the nodes that are no cell's corner are left out.
    ///
    /// The cells are checked and turned over like those of a [Gmsh file](Self::read_gmsh). An error counts the
    /// elements from 0, through all the blocks.
    ///
    /// ```
    /// use ceed_dsl::{ElementBlock, Mesh, Topology};
    ///
    /// let coordinates = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0], [0.5, 1.5]];
    /// let blocks = [
    ///     ElementBlock::new(Topology::Quad, &[0, 1, 2, 3]).in_group("house"),
    ///     ElementBlock::new(Topology::Triangle, &[3, 2, 4]).in_group("attic"),
    ///     ElementBlock::new(Topology::Line, &[2, 4, 4, 3]).in_group("roof"),
    /// ];
    /// let mesh = Mesh::from_arrays(2, coordinates.as_flattened(), &blocks)?;
    /// assert_eq!(mesh.boundary_group("roof")?.num_elem(), 2);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn from_arrays(space_dim: usize, coordinates: &[f64], blocks: &[ElementBlock<'_>]) -> Result<Self> {
        let has_elements = |block: &&ElementBlock<'_>| !block.nodes.is_empty();
        let dim = blocks.iter().filter(has_elements).map(ElementBlock::dim).fold(0, usize::max);
        if dim == 0 {
            return Err(refusal("no block has any cells".into()));
        } else if !(dim..=3).contains(&space_dim) {
            return Err(refusal(format!(
                "`space_dim` is {space_dim}, but must be from the cells' {dim} dimensions to 3"
            )));
        }
        let nodes = nodes(space_dim, coordinates)?;
        let mut listing = Listing { nodes, space_dim: Some(space_dim), keeps_order: true, ..Listing::default() };
        for (place, block) in blocks.iter().enumerate().filter(|(_, block)| has_elements(block)) {
            if block.dim() < dim && block.groups.is_empty() {
                return Err(refusal(format!("block {place} has fewer dimensions than the cells, so it needs a group")));
            }
            listing.add(block.kind(place)?, block)?;
        }
        let (mesh, _) = listing.mesh()?;
        if let Some((group, element)) = mesh.groups().iter().find_map(|group| Some((group, group.stray?))) {
            return Err(refusal(format!("element {element} of group {group} is no face, edge or corner of a cell")));
        }
        Ok(mesh)
    }
}

fn nodes(space_dim: usize, coordinates: &[f64]) -> Result<Vec<(u64, [f64; 3])>> {
    let len = coordinates.len();
    if !len.is_multiple_of(space_dim) {
        return Err(refusal(format!("there are {len} coordinates, which is no multiple of {space_dim}")));
    } else if let Some(place) = coordinates.iter().position(|x| !x.is_finite()) {
        return Err(refusal(format!("node {} has the coordinate {}", place / space_dim, coordinates[place])));
    }
    memory::collect((0..).zip(coordinates.chunks(space_dim).map(padded)))
}

impl Listing {
    fn add(&mut self, kind: ElementType, block: &ElementBlock<'_>) -> Result<()> {
        let first = self.batches.last().and_then(|batch| batch.tags.last()).map_or(0, |last| last + 1);
        let num_nodes = self.nodes.len();
        if let Some(place) = block.nodes.iter().position(|&node| node >= num_nodes) {
            let (element, node) = (first + (place / kind.num_nodes) as u64, block.nodes[place]);
            let cause = format!("element {element} uses node {node}, but the {num_nodes} nodes are counted from 0");
            return Err(refusal(cause));
        }
        let groups = block.groups.iter().map(|name| self.group(kind.dim(), name)).collect();
        let tags = memory::collect((first..).take(block.nodes.len() / kind.num_nodes))?;
        let nodes = memory::collect(block.nodes.iter().map(|&node| node as u64))?;
        self.batches.push(Batch { kind, groups, tags, nodes });
        Ok(())
    }

    /// The group of this dimension and name, which gets the next tag if it is new.
    fn group(&mut self, dim: usize, name: &str) -> Physical {
        let known = self.names.iter().find(|&(&(own, _), known)| own == dim && known == name);
        let tag = known.map_or(self.names.len() as u32 + 1, |(&(_, tag), _)| tag);
        self.names.insert((dim, tag), name.into());
        Physical { tag, is_reversed: false }
    }
}

fn refusal(cause: String) -> Error {
    MeshError::Arrays { cause }.into()
}
