//! Finds an operator's fastest launch shape by timing the candidates.

use std::time::Instant;

use super::{Fused, Operator};
use crate::engine::TUNING_ROUNDS;
use crate::{Result, Vector};

/// A candidate must gain this much, or noise would choose.
const LEAST_GAIN: f64 = 1.01;
/// Launch shapes change only the order of sums. A result that differs by more is wrong.
const TOLERANCE: f64 = 1e-9;
const SAMPLES: usize = 3;
const SAMPLE_SECONDS: f64 = 0.003;

impl<B> Operator<B> {
    /// Times this operator on `input` in about a dozen launch shapes, and keeps the fastest whose
    /// results agree with the present one's. Returns how many times as fast that is.
    ///
    /// Each shape costs a compile. The winner is remembered in the kernel cache, and later operators
    /// with the same kernel on the same model of card start from it, so tune on a mesh of real size.
    /// No `store` is written. The CPU and a deterministic device have nothing to tune.
    pub fn tune(&self, input: &Vector) -> Result<f64> {
        let fused = self.fused()?;
        let input = fused.lay_out_input(input)?;
        let alternatives = |of: &Fused, round| of.planned().plan().alternatives(of.recipe(), round);
        if (0..TUNING_ROUNDS).all(|round| alternatives(fused, round).is_empty()) {
            return Ok(1.0);
        }
        let mut best = fused.trial(None)?;
        let expected = results(&best, &input)?;
        let first_seconds = seconds(&best, &input)?;
        let mut best_seconds = first_seconds;
        for round in 0..TUNING_ROUNDS {
            for choice in alternatives(&best, round) {
                let (trial, name) = (fused.trial(Some(choice))?, &fused.form().name);
                if !agree(results(&trial, &input)?, &expected)? {
                    log::warn!("`{name}` gives another result with {choice:?}, which is passed over");
                    continue;
                }
                let trial_seconds = seconds(&trial, &input)?;
                log::debug!("`{name}` takes {trial_seconds:.3e} s with {choice:?}");
                if trial_seconds * LEAST_GAIN < best_seconds {
                    (best, best_seconds) = (trial, trial_seconds);
                }
            }
        }
        best.planned().plan().remember(best.recipe())?;
        fused.planned().swap_plans(best.planned());
        Ok(first_seconds / best_seconds)
    }
}

/// For this project's tests. Not part of the API.
#[doc(hidden)]
impl<B> Operator<B> {
    /// The operator in each shape that tuning would try if none of them won.
    pub fn tuning_alternatives(&self) -> Result<Vec<Operator>> {
        let fused = self.fused()?;
        let choices = (0..TUNING_ROUNDS).flat_map(|round| fused.planned().plan().alternatives(fused.recipe(), round));
        choices.map(|choice| Ok(fused.trial(Some(choice))?.into())).collect()
    }
}

/// The output, and what is stored.
fn results(fused: &Fused, input: &Vector) -> Result<Vec<Vector>> {
    Ok([vec![fused.applied_to(input)?], fused.stored()].concat())
}

fn agree(found: Vec<Vector>, expected: &[Vector]) -> Result<bool> {
    let mut agrees = true;
    for (mut error, expected) in found.into_iter().zip(expected) {
        error.axpy(-1.0, expected)?;
        agrees &= error.norm()? <= TOLERANCE * expected.norm()?;
    }
    Ok(agrees)
}

/// The time of an apply when nothing else disturbs it.
fn seconds(fused: &Fused, input: &Vector) -> Result<f64> {
    let mut output = fused.applied_to(input)?;
    let mut least = f64::INFINITY;
    for _ in 0..=SAMPLES {
        let repeats = (SAMPLE_SECONDS / least).ceil().clamp(1.0, 100.0);
        fused.device().synchronize()?;
        let start = Instant::now();
        for _ in 0..repeats as usize {
            fused.apply(input, &mut output, false)?;
        }
        fused.device().synchronize()?;
        least = least.min(start.elapsed().as_secs_f64() / repeats);
    }
    Ok(least)
}
