//! The shapes of the reference cells.

use std::fmt;

/// The shape of a reference element.
///
/// Lines, quadrilaterals and hexahedra are `[-1, 1]^dim`. Triangles and tetrahedra have their
/// vertices at the origin and the unit vectors. A prism is that triangle times `[-1, 1]`. A pyramid
/// has the base `[-1, 1]²` at `z = 0`, and its apex at `(0, 0, 1)`.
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
    /// A triangular prism, or wedge.
    Prism,
    /// A pyramid on a quadrilateral.
    Pyramid,
}

impl Topology {
    /// The number of reference coordinates.
    pub fn dim(self) -> usize {
        match self {
            Self::Line => 1,
            Self::Quad | Self::Triangle => 2,
            Self::Hex | Self::Tet | Self::Prism | Self::Pyramid => 3,
        }
    }

    /// Whether the element is a product of intervals.
    pub fn is_tensor(self) -> bool {
        matches!(self, Self::Line | Self::Quad | Self::Hex)
    }

    /// Whether it is a triangle or a tetrahedron. Prisms and pyramids are neither that nor tensor cells.
    pub(crate) fn is_simplex(self) -> bool {
        matches!(self, Self::Triangle | Self::Tet)
    }

    /// The length, area or volume of the reference cell.
    pub(crate) fn measure(self) -> f64 {
        match self {
            Self::Line => 2.0,
            Self::Quad => 4.0,
            Self::Hex => 8.0,
            Self::Triangle => 1.0 / 2.0,
            Self::Tet => 1.0 / 6.0,
            Self::Prism => 1.0,
            Self::Pyramid => 4.0 / 3.0,
        }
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
            Self::Prism => "prism",
            Self::Pyramid => "pyramid",
        })
    }
}
