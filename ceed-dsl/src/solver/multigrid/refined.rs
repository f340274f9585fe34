//! Solves roughly on stretched cells, by algebraic multigrid on the operator's low-order-refined matrix.
//!
//! Where the cells are sheared too, that matrix and its coarse levels are far too stiff for many smooth functions.
//! Smoothing does nothing for those, so several cycles then run between two smoothings, as a Chebyshev iteration on the
//! operator itself. That takes about a quarter more cycles in all, and a quarter of the applies.

use std::sync::Mutex;
use std::time::Duration;

use super::descent::System;
use crate::backend::gpu::lock;
use crate::solver::amg::Amg;
use crate::solver::spectrum;
use crate::{Error, LinearOperator, Preconditioner, Report, Result, SolverError, SparseMatrix, Vector};

/// The steps of Lanczos' method for a first look at a cycle times the operator, and the eigenvalue below which it is poor.
const FIRST_LOOK: (usize, f64) = (4, 0.15);
/// The same for a start in the operator's range, which no null vector can mislead, but which finds small eigenvalues later.
const SECOND_LOOK: (usize, f64) = (16, 0.07);
/// Larger eigenvalues come from simplices of high degree. Only smoothing removes those cheaply.
const LARGEST: f64 = 4.0;
/// The estimate of the largest eigenvalue is too low, and one above the bound would be amplified.
const SAFETY: f64 = 1.05;

/// Each method must be given the system whose numbers it has.
pub(super) struct Refined {
    amg: Amg,
    /// None if the matrix has the operator's nodes.
    interpolation: Option<Interpolation>,
    /// None if one cycle serves.
    iteration: Option<Iteration>,
}

struct Interpolation {
    /// From the matrix's nodes to the operator's.
    matrix: SparseMatrix,
    transposed: SparseMatrix,
    work: Mutex<Vector>,
}

struct Iteration {
    /// Odd, which keeps the result positive even if an eigenvalue lies above the interval.
    steps: usize,
    interval: [f64; 2],
    work: Mutex<[Vector; 3]>,
}

impl Refined {
    /// Collective.
    pub fn new(system: &System) -> Result<Self> {
        let (matrix, interpolation) = system.operator.low_order_refined()?;
        let amg = Amg::of_matrix(matrix, system.conditions.as_ref(), &system.operator.node_layout()?)?;
        let mut refined = Self { amg, interpolation: None, iteration: None };
        refined.prepare(system, interpolation)?;
        Ok(refined)
    }

    /// Takes the numbers of a system with the same terms. Collective.
    pub fn refresh(&mut self, system: &System) -> Result<()> {
        let (matrix, interpolation) = system.operator.low_order_refined()?;
        self.amg.refresh_matrix(matrix)?;
        self.prepare(system, interpolation)
    }

    fn prepare(&mut self, system: &System, interpolation: Option<[SparseMatrix; 2]>) -> Result<()> {
        let with_work = |[matrix, transposed]: [SparseMatrix; 2]| {
            zeros(system).map(|work| Interpolation { matrix, transposed, work: work.into() })
        };
        (self.interpolation, self.iteration) = (interpolation.map(with_work).transpose()?, None);
        self.iteration = match self.choose_iteration(system) {
            // An operator that is not quite definite is for the solver to judge.
            Err(Error::Solver(SolverError::Breakdown { .. })) => None,
            chosen => chosen?,
        };
        Ok(())
    }

    /// Collective.
    fn choose_iteration(&self, system: &System) -> Result<Option<Iteration>> {
        let (operator, free) = (&system.operator, system.free());
        let interval_if_poor = |start: Vector, (steps, poor): (usize, f64)| -> Result<_> {
            let ends = spectrum::ends(operator, &|rhs, x| self.cycle(system, rhs, x), free, start, steps)?;
            log::debug!("{steps} steps put the low-order-refined cycle's eigenvalues at {ends:.3?}");
            Ok((0.0 < ends[0] && ends[0] < poor && ends[1] < LARGEST).then_some(ends))
        };
        let mut start = free.noise(operator.device(), operator.input_len())?;
        free.project_residual(&mut start)?;
        if interval_if_poor(start.clone(), FIRST_LOOK)?.is_none() {
            return Ok(None);
        }
        let mut smooth = zeros(system)?;
        self.cycle(system, &start, &mut smooth)?;
        operator.apply(&smooth, &mut start)?;
        free.constrain_result(&mut start)?;
        let Some([smallest, largest]) = interval_if_poor(start, SECOND_LOOK)? else {
            return Ok(None);
        };
        // Sixteen steps are far from the smallest eigenvalue, and cannot tell ratios above a few hundred.
        let interval = [(0.5 * smallest).max(largest / 200.0), SAFETY * largest];
        let (steps, work) = ((interval[1] / interval[0]).sqrt() as usize | 1, [zeros(system)?, smooth, zeros(system)?]);
        Ok(Some(Iteration { steps, interval, work: work.into() }))
    }

    fn cycle(&self, system: &System, rhs: &Vector, x: &mut Vector) -> Result<()> {
        let Some(Interpolation { matrix, transposed, work }) = &self.interpolation else {
            return self.amg.apply(rhs, x);
        };
        let solution = &mut *lock(work);
        transposed.apply(rhs, x)?;
        self.amg.apply(x, solution)?;
        matrix.apply(solution, x)?;
        system.free().constrain_step(x)
    }

    /// Overwrites `x` with an approximate solution for a residual, from which the conditions have taken their part.
    pub fn solve(&self, system: &System, rhs: &Vector, x: &mut Vector) -> Result<()> {
        self.cycle(system, rhs, x)?;
        let Some(Iteration { steps, interval: [low, high], work }) = &self.iteration else {
            return Ok(());
        };
        let [step, residual, correction] = &mut *lock(work);
        let (centre, radius) = (0.5 * (high + low), 0.5 * (high - low));
        x.scale(centre.recip())?;
        step.copy_from(x)?;
        // That of two successive Chebyshev polynomials, where the eigenvalue is zero.
        let mut ratio = radius / centre;
        for _ in 1..*steps {
            system.operator.apply(x, residual)?;
            residual.axpby(1.0, rhs, -1.0)?;
            system.free().constrain_result(residual)?;
            self.cycle(system, residual, correction)?;
            let next = (2.0 * centre / radius - ratio).recip();
            step.axpby(2.0 * next / radius, correction, next * ratio)?;
            x.axpy(1.0, step)?;
            ratio = next;
        }
        Ok(())
    }

    pub fn is_fixed_matrix(&self) -> bool {
        self.amg.is_fixed_matrix()
    }

    /// Its part is one cycle, however many it takes. Collective.
    pub fn report(&self, system: &System, setup: Duration) -> Result<Report> {
        let name = self.iteration.as_ref().map_or("1 cycle".into(), |iteration| format!("{} cycles", iteration.steps));
        let report = Report::of_apply(name, &system.operator, setup, &|rhs, x| self.solve(system, rhs, x))?;
        Ok(report.with_part(self.amg.report()?))
    }
}

fn zeros(system: &System) -> Result<Vector> {
    Vector::zeros(system.operator.device(), system.operator.input_len())
}
