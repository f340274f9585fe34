//! Every operator, method and conversion that a body may use, with the types that it takes.
//!
//! The names are those of the code generator's table, and `scalar.hip` and `tensor.hip` define the
//! same functions for the GPU. A builtin that makes a value of a named type takes a zero of that
//! type first.
#![allow(non_camel_case_types, missing_docs)]

use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::number::{Integer, Number, Primitive};
use super::value::Indexed;
use super::{Edit, Local, Real, Shared};
use crate::qfunction::fault::{CLAMP, DIVISION, INDEX};
use crate::tensor::{SMatrix, SVector, SymMatrix};

/// One overload of a builtin.
#[diagnostic::on_unimplemented(
    message = "the operator language does not have this operator or method for these types",
    label = "your own operators and methods cannot run on a GPU",
    note = "write it as a `#[qfunction]` function, and call that"
)]
pub trait Builtin<Operands> {
    type Output;

    fn apply(shared: Shared, operands: Operands) -> Self::Output;
}

macro_rules! names {
    ($($name:ident)*) => { $(pub struct $name;)* };
}

names! {
    add sub mul div rem neg not bit_and bit_or bit_xor shl shr eq ne lt le gt ge
    cast convert new zeros identity repeat len iter distance distance_inclusive strides advance
    abs signum min max clamp rem_euclid powi sin_cos is_nan is_finite is_infinite
    dot cross outer norm norm_squared transpose trace det inverse sym ddot
    dev skew cofactor normalize column solve set from_diagonal
    pair imaginary_unit from_polar cis conj re im inv norm_sqr arg
    eigen eigenvalues eigenvectors
    detach num_slots before has_tangent tangent_of with_tangent
}

/// `[generics] name(operands) -> Output = value;`, where the value may use the [`Shared`] `$shared`.
macro_rules! overloads {
    ($shared:ident; $(
        [$($generics:tt)*] $name:ident($($operand:ident: $Operand:ty),*) -> $Output:ty = $value:expr;
    )*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Builtin<($($Operand,)*)> for $name {
            type Output = $Output;

            #[inline(always)]
            fn apply($shared: Shared, ($($operand,)*): ($($Operand,)*)) -> $Output {
                $value
            }
        }
    )*};
}

pub(super) use overloads;

/// The value, or zero with a fault raised.
#[inline(always)]
pub(super) fn or_fault<T: Local>(shared: Shared, bit: u32, value: Option<T>) -> T {
    match value {
        Some(value) => value,
        None => {
            shared.raise_if(true, bit);
            T::BLANK
        }
    }
}

#[inline(always)]
fn within(shared: Shared, index: usize, end: usize) -> usize {
    or_fault(shared, INDEX, if index < end { Some(index) } else { None })
}

#[inline(always)]
fn clamped<T: Number>(x: T, low: T, high: T) -> Option<T> {
    let x = if x < low { low } else { x };
    let x = if x > high { high } else { x };
    if low <= high { Some(x) } else { None }
}

overloads! { shared;
    [T: Number] div(a: T, b: T) -> T = or_fault(shared, DIVISION, a.div(b));
    [T: Number] rem(a: T, b: T) -> T = or_fault(shared, DIVISION, a.rem(b));
    [T: Number] rem_euclid(a: T, b: T) -> T = or_fault(shared, DIVISION, a.rem_euclid(b));
    [] strides(count: usize, step: usize) -> usize =
        or_fault(shared, DIVISION, if step == 0 { None } else { Some(count.div_ceil(step)) });
    [T: Number] clamp(x: T, low: T, high: T) -> T = or_fault(shared, CLAMP, clamped(x, low, high));

    [const R: usize, const C: usize, S: Real]
        column(a: SMatrix<R, C, S>, c: usize) -> SVector<R, S> = a.column(within(shared, c, C));
    [const D: usize, S: Real] column(a: SymMatrix<D, S>, c: usize) -> SVector<D, S> = a.column(within(shared, c, D));
    [const D: usize, S: Real] set(a: SymMatrix<D, S>, r: usize, c: usize, x: S) -> SymMatrix<D, S> = {
        let mut changed = a;
        changed.set(within(shared, r, D), within(shared, c, D), x);
        changed
    };
}

