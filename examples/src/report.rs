//! Progress during a solve, and the summary after it.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::Result;
use ceed_dsl::{Cg, Device, Space, Vector};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::Flags;

/// The relative residual at which the programs stop.
const TOLERANCE: f64 = 1e-10;

/// A solved problem.
#[derive(Debug)]
pub struct Solution {
    /// Where it was solved.
    pub device: Device,
    /// The space of `values`.
    pub space: Space,
    /// The unknowns.
    pub values: Vec<f64>,
    /// The length, area or volume of the mesh, as the operators integrate it.
    pub measure: f64,
    /// The iterations of conjugate gradients.
    pub iterations: usize,
    /// The distance from the exact solution, if that is known.
    pub l2_error: Option<f64>,
    /// The time for the mesh, the operators and the preconditioner.
    pub setup: Duration,
    /// The time for the iterations.
    pub solve: Duration,
}

/// Solves from zero, with a bar on the terminal. Gives the unknowns, the iterations and their time.
pub fn solve_with_progress(cg: Cg<'_>, rhs: &Vector) -> Result<(Vec<f64>, usize, Duration)> {
    const STEPS: u64 = 100;
    let style = ProgressStyle::with_template("{bar:30} {elapsed} {msg}")?;
    let bar = ProgressBar::new(STEPS)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    let cg = cg
        .tolerance(TOLERANCE)
        .max_iterations(10_000 + 2 * rhs.len());
    let start = Instant::now();
    let mut u = Vector::zeros(rhs.device(), rhs.len())?;
    let done = cg.solve_with_progress(rhs, &mut u, |state| {
        // The digits of the residual fall at a roughly steady rate.
        bar.set_position((STEPS as f64 * state.residual.log(TOLERANCE)) as u64);
        bar.set_message(format!(
            "iteration {}, residual {:.1e}",
            state.iterations, state.residual
        ));
    })?;
    rhs.device().synchronize()?;
    let time = start.elapsed();
    Ok((u.to_vec()?, done.iterations, time))
}

impl Solution {
    /// Prints the summary, and writes the picture if the flags ask for one.
    pub fn report(&self, flags: &Flags) -> Result<()> {
        if let Some(path) = &flags.output {
            self.space
                .mesh()
                .write_vtu(path, &[("u", &self.space, &self.values)])?;
        }
        let summary = if flags.json {
            self.json()
        } else {
            self.table()
        };
        Ok(writeln!(std::io::stdout(), "{summary}")?)
    }

    fn json(&self) -> String {
        serde_json::json!({
            "device": self.device.kind().to_string(),
            "cells": self.space.mesh().num_cells(),
            "dofs": self.space.num_dofs(),
            "measure": self.measure,
            "iterations": self.iterations,
            "l2_error": self.l2_error,
            "setup_seconds": self.setup.as_secs_f64(),
            "solve_seconds": self.solve.as_secs_f64(),
        })
        .to_string()
    }

    fn table(&self) -> String {
        let (space, mesh) = (&self.space, self.space.mesh());
        let shapes: Vec<_> = mesh.topologies().map(|shape| shape.to_string()).collect();
        let extreme = |pick| self.values.iter().copied().fold(f64::NAN, pick);
        let (low, high) = (extreme(f64::min as fn(f64, f64) -> f64), extreme(f64::max));
        let mut rows = vec![
            ("device", self.device.to_string()),
            (
                "cells",
                format!("{} ({})", mesh.num_cells(), shapes.join(", ")),
            ),
            (
                "unknowns",
                format!("{} at degree {}", space.num_dofs(), space.degree()),
            ),
            ("measure", format!("{:.9e}", self.measure)),
            ("set-up", format!("{:.2?}", self.setup)),
            (
                "solve",
                format!("{:.2?} for {} iterations", self.solve, self.iterations),
            ),
            ("u", format!("{low:.4e} to {high:.4e}")),
        ];
        rows.extend(
            self.l2_error
                .map(|error| ("L2 error", format!("{error:.3e}"))),
        );
        let lines: Vec<_> = rows
            .iter()
            .map(|(name, value)| format!("{name:10}{value}"))
            .collect();
        lines.join("\n")
    }
}
