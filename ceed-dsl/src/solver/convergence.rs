//! Decides, for every solver, whether an iterate is a solution.
//!
//! It is one if its true residual meets a tolerance, or has reached the floor that rounding sets. That
//! floor grows with the iterate, and on a singular system with no solution the iterate grows without
//! bound. So the floor counts only for an iterate that has settled, only far below the load, and never
//! after the iterate has grown manifold with nothing to show for it.

use super::free_dofs::FreeDofs;
use super::options::Options;
use super::rounding::{ResidualFn, RoundingProbe};
use crate::{Result, Vector};

/// An iterate has settled once its correction is at most this share of it.
const SETTLED: f64 = 1e-3;
/// The highest floor that counts, as a share of the load.
const HIGHEST_FLOOR: f64 = 1e-3;
/// Near a simple root, a Newton step leaves less than this share of the residual. Far from any root of
/// a polynomial or an exponential, it leaves a quarter or more.
const FAST_CONTRACTION: f64 = 0.2;
/// A step that leaves more than this share of the residual has stalled.
const STALLED_CONTRACTION: f64 = 0.9;

/// Why an iterate counts as a solution.
#[derive(Clone, Copy, Debug)]
enum Reason {
    AbsoluteTolerance,
    RelativeTolerance,
    RoundingFloor,
}

/// The last change of an iterate.
#[derive(Clone, Copy)]
pub(super) enum Correction {
    /// How far a Krylov method moved it while its recurrence went from about the true residual down to
    /// the goal. That is infinite if the recurrence did not get there.
    Krylov { length: f64 },
    /// A whole Newton step, and the residual after it over the least one before.
    Newton { length: f64, contraction: f64 },
}

/// Its methods are collective, and give all ranks the same answer.
pub(super) struct ConvergenceTest<'a> {
    options: Options<'a>,
    free: FreeDofs<'a>,
    residual_of: &'a ResidualFn<'a>,
    /// The norm that the tolerance is a share of.
    reference: f64,
    /// The norm of the first iterate.
    start_norm: f64,
    /// Whether nearly all of some iterate came from steps that did not lower the true residual.
    has_leapt: bool,
    floor: Option<f64>,
}

impl<'a> ConvergenceTest<'a> {
    pub fn new(
        options: Options<'a>,
        free: FreeDofs<'a>,
        residual_of: &'a ResidualFn<'a>,
        reference: f64,
        start: &Vector,
    ) -> Result<Self> {
        let start_norm = free.solution_norm(start)?;
        Ok(Self { options, free, residual_of, reference, start_norm, has_leapt: false, floor: None })
    }

    /// The norm of a residual that meets a tolerance.
    pub fn goal(&self) -> f64 {
        self.options.absolute_tolerance.max(self.options.tolerance * self.reference)
    }

    /// The rounding floor at the last iterate, if the test had cause to measure it.
    pub fn floor(&self) -> Option<f64> {
        self.floor
    }

    /// Whether `x` is a solution. `r` is its true residual, whose norm is `norm`.
    ///
    /// Unless the residual alone decides, this may evaluate it at other iterates.
    pub fn accepts(&mut self, x: &Vector, r: &Vector, norm: f64, correction: Correction) -> Result<bool> {
        self.floor = None;
        let reason = self.reason(x, r, norm, correction)?;
        if let Some(reason) = reason {
            log::debug!("converged at a residual of {norm:.2e}, from {:.2e}: {reason:?}", self.reference);
        }
        Ok(reason.is_some())
    }

    fn reason(&mut self, x: &Vector, r: &Vector, norm: f64, correction: Correction) -> Result<Option<Reason>> {
        let meets_tolerance = norm <= self.goal();
        if norm <= self.options.absolute_tolerance {
            return Ok(Some(Reason::AbsoluteTolerance));
        } else if meets_tolerance && self.is_small(correction, x)? {
            return Ok(Some(Reason::RelativeTolerance));
        }
        if !meets_tolerance && !self.has_settled(correction, x)? {
            return Ok(None);
        }
        let probe = RoundingProbe { residual_of: self.residual_of, free: self.free, x, r };
        let floor = match correction {
            Correction::Krylov { .. } => probe.linear_floor()?,
            Correction::Newton { contraction, .. } => match probe.floor()? {
                floor if floor < norm && contraction > STALLED_CONTRACTION => floor.max(probe.hidden_floor()?),
                floor => floor,
            },
        };
        self.floor = Some(floor);
        Ok((norm <= floor && (meets_tolerance || self.is_far_below_load(norm, x)?)).then_some(Reason::RoundingFloor))
    }

    /// Newton's tolerance is a share of the first residual, which a bad start makes as large as it likes.
    fn is_small(&self, correction: Correction, x: &Vector) -> Result<bool> {
        let Correction::Newton { length, contraction } = correction else {
            return Ok(true);
        };
        let (tolerance, x_norm) = (self.options.tolerance, self.free.solution_norm(x)?);
        // Under quadratic convergence, the error that is left is about the square of the step.
        let share = if contraction <= FAST_CONTRACTION { tolerance.sqrt().max(tolerance) } else { tolerance };
        if length <= share * x_norm {
            return Ok(true);
        }
        // On the way to a root at zero, no step is small beside the iterate.
        Ok(x_norm <= 4.0 * length && length <= tolerance * self.start_norm && self.load(x)? == 0.0)
    }

    fn has_settled(&mut self, correction: Correction, x: &Vector) -> Result<bool> {
        let (Correction::Krylov { length } | Correction::Newton { length, .. }) = correction;
        if !length.is_finite() {
            return Ok(false);
        }
        let x_norm = self.free.solution_norm(x)?;
        if let Correction::Krylov { .. } = correction {
            self.has_leapt |= length >= 0.9 * x_norm && x_norm > 10.0 * self.start_norm;
        }
        Ok(length <= SETTLED * x_norm && !self.has_leapt)
    }

    fn is_far_below_load(&self, norm: f64, x: &Vector) -> Result<bool> {
        if norm <= HIGHEST_FLOOR * self.reference {
            return Ok(true);
        }
        // Without a load, or without a residual at zero, there is nothing that rounding could swamp.
        let load = self.load(x)?;
        Ok(load == 0.0 || norm <= HIGHEST_FLOOR * load)
    }

    /// The larger norm of the residual at zero, with and without the fixed values. NaN counts as infinity.
    fn load(&self, like: &Vector) -> Result<f64> {
        let zeros = || Vector::zeros(like.device(), like.len());
        let (mut x, mut r) = (zeros()?, zeros()?);
        let mut norm_at = |x: &Vector| -> Result<_> {
            (self.residual_of)(x, &mut r)?;
            Ok(self.free.norm(&r)?.min(f64::INFINITY))
        };
        let without = norm_at(&x)?;
        self.free.impose(&mut x)?;
        Ok(without.max(norm_at(&x)?))
    }
}
