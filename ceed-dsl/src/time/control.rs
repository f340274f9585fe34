//! Chooses the sizes of steps.

use super::problem::Interval;
use crate::{Result, TimeError};

/// The share of the size that would just meet the tolerance.
const SAFETY: f64 = 0.9;
/// The exponents of this error and of the last, times the estimate's order, as in Gustafsson's PI controller.
const GAINS: [f64; 2] = [0.7, 0.4];
const MAX_GROWTH: f64 = 5.0;
const MAX_CUT: f64 = 0.1;
const CUT_AFTER_FAILURE: f64 = 0.25;
/// A step grows by up to this share to land on a time, so that rounding leaves no sliver.
const STRETCH: f64 = 1e-6;
/// The same after very many steps.
const MAX_STRETCH: f64 = 1e-2;
/// With no size given, the first step covers this share of the time that is left.
const FIRST_SHARE: f64 = 1e-3;
/// With no least size given, a step gives up at this share of the size that it tried first.
const LEAST_SHARE: f64 = 1e-10;

pub(super) struct Control {
    /// The absolute one and the relative one.
    pub tolerances: Option<[f64; 2]>,
    /// That of all steps, or with error control of the first.
    pub size: Option<f64>,
    pub min_size: f64,
    pub max_size: f64,
    /// What takes the place of `size`: the controller's choice, or a shorter step after a failure.
    pub next_size: Option<f64>,
    /// That of the last step, over the tolerance.
    pub last_error: Option<f64>,
}

/// A local error over the tolerance, and the power of the step's size in it.
#[derive(Clone, Copy)]
pub(super) struct Estimate {
    pub error: f64,
    pub order: i32,
}

/// The sizes that are tried for one step.
pub(super) struct Trial {
    time: f64,
    until: f64,
    /// Before it is fitted to `until`.
    size: f64,
    least: f64,
    pub rejected: usize,
}

pub(super) fn refuse<T>(cause: impl Into<String>) -> Result<T> {
    Err(TimeError::Setting { cause: cause.into() }.into())
}

impl Control {
    pub const DEFAULT: Self = Self {
        tolerances: None,
        size: None,
        min_size: 0.0,
        max_size: f64::INFINITY,
        next_size: None,
        last_error: None,
    };

    /// The size that the next step tries first, if that is known.
    pub fn planned_size(&self) -> Option<f64> {
        let size = match (self.next_size, self.size) {
            (Some(next), Some(size)) if self.tolerances.is_none() => Some(next.min(size)),
            (next, size) => next.filter(|_| self.tolerances.is_some()).or(size),
        };
        size.map(|size| size.min(self.max_size))
    }

    fn check(&self) -> Result<()> {
        let Self { min_size, max_size, .. } = *self;
        let is_finite = |value| (0.0..f64::INFINITY).contains(&value);
        if let Some([absolute, relative]) =
            self.tolerances.filter(|&it| !it.into_iter().all(is_finite) || it == [0.0; 2])
        {
            return refuse(format!(
                "the tolerances must be finite, not negative and not both zero, and are {absolute} and {relative}"
            ));
        } else if !(is_finite(min_size) && min_size <= max_size && max_size > 0.0) {
            return refuse(format!("no step has a size from {min_size} to {max_size}"));
        }
        match self.size {
            Some(size) if !(is_finite(size) && size > 0.0) => {
                refuse(format!("the step size must be positive and finite, and is {size}"))
            }
            Some(size) if size < min_size => refuse(format!("the step size {size} is below the least, {min_size}")),
            _ => Ok(()),
        }
    }

    pub fn begin(&self, time: f64, until: f64) -> Result<Trial> {
        self.check()?;
        if !(time.is_finite() && time < until) {
            return refuse(format!("the time is {time}, and the step is to end by {until}, which must be later"));
        }
        let guess = self.tolerances.map(|_| (FIRST_SHARE * (until - time)).min(self.max_size));
        let Some(size) = self.planned_size().or(guess).filter(|size| size.is_finite()) else {
            return refuse("it needs a `step_size`, or `tolerances` and a finite time to end by");
        };
        let resolution = 16.0 * f64::EPSILON * time.abs();
        if self.max_size.min(self.size.filter(|_| self.tolerances.is_none()).unwrap_or(f64::INFINITY)) < resolution {
            return refuse(format!("a step of {size:e} is lost in the rounding of the time, {time}"));
        }
        let least =
            resolution.max(if self.min_size > 0.0 { self.min_size } else { LEAST_SHARE * size.min(until - time) });
        Ok(Trial { time, until, size: size.max(least), least, rejected: 0 })
    }

    pub fn interval(&self, trial: &Trial) -> Interval {
        let Trial { time: start, until, size, least, .. } = *trial;
        let left = until - start;
        // Each step so far may have rounded the time.
        let rounding = (f64::EPSILON * (until / size).powi(2)).min(MAX_STRETCH);
        let end = match size {
            _ if left <= size * (1.0 + STRETCH + rounding) => until,
            // Two equal steps have less error than a whole one and a short one.
            _ if left < 2.0 * size && left >= 2.0 * least && self.tolerances.is_some() => start + 0.5 * left,
            _ => start + size,
        };
        Interval { start, end }
    }

    /// After an `estimate` that is too large, or with none after a failure.
    pub fn shorten(&self, trial: &mut Trial, estimate: Option<Estimate>, cause: String) -> Result<()> {
        let (time, size) = (trial.time, self.interval(trial).size());
        if size.min(trial.size) <= trial.least {
            return Err(TimeError::StepTooShort { time, size, cause }.into());
        }
        let level = if estimate.is_some() { log::Level::Debug } else { log::Level::Info };
        let level = if self.tolerances.is_some() { level } else { log::Level::Warn };
        log::log!(level, "the step of {size:.3e} from time {time} is shortened, after this: {cause}");
        let cut = estimate.map_or(CUT_AFTER_FAILURE, |estimate| estimate.factor().max(MAX_CUT));
        (trial.size, trial.rejected) = ((cut * size).max(trial.least), trial.rejected + 1);
        Ok(())
    }

    /// Plans the step after the one that `trial` has just taken. The scheme allows it to grow by `max_growth`.
    pub fn accept(&mut self, trial: &Trial, estimate: Option<Estimate>, max_growth: f64) {
        let size = self.interval(trial).size();
        let Some(estimate @ Estimate { error, order }) = estimate else {
            self.next_size = Some(2.0 * trial.size).filter(|&next| Some(next) < self.size);
            return;
        };
        // A step that was cut to land on a time says little of longer ones.
        if size < 0.49 * trial.size && estimate.factor() >= 1.0 {
            self.next_size = Some(trial.size);
            return;
        }
        let [of_error, of_last] = GAINS.map(|gain| gain / f64::from(order));
        let factor =
            self.last_error.map_or(estimate.factor(), |last| SAFETY * error.powf(-of_error) * last.powf(of_last));
        let most = if trial.rejected > 0 { 1.0 } else { max_growth.min(MAX_GROWTH) };
        // An error near zero would hold the next step back.
        self.last_error = Some(error.max(1e-4));
        self.next_size = Some((size * factor.clamp(MAX_CUT, most)).max(self.min_size));
    }
}

impl Estimate {
    /// What the size should be multiplied by, going by this error alone.
    fn factor(self) -> f64 {
        SAFETY * self.error.powf(-1.0 / f64::from(self.order))
    }
}
