//! Derived Jacobians against finite differences of the plain function, and where there are none.

use ceed_dsl::prelude::*;
use ceed_dsl_language_tests::materials::{J2, Lame, Plastic, radial_return};
use ceed_dsl_language_tests::{agree, central_difference, slopes_of_rows};
use ceed_dsl_tests::devices;

use crate::scattered;

/// Gives a function of arrays an operator, and a function that applies its Jacobian to each row.
macro_rules! differentiable {
    (|$u:ident: [f64; $IN:expr]| -> [f64; $OUT:expr] $body:block) => {
        #[qfunction]
        fn body($u: [f64; $IN]) -> [f64; $OUT] $body

        #[operator(input(u, restriction = from), output(v, restriction = to))]
        fn pointwise(#[value(u)] u: [f64; $IN], #[value(v)] v: &mut [f64; $OUT]) {
            *v = body(u);
        }

        fn slopes(device: &Device, at: &[[f64; $IN]], along: &[[f64; $IN]]) -> Vec<[f64; $OUT]> {
            slopes_of_rows(device, at, along, |from, to| Pointwise { from, to }).unwrap()
        }
    };
}

fn assert_matches_differences<const IN: usize, const OUT: usize>(
    at: &[[f64; IN]],
    plain: fn([f64; IN]) -> [f64; OUT],
    slopes: impl Fn(&Device, &[[f64; IN]], &[[f64; IN]]) -> Vec<[f64; OUT]>,
) {
    let along = &scattered::<IN>(at.len() + 3)[3..];
    for device in devices() {
        for ((at, along), found) in at.iter().zip(along).zip(slopes(&device, at, along)) {
            let expected = central_difference(plain, *at, *along, 1e-6);
            for (k, (found, expected)) in found.into_iter().zip(expected).enumerate() {
                assert!(
                    expected.is_finite() && agree(found, expected, 1e-6, expected.abs().max(1.0)),
                    "on {device}, slope {k} at {at:?} is {found}, not {expected}"
                );
            }
        }
    }
}

#[test]
fn every_function_of_reals() {
    differentiable!(|u: [f64; 3]| -> [f64; 52] {
        let (x, y, z) = (0.9 * u[0], u[1] + 2.3, u[2]);
        let (sin, cos) = z.sin_cos();
        [
            x + y,
            x - y,
            x * y,
            x / y,
            -x,
            (9.0 * z) % y,
            (9.0 * z).rem_euclid(y),
            y.sqrt(),
            x.cbrt(),
            y.powf(x),
            x.powi(3),
            y.powi(-2),
            y.recip(),
            x.hypot(z),
            x.mul_add(y, z),
            x.exp(),
            x.exp2(),
            x.exp_m1(),
            y.ln(),
            x.ln_1p(),
            y.log2(),
            y.log10(),
            y.log(z + 3.0),
            x.sin(),
            x.cos(),
            sin * cos,
            x.tan(),
            x.asin(),
            x.acos(),
            x.atan(),
            x.atan2(z),
            x.sinh(),
            x.cosh(),
            x.tanh(),
            x.asinh(),
            y.acosh(),
            x.atanh(),
            x.to_degrees(),
            x.to_radians(),
            x.abs(),
            x.signum(),
            x.copysign(z),
            x.min(z),
            x.max(z),
            x.clamp(-0.5, z + 1.0),
            y.floor(),
            y.ceil(),
            y.round(),
            y.round_ties_even(),
            y.trunc(),
            y.fract(),
            (y as i32) as f64 * x,
        ]
    });
    assert_matches_differences(&scattered(40), body, slopes);
}

#[test]
fn every_function_of_tensors() {
    differentiable!(|u: [f64; 6]| -> [f64; 14] {
        let (a, b) = (SVector::new([u[0], u[1], u[2]]), SVector::new([u[3], u[4], u[5]]));
        let m = 4.0 * SMatrix::<3, 3>::identity() + a.outer(b);
        let (s, large) =
            (m.sym(), SMatrix::<4, 4>::from_fn(|r, c| u[(r * r + c) % 6] + if r + c == 3 { 5.0 } else { 0.0 }));
        [
            a.dot(b),
            a.cross(b)[1],
            a.norm(),
            (a / m.trace()).norm_squared(),
            m.det(),
            m.inverse()[0][2],
            (m * m.transpose()).ddot(m),
            (m * a)[2],
            s.det(),
            s.inverse()[1][2],
            (s * s - m).norm(),
            (s * b - a)[0],
            large.det(),
            large.inverse()[3][1],
        ]
    });
    assert_matches_differences(&scattered(20), body, slopes);
}

