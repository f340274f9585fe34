//! Tells whether a trait of the user's gives tensors a method with the name of one of their [`Methods`](crate::Methods).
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

last_resort!(normalize() column(()) dev() cofactor() solve(()) skew() iter() eigen() eigenvalues() eigenvectors() log());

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
