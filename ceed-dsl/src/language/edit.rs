//! Moves numbers between the values and the tangents of two reals.

use super::Real;

/// What [`Local::edit`](super::Local::edit) does to each real, given its counterpart in another value.
#[derive(Clone, Copy)]
pub enum Edit {
    /// It becomes the other's value, with no tangent.
    TakeValues,
    /// It becomes the other, with only the slots before this one.
    TakeEarlier(usize),
    /// It becomes the other's tangent in this slot.
    TakeTangents(usize),
    /// It gets the other as its tangent in this slot.
    GiveTangents(usize),
}

impl Edit {
    #[inline(always)]
    pub(super) fn real<S: Real>(self, to: S, from: S) -> S {
        match self {
            Self::TakeValues => S::constant(from.value()),
            Self::TakeEarlier(slot) => from.before(slot),
            Self::TakeTangents(slot) => from.tangent(slot),
            Self::GiveTangents(slot) => to.with_tangent(slot, from),
        }
    }

    #[inline(always)]
    pub(super) fn finds_tangent<S: Real>(self, from: S) -> bool {
        matches!(self, Self::TakeTangents(slot) if from.slots() >> slot & 1 == 1)
    }
}
