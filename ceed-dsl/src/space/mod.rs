//! Finite element spaces on a mesh, and what operators bind from them.

mod auxiliary;
#[cfg(feature = "checkpoint")]
pub(crate) mod checkpoint;
mod complex;
pub(crate) mod conditions;
mod elements;
mod integral;
mod interpolate;
mod inverse_mass;
mod joined;
mod l2_error;
mod null_space;
mod on;
mod orientation;
pub(crate) mod probes;
mod quadrature;
mod region_dofs;
mod rotation;
mod sampler;
mod shared_nodes;
mod transfers;
#[cfg(feature = "vtu")]
mod vtu;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub use elements::Elements;
pub use integral::QuadraturePoint;
pub use inverse_mass::InverseMass;
pub use on::{BuildsWithoutRegion, Facet, OnFacets, OnSpaces, SpaceOperator};
pub use quadrature::Quadrature;
#[cfg(feature = "vtu")]
pub use vtu::{Picture, TimeSeries};

use crate::cell::DofLayout;
use crate::error::{MeshError, Result};
use crate::mesh::numbering::Numbering;
use crate::mesh::{Mesh, Region};
use crate::{Family, Halo, Topology};

/// A finite element space on a [`Mesh`]. Cloning shares the numbering.
///
/// Its vectors are `[node][component]`. On a rank's [part](Mesh::part) of a mesh, making one is collective.
///
/// Lagrange, Nédélec and Raviart-Thomas spaces of degree `p` belong with discontinuous ones of degree `p - 1`.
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
    family: Family,
    /// The blocks have the space's components, orientation and place in the vector.
    nodes: Numbering,
    /// One for each block.
    layouts: Arc<[DofLayout]>,
    num_comp: usize,
    /// The components that are vectors; none until something is declared.
    vectors: Option<Vec<Range<usize>>>,
    quadrature: Quadrature,
    /// Whether the rule is the user's, and so holds for every space of an operator.
    is_quadrature_chosen: bool,
    /// That of the whole vector, as is the length that it holds.
    halo: Halo,
    /// Where the space's unknowns start in the vector.
    start: usize,
    is_joined: bool,
}

impl Space {
    /// The continuous Lagrange space of `degree` with `num_comp` components: 1 to 12 on tensor cells, and 1 to 8 where
    /// there are other shapes.
    ///
    /// On tensor cells it has `degree + 2` Gauss points in each direction, or more if it takes more
    /// to get the volume of a curved cell exactly. On simplices its mass matrix is exact. On prisms and
    /// pyramids that holds for affine cells, and the volume is exact for all.
    pub fn new(mesh: &Mesh, degree: usize, num_comp: usize) -> Result<Self> {
        Self::of(Family::Lagrange, mesh, degree, num_comp)
    }

    /// The same functions in each cell, from degree 0, with no continuity between cells.
    pub fn discontinuous(mesh: &Mesh, degree: usize, num_comp: usize) -> Result<Self> {
        Self::of(Family::Discontinuous, mesh, degree, num_comp)
    }

    /// Discontinuous functions divided by the determinant of the cell's Jacobian. It holds the
    /// [`divergence`](Self::divergence) of a Raviart-Thomas function exactly, on curved cells too.
    pub fn density(mesh: &Mesh, degree: usize) -> Result<Self> {
        Self::of(Family::Density, mesh, degree, 1)
    }

    /// Vectors whose tangential part is continuous, of Nédélec's first kind. Degree 1 has one unknown on each edge.
    pub fn nedelec(mesh: &Mesh, degree: usize) -> Result<Self> {
        Self::of(Family::Nedelec, mesh, degree, 1)
    }

    /// Vectors whose normal part is continuous. Degree 1 has one unknown on each facet.
    pub fn raviart_thomas(mesh: &Mesh, degree: usize) -> Result<Self> {
        Self::of(Family::RaviartThomas, mesh, degree, 1)
    }

    fn of(family: Family, mesh: &Mesh, degree: usize, num_comp: usize) -> Result<Self> {
        let layouts: Arc<[_]> =
            mesh.topologies().map(|topology| family.layout(topology, degree)).collect::<Result<_>>()?;
        let number = || orientation::orient(mesh, mesh.number(degree, &layouts)?, &layouts)?.with_components(num_comp);
        let nodes = mesh.ranks().agree(number())?;
        let halo = shared_nodes::halo(mesh, &nodes, &layouts, num_comp)?;
        if family == Family::RaviartThomas && mesh.dim() < mesh.space_dim() {
            orientation::check_two_sided(mesh, &nodes, &layouts, &halo)?;
        }
        let order = |topology: Topology| match (topology.is_tensor(), mesh.geometry_degree()) {
            (true, geometry) => (2 * degree + 2).max(mesh.dim() * geometry - 1),
            // The volume of a prism or a pyramid needs the rule of degree 1.
            (false, geometry) if degree == 0 && !topology.is_simplex() => 3 * geometry - 1,
            (false, geometry) => 2 * degree + mesh.dim() * (geometry - 1),
        };
        let quadrature = Quadrature::at_most(mesh.topologies().map(order).fold(0, usize::max));
        let (mesh, is_quadrature_chosen) = (mesh.clone(), false);
        Ok(Self {
            mesh,
            family,
            nodes,
            layouts,
            num_comp,
            vectors: None,
            quadrature,
            is_quadrature_chosen,
            halo,
            start: 0,
            is_joined: false,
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

    /// The kind of element.
    pub fn family(&self) -> Family {
        self.family
    }

    /// The degree of the shape functions.
    pub fn degree(&self) -> usize {
        self.nodes.degree
    }

    /// The number of components at a node.
    pub fn num_comp(&self) -> usize {
        self.num_comp
    }

    /// The numbers that a function of the space has at a point: its components, or for a Nédélec or
    /// Raviart-Thomas space the mesh's [`space_dim`](Mesh::space_dim).
    pub fn num_values(&self) -> usize {
        self.num_comp * if self.family.is_vector() { self.mesh.space_dim() } else { 1 }
    }

    /// The number of nodes, those on the boundary included.
    pub fn num_nodes(&self) -> usize {
        self.nodes.num_nodes
    }

    /// The length of the space's vectors, on this rank.
    pub fn num_dofs(&self) -> usize {
        self.halo.local_len()
    }

    /// The rules of the space's bases.
    pub fn quadrature(&self) -> Quadrature {
        self.quadrature
    }

    fn check_values(&self, given: usize) -> Result<(), MeshError> {
        let num_comp = self.num_values();
        if given != num_comp {
            return Err(MeshError::Components { given, num_comp });
        }
        self.check_declared()
    }

    fn check_length(&self, what: &str, values: &[f64]) -> Result<(), MeshError> {
        let (len, num_dofs) = (values.len(), self.num_dofs());
        if len != num_dofs {
            return Err(MeshError::Length { what: what.into(), len, num_dofs });
        }
        Ok(())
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
            .field("family", &self.family)
            .field("degree", &self.degree())
            .field("num_comp", &self.num_comp)
            .field("num_dofs", &self.num_dofs())
            .field("quadrature", &self.quadrature)
            .finish_non_exhaustive()
    }
}
