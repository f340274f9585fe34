//! A user's function, or its derivative, behind a type that the engines can hold.

use std::sync::Arc;

use arrayvec::ArrayVec;

use super::limits::MAX_SLOTS;
use crate::Precision;
use crate::qfunction::{HipQFunction, ParamBytes, Point, QFunction, Use};
use crate::simd::{Arch, Simd, for_arch};

pub(crate) trait Function: Send + Sync {
    fn is_derivative(&self) -> bool {
        false
    }

    fn hip(&self) -> HipQFunction;

    fn params(&self, precision: Precision) -> Vec<u8>;

    /// Runs the function at `count` points of a batch, and returns its fault bits.
    ///
    /// Each of `reads` is `[point][real][lane]`, and so is `writes`, over all written arguments.
    fn eval(&self, arch: Arch, count: usize, reads: &[&[f64]], writes: &mut [f64]) -> u32;
}

impl<F: QFunction> Function for F {
    fn hip(&self) -> HipQFunction {
        F::hip()
    }

    fn params(&self, precision: Precision) -> Vec<u8> {
        ParamBytes::of(F::PARAM_BYTES, precision, &|bytes| self.write_params(bytes))
    }

    fn eval(&self, arch: Arch, count: usize, reads: &[&[f64]], writes: &mut [f64]) -> u32 {
        for_arch!(arch, |simd| for_each_point(
            simd,
            count,
            reads,
            writes,
            #[inline(always)]
            |point| self.eval_lanes(point)
        ))
    }
}

#[inline(always)]
fn for_each_point<S: Simd>(
    simd: S,
    count: usize,
    reads: &[&[f64]],
    writes: &mut [f64],
    eval: impl Fn(Point<S>) -> u32,
) -> u32 {
    let stride = writes.len() / count;
    simd.run(
        writes,
        #[inline(always)]
        move |writes| {
            let mut fault = 0;
            for index in 0..count {
                // With no check here, those of the reads move out of the loop.
                // SAFETY: `count` strides fit the writes.
                let own = unsafe { std::slice::from_raw_parts_mut(writes.as_mut_ptr().add(index * stride), stride) };
                fault |= eval(Point::among(reads, index, count, own));
            }
            fault
        },
    )
}

/// A function over dual numbers, compiled for tangents of its data or else of its inputs.
pub(crate) struct Tangent<F, const OF_DATA: bool>(pub F);

pub(crate) trait TangentFunction: Send + Sync {
    fn hip(&self, uses: &[Use]) -> HipQFunction;

    fn params(&self, precision: Precision) -> Vec<u8>;

    /// Like [`Function::eval`], with the arguments of [`QFunction::eval_tangent_lanes`].
    fn eval(&self, arch: Arch, count: usize, reads: &[&[f64]], writes: &mut [f64], varied: u64) -> u32;
}

impl<F: QFunction, const OF_DATA: bool> TangentFunction for Tangent<F, OF_DATA> {
    fn hip(&self, uses: &[Use]) -> HipQFunction {
        F::hip_tangent(uses)
    }

    fn params(&self, precision: Precision) -> Vec<u8> {
        self.0.params(precision)
    }

    fn eval(&self, arch: Arch, count: usize, reads: &[&[f64]], writes: &mut [f64], varied: u64) -> u32 {
        for_arch!(arch, |simd| for_each_point(
            simd,
            count,
            reads,
            writes,
            #[inline(always)]
            |point| { self.0.eval_tangent_lanes::<_, OF_DATA>(point, varied) }
        ))
    }
}

/// The function whose arguments are the original's, less its stores, and then the varied ones' tangents.
pub(crate) struct Derivative {
    pub function: Arc<dyn TangentFunction>,
    pub uses: Vec<Use>,
}

impl Function for Derivative {
    fn is_derivative(&self) -> bool {
        true
    }

    fn hip(&self) -> HipQFunction {
        self.function.hip(&self.uses)
    }

    fn params(&self, precision: Precision) -> Vec<u8> {
        self.function.params(precision)
    }

    fn eval(&self, arch: Arch, count: usize, reads: &[&[f64]], writes: &mut [f64]) -> u32 {
        let is_read = |(_, usage): &(usize, &Use)| matches!(usage, Use::Fixed | Use::Varied);
        let read = self.uses.iter().enumerate().filter(is_read);
        let mut tangents = reads[read.clone().count()..].iter();
        let (mut pairs, mut varied) = (ArrayVec::<&[f64], { 2 * MAX_SLOTS }>::new(), 0);
        for ((index, usage), value) in read.zip(reads) {
            let tangent = if *usage == Use::Varied { tangents.next() } else { None };
            varied |= u64::from(tangent.is_some()) << index;
            pairs.extend([value, tangent.unwrap_or(value)].map(|reals| *reals));
        }
        self.function.eval(arch, count, &pairs, writes, varied)
    }
}
