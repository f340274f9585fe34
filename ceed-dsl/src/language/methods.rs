//! The methods that are written in the language itself. Every translated body that calls a method imports them.
//!
//! rustc then tells `map` on an array from that on an `Option` or on a user's struct. Only the translations are
//! called: the plain function has the standard library's methods, which these must agree with.
#![allow(missing_docs, clippy::all)]

pub use super::eigen::MapEigenvalues;
use crate::{SVector, SymMatrix, qfunction};

#[qfunction(__hidden)]
pub trait ArrayMethods<T, const N: usize> {
    fn map<U>(self, f: impl FnMut(T) -> U) -> [U; N];
    fn swap(&mut self, i: usize, j: usize);
}

#[qfunction(__hidden)]
impl<T, const N: usize> ArrayMethods<T, N> for [T; N] {
    fn map<U>(self, mut f: impl FnMut(T) -> U) -> [U; N] {
        std::array::from_fn(|i| f(self[i]))
    }

    fn swap(&mut self, i: usize, j: usize) {
        (self[i], self[j]) = (self[j], self[i]);
    }
}

#[qfunction(__hidden)]
pub trait SVectorMethods {
    fn map(self, f: impl FnMut(f64) -> f64) -> Self;
}

#[qfunction(__hidden)]
impl<const N: usize> SVectorMethods for SVector<N> {
    fn map(self, mut f: impl FnMut(f64) -> f64) -> Self {
        SVector::from_fn(|i| f(self[i]))
    }
}

/// Each method is written once, with [`Self::held`] to get at the `Option`.
#[qfunction(__hidden)]
pub trait OptionMethods<T> {
    fn held(self) -> Option<T>;
    fn take(&mut self) -> Option<T>;

    fn as_ref(self) -> Option<T> {
        self.held()
    }

    fn copied(self) -> Option<T> {
        self.held()
    }

    fn is_some(self) -> bool {
        matches!(self.held(), Some(_))
    }

    fn is_none(self) -> bool {
        matches!(self.held(), None)
    }

    fn is_some_and(self, f: impl FnOnce(T) -> bool) -> bool {
        if let Some(value) = self.held() { f(value) } else { false }
    }

    fn unwrap_or(self, otherwise: T) -> T {
        if let Some(value) = self.held() { value } else { otherwise }
    }

    fn unwrap_or_else(self, otherwise: impl FnOnce() -> T) -> T {
        if let Some(value) = self.held() { value } else { otherwise() }
    }

    fn map<U>(self, f: impl FnOnce(T) -> U) -> Option<U> {
        Some(f(self.held()?))
    }

    fn map_or<U>(self, otherwise: U, f: impl FnOnce(T) -> U) -> U {
        if let Some(value) = self.held() { f(value) } else { otherwise }
    }

    fn and_then<U>(self, f: impl FnOnce(T) -> Option<U>) -> Option<U> {
        f(self.held()?)
    }

    fn filter(self, f: impl FnOnce(&T) -> bool) -> Option<T> {
        let value = self.held()?;
        if f(&value) { Some(value) } else { None }
    }

    fn or(self, other: Option<T>) -> Option<T> {
        if let Some(value) = self.held() { Some(value) } else { other }
    }

    fn or_else(self, other: impl FnOnce() -> Option<T>) -> Option<T> {
        if let Some(value) = self.held() { Some(value) } else { other() }
    }
}

#[qfunction(__hidden)]
impl<T> OptionMethods<T> for Option<T> {
    fn held(self) -> Option<T> {
        self
    }

    fn take(&mut self) -> Option<T> {
        let taken = *self;
        *self = None;
        taken
    }
}

#[qfunction(__hidden)]
pub trait BoolMethods {
    fn then<T>(self, f: impl FnOnce() -> T) -> Option<T>;
    fn then_some<T>(self, value: T) -> Option<T>;
}

#[qfunction(__hidden)]
impl BoolMethods for bool {
    fn then<T>(self, f: impl FnOnce() -> T) -> Option<T> {
        if self { Some(f()) } else { None }
    }

    fn then_some<T>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
}

/// For a matrix of which lowering cannot see that it is one, such as a struct's member.
#[qfunction(__hidden)]
pub trait SymMatrixMethods {
    fn set(&mut self, r: usize, c: usize, value: f64);
}

#[qfunction(__hidden)]
impl<const D: usize> SymMatrixMethods for SymMatrix<D> {
    fn set(&mut self, r: usize, c: usize, value: f64) {
        let mut matrix: SymMatrix<D> = *self;
        (*matrix).set(r, c, value);
        *self = matrix;
    }
}