/// By expansion along the first row, which is exact for small integers.
fn expanded_det(rows: &[Vec<f64>]) -> f64 {
    rows.first().map_or(1.0, |first| first.iter().enumerate().map(|(c, entry)| entry * cofactor(rows, 0, c)).sum())
}

fn cofactor(rows: &[Vec<f64>], r: usize, c: usize) -> f64 {
    let mut minor = rows.to_vec();
    minor.remove(r);
    minor.iter_mut().for_each(|row| _ = row.remove(c));
    (-1.0_f64).powi((r + c) as i32) * expanded_det(&minor)
}

/// The determinants of a matrix, of its symmetric part, and of it with all rows but the last detached.
#[operator(input(u, restriction = from), output(v, restriction = to))]
fn determinants<const D: usize>(#[value(u)] a: SMatrix<D, D>, #[value(v)] v: &mut [f64; 3]) {
    let mut last_varies = detach(a);
    last_varies[D - 1] = a[D - 1];
    *v = [a.det(), a.sym().det(), last_varies.det()];
}

/// Matrices of every rank: diagonal ones, whose pivots are exactly zero, and dense ones, where rounding decides.
fn matrices_of_every_rank<const D: usize>() -> Vec<SMatrix<D, D>> {
    let vector = |k: usize| SVector::<D>::new(scattered::<D>(k + 1)[k].map(|x| (3.0 * x).round()));
    let mut matrices = Vec::new();
    for rank in 0..=D {
        for first in 0..D {
            let on_diagonal = |r: usize| if (r + first) % D < rank { 1.0 + r as f64 } else { 0.0 };
            matrices.push(SMatrix::from_fn(|r, c| if r == c { on_diagonal(r) } else { 0.0 }));
        }
        for shift in [0, D] {
            matrices.push((0..rank).fold(SMatrix::zeros(), |sum, k| sum + vector(k).outer(vector(k + shift))));
        }
    }
    matrices
}

