//! Why a mesh, a space or a mesh file was refused.

use std::path::PathBuf;

use crate::cell::Topology;

/// Why a [`Mesh`](crate::Mesh) or a [`Space`](crate::Space) could not be made or used.
///
/// A cell is named by its element tag in the file, by its place from 0 among the elements of
/// [`from_arrays`](crate::Mesh::from_arrays), or else by its number from 1.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message names its fields")]
pub enum MeshError {
    /// A file could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Read { path: PathBuf, cause: std::io::Error },
    /// A file could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    #[non_exhaustive]
    Write { path: PathBuf, cause: std::io::Error },
    /// The file has nothing in it.
    #[error("the file is empty")]
    Empty,
    /// The file is of another format.
    #[error("not a Gmsh mesh: the file starts with {start:?}, not with $MeshFormat")]
    #[non_exhaustive]
    NotGmsh { start: String },
    /// The file is of another version of Gmsh's format.
    #[error("MSH version {version:?} is not supported; save the mesh as version 4.1 or 2.2")]
    #[non_exhaustive]
    Version { version: String },
    /// Something else stands where the format has a number or a marker.
    #[error("{place}, in ${section}: expected {expected}, found {found:?}")]
    #[non_exhaustive]
    Syntax { place: FilePlace, section: String, expected: String, found: String },
    /// The file is cut off.
    #[error("the file ends inside ${section}, at {place}")]
    #[non_exhaustive]
    Truncated { place: FilePlace, section: String },
    /// A header counts more than the rest of the file can hold.
    #[error("the file ends inside ${section}: {place} announces {count} {items}, but only {bytes} bytes follow")]
    #[non_exhaustive]
    Count { place: FilePlace, section: String, count: u64, items: &'static str, bytes: usize },
    /// A section's header and its blocks disagree.
    #[error("${section} announces {announced} entries, but its blocks hold {found}")]
    #[non_exhaustive]
    Total { section: String, announced: usize, found: usize },
    /// An element of a kind that has no basis here.
    #[error(
        "{place}: Gmsh element type {code} ({name}) is not supported; use lines, triangles, quadrilaterals, tetrahedra, \
         hexahedra, prisms or pyramids of order 1 to 8"
    )]
    #[non_exhaustive]
    ElementType { place: FilePlace, code: i32, name: &'static str },
    /// The file has nothing to solve on, or only the curves around a surface.
    #[error(
        "the file has no 2D or 3D cells; mesh it in 2D or 3D, and if it has physical groups give it a Physical Surface or Volume too \
         (a 1D mesh needs a geometry with no surfaces, and MSH 4.1 if it has loops or pieces)"
    )]
    NoCells,
    /// An element names a node that the file lacks.
    #[error("element {element} uses node {node}, which the file does not define")]
    #[non_exhaustive]
    UnknownNode { element: u64, node: u64 },
    /// Two nodes have one tag.
    #[error("node {node} is defined twice, at different places")]
    #[non_exhaustive]
    RepeatedNode { node: u64 },
    /// A cell is inside out.
    #[error("cell {cell} is inverted: its Jacobian has the wrong sign ({count} of {total} cells)")]
    #[non_exhaustive]
    Inverted { cell: u64, count: usize, total: usize },
    /// A cell folds over itself.
    #[error("cell {cell} is tangled: its Jacobian changes sign")]
    #[non_exhaustive]
    Tangled { cell: u64 },
    /// A cell is flat, repeats a corner or has coordinates that are not finite.
    #[error("cell {cell} is degenerate: it repeats a corner, or its size is zero or not finite")]
    #[non_exhaustive]
    Degenerate { cell: u64 },
    /// Two cells lie on the same side of the facet between them, or share a part of space otherwise.
    #[error(
        "cells {first} and {second} overlap: one is inverted over the side that they share, or reaches into the other"
    )]
    #[non_exhaustive]
    Overlap { first: u64, second: u64 },
    /// Neighbours disagree about the edge or face between them.
    #[error("cell {cell} does not conform to its neighbour: {reason}")]
    #[non_exhaustive]
    Nonconforming { cell: u64, reason: &'static str },
    /// An element of a physical group belongs to no cell.
    #[error("element {element} of group {group} lies on no cell; is a Physical Surface or Volume missing?")]
    #[non_exhaustive]
    StrayElement { element: u64, group: String },
    /// No group has this name or tag.
    #[error("there is no {kind} group {name:?}; the mesh has {}", list(known))]
    #[non_exhaustive]
    UnknownGroup { kind: &'static str, name: String, known: Vec<String> },
    /// A box needs a positive count for each direction.
    #[error("a {topology} box needs {} positive cell counts, not {counts:?}", topology.dim())]
    #[non_exhaustive]
    BoxCounts { topology: Topology, counts: Vec<usize> },
    /// Past the reach of 32-bit offsets.
    #[error("the mesh is too large: cells times nodes in a cell is {nodes:.2e}, past the limit of {max}")]
    #[non_exhaustive]
    TooLarge { nodes: f64, max: u32 },
    /// The degree of a continuous space is out of range.
    #[error("the degree of a space on {topology} cells is 1 to {max}, not {degree}")]
    #[non_exhaustive]
    Degree { topology: Topology, degree: usize, max: usize },
    /// Lobatto rules exist on tensor cells only.
    #[error("there is no Lobatto rule on a {topology}")]
    #[non_exhaustive]
    Lobatto { topology: Topology },
    /// One set of bindings cannot describe the mesh.
    #[error("the mesh has both {first} and {second} cells; use `Space::elements`, which gives a part for each")]
    #[non_exhaustive]
    SeveralShapes { first: Topology, second: Topology },
    /// Points have no basis.
    #[error("a region of points has no elements to integrate over")]
    PointRegion,
    /// A region or a field belongs to another mesh.
    #[error("{what} belongs to another mesh")]
    #[non_exhaustive]
    OtherMesh { what: String },
    /// A function has another number of components than the space.
    #[error("the function has {given} components, but the space has {num_comp}")]
    #[non_exhaustive]
    Components { given: usize, num_comp: usize },
    /// No such component.
    #[error("there is no component {comp} in a space of {num_comp}")]
    #[non_exhaustive]
    Component { comp: usize, num_comp: usize },
    /// Values of another space.
    #[error("{what} has {len} values, but the space has {num_dofs} unknowns")]
    #[non_exhaustive]
    Length { what: String, len: usize, num_dofs: usize },
    /// A part of a mesh is not cut again.
    #[error("the mesh is already one rank's part")]
    AlreadyPart,
    /// Each cell needs an owner.
    #[error("there are {len} owners for {num_cells} cells")]
    #[non_exhaustive]
    Owners { len: usize, num_cells: usize },
    /// METIS failed.
    #[error("the mesh cannot be partitioned: {cause}")]
    #[non_exhaustive]
    Partition { cause: String },
    /// A name that a VTU file cannot hold.
    #[error("the field name {name:?} {reason}")]
    #[non_exhaustive]
    FieldName { name: String, reason: &'static str },
    /// Smaller facets tile a facet and share its corners.
    #[error(
        "node {node} at {position:?} is a hanging node: it is a corner of cell {small}, but lies within a side of cell {large}; \
         make the mesh conforming, or for a slit give each side nodes of its own"
    )]
    #[non_exhaustive]
    HangingNode { node: u64, position: Vec<f64>, large: u64, small: u64 },
    /// Values that do not fit a picture.
    #[error("{name:?} cannot be shown: {cause}")]
    #[non_exhaustive]
    Picture { name: String, cause: String },
    /// A time series cannot be started, continued or added to.
    #[error("the time series {} {cause}", path.display())]
    #[non_exhaustive]
    TimeSeries { path: PathBuf, cause: String },
    /// A function or an operator cannot be integrated.
    #[error("the integral cannot be taken: {cause}")]
    #[non_exhaustive]
    Integral { cause: String },
    /// Only a Lagrange space has elements on facets.
    #[error("a {family} space has elements on cells only, but the region has dimension {dim}")]
    #[non_exhaustive]
    FacetElements { family: String, dim: usize },
    /// Only a space whose cells share no unknowns has a mass matrix that falls into blocks.
    #[error("the cells of a {family} space share unknowns, so its mass matrix has no fast inverse; solve with `Cg`")]
    #[non_exhaustive]
    NoInverseMass { family: String },
    /// The rule cannot tell all the space's functions apart.
    #[error(
        "the mass matrix of degree {degree} on a {topology} is singular with the space's rule of {num_points} points; \
         give it more with `with_quadrature`"
    )]
    #[non_exhaustive]
    SingularMass { topology: Topology, degree: usize, num_points: usize },
    /// Inverse masses are put together only where each has its own part of one vector.
    #[error(
        "inverse masses can be put together only if their spaces are different ones from one call of `Space::joined`"
    )]
    #[non_exhaustive]
    InverseMassesNotJoined,
    /// The unknowns of a vector element lie along its edges and across its faces.
    #[error("the unknowns of a {family} space are not components along the axes, so none can be taken alone")]
    #[non_exhaustive]
    VectorComponent { family: String },
    /// A Raviart-Thomas space on a surface that has no two sides.
    #[error(
        "a Raviart-Thomas space needs a surface whose cells all face one way, with at most two at an edge; orient its cells alike"
    )]
    #[non_exhaustive]
    UnorientedSurface,
    /// A union or a difference of unlike regions.
    #[error("a region of {first} cannot be combined with one of {second}")]
    #[non_exhaustive]
    UnlikeRegions { first: String, second: String },
    /// A space is joined once.
    #[error("space {space} of those to be joined is joined already; join all the spaces in one call")]
    #[non_exhaustive]
    AlreadyJoined { space: usize },
    /// A transfer or a discrete derivative between spaces that do not belong together.
    #[error("there is no such operator from {from} into {into}; it needs {needs}")]
    #[non_exhaustive]
    Transfer { from: String, into: String, needs: String },
    /// The mesh does not say which of its sides belong together.
    #[error(
        "the mesh has no periodic sides: it is no box, and no $Periodic section links its facets \
         (in MSH 2.2, Gmsh saves only the links between sides that are in physical groups); \
         or name two groups with `Mesh::periodic_between`"
    )]
    #[non_exhaustive]
    NoPeriodicSides,
    /// The mesh is no box, or the box has no such direction.
    #[error(
        "direction {direction} cannot be made periodic: only a box has directions, from 0 up to its dimension less 1"
    )]
    #[non_exhaustive]
    PeriodicDirection { direction: usize },
    /// A file's `$Periodic` section is damaged.
    #[error("the file's $Periodic section cannot be used: {cause}")]
    #[non_exhaustive]
    PeriodicSection { cause: String },
    /// One side is not a moved copy of the other.
    #[error("{sides} cannot be joined: {cause}")]
    #[non_exhaustive]
    PeriodicMismatch { sides: String, cause: String },
    /// The arguments of [`Mesh::from_arrays`](crate::Mesh::from_arrays) do not fit each other.
    #[error("the arrays make no mesh: {cause}")]
    #[non_exhaustive]
    Arrays { cause: String },
    /// Some components cannot be declared a vector.
    #[error("the components {start}..{end} cannot be a vector: {cause}")]
    #[non_exhaustive]
    VectorComponents { start: usize, end: usize, cause: String },
    /// A space has no complex counterpart.
    #[error("the space cannot be made complex, since {cause}")]
    #[non_exhaustive]
    Complex { cause: &'static str },
    /// Complex values were given for a real space.
    #[error("the function is complex, and the space has {num_comp} real component(s); use `space.complex()?`")]
    #[non_exhaustive]
    NotComplex { num_comp: usize },
    /// Nothing says which components a periodic rotation turns.
    #[error(
        "the mesh has a periodic rotation, which turns vectors, and nothing says what the space's {num_comp} components are; \
         call `Space::with_vector` for each vector, or `Space::with_scalars` if there is none"
    )]
    #[non_exhaustive]
    UndeclaredComponents { num_comp: usize },
    /// A component of a vector has no unknowns of its own where a periodic rotation turns it.
    #[error(
        "component {comp} has no unknowns of its own on this region, where a periodic rotation mixes it with others; \
         take the whole vector, or its part along the normal"
    )]
    #[non_exhaustive]
    TurnedComponent { comp: usize },
    /// A group cannot be visited from both sides.
    #[error("the group {name:?} does not lie between cells: {cause}")]
    #[non_exhaustive]
    InteriorGroup { name: String, cause: &'static str },
    /// A surface or a curve branches where a cell's neighbour is needed.
    #[error("more than two cells meet at a facet, so it has no one cell on its other side")]
    #[non_exhaustive]
    Branching,
}

/// A place in a mesh file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FilePlace {
    /// A line of a text file, from 1.
    Line(usize),
    /// A byte of a binary file, from 0.
    Byte(usize),
}

impl std::fmt::Display for FilePlace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Byte(byte) => write!(f, "byte {byte}"),
        }
    }
}

fn list(groups: &[String]) -> String {
    if groups.is_empty() { "none".into() } else { groups.join(", ") }
}
