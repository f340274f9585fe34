//! One step of a diagonally implicit Runge-Kutta scheme, or of BDF2.
//!
//! Each stage solves `a M u + F(t, u) = load`. Nothing is multiplied by `M⁻¹`, so `M` may be singular.

use super::problem::{Attempt, Interval, Problem};
use super::scheme::Tableau;
use crate::operator::KeptOverlap;
use crate::solver::{AmongStages, Stage};
use crate::{Composite, Dirichlet, Newton, Result, Vector};

/// A step that needs more is better made shorter.
const MAX_NEWTON_STEPS: usize = 15;
/// What BDF2's steps may grow by.
const BDF2_GROWTH: f64 = 2.0;
/// BDF2 is unstable if its steps keep growing by `1 + √2`.
const BDF2_MAX_RATIO: f64 = 2.4;

pub(super) struct ImplicitMethod<'a> {
    /// The scheme, or that which starts BDF2.
    tableau: &'static Tableau,
    pub is_bdf2: bool,
    mass: Composite,
    is_singular: bool,
    pub newton: Newton<'a>,
    /// For BDF2, up to two solutions before the present one, each with the step that led on from it. The latest is first.
    pub earlier: Vec<(Vector, f64)>,
    overlap: KeptOverlap,
}

/// What the stages of an attempt share, and the equations of the last one.
struct Stages<'s> {
    /// `a`, and `a M`.
    shift: f64,
    shifted: Composite,
    shared: &'s AmongStages,
    last: Option<(Composite, Option<Dirichlet>)>,
}

