//! `local_solve`, `try_local_solve` and `implicit_root`

use ceed_dsl::prelude::*;
use ceed_dsl::{Fault, Precision, gradient, implicit_root, local_solve, try_local_solve};
use ceed_dsl_language_tests::{map_rows, slopes_of_rows};

use crate::{assert_close, assert_fault, check, difference, pointwise, scattered};

#[test]
fn roots_have_the_derivatives_of_their_formulas() {
    #[qfunction]
    fn roots([a, b]: [f64; 2]) -> [f64; 7] {
        // Whole steps would run away from this guess.
        let far = local_solve(|y| (y - a * b).atan(), 10.0);
        // This iteration ends at once, so its path has no derivative.
        let warm = local_solve(|y| y.exp() - 2.0 - a, detach((2.0 + a).ln()));
        let own = implicit_root(|y| y * y - 2.0 - b, detach((2.0 + b).sqrt()));
        let polar = local_solve(
            |p| p[0] * SVector::from([p[1].cos(), p[1].sin()]) - SVector::from([2.0 + a, b]),
            SVector::from([1.0, 0.0]),
        );
        let inside = gradient(|x| local_solve(|y| y * y * y - x * (2.0 + b), 1.0), 2.0 + a);
        let minimum = local_solve(|y| gradient(|y| y.exp() - (2.0 + a * b) * y, y), 0.0);
        [far, warm, own, polar[0], polar[1], inside, minimum]
    }
    pointwise!(Pointwise = roots, 2, 7);

    let formulas = |[a, b]: [f64; 2]| {
        let inside = ((2.0 + a) * (2.0 + b)).cbrt() / (3.0 * (2.0 + a));
        [a * b, (2.0 + a).ln(), (2.0 + b).sqrt(), b.hypot(2.0 + a), b.atan2(2.0 + a), inside, (2.0 + a * b).ln()]
    };
    let mut at = scattered::<2>(8);
    at.push([0.0, 0.0]);
    at.iter().for_each(|&u| assert_close(roots(u), formulas(u), 1e-15, u));
    check(&at, formulas, 1e-10, |from, to| Pointwise { from, to });
}

#[test]
fn a_solve_converges_at_any_scale_or_says_that_it_has_not() {
    #[qfunction]
    fn tried([scale, c]: [f64; 2]) -> [f64; 2] {
        let (x, is_root) = try_local_solve(|x| (x / scale).powi(2) - c, 3.0 * scale);
        [x / scale, if is_root { 1.0 } else { 0.0 }]
    }

    #[operator(input(u, restriction = from), output(v, restriction = to))]
    fn solves(#[value(u)] u: [f64; 2], #[value(v)] v: &mut [f64; 3]) {
        let [x, is_root] = tried(u);
        *v = [x, is_root, local_solve(|x| x * x - u[0], 1.0)];
    }

    let at = [1e-30, 1.0, 1e30].map(|scale| [[scale, 2.0], [scale, -2.0]]);
    for device in ceed_dsl_tests::devices() {
        let found: Vec<[f64; 3]> = map_rows(&device, at.as_flattened(), |from, to| Solves { from, to }).unwrap();
        for (&[scale, c], [x, is_root, sqrt]) in at.as_flattened().iter().zip(found) {
            assert_eq!(is_root == 1.0, c > 0.0, "on {device} at {scale}");
            assert!(c < 0.0 || (x - c.sqrt()).abs() < 1e-15, "{x} on {device} at {scale}");
            assert_close([sqrt / scale.sqrt()], [1.0], 1e-15, scale);
        }
        assert_fault(map_rows::<_, 2, 3>(&device, &[[-1.0, 2.0]], |from, to| Solves { from, to }), Fault::LocalSolve);
    }
    assert!(std::panic::catch_unwind(|| solves([-1.0, 2.0], &mut [0.0; 3])).is_err());
}

#[test]
fn a_return_map_converges_where_its_root_is_lost_in_rounding() {
    /// The plastic flow and the stress, in pascals, of a trial stress beyond the yield stress by this part.
    #[qfunction]
    fn returned(excess: f64) -> (f64, SVector<2>) {
        let (trial, modulus) = (2.5e8 * (1.0 + excess), 2.4e11);
        let limit = |flow: f64| 4e8 - 1.5e8 * (-20.0 * flow).exp();
        let both = |x: SVector<2>| SVector::from([(x[1] - limit(x[0])) / 2.5e8, x[1] + modulus * x[0] - trial]);
        (local_solve(|flow| trial - modulus * flow - limit(flow), 0.0), local_solve(both, SVector::from([0.0, trial])))
    }

    for excess in (0..200).map(|k| 100.0 * 0.8_f64.powi(k)) {
        let (flow, both) = returned(excess);
        let stress = 4e8 - 1.5e8 * (-20.0 * flow).exp();
        let residual = 2.5e8 * (1.0 + excess) - 2.4e11 * flow - stress;
        assert!(residual.abs() < 1e-15 * 2.5e8 * (1.0 + excess), "{residual} at {excess}");
        assert_close([both[0] * 1e3, both[1]], [flow * 1e3, stress], 1e-14, excess);
    }
}

#[test]
fn a_jump_is_no_root() {
    #[qfunction]
    fn has_root(jump: f64) -> bool {
        try_local_solve(|x| x - 1.0 + jump * (x - 1.0).signum(), 2.0).1
    }

    assert!(has_root(0.0) && !has_root(1e-3) && !has_root(1.0) && !has_root(f64::NAN));
}

#[test]
fn tolerances_follow_the_precision() {
    #[qfunction]
    fn both([a, b]: [f64; 2]) -> [f64; 1] {
        let logarithm = SMatrix::from([[2.0 + a, b], [b, 2.0]]).sym().log();
        [local_solve(|y| y * y * y + y - logarithm[0][0] - logarithm[0][1], 0.0)]
    }
    pointwise!(Pointwise = both, 2, 1);

    let at = [0.0, 1e-6, 1e-4, 1e-3, 1e-2, 0.5].map(|gap| [gap, 0.7 * gap]);
    for device in ceed_dsl_tests::devices() {
        let (device, along) = (device.with_precision(Precision::F32), [[1.0, -0.5]; 6]);
        let slopes: Vec<[f64; 1]> = slopes_of_rows(&device, &at, &along, |from, to| Pointwise { from, to }).unwrap();
        for (&u, slope) in at.iter().zip(slopes) {
            assert_close(slope, difference(both, u, along[0]), 1e-5, (device.to_string(), u));
        }
    }
}
