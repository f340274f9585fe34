//! A level above the last: its smoother, and the way to the level below.

use std::sync::Mutex;
use std::time::Duration;

use super::descent::System;
use crate::backend::gpu::lock;
use crate::solver::dirichlet::Dirichlet;
use crate::solver::jacobi::Jacobi;
use crate::solver::report::Report;
use crate::solver::smoother::Smoother;
use crate::{Composite, LinearOperator, Precision, Result, SparseMatrix, Transfer, Vector};

/// About how many cycles a solve takes.
const CYCLES: usize = 12;
/// A matrix is so much cheaper than the solver's own operator that more steps, and so fewer cycles, pay.
const LEAST_STEPS_WITH_MATRIX: usize = 4;

/// Overwrites its second vector with an approximate solution for the first.
pub(super) type Solve<'a> = &'a dyn Fn(&Vector, &mut Vector) -> Result<()>;

pub(super) struct Level {
    pub system: System,
    /// The operator, if it is faster in this form.
    matrix: Option<Matrix>,
    /// None if the level below has the same functions in another basis.
    pub smoother: Option<Smoother>,
    /// It leaves the fixed unknowns out. None if the level below has the same unknowns.
    pub transfer: Option<Transfer>,
    /// Without that of the levels below.
    pub setup: Duration,
    work: Mutex<Work>,
}

struct Matrix {
    exact: SparseMatrix,
    /// In single precision on one rank: a cycle needs few digits, and memory sets a matrix's pace.
    rounded: SparseMatrix,
}

impl Matrix {
    fn new(exact: SparseMatrix) -> Result<Self> {
        let rounded = if exact.halo().is_some() { exact.clone() } else { exact.own().in_single_precision()?.into() };
        Ok(Self { exact, rounded })
    }
}

struct Work {
    coarse_rhs: Vector,
    coarse_x: Vector,
    /// Room for what constraints project, if there are any and the level has a transfer.
    fine: Option<Vector>,
}

impl Level {
    /// With `smoothing` steps before and after the correction from below, if any. Collective.
    pub fn new(mut system: System, smoothing: Option<usize>, mut transfer: Option<Transfer>) -> Result<Self> {
        let (device, len) = (system.operator.device().clone(), system.operator.input_len());
        let fixed = system.conditions.as_ref().map(Dirichlet::indices);
        transfer.iter_mut().try_for_each(|transfer| transfer.prepare_for_cycles(fixed))?;
        let coarse = || Vector::zeros(&device, transfer.as_ref().map_or(len, Transfer::coarse_len));
        let fine = system.free().ties().and(transfer.as_ref()).map(|_| Vector::zeros(&device, len)).transpose()?;
        let work = Work { coarse_rhs: coarse()?, coarse_x: coarse()?, fine }.into();
        let (mut matrix, mut smoother) = (None, None);
        if let Some(mut degree) = smoothing {
            if system.operator.gains_by_assembly(2 * degree * CYCLES + lanczos_steps(degree))? {
                (matrix, degree) =
                    (Some(Matrix::new(system.operator.assemble()?)?), degree.max(LEAST_STEPS_WITH_MATRIX));
            }
            let jacobi = Jacobi::new(system.take_diagonal(matrix.as_ref().map(|it| &it.exact))?)?;
            let (operator, conditions) = (unrounded(&system, matrix.as_ref()), system.conditions.as_ref());
            smoother = Some(Smoother::new(operator, jacobi, conditions, degree, lanczos_steps(degree))?);
        }
        Ok(Self { system, matrix, smoother, transfer, setup: Duration::ZERO, work })
    }

    /// A copy for vectors in `f32`, whose smoother, if it has one, applies `operator`.
    pub fn in_single(&self, operator: Option<Composite>) -> Result<Self> {
        let mut system = self.system.clone();
        system.operator = operator.unwrap_or(system.operator);
        let single = |like: &Vector| Vector::zeros(&like.device().with_precision(Precision::F32), like.len());
        let Work { coarse_rhs, coarse_x, fine } = &*lock(&self.work);
        let fine = fine.as_ref().map(single).transpose()?;
        Ok(Self {
            system,
            matrix: None,
            smoother: self.smoother.as_ref().map(|it| it.to_precision(Precision::F32)).transpose()?,
            transfer: self.transfer.as_ref().map(|it| it.to_precision(Precision::F32)).transpose()?,
            setup: Duration::ZERO,
            work: Work { coarse_rhs: single(coarse_rhs)?, coarse_x: single(coarse_x)?, fine }.into(),
        })
    }

