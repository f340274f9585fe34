//! Roots of small systems of equations, and their derivatives. `calculus.hip` has the same for the GPU.

use super::eigen::SQRT_EPSILON;
use super::{Dual, Real, SMatrix, SVector, tabulate};

/// Halved steps count too. A power law with a large exponent needs many from afar.
const MAX_EVALUATIONS: usize = 200;

/// What a local solve can find, over the scalar `S`.
#[diagnostic::on_unimplemented(
    message = "a local solve cannot find a `{Self}`",
    label = "its unknown and its residual are both an `f64`, or both an `SVector`"
)]
pub trait Unknown<S>: Sized {
    /// The same type over `Dual<S>`.
    type Varied;

    /// The root with its derivatives, and whether it is one. `self` is a guess if `is_sought`, and otherwise the root.
    ///
    /// The residual's second argument tells it to take what it captures as constant.
    fn root(self, is_sought: bool, residual: impl Fn(Self::Varied, bool) -> Self::Varied) -> (Self, bool);
}

impl<const N: usize, S: Real> Unknown<S> for SVector<N, S> {
    type Varied = SVector<N, Dual<S>>;

    #[inline(always)]
    fn root(self, is_sought: bool, residual: impl Fn(Self::Varied, bool) -> Self::Varied) -> (Self, bool) {
        let linearized = |x: SVector<N>| {
            let (mut values, mut jacobian) = (SVector::ZERO, SMatrix::ZERO);
            for c in 0..N {
                let varied = tabulate!(Dual::ZERO; N, |i| Dual::along(S::constant(x[i]), S::constant((i == c).into())));
                let found = residual(SVector(varied), true);
                for r in 0..N {
                    (values[r], jacobian[r][c]) = (found[r].value(), found[r].parts().1.value());
                }
            }
            (values, jacobian)
        };
        let start = SVector::from_fn(|i| self[i].value());
        let (root, inverse, is_root) = match is_sought {
            true => newton(start, linearized),
            false => (start, linearized(start).1.inverse(), true),
        };
        // This is the implicit function theorem. Each further step with the same Jacobian gives the next derivative.
        let mut x = SVector(tabulate!(S::ZERO; N, |i| S::constant(root[i])));
        for _ in 0..S::NUM_SLOTS {
            let found = residual(SVector(tabulate!(Dual::ZERO; N, |i| Dual::of(x[i]))), false);
            let found = SVector(tabulate!(S::ZERO; N, |i| found[i].value));
            x = SVector(tabulate!(S::ZERO; N, |i| (x[i] - found.weighted(&inverse[i])).with_value(root[i])));
        }
        (x, is_root)
    }
}

impl<S: Real> Unknown<S> for S {
    type Varied = Dual<S>;

    #[inline(always)]
    fn root(self, is_sought: bool, residual: impl Fn(Dual<S>, bool) -> Dual<S>) -> (S, bool) {
        let (root, is_root) = SVector([self]).root(
            is_sought,
            #[inline(always)]
            |x, is_frozen| SVector([residual(x[0], is_frozen)]),
        );
        (root[0], is_root)
    }
}

/// The last iterate, the inverse of the Jacobian there, and whether it has converged.
///
/// The residual's scale is unknown, and so is its rounding error. But a small step over which the Jacobian has not changed
/// has left nothing but that error.
#[inline]
fn newton<const N: usize>(
    mut x: SVector<N>,
    linearized: impl Fn(SVector<N>) -> (SVector<N>, SMatrix<N, N>),
) -> (SVector<N>, SMatrix<N, N>, bool) {
    let absolute = |v: SVector<N>| SVector::<N>::from_fn(|i| v[i].abs());
    let size = |v: SVector<N>| absolute(v).0.iter().sum::<f64>();
    let (mut jacobian, mut inverse) = (SMatrix::<N, N>::ZERO, SMatrix::<N, N>::ZERO);
    let (mut step, mut part) = (SVector::<N>::ZERO, 1.0);
    for evaluation in 0..MAX_EVALUATIONS {
        let trial = x - step * part;
        let (residual, next) = linearized(trial);
        let is_small = size(step) <= SQRT_EPSILON * size(trial).max(1.0);
        // The step that the old Jacobian would take next measures progress, whatever the units of the equations.
        let rest = size(inverse * residual);
        if evaluation > 0 && !(rest < size(step) || is_small && rest.is_finite()) {
            part *= 0.5;
            continue;
        }
        let terms = absolute(step) * SQRT_EPSILON + absolute(trial) * f64::EPSILON;
        let is_linear = (0..N).all(|r| (next[r] - jacobian[r]).dot(step).abs() <= absolute(jacobian[r]).dot(terms));
        let has_settled = evaluation > 0 && part == 1.0 && is_small && is_linear;
        (x, jacobian, inverse) = (trial, next, next.inverse());
        (step, part) = (inverse * residual, 1.0);
        if size(residual) == 0.0 {
            return (x, inverse, true);
        }
        if !size(jacobian * step).is_finite() {
            break;
        }
        if has_settled || (0..N).all(|i| step[i].abs() <= 2.0 * f64::EPSILON * x[i].abs()) {
            return (x - step, inverse, true);
        }
    }
    (x, inverse, false)
}
