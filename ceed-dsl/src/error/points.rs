//! Why a set of points is refused.

use crate::cell::Topology;

/// Why a set of [`Points`](crate::Points), or of points to [locate](crate::PointLocator), was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its numbers are")]
pub enum PointsError {
    #[error("points have 1, 2 or 3 coordinates, not {dim}")]
    #[non_exhaustive]
    Dimension { dim: usize },
    #[error("{count} {what} are more than the limit of {max}")]
    #[non_exhaustive]
    TooMany { what: &'static str, count: usize, max: usize },
    #[error("`{array}` has {len} numbers, but {points} points need {expected}")]
    #[non_exhaustive]
    Length { array: &'static str, len: usize, points: usize, expected: usize },
    #[error("`{array}` holds {value} for point {point}")]
    #[non_exhaustive]
    NotFinite { array: &'static str, point: usize, value: f64 },
    #[error("point {point} is in element {elem}, but there are {num_elem} elements")]
    #[non_exhaustive]
    Element { point: usize, elem: u32, num_elem: usize },
    #[error("the points have {dim} coordinates, but need at least the mesh's {space_dim} and at most 3")]
    #[non_exhaustive]
    Coordinates { dim: usize, space_dim: usize },
    #[error("the tolerance is {distance}, but must be a distance of 0 or more")]
    #[non_exhaustive]
    Tolerance { distance: f64 },
    #[error(
        "point {point} at {position:?} lies outside the mesh ({count} in all); \
         `PointLocator::with_tolerance` takes in points near a curved wall"
    )]
    #[non_exhaustive]
    Outside { point: usize, position: [f64; 3], count: usize },
    #[error("ranks 0 and {rank} give different points; for points of each rank's own, use `PointLocator::locate_own`")]
    #[non_exhaustive]
    DifferBetweenRanks { rank: usize },
    #[error("point {point} lies in a cell of rank {rank}, so that rank must locate it for an operator to have it")]
    #[non_exhaustive]
    OnOtherRank { point: usize, rank: usize },
    #[error("no cell of the mesh is a {topology}")]
    #[non_exhaustive]
    NoSuchCells { topology: Topology },
    #[error("probes of gradients need a Lagrange or a discontinuous space, not a {family} space")]
    #[non_exhaustive]
    Gradients { family: String },
}
