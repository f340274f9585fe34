//! A sparse LU factorisation on the host.

use std::fmt;
use std::time::Duration;

use faer::linalg::solvers::Solve;
use faer::sparse::linalg::solvers::{Lu as Factors, SymbolicLu};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};

use super::checks::{check_part, check_square};
use super::preconditioner::check_refresh;
use super::report::Stopwatch;
use super::subdomain::Subdomain;
use crate::{
    Composite, Device, Dirichlet, LinearOperator, Preconditioner, RanksError, Report, Result, SolverError,
    SparseMatrix, Vector, memory,
};

/// The inverse of a square linear operator, by a sparse LU factorisation on the host. It is for small
/// problems on one rank, and needs the feature `faer`.
///
/// Give it to [`Gmres`](crate::Gmres) as the preconditioner. That takes one or two iterations, and checks
/// the true residual. A [refresh](Preconditioner::refresh) keeps the symbolic factorisation.
pub struct Lu {
    operator: Composite,
    assembled: SparseMatrix,
    subdomain: Subdomain,
    symbolic: SymbolicLu<usize>,
    factors: Factors<usize, f64>,
    setup: Duration,
}

impl Lu {
    /// For an [`Operator`](crate::Operator) or a [`Composite`] as it is now, on the unknowns that `conditions`
    /// leave free.
    pub fn new<'a>(operator: impl Into<Composite>, conditions: impl Into<Option<&'a Dirichlet>>) -> Result<Self> {
        Self::of(operator.into(), conditions.into())
    }

    fn of(operator: Composite, conditions: Option<&Dirichlet>) -> Result<Self> {
        check_square(&operator)?;
        if operator.halo().is_some() {
            return Err(RanksError::Serial { what: "an LU factorisation" }.into());
        }
        conditions.map_or(Ok(()), |conditions| conditions.check(&operator))?;
        let (watch, assembled) = (Stopwatch::start(operator.device())?, operator.assemble()?);
        let subdomain = Subdomain::new(&operator, &*assembled.to_csr()?, conditions)?;
        let (symbolic, factors) = factorise(&assembled, &subdomain, None)?;
        Ok(Self { setup: watch.elapsed()?, operator, assembled, subdomain, symbolic, factors })
    }
}

fn factorise(
    matrix: &SparseMatrix,
    subdomain: &Subdomain,
    symbolic: Option<SymbolicLu<usize>>,
) -> Result<(SymbolicLu<usize>, Factors<usize, f64>)> {
    let (cpu, mut rows) = (&matrix.device().host_cpu(), subdomain.reduce(&*matrix.to_csr()?)?);
    // An unknown with no equation is left as it is.
    rows.update_rows(cpu, &|row, columns, values| {
        if values.iter().all(|&value| value == 0.0) {
            values[columns.partition_point(|&column| (column as usize) < row)] = 1.0;
        }
    });
    let (columns, len) = (rows.transpose(cpu)?, rows.num_rows());
    let places = memory::collect(columns.columns.iter().map(|&row| row as usize))?;
    let pattern = SymbolicSparseColMatRef::new_checked(len, len, &columns.starts, None, &places);
    let failure = |cause: &dyn fmt::Debug| SolverError::Lu { cause: format!("{cause:?}") };
    let symbolic = symbolic.map_or_else(|| SymbolicLu::try_new(pattern), Ok).map_err(|cause| failure(&cause))?;
    let factors = Factors::try_new_with_symbolic(symbolic.clone(), SparseColMatRef::new(pattern, &columns.values));
    Ok((symbolic, factors.map_err(|cause| failure(&cause))?))
}

impl LinearOperator for Lu {
    fn device(&self) -> &Device {
        self.operator.device()
    }

    fn input_len(&self) -> usize {
        self.operator.input_len()
    }

    fn output_len(&self) -> usize {
        self.input_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        check_part(self, "the input", input.device(), input.len())?;
        check_part(self, "the output", output.device(), output.len())?;
        output.fill(0.0)?;
        self.subdomain.correct(input, output, &|rhs, x| {
            let mut values = rhs.to_vec()?;
            self.factors.solve_in_place(faer::MatMut::from_column_major_slice_mut(&mut values, rhs.len(), 1));
            x.copy_from_slice(&values)
        })
    }

    fn is_fixed_matrix(&self) -> bool {
        true
    }
}

impl Preconditioner for Lu {
    fn refresh(&mut self, operator: &Composite) -> Result<()> {
        check_refresh(self, operator)?;
        self.operator.check_same_terms(operator)?;
        let watch = Stopwatch::start(operator.device())?;
        self.assembled.refresh(operator)?;
        (_, self.factors) = factorise(&self.assembled, &self.subdomain, Some(self.symbolic.clone()))?;
        (self.operator, self.setup) = (operator.clone(), watch.elapsed()?);
        Ok(())
    }

    fn report(&self) -> Result<Report> {
        Ok(Report::of("LU on the host", self, self.setup)?.with_entries(self.assembled.own().num_entries()))
    }
}

impl fmt::Debug for Lu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lu").field("len", &self.input_len()).finish_non_exhaustive()
    }
}