overloads! { _shared;
    [T: Number] add(a: T, b: T) -> T = a.add(b);
    [T: Number] sub(a: T, b: T) -> T = a.sub(b);
    [T: Number] mul(a: T, b: T) -> T = a.mul(b);
    [T: Number] neg(a: T) -> T = a.neg();
    [T: Number] abs(a: T) -> T = a.abs();
    [T: Number] signum(a: T) -> T = a.signum();
    [T: Number] min(a: T, b: T) -> T = a.min(b);
    [T: Number] max(a: T, b: T) -> T = a.max(b);

    [T: Primitive + Not<Output = T>] not(a: T) -> T = !a;
    [T: Primitive + BitAnd<Output = T>] bit_and(a: T, b: T) -> T = a & b;
    [T: Primitive + BitOr<Output = T>] bit_or(a: T, b: T) -> T = a | b;
    [T: Primitive + BitXor<Output = T>] bit_xor(a: T, b: T) -> T = a ^ b;
    [T: Integer, U: Integer] shl(a: T, bits: U) -> T = a.shl(bits.to_i32() as u32);
    [T: Integer, U: Integer] shr(a: T, bits: U) -> T = a.shr(bits.to_i32() as u32);

    [T: Primitive] eq(a: T, b: T) -> bool = a == b;
    [T: Primitive] ne(a: T, b: T) -> bool = a != b;
    [T: Primitive] lt(a: T, b: T) -> bool = a < b;
    [T: Primitive] le(a: T, b: T) -> bool = a <= b;
    [T: Primitive] gt(a: T, b: T) -> bool = a > b;
    [T: Primitive] ge(a: T, b: T) -> bool = a >= b;

    [T: Primitive, U: Primitive] cast(_to: T, x: U) -> T = T::cast(x);
    [T: Local, const N: usize] repeat(_to: [T; N], x: T) -> [T; N] = [x; N];
    [T, const N: usize] iter(_items: [T; N]) -> bool = true;
    [const N: usize, S] iter(_items: SVector<N, S>) -> bool = true;
    [T: Indexed] len(_array: T) -> usize = T::LEN;

    [T: Integer] distance(start: T, end: T) -> usize = start.distance(end);
    [T: Integer] distance_inclusive(start: T, last: T) -> usize =
        start.distance(last).saturating_add((start <= last).into());
    [T: Integer] advance(start: T, steps: usize) -> T = start.add(T::cast(steps));

    [T: Local] detach(x: T) -> T = Edit::TakeValues.applied(x, &x);
    [S: Real] num_slots(_x: S) -> usize = S::NUM_SLOTS;
    [T: Local] before(x: T, slot: usize) -> T = Edit::TakeEarlier(slot).applied(x, &x);
    [T: Local] has_tangent(x: T, slot: usize) -> bool = { x }.edit(Edit::TakeTangents(slot), &x);
    [T: Local] tangent_of(x: T, slot: usize) -> T = Edit::TakeTangents(slot).applied(T::BLANK, &x);
    [T: Local] with_tangent(x: T, tangent: T, slot: usize) -> T = Edit::GiveTangents(slot).applied(x, &tangent);

    [S: Real] powi(x: S, exponent: i32) -> S = x.powi(exponent);
    [S: Real] sin_cos(x: S) -> (S, S) = (x.sin(), x.cos());
    [S: Real] is_nan(x: S) -> bool = x.value().is_nan();
    [S: Real] is_finite(x: S) -> bool = x.value().is_finite();
    [S: Real] is_infinite(x: S) -> bool = x.value().is_infinite();
}

