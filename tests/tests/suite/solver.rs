//! The solvers, on small matrices whose solutions are known.

use std::cell::Cell;

use ceed_dsl::{Cg, Device, DeviceError, Dirichlet, Error, Jacobi, LinearOperator, Result, SolverError, Vector};
use ceed_dsl_tests::{Call, StandIn, devices};

/// An operator that a function computes on the host.
struct OnHost<F>(Device, usize, F);

impl<F: Fn(&[f64]) -> Vec<f64>> LinearOperator for OnHost<F> {
    fn device(&self) -> &Device {
        &self.0
    }
    fn input_len(&self) -> usize {
        self.1
    }
    fn output_len(&self) -> usize {
        (self.2)(&vec![0.0; self.1]).len()
    }
    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        output.copy_from_slice(&(self.2)(&input.to_vec()?))
    }
}

const N: usize = 30;

fn diagonal_entry(i: usize) -> f64 {
    2.0 + (i * i) as f64
}

/// A symmetric tridiagonal matrix with a very uneven diagonal.
fn tridiagonal(x: &[f64]) -> Vec<f64> {
    let at = |i: usize| x.get(i).copied().unwrap_or(0.0);
    (0..x.len()).map(|i| diagonal_entry(i) * x[i] - at(i.wrapping_sub(1)) - at(i + 1)).collect()
}

fn vector(device: &Device, entry: impl Fn(usize) -> f64) -> Result<Vector> {
    Vector::from_slice(device, &(0..N).map(entry).collect::<Vec<_>>())
}

fn exact(i: usize) -> f64 {
    (i as f64).cos()
}

/// The right-hand side whose solution is `scale * exact`.
fn rhs(device: &Device, scale: f64) -> Result<Vector> {
    let b = tridiagonal(&(0..N).map(exact).collect::<Vec<_>>());
    vector(device, |i| scale * b[i])
}

#[track_caller]
fn assert_exact(x: &Vector, scale: f64) {
    for (i, x) in x.to_vec().unwrap().into_iter().enumerate() {
        assert!((x / scale - exact(i)).abs() < 1e-7, "x[{i}] = {x}");
    }
}

#[track_caller]
fn solver_error<T: std::fmt::Debug>(result: Result<T>) -> SolverError {
    match result {
        Err(Error::Solver(error)) => error,
        other => panic!("expected a solver error, got {other:?}"),
    }
}

#[test]
fn every_variant_solves_with_and_without_fixed_unknowns() -> Result<()> {
    for device in devices() {
        let a = OnHost(device.clone(), N, tridiagonal);
        let jacobi = Jacobi::new(vector(&device, diagonal_entry)?)?;
        // Unlike Jacobi it mixes neighbours, and so writes to the fixed unknowns.
        let mixing = OnHost(device.clone(), N, |r: &[f64]| {
            let sum: f64 = r.iter().sum();
            (0..N).map(|i| r[i] / diagonal_entry(i) + 1e-3 * sum).collect()
        });
        let fixed = Dirichlet::new(&device, N, &[7, 0, 7], &[99.0, exact(0), exact(7)])?;
        let mut wrong_where_fixed = rhs(&device, 1.0)?.to_vec()?;
        (wrong_where_fixed[0], wrong_where_fixed[7]) = (1e6, f64::NAN);

        for (cg, b) in [
            (Cg::new(&a), rhs(&device, 1.0)?),
            (Cg::new(&a).dirichlet(&fixed), Vector::from_slice(&device, &wrong_where_fixed)?),
        ] {
            let solve = |cg: Cg<'_>| {
                let mut x = vector(&device, |i| i as f64).unwrap();
                let done = cg.solve(&b, &mut x).unwrap();
                assert_exact(&x, 1.0);
                assert_eq!(cg.tolerance(1e-9).solve(&b, &mut x).unwrap().iterations, 0);
                done.iterations
            };
            let fused = solve(cg.clone().jacobi(&jacobi));
            assert!(2 * fused < solve(cg.clone()), "{fused}");
            assert_eq!(solve(cg.clone().preconditioner(&jacobi)), fused);
            solve(cg.preconditioner(&mixing));
        }
    }
    Ok(())
}

