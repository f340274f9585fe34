//! Quadrature on the pyramid.

use std::f64::consts::PI;

use super::grid_points;
use super::line::LineRule;

/// Points `[q][k]` and weights of a rule on the cube whose top collapses to the apex. Along the axis it is the
/// Gauss-Jacobi rule, which has the shrinking area of the layers in its weights.
pub(super) fn quadrature(order: usize) -> (Vec<f64>, Vec<f64>) {
    let q = order / 2 + 1;
    let (base, (heights, layers)) = (LineRule::gauss(q), gauss_jacobi(q));
    let collapsed = |point: &[f64]| [point[0] * (1.0 - point[2]), point[1] * (1.0 - point[2]), point[2]];
    let points = grid_points(&[&base.points, &base.points, &heights]);
    let weights = grid_points(&[&base.weights, &base.weights, &layers]);
    (points.chunks(3).flat_map(collapsed).collect(), weights.chunks(3).map(|each| each.iter().product()).collect())
}

/// The `q` ascending points and the weights for integrals against `(1 - z)²` on `[0, 1]`.
fn gauss_jacobi(q: usize) -> (Vec<f64>, Vec<f64>) {
    let mut roots = Vec::<f64>::new();
    for i in 0..q {
        // The roots that are known are divided out, so that Newton's method cannot find one twice.
        let step = |x: f64| {
            let (value, slope) = jacobi(q, x);
            value / (slope - value * roots.iter().map(|root| 1.0 / (x - root)).sum::<f64>())
        };
        let guess = -(PI * (i as f64 + 0.75) / (q as f64 + 1.5)).cos();
        roots.push((0..12).fold(guess, |x, _| x - step(x)));
    }
    roots.into_iter().map(|x| ((1.0 + x) / 2.0, 1.0 / ((1.0 - x * x) * jacobi(q, x).1.powi(2)))).unzip()
}

/// The Jacobi polynomial `P_n^(2,0)` at `x` and its slope, for `n ≥ 1`.
fn jacobi(n: usize, x: f64) -> (f64, f64) {
    let (value, previous) = (2..=n).fold((2.0 * x + 1.0, 1.0), |(value, previous), k| {
        let k = k as f64;
        let next = (2.0 * k + 1.0) * (k * (k + 1.0) * x + 1.0) * value - (k + 1.0).powi(2) * (k - 1.0) * previous;
        (next / (k * k * (k + 2.0)), value)
    });
    let n = n as f64;
    (value, n * ((1.0 - (n + 1.0) * x) * value + (n + 2.0) * previous) / ((n + 1.0) * (1.0 - x * x)))
}
