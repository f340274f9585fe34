//! `gradient`

use ceed_dsl::__private::Dependence::{Linear, NotLinear};
use ceed_dsl::__private::QFunction;
use ceed_dsl::prelude::*;
use ceed_dsl::{Operator, gradient};
use ceed_dsl_language_tests::rows;

use crate::{assert_close, check, difference, pointwise, scattered};

#[qfunction]
trait Material {
    fn energy(&self, f: SMatrix<2, 2>) -> f64;

    fn stress(&self, f: SMatrix<2, 2>) -> SMatrix<2, 2> {
        gradient(|f| self.energy(f), f)
    }
}

#[derive(Clone, Copy, QValue)]
struct NeoHookean {
    lambda: f64,
    mu: f64,
    is_compressible: bool,
}

#[qfunction]
impl Material for NeoHookean {
    fn energy(&self, f: SMatrix<2, 2>) -> f64 {
        let log_j = f.det().ln();
        let volumetric = if self.is_compressible { 0.5 * self.lambda * log_j.powi(2) } else { 0.0 };
        0.5 * self.mu * (f.transpose() * f).trace() - self.mu * log_j + volumetric
    }
}

#[qfunction]
fn quartic(x: SVector<2>) -> f64 {
    x.norm_squared() * x[0] * x[1]
}

/// The root of `y³ + y = x`, from a guess that it has no derivative by.
#[qfunction(derivative = root_tangent)]
fn root(x: f64) -> f64 {
    let mut y = 0.0;
    for _ in 0..12 {
        y = detach(y - (y * y * y + y - x) / (3.0 * y * y + 1.0));
    }
    y
}

#[qfunction]
fn root_tangent(_x: f64, y: f64, dx: f64) -> f64 {
    dx / (3.0 * y * y + 1.0)
}

#[test]
fn gradients_by_each_type_match_their_formulas() {
    #[qfunction]
    fn by_gradient(u: [f64; 6]) -> [f64; 13] {
        let f = SMatrix::identity() + 0.3 * SMatrix::from([[u[0], u[1]], [u[2], u[3]]]);
        let p = NeoHookean { lambda: 2.0 + u[4], mu: u[5], is_compressible: true }.stress(f);
        let s = gradient(|s| s.det() * u[4] + s[0][1], f.sym());
        let v = gradient(quartic, f[0]);
        let w = gradient(|w| root(w[0] * w[1]), f[1]);
        let square = |x: f64| x * x;
        let x = gradient(|x| square(x) * u[4].sin(), square(u[5]));
        let constant = gradient(|x: f64| x * u[0] + detach(x), 2.0);
        [p[0][0], p[0][1], p[1][0], p[1][1], s[0][0], s[1][0], s[1][1], v[0], v[1], w[0], w[1], x, constant]
    }
    pointwise!(Pointwise = by_gradient, 6, 13);

    let mut at = scattered::<6>(6);
    // Here `ln J` is zero, and so is the slope of its square.
    at.push([0.0, 0.0, 0.0, 0.0, 0.5, 1.0]);
    for &u in &at {
        let f = SMatrix::identity() + 0.3 * SMatrix::from([[u[0], u[1]], [u[2], u[3]]]);
        let inverse = f.inverse().transpose();
        let p = u[5] * (f - inverse) + (2.0 + u[4]) * f.det().ln() * inverse;
        let (s, [a, b]) = (f.sym().inverse() * f.sym().det() * u[4], f[0].into());
        let slope = 1.0 / (3.0 * root(f[1][0] * f[1][1]).powi(2) + 1.0);
        #[rustfmt::skip]
        let expected = [
            p[0][0], p[0][1], p[1][0], p[1][1], s[0][0], s[1][0] + 0.5, s[1][1],
            3.0 * a * a * b + b * b * b, 3.0 * b * b * a + a * a * a, slope * f[1][1], slope * f[1][0],
            2.0 * u[5] * u[5] * u[4].sin(), u[0],
        ];
        assert_close(by_gradient(u), expected, 1e-14, u);
    }
    check(&at, by_gradient, 1e-10, |from, to| Pointwise { from, to });
}

#[test]
fn every_function_has_its_second_derivative() {
    #[qfunction]
    fn all(x: f64, y: f64) -> f64 {
        let roots = (2.0 + x).sqrt() + (2.0 + x).cbrt() + (2.0 + x).recip() + (2.0 + x).powf(y) + x.hypot(1.0 + y);
        let logs = (2.0 + x).ln() + x.ln_1p() + (2.0 + x).log2() + (2.0 + x).log10() + (2.0 + x).log(3.0 + y);
        let angles = x.sin() * y.cos() + x.cos() + x.tan() + x.asin() * x.acos() + x.atan() + x.atan2(2.0 + y);
        let areas = x.sinh() + x.cosh() + x.tanh() + x.asinh() + (2.0 + x).acosh() + x.atanh();
        let pieces = (x - 2.0).abs().powi(3) + (x + 2.0).copysign(-1.0) * x.max(-2.0) + (x * x + 4.5) % (2.0 + y * y);
        let singular = SMatrix::from([[x, y, 0.0, 1.0], [y, x, 0.0, 0.0], [0.0, 1.0, x, y], [0.0, 0.0, y, 2.0]]).det();
        roots
            + logs
            + angles
            + areas
            + pieces
            + singular
            + x.exp() * y.exp2()
            + x.exp_m1()
            + x.mul_add(x, y) / (2.0 + x)
    }

    #[qfunction]
    fn slope([x, y]: [f64; 2]) -> [f64; 1] {
        [gradient(|x| all(x, y), x)]
    }
    pointwise!(Pointwise = slope, 2, 1);

    let at = [[0.0, 0.0], [0.3, -0.2], [-0.4, 0.25]];
    for u in at {
        assert_close(slope(u), difference(|[x, y]| [all(x, y)], u, [1.0, 0.0]), 1e-10, u);
    }
    check(&at, slope, 1e-9, |from, to| Pointwise { from, to });
}

