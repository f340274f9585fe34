//! The user's equations and conditions at any time, and what an attempt at a step makes of them.

use crate::operator::KeptOverlap;
use crate::solver::check_part;
use crate::{Composite, Dirichlet, Error, Halo, LinearOperator, Ranks, Result, TimeError, Vector};

pub(super) type AtTime<'a, T> = Box<dyn FnMut(f64) -> Result<T> + 'a>;
pub(super) type Limiter<'a> = Box<dyn FnMut(f64, &mut Vector) -> Result<()> + 'a>;

/// Its methods are collective, and fail on all ranks if the user's closure fails on one.
pub(super) struct Problem<'a> {
    forces: AtTime<'a, Composite>,
    pub conditions: Option<AtTime<'a, Dirichlet>>,
    pub limiter: Option<Limiter<'a>>,
    /// That of the mass matrix.
    pub halo: Halo,
    /// Whether the last `F` had any.
    pub has_states: bool,
    overlap: KeptOverlap,
}

impl<'a> Problem<'a> {
    pub fn new(forces: AtTime<'a, Composite>, halo: Halo) -> Self {
        Self { forces, conditions: None, limiter: None, halo, has_states: false, overlap: KeptOverlap::default() }
    }

    /// `F(time, ·)`, for vectors like `u`.
    pub fn forces(&mut self, time: f64, u: &Vector) -> Result<Composite> {
        let ranks = self.halo.ranks();
        let forces = agreed(
            ranks,
            (self.forces)(time).and_then(|forces| {
                check_part(&forces, "the solution", u.device(), u.len())?;
                check_part(&forces, "the operator's output", u.device(), forces.output_len())?;
                if forces.halo().map_or(1, |halo| halo.ranks().size()) != ranks.size() {
                    return Err(TimeError::Mass { cause: "it is not spread over the same ranks as `F`" }.into());
                }
                Ok(forces)
            }),
        )?;
        self.has_states = forces.has_states();
        Ok(self.overlap.share_with(forces))
    }

    pub fn conditions(&mut self, time: f64) -> Result<Option<Dirichlet>> {
        self.conditions.as_mut().map(|conditions| agreed(self.halo.ranks(), conditions(time))).transpose()
    }

    pub fn limit(&mut self, time: f64, stage: &mut Vector) -> Result<()> {
        let Some(limiter) = &mut self.limiter else {
            return Ok(());
        };
        self.halo.update_ghosts(stage)?;
        agreed(self.halo.ranks(), limiter(time, stage))
    }
}

/// A solver's error in the user's closure may be this rank's alone, so it must not pass for a reason to try again.
fn agreed<T>(ranks: &Ranks, result: Result<T>) -> Result<T> {
    ranks.agree(
        result.map_err(|error| if matches!(error, Error::Solver(_)) { Error::Other(error.into()) } else { error }),
    )
}

/// The times that a step is to cover.
#[derive(Clone, Copy)]
pub(super) struct Interval {
    pub start: f64,
    pub end: f64,
}

impl Interval {
    pub fn size(self) -> f64 {
        self.end - self.start
    }

    /// Rounding never takes it past the end, where a load may jump.
    pub fn at(self, share: f64) -> f64 {
        if (share - 1.0).abs() < 1e-12 { self.end } else { self.start + share * self.size() }
    }
}

/// One try at a step.
pub(super) struct Attempt<'a> {
    pub interval: Interval,
    pub u: &'a Vector,
    /// Takes the solution at the end.
    pub result: &'a mut Vector,
    /// Takes the local error, with error control.
    pub error: Option<&'a mut Vector>,
    /// Newton's steps and the linear iterations, which it adds to.
    pub counts: &'a mut [usize; 2],
}
