//! Complex numbers, which plain Rust computes with `num-complex`, and complex tensors.

use ceed_dsl::prelude::*;
use ceed_dsl::{CMatrix, CVector, Complex, Complex64};
use ceed_dsl_language_tests::rows;

use crate::{compare, compare_slopes, scattered};

const SHIFT: Complex64 = Complex64::new(0.5, -2.0);

#[operator(input(u, restriction = from), output(v, restriction = to))]
fn numbers(#[value(u)] u: [f64; 4], #[param] k: Complex64, #[value(v)] v: &mut [f64; 40]) {
    let (a, b) = (Complex::new(u[0], u[1]), Complex64 { re: u[2], im: u[3] } + SHIFT);
    let mut c: Complex64 = u[0].into();
    c += a * b - 2.0;
    c *= k;
    c /= b;
    c -= 1.0;
    c.im *= 3.0;
    let all = [
        c,
        (1.0 + a) * (u[2] - b) / 3.0 + u[3] / b - (-a) * 0.5,
        a.conj() * Complex64::I + 2.0 * Complex64::i(),
        b.inv(),
        Complex::new(a.norm(), a.norm_sqr()),
        Complex::from(a.arg()),
        a.exp(),
        a.ln(),
        a.sqrt(),
        (-b * b).sqrt(),
        a.powf(1.3),
        b.powi(5),
        b.powi(-3) + a.powi(0),
        a.sin(),
        a.cos(),
        a.sinh(),
        a.cosh(),
        Complex64::from_polar(u[0], u[1]),
        Complex64::cis(u[2]),
        if a == b || a != k { a } else { b },
    ];
    *v = std::array::from_fn(|n| if n % 2 == 0 { all[n / 2].re } else { all[n / 2].im });
}

#[test]
fn numbers_and_their_slopes_agree_with_num_complex() {
    let k = Complex64::new(1.5, 0.25);
    compare(&scattered(9), |u, v| numbers(u, k, v), |from, to| Numbers { from, to, k });
    compare_slopes(&scattered(9), |u, v| numbers(u, k, v), |from, to| Numbers { from, to, k });
}

#[test]
fn tensors_match_sums_of_numbers() {
    let entries = scattered::<2>(21).into_iter().map(|[re, im]| Complex64::new(re, im)).collect::<Vec<_>>();
    let [a, b] = [0, 9].map(|start| CMatrix::<3, 3>::from_fn(|r, c| entries[start + 3 * r + c]));
    let (v, z) = (CVector::<3>::from_fn(|i| entries[18 + i]), entries[0]);
    let sum = |term: &dyn Fn(usize) -> Complex64| (0..3).map(term).sum::<Complex64>();
    assert!((a * b - CMatrix::from_fn(|r, c| sum(&|k| a[r][k] * b[k][c]))).norm() < 1e-14);
    assert!((a * v - CVector::from_fn(|r| sum(&|k| a[r][k] * v[k]))).norm() < 1e-14);
    assert!((a.re() * v - CVector::from_fn(|r| sum(&|k| a[r][k].re * v[k]))).norm() < 1e-14);
    assert!((a * v.im() - CVector::from_fn(|r| sum(&|k| a[r][k] * v[k].im))).norm() < 1e-14);
    assert!((z * v.re() - v / z - CVector::from_fn(|i| z * v[i].re - v[i] / z)).norm() < 1e-14);
    assert!((v.outer(a[0]) - CMatrix::from_fn(|r, c| v[r] * a[0][c])).norm() < 1e-14);
    assert!((a.ddot(b) - (a.transpose() * b).trace()).norm() < 1e-14);
    assert!((a.det() - a[0].dot(a[1].cross(a[2]))).norm() < 1e-14);
    assert!((a * a.inverse() - SMatrix::identity()).norm() < 1e-13);
    assert!((v.conj().dot(v) - sum(&|k| v[k].norm_sqr().into())).norm() < 1e-14);
    assert!((CMatrix::from_diagonal(v).det() - v[0] * v[1] * v[2]).norm() < 1e-14);
}

