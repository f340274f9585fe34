//! Why a rule or a basis was refused.

use crate::cell::Topology;

/// Why a [`Rule`](crate::Rule) or a [`Basis`](crate::Basis) could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message names its fields")]
pub enum BasisError {
    /// No reference element has this dimension.
    #[error("a rule has 1, 2 or 3 dimensions, not {dim}")]
    #[non_exhaustive]
    Dimension { dim: usize },
    /// Too few or too many points.
    #[error("{rule} has {min} to {max} points, not {points}")]
    #[non_exhaustive]
    PointCount { rule: &'static str, points: usize, min: usize, max: usize },
    /// No rule on a simplex, a prism or a pyramid is exact to this order.
    #[error("prism, pyramid and simplex rules go up to order {max}, not {order}")]
    #[non_exhaustive]
    Order { order: usize, max: usize },
    /// The degree is past the limit for this shape.
    #[error("the degree on a {topology} is at most {max}, not {degree}")]
    #[non_exhaustive]
    Degree { topology: Topology, degree: usize, max: usize },
    /// An array does not fit the others.
    #[error("`{array}` has {len} entries, but its shape {shape} needs {expected}")]
    #[non_exhaustive]
    Length { array: &'static str, shape: &'static str, len: usize, expected: usize },
    /// A table does not hold a whole number of shape functions.
    #[error("`interp` has {len} entries, which is no positive multiple of the {each} of one shape function")]
    #[non_exhaustive]
    PartialFunction { len: usize, each: usize },
    /// An entry is NaN or infinite.
    #[error("entry {index} of `{array}` is {value}")]
    #[non_exhaustive]
    NotFinite { array: &'static str, index: usize, value: f64 },
    /// The tables of a basis that is no tensor product are past the limit.
    #[error("{nodes} nodes times {points} points is past the limit of {max} for a basis without tensor structure")]
    #[non_exhaustive]
    TableSize { nodes: usize, points: usize, max: usize },
    /// A vector-valued basis on a line.
    #[error("an {family} basis needs 2 or 3 dimensions, but the rule is on a line")]
    #[non_exhaustive]
    VectorBasisOnLine { family: &'static str },
    /// The family has no element on this cell.
    #[error("there is no {family} basis on a {topology}")]
    #[non_exhaustive]
    Cell { family: &'static str, topology: Topology },
    /// The degree is below the family's lowest.
    #[error("the lowest degree of a {family} basis is {min}, not {degree}")]
    #[non_exhaustive]
    LowestDegree { family: &'static str, degree: usize, min: usize },
    /// Nodes that carry no Lagrange polynomials.
    #[error("the nodes of a direction must be one or more ascending numbers from -1 to 1, not {nodes:?}")]
    #[non_exhaustive]
    Nodes { nodes: Vec<f64> },
}

impl BasisError {
    /// Fails with [`Self::NotFinite`] at the first of `values` that is not.
    pub(crate) fn check_finite(array: &'static str, values: &[f64]) -> Result<(), Self> {
        match values.iter().position(|value| !value.is_finite()) {
            Some(index) => Err(Self::NotFinite { array, index, value: values[index] }),
            None => Ok(()),
        }
    }
}
