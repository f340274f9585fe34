//! Why a set of points is refused.

/// Why a set of [`Points`](crate::Points) was refused.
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
}