fn assert_slopes_are_cofactors<const D: usize, const LEN: usize>() {
    let rows_of = |a: SMatrix<D, D>| <[[f64; D]; D]>::from(a).map(Vec::from);
    let (mut at, mut along, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    for a in matrices_of_every_rank::<D>() {
        for (r, c) in (0..LEN).map(|k| (k / D, k % D)) {
            at.push(std::array::from_fn::<_, LEN, _>(|k| a[k / D][k % D]));
            along.push(std::array::from_fn(|k| f64::from(k == r * D + c)));
            let (whole, symmetric) = (cofactor(&rows_of(a), r, c), cofactor(&rows_of(a.sym().into()), r, c));
            expected.push([whole, symmetric, if r == D - 1 { whole } else { 0.0 }]);
        }
    }
    for device in devices() {
        let slopes: Vec<[f64; 3]> =
            slopes_of_rows(&device, &at, &along, |from, to| Determinants::<D> { from, to }).unwrap();
        for (n, (found, expected)) in slopes.into_iter().zip(&expected).enumerate() {
            let largest_minor = at[n].iter().fold(1.0, |most, x| x.abs().max(most)).powi(D as i32 - 1);
            assert!(
                found.iter().zip(expected).all(|(&x, &y)| agree(x, y, 1e-13, largest_minor)),
                "on {device}, the slopes in entry {} of {:?} are {found:?}, not {expected:?}",
                n % LEN,
                at[n]
            );
        }
    }
}

#[test]
fn the_slopes_of_a_determinant_are_its_cofactors_at_every_rank() {
    assert_slopes_are_cofactors::<2, 4>();
    assert_slopes_are_cofactors::<3, 9>();
    assert_slopes_are_cofactors::<4, 16>();
    assert_slopes_are_cofactors::<5, 25>();
}

#[test]
fn helpers_structs_branches_and_a_local_iteration() {
    const STEEL: J2 = J2 { elastic: Lame { λ: 1.1, μ: 0.8 }, yield_stress: [0.9, 1.4], rate: 1.7, max_steps: 30 };
    differentiable!(|u: [f64; 4]| -> [f64; 4] {
        let mut state = Plastic { strain: SymMatrix::<2>::zeros(), equivalent: 0.0 };
        let stress = radial_return(&STEEL, SMatrix::new([[u[0], u[1]], [u[2], u[3]]]).sym(), &mut state);
        [stress[0][0], stress[0][1], stress[1][1], state.equivalent]
    });
    let strains = scattered(30);
    let yielding = strains.iter().filter(|&&strain| body(strain)[3] > 0.0).count();
    assert!((5..=25).contains(&yielding), "{yielding} points yield");
    assert_matches_differences(&strains, body, slopes);
}

#[test]
fn slopes_at_zero_are_finite() {
    differentiable!(|u: [f64; 2]| -> [f64; 11] {
        let (x, v) = (u[0], SVector::new(u));
        [
            x.abs(),
            x.sqrt(),
            v.norm(),
            x.powf(0.5),
            x.powf(1.0),
            x * x.sqrt(),
            (v.norm().powf(1.5) * v)[1],
            x.hypot(u[1]),
            x.powi(0),
            (-1.0 / x).exp(),
            x * (1.0 + v.norm()),
        ]
    });
    for device in devices() {
        assert_eq!(
            slopes(&device, &[[0.0; 2]], &[[3.0, 1.0]]),
            [[0.0, 0.0, 0.0, 0.0, 3.0, 0.0, 0.0, 0.0, 0.0, 0.0, 3.0]]
        );
    }
}

#[test]
fn what_is_detached_or_constant_carries_no_tangent() {
    differentiable!(|u: [f64; 2]| -> [f64; 3] {
        let (frozen, count) = detach((SVector::new(u), 2));
        // A tangent of zero would meet the infinite slope of `ln` at zero.
        [
            frozen.dot(SVector::new(u)) * f64::from(count),
            (-detach(u[0] - 2.0).ln().powi(2)).exp() + u[1],
            detach(3.0) * u[0],
        ]
    });
    for device in devices() {
        assert_eq!(slopes(&device, &[[2.0, 5.0]], &[[1.0, 10.0]]), [[104.0, 10.0, 3.0]]);
    }
}

/// The root of `y³ + y = x`, by Newton's method from `guess`.
#[qfunction]
fn root(x: f64, guess: f64) -> f64 {
    let mut y = guess;
    while (y * y * y + y - x).abs() > 1e-13 {
        y -= (y * y * y + y - x) / (3.0 * y * y + 1.0);
    }
    y
}

#[qfunction(derivative = root_slope)]
fn differentiable_root(x: f64, guess: &f64) -> f64 {
    root(x, *guess)
}

#[qfunction]
fn root_slope(_x: f64, _guess: &f64, y: f64, dx: f64, _dguess: &f64) -> f64 {
    dx / (3.0 * y * y + 1.0)
}

#[test]
fn an_iteration_that_exits_at_once_needs_its_own_derivative() {
    differentiable!(|u: [f64; 1]| -> [f64; 2] { [root(u[0], 1.0), differentiable_root(u[0], &1.0)] });
    assert_eq!(body([10.0]).map(f64::round), [2.0, 2.0]);
    for device in devices() {
        assert_eq!(slopes(&device, &[[2.0]], &[[1.0]]), [[0.0, 0.25]]);
    }
}

/// The square root of a symmetric matrix, through its eigenvectors.
#[qfunction]
fn matrix_root(c: SMatrix<2, 2>) -> SMatrix<2, 2> {
    let (sin, cos) = (0.5 * (2.0 * c[0][1]).atan2(c[0][0] - c[1][1])).sin_cos();
    let (a, b) = (SVector::new([cos, sin]), SVector::new([-sin, cos]));
    a.dot(c * a).sqrt() * a.outer(a) + b.dot(c * b).sqrt() * b.outer(b)
}

#[qfunction(derivative = stretch_change)]
fn stretch<const D: usize>(c: SMatrix<D, D>) -> SMatrix<D, D> {
    let root = matrix_root(SMatrix::from_fn(|r, k| c[r][k]));
    SMatrix::from_fn(|r, k| root[r][k])
}

/// From `U tr U = C + I det U`, which holds in two dimensions.
#[qfunction]
fn stretch_change<const D: usize>(c: SMatrix<D, D>, u: SMatrix<D, D>, dc: SMatrix<D, D>) -> SMatrix<D, D> {
    let d_det = 0.5 * u.det() * (c.inverse() * dc).trace();
    let d_trace = (0.5 * dc.trace() + d_det) / u.trace();
    (dc + d_det * SMatrix::<D, D>::identity() - d_trace * u) / u.trace()
}

#[test]
fn an_eigen_solve_at_the_identity_needs_its_own_derivative() {
    differentiable!(|u: [f64; 3]| -> [f64; 2] {
        let c = SMatrix::new([[1.0 + u[0], u[1]], [u[1], 1.0 + u[2]]]);
        [matrix_root(c)[0][1], stretch(c)[0][1]]
    });
    for device in devices() {
        assert_eq!(slopes(&device, &[[0.0; 3]], &[[0.0, 1.0, 0.0]]), [[0.0, 0.5]]);
    }
    let strains: Vec<_> = scattered::<3>(9).into_iter().map(|row| row.map(|x| 0.3 * x)).collect();
    assert_matches_differences(&strains, body, slopes);
}
