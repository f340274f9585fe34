//! Quadrature on the triangle and the tetrahedron.

use super::line::LineRule;

/// Points `[q][k]` and weights that are exact to total degree `order`.
pub(super) fn quadrature(dim: usize, order: usize) -> (Vec<f64>, Vec<f64>) {
    let volume = if dim == 2 { 1.0 / 2.0 } else { 1.0 / 6.0 };
    let prefix = format!("{dim} {} ", order.max(1));
    let table = include_str!("xiao_gimbutas.txt").lines();
    let (mut points, mut weights) = (Vec::new(), Vec::new());
    for row in table.filter_map(|line| line.strip_prefix(&prefix)) {
        let mut reals = row.split(' ').flat_map(str::parse::<f64>);
        weights.extend(reals.next().map(|share| share * volume));
        points.extend(reals);
    }
    if weights.is_empty() {
        return collapsed_gauss(dim, order);
    }
    (points, weights)
}

/// For the orders past the table. A simplex is a cone over the simplex below it, whose rule shrinks
/// towards the tip.
fn collapsed_gauss(dim: usize, order: usize) -> (Vec<f64>, Vec<f64>) {
    if dim == 0 {
        return (Vec::new(), vec![1.0]);
    }
    let (base_points, base_weights) = collapsed_gauss(dim - 1, order);
    let axis = LineRule::gauss((order + dim).div_ceil(2));
    let (mut points, mut weights) = (Vec::new(), Vec::new());
    for (x, axis_weight) in axis.points.iter().zip(&axis.weights) {
        let shrink = (1.0 - x) / 2.0;
        for (q, base_weight) in base_weights.iter().enumerate() {
            let base = &base_points[q * (dim - 1)..][..dim - 1];
            points.extend(base.iter().map(|y| y * shrink).chain([1.0 - shrink]));
            weights.push(base_weight * axis_weight / 2.0 * shrink.powi(dim as i32 - 1));
        }
    }
    (points, weights)
}