impl ImplicitMethod<'_> {
    pub fn new(tableau: &'static Tableau, is_bdf2: bool, mass: Composite, is_singular: bool) -> Self {
        let newton = Newton::new(&mass).max_iterations(MAX_NEWTON_STEPS);
        Self { tableau, is_bdf2, mass, is_singular, newton, earlier: Vec::new(), overlap: KeptOverlap::default() }
    }

    pub fn max_growth(&self) -> f64 {
        if self.is_bdf2 { BDF2_GROWTH } else { f64::INFINITY }
    }

    /// Takes the solution at the start of a step that has succeeded, and gives back a vector that is no longer needed.
    pub fn remember(&mut self, start: Vector, size: f64) -> Option<Vector> {
        if !self.is_bdf2 {
            return Some(start);
        }
        self.earlier.insert(0, (start, size));
        self.earlier.drain(self.earlier.len().min(2)..).next().map(|(oldest, _)| oldest)
    }

    /// Returns the power of the step in the error estimate. Collective.
    pub fn attempt(&mut self, problem: &mut Problem, mut attempt: Attempt, shared: &AmongStages) -> Result<i32> {
        let size = attempt.interval.size();
        // The last solution is a safer start than an extrapolation, which overshoots after a fast decay.
        attempt.result.copy_from(attempt.u)?;
        let last_size = self.earlier.first().map(|&(_, last)| last).filter(|last| size <= BDF2_MAX_RATIO * last);
        // A parabola through two close solutions would magnify their errors.
        let has_parabola = |last: &f64| self.earlier.get(1).is_some_and(|(_, before)| 10.0 * before >= *last);
        let last_size = last_size.filter(|last| attempt.error.is_none() || has_parabola(last));
        let shift = last_size.map_or(1.0 / (self.tableau.diagonal * size), |last| 1.0 / size + 1.0 / (size + last));
        let mut stages = Stages { shift, shifted: self.mass.scaled(shift)?, shared, last: None };
        let (error_load, order) = match last_size {
            Some(_) => (self.bdf2(problem, &mut attempt, &mut stages)?, 3),
            None => (self.runge_kutta(problem, &mut attempt, &mut stages)?, self.tableau.error_order),
        };
        if let (Some(error), Some(load), Some((residual, conditions))) = (attempt.error, &error_load, &stages.last) {
            // `(a M + F')⁻¹ a M` leaves out the stiff modes, which the step damps and the comparison does not. Without mass,
            // most of the load may be a pressure's gradient.
            let tolerance = if self.is_singular { 1e-8 } else { 1e-2 };
            let stage = Stage { residual, shift, load, conditions: conditions.as_ref(), shared };
            let iterations;
            (*error, iterations) = self.newton.solve_linearized(stage, attempt.result, tolerance)?;
            attempt.counts[1] += iterations;
        }
        Ok(order)
    }

    /// Solves the stage at `time` from the attempt's result.
    fn solve(
        &mut self,
        problem: &mut Problem,
        attempt: &mut Attempt,
        stages: &mut Stages,
        (time, load): (f64, &Vector),
    ) -> Result<()> {
        // The user's update then writes its data in place.
        stages.last = None;
        let residual = self.overlap.share_with(problem.forces(time, attempt.u)?.with(&stages.shifted)?);
        let (residual, conditions) = stages.last.insert((residual, problem.conditions(time)?));
        let stage =
            Stage { residual, shift: stages.shift, load, conditions: conditions.as_ref(), shared: stages.shared };
        let history = self.newton.solve_stage(stage, attempt.result)?;
        attempt.counts[0] += history.step_lengths.len();
        attempt.counts[1] += history.linear_iterations.iter().sum::<usize>();
        Ok(())
    }

    /// With error control, returns `a M` times the difference from the embedded solution.
    fn runge_kutta(
        &mut self,
        problem: &mut Problem,
        attempt: &mut Attempt,
        stages: &mut Stages,
    ) -> Result<Option<Vector>> {
        let (tableau @ &Tableau { diagonal, rows, embedded, .. }, Attempt { interval, u, .. }) =
            (self.tableau, &*attempt);
        let (interval, u, wants_error): (Interval, &Vector, _) = (*interval, u, attempt.error.is_some());
        let needs_start = rows[0][0] != 0.0 || (wants_error && embedded[0] != 0.0);
        let mut forces = vec![needs_start.then(|| problem.forces(interval.start, u)?.applied_to(u)).transpose()?];
        let add = |sum: &mut Vector, weights: &mut dyn Iterator<Item = f64>, forces: &[Option<Vector>]| {
            let mut terms = weights.zip(forces).filter_map(|(weight, term)| Some((weight, term.as_ref()?)));
            terms.try_for_each(|(weight, term)| if weight == 0.0 { Ok(()) } else { sum.axpy(-weight / diagonal, term) })
        };
        let of_start = stages.shifted.applied_to(u)?;
        for (index, row) in rows.iter().enumerate() {
            let mut load = of_start.clone();
            add(&mut load, &mut row.iter().copied(), &forces)?;
            self.solve(problem, attempt, stages, (interval.at(row.iter().sum::<f64>() + diagonal), &load))?;
            if wants_error || index + 1 < rows.len() {
                // `F` from the stage's equation, since applying it would magnify what Newton's method has left.
                let mut own = stages.shifted.applied_to(attempt.result)?;
                own.axpby(1.0, &load, -1.0)?;
                forces.push(Some(own));
            }
        }
        if !wants_error {
            return Ok(None);
        }
        let mut difference = Vector::zeros(u.device(), u.len())?;
        add(&mut difference, &mut tableau.error_weights(), &forces)?;
        Ok(Some(difference))
    }

    /// With error control, returns `a M` times the local error, which is a known share of the distance from the parabola
    /// through the last three solutions.
    fn bdf2(&mut self, problem: &mut Problem, attempt: &mut Attempt, stages: &mut Stages) -> Result<Option<Vector>> {
        let (size, last) = (attempt.interval.size(), self.earlier[0].1);
        let of_last = -size * size / (last * (last + 2.0 * size));
        let mut sum = attempt.u.clone();
        sum.axpby(of_last, &self.earlier[0].0, 1.0 - of_last)?;
        let load = stages.shifted.applied_to(&sum)?;
        self.solve(problem, attempt, stages, (attempt.interval.end, &load))?;
        let (Some(_), [(previous, _), (oldest, before)]) = (&attempt.error, &self.earlier[..]) else {
            return Ok(None);
        };
        let (span, share) = (size + last + before, 1.0 / (1.0 + stages.shift * (size + last + before)));
        let (of_previous, of_oldest) =
            (-size * span / (last * before), size * (size + last) / (before * (last + before)));
        sum.copy_from(attempt.result)?;
        sum.axpby(-share * (1.0 - of_previous - of_oldest), attempt.u, share)?;
        sum.axpy(-share * of_previous, previous)?;
        sum.axpy(-share * of_oldest, oldest)?;
        stages.shifted.applied_to(&sum).map(Some)
    }
}