macro_rules! real_functions {
    ($($name:ident($($operand:ident),*))*) => {
        names!($($name)*);
        overloads! { _shared; $([S: Real] $name(x: S $(, $operand: S)*) -> S = x.$name($($operand),*);)* }
    };
}

real_functions! {
    sqrt() cbrt() powf(a) hypot(a) recip() mul_add(a, b)
    exp() exp2() exp_m1() ln() ln_1p() log2() log10() log(a)
    sin() cos() tan() asin() acos() atan() atan2(a) to_degrees() to_radians()
    sinh() cosh() tanh() asinh() acosh() atanh()
    copysign(a) floor() ceil() round() round_ties_even() trunc() fract()
}

macro_rules! tensor_functions {
    ($generics:tt $T:ty) => {
        overloads! { _shared;
            $generics zeros(zero: $T) -> $T = zero;
            $generics convert(_to: $T, same: $T) -> $T = same;
            $generics add(a: $T, b: $T) -> $T = a + b;
            $generics sub(a: $T, b: $T) -> $T = a - b;
            $generics neg(a: $T) -> $T = -a;
            $generics mul(a: $T, s: S) -> $T = a * s;
            $generics mul(s: S, a: $T) -> $T = a * s;
            $generics div(a: $T, s: S) -> $T = a / s;
            $generics norm(a: $T) -> S = a.norm();
            $generics norm_squared(a: $T) -> S = a.norm_squared();
            $generics normalize(a: $T) -> $T = a.normalize();
        }
    };
}

tensor_functions!([const N: usize, S: Real] SVector<N, S>);
tensor_functions!([const R: usize, const C: usize, S: Real] SMatrix<R, C, S>);
tensor_functions!([const D: usize, S: Real] SymMatrix<D, S>);

macro_rules! square_functions {
    ($T:ty) => {
        overloads! { _shared;
            [const D: usize, S: Real] trace(a: $T) -> S = a.trace();
            [const D: usize, S: Real] det(a: $T) -> S = a.det();
            [const D: usize, S: Real] inverse(a: $T) -> $T = a.inverse();
            [const D: usize, S: Real] dev(a: $T) -> $T = a.dev();
            [const D: usize, S: Real] cofactor(a: $T) -> $T = a.cofactor();
            [const D: usize, S: Real] solve(a: $T, b: SVector<D, S>) -> SVector<D, S> = a.solve(b);
            [const D: usize, S: Real] from_diagonal(_to: $T, d: SVector<D, S>) -> $T = <$T>::with_diagonal(d);
            [const D: usize, S: Real] from_diagonal(_to: $T, d: [S; D]) -> $T = <$T>::with_diagonal(SVector(d));
        }
    };
}

square_functions!(SMatrix<D, D, S>);
square_functions!(SymMatrix<D, S>);

