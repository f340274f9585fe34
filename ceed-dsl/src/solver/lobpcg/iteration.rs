//! The iteration: a Rayleigh-Ritz step on the approximations `X`, their last steps `P` and new directions `W`.
//!
//! `X` and `P` are kept orthonormal, as Hetmaniuk and Lehoucq propose. The operators are applied to `X` anew in each
//! iteration, so every residual is a true one, and no product drifts.

use super::dense::Dense;
use super::directions::{Directions, MASS_RESULT, STIFFNESS_RESULT, SearchSpace, columns};
use super::{Eigenpairs, Lobpcg};
use crate::solver::checks::finite;
use crate::{Convergence, Result, SolverError, Vector, memory};

/// A residual is relative to no less than this share of the largest eigenvalue, since one may be zero.
const LEAST_SCALE: f64 = 1e-3;
/// The rounding floor is the residual of about this error in each entry of a vector, as the width of its noise.
const ROUNDING: f64 = 32.0 * f64::EPSILON;
/// The least relative residual that the projections allow.
const LEAST_RESIDUAL: f64 = 1e-13;
/// The approximations are projected again once the residual has fallen this far, or after this many iterations.
const PROJECTION_GAIN: f64 = 30.0;
const PROJECTION_PERIOD: usize = 10;
/// The iterations with no new direction after which a solve gives up.
const MAX_FRUITLESS: usize = 5;

struct Iteration<'a> {
    space: SearchSpace<'a>,
    x: Vec<Vector>,
    p: Vec<Vector>,
    /// `Pᵀ A P`
    p_stiffness: Dense,
}

/// What the operators make of the approximations.
#[derive(Default)]
struct Products {
    /// `[X P]ᵀ A X` and `[X P]ᵀ M X`
    stiffness: Dense,
    mass: Dense,
    values: Vec<f64>,
    residuals: Vec<Vector>,
    /// `‖A x - λ M x‖` and `‖M x‖`
    norms: Vec<[f64; 2]>,
}

pub(super) fn solve(solver: &Lobpcg<'_>, count: usize, progress: &mut dyn FnMut(Convergence)) -> Result<Eigenpairs> {
    let (space, options) = (SearchSpace::new(solver)?, solver.options);
    let mut state = Iteration { space, x: Vec::new(), p: Vec::new(), p_stiffness: Dense::default() };
    // The further vectors widen the gap that sets the rate, and take up a cluster that `count` would cut.
    let width = count + (count / 5).max(2);
    let start = (0..width).map(|column| random(&state.space, column)).collect::<Result<_>>()?;
    state.step(&Products::default(), &[], start, width)?;
    if state.x.len() < count {
        return Err(SolverError::EigenvalueCount { count, max: state.x.len() }.into());
    }

    let (mut floors, mut worst, mut fruitless) = (state.rounding_floors()?, 1.0_f64, 0);
    let (mut projected_at, mut projected_residual) = (0, 1.0);
    for iterations in 0.. {
        state.space.iterations.set(iterations);
        if fruitless > 0
            || iterations >= projected_at + PROJECTION_PERIOD
            || worst * PROJECTION_GAIN < projected_residual
        {
            state.x.iter_mut().try_for_each(|x| state.space.project(x))?;
            (floors, projected_at, projected_residual) = (state.rounding_floors()?, iterations, worst.min(1.0));
        }
        let mut products = state.products()?;
        let Products { values, norms, .. } = &products;
        // An earlier approximation's floor can be far too high, as that of the random start is beside a penalty.
        if projected_at < iterations && norms.iter().zip(&floors).any(|([norm, _], floor)| norm <= floor) {
            floors = state.rounding_floors()?;
        }
        let least_scale = LEAST_SCALE * values[..count].iter().fold(0.0, |most, value| value.abs().max(most));
        let relative = |n: usize| match norms[n] {
            [0.0, _] => 0.0,
            [norm, of_mass] => norm / (values[n].abs().max(least_scale) * of_mass).max(floors[n]),
        };
        let is_open = |&n: &usize| {
            relative(n) > options.tolerance.max(LEAST_RESIDUAL)
                && norms[n][0] > options.absolute_tolerance.max(floors[n])
        };
        let open: Vec<_> = (0..values.len()).filter(is_open).collect();
        let residuals: Vec<_> = (0..count).map(relative).collect();
        worst = residuals.iter().copied().fold(0.0, f64::max);
        progress(Convergence { iterations, residual: worst });

        if open.first().is_none_or(|&first| first >= count) {
            return state.into_result(&values[..count], &residuals);
        } else if iterations >= options.max_iterations || fruitless == MAX_FRUITLESS {
            let hint = if fruitless == MAX_FRUITLESS {
                Some("the preconditioned residuals lead nowhere new, so the preconditioner may be singular".to_owned())
            } else {
                solver.preconditioner.is_none().then(|| "try a preconditioner".to_owned())
            };
            let (residual, tolerance) = (worst, options.tolerance);
            return Err(SolverError::NotConverged { iterations, residual, tolerance, hint }.into());
        }
        let candidates = open.iter().map(|&n| state.preconditioned(&products.residuals[n], norms[n][0]));
        let candidates = candidates.collect::<Result<_>>()?;
        state.space.recycle(std::mem::take(&mut products.residuals));
        fruitless = if state.step(&products, &open, candidates, width)? { 0 } else { fruitless + 1 };
    }
    unreachable!("the iterations are limited")
}

