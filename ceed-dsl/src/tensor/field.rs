//! The flat order of the types that can hold a field.

use num_complex::Complex64;

use super::{CMatrix, CVector, SMatrix, SVector, SymMatrix};
use crate::qfunction::{Extents, FieldValue, Members};

/// A [`FieldValue`] that can start anywhere among the reals.
///
/// Passing an offset down, instead of wrapping the closure at each level, leaves one closure to
/// inline however deeply arrays nest.
#[diagnostic::on_unimplemented(
    message = "a field cannot hold a `{Self}`",
    label = "write a real, a tensor, or an array or a `#[derive(QValue)]` struct of them"
)]
#[allow(missing_docs)]
pub trait Flat: Copy {
    const EXTENTS: Extents;
    const LEN: usize;
    const ZERO: Self;

    fn load(&mut self, start: usize, real: &impl Fn(usize) -> f64);
    fn save(&self, start: usize, put: &mut impl FnMut(usize, f64));

    #[inline(always)]
    fn loaded(start: usize, real: &impl Fn(usize) -> f64) -> Self {
        let mut value = Self::ZERO;
        value.load(start, real);
        value
    }

    /// As [`FieldValue::members`].
    fn name_members(name: &str, members: &mut Members) {
        members.push((name.to_owned(), Self::LEN));
    }
}

#[diagnostic::do_not_recommend]
impl<T: Flat> FieldValue for T {
    const EXTENTS: Extents = <T as Flat>::EXTENTS;
    const LEN: usize = <T as Flat>::LEN;

    #[inline(always)]
    fn from_flat(real: impl Fn(usize) -> f64) -> Self {
        T::loaded(0, &real)
    }

    #[inline(always)]
    fn to_flat(self, mut put: impl FnMut(usize, f64)) {
        self.save(0, &mut put);
    }

    fn members(name: &str) -> Members {
        let mut members = Vec::new();
        T::name_members(name, &mut members);
        members
    }
}

impl Flat for f64 {
    const EXTENTS: Extents = Extents::Scalar;
    const LEN: usize = 1;
    const ZERO: Self = 0.0;

    #[inline(always)]
    fn load(&mut self, start: usize, real: &impl Fn(usize) -> f64) {
        *self = (*real)(start);
    }

    #[inline(always)]
    fn save(&self, start: usize, put: &mut impl FnMut(usize, f64)) {
        (*put)(start, *self);
    }
}

macro_rules! discrete {
    ($($T:ty: $zero:expr, |$real:ident| $from_real:expr, |$value:ident| $to_real:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Flat for $T {
            const EXTENTS: Extents = Extents::Record { len: 1, is_real: false };
            const LEN: usize = 1;
            const ZERO: Self = $zero;

            #[inline(always)]
            fn load(&mut self, start: usize, real: &impl Fn(usize) -> f64) {
                let $real = (*real)(start);
                *self = $from_real;
            }

            #[inline(always)]
            fn save(&self, start: usize, put: &mut impl FnMut(usize, f64)) {
                let $value = *self;
                (*put)(start, $to_real);
            }
        }
    )*};
}

discrete! {
    i32: 0, |x| x as i32, |n| n.into();
    usize: 0, |x| x as usize, |n| n as f64;
    bool: false, |x| x != 0.0, |truth| truth.into();
}

macro_rules! tuples {
    ($(($($T:ident $i:tt)*))*) => {$(
        #[diagnostic::do_not_recommend]
        #[allow(unused_assignments)]
        impl<$($T: Flat),*> Flat for ($($T,)*) {
            const EXTENTS: Extents = Extents::Record { len: <Self as Flat>::LEN, is_real: true $(&& $T::EXTENTS.is_real())* };
            const LEN: usize = 0 $(+ $T::LEN)*;
            const ZERO: Self = ($($T::ZERO,)*);

            #[inline(always)]
            fn load(&mut self, mut start: usize, real: &impl Fn(usize) -> f64) {
                $(self.$i.load(start, real);
                start += $T::LEN;)*
            }

            #[inline(always)]
            fn save(&self, mut start: usize, put: &mut impl FnMut(usize, f64)) {
                $(self.$i.save(start, put);
                start += $T::LEN;)*
            }
        }
    )*};
}

