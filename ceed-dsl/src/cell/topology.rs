//! The shapes of the reference cells.

use std::fmt;

/// The shape of a reference element.
///
/// Lines, quadrilaterals and hexahedra are `[-1, 1]^dim`. Triangles and tetrahedra have their
/// vertices at the origin and the unit vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Topology {
    /// An interval.
    Line,
    /// A quadrilateral.
    Quad,
    /// A hexahedron.
    Hex,
    /// A triangle.
    Triangle,
    /// A tetrahedron.
    Tet,
}

impl Topology {
    /// The number of reference coordinates.
    pub fn dim(self) -> usize {
        match self {
            Self::Line => 1,
            Self::Quad | Self::Triangle => 2,
            Self::Hex | Self::Tet => 3,
        }
    }

    /// Whether the element is a product of intervals.
    pub fn is_tensor(self) -> bool {
        matches!(self, Self::Line | Self::Quad | Self::Hex)
    }

    /// The highest degree of [`Basis::lagrange`](crate::Basis::lagrange) on this shape.
    pub fn max_degree(self) -> usize {
        if self.is_tensor() { 12 } else { 8 }
    }
}

impl fmt::Display for Topology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Line => "line",
            Self::Quad => "quadrilateral",
            Self::Hex => "hexahedron",
            Self::Triangle => "triangle",
            Self::Tet => "tetrahedron",
        })
    }
}
