//! Moves numbers between the values and the tangents of two reals.

use super::Real;

/// What [`Local::edit`](super::Local::edit) does to each real, given its counterpart in another value.
#[derive(Clone, Copy)]
pub enum Edit {
    /// It becomes the other's value, with no tangent.
    TakeValues,
    /// It becomes the other's tangent.
    TakeTangents,
    /// It gets the other's value as its tangent.
    GiveTangents,
}

impl Edit {
    #[inline(always)]
    pub(super) fn real<S: Real>(self, to: S, from: S) -> S {
        match self {
            Self::TakeValues => S::constant(from.value()),
            Self::TakeTangents => S::constant(from.tangent().unwrap_or(0.0)),
            Self::GiveTangents => to.with_tangent(from.value()),
        }
    }
}
