//! Values with tangents: how they enter and leave a body, and how a body steers them.

use super::{Edit, Lifted, Local, QValue};
use crate::tensor::Dual;

/// `value`, as a constant: [`linearize`](crate::Operator::linearize) does not look through it.
///
/// Use it to freeze a coefficient, as in a Picard iteration, or to leave a local iteration out of a
/// derivative. It takes any type that an operator can hold.
pub fn detach<T: QValue>(value: T) -> T {
    value
}

/// The number of slots that this real has for tangents. In plain Rust it has none.
pub fn __num_slots<T: QValue>(_: T) -> usize {
    0
}

/// The value without this slot and the later ones. Plain Rust never reaches this, or the next three.
pub fn __before<T: QValue>(value: T, _slot: usize) -> T {
    value
}

/// Whether any real of the value has a tangent in the slot.
pub fn __has_tangent<T: QValue>(_: T, _slot: usize) -> bool {
    false
}

/// The tangents of the value's reals.
pub fn __tangent_of<T: QValue>(value: T, _slot: usize) -> T {
    value
}

/// The value with these tangents.
pub fn __with_tangent<T: QValue>(value: T, _: T, _slot: usize) -> T {
    value
}

/// An argument of a function that is being differentiated.
#[inline(always)]
pub fn seeded<T: QValue>(value: T, tangent: T, varies: bool) -> Lifted<T, Dual> {
    let value = value.lift();
    if varies { Edit::GiveTangents(0).applied(value, &tangent.lift()) } else { value }
}

/// The tangents of a written argument.
#[inline(always)]
pub fn tangents<T: QValue>(value: &Lifted<T, Dual>) -> T {
    T::lower(&Edit::TakeTangents(0).applied(*value, value))
}

impl Edit {
    #[inline(always)]
    pub(super) fn applied<T: Local>(self, mut to: T, from: &T) -> T {
        to.edit(self, from);
        to
    }
}
