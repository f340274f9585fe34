//! Continuous Lagrange spaces on a mesh, and what operators bind from them.

pub(crate) mod conditions;
mod elements;
mod functions;
mod on;
mod quadrature;
mod shared_nodes;
#[cfg(feature = "vtu")]
mod vtu;

use std::fmt;
use std::sync::Arc;

pub use elements::Elements;
pub use on::{BuildsWithoutRegion, OnSpaces, SpaceOperator};
pub use quadrature::Quadrature;

use crate::cell::DofLayout;
use crate::error::{MeshError, Result};
use crate::mesh::numbering::{Block, Numbering, check_degree};
use crate::mesh::{Mesh, Region};
use crate::{Basis, Halo, Topology, memory};
use elements::{offsets, restrict};

/// A continuous Lagrange space on a [`Mesh`]. Cloning shares the numbering.
///
/// Its vectors are `[node][component]`.
///
/// ```
/// use ceed_dsl::{Elements, Mesh, Space, Topology};
///
/// let mesh = Mesh::unit_box(Topology::Hex, &[2, 2, 2])?;
/// let space = Space::new(&mesh, 3, 1)?;
/// assert_eq!(space.num_dofs(), 7 * 7 * 7);
/// let Elements { dofs, shape, .. } = space.cells()?;
/// assert_eq!(dofs.elem_size(), shape.num_nodes());
/// # Ok::<(), ceed_dsl::Error>(())
/// ```
#[derive(Clone)]
pub struct Space {
    mesh: Mesh,
    nodes: Numbering,
    num_comp: usize,
    quadrature: Quadrature,
    /// Whether the rule is the user's, and so holds for every space of an operator.
    is_quadrature_chosen: bool,
    halo: Halo,
}

impl Space {
    /// The space of `degree` with `num_comp` components: 1 to 12 on tensor cells, and 1 to 8 where
    /// there are triangles or tetrahedra.
    ///
    /// On tensor cells it has `degree + 2` Gauss points in each direction, or more if it takes more
    /// to get the volume of a curved cell exactly. On simplices its mass matrix is exact.
    ///
    /// On a rank's [part](Mesh::part) of a mesh it is collective.
    pub fn new(mesh: &Mesh, degree: usize, num_comp: usize) -> Result<Self> {
        mesh.topologies().try_for_each(|topology| check_degree(topology, degree))?;
        let layouts: Vec<_> = mesh.topologies().map(|topology| DofLayout::lagrange(topology, degree)).collect();
        let nodes = mesh.number(degree, &layouts).and_then(|nodes| nodes.with_components(num_comp));
        let nodes = mesh.ranks().agree(nodes)?;
        let order = |topology: Topology| match (topology.is_tensor(), mesh.geometry_degree()) {
            (true, geometry) => (2 * degree + 2).max(mesh.dim() * geometry - 1),
            (false, geometry) => 2 * degree + mesh.dim() * (geometry - 1),
        };
        let quadrature = Quadrature::at_most(mesh.topologies().map(order).fold(0, usize::max));
        Ok(Self {
            mesh: mesh.clone(),
            halo: shared_nodes::halo(mesh, &nodes, &layouts, num_comp)?,
            nodes,
            num_comp,
            quadrature,
            is_quadrature_chosen: false,
        })
    }

    /// The same space with other rules. [`on`](OnSpaces::on) takes them for all spaces of an operator.
    ///
    /// Bases that are bound by hand need the same ones: `pressure.with_quadrature(velocity.quadrature())`.
    pub fn with_quadrature(&self, quadrature: Quadrature) -> Result<Self> {
        for topology in self.mesh.topologies() {
            quadrature.rule(topology)?;
        }
        Ok(Self { quadrature, is_quadrature_chosen: true, ..self.clone() })
    }

    /// The mesh.
    pub fn mesh(&self) -> &Mesh {
        &self.mesh
    }

    /// How the space's vectors are spread over the mesh's ranks. On a whole mesh it has no ghosts.
    pub fn halo(&self) -> &Halo {
        &self.halo
    }

    /// The degree of the shape functions.
    pub fn degree(&self) -> usize {
        self.nodes.degree
    }

    /// The number of components at a node.
    pub fn num_comp(&self) -> usize {
        self.num_comp
    }

    /// The number of nodes, those on the boundary included.
    pub fn num_nodes(&self) -> usize {
        self.nodes.num_nodes
    }

