//! Solvers as preconditioners.

use ceed_dsl::prelude::*;
use ceed_dsl::{InnerSolver, Minres, NullSpace, Preconditioner, Result};
use ceed_dsl_tests::warnings_of;

use super::flows::{assert_close, assert_refused, scalar, square, true_residual};

struct Problem {
    space: Space,
    walls: Dirichlet,
    load: Vector,
}

impl Problem {
    fn new() -> Result<Self> {
        let (device, space) = (Device::cpu(), Space::new(&square(Topology::Quad, 6)?, 2, 1)?);
        let load = Vector::from_slice(&device, &space.interpolate(|[x, y, _]| [(5.0 * x * y).sin()])?)?;
        Ok(Self { walls: Dirichlet::on(&space).fix("x0", |_| [0.0]).tie("x1", 0).build(&device)?, space, load })
    }

    fn operator(&self, factors: [f64; 3]) -> Result<Composite> {
        scalar(&self.space, factors, self.load.device())
    }

    fn zeros(&self) -> Result<Vector> {
        Vector::zeros(self.load.device(), self.load.len())
    }

    /// CG, MINRES and GMRES.
    fn inner(&self, a: &Composite) -> Result<[InnerSolver; 3]> {
        let (walls, jacobi) = (&self.walls, Jacobi::new(a.diagonal()?)?);
        let (cg, minres) = (InnerSolver::cg(a, walls, jacobi.clone())?, InnerSolver::minres(a, walls, jacobi.clone())?);
        Ok([cg, minres, InnerSolver::gmres(a, walls, jacobi)?])
    }
}

#[test]
fn a_fixed_number_of_iterations_are_those_of_the_solver() -> Result<()> {
    let problem = Problem::new()?;
    let (a, walls, b) = (problem.operator([1.0, 0.0, 1.0])?, &problem.walls, &problem.load);
    let (jacobi, mut iterates) = (Jacobi::new(a.diagonal()?)?, [problem.zeros()?, problem.zeros()?, problem.zeros()?]);
    let outcomes = [
        Cg::new(&a).dirichlet(walls).preconditioner(&jacobi).max_iterations(5).solve(b, &mut iterates[0]),
        Minres::new(&a).dirichlet(walls).preconditioner(&jacobi).max_iterations(5).solve(b, &mut iterates[1]),
        Gmres::new(&a).dirichlet(walls).preconditioner(&jacobi).max_iterations(5).solve(b, &mut iterates[2]),
    ];
    for ((inner, expected), outcome) in problem.inner(&a)?.into_iter().zip(iterates).zip(outcomes) {
        assert_refused(outcome, "no convergence in 5 iterations");
        let (inner, mut x) = (inner.iterations(5), b.clone());
        for _ in 0..2 {
            inner.apply(b, &mut x)?;
            assert_close(&x.to_vec()?, &expected.to_vec()?, 1e-10);
        }
        inner.apply(&problem.zeros()?, &mut x)?;
        assert_eq!(x.norm()?, 0.0);
    }
    Ok(())
}

#[test]
fn a_loose_solve_gains_its_digits_in_each_outer_iteration_also_after_a_refresh() -> Result<()> {
    let problem = Problem::new()?;
    let (first, second) = (problem.operator([1.0, 0.0, 1.0])?, problem.operator([0.1, 0.0, 30.0])?);
    let (walls, b) = (&problem.walls, &problem.load);
    for inner in problem.inner(&first)? {
        let (mut inner, mut x) = (inner.tolerance(1e-3).max_iterations(500), problem.zeros()?);
        inner.apply(b, &mut x)?;
        assert!((1e-5..=1e-3).contains(&true_residual(&first, walls, b, &x)?), "{inner:?}");
        inner.refresh(&second)?;
        let done = Gmres::new(&second).dirichlet(walls).preconditioner(&inner).solve(b, &mut x)?;
        assert!(done.iterations <= 5 && true_residual(&second, walls, b, &x)? < 1.01e-10, "{inner:?}: {done:?}");
        assert_refused(inner.tolerance(f64::NAN).apply(b, &mut x), "tolerance");
    }
    Ok(())
}

#[test]
fn a_singular_operator_takes_any_input_with_its_null_space() -> Result<()> {
    let problem = Problem::new()?;
    let (a, mut x) = (problem.operator([1.0, 0.0, 0.0])?, problem.zeros()?);
    let inner = InnerSolver::cg(&a, None, Jacobi::new(a.diagonal()?)?)?.tolerance(1e-10).max_iterations(500);
    inner.null_space(&NullSpace::constants(&problem.space, a.device())?)?.apply(&problem.load, &mut x)?;
    let mean = problem.load.sum()? / x.len() as f64;
    let expected: Vec<_> = problem.load.to_vec()?.iter().map(|value| value - mean).collect();
    assert_close(&a.applied_to(&x)?.to_vec()?, &expected, 1e-8);
    Ok(())
}

#[test]
fn minres_warns_of_a_preconditioner_that_varies() -> Result<()> {
    let problem = Problem::new()?;
    let a = problem.operator([1.0, 0.0, 1.0])?;
    let (minres, [cg, ..]) = (Minres::new(&a).dirichlet(&problem.walls), problem.inner(&a)?);
    let warnings = |inverse: &dyn LinearOperator| {
        warnings_of(|| {
            minres.clone().preconditioner(inverse).max_iterations(9).solve(&problem.load, &mut problem.zeros()?)
        })
        .1
    };
    let of_inner = warnings(&cg.iterations(3));
    assert!(of_inner.len() == 1 && of_inner[0].contains("varies"), "{of_inner:?}");
    // It is fixed, though it does not say so.
    assert_eq!(warnings(&problem.operator([0.0, 0.0, 1.0])?), [""; 0]);
    Ok(())
}

#[test]
fn gmres_tells_of_every_iteration() -> Result<()> {
    let (problem, mut seen) = (Problem::new()?, Vec::new());
    let a = problem.operator([1.0, 5.0, 1.0])?;
    let gmres = Gmres::new(&a).dirichlet(&problem.walls).restart(20);
    let done = gmres.solve_with_progress(&problem.load, &mut problem.zeros()?, |state| seen.push(state))?;
    assert!(done.iterations > 20 && seen.iter().map(|state| state.iterations).eq(0..=done.iterations));
    assert!(seen.is_sorted_by(|earlier, later| later.residual <= 1.01 * earlier.residual));
    Ok(())
}
