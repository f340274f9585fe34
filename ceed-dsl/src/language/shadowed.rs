//! Tells whether plain Rust would find another function than an operator does: a trait's in place of one of the
//! [`Methods`](crate::Methods) of tensors, or a type's own in place of a marked trait's.
#![allow(missing_docs)]

use crate::{SMatrix, SVector, SymMatrix};

/// Rust tries a method that takes `&mut self` after all others, and before those behind `Deref`.
macro_rules! last_resort {
    ($($name:ident($($Argument:ty)?))*) => {
        pub trait LastResort {
            $(fn $name(&mut self $(, _: $Argument)?) -> Unshadowed {
                Unshadowed
            })*
        }
    };
}

last_resort!(normalize() column(()) dev() cofactor() solve(()) skew() iter() map(()) eigen() eigenvalues() eigenvectors() log());

impl LastResort for SVector<1> {}
impl LastResort for SMatrix<1, 1> {}
impl LastResort for SymMatrix<1> {}

pub struct Unshadowed;

#[diagnostic::on_unimplemented(
    message = "a trait in scope gives tensors a method of this name, and the operator language has one too",
    label = "plain Rust would call the trait's and the operator the language's; rename the trait's"
)]
pub trait IsUnshadowed {}

#[diagnostic::do_not_recommend]
impl IsUnshadowed for Unshadowed {}

pub fn is_last_resort(_: impl IsUnshadowed) {}

#[diagnostic::on_unimplemented(
    message = "a type has a function of its own with the name of one that it gets from a `#[qfunction]` trait",
    label = "plain Rust and an operator might not call the same one; rename one of them"
)]
pub trait IsUnhidden {}

#[diagnostic::do_not_recommend]
impl<F> IsUnhidden for (F, F) {}

/// Takes what a name means on the type, and what it should.
pub fn is_unhidden(_: impl IsUnhidden) {}