    /// The length of the space's vectors, on this rank.
    pub fn num_dofs(&self) -> usize {
        self.num_nodes() * self.num_comp
    }

    /// The rules of the space's bases.
    pub fn quadrature(&self) -> Quadrature {
        self.quadrature
    }

    /// All the cells of a mesh that has one shape of them.
    pub fn cells(&self) -> Result<Elements> {
        if let [first, second, ..] = self.mesh.topologies().collect::<Vec<_>>()[..] {
            return Err(MeshError::SeveralShapes { first, second }.into());
        }
        Ok(self.elements(&self.mesh.cells())?.remove(0))
    }

    /// The elements of a region, in one part for each shape. All parts index the same vectors.
    ///
    /// Spaces on one mesh give the same elements in the same order.
    pub fn elements(&self, region: &Region) -> Result<Vec<Elements>> {
        let parts = self.elements_or_empty(region)?;
        // On a part, every rank needs an operator to build and to take part with.
        Ok(if region.num_elem() == 0 && self.mesh.part.is_none() { Vec::new() } else { parts })
    }

    /// Like [`Self::elements`], but an empty region has a part with no elements.
    fn elements_or_empty(&self, region: &Region) -> Result<Vec<Elements>> {
        self.check_mesh(region)?;
        if region.dim == 0 {
            return Err(MeshError::PointRegion.into());
        }
        let dofs = restrict(&self.nodes, region)?;
        let nodes = restrict(&self.mesh.geometry.nodes, region)?;
        let part = |(dofs, nodes): (Block, Block)| {
            let rule = self.quadrature.rule(dofs.topology)?;
            nodes.restriction.set_is_of_facets(region.dim < self.mesh.dim());
            Ok(Elements {
                dofs: dofs.restriction,
                shape: Basis::lagrange(self.degree(), &rule)?,
                nodes: nodes.restriction,
                map: Basis::lagrange(self.mesh.geometry_degree(), &rule)?,
            })
        };
        dofs.into_iter().zip(nodes).map(part).collect()
    }

    /// The places in a vector of every component on a region, ascending. Collective.
    pub fn dofs_on(&self, region: &Region) -> Result<Vec<usize>> {
        let components = |node| node * self.num_comp..(node + 1) * self.num_comp;
        memory::collect(self.nodes_on(region)?.into_iter().flat_map(components))
    }

    /// The places in a vector of one component on a region, ascending. Collective.
    pub fn component_dofs_on(&self, region: &Region, comp: usize) -> Result<Vec<usize>> {
        let num_comp = self.num_comp;
        if comp >= num_comp {
            return Err(MeshError::Component { comp, num_comp }.into());
        }
        memory::collect(self.nodes_on(region)?.into_iter().map(|node| node * num_comp + comp))
    }

    fn nodes_on(&self, region: &Region) -> Result<Vec<usize>> {
        self.check_mesh(region)?;
        let Some(members) = &region.members else {
            return memory::collect(0..self.num_nodes());
        };
        let mut nodes = Vec::new();
        for members in members.chunk_by(|a, b| a.block == b.block) {
            let more = offsets(&self.nodes, region.dim, members)?;
            memory::reserve(&mut nodes, more.len())?;
            nodes.extend(more.into_iter().map(|node| node as usize));
        }
        if self.mesh.part.is_some() {
            return self.on_any_rank(&nodes);
        }
        nodes.sort_unstable();
        nodes.dedup();
        Ok(nodes)
    }

    /// The nodes that any rank lists. One may have a node of a region and none of its elements.
    fn on_any_rank(&self, nodes: &[usize]) -> Result<Vec<usize>> {
        let mut marks = memory::filled(self.num_dofs(), 0.0)?;
        nodes.iter().for_each(|node| marks[node * self.num_comp] = 1.0);
        self.halo.sum_on_host(&mut marks)?;
        memory::collect((0..self.num_nodes()).filter(|node| marks[node * self.num_comp] > 0.0))
    }

    fn check_mesh(&self, region: &Region) -> Result<(), MeshError> {
        if !Arc::ptr_eq(&region.vertices, &self.mesh.vertices) {
            return Err(MeshError::OtherMesh { what: "the region".into() });
        }
        Ok(())
    }
}

impl fmt::Debug for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Space")
            .field("degree", &self.degree())
            .field("num_comp", &self.num_comp)
            .field("num_dofs", &self.num_dofs())
            .field("quadrature", &self.quadrature)
            .finish_non_exhaustive()
    }
}