overloads! { _shared;
    [const N: usize, S: Real] dot(a: SVector<N, S>, b: SVector<N, S>) -> S = a.dot(b);
    [S: Real] cross(a: SVector<3, S>, b: SVector<3, S>) -> SVector<3, S> = a.cross(b);
    [const R: usize, const C: usize, S: Real]
        outer(a: SVector<R, S>, b: SVector<C, S>) -> SMatrix<R, C, S> = a.outer(b);

    [const R: usize, const C: usize, S: Real]
        transpose(a: SMatrix<R, C, S>) -> SMatrix<C, R, S> = a.transpose();
    [const R: usize, const C: usize, S: Real]
        ddot(a: SMatrix<R, C, S>, b: SMatrix<R, C, S>) -> S = a.ddot(b);
    [const D: usize, S: Real] sym(a: SMatrix<D, D, S>) -> SymMatrix<D, S> = a.sym();
    [const D: usize, S: Real] skew(a: SMatrix<D, D, S>) -> SMatrix<D, D, S> = a.skew();
    [const D: usize, S: Real] identity(_to: SMatrix<D, D, S>) -> SMatrix<D, D, S> = SMatrix::IDENTITY;
    [const R: usize, const C: usize, S: Real]
        mul(a: SMatrix<R, C, S>, b: SVector<C, S>) -> SVector<R, S> = a * b;
    [const R: usize, const K: usize, const C: usize, S: Real]
        mul(a: SMatrix<R, K, S>, b: SMatrix<K, C, S>) -> SMatrix<R, C, S> = a * b;

    [const D: usize, S: Real] transpose(a: SymMatrix<D, S>) -> SymMatrix<D, S> = a;
    [const D: usize, S: Real] ddot(a: SymMatrix<D, S>, b: SymMatrix<D, S>) -> S = a.ddot(b);
    [const D: usize, S: Real]
        identity(_to: SymMatrix<D, S>) -> SymMatrix<D, S> = SymMatrix(SMatrix::IDENTITY);
    [const D: usize, S: Real] mul(a: SymMatrix<D, S>, b: SVector<D, S>) -> SVector<D, S> = a * b;
    [const D: usize, S: Real] mul(a: SymMatrix<D, S>, b: SymMatrix<D, S>) -> SMatrix<D, D, S> = a * b;
    [const D: usize, const C: usize, S: Real]
        mul(a: SymMatrix<D, S>, b: SMatrix<D, C, S>) -> SMatrix<D, C, S> = a * b;
    [const R: usize, const D: usize, S: Real]
        mul(a: SMatrix<R, D, S>, b: SymMatrix<D, S>) -> SMatrix<R, D, S> = a * b;
    [const D: usize, S: Real] add(a: SMatrix<D, D, S>, b: SymMatrix<D, S>) -> SMatrix<D, D, S> = a + b;
    [const D: usize, S: Real] add(a: SymMatrix<D, S>, b: SMatrix<D, D, S>) -> SMatrix<D, D, S> = a + b;
    [const D: usize, S: Real] sub(a: SMatrix<D, D, S>, b: SymMatrix<D, S>) -> SMatrix<D, D, S> = a - b;
    [const D: usize, S: Real] sub(a: SymMatrix<D, S>, b: SMatrix<D, D, S>) -> SMatrix<D, D, S> = a - b;

    [const N: usize, S: Real] new(_to: SVector<N, S>, a: [S; N]) -> SVector<N, S> = SVector(a);
    [const R: usize, const C: usize, S: Real]
        new(_to: SMatrix<R, C, S>, a: [[S; C]; R]) -> SMatrix<R, C, S> = SMatrix::from_rows(a);
    [T: Primitive, U: Primitive] convert(_to: T, x: U) -> T = T::cast(x);
    [const N: usize, S: Real] convert(_to: SVector<N, S>, a: [S; N]) -> SVector<N, S> = SVector(a);
    [const N: usize, S: Real] convert(_to: [S; N], a: SVector<N, S>) -> [S; N] = a.0;
    [const R: usize, const C: usize, S: Real]
        convert(_to: SMatrix<R, C, S>, a: [[S; C]; R]) -> SMatrix<R, C, S> = SMatrix::from_rows(a);
    [const R: usize, const C: usize, S: Real]
        convert(_to: SMatrix<R, C, S>, a: [SVector<C, S>; R]) -> SMatrix<R, C, S> = SMatrix(a);
    [const R: usize, const C: usize, S: Real]
        convert(_to: [[S; C]; R], a: SMatrix<R, C, S>) -> [[S; C]; R] = a.into_rows();
    [const D: usize, S: Real]
        convert(_to: SMatrix<D, D, S>, a: SymMatrix<D, S>) -> SMatrix<D, D, S> = a.0;
    // Only `from_fn` comes here, since plain Rust has no such conversion.
    [const D: usize, S: Real]
        convert(_to: SymMatrix<D, S>, a: [[S; D]; D]) -> SymMatrix<D, S> = SymMatrix::from_upper(SMatrix::from_rows(a));
}
