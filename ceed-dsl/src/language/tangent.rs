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

/// Whether any real of the value has a tangent. In plain Rust none has.
pub fn __has_tangent<T: QValue>(_: T) -> bool {
    false
}

/// The tangents of the value's reals. Plain Rust never reaches this.
pub fn __tangent_of<T: QValue>(value: T) -> T {
    value
}

/// The value with these tangents. Plain Rust never reaches this.
pub fn __with_tangent<T: QValue>(value: T, _: T) -> T {
    value
}

/// An argument of a function that is being differentiated.
#[inline(always)]
pub fn seeded<T: QValue>(value: T, tangent: T, varies: bool) -> Lifted<T, Dual> {
    let value = value.lift();
    if varies { Edit::GiveTangents.applied(value, &tangent.lift()) } else { value }
}

/// The tangents of a written argument.
#[inline(always)]
pub fn tangents<T: QValue>(value: &Lifted<T, Dual>) -> T {
    T::lower(&Edit::TakeTangents.applied(*value, value))
}

impl Edit {
    #[inline(always)]
    pub(super) fn applied<T: Local>(self, mut to: T, from: &T) -> T {
        to.edit(self, from);
        to
    }
}
