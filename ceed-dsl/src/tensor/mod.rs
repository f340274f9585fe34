//! Small vectors and matrices whose sizes are part of their type.
//!
//! `tensor.hip` holds the same operations, in the same order of arithmetic, for the GPU.

mod arithmetic;
pub(crate) mod complex;
mod complex_tensors;
mod dual;
mod eigen;
mod field;
mod gradient;
mod inverse;
mod matrix;
mod methods;
mod real;
mod root;
mod slopes;
pub(crate) mod spectral;
mod symmetric;
mod vector;

pub use complex_tensors::{CMatrix, CVector};
pub use dual::Dual;
pub(crate) use eigen::LastEigen;
pub use field::Flat;
pub(crate) use field::for_tuples;
pub use gradient::Variable;
pub use matrix::SMatrix;
pub use methods::Methods;
pub use real::Real;
pub use root::Unknown;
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
        $crate::tensor::each!($len, |$index| sum = sum + $term);
        sum
    }};
}

/// A loop over entries of the scalar `S`. In a gradient it is written out: the compiler would find it too long to unroll,
/// and then take minutes over the arrays that it keeps in memory. Indices that pass through a closure do that too.
macro_rules! each {
    (@ $($n:literal)*; $len:expr, $index:ident, $step:expr) => {$(
        if const { $n < $len } {
            let $index: usize = $n;
            $step;
        }
    )*};
    (over $S:ty: $len:expr, |$index:ident| $step:expr) => {
        // Unoptimised code would only grow its stack.
        if const { <$S>::GRADIENT_SLOTS != 0 && $len <= 3 && !cfg!(debug_assertions) } {
            $crate::tensor::each!(@ 0 1 2; $len, $index, $step);
        } else {
            #[allow(clippy::needless_range_loop)]
            for $index in 0..$len {
                $step;
            }
        }
    };
    ($len:expr, |$index:ident| $step:expr) => {
        $crate::tensor::each!(over S: $len, |$index| $step)
    };
}

pub(crate) use {each, sum, tabulate};
