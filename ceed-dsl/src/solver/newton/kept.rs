//! A preconditioner that is made from the first Jacobian, and refreshed for the others.

use std::cell::Cell;

use super::step::{NewtonStep, Progress};
use crate::solver::free_dofs::FreeDofs;
use crate::{Composite, Dirichlet, Error, Krylov, Preconditioner, Result, Vector};

type Inverse<'a> = Box<dyn Preconditioner + 'a>;
type Make<'a> = dyn Fn(&Composite, &Dirichlet) -> Result<Inverse<'a>> + 'a;

pub(super) struct Kept<'a> {
    method: Krylov,
    make: Box<Make<'a>>,
    /// With the conditions that it was made for. None after a failure.
    last: Cell<Option<(Inverse<'a>, Dirichlet)>>,
}

impl<'a> Kept<'a> {
    pub fn new(method: Krylov, make: Box<Make<'a>>) -> Self {
        Self { method, make, last: Cell::new(None) }
    }

    pub fn solve(&self, system: &NewtonStep<'_>, step: &mut Vector, progress: &mut Progress) -> Result<usize> {
        let (jacobian, conditions) = (system.jacobian, system.conditions);
        let last = self.last.take().filter(|(_, made_for)| made_for.frees_the_same(conditions));
        let [lacking] = FreeDofs::new(jacobian, None).sum([f64::from(last.is_none())])?;
        let mut solve_with = |inverse: Inverse<'a>| {
            step.fill(0.0)?;
            let iterations = system.by(self.method, &inverse, step, progress)?;
            self.last.set(Some((inverse, conditions.clone())));
            Ok(iterations)
        };
        if let Some((mut inverse, _)) = last.filter(|_| lacking == 0.0) {
            let refreshed = if system.keeps_preconditioner { Ok(()) } else { inverse.refresh(jacobian) };
            match refreshed.and_then(|()| solve_with(inverse)) {
                // Its structure came from another Jacobian, and may be to blame.
                Err(Error::Solver(error)) => log::info!("the preconditioner is made anew, after this: {error}"),
                outcome => return outcome,
            }
        }
        solve_with((self.make)(jacobian, conditions)?)
    }
}
