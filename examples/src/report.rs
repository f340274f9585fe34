//! Progress during a solve, and the summary after it.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::Result;
use ceed_dsl::{Cg, Convergence, Family, Mesh, Newton, NewtonHistory, Quadrature, Space, Vector};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::{Flags, Job, extremes};

/// The relative residual at which the programs stop.
pub const TOLERANCE: f64 = 1e-10;

/// Numbers, with their name in a summary.
type List<'a> = (&'a str, &'a [f64]);

/// A solved problem.
#[derive(Debug)]
pub struct Solution {
    /// The space of `values`.
    pub space: Space,
    /// This rank's unknowns.
    pub values: Vec<f64>,
    /// The length, area or volume of the mesh, as the operators integrate it.
    pub measure: f64,
    /// The iterations of the solver.
    pub iterations: usize,
    /// The distance from the exact solution, if that is known.
    pub l2_error: Option<f64>,
    /// `∫ f u` for the source `f`, if the program reports it.
    pub energy: Option<f64>,
    /// The time for the mesh, the operators and the preconditioner.
    pub setup: Duration,
    /// The time for the iterations.
    pub solve: Duration,
}

/// A bar of `steps` on the terminal of the rank that prints, which goes when it is dropped.
pub fn progress_bar(job: &Job, steps: u64) -> Result<ProgressBar> {
    let bar = if job.speaks() { ProgressBar::new(steps) } else { ProgressBar::hidden() };
    let style = ProgressStyle::with_template("{bar:30} {elapsed} {msg}")?;
    Ok(bar.with_style(style).with_finish(ProgressFinish::AndClear))
}

/// What shows on such a bar how far a solver's residual has come toward `tolerance`.
pub fn residual_bar(job: &Job, tolerance: f64) -> Result<impl FnMut(Convergence) + use<>> {
    const STEPS: u64 = 100;
    let bar = progress_bar(job, STEPS)?;
    Ok(move |state: Convergence| {
        // The digits of the residual fall at a roughly steady rate.
        bar.set_position((STEPS as f64 * state.residual.log(tolerance)) as u64);
        bar.set_message(format!("iteration {}, residual {:.1e}", state.iterations, state.residual));
    })
}

/// Solves from zero, with a bar on the terminal. Gives the unknowns, the iterations and their time.
pub fn solve_with_progress(job: &Job, cg: Cg<'_>, rhs: &Vector) -> Result<(Vec<f64>, usize, Duration)> {
    iterate_with_progress(job, rhs, |limit, u, progress| {
        cg.tolerance(TOLERANCE).max_iterations(limit).solve_with_progress(rhs, u, progress)
    })
}

/// The same for any solver. `solve` is given the most iterations, the vector to solve for, and what to call after each.
pub fn iterate_with_progress(
    job: &Job,
    rhs: &Vector,
    solve: impl FnOnce(usize, &mut Vector, &mut dyn FnMut(Convergence)) -> ceed_dsl::Result<Convergence>,
) -> Result<(Vec<f64>, usize, Duration)> {
    let (mut progress, limit) = (residual_bar(job, TOLERANCE)?, 10_000 + 2 * job.total(rhs.len())?);
    let start = Instant::now();
    let mut u = Vector::zeros(rhs.device(), rhs.len())?;
    let done = solve(limit, &mut u, &mut progress)?;
    rhs.device().synchronize()?;
    let time = start.elapsed();
    Ok((u.to_vec()?, done.iterations, time))
}

/// Solves from `u`, with a bar on the terminal.
pub fn solve_nonlinear_with_progress(job: &Job, newton: &Newton<'_>, u: &mut Vector) -> Result<NewtonHistory> {
    const STEPS: u64 = 100;
    let (bar, mut first) = (progress_bar(job, STEPS)?, None);
    Ok(newton.solve_with_progress(u, |state| {
        let share = state.residual / *first.get_or_insert(state.residual);
        let linear = state.linear.map_or("set-up".into(), |linear| format!("iteration {}", linear.iterations));
        bar.set_position((STEPS as f64 * share.log(TOLERANCE)) as u64);
        bar.set_message(format!("step {}, residual {share:.1e}, {linear}", state.steps + 1));
    })?)
}