    pub fn has_matrix(&self) -> bool {
        self.matrix.is_some()
    }

    /// The reciprocals of the diagonal at the free unknowns, if it has a smoother.
    pub fn weights(&self) -> Option<&Vector> {
        self.smoother.as_ref()?.jacobi().weights()
    }

    /// Takes the numbers of its system, which has been replaced by one with the same terms. Collective.
    pub fn refresh(&mut self) -> Result<()> {
        if let Some(matrix) = &mut self.matrix {
            matrix.exact.refresh(&self.system.operator)?;
            *matrix = Matrix::new(matrix.exact.clone())?;
        }
        let Some(smoother) = &mut self.smoother else {
            return Ok(());
        };
        let jacobi = Jacobi::new(self.system.take_diagonal(self.matrix.as_ref().map(|it| &it.exact))?)?;
        smoother.refresh(unrounded(&self.system, self.matrix.as_ref()), jacobi, lanczos_steps(smoother.degree))
    }

    /// Overwrites `x` with the result of one cycle, in which `below` solves for the correction.
    pub fn cycle(&self, rhs: &Vector, x: &mut Vector, below: Solve) -> Result<()> {
        let (operator, free) = (fastest(&self.system, self.matrix.as_ref()), self.system.free());
        let Work { coarse_rhs, coarse_x, fine } = &mut *lock(&self.work);
        let residual = |x: &Vector, residual: &mut Vector| {
            operator.apply(x, residual)?;
            residual.axpby(1.0, rhs, -1.0)?;
            free.constrain_result(residual)
        };
        let Some(smoother) = &self.smoother else {
            let transfer = self.transfer.as_ref().expect("a level does something");
            transfer.restrict(rhs, coarse_rhs)?;
            below(coarse_rhs, coarse_x)?;
            return transfer.prolong(coarse_x, x);
        };
        smoother.start(operator, rhs, x)?;
        match (&self.transfer, fine) {
            (Some(transfer), None) => {
                transfer.restrict_residual(operator, [rhs, x], coarse_rhs)?;
                below(coarse_rhs, coarse_x)?;
                transfer.prolong_add(coarse_x, x)?;
            }
            (Some(transfer), Some(fine)) => {
                residual(x, fine)?;
                transfer.restrict(fine, coarse_rhs)?;
                below(coarse_rhs, coarse_x)?;
                transfer.prolong(coarse_x, fine)?;
                free.constrain_step(fine)?;
                x.axpy(1.0, fine)?;
            }
            (None, _) => {
                residual(x, coarse_rhs)?;
                below(coarse_rhs, coarse_x)?;
                x.axpy(1.0, coarse_x)?;
            }
        }
        smoother.smooth(operator, rhs, x)
    }

    /// With `below`, which is the report of what solves for its correction. `cycle` runs both. Collective.
    pub fn report(&self, below: Report, cycle: Solve) -> Result<Report> {
        let operator = &self.system.operator;
        let form = match (&self.smoother, &self.matrix) {
            (None, _) => "change of basis".to_owned(),
            (Some(smoother), Some(_)) => format!("matrix, {} steps", smoother.degree),
            (Some(smoother), None) => format!("{} points, {} steps", operator.total_points()?, smoother.degree),
        };
        let kind = if operator.reads_neighbours()? { " with facets" } else { "" };
        let name = format!("degree {}{kind}, {form}", operator.highest_degree()?);
        let report = Report::of_apply(name, operator, self.setup + below.setup, cycle)?.with_part(below);
        Ok(self.matrix.iter().fold(report, |report, matrix| report.with_entries(matrix.exact.own().num_entries())))
    }
}

fn fastest<'a>(system: &'a System, matrix: Option<&'a Matrix>) -> &'a dyn LinearOperator {
    matrix.map_or(&system.operator, |matrix| &matrix.rounded)
}

/// For the estimate of the spectrum, which would refuse the negative eigenvalues that rounding makes of zeros.
fn unrounded<'a>(system: &'a System, matrix: Option<&'a Matrix>) -> &'a dyn LinearOperator {
    matrix.map_or(&system.operator, |matrix| &matrix.exact)
}

/// The lower a polynomial's degree, the further above the estimate an eigenvalue may lie without being amplified.
fn lanczos_steps(degree: usize) -> usize {
    6 + 2 * degree.min(5)
}
