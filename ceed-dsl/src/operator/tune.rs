//! Finds an operator's fastest launch configuration by timing the candidates.

use std::time::Instant;

use ceed_dsl_codegen::signature::Role;

use super::Operator;
use super::fused::Fused;
use super::planned::Planned;
use super::store::Store;
use crate::engine::{Pass, TUNING_ROUNDS, Tuning};
use crate::{DeviceError, Error, Result, Vector};

/// A candidate must gain this much, or noise would choose.
const LEAST_GAIN: f64 = 1.01;
/// Configurations change only the order of sums. A result that differs by more is wrong.
const TOLERANCE: f64 = 1e-9;
const SINGLE_TOLERANCE: f64 = 1e-4;
const SAMPLES: usize = 3;
const SAMPLE_SECONDS: f64 = 0.003;

impl<B> Operator<B> {
    /// Times this operator on `input` in about a dozen launch configurations, and keeps the fastest whose
    /// results agree with the present one's. Returns how many times as fast that is.
    ///
    /// Each configuration costs a compile. The winner is remembered in the kernel cache, and later operators
    /// with the same kernel on the same model of card start from it, so tune on a mesh of real size.
    /// No `store` is written. The CPU and a deterministic device have nothing to tune.
    pub fn tune(&self, input: &Vector) -> Result<f64> {
        let fused = self.fused()?;
        let input = fused.lay_out_input(input)?;
        let alternatives = |of: &Fused, round| of.planned.plan().alternatives(of.recipe(), round);
        if (0..TUNING_ROUNDS).all(|round| alternatives(fused, round).is_empty()) {
            return Ok(1.0);
        }
        let mut best = fused.trial(None)?;
        let expected = results(&best, &input)?;
        let first_seconds = seconds(&best, &input)?;
        let mut best_seconds = first_seconds;
        for round in 0..TUNING_ROUNDS {
            for tuning in alternatives(&best, round) {
                let name = &fused.form().name;
                let trial = match fused.trial(Some(tuning)) {
                    // An old ROCm refuses kernels that spill.
                    Err(refusal @ Error::Device(DeviceError::Compile { .. })) => {
                        log::warn!("`{name}` does not compile with {tuning:?}, which is passed over: {refusal}");
                        continue;
                    }
                    trial => trial?,
                };
                if !agree(results(&trial, &input)?, &expected)? {
                    log::warn!("`{name}` gives another result with {tuning:?}, which is passed over");
                    continue;
                }
                let trial_seconds = seconds(&trial, &input)?;
                log::debug!("`{name}` takes {trial_seconds:.3e} s with {tuning:?}");
                if trial_seconds * LEAST_GAIN < best_seconds {
                    (best, best_seconds) = (trial, trial_seconds);
                }
            }
        }
        best.planned.plan().remember(best.recipe())?;
        fused.planned.swap_plans(&best.planned);
        Ok(first_seconds / best_seconds)
    }
}

/// For this project's tests. Not part of the API.
#[doc(hidden)]
impl<B> Operator<B> {
    /// The operator in each configuration that tuning would try if none of them won.
    pub fn tuning_alternatives(&self) -> Result<Vec<Operator>> {
        let fused = self.fused()?;
        let tunings = (0..TUNING_ROUNDS).flat_map(|round| fused.planned.plan().alternatives(fused.recipe(), round));
        tunings.map(|tuning| Ok(fused.trial(Some(tuning))?.into())).collect()
    }
}

impl Fused {
    /// The same operator with a plan and stores of its own, and another `tuning` if one is given.
    fn trial(&self, tuning: Option<Tuning>) -> Result<Self> {
        Ok(Self {
            planned: Planned::new(&self.device, self.form().clone(), &self.pointwise, self.kernel, tuning)?,
            stores: self.stores.iter().map(|&(id, _)| (id, Store::new())).collect(),
            ..self.clone()
        })
    }
}

/// The output, and what is stored.
fn results(fused: &Fused, input: &Vector) -> Result<Vec<Vector>> {
    let output = fused.applied_to(input)?;
    let stored = |(field, _)| fused.stores.iter().find(|(id, _)| *id == field)?.1.get();
    Ok([output].into_iter().chain(fused.form().with_role(Role::Store).filter_map(stored)).collect())
}

fn agree(found: Vec<Vector>, expected: &[Vector]) -> Result<bool> {
    let mut agrees = true;
    for (mut error, expected) in found.into_iter().zip(expected) {
        error.axpy(-1.0, expected)?;
        agrees &= error.norm()? <= expected.precision().choose(SINGLE_TOLERANCE, TOLERANCE) * expected.norm()?;
    }
    Ok(agrees)
}

/// The time of an apply when nothing else disturbs it.
fn seconds(fused: &Fused, input: &Vector) -> Result<f64> {
    let mut output = fused.applied_to(input)?;
    let mut least = f64::INFINITY;
    for _ in 0..=SAMPLES {
        let repeats = (SAMPLE_SECONDS / least).ceil().clamp(1.0, 100.0);
        fused.device.synchronize()?;
        let start = Instant::now();
        for _ in 0..repeats as usize {
            fused.apply(input, &mut output, Pass::Overwrite)?;
        }
        fused.device.synchronize()?;
        least = least.min(start.elapsed().as_secs_f64() / repeats);
    }
    Ok(least)
}
