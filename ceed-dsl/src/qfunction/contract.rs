//! What the backends need from an operator's function. `#[operator]` implements it.

pub use ceed_dsl_codegen::tangent::Use;

use super::field_value::Extents;
use super::lanes::{LaneCount, Point};
use super::param_bytes::ParamBytes;

/// A function's HIP text, for one choice of its const generics.
///
/// It follows `dialect.hip` and defines, in `namespace physics`:
/// - `struct Params`, the `#[param]` values as [`QFunction::write_params`] lays them out;
/// - `void qfunction(u32 &fault, const Params &params, …)` over the signature's arguments, reads
///   by value and writes by reference;
/// - for each argument type `T`, `void Unflatten(const Scalar *, T &)` and
///   `void Flatten(const T &, Scalar *)`, in [`FieldValue`](super::FieldValue)'s order. `T{}` is zero.
pub struct HipQFunction {
    /// The definitions, and all that they use.
    pub source: String,
    /// The C++ type that `qfunction` takes its parameters as.
    pub params_type: &'static str,
    /// The C++ type of each of the signature's arguments, as spelled inside `namespace physics`.
    pub argument_types: Vec<String>,
}

/// How a value depends on the operator's input, on whichever path the function takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dependence {
    /// It is always zero.
    Zero,
    /// The input has no part in it.
    Independent,
    /// It is linear in the input.
    Linear,
    /// It may be anything else, for this reason, such as "it branches on the input".
    NotLinear(String),
}

/// How what a function writes depends on the operator's input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Linearity {
    /// One for each of the signature's arguments; none for those that are read.
    pub arguments: Vec<Option<Dependence>>,
}

/// The physics at one point, with its `#[param]` values.
pub trait QFunction: Send + Sync {
    /// `sizeof(physics::Params)` in `f64`, at least 1.
    const PARAM_BYTES: usize;

    /// The extents of each of the signature's arguments.
    fn argument_extents() -> Vec<Extents>;
    /// The function in HIP.
    fn hip() -> HipQFunction;
    /// The function's derivative in HIP. Its arguments are the signature's, less the stores, and
    /// then the tangents of the varied ones. Each of `uses` belongs to one of the signature's.
    fn hip_tangent(uses: &[Use]) -> HipQFunction;
    /// Tracks the input through the function. `active` says of each of the signature's arguments
    /// whether it belongs to an `input` field.
    fn linearity(active: &[bool]) -> Linearity;
    /// Fills `PARAM_BYTES` zeroed bytes with a `physics::Params`.
    fn write_params(&self, bytes: &mut ParamBytes);

    /// Runs the function in every lane of one point, and returns the [`fault`](super::fault) bits.
    ///
    /// It must be `#[inline(always)]`, like all that it calls, so that it takes on the caller's
    /// instruction set and the compiler turns the loop over lanes into SIMD:
    ///
    /// ```text
    /// let du = point.reader::<SVector<D>>();      // one for each read, in order
    /// let mut dv = point.writer::<SVector<D>>();  // one for each write, in order
    /// let mut fault = 0;
    /// for lane in 0..L::COUNT {
    ///     let mut written = FieldValue::from_flat(|_| 0.0);
    ///     body(&mut fault, du.get(lane), self.kappa, &mut written);
    ///     dv.set(lane, written);
    /// }
    /// fault
    /// ```
    fn eval_lanes<L: LaneCount>(&self, point: Point<'_, L>) -> u32;

    /// Like `eval_lanes`, on dual numbers. It writes the tangents of the outputs, and no stores.
    ///
    /// Each argument that is read comes twice, as its value and its tangent. The tangents that count
    /// are the inputs', or `OF_DATA` those of the data whose bit is set in `varied`.
    fn eval_tangent_lanes<L: LaneCount, const OF_DATA: bool>(&self, point: Point<'_, L>, varied: u64) -> u32;
}
