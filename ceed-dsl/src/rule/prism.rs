//! Quadrature on the prism.

use super::line::LineRule;
use super::simplex;

/// Points `[q][k]` and weights of the triangle's rule times a Gauss rule, the triangle's fastest.
pub(super) fn quadrature(order: usize) -> (Vec<f64>, Vec<f64>) {
    let ((triangle, areas), line) = (simplex::quadrature(2, order), LineRule::gauss(order / 2 + 1));
    let points = line.points.iter().flat_map(|&z| triangle.chunks(2).flat_map(move |point| [point[0], point[1], z]));
    let weights = line.weights.iter().flat_map(|length| areas.iter().map(move |area| area * length));
    (points.collect(), weights.collect())
}
