//! The builtins that go through the eigenvalues of a symmetric matrix. `eigen.hip` defines them for the GPU.

use ceed_dsl_codegen::namespaces::Slot;

use super::builtin::*;
use super::calculus::{Differentiated, describe, nonlinear};
use super::describe::Routine;
use super::{Algebra, Dual, Entry, Probe, Real, Shared, Step, Term};
use crate::qfunction::fault::EIGENVALUES;
use crate::tensor::spectral::{exp_jet, log_jet, sqrt_jet};
use crate::tensor::{SMatrix, SVector, SymMatrix};

/// The value, with a fault raised unless it has its derivatives. A zero in its place would hide which slots vary.
#[inline(always)]
fn checked<T>(shared: Shared, (value, has_derivatives): (T, bool)) -> T {
    shared.raise_if(!has_derivatives, EIGENVALUES);
    value
}

overloads! { shared;
    [const D: usize, S: Real] eigen(a: SymMatrix<D, S>) -> (SVector<D, S>, SMatrix<D, D, S>) =
        checked(shared, a.decomposed::<true>(shared.last_eigen));
    [const D: usize, S: Real] eigenvalues(a: SymMatrix<D, S>) -> SVector<D, S> =
        checked(shared, a.decomposed::<false>(shared.last_eigen)).0;
    [const D: usize, S: Real] eigenvectors(a: SymMatrix<D, S>) -> SMatrix<D, D, S> = eigen::apply(shared, (a,)).1;
    [const D: usize, S: Real] exp(a: SymMatrix<D, S>) -> SymMatrix<D, S> =
        checked(shared, a.spectral(shared.last_eigen, exp_jet));
    [const D: usize, S: Real] log(a: SymMatrix<D, S>) -> SymMatrix<D, S> =
        checked(shared, a.spectral(shared.last_eigen, log_jet));
    [const D: usize, S: Real] sqrt(a: SymMatrix<D, S>) -> SymMatrix<D, S> =
        checked(shared, a.spectral(shared.last_eigen, sqrt_jet));
}

/// The translation of `map_eigenvalues`, by the name that a call looks for.
pub trait MapEigenvalues<const D: usize>: Sized {
    /// The closure runs over two more slots, which give its first two derivatives.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn __map_eigenvalues_of_2<F, S: Real>(
        self,
        _: (Probe<SymMatrix<D>>, Probe<impl Sized>),
        entry: Entry<'_, S, (&SymMatrix<D, S>, &F)>,
    ) -> SymMatrix<D, S>
    where
        F: Differentiated<Dual<Dual<S>>, f64, f64>,
    {
        match entry {
            Entry::Run(context, (matrix, function)) => {
                let jet = |x: f64, _| {
                    let x = Dual::along(Dual::along(S::constant(x), S::ONE), Dual::ONE);
                    let (value, slope) = function.call(context.shared, x).parts();
                    [value.parts().0, value.parts().1, slope.parts().1]
                };
                checked(context.shared, matrix.spectral(context.shared.last_eigen, jet))
            }
            Entry::Describe(program) => {
                let (name, body) = ("map_eigenvalues", "return MapEigenvalues<Inner>(fault, captures, x);");
                let routine = Routine {
                    name,
                    slots: &[Slot::Tangent; 2],
                    body,
                    is_method: true,
                    steps: nonlinear!("map_eigenvalues"),
                };
                describe::<Dual<Dual<S>>, f64, f64, F, _>(program, routine)
            }
        }
    }
}

impl<const D: usize> MapEigenvalues<D> for SymMatrix<D> {}
