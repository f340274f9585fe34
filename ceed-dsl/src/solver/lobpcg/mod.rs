//! The smallest eigenvalues of a symmetric pair of operators.

mod dense;
mod directions;
mod iteration;

use super::auxiliary::Potentials;
use super::checks::{check_part, check_preconditioner, check_square};
use super::free_dofs::FreeDofs;
use super::options::{Options, option_methods};
use crate::error::OperatorError;
use crate::{Convergence, LinearOperator, Result, Vector};

/// The work on the host grows with the cube of the count.
const MAX_COUNT: usize = 256;

/// Finds the smallest eigenvalues of `A x = λ M x`, by the locally optimal block preconditioned conjugate gradient
/// method. `A` must be symmetric, and `M` symmetric and positive definite.
///
/// `Ok` means that each true residual meets the tolerance or has reached the floor that rounding sets. Unknowns that
/// [conditions](Self::dirichlet) fix are zero, whatever their values.
///
/// ```
/// # use ceed_dsl::{Device, Jacobi, Lobpcg, Vector};
/// # let device = Device::cpu();
/// # let diagonal = |entries: &[f64]| Jacobi::new(Vector::from_slice(&device, entries)?);
/// # let (stiffness, mass) = (diagonal(&[0.25, 1.0, 0.5])?, diagonal(&[1.0; 3])?);
/// let modes = Lobpcg::new(&stiffness, &mass).solve(2)?;
/// assert!((modes.values[1] - 2.0).abs() < 1e-12);
/// # Ok::<(), ceed_dsl::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "nothing is solved until `solve` is called"]
pub struct Lobpcg<'a> {
    stiffness: &'a dyn LinearOperator,
    mass: &'a dyn LinearOperator,
    preconditioner: Option<&'a dyn LinearOperator>,
    excluded: &'a [Vector],
    potentials: Option<&'a Potentials>,
    options: Options<'a>,
}

/// What [`Lobpcg`] found, from the smallest eigenvalue up.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Eigenpairs {
    /// The eigenvalues, each as often as it is repeated.
    pub values: Vec<f64>,
    /// Their eigenvectors, which are orthonormal in the inner product of `M`.
    pub vectors: Vec<Vector>,
    /// `‖A x - λ M x‖ / ‖λ M x‖` over the free unknowns, where `λ` in the divisor is at least a thousandth of the largest
    /// of the `values`. It exceeds the tolerance at the floor that rounding sets, or at the absolute tolerance.
    pub residuals: Vec<f64>,
    /// The iterations done.
    pub iterations: usize,
}

option_methods!(Lobpcg, relative to "[`λ M x`](Eigenpairs::residuals)");

impl<'a> Lobpcg<'a> {
    /// For `stiffness x = λ mass x`, with no preconditioner, a tolerance of 1e-10 and at most 10,000 iterations.
    pub fn new(stiffness: &'a dyn LinearOperator, mass: &'a dyn LinearOperator) -> Self {
        Self { stiffness, mass, preconditioner: None, excluded: &[], potentials: None, options: Options::new(10_000) }
    }

    /// Preconditions by an approximate inverse of `A` that is positive definite. If `A` is singular, take one of
    /// `A + σ M`, with a `σ` of about the smallest eigenvalue that is not zero.
    pub fn preconditioner(self, inverse: &'a dyn LinearOperator) -> Self {
        Self { preconditioner: Some(inverse), ..self }
    }

    /// Looks only among the vectors that are orthogonal to these in the inner product of `M`. They may be eigenvectors
    /// that were found before, and need not be orthogonal or independent. A [`null_space`](Self::null_space) is left out in
    /// the same way.
    pub fn without(self, vectors: &'a [Vector]) -> Self {
        Self { excluded: vectors, ..self }
    }

    /// Also leaves out all fields that have a potential, such as the gradients that make up the null space of a curl.
    pub fn without_potentials(self, potentials: &'a Potentials) -> Self {
        Self { potentials: Some(potentials), ..self }
    }

    /// The `count` smallest eigenvalues, at most 256, with their eigenvectors. The start is the same in every run.
    pub fn solve(&self, count: usize) -> Result<Eigenpairs> {
        self.solve_with_progress(count, |_| ())
    }

    /// Like [`solve`](Self::solve), and gives `progress` the largest residual at the start and after each iteration.
    pub fn solve_with_progress(&self, count: usize, mut progress: impl FnMut(Convergence)) -> Result<Eigenpairs> {
        self.check(count)?;
        if count == 0 { Ok(Eigenpairs::default()) } else { iteration::solve(self, count, &mut progress) }
    }

    fn check(&self, count: usize) -> Result<()> {
        let Self { stiffness, mass, options, .. } = *self;
        options.check()?;
        OperatorError::check_limit("eigenvalues in one solve", count, MAX_COUNT)?;
        check_square(stiffness)?;
        check_square(mass)?;
        check_part(stiffness, "the mass matrix", mass.device(), mass.input_len())?;
        self.preconditioner.map_or(Ok(()), |inverse| check_preconditioner(stiffness, inverse))?;
        self.excluded
            .iter()
            .try_for_each(|it| check_part(stiffness, "a vector to leave out", it.device(), it.len()))?;
        self.potentials.map_or(Ok(()), |potentials| potentials.check(stiffness, options.dirichlet))?;
        FreeDofs::new(stiffness, options.dirichlet).check_ranks()?;
        options.dirichlet.map_or(Ok(()), |conditions| conditions.check(stiffness))?;
        options.null_space.map_or(Ok(()), |null_space| null_space.check(stiffness, options.dirichlet))
    }
}
