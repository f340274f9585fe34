//! Bindings that are given by name at run time, as from C.

use std::any::Any;
use std::ops::RangeInclusive;

use num_complex::Complex64;

use crate::qfunction::FieldValue;
use crate::tensor::{CMatrix, CVector, SMatrix, SVector, SymMatrix};

/// The struct of an operator, as a list of members.
///
/// `M` is a tree of pairs with their types at the leaves, where a `#[param]` is `(T,)`. It is no associated type,
/// since that could not name a private one.
pub trait FromMembers<M> {
    /// The lines of the function's doc comment.
    const DOC: &'static [&'static str];
    /// The members' names.
    const NAMES: &'static [&'static str];

    /// The struct with these members.
    fn from_members(members: M) -> Self;
    /// The members, in the order of their names.
    fn members_mut(&mut self) -> Vec<&mut dyn Any>;
}

/// The numbers in a parameter. Each name has an array of them, with an entry for each item of the arrays around it.
pub trait ParamSource {
    /// A real.
    fn real(&self, name: &str, index: usize) -> f64;
    /// An integer in the `range`.
    fn integer(&self, name: &str, index: usize, range: RangeInclusive<i64>) -> i64;
    /// A place among the `variants` of an enum.
    fn variant(&self, name: &str, index: usize, variants: &'static [&'static str]) -> usize;
}

/// A value that is put together from named numbers. A member is `name.member`, and that of an enum `name.Variant.member`.
pub trait ParamValue {
    /// Item `index` of those with this name. Of an enum, only the variant that the source chooses is read.
    fn read(name: &str, index: usize, source: &dyn ParamSource) -> Self;
}

macro_rules! reals {
    ($($T:ident $(<$($N:ident),+>)?),*) => {$(
        impl$(<$(const $N: usize),+>)? ParamValue for $T$(<$($N),+>)? {
            #[inline]
            fn read(name: &str, index: usize, source: &dyn ParamSource) -> Self {
                Self::from_flat(|place| source.real(name, index * <Self as FieldValue>::LEN + place))
            }
        }
    )*};
}

reals!(f64, Complex64, SVector<N>, SMatrix<R, C>, SymMatrix<D>, CVector<N>, CMatrix<R, C>);

macro_rules! integers {
    ($($T:ty: $range:expr, $convert:expr;)*) => {$(
        impl ParamValue for $T {
            #[inline]
            fn read(name: &str, index: usize, source: &dyn ParamSource) -> Self {
                $convert(source.integer(name, index, $range))
            }
        }
    )*};
}

integers! {
    i32: i32::MIN.into()..=i32::MAX.into(), |n| n as i32;
    usize: 0..=isize::MAX as i64, |n| n as usize;
    bool: 0..=1, |n| n != 0;
}

impl<T: ParamValue, const N: usize> ParamValue for [T; N] {
    fn read(name: &str, index: usize, source: &dyn ParamSource) -> Self {
        std::array::from_fn(|item| T::read(name, index * N + item, source))
    }
}

impl<T: ParamValue> ParamValue for Option<T> {
    fn read(name: &str, index: usize, source: &dyn ParamSource) -> Self {
        let is_some = source.variant(name, index, &["None", "Some"]) == 1;
        is_some.then(|| T::read(&[name, ".Some.0"].concat(), index, source))
    }
}

macro_rules! tuples {
    ($(($($T:ident $i:tt)*))*) => {$(
        #[allow(unused_variables, clippy::unused_unit)]
        impl<$($T: ParamValue),*> ParamValue for ($($T,)*) {
            fn read(name: &str, index: usize, source: &dyn ParamSource) -> Self {
                ($($T::read(&[name, stringify!($i)].join("."), index, source),)*)
            }
        }
    )*};
}

crate::tensor::for_tuples!(tuples, ());