#[test]
fn cg_needs_one_iteration_for_each_eigenvalue() -> Result<()> {
    for device in devices() {
        let a = Jacobi::new(vector(&device, |i| 1.0 + (i % 4) as f64)?)?;
        let (mut x, mut seen) = (Vector::zeros(&device, N)?, Vec::new());
        let done = Cg::new(&a).solve_with_progress(&rhs(&device, 1.0)?, &mut x, |at| seen.push(at))?;
        assert_eq!((done.iterations, seen.len(), seen[4]), (4, 5, done));
        assert!((seen[0].residual - 1.0).abs() < 1e-14);
    }
    Ok(())
}

#[test]
fn flexible_cg_copes_with_an_unsymmetric_preconditioner() -> Result<()> {
    let device = Device::cpu();
    let a = OnHost(device.clone(), N, tridiagonal);
    let gauss_seidel = OnHost(device.clone(), N, |r: &[f64]| {
        let sweep = |z: &mut f64, i: usize| {
            *z = (r[i] + *z) / diagonal_entry(i);
            Some(*z)
        };
        (0..N).scan(0.0, sweep).collect()
    });
    let (b, cg) = (rhs(&device, 1.0)?, Cg::new(&a).max_iterations(25));
    let mut x = Vector::zeros(&device, N)?;
    cg.preconditioner(&gauss_seidel).solve(&b, &mut x)?;
    assert_exact(&x, 1.0);
    Ok(())
}

#[test]
fn the_parts_of_dirichlet_conditions_serve_another_solver() -> Result<()> {
    for device in devices() {
        let a = OnHost(device.clone(), N, tridiagonal);
        let fixed = Dirichlet::new(&device, N, &[3, 29], &[exact(3), exact(29)])?;
        let (lifted, mut x) = (fixed.lift(&a, &rhs(&device, 1.0)?)?, Vector::zeros(&device, N)?);
        Cg::new(&fixed.constrain(&a)).solve(&lifted, &mut x)?;
        fixed.impose(&mut x)?;
        assert_exact(&x, 1.0);
    }
    Ok(())
}

#[test]
fn the_scale_of_the_data_does_not_matter() -> Result<()> {
    for device in devices() {
        let a = OnHost(device.clone(), N, tridiagonal);
        let mut x = Vector::zeros(&device, N)?;
        for scale in [1e-200, 1e200] {
            Cg::new(&a).solve(&rhs(&device, scale)?, &mut x)?;
            assert_exact(&x, scale);
        }
        assert_eq!(Cg::new(&a).solve(&rhs(&device, 0.0)?, &mut x)?.iterations, 0);
        assert_eq!(x.to_vec()?, [0.0; N]);

        let all = Dirichlet::new(&device, N, &(0..N).collect::<Vec<_>>(), &[2.0; N])?;
        Cg::new(&a).dirichlet(&all).solve(&rhs(&device, 1.0)?, &mut x)?;
        assert_eq!(x.to_vec()?, [2.0; N]);
    }
    Ok(())
}

#[test]
fn a_solve_that_runs_out_leaves_its_last_iterate() -> Result<()> {
    for device in devices() {
        let a = OnHost(device.clone(), N, tridiagonal);
        let (b, mut x) = (rhs(&device, 1.0)?, Vector::zeros(&device, N)?);
        let error = solver_error(Cg::new(&a).max_iterations(3).solve(&b, &mut x));
        let SolverError::NotConverged { iterations: 3, residual, .. } = error else {
            panic!("{error}");
        };
        let mut r = Vector::from_slice(&device, &tridiagonal(&x.to_vec()?))?;
        r.axpy(-1.0, &b)?;
        assert!((r.norm()? / b.norm()? - residual).abs() < 1e-12);
    }
    Ok(())
}

