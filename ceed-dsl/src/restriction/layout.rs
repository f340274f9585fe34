//! How a field lies in its vector.

use super::Rotations;

/// The order of a field's components in its vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Components {
    /// `[node][component]`
    Interleaved,
    /// `[component][node]`
    Blocked,
}

/// The steps through a vector in which elements share no nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strides {
    /// From one node of an element to the next.
    pub node: usize,
    /// From one component to the next.
    pub comp: usize,
    /// From one element to the next.
    pub elem: usize,
}

/// With offsets, `index = start + offsets[e][i]*node_stride + c*comp_stride` and `elem_stride` is 0.
/// Without, `index = start + e*elem_stride + i*node_stride + c*comp_stride`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Addressing {
    pub start: usize,
    pub node_stride: usize,
    pub comp_stride: usize,
    pub elem_stride: usize,
    /// Without offsets, the elements times their size.
    pub num_nodes: usize,
}

/// What turns the values `g` gathered for an element into its unknowns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Orientation<'a> {
    None,
    /// `[e][i]`, each 1 or -1.
    Signs(&'a [i8]),
    /// `[e][i][3]`, the factors of `g(i-1)`, `g(i)` and `g(i+1)`; 0 where those fall outside.
    Tridiagonal(&'a [i8]),
    /// Matrices that mix the components of each node.
    Rotations(&'a Rotations),
}
