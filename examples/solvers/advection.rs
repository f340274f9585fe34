//! Advection by GMRES with `Ilu::multigrid`, beside `Ilu::new` and Jacobi.

use std::time::Instant;

use anyhow::Result;
use ceed_dsl::Topology::{Hex, Quad, Triangle};
use ceed_dsl::prelude::*;
use ceed_dsl::{Error, Ilu, SolverError};
use serde_json::{Value, json};

use crate::frame::{Case, Frame, System, seconds_since};
use crate::transport::{self, Problem};

#[rustfmt::skip]
pub const CASES: &[Case] = &[
    Case { name: "advection", about: "advection and diffusion in a vortex at a Péclet number of 2,000, by Galerkin's method", run: |f| hot_wall::<2>(f, Quad, 2, 1e-3, false) },
    Case { name: "advection-supg", about: "the same at 200,000, by SUPG on triangles", run: |f| hot_wall::<2>(f, Triangle, 1, 1e-5, true) },
    Case { name: "advection-hex", about: "the same at 20,000, by SUPG on hexahedra", run: |f| hot_wall::<3>(f, Hex, 2, 1e-4, true) },
    Case { name: "advection-dg", about: "advection alone by upwind DG, with some closed streamlines", run: tracer },
    Case { name: "oseen", about: "Oseen's equations in a driven cavity at a Reynolds number of 1,000", run: |f| cavity::<2>(f, Quad, 2e-3) },
    Case { name: "oseen-hex", about: "the same on hexahedra at 200", run: |f| cavity::<3>(f, Hex, 1e-2) },
];

const DOFS: usize = 1_000_000;
/// After this many iterations, a solve for comparison reports how far it came.
const PATIENCE: usize = 1000;

fn hot_wall<const D: usize>(frame: &Frame<'_>, shape: Topology, degree: usize, nu: f64, is_supg: bool) -> Result<()> {
    let degree = frame.degree_or(degree);
    let space = Space::new(&frame.distorted_box(shape, degree, frame.dofs_or(DOFS))?, degree, 1)?;
    let length = if is_supg { (space.halo().global_len()? as f64).powf(-1.0 / D as f64) } else { 0.0 };
    compare(frame, &transport::hot_wall::<D>(&space, frame.device(), nu, length)?)
}

fn tracer(frame: &Frame<'_>) -> Result<()> {
    let degree = frame.degree_or(2);
    let mesh = frame.distorted_box(Quad, 1, frame.dofs_or(DOFS) / (degree + 1).pow(2))?;
    compare(frame, &transport::tracer::<2>(&Space::discontinuous(&mesh, degree, 1)?, frame.device(), 0.5)?)
}

fn cavity<const D: usize>(frame: &Frame<'_>, shape: Topology, nu: f64) -> Result<()> {
    let degree = frame.degree_or(2).max(2);
    let mesh = frame.distorted_box(shape, degree, frame.dofs_or(DOFS) / D)?;
    let spaces = Space::joined([Space::new(&mesh, degree, D)?, Space::new(&mesh, degree - 1, 1)?])?;
    compare(frame, &transport::cavity::<D>(spaces, frame.device(), nu)?)
}

fn compare(frame: &Frame<'_>, Problem { operator, conditions, rhs }: &Problem) -> Result<()> {
    let gmres = Gmres::new(operator).dirichlet(conditions).tolerance(frame.tolerance());
    let rival = |set_up: &dyn Fn() -> ceed_dsl::Result<Box<dyn LinearOperator>>| -> Result<Value> {
        let (mut x, start) = (Vector::zeros(rhs.device(), rhs.len())?, Instant::now());
        let inverse = set_up()?;
        let (setup_seconds, start) = (seconds_since(frame.job, start)?, Instant::now());
        let (iterations, residual) =
            match gmres.clone().preconditioner(&inverse).max_iterations(PATIENCE).solve(rhs, &mut x) {
                Ok(done) => (done.iterations, done.residual),
                Err(Error::Solver(SolverError::NotConverged { iterations, residual, .. })) => (iterations, residual),
                Err(error) => return Err(error.into()),
            };
        let solve_seconds = seconds_since(frame.job, start)?;
        Ok(
            json!({ "iterations": iterations, "residual": residual, "setup_seconds": setup_seconds, "solve_seconds": solve_seconds }),
        )
    };
    let jacobi = rival(&|| {
        let mut diagonal = operator.diagonal()?;
        diagonal.replace_zeros(1.0)?;
        Ok(Box::new(Jacobi::new(diagonal)?))
    })?;
    let one_level = rival(&|| Ok(Box::new(Ilu::new(operator, conditions)?)))?;
    frame.with_keys(&[("jacobi", jacobi), ("one_level", one_level)]).time(
        System { operator, conditions, rhs },
        || Ok(Ilu::multigrid(operator, conditions)?),
        |ilu, x| gmres.clone().preconditioner(ilu).solve(rhs, x),
    )
}
