//! Small vectors and matrices whose sizes are part of their type.
//!
//! `tensor.hip` holds the same operations, in the same order of arithmetic, for the GPU.

mod arithmetic;
pub(crate) mod complex;
mod complex_tensors;
mod dual;
mod field;
mod inverse;
mod matrix;
mod methods;
mod real;
mod symmetric;
mod vector;

pub use complex_tensors::{CMatrix, CVector};
pub use dual::Dual;
pub use field::Flat;
pub use matrix::SMatrix;
pub use methods::Methods;
pub use real::Real;
pub use symmetric::SymMatrix;
pub use vector::SVector;

/// `std::array::from_fn`, but certain to be inlined, which the SIMD loop over lanes depends on.
macro_rules! tabulate {
    ($zero:expr; $len:expr, |$index:ident| $entry:expr) => {{
        let mut entries = [$zero; $len];
        #[allow(clippy::needless_range_loop)]
        for $index in 0..$len {
            entries[$index] = $entry;
        }
        entries
    }};
}

/// The sum of a term over `0..len`.
macro_rules! sum {
    ($len:expr, |$index:ident| $term:expr) => {{
        // Adding to -0 changes nothing, so the compiler drops that addition. It must keep one to +0.
        let mut sum = -S::ZERO;
        for $index in 0..$len {
            sum = sum + $term;
        }
        sum
    }};
}

pub(crate) use {sum, tabulate};