/// The length, area or volume of a mesh.
pub fn measure(mesh: &Mesh) -> Result<f64> {
    Ok(mesh.integrate(&mesh.cells(), Quadrature::Order(1 + mesh.dim() * mesh.geometry_degree()), |_| [1.0])?[0])
}

impl Solution {
    /// Prints the summary, and writes the picture if the flags ask for one.
    pub fn report(&self, job: &Job, flags: &Flags) -> Result<()> {
        self.report_fields(job, flags, &[("u", &self.space)])
    }

    /// The same, with these names and spaces for the `values` in the picture.
    pub fn report_fields(&self, job: &Job, flags: &Flags, fields: &[(&str, &Space)]) -> Result<()> {
        self.report_with(job, flags, fields, &[])
    }

    /// The same, with these lists of numbers in the summary too.
    pub fn report_with(&self, job: &Job, flags: &Flags, fields: &[(&str, &Space)], lists: &[List<'_>]) -> Result<()> {
        let (space, mesh) = (&self.space, self.space.mesh());
        if let Some(path) = &flags.output {
            let fields: Vec<_> = fields.iter().map(|&(name, space)| (name, space, &self.values[..])).collect();
            mesh.write_vtu(path, &fields)?;
        }
        let (cells, dofs) = (job.total(mesh.num_cells())?, space.halo().global_len()?);
        let summary = if flags.json {
            self.json(job, cells, dofs, lists)
        } else {
            self.table(job, cells, dofs, flags.degree, lists)?
        };
        if job.speaks() {
            writeln!(std::io::stdout(), "{summary}")?;
        }
        Ok(())
    }

    fn json(&self, job: &Job, cells: usize, dofs: u64, lists: &[List<'_>]) -> String {
        let mut object = serde_json::json!({
            "device": job.device.kind().to_string(),
            "ranks": job.ranks.size(),
            "cells": cells,
            "dofs": dofs,
            "measure": self.measure,
            "iterations": self.iterations,
            "l2_error": self.l2_error,
            "setup_seconds": self.setup.as_secs_f64(),
            "solve_seconds": self.solve.as_secs_f64(),
        });
        if let Some(energy) = self.energy {
            object["energy"] = energy.into();
        }
        lists.iter().for_each(|&(name, values)| object[name] = values.into());
        object.to_string()
    }

    fn table(&self, job: &Job, cells: usize, dofs: u64, degree: usize, lists: &[List<'_>]) -> Result<String> {
        let shapes: Vec<_> = self.space.mesh().topologies().map(|shape| shape.to_string()).collect();
        let (low, high) = extremes(&job.ranks, self.values[self.space.range()].iter().copied())?;
        let mut rows = vec![("device", job.device.to_string())];
        rows.extend((job.ranks.size() > 1).then(|| ("ranks", job.ranks.size().to_string())));
        rows.extend([
            ("cells", format!("{cells} ({})", shapes.join(", "))),
            ("unknowns", format!("{dofs} at degree {degree}")),
            ("measure", format!("{:.9e}", self.measure)),
            ("set-up", format!("{:.2?}", self.setup)),
            ("solve", format!("{:.2?} for {} iterations", self.solve, self.iterations)),
        ]);
        let are_values = matches!(self.space.family(), Family::Lagrange | Family::Discontinuous);
        rows.extend(are_values.then(|| ("u", format!("{low:.4e} to {high:.4e}"))));
        rows.extend(self.energy.map(|energy| ("energy", format!("{energy:.9e}"))));
        rows.extend(self.l2_error.map(|error| ("L2 error", format!("{error:.3e}"))));
        for &(name, values) in lists {
            rows.extend(
                values.iter().enumerate().map(|(n, value)| (if n == 0 { name } else { "" }, format!("{value:.11e}"))),
            );
        }
        let width = rows.iter().map(|(name, _)| name.len() + 2).fold(10, usize::max);
        let lines: Vec<_> = rows.iter().map(|(name, value)| format!("{name:width$}{value}")).collect();
        Ok(lines.join("\n"))
    }
}