#[test]
fn nested_gradients_keep_their_variables_apart() {
    #[qfunction]
    fn nested([a, b]: [f64; 2]) -> [f64; 2] {
        // This is 1. It would be 2 if the inner derivative took the outer variable for its own.
        let confusable = gradient(|x: f64| x * gradient(|y: f64| x + y, b), a);
        [confusable, gradient(|x: f64| gradient(|y: f64| (x * y).sin() * b, x), a)]
    }
    pointwise!(Pointwise = nested, 2, 2);

    let at = scattered::<2>(3);
    for &[a, b] in &at {
        assert_close(nested([a, b]), [1.0, b * ((a * a).cos() - 2.0 * a * a * (a * a).sin())], 1e-14, [a, b]);
    }
    check(&at, nested, 1e-10, |from, to| Pointwise { from, to });
}

#[test]
fn data_is_differentiated_through_a_gradient() {
    #[operator(input(u, restriction = r), output(v, restriction = r), data(k, restriction = r))]
    fn flux(#[value(u)] u: f64, #[value(k)] k: f64, #[value(v)] v: &mut f64) {
        *v = gradient(|u| (k * u).exp(), u);
    }

    let (u, k, dk) = ([0.5, -1.0], [2.0, 0.3], [1.0, -2.0]);
    let mut plain = 0.0;
    flux(0.5, 2.0, &mut plain);
    assert_eq!(plain, 2.0 * 1.0_f64.exp());
    for device in ceed_dsl_tests::devices() {
        let vector = |values: [f64; 2]| Vector::from_slice(&device, &values).unwrap();
        let operator = Operator::new(Flux { r: rows(2, 1), k: vector(k) }, &device).unwrap();
        let found =
            operator.linearize_data("k", &vector(u)).unwrap().applied_to(&vector(dk)).unwrap().to_vec().unwrap();
        let expected = [0, 1].map(|i| (1.0 + k[i] * u[i]) * (k[i] * u[i]).exp() * dk[i]);
        assert_close([found[0], found[1]], expected, 1e-14, device.to_string());
    }
}

#[test]
fn a_gradient_is_linear_only_as_a_coefficient() {
    #[operator(input(u), data(k), output(v), output(w), output(z))]
    fn judged(
        #[value(u)] u: f64,
        #[value(k)] k: f64,
        #[value(v)] v: &mut f64,
        #[value(w)] w: &mut f64,
        #[value(z)] z: &mut f64,
    ) {
        *v = gradient(|k| k.exp(), k) * u;
        *w = gradient(|u| u.exp(), u);
        *z = gradient(|k| k * u * u, k);
    }

    let verdicts = Judged::linearity(&[true, false, false, false, false]).arguments;
    assert!(matches!(verdicts[2..], [Some(Linear), Some(NotLinear(_)), Some(NotLinear(_))]), "{verdicts:?}");
}

#[test]
fn a_plain_function_with_a_gradient_changes_its_arguments() {
    #[derive(Clone, Copy, QValue)]
    struct Descent {
        x: f64,
        steps: usize,
    }

    #[qfunction]
    impl Descent {
        fn step(&mut self, (rate, target): (f64, f64), travelled: &mut f64) -> bool {
            let change = rate * gradient(|x| (x - target).powi(2), self.x);
            self.x -= change;
            self.steps += 1;
            *travelled += change.abs();
            assert!(self.steps < 2, "one step is enough");
            change == 0.0
        }
    }

    let (mut descent, mut travelled) = (Descent { x: 3.0, steps: 0 }, 1.0);
    assert!(!descent.step((0.25, 1.0), &mut travelled));
    assert_eq!((descent.x, descent.steps, travelled), (2.0, 1, 2.0));
    let panic = std::panic::catch_unwind(move || descent.step((0.25, 1.0), &mut travelled)).unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().contains("one step is enough"));
}

mod own {
    #[ceed_dsl::qfunction]
    pub fn gradient(a: f64, b: f64) -> f64 {
        b - a
    }
}

mod program {
    use ceed_dsl::prelude::*;

    use super::own::*;

    #[test]
    fn keeps_its_own_gradient() {
        #[qfunction]
        fn both(x: f64) -> f64 {
            let local_solve = gradient(1.0, x);
            local_solve + ceed_dsl::gradient(|x| gradient(0.0, x * x), x)
        }

        assert_eq!(both(3.0), 8.0);
    }
}
