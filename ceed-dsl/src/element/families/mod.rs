//! The families of elements. Each file gives its shape functions, and the constructor of [`Basis`] that
//! makes them.

mod barycentric;
mod discontinuous;
mod lagrange;
mod nedelec;
mod prism;
mod pyramid;
mod raviart_thomas;
mod simplex;
mod tables;
mod vector;

use std::fmt;

pub use lagrange::Nodes;
pub(crate) use pyramid::PyramidLagrange;
pub(super) use simplex::barycentric_node;

use super::Basis;
use super::evaluations::Sobolev;
use crate::cell::{self, DofLayout, Topology};
use crate::error::{BasisError, MeshError, Result};
use crate::rule::Rule;
use nedelec::Nedelec;
use raviart_thomas::RaviartThomas;
use vector::VectorElement;

/// The kind of element of a [`Space`](crate::Space).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    /// Continuous functions, in H1.
    Lagrange,
    /// Vectors whose tangential part is continuous, in H(curl).
    Nedelec,
    /// Vectors whose normal part is continuous, in H(div).
    RaviartThomas,
    /// The functions of Lagrange elements, with no continuity.
    Discontinuous,
    /// Discontinuous functions divided by the determinant of the cell's Jacobian.
    Density,
}

impl Family {
    pub(crate) fn basis(self, degree: usize, rule: &Rule) -> Result<Basis> {
        match self {
            Self::Lagrange => Basis::lagrange(degree, rule),
            Self::Nedelec => Basis::nedelec(degree, rule),
            Self::RaviartThomas => Basis::raviart_thomas(degree, rule),
            Self::Discontinuous => discontinuous::basis(Sobolev::H1, degree, rule),
            Self::Density => discontinuous::basis(Sobolev::L2, degree, rule),
        }
    }

    /// Fails unless the family has an element of this degree on the cell.
    pub(crate) fn layout(self, topology: Topology, degree: usize) -> Result<DofLayout> {
        let max = topology.max_degree();
        match self {
            Self::Lagrange if degree == 0 || degree > max => Err(MeshError::Degree { topology, degree, max }.into()),
            Self::Lagrange => Ok(DofLayout::lagrange(topology, degree)),
            Self::Nedelec => Nedelec(degree).layout(topology),
            Self::RaviartThomas => RaviartThomas(degree).layout(topology),
            Self::Density if topology == Topology::Pyramid => {
                Err(BasisError::Cell { family: "density", topology }.into())
            }
            _ if degree > max => Err(BasisError::Degree { topology, degree, max }.into()),
            Self::Discontinuous | Self::Density => Ok(DofLayout::unshared(cell::num_nodes(topology, degree))),
        }
    }

    pub(crate) fn sobolev(self) -> Sobolev {
        match self {
            Self::Lagrange | Self::Discontinuous => Sobolev::H1,
            Self::Nedelec => Sobolev::Hcurl,
            Self::RaviartThomas => Sobolev::Hdiv,
            Self::Density => Sobolev::L2,
        }
    }

    /// Whether each shape function is a vector.
    pub(crate) fn is_vector(self) -> bool {
        matches!(self, Self::Nedelec | Self::RaviartThomas)
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Lagrange => "Lagrange",
            Self::Nedelec => Nedelec::NAME,
            Self::RaviartThomas => RaviartThomas::NAME,
            Self::Discontinuous => "discontinuous",
            Self::Density => "density",
        })
    }
}
