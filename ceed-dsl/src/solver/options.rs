//! The options that all solvers have.

use super::checks::check_tolerance;
use super::dirichlet::Dirichlet;
use super::null_space::NullSpace;
use crate::Result;

#[derive(Clone, Copy)]
pub(super) struct Options<'a> {
    pub dirichlet: Option<&'a Dirichlet>,
    pub null_space: Option<&'a NullSpace>,
    pub tolerance: f64,
    pub absolute_tolerance: f64,
    pub max_iterations: usize,
}

impl<'a> Options<'a> {
    pub fn new(max_iterations: usize) -> Self {
        Self { dirichlet: None, null_space: None, tolerance: 1e-10, absolute_tolerance: 0.0, max_iterations }
    }

    pub fn set_dirichlet(&mut self, solver: &str, conditions: &'a Dirichlet) {
        if self.dirichlet.replace(conditions).is_some_and(|earlier| !std::ptr::eq(earlier, conditions)) {
            log::warn!(
                "a second call of `{solver}::dirichlet` replaces the conditions of the first; \
                 to impose both, pass `first.union(&second)?` in one call"
            );
        }
    }

    pub fn check(&self) -> Result<()> {
        check_tolerance(self.tolerance)?;
        check_tolerance(self.absolute_tolerance)
    }
}

/// Gives a solver with a field `options` their builder methods, and a `Debug` that shows them, since an
/// operator need not be `Debug`.
macro_rules! option_methods {
    ($solver:ident, relative to $reference:literal) => {
        impl<'a> $solver<'a> {
            /// Holds some unknowns at given values, and drops their equations. Keeps to any constraints, too.
            ///
            /// A second call replaces the conditions of the first, and warns through `log`. To impose
            /// both, pass their [`union`](crate::Dirichlet::union).
            pub fn dirichlet(mut self, conditions: &'a crate::Dirichlet) -> Self {
                self.options.set_dirichlet(stringify!($solver), conditions);
                self
            }

            /// Declares what a singular operator takes to zero. The solution is then orthogonal to that, and a load that
            /// no solution balances is an error.
            pub fn null_space(mut self, null_space: impl Into<Option<&'a crate::NullSpace>>) -> Self {
                self.options.null_space = null_space.into();
                self
            }

            #[doc = concat!("The norm of the residual at which to stop, as a share of that of ", $reference, ".")]
            ///
            /// If rounding keeps the residual above that, the solve succeeds at the floor that rounding sets.
            pub fn tolerance(mut self, tolerance: f64) -> Self {
                self.options.tolerance = tolerance;
                self
            }

            /// Also stops once the norm of the residual is this small. It is 0 by default.
            pub fn absolute_tolerance(mut self, tolerance: f64) -> Self {
                self.options.absolute_tolerance = tolerance;
                self
            }

            /// The number of iterations after which to fail.
            pub fn max_iterations(mut self, max_iterations: usize) -> Self {
                self.options.max_iterations = max_iterations;
                self
            }
        }

        impl std::fmt::Debug for $solver<'_> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($solver))
                    .field("tolerance", &self.options.tolerance)
                    .field("max_iterations", &self.options.max_iterations)
                    .finish_non_exhaustive()
            }
        }
    };
}
pub(super) use option_methods;
