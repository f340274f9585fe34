//! What all cases share: their sizes, the clock, the check of the solution, and the JSON object.

use std::time::Instant;

use anyhow::Result;
use ceed_dsl::prelude::*;
use ceed_dsl::{Convergence, DeviceKind, Preconditioner};
use ceed_dsl_examples::Job;

use crate::Options;

/// A problem with its solver.
pub struct Case {
    pub name: &'static str,
    /// Its line in the help.
    pub about: &'static str,
    /// Binds the operators, and hands them to [`Frame::time`].
    pub run: fn(&Frame<'_>) -> Result<()>,
}

/// A case as the flags ask for it.
pub struct Frame<'a> {
    case: &'a Case,
    options: &'a Options,
    pub job: &'a Job,
    more_keys: &'a [(&'a str, serde_json::Value)],
}

/// `operator x = rhs`, on the unknowns that `conditions` leave free.
#[derive(Clone, Copy)]
pub struct System<'a> {
    pub operator: &'a dyn LinearOperator,
    pub conditions: &'a Dirichlet,
    pub rhs: &'a Vector,
}

impl<'a> Frame<'a> {
    pub fn new(case: &'a Case, options: &'a Options, job: &'a Job) -> Self {
        Self { case, options, job, more_keys: &[] }
    }

    /// The same, and it prints these keys too.
    pub fn with_keys(&self, more_keys: &'a [(&'a str, serde_json::Value)]) -> Self {
        Self { more_keys, ..*self }
    }

    pub fn device(&self) -> &'a Device {
        &self.job.device
    }

    pub fn name(&self) -> &str {
        self.case.name
    }

    pub fn tolerance(&self) -> f64 {
        self.options.tolerance.unwrap_or(1e-8)
    }

    /// That of `--degree`, or else the case's own.
    pub fn degree_or(&self, own: usize) -> usize {
        self.options.degree.unwrap_or(own)
    }

    /// Those of `--dofs`, or else the case's own, of which a CPU takes a tenth.
    pub fn dofs_or(&self, on_gpu: usize) -> usize {
        self.options.dofs.unwrap_or(if self.device().kind() == DeviceKind::Cpu { on_gpu / 10 } else { on_gpu })
    }

    /// A number of cells in a row, after `--refinements`.
    pub fn halved(&self, cells: usize) -> usize {
        (0..self.options.refinements).fold(cells, |cells, _| cells.saturating_mul(2))
    }

    /// The mesh after `--refinements`.
    pub fn refined(&self, mesh: Mesh) -> Result<Mesh> {
        Ok((0..self.options.refinements).try_fold(mesh, |mesh, _| mesh.refined())?)
    }

    /// The [refined](Self::refined) box on which a Lagrange space of `degree` first has about `nodes` nodes.
    pub fn distorted_box(&self, topology: Topology, degree: usize, nodes: usize) -> Result<Mesh> {
        self.refined(Mesh::distorted_box_on(&self.job.ranks, topology, degree, nodes)?)
    }

    /// [`Multigrid::new`], with the levels in the precision of `--precision`.
    pub fn multigrid(&self, operator: &Composite, conditions: &Dirichlet) -> ceed_dsl::Result<Multigrid> {
        self.options.multigrid(operator, conditions)
    }

    /// Times CG with [that](Self::multigrid).
    pub fn time_multigrid(&self, operator: &Composite, conditions: &Dirichlet, rhs: &Vector) -> Result<()> {
        self.time_cg(System { operator, conditions, rhs }, || Ok(self.multigrid(operator, conditions)?))
    }

    /// Times CG with the preconditioner that `set_up` makes.
    pub fn time_cg<P: Preconditioner>(&self, system: System<'_>, set_up: impl FnOnce() -> Result<P>) -> Result<()> {
        let cg = Cg::new(system.operator).dirichlet(system.conditions).tolerance(self.tolerance());
        self.time(system, set_up, |inverse, x| cg.preconditioner(inverse).solve(system.rhs, x))
    }

    /// Times `set_up`, and then `solve` from zero, and prints the result.
    pub fn time<P: Preconditioner>(
        &self,
        system: System<'_>,
        set_up: impl FnOnce() -> Result<P>,
        solve: impl FnOnce(&P, &mut Vector) -> ceed_dsl::Result<Convergence>,
    ) -> Result<()> {
        let (job, len) = (self.job, system.rhs.len());
        let mut x = Vector::zeros(self.device(), len)?;
        let start = when_idle(job)?;
        let preconditioner = set_up()?;
        let (setup_seconds, start) = (seconds_since(job, start)?, Instant::now());
        let done = solve(&preconditioner, &mut x)?;
        let solve_seconds = seconds_since(job, start)?;

        let mut summary = serde_json::json!({
            "case": self.case.name,
            "device": self.device().to_string(),
            "ranks": job.ranks.size(),
            "dofs": system.operator.halo().map_or(Ok(len as u64), |halo| halo.global_len())?,
            "iterations": done.iterations,
            "residual": system.relative_residual(job, &x)?,
            "setup_seconds": setup_seconds,
            "solve_seconds": solve_seconds,
        });
        self.more_keys.iter().for_each(|(key, value)| summary[*key] = value.clone());
        let report = self.options.report.then(|| preconditioner.report()).transpose()?;
        if job.speaks() {
            report.inspect(|report| eprintln!("{report}"));
            println!("{summary}");
        }
        Ok(())
    }
}

impl System<'_> {
    /// Computed apart from the solver.
    fn relative_residual(self, job: &Job, x: &Vector) -> Result<f64> {
        let Self { operator, conditions, rhs } = self;
        let (mut fixed, mut residual) = (Vector::zeros(x.device(), x.len())?, rhs.clone());
        conditions.impose(&mut fixed)?;
        let mut free = x.clone();
        free.axpy(-1.0, &fixed)?;
        let mut lifted = conditions.lift(operator, rhs)?;
        operator.halo().map_or(Ok(()), |halo| halo.clear_ghosts(&mut lifted))?;
        conditions.constrain(operator).apply(&free, &mut residual)?;
        residual.axpby(1.0, &lifted, -1.0)?;
        let [left, whole] = job.ranks.sum([residual.dot(&residual)?, lifted.dot(&lifted)?])?;
        Ok((left / whole).sqrt())
    }
}

/// The time at which the slowest rank has finished.
fn when_idle(job: &Job) -> Result<Instant> {
    job.device.synchronize()?;
    job.total(0)?;
    Ok(Instant::now())
}

/// Until the slowest rank has finished.
pub fn seconds_since(job: &Job, start: Instant) -> Result<f64> {
    Ok((when_idle(job)? - start).as_secs_f64())
}
