//! What the library's preconditioners can do besides being applied.

use super::checks::{check_part, check_square};
use super::report::Report;
use crate::{Composite, LinearOperator, Result};

/// An approximate inverse that can follow its operator, and say what it is made of.
///
/// The solvers take any [`LinearOperator`] as a preconditioner. This trait is for those that are kept from one
/// Jacobian to the next.
///
/// ```
/// # use ceed_dsl::{Composite, Preconditioner};
/// # fn follow(inverse: &mut dyn Preconditioner, next_jacobian: &Composite) -> ceed_dsl::Result<()> {
/// inverse.refresh(next_jacobian)?;
/// println!("{}", inverse.report()?);
/// # Ok(())
/// # }
/// ```
pub trait Preconditioner: LinearOperator {
    /// Takes its numbers from `operator`, and keeps its levels, patterns and conditions. Collective.
    ///
    /// The operator must have the spaces and the terms of the one that it was made for, as each Jacobian of one
    /// residual has.
    fn refresh(&mut self, operator: &Composite) -> Result<()>;

    /// Its levels, with the time that each took to set up and takes to apply. It applies them a few times to find
    /// out. Collective.
    fn report(&self) -> Result<Report>;
}

impl<P: Preconditioner + ?Sized> Preconditioner for Box<P> {
    fn refresh(&mut self, operator: &Composite) -> Result<()> {
        P::refresh(self, operator)
    }

    fn report(&self) -> Result<Report> {
        P::report(self)
    }
}

/// Fails unless `operator` is linear, square, and on the vectors of `inverse`.
pub(crate) fn check_refresh(inverse: &dyn LinearOperator, operator: &dyn LinearOperator) -> Result<()> {
    check_square(operator)?;
    check_part(operator, "the preconditioner that is refreshed", inverse.device(), inverse.input_len())
}