#[test]
fn failures_name_their_cause() -> Result<()> {
    let elsewhere = Vector::zeros(&StandIn::new().device(), N)?;
    for device in devices() {
        let (b, zeros) = (rhs(&device, 1.0)?, Vector::zeros(&device, N)?);
        let check = |cg: Cg<'_>, b: &Vector, x: &Vector, words: &str| {
            let message = solver_error(cg.solve(b, &mut x.clone())).to_string();
            assert!(message.contains(words), "{message}");
        };
        let a = OnHost(device.clone(), N, tridiagonal);
        let cg = || Cg::new(&a);

        let negative = Jacobi::new(vector(&device, |_| -1.0)?)?;
        check(Cg::new(&negative), &b, &zeros, "the operator is not positive");
        check(cg().jacobi(&negative), &b, &zeros, "the preconditioner is not positive");

        let nan = vector(&device, |i| if i == 9 { f64::NAN } else { 1.0 })?;
        check(cg(), &nan, &zeros, "the right-hand side holds NaN");
        check(cg(), &b, &nan, "the residual holds NaN");
        check(cg().jacobi(&Jacobi::new(nan)?), &b, &zeros, "the preconditioner's result holds NaN");
        let applies = Cell::new(0);
        let decaying = OnHost(device.clone(), N, |x: &[f64]| {
            applies.set(applies.get() + 1);
            if applies.get() > 5 { vec![f64::NAN; N] } else { tridiagonal(x) }
        });
        check(Cg::new(&decaying), &b, &zeros, "the operator's result holds NaN");

        let short = Vector::zeros(&device, 2)?;
        check(cg(), &short, &zeros, "the right-hand side has length 2, and the operator takes vectors of length 30");
        check(cg(), &b, &short, "the solution has length 2");
        check(cg(), &b, &elsewhere, "on another device");
        check(cg().dirichlet(&Dirichlet::zero(&device, 2, &[0])?), &b, &zeros, "vector has length 2");
        check(cg().preconditioner(&Jacobi::new(short)?), &b, &zeros, "the preconditioner has length 2");
        let wide = OnHost(device.clone(), N, |x: &[f64]| x[..5].to_vec());
        check(Cg::new(&wide), &b, &zeros, "the operator's output has length 5");
        check(cg().tolerance(f64::NAN), &b, &zeros, "the tolerance must be finite");

        let error = solver_error(Dirichlet::new(&device, N, &[1, 2], &[0.0]));
        assert!(matches!(error, SolverError::ValueCount { indices: 2, values: 1, .. }));
        let error = crate::device::device_error(Dirichlet::zero(&device, N, &[N]));
        assert!(matches!(error, DeviceError::IndexOutOfRange { index: N, len: N, .. }));
    }
    Ok(())
}

#[test]
fn an_iteration_waits_two_or_three_times_and_allocates_nothing() -> Result<()> {
    let card = StandIn::new();
    let device = card.device();
    let a = Jacobi::new(vector(&device, diagonal_entry)?)?;
    let inverse = Jacobi::new(vector(&device, |i| 1.0 / (1 + i) as f64)?)?;
    let fixed = Dirichlet::zero(&device, N, &[0])?;
    let cg = Cg::new(&a).dirichlet(&fixed);
    for (cg, waits, launches) in
        [(cg.clone(), 2, 5), (cg.clone().jacobi(&inverse), 2, 5), (cg.preconditioner(&inverse), 3, 8)]
    {
        let mut counts = Vec::new();
        let count = |_| counts.push([Call::Allocation, Call::Download, Call::Launch].map(|call| card.count(call)));
        cg.solve_with_progress(&rhs(&device, 1.0)?, &mut Vector::zeros(&device, N)?, count)?;
        assert!(counts.len() > 5);
        for pair in counts.windows(2) {
            assert_eq!(pair[1], [pair[0][0], pair[0][1] + waits, pair[0][2] + launches]);
        }
    }
    Ok(())
}

#[test]
fn a_solve_survives_each_failure_of_the_device() -> Result<()> {
    for call in [Call::Allocation, Call::Launch, Call::Download] {
        let card = StandIn::new();
        let device = card.device();
        let a = Jacobi::new(vector(&device, |i| 1.0 + (i % 2) as f64)?)?;
        let (b, zeros) = (rhs(&device, 1.0)?, Vector::zeros(&device, N)?);
        let fixed = Dirichlet::zero(&device, N, &[0])?;
        let solve = || Cg::new(&a).dirichlet(&fixed).solve(&b, &mut zeros.clone());
        let before = card.count(call);
        let done = solve()?;
        let (calls, resources) = (card.count(call) - before, card.live_resources());
        for after in 0..calls {
            card.fail(call, after);
            assert!(matches!(solve(), Err(Error::Device(_))), "{call:?} {after}");
            assert_eq!(card.live_resources(), resources);
        }
        assert_eq!(solve()?, done);
    }
    Ok(())
}