/// Calls the macro `$implement` with the types and places of each tuple that the language has, after those given.
macro_rules! for_tuples {
    ($implement:ident $(, $more:tt)?) => {
        $implement! {
            $($more)?
            (A 0)
            (A 0 B 1)
            (A 0 B 1 C 2)
            (A 0 B 1 C 2 D 3)
            (A 0 B 1 C 2 D 3 E 4)
            (A 0 B 1 C 2 D 3 E 4 F 5)
            (A 0 B 1 C 2 D 3 E 4 F 5 G 6)
            (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
        }
    };
}
pub(crate) use for_tuples;

for_tuples!(tuples);

/// As in a kernel, it is a pair.
#[diagnostic::do_not_recommend]
impl<T: Flat> Flat for Option<T> {
    const EXTENTS: Extents = <(bool, T) as Flat>::EXTENTS;
    const LEN: usize = 1 + T::LEN;
    const ZERO: Self = None;

    #[inline(always)]
    fn load(&mut self, start: usize, real: &impl Fn(usize) -> f64) {
        let (is_some, value) = Flat::loaded(start, real);
        *self = if is_some { Some(value) } else { None };
    }

    #[inline(always)]
    fn save(&self, start: usize, put: &mut impl FnMut(usize, f64)) {
        (self.is_some(), self.unwrap_or(T::ZERO)).save(start, put);
    }
}

impl Flat for Complex64 {
    const EXTENTS: Extents = Extents::Complex { count: 1, width: None };
    const LEN: usize = 2;
    const ZERO: Self = Self::new(0.0, 0.0);

    #[inline(always)]
    fn load(&mut self, start: usize, real: &impl Fn(usize) -> f64) {
        *self = Self::new((*real)(start), (*real)(start + 1));
    }

    #[inline(always)]
    fn save(&self, start: usize, put: &mut impl FnMut(usize, f64)) {
        [self.re, self.im].save(start, put);
    }
}

/// It is the gradient, or the vector, of two real components, so all its real parts come first.
impl<const N: usize> Flat for CVector<N> {
    const EXTENTS: Extents = Extents::Complex { count: 1, width: Some(N) };
    const LEN: usize = 2 * N;
    const ZERO: Self = Self::zeros();

    #[inline(always)]
    fn load(&mut self, start: usize, real: &impl Fn(usize) -> f64) {
        for i in 0..N {
            self[i] = Complex64::new((*real)(start + i), (*real)(start + N + i));
        }
    }

    #[inline(always)]
    fn save(&self, start: usize, put: &mut impl FnMut(usize, f64)) {
        [self.re(), self.im()].save(start, put);
    }
}

#[allow(clippy::needless_range_loop)] // Counted loops are the ones that reliably unroll.
impl<T: Flat, const N: usize> Flat for [T; N] {
    const EXTENTS: Extents = match T::EXTENTS {
        Extents::Scalar => Extents::Vector(N),
        Extents::Vector(columns) => Extents::Matrix(N, columns),
        Extents::Symmetric { count, dim } => Extents::Symmetric { count: N * count, dim },
        Extents::Complex { count, width } => Extents::Complex { count: N * count, width },
        Extents::Record { len, is_real } => Extents::Record { len: N * len, is_real },
        _ => Extents::Other(N * T::LEN),
    };
    const LEN: usize = N * T::LEN;
    const ZERO: Self = [T::ZERO; N];

    #[inline(always)]
    fn load(&mut self, start: usize, real: &impl Fn(usize) -> f64) {
        for i in 0..N {
            self[i].load(start + i * T::LEN, real);
        }
    }

    #[inline(always)]
    fn save(&self, start: usize, put: &mut impl FnMut(usize, f64)) {
        for i in 0..N {
            self[i].save(start + i * T::LEN, put);
        }
    }
}

macro_rules! flat_like_array {
    ($Tensor:ident<$($N:ident),+>, $Array:ty) => {
        impl<$(const $N: usize),+> Flat for $Tensor<$($N),+> {
            const EXTENTS: Extents = <$Array as Flat>::EXTENTS;
            const LEN: usize = <$Array as Flat>::LEN;
            const ZERO: Self = Self::zeros();

            #[inline(always)]
            fn load(&mut self, start: usize, real: &impl Fn(usize) -> f64) {
                self.0.load(start, real);
            }

            #[inline(always)]
            fn save(&self, start: usize, put: &mut impl FnMut(usize, f64)) {
                self.0.save(start, put);
            }
        }
    };
}

flat_like_array!(SVector<N>, [f64; N]);
flat_like_array!(SMatrix<R, C>, [SVector<C>; R]);
flat_like_array!(CMatrix<R, C>, [CVector<C>; R]);

/// The place of entry `[r][c]`: the diagonal, then the upper triangle by rows, backwards.
#[inline(always)]
const fn voigt(size: usize, r: usize, c: usize) -> usize {
    if r == c {
        return r;
    }
    let (r, c) = if r < c { (r, c) } else { (c, r) };
    size * (size + 1) / 2 - (r * size - r * (r + 1) / 2 + c - r)
}

impl<const D: usize> Flat for SymMatrix<D> {
    const EXTENTS: Extents = Extents::Symmetric { count: 1, dim: D };
    const LEN: usize = D * (D + 1) / 2;
    const ZERO: Self = Self::zeros();

    #[inline(always)]
    fn load(&mut self, start: usize, real: &impl Fn(usize) -> f64) {
        for r in 0..D {
            for c in 0..D {
                self.0[r][c] = (*real)(start + voigt(D, r, c));
            }
        }
    }

    #[inline(always)]
    fn save(&self, start: usize, put: &mut impl FnMut(usize, f64)) {
        for r in 0..D {
            for c in 0..D {
                if r <= c {
                    (*put)(start + voigt(D, r, c), self[r][c]);
                }
            }
        }
    }
}
