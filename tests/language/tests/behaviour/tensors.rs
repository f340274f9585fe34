//! The tensor types. Their plain Rust is checked against worked examples.

use ceed_dsl::FieldValue;
use ceed_dsl::prelude::*;
use ceed_dsl_language_tests::{map_rows, rows};

use crate::scattered;

#[test]
fn products_match_worked_examples() {
    let a = SMatrix::from([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    let (v, w) = (SVector::from([1.0, 0.0, -2.0]), SVector::from([2.0, 3.0, 6.0]));
    assert_eq!(a * v, [-5.0, -8.0].into());
    assert_eq!(a * a.transpose(), [[14.0, 32.0], [32.0, 77.0]].into());
    assert_eq!(v.cross(w), [6.0, -10.0, 3.0].into());
    assert_eq!((v.dot(w), w.norm(), a.ddot(a)), (-10.0, 7.0, 91.0));
    assert_eq!((a * v).outer(v), [[-5.0, 0.0, 10.0], [-8.0, 0.0, 16.0]].into());
    let s = SMatrix::from([[1.0, 2.0], [4.0, 5.0]]).sym();
    assert_eq!(SMatrix::from(-s / 0.5), [[-2.0, -6.0], [-6.0, -10.0]].into());
    assert_eq!((s.trace(), s.det(), s.ddot(s)), (6.0, -4.0, 44.0));
    assert_eq!(s * s.inverse(), SMatrix::identity());
}

/// A triangular matrix with its rows reversed, so that its determinant is known and needs pivoting.
fn check_inverse<const D: usize>() {
    let m = SMatrix::<D, D>::from_fn(|r, c| if c + r + 1 >= D { (1 + c + 2 * (c + r + 1 - D)) as f64 } else { 0.0 });
    let factorial: f64 = (1..=D).map(|k| k as f64).product();
    let det = factorial * (-1f64).powi(D as i32 / 2);
    assert!((m.det() / det - 1.0).abs() < 1e-14, "size {D}: {}", m.det());
    assert!((m * m.inverse() - SMatrix::identity()).norm() < 1e-12, "size {D}");
    assert_eq!(SMatrix::<D, D>::zeros().det(), 0.0);
}

#[test]
fn determinants_and_inverses_of_every_size() {
    check_inverse::<1>();
    check_inverse::<2>();
    check_inverse::<3>();
    check_inverse::<4>();
    check_inverse::<6>();
}

#[test]
fn a_symmetric_field_is_in_voigt_order() {
    let space = SymMatrix::<3>::from_flat(|k| k as f64);
    assert_eq!(SMatrix::from(space), [[0.0, 5.0, 4.0], [5.0, 1.0, 3.0], [4.0, 3.0, 2.0]].into());
    let plane = SymMatrix::<2>::from_flat(|k| k as f64);
    assert_eq!(SMatrix::from(plane), [[0.0, 2.0], [2.0, 1.0]].into());
}

#[test]
fn devices_keep_the_flat_order_of_fields() {
    #[operator(input(u, restriction = from), output(v, restriction = to))]
    fn shuffle(#[value(u)] u: [SymMatrix<3>; 2], #[value(v)] v: &mut SMatrix<2, 3>) {
        *v = SMatrix::from([u[0][0], u[1][2]]);
    }
    #[operator(input(u, restriction = from), output(v, restriction = to))]
    fn symmetrize(#[value(u)] u: SMatrix<3, 3>, #[value(v)] v: &mut SymMatrix<3>) {
        *v = u.sym();
    }

    let plain = |u: [f64; 12], v: &mut [f64; 6]| *v = [0, 5, 4, 10, 9, 8].map(|k| u[k]);
    crate::compare(&scattered(3), plain, |from, to| Shuffle { from, to });
    let pairs = [(0, 0), (4, 4), (8, 8), (5, 7), (2, 6), (1, 3)];
    let plain = |u: [f64; 9], v: &mut [f64; 6]| *v = pairs.map(|(a, b)| (u[a] + u[b]) / 2.0);
    crate::compare(&scattered(3), plain, |from, to| Symmetrize { from, to });
}

/// A number that changes with every entry.
#[qfunction]
fn digest<const R: usize, const C: usize>(m: SMatrix<R, C>) -> f64 {
    m.ddot(SMatrix::from_fn(|r, c| 1.0 / (1 + r + 7 * c) as f64))
}

agrees!(vectors, scattered(9), |u: [f64; 6]| -> [f64; 6] {
    let a = SVector::new([u[0], u[1], u[2]]);
    let b: SVector<3> = [u[3], u[4], u[5]].into();
    let mut c = SVector::zeros();
    c += 2.0 * a - b / 3.0;
    c -= -a.cross(b) * u[0];
    c *= 0.5;
    c /= 1.5;
    c[1] += a[2];
    let [x, y, z]: [f64; 3] = c.into();
    [x, y, z, SVector::dot(a, b), a.norm() + b.norm_squared(), digest(a.outer(SVector::from([x, y])))]
});

#[qfunction]
fn square<const D: usize>(u: &[f64; 25]) -> [f64; 12] {
    let a = SMatrix::<D, D>::from_fn(|r, c| u[5 * r + c] + if r + c + 1 == D { 4.0 } else { 0.0 });
    let (s, v) = (a.sym(), a[D - 1]);
    let mut t = 0.5 * s - SymMatrix::identity() * u[0] + SymMatrix::zeros();
    t += -s.transpose() / 3.0;
    let mut m = a - s;
    m += t;
    m[0] = a * v + t * v;
    m[D - 1][0] *= 2.0;
    let rows: [[f64; D]; D] = m.into();
    [
        a.det(),
        digest(a.inverse()),
        a.trace() + s.trace(),
        s.det(),
        digest(s.inverse().into()),
        s.ddot(t),
        a.norm() + s.norm() + t.norm_squared(),
        digest(a * s * a.transpose() / 9.0),
        digest(s * a - s * t),
        digest((s + a) * (s - a) + (a + t)),
        digest(SMatrix::new(rows)),
        digest(-m * 2.0 + SMatrix::identity()),
    ]
}

agrees!(square_matrices_of_every_size, scattered(9), |u: [f64; 25]| -> [f64; 48] {
    let all = [square::<1>(&u), square::<2>(&u), square::<3>(&u), square::<5>(&u)];
    std::array::from_fn(|k| all[k / 12][k % 12])
});

#[test]
fn parts_and_solves_match_worked_examples() {
    let a = SMatrix::from([[0.0, 2.0, 1.0], [4.0, 3.0, 0.0], [1.0, 0.0, 6.0]]);
    assert_eq!(a.dev(), a - 3.0 * SMatrix::identity());
    assert_eq!(a.skew(), [[0.0, -1.0, 0.0], [1.0, 0.0, 0.0], [0.0; 3]].into());
    assert_eq!(a.cofactor(), [[18.0, -24.0, -3.0], [-12.0, -1.0, 2.0], [-3.0, 4.0, -8.0]].into());
    assert_eq!(a.column(1), [2.0, 3.0, 0.0].into());
    assert!((a.solve([7.0, 10.0, 19.0].into()) - SVector::new([1.0, 2.0, 3.0])).norm() < 1e-14);
    assert_eq!(SVector::new([3.0, -4.0]).normalize(), [0.6, -0.8].into());
    let singular = SMatrix::from_diagonal([2.0, 0.0, 3.0, 4.0]);
    assert_eq!(singular.cofactor(), SMatrix::from_diagonal([0.0, 24.0, 0.0, 0.0]));

    let mut s = SymMatrix::from_diagonal(SVector::new([1.0, 2.0]));
    s.set(1, 0, 5.0);
    assert_eq!(SMatrix::from(s), [[1.0, 5.0], [5.0, 2.0]].into());
    assert_eq!(SMatrix::from(SymMatrix::from_fn(|r, c| (r + 2 * c) as f64)), [[0.0, 2.0], [2.0, 3.0]].into());
}

#[test]
fn a_programs_own_methods_come_first() {
    trait PlaneStrain {
        fn dev(self) -> f64;
        fn column(&self, from_one: usize) -> SVector<2>;
    }
    impl PlaneStrain for SMatrix<2, 2> {
        fn dev(self) -> f64 {
            self[0][0] - self.trace() / 3.0
        }
        fn column(&self, from_one: usize) -> SVector<2> {
            self.transpose()[from_one - 1]
        }
    }
    let a = SMatrix::from([[1.0, 2.0], [3.0, 5.0]]);
    assert_eq!((a.dev(), a.column(1)), (-1.0, [1.0, 3.0].into()));
}

#[qfunction]
fn parts<const D: usize>(u: &[f64; 25]) -> [f64; 6] {
    let a = SMatrix::<D, D>::from_fn(|r, c| u[5 * r + c] + if r + c + 1 == D { 4.0 } else { 0.0 });
    let mut s = SymMatrix::<D>::from_fn(|r, c| a[r][c] * 0.5) + SymMatrix::from_diagonal(a[0]);
    s.set(D - 1, if u[0] > 0.0 { 0 } else { D - 1 }, 2.0 + u[1]);
    let v = a.column(if u[2] > 0.0 { 0 } else { D - 1 }).normalize();
    [
        digest(a.dev() + a.skew() + s.dev()),
        digest(a.cofactor()),
        digest(s.cofactor() + a.normalize() - s.normalize()),
        digest(a.solve(v).outer(s.column(0))),
        digest(SMatrix::from_diagonal((s + SymMatrix::identity() * 20.0).solve(v))),
        digest(SMatrix::from_diagonal([u[3], u[4]])),
    ]
}

#[operator(input(u, restriction = from), output(v, restriction = to))]
fn all_parts(#[value(u)] u: [f64; 25], #[value(v)] v: &mut [f64; 24]) {
    let all = [parts::<1>(&u), parts::<2>(&u), parts::<3>(&u), parts::<4>(&u)];
    *v = std::array::from_fn(|k| all[k / 6][k % 6]);
}

#[test]
fn parts_and_solves_of_every_size_and_their_slopes() {
    crate::compare(&scattered(9), all_parts, |from, to| AllParts { from, to });
    crate::compare_slopes(&scattered(9), all_parts, |from, to| AllParts { from, to });
}

#[test]
fn parts_are_linear_in_the_matrix_and_a_solve_in_its_right_hand_side() {
    #[operator(input(u, restriction = from), output(v, restriction = to))]
    fn linear(#[value(u)] u: SMatrix<2, 2>, #[param] a: SMatrix<2, 2>, #[value(v)] v: &mut SMatrix<2, 2>) {
        let mut s = SymMatrix::from_diagonal(a.solve(u.column(1)));
        s.set(0, 1, u[0][0]);
        *v = u.dev() + u.skew() + s;
    }
    #[operator(input(u, restriction = from), output(v, restriction = to))]
    fn inverted(#[value(u)] u: SMatrix<2, 2>, #[value(v)] v: &mut SVector<2>) {
        *v = u.solve(u[0]);
    }
    #[operator(input(u, restriction = from), output(v, restriction = to))]
    fn shifted(#[value(u)] u: SMatrix<2, 2>, #[value(v)] v: &mut SymMatrix<2>) {
        *v = u.sym();
        v.set(0, 1, 1.0);
    }
    let (device, from) = (Device::cpu(), rows(1, 4));
    let linear = Linear { from: from.clone(), to: rows(1, 4), a: SMatrix::identity() };
    linear.build(&device).unwrap().check_linear().unwrap();
    assert!(Inverted { from: from.clone(), to: rows(1, 2) }.build(&device).unwrap().check_linear().is_err());
    assert!(Shifted { from, to: rows(1, 3) }.build(&device).unwrap().check_linear().is_err());
}

#[test]
fn a_column_or_an_entry_out_of_range_is_a_fault() {
    #[operator(input(u, restriction = from), output(v, restriction = to))]
    fn pick(#[value(u)] u: [f64; 2], #[value(v)] v: &mut SVector<2>) {
        let mut s = SymMatrix::<2>::identity();
        s.set(0, u[0] as usize, 3.0);
        *v = s.column(u[1] as usize);
    }
    for device in ceed_dsl_tests::devices() {
        let run = |u: [f64; 2]| map_rows::<_, 2, 2>(&device, &[u], |from, to| Pick { from, to });
        assert_eq!(run([1.0, 0.0]).unwrap(), [[1.0, 3.0]]);
        assert!(run([2.0, 0.0]).is_err() && run([0.0, 2.0]).is_err());
    }
}
