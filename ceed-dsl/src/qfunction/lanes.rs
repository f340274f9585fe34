//! One quadrature point of several elements, one element in each SIMD lane.

use std::marker::PhantomData;

use super::field_value::FieldValue;

/// How many elements are processed side by side.
pub trait LaneCount {
    /// The number of lanes.
    const COUNT: usize;
}

impl<S: crate::simd::Simd> LaneCount for S {
    const COUNT: usize = S::LANES;
}

/// Hands out the arguments of one point, in the order of the function's parameters.
pub struct Point<'a, L> {
    /// One `[point][real][lane]` array for each argument that is read.
    reads: &'a [&'a [f64]],
    /// It is below the `count` of points.
    index: usize,
    count: usize,
    /// This point's `[real][lane]`, over all written arguments.
    writes: &'a mut [f64],
    lanes: PhantomData<L>,
}

impl<'a, L: LaneCount> Point<'a, L> {
    /// Point `index` of `reads`.
    #[inline(always)]
    pub fn new(reads: &'a [&'a [f64]], index: usize, writes: &'a mut [f64]) -> Self {
        Self::among(reads, index, index + 1, writes)
    }

    /// The same, where `reads` have `count` points. Their lengths are then checked once for a loop over the points.
    #[inline(always)]
    pub(crate) fn among(reads: &'a [&'a [f64]], index: usize, count: usize, writes: &'a mut [f64]) -> Self {
        assert!(index < count);
        Self { reads, index, count, writes, lanes: PhantomData }
    }

    /// The next argument that is read.
    #[inline(always)]
    pub fn reader<T: FieldValue>(&mut self) -> Reader<'a, T, L> {
        // A slice of constant length leaves no bounds check in the loop over lanes.
        let len = T::LEN * L::COUNT;
        assert!(len == 0 || self.reads[0].len() / len >= self.count);
        // SAFETY: the array has `count` points, of which this is one.
        let reals = unsafe { std::slice::from_raw_parts(self.reads[0].as_ptr().add(self.index * len), len) };
        self.reads = &self.reads[1..];
        Reader(reals, PhantomData)
    }

    /// The next argument that is written.
    #[inline(always)]
    pub fn writer<T: FieldValue>(&mut self) -> Writer<'a, T, L> {
        let (reals, rest) = std::mem::take(&mut self.writes).split_at_mut(T::LEN * L::COUNT);
        self.writes = rest;
        Writer(reals, PhantomData)
    }
}

/// The lanes of an argument that is read.
pub struct Reader<'a, T, L>(&'a [f64], PhantomData<(T, L)>);

impl<T: FieldValue, L: LaneCount> Reader<'_, T, L> {
    /// The value in one lane.
    #[inline(always)]
    pub fn get(&self, lane: usize) -> T {
        T::from_flat(
            #[inline(always)]
            |real| self.0[real * L::COUNT + lane],
        )
    }
}

/// The lanes of an argument that is written.
pub struct Writer<'a, T, L>(&'a mut [f64], PhantomData<(T, L)>);

impl<T: FieldValue, L: LaneCount> Writer<'_, T, L> {
    /// Sets the value in one lane.
    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: T) {
        value.to_flat(
            #[inline(always)]
            |real, x| self.0[real * L::COUNT + lane] = x,
        );
    }
}
