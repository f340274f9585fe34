//! Newton's method for the stages of a time step.

use std::cell::Cell;

use super::Newton;
use super::step::NewtonStep;
use crate::{Composite, DeviceError, Dirichlet, NewtonHistory, NullSpace, Result, Vector};

/// `residual(u) = load`, in place of the solver's own equations and conditions.
#[derive(Clone, Copy)]
pub(crate) struct Stage<'a> {
    pub residual: &'a Composite,
    /// The factor of the mass in it.
    pub shift: f64,
    pub load: &'a Vector,
    pub conditions: Option<&'a Dirichlet>,
    pub shared: &'a AmongStages,
}

/// What the stages of one time step share.
#[derive(Default)]
pub(crate) struct AmongStages {
    /// Their Jacobians are nearly the same, so one refresh of the preconditioner serves them all.
    pub(super) has_refreshed: Cell<bool>,
    /// This rank's last fault in a residual. The solver saw it as NaN, which all ranks then get around together.
    pub fault: Cell<Option<DeviceError>>,
}

impl Newton<'_> {
    pub(crate) fn has_conditions(&self) -> bool {
        self.options.dirichlet.is_some()
    }

    pub(crate) fn solve_stage(&self, stage: Stage, u: &mut Vector) -> Result<NewtonHistory> {
        self.run(Some(stage), u, &|_| ())
    }

    /// The solution for the stage's load with its Jacobian at `u` and homogeneous conditions, and the iterations.
    pub(crate) fn solve_linearized(&self, stage: Stage, u: &Vector, tolerance: f64) -> Result<(Vector, usize)> {
        let none = || Dirichlet::zero(u.device(), u.len(), &[]);
        let system = NewtonStep {
            jacobian: &stage.residual.linearize(u)?,
            conditions: &stage.conditions.map_or_else(none, Dirichlet::homogeneous)?,
            null_space: None,
            residual: stage.load,
            tolerance,
            shift: stage.shift,
            keeps_preconditioner: stage.shared.has_refreshed.replace(true),
        };
        let (null_space, mut load) = (self.options.null_space.map(NullSpace::unchecked), stage.load.clone());
        system.free().without(null_space.as_ref()).remove_reactions(&mut load)?;
        let mut solution = Vector::zeros(u.device(), u.len())?;
        let system = NewtonStep { null_space: null_space.as_ref(), residual: &load, ..system };
        let iterations = (self.step_solver)(system, &mut solution, &mut |_| ())?;
        Ok((solution, iterations))
    }
}
