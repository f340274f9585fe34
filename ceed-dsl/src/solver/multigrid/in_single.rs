//! Copies of the upper levels in `f32`, as far as they do what the originals do.
//!
//! Rounding an iterate to `f32` changes it by `ε √κ` in the energy norm, where `κ` is the condition number after Jacobi's
//! scaling. That is harmless until `κ` nears 10¹⁰, and it is measured rather than estimated. The rest is about range:
//! each right-hand side is scaled so that it and its solution lie on either side of 1.

use std::sync::Mutex;

use super::level::{Level, Solve};
use crate::backend::Backend;
use crate::backend::gpu::lock;
use crate::form::Field;
use crate::operator::Conversions;
use crate::solver::free_dofs::FreeDofs;
use crate::{Composite, Precision, Result, Vector};

/// A diagonal entry must lie between this and its reciprocal, which leaves room for the terms that make it up.
const LARGEST_ENTRY: f64 = 1e33;
/// The greatest ratio of two diagonal entries.
const WIDEST_SPREAD: f64 = 1e20;
/// The greatest difference of a row from that in `f64`, over its diagonal entry. Rounding alone gives about 1e-6.
const ROW_ERROR: f64 = 1e-4;
/// The greatest difference of a cycle from that in `f64`, in the energy norm. From here on it costs more than one
/// iteration in eight.
const CYCLE_ERROR: f64 = 5e-3;

/// The vectors that a step of smoothing goes through.
const SMOOTHER_VECTORS: usize = 4;

/// Runs the cycle in `f64` from a depth on.
pub(super) type CycleFrom<'a> = &'a dyn Fn(usize, &Vector, &mut Vector) -> Result<()>;

/// `F32` where it is faster: on a GPU whose cache cannot hold a smoother's vectors, and not with dense tables, which the
/// matrix units take faster in `f64`. Collective.
pub(super) fn default_precision(operator: &Composite) -> Result<Precision> {
    let cache_bytes = match operator.device().backend() {
        Backend::Gpu(gpu) => gpu.limits().cache_bytes,
        Backend::Cpu(_) => 0,
    };
    let is_large = (1..=SMOOTHER_VECTORS * operator.input_len() * size_of::<f64>()).contains(&cache_bytes);
    let is_dense = operator.active_fields().filter_map(Field::tabulation).any(|table| !table.is_sum_factorised);
    let [large, dense] = FreeDofs::new(operator, None).sum([is_large, is_dense].map(f64::from))?;
    Ok(if large > 0.0 && dense == 0.0 { Precision::F32 } else { Precision::F64 })
}

pub(super) struct SingleLevels {
    /// From the finest down.
    pub levels: Vec<Level>,
    /// The norm that right-hand sides are scaled to: the root of a middling diagonal entry.
    norm: f64,
    /// A right-hand side and a solution: in `f32` for the first level, and in `f64` for the one below the last.
    work: [Mutex<Option<[Vector; 2]>>; 2],
}

impl SingleLevels {
    /// None if no level is safe and gains. Collective.
    pub fn of(originals: &[Level], exact: CycleFrom) -> Result<Option<Self>> {
        let (mut levels, mut data, mut finest) = (Vec::new(), Conversions::default(), None);
        // A matrix has its entries in `f32` already, and they are most of what it reads.
        for (depth, level) in originals.iter().enumerate().take_while(|(_, level)| !level.has_matrix()) {
            let mut operator = None;
            if let Some(weights) = level.weights() {
                let Some(middle) = middling_entry(weights, level.system.free())? else { break };
                let Some(single) = single_operator(level, weights, &mut data)? else { break };
                (operator, finest) = (Some(single), finest.or(Some((depth, weights, middle.sqrt()))));
            }
            levels.push(level.in_single(operator)?);
        }
        let Some((depth, weights, norm)) = finest else {
            return Ok(None);
        };
        let singles = Self { levels, norm, work: Default::default() };
        let error = singles.error_of_cycle(depth, &originals[depth], weights, exact)?;
        log::debug!("a cycle with {} levels in f32 differs from that in f64 by {error:.1e}", singles.levels.len());
        Ok((error <= CYCLE_ERROR).then_some(singles))
    }

    /// One cycle from `depth` on, for vectors in `f64`. `exact` does the levels below these. Collective.
    pub fn cycle(&self, depth: usize, rhs: &Vector, x: &mut Vector, exact: CycleFrom) -> Result<()> {
        let factor = Some(self.norm / self.levels[depth].system.free().norm(rhs)?).filter(|it| it.is_normal());
        self.converted(0, factor.unwrap_or(1.0), rhs, x, &|rhs, x| self.cycle_in_single(depth, rhs, x, exact))
    }

