//! One step of an explicit Runge-Kutta scheme.

use super::mass::Inverse;
use super::problem::{Attempt, Problem};
use super::scheme::{Explicit, Stage};
use crate::{Dirichlet, Result, Vector};

pub(super) struct ExplicitMethod<'a> {
    pub scheme: Explicit,
    inverse: Inverse<'a>,
    /// The `r` of the [stages](Stage).
    load: Vector,
    work: Vector,
    /// Their `s`, if the scheme has one.
    saved: Option<Vector>,
}

impl<'a> ExplicitMethod<'a> {
    /// For vectors like `zeros`.
    pub fn new(scheme: Explicit, inverse: Inverse<'a>, zeros: &Vector) -> Result<Self> {
        let saved = scheme.stages.iter().any(|stage| stage.is_saved).then(|| zeros.duplicate()).transpose()?;
        Ok(Self { scheme, inverse, load: zeros.duplicate()?, work: zeros.duplicate()?, saved })
    }

    /// The user's start may lack the Dirichlet values, so the first step puts them in. Collective.
    pub fn attempt(&mut self, problem: &mut Problem, attempt: Attempt, is_first: bool) -> Result<()> {
        let Attempt { interval, u, result: x, mut error, counts: [_, iterations] } = attempt;
        let Self { scheme, inverse, load, work, saved } = self;
        // Until `x` is first written, `u` stands for it.
        let (mut start, mut conditions) = (Some(u), None);
        if is_first && let Some(conditions) = problem.conditions(interval.start)? {
            *iterations += inverse.advance([x, work], start.take(), None, Some(&conditions))?;
        }
        error.as_mut().map_or(Ok(()), |error| error.fill(0.0))?;
        // The same stages for `t' = 1` give each vector's share of the step.
        let (mut share, mut of_load, mut share_of_saved) = (0.0, 0.0, 0.0);
        for &Stage { kept, weight, of_start, of_saved, is_saved, error: error_weight } in scheme.stages {
            if weight != 0.0 {
                let forces = if kept == 0.0 { &mut *load } else { &mut *work };
                problem.forces(interval.at(share), u)?.apply(start.unwrap_or(x), forces)?;
                error.as_mut().map_or(Ok(()), |error| error.axpy(error_weight, forces))?;
                if kept != 0.0 {
                    load.axpby(1.0, work, kept)?;
                }
            }
            let rest = 1.0 - of_start - of_saved;
            if rest != 1.0 {
                x.axpby(of_start, u, rest)?;
            }
            saved.iter().filter(|_| of_saved != 0.0).try_for_each(|saved| x.axpy(of_saved, saved))?;
            of_load = kept * of_load + 1.0;
            share = of_saved * share_of_saved + rest * share + weight * of_load;

            conditions = problem.conditions(interval.at(share))?;
            let change = (weight != 0.0).then_some((-weight * interval.size(), &*load));
            *iterations += inverse.advance([x, work], start.take(), change, conditions.as_ref())?;
            problem.limit(interval.at(share), x)?;
            if let Some(saved) = saved.as_mut().filter(|_| is_saved) {
                saved.copy_from(x)?;
                share_of_saved = share;
            }
        }
        if let Some(error) = error {
            std::mem::swap(error, load);
            error.fill(0.0)?;
            let conditions = conditions.as_ref().map(Dirichlet::homogeneous).transpose()?;
            *iterations += inverse.advance([error, work], None, Some((interval.size(), load)), conditions.as_ref())?;
        }
        Ok(())
    }
}
