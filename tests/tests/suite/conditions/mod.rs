//! Conditions by name, tied unknowns and slip walls.

mod named;
mod ranks;
mod slip;
mod ties;

use ceed_dsl::prelude::*;
use ceed_dsl::{Chebyshev, Result};

/// The solution by each solver and preconditioner, with its name and its iterations.
fn solutions(a: &Composite, conditions: &Dirichlet, b: &Vector) -> Result<Vec<(&'static str, Vec<f64>, usize)>> {
    let jacobi = Jacobi::new(a.diagonal()?)?;
    let (chebyshev, multigrid) = (Chebyshev::new(a, jacobi.clone(), conditions)?, Multigrid::new(a, conditions)?);
    let (cg, gmres) = (Cg::new(a).dirichlet(conditions), Gmres::new(a).dirichlet(conditions).restart(100));
    let mut all = Vec::new();
    let mut add = |name, solve: &dyn Fn(&mut Vector) -> Result<usize>| {
        let mut x = Vector::zeros(b.device(), b.len())?;
        let iterations = solve(&mut x).unwrap_or_else(|error| panic!("{name}: {error}"));
        x.to_vec().map(|x| all.push((name, x, iterations)))
    };
    add("multigrid", &|x| Ok(cg.clone().preconditioner(&multigrid).solve(b, x)?.iterations))?;
    add("Jacobi", &|x| Ok(cg.clone().jacobi(&jacobi).solve(b, x)?.iterations))?;
    add("Chebyshev", &|x| Ok(cg.clone().preconditioner(&chebyshev).solve(b, x)?.iterations))?;
    add("plain CG from a start that breaks the conditions", &|x| {
        x.copy_from(b)?;
        Ok(cg.solve(b, x)?.iterations)
    })?;
    add("plain GMRES", &|x| Ok(gmres.solve(b, x)?.iterations))?;
    add("GMRES with Jacobi", &|x| Ok(gmres.clone().preconditioner(&jacobi).solve(b, x)?.iterations))?;
    add("GMRES with multigrid", &|x| Ok(gmres.clone().preconditioner(&multigrid).solve(b, x)?.iterations))?;
    add("constrain, lift and impose", &|x| {
        let done = Cg::new(&conditions.constrain(a)).jacobi(&jacobi).solve(&conditions.lift(a, b)?, x)?;
        conditions.impose(x).map(|()| done.iterations)
    })?;
    #[cfg(feature = "faer")]
    if a.halo().is_none() {
        let direct = Multigrid::new(a, conditions)?.cholesky()?;
        add("Cholesky", &|x| Ok(cg.clone().preconditioner(&direct).solve(b, x)?.iterations))?;
    }
    Ok(all)
}

/// `values` after `conditions` are imposed on them.
fn imposed(conditions: &Dirichlet, device: &Device, values: &[f64]) -> Result<Vec<f64>> {
    let mut x = Vector::from_slice(device, values)?;
    conditions.impose(&mut x)?;
    x.to_vec()
}

#[track_caller]
fn assert_near(got: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    assert_eq!(got.len(), expected.len(), "{what}");
    let scale = expected.iter().fold(0.0, |most: f64, x| most.max(x.abs()));
    for (n, (got, expected)) in got.iter().zip(expected).enumerate() {
        assert!((got - expected).abs() <= tolerance * scale, "{what}: entry {n} is {got:e}, not {expected:e}");
    }
}