#[qfunction]
fn digest<const D: usize>(m: CMatrix<D, D>) -> Complex64 {
    m.ddot(SMatrix::from_fn(|r, c| 1.0 / (1 + r + 7 * c) as f64))
}

#[qfunction]
fn square<const D: usize>(u: &[f64; 18]) -> Complex64 {
    let a = CMatrix::<D, D>::from_fn(|r, c| Complex::new(u[3 * r + c], u[9 + 3 * r + c])) + 3.0 * CMatrix::identity();
    let (v, z) = (a[0], a[D - 1][0]);
    let mut w = CVector::zeros() + a * v.re() - a.im() * v + v.im();
    w *= z;
    w -= z * v.re() / 2.0 - (-v.conj()) / (z + 5.0) - v.re();
    w[0] += 0.5 * v.norm() + a.norm_squared();
    let mut m = a.inverse() * a.transpose().conj() - a.re() * a + a * a.im() * 0.5 + z * a.re() - a.re();
    m += w.outer(v) + v.outer(w.re()) + CMatrix::from_diagonal(w) + CMatrix::from(a.im());
    (digest(m) + a.det() + a.trace() + m.ddot(a) + w.dot(a * v) + v.dot(w.im())) / 100.0
}

#[operator(input(u, restriction = from), output(v, restriction = to))]
fn tensors(#[value(u)] u: [f64; 18], #[param] axis: CVector<3>, #[value(v)] v: &mut [f64; 8]) {
    let e = CVector::new([Complex::new(u[0], u[1]), Complex::new(u[2], u[3]), Complex64::I]);
    let [x, y, z]: [Complex64; 3] = e.cross(axis).cross(e.re()).into();
    let all = [square::<1>(&u), square::<2>(&u), square::<3>(&u), CMatrix::from_diagonal([x, y, z]).det()];
    *v = std::array::from_fn(|n| if n % 2 == 0 { all[n / 2].re } else { all[n / 2].im });
}

#[test]
fn tensors_of_every_size_and_their_slopes() {
    let axis = CVector::new([SHIFT, Complex64::I, 2.0.into()]);
    compare(&scattered(9), |u, v| tensors(u, axis, v), |from, to| Tensors { from, to, axis });
    compare_slopes(&scattered(9), |u, v| tensors(u, axis, v), |from, to| Tensors { from, to, axis });
}

#[test]
fn products_with_constants_are_linear_and_a_modulus_is_not() {
    #[operator(input(u, restriction = from), output(v, restriction = to))]
    fn damped(#[value(u)] u: CVector<2>, #[param] k: f64, #[value(v)] v: &mut Complex64) {
        let stretch = CMatrix::from_diagonal([Complex::new(1.0, k), Complex64::cis(k)]);
        *v = (stretch.inverse() * u)[0] - Complex64::I * k * u[1] + Complex::new(-u[0].im, u[0].re);
    }
    #[operator(input(u, restriction = from), output(v, restriction = to))]
    fn kerr(#[value(u)] u: Complex64, #[value(v)] v: &mut Complex64) {
        *v = u.norm_sqr() * u;
    }
    let device = Device::cpu();
    Damped { from: rows(1, 4), to: rows(1, 2), k: 2.0 }.build(&device).unwrap().check_linear().unwrap();
    assert!(Kerr { from: rows(1, 2), to: rows(1, 2) }.build(&device).unwrap().check_linear().is_err());
}

#[test]
fn real_tensors_still_infer_their_operands() {
    #[qfunction]
    fn shifted(mut v: SVector<2>, n: i32) -> SVector<2> {
        v += [1.0, 2.0].into();
        v *= n.into();
        v
    }
    assert_eq!(shifted(SVector::zeros(), 2), [2.0, 4.0].into());
}
