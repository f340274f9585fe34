//! Gauss and Gauss-Lobatto points and weights on `[-1, 1]`.

use std::f64::consts::PI;

/// A rule on `[-1, 1]`, with ascending points, exactly symmetric about 0.
#[derive(Clone, Debug)]
pub(crate) struct LineRule {
    pub points: Vec<f64>,
    pub weights: Vec<f64>,
}

impl LineRule {
    /// The `q`-point Gauss-Legendre rule: the roots of `P_q`.
    pub fn gauss(q: usize) -> Self {
        let slope = |x: f64| {
            let (value, previous) = legendre(q, x);
            q as f64 * (previous - x * value) / (1.0 - x * x)
        };
        Self::symmetric(
            q,
            |i| {
                let guess = -(PI * (i as f64 + 0.75) / (q as f64 + 0.5)).cos();
                newton(guess, |x| legendre(q, x).0 / slope(x))
            },
            |x| 2.0 / ((1.0 - x * x) * slope(x).powi(2)),
        )
    }

    /// The `q`-point Gauss-Lobatto rule, `q ≥ 2`: the roots of `x P_n - P_(n-1)`, with `n = q - 1`.
    pub fn lobatto(q: usize) -> Self {
        let n = q - 1;
        Self::symmetric(
            q,
            |i| {
                newton(-(PI * i as f64 / n as f64).cos(), |x| {
                    let (value, previous) = legendre(n, x);
                    (x * value - previous) / (q as f64 * value)
                })
            },
            |x| 2.0 / ((n * q) as f64 * legendre(n, x).0.powi(2)),
        )
    }

    /// Works out the negative points only, and mirrors them.
    fn symmetric(q: usize, point: impl Fn(usize) -> f64, weight: impl Fn(f64) -> f64) -> Self {
        let mut points = vec![0.0; q];
        for i in 0..q / 2 {
            points[i] = point(i);
            points[q - 1 - i] = -points[i];
        }
        let weights = points.iter().map(|x| weight(x.abs())).collect();
        Self { points, weights }
    }
}

/// The Gauss-Lobatto nodes of the Lagrange polynomials of a degree; the centre for degree 0.
pub(crate) fn lobatto_nodes(degree: usize) -> Vec<f64> {
    match degree {
        0 => vec![0.0],
        _ => LineRule::lobatto(degree + 1).points,
    }
}

/// `P_n(x)` and `P_(n-1)(x)`, for `n ≥ 1`.
fn legendre(n: usize, x: f64) -> (f64, f64) {
    (1..n).fold((x, 1.0), |(value, previous), k| {
        let k = k as f64;
        (((2.0 * k + 1.0) * x * value - k * previous) / (k + 1.0), value)
    })
}

/// The guesses are good to two digits, so a fixed number of steps is ample.
fn newton(guess: f64, step: impl Fn(f64) -> f64) -> f64 {
    (0..10).fold(guess, |x, _| x - step(x))
}