    fn cycle_in_single(&self, depth: usize, rhs: &Vector, x: &mut Vector, exact: CycleFrom) -> Result<()> {
        match self.levels.get(depth) {
            Some(level) => level.cycle(rhs, x, &|rhs, x| self.cycle_in_single(depth + 1, rhs, x, exact)),
            None => self.converted(1, 1.0, rhs, x, &|rhs, x| exact(depth, rhs, x)),
        }
    }

    /// Lets `solve` work on `factor * rhs`, in the precision of the `work` of that `side`.
    fn converted(&self, side: usize, factor: f64, rhs: &Vector, x: &mut Vector, solve: Solve) -> Result<()> {
        let held = &mut *lock(&self.work[side]);
        let zeros = || Vector::zeros(&rhs.device().with_precision([Precision::F32, Precision::F64][side]), rhs.len());
        let [other_rhs, other_x] = match held.take().filter(|[known, _]| known.len() == rhs.len()) {
            Some(known) => held.insert(known),
            None => held.insert([zeros()?, zeros()?]),
        };
        other_rhs.convert_scaled(factor, rhs)?;
        solve(other_rhs, other_x)?;
        x.convert_scaled(1.0 / factor, other_x)
    }

    /// Relative, and for a load whose solution is nearly the lowest mode, where rounding costs most. Collective.
    fn error_of_cycle(&self, depth: usize, original: &Level, weights: &Vector, exact: CycleFrom) -> Result<f64> {
        let (operator, free) = (&original.system.operator, original.system.free());
        let mut expected = Vector::noise(operator.device(), operator.input_len(), 0.0)?;
        let mut load = expected.clone();
        for _ in 0..2 {
            load.copy_from(&expected)?;
            (0..2).try_for_each(|_| load.divide_by_root(weights))?;
            free.constrain_result(&mut load)?;
            exact(depth, &load, &mut expected)?;
        }
        let mut error = expected.clone();
        self.cycle(depth, &load, &mut error, exact)?;
        error.axpy(-1.0, &expected)?;
        let energy = |x: &Vector| free.dot(x, &operator.applied_to(x)?);
        Ok((energy(&error)? / energy(&expected)?).abs().sqrt())
    }
}

/// The geometric mean of the least and the greatest diagonal entry. None if those are beyond `f32`. Collective.
fn middling_entry(weights: &Vector, free: FreeDofs) -> Result<Option<f64>> {
    let mut diagonal = weights.clone();
    diagonal.reciprocal()?;
    let [greatest, inverse_of_least] = greatest(free, [diagonal.max()?, weights.max()?])?;
    let fits = greatest > 0.0
        && greatest.max(inverse_of_least) <= LARGEST_ENTRY
        && greatest * inverse_of_least <= WIDEST_SPREAD;
    if !fits {
        log::debug!("a level with a diagonal from {:.1e} to {greatest:.1e} stays in f64", inverse_of_least.recip());
    }
    Ok(fits.then(|| (greatest / inverse_of_least).sqrt()))
}

/// The level's own functions if they are sure to end and keep their digits, or else their results from `f64`. Collective.
fn single_operator(level: &Level, weights: &Vector, data: &mut Conversions) -> Result<Option<Composite>> {
    let (operator, free) = (&level.system.operator, level.system.free());
    let on_all_ranks = |holds: bool| Result::<_>::Ok(free.sum([f64::from(!holds)])? == [0.0]);
    let (u, runs_directly) = (free.noise(operator.device(), operator.input_len())?, operator.runs_in_any_precision());
    let expected = operator.applied_to(&u)?;
    let is_near = |single: Result<Composite>| -> Result<Option<Composite>> {
        // Ranks could not all learn of a fault in the midst of an exchange.
        let single = single.and_then(|single| single.run_parts_alone().map(|()| single));
        let single = single.inspect_err(|error| log::debug!("a level has no such operator in f32: {error}"));
        let (true, Ok(single)) = (on_all_ranks(single.is_ok())?, single) else {
            return Ok(None);
        };
        let mut error = single.applied_to(&u.to_precision(Precision::F32)?)?.to_precision(Precision::F64)?;
        error.weigh_difference(weights, &expected)?;
        let error = greatest(free, [error.max()?, -error.min()?])?.into_iter().fold(0.0, f64::max);
        log::debug!("the rows of a level of {} unknowns in f32 differ by {error:.1e}", u.len());
        Ok((error <= ROW_ERROR).then_some(single))
    };
    if on_all_ranks(runs_directly)?
        && let Some(direct) = is_near(operator.converted(Precision::F32, data))?
    {
        return Ok(Some(direct));
    }
    is_near(operator.precompute().and_then(|stored| stored.to_precision(Precision::F32)))
}

/// Over all ranks. NaN counts as infinity.
fn greatest(free: FreeDofs, own: [f64; 2]) -> Result<[f64; 2]> {
    let own = own.map(|value| value.min(f64::INFINITY));
    free.halo.map_or(Ok(own), |halo| halo.ranks().max(own))
}
