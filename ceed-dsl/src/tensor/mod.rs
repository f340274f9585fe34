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
mod slopes;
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
        $crate::tensor::each!($len, |$index| sum = sum + $term);
        sum
    }};
}

/// A loop of arithmetic on the scalar `S`. With several slots, that is too long for the compiler to unroll by itself.
macro_rules! each {
    ($len:expr, |$index:ident| $step:expr) => {
        if const { S::NUM_SLOTS > 1 } {
            $crate::tensor::unrolled::<{ $len }>(
                #[inline(always)]
                |$index| $step,
            );
        } else {
            #[allow(clippy::needless_range_loop)]
            for $index in 0..$len {
                $step;
            }
        }
    };
}

/// Runs `step` over `0..N` with no loop, so that the compiler learns which tangents are zero.
#[inline(always)]
pub(crate) fn unrolled<const N: usize>(mut step: impl FnMut(usize)) {
    // Unoptimised code would only grow its stack.
    if const { N > 1 && (N > 9 || cfg!(debug_assertions)) } {
        for i in 0..N {
            step(i);
        }
    } else {
        macro_rules! steps {
            ($($i:literal)*) => { $(if const { $i < N } { step($i) })* };
        }
        steps!(0 1 2 3 4 5 6 7 8);
    }
}

pub(crate) use {each, sum, tabulate};
