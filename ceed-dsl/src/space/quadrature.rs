//! The choice of a rule for each shape of element.

use crate::error::{MeshError, Result};
use crate::{Rule, Topology};

/// A choice of [`Rule`] for every shape of element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quadrature {
    /// Exact for polynomials of this degree; on tensor cells, in each coordinate.
    Order(usize),
    /// This many Gauss points in each direction; on other than tensor cells, a rule of the same order.
    Gauss(usize),
    /// This many Lobatto points in each direction. Tensor cells only.
    Lobatto(usize),
}

impl Quadrature {
    pub(super) fn rule(self, topology: Topology) -> Result<Rule> {
        let dim = topology.dim();
        match (self, topology.is_tensor()) {
            (Self::Order(order), _) => Rule::of_order(topology, order),
            (Self::Gauss(q), true) => Rule::gauss(dim, q),
            (Self::Gauss(q), false) => Rule::of_order(topology, q.saturating_mul(2).saturating_sub(1)),
            (Self::Lobatto(q), true) => Rule::lobatto(dim, q),
            (Self::Lobatto(_), false) => Err(MeshError::Lobatto { topology }.into()),
        }
    }

    /// The degree of the polynomials that it integrates exactly.
    pub(super) fn order(self) -> usize {
        match self {
            Self::Order(order) => order,
            Self::Gauss(q) => q.saturating_mul(2).saturating_sub(1),
            Self::Lobatto(q) => q.saturating_mul(2).saturating_sub(3),
        }
    }

    /// Whether both give the same rules on these shapes.
    pub(super) fn agrees_with(self, other: Self, mut shapes: impl Iterator<Item = Topology>) -> bool {
        self == other
            || shapes.all(|shape| self.rule(shape).is_ok_and(|a| other.rule(shape).is_ok_and(|b| a.same_as(&b))))
    }

    /// The order asked for, or the highest that every shape has.
    pub(super) fn at_most(order: usize) -> Self {
        Self::Order(order.min(28))
    }
}
