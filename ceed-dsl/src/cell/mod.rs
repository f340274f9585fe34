//! Reference cells: their shapes, their corners, edges and faces, and the nodes on those.
//!
//! Corners are numbered like nodes, with the first direction fastest. An entity (a corner, an edge,
//! a face or the cell itself) is a list of corners in that order for its own shape, which also gives
//! it axes.
//!
//! This is the lowest layer of the crate, and imports nothing from the rest.

mod children;
mod entities;
mod lattice;
mod layout;
pub(crate) mod point;
mod topology;
mod turns;
mod visit;

pub(crate) use children::{Child, DIAGONALS, children};
pub(crate) use entities::{entities, entity_shape, num_corners, symmetries};
pub(crate) use lattice::{
    CellNodes, Position, equispaced, equispaced_lagrange, inset, interior_shrink, lattice, num_nodes, steps_to_sides,
};
pub(crate) use layout::{DofLayout, EntityDofs, listings};
pub use topology::Topology;
pub(crate) use turns::Symmetry;
pub(crate) use visit::{Member, Neighbour, Visit};