/// Numbers that look random, differ for each `column` and rank, and are the same in every run.
fn random(space: &SearchSpace<'_>, column: usize) -> Result<Vector> {
    let (mut vector, rank) = (space.vector()?, space.free.halo.map_or(0, |halo| halo.ranks().rank()));
    // Steele, Lea and Flood's mixing of a counter.
    let mix = |counter: u64| {
        let bits = counter.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ bits >> 31
    };
    let seed = mix((rank as u64) << 32 | column as u64);
    let entry = |index: usize| mix(seed.wrapping_add(index as u64)) as f64 / u64::MAX as f64 - 0.5;
    vector.copy_from_slice(&memory::collect((0..vector.len()).map(entry))?)?;
    Ok(vector)
}

impl Iteration<'_> {
    fn products(&self) -> Result<Products> {
        let (space, basis) = (&self.space, columns(&[&self.x, &self.p]));
        let mut residuals = space.applied(space.solver.stiffness, &self.x)?;
        let weighted = space.applied(space.solver.mass, &self.x)?;
        let stiffness = space.dots(&basis, &residuals, STIFFNESS_RESULT)?;
        let mass = space.dots(&basis, &weighted, MASS_RESULT)?;
        let values: Vec<_> = (0..self.x.len()).map(|n| stiffness[(n, n)] / mass[(n, n)]).collect();
        for ((residual, weighted), value) in residuals.iter_mut().zip(&weighted).zip(&values) {
            residual.axpy(-value, weighted)?;
        }
        space.remove_reactions(&mut residuals)?;
        let norms = |(residual, weighted)| Ok([space.free.norm(residual)?, space.free.norm(weighted)?]);
        let norms = residuals.iter().zip(&weighted).map(norms).collect::<Result<_>>()?;
        space.recycle(weighted);
        Ok(Products { stiffness, mass, values, residuals, norms })
    }

    /// The norm of the residual that rounding each approximation's entries leaves.
    fn rounding_floors(&self) -> Result<Vec<f64>> {
        self.x.iter().map(|x| Ok(ROUNDING * self.space.response_to_noise(x)?)).collect()
    }

    /// Of about unit length, so that no choice of units overflows its squares.
    fn preconditioned(&self, residual: &Vector, mut norm: f64) -> Result<Vector> {
        let (space, mut direction) = (&self.space, self.space.vector()?);
        match space.solver.preconditioner {
            None => direction.copy_from(residual)?,
            Some(inverse) => {
                inverse.apply(residual, &mut direction)?;
                space.free.keep(&mut direction)?;
                norm = finite("the preconditioner's result", space.free.norm(&direction)?, space.iterations.get())?;
            }
        }
        direction.scale(1.0 / norm.max(f64::MIN_POSITIVE))?;
        Ok(direction)
    }

    /// Takes the lowest `width` Ritz vectors, and keeps the steps of those that are `open`. Tells whether the
    /// `candidates` gave any new direction.
    fn step(&mut self, products: &Products, open: &[usize], candidates: Vec<Vector>, width: usize) -> Result<bool> {
        let (space, num_x, known) = (&self.space, self.x.len(), self.x.len() + self.p.len());
        let Directions { vectors: w, mass: w_mass } = space.directions(&columns(&[&self.x, &self.p]), candidates)?;
        let (basis, applied) = (columns(&[&self.x, &self.p, &w]), space.applied(space.solver.stiffness, &w)?);
        let (size, w_stiffness) = (basis.len(), space.dots(&basis, &applied, STIFFNESS_RESULT)?);
        space.recycle(applied);
        let whole = |of_x: &Dense, of_p: &Dense, of_w: &Dense| {
            Dense::from_fn(size, size, &|i, j| match (i.min(j), i.max(j)) {
                (low, high) if high >= known => of_w[(low, high - known)],
                (low, high) if low < num_x => of_x[(high, low)],
                (low, high) => of_p[(low - num_x, high - num_x)],
            })
        };
        let stiffness = whole(&products.stiffness, &self.p_stiffness, &w_stiffness);
        // It is a triangle, so the first of its orthonormal vectors span `X`.
        let whitening = space.whitening(&whole(&products.mass, &Dense::identity(self.p.len()), &w_mass))?;
        let (values, ritz) = whitening.transposed_times(&stiffness.times(&whitening)).eigenpairs();

        // The steps are the parts of the new `X` outside the old, in terms of the other Ritz vectors.
        let width = width.min(size);
        let others = Dense::from_fn(size, size - width, &|row, n| ritz[(row, width + n)]);
        let moves = Dense::from_fn(size, open.len(), &|row, n| if row < num_x { 0.0 } else { ritz[(row, open[n])] });
        let steps = others.transposed_times(&moves).orthonormalised();
        let weighted = Dense::from_fn(steps.rows, steps.columns, &|row, n| values[width + row] * steps[(row, n)]);
        let entries = [&ritz.entries[..size * width], &others.times(&steps).entries].concat();
        let kept = Dense { rows: size, columns: width + steps.columns, entries };

        let mut x = space.combined(&basis, &whitening.times(&kept))?;
        let has_grown = !w.is_empty();
        self.p_stiffness = steps.transposed_times(&weighted);
        space.recycle(std::mem::replace(&mut self.p, x.split_off(width)));
        space.recycle(std::mem::replace(&mut self.x, x));
        space.recycle(w);
        Ok(has_grown)
    }

    fn into_result(self, values: &[f64], residuals: &[f64]) -> Result<Eigenpairs> {
        let mut pairs = Eigenpairs { iterations: self.space.iterations.get(), ..Eigenpairs::default() };
        for ((mut vector, &value), &residual) in self.x.into_iter().zip(values).zip(residuals) {
            self.space.free.update_ghosts(&mut vector)?;
            // Rounding may have swapped equal ones.
            let place = pairs.values.partition_point(|&earlier| earlier <= value);
            pairs.values.insert(place, value);
            pairs.vectors.insert(place, vector);
            pairs.residuals.insert(place, residual);
        }
        Ok(pairs)
    }
}
