//! The derivative of a scalar by all entries of a tensor.
//!
//! The function runs once for each entry. With all runs inlined, the compiler drops what that entry has no part in, and
//! merges what they have in common. Numbers with all directions at once would be too large for it to take apart into
//! registers, and take minutes to compile. `calculus.hip` has the same for the GPU.

use super::{Dual, Real, SMatrix, SVector, SymMatrix, each};

/// What a gradient can be taken by, over the scalar `S`.
#[diagnostic::on_unimplemented(
    message = "a gradient cannot be taken by a `{Self}`",
    label = "take it by an `f64`, an `SVector`, an `SMatrix` or a `SymMatrix`, and let the closure capture the rest"
)]
pub trait Variable<S>: Sized {
    /// The same type over `Dual<S, true>`.
    type Varied;

    fn gradient(self, function: impl Fn(Self::Varied) -> Dual<S, true>) -> Self;
}

impl<const R: usize, const C: usize, S: Real> SMatrix<R, C, S> {
    /// The matrix as a function of one entry.
    #[inline(always)]
    fn varied(&self, entry: [usize; 2]) -> SMatrix<R, C, Dual<S, true>> {
        let mut varied = SMatrix::<R, C, _>::ZERO;
        each!(over Dual<S, true>: R, |r| each!(over Dual<S, true>: C, |c| varied[r][c] = Dual::of(self[r][c])));
        varied[entry[0]][entry[1]] = Dual::along(self[entry[0]][entry[1]], S::ONE);
        varied
    }

    /// The derivative by each entry, or by each in the upper triangle.
    #[inline(always)]
    fn slopes(self, is_upper: bool, function: impl Fn(SMatrix<R, C, Dual<S, true>>) -> Dual<S, true>) -> Self {
        let mut slopes = Self::ZERO;
        each!(over Dual<S, true>: R, |r| each!(over Dual<S, true>: C, |c| if c >= r || !is_upper {
            slopes[r][c] = function(self.varied([r, c])).parts().1;
        }));
        slopes
    }
}

impl<const R: usize, const C: usize, S: Real> Variable<S> for SMatrix<R, C, S> {
    type Varied = SMatrix<R, C, Dual<S, true>>;

    #[inline(always)]
    fn gradient(self, function: impl Fn(Self::Varied) -> Dual<S, true>) -> Self {
        self.slopes(false, function)
    }
}

impl<const D: usize, S: Real> Variable<S> for SymMatrix<D, S> {
    type Varied = SymMatrix<D, Dual<S, true>>;

    /// Each entry off the diagonal stands for two, which share its slope.
    #[inline(always)]
    fn gradient(self, function: impl Fn(Self::Varied) -> Dual<S, true>) -> Self {
        let upper = self.0.slopes(
            true,
            #[inline(always)]
            |matrix| function(SymMatrix::from_upper(matrix)),
        );
        upper.sym()
    }
}

impl<const N: usize, S: Real> Variable<S> for SVector<N, S> {
    type Varied = SVector<N, Dual<S, true>>;

    #[inline(always)]
    fn gradient(self, function: impl Fn(Self::Varied) -> Dual<S, true>) -> Self {
        SMatrix([self]).slopes(
            false,
            #[inline(always)]
            |matrix| function(matrix[0]),
        )[0]
    }
}

impl<S: Real> Variable<S> for S {
    type Varied = Dual<S, true>;

    #[inline(always)]
    fn gradient(self, function: impl Fn(Self::Varied) -> Dual<S, true>) -> S {
        function(Dual::along(self, S::ONE)).parts().1
    }
}
