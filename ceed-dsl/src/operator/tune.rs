//! Finds an operator's fastest launch configuration by timing the candidates.

use std::time::Instant;

use ceed_dsl_codegen::signature::Role;

use super::Operator;
use super::fused::Fused;
use super::planned::Planned;
use super::store::Store;
use crate::engine::{KernelDescription, Pass, TUNING_ROUNDS, Tuning, sources_for};
use crate::{DeviceError, Error, Result, Vector};

/// A candidate must gain this much, or noise would choose.
const LEAST_GAIN: f64 = 1.01;
/// Configurations change only the order of sums. A result that differs by more is wrong.
const TOLERANCE: f64 = 1e-9;
const SINGLE_TOLERANCE: f64 = 1e-4;
const SAMPLES: usize = 3;
const SAMPLE_SECONDS: f64 = 0.003;

impl<B> Operator<B> {
    /// Times this operator on `input` in 10 to 20 launch configurations, and keeps the fastest whose
    /// results agree with the present one's. Returns how many times as fast that is.
    ///
    /// Each configuration costs a compile. The winner is remembered in the kernel cache, and later operators
    /// with the same kernel on the same model of card start from it, so tune on a mesh of real size.
    /// No `store` is written. The CPU and a deterministic device have nothing to tune.
    pub fn tune(&self, input: &Vector) -> Result<f64> {
        self.fused()?.tune(input, &mut |_, _, _| {})
    }
}

/// Takes the label of a configuration, its kernel, and the seconds of an apply.
type Tell<'a> = &'a mut dyn FnMut(String, KernelDescription, f64);

/// For this project's tests and benchmarks. Not part of the API.
#[doc(hidden)]
impl<B> Operator<B> {
    /// As `tune`, and tells of each configuration that it times, the present one first.
    pub fn tune_and_tell(&self, input: &Vector, tell: Tell<'_>) -> Result<f64> {
        self.fused()?.tune(input, tell)
    }

    /// The operator in each configuration that tuning would try if none of them won.
    pub fn tuning_alternatives(&self) -> Result<Vec<Operator>> {
        self.alternatives_labelled("")
    }

    /// Those whose labels hold these `words`.
    pub fn alternatives_labelled(&self, words: &str) -> Result<Vec<Operator>> {
        let fused = self.fused()?;
        let all = (0..TUNING_ROUNDS).flat_map(|round| fused.planned.plan().alternatives(fused.recipe(), round));
        let wanted = all.filter(|(label, _)| label.contains(words));
        wanted.map(|(_, tuning)| Ok(fused.trial(Some(tuning))?.into())).collect()
    }

    /// The label and the text of the kernel that a card such as `sm_90` or `gfx942` would get, and then of each alternative.
    pub fn sources_for(&self, architecture: &str) -> Result<Vec<(String, String)>> {
        sources_for(self.fused()?.recipe(), architecture)
    }
}

impl Fused {
    fn tune(&self, input: &Vector, tell: Tell<'_>) -> Result<f64> {
        let input = self.lay_out_input(input)?;
        let mut time = |trial: &Self| -> Result<f64> {
            let (seconds, plan) = (seconds(trial, &input)?, trial.planned.plan());
            log::debug!("`{}` takes {seconds:.3e} s as {}", self.form().name, plan.label());
            plan.describe()?.into_iter().for_each(|kernel| tell(plan.label(), kernel, seconds));
            Ok(seconds)
        };
        let alternatives = |of: &Fused, round| of.planned.plan().alternatives(of.recipe(), round);
        if (0..TUNING_ROUNDS).all(|round| alternatives(self, round).is_empty()) {
            return Ok(1.0);
        }
        let mut best = self.trial(None)?;
        let expected = results(&best, &input)?;
        let first_seconds = time(&best)?;
        let mut best_seconds = first_seconds;
        for round in 0..TUNING_ROUNDS {
            for (label, tuning) in alternatives(&best, round) {
                let name = &self.form().name;
                let trial = match self.trial(Some(tuning)) {
                    // An old ROCm refuses kernels that spill.
                    Err(refusal @ Error::Device(DeviceError::Compile { .. })) => {
                        log::warn!("`{name}` does not compile as {label}, which is passed over: {refusal}");
                        continue;
                    }
                    trial => trial?,
                };
                if !agree(results(&trial, &input)?, &expected)? {
                    log::warn!("`{name}` gives another result as {label}, which is passed over");
                    continue;
                }
                let trial_seconds = time(&trial)?;
                if trial_seconds * LEAST_GAIN < best_seconds {
                    (best, best_seconds) = (trial, trial_seconds);
                }
            }
        }
        best.planned.plan().remember(best.recipe())?;
        self.planned.swap_plans(&best.planned);
        Ok(first_seconds / best_seconds)
    }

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
