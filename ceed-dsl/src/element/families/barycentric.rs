//! The points and the polynomials of which vector elements on simplices and prisms are made.

use crate::cell::{self, Topology};
use crate::element::dofs::Dof;
use crate::rule::{LineRule, lobatto_nodes};

/// The ways to split `degree` among the corners of a triangle or a tetrahedron.
pub(super) fn multi_indices(simplex: Topology, degree: usize) -> Vec<Vec<usize>> {
    let index = |steps: cell::Position| [&[degree - steps.iter().sum::<usize>()], &steps[..simplex.dim()]].concat();
    cell::lattice(simplex, degree).into_iter().map(index).collect()
}

/// The product of a point's barycentric coordinates, each to its power.
pub(super) fn monomial(powers: &[usize], point: &[f64]) -> f64 {
    powers.iter().enumerate().map(|(corner, &power)| coordinate(corner, point).powi(power as i32)).product()
}

pub(super) fn coordinate(corner: usize, point: &[f64]) -> f64 {
    if corner == 0 { 1.0 - point.iter().sum::<f64>() } else { point[corner - 1] }
}

/// The position of a corner.
pub(super) fn corner(corner: usize) -> [f64; 3] {
    std::array::from_fn(|k| f64::from(k + 1 == corner))
}

/// The points of the lattice of `degree` that lie on no side, each with its multi-index. They crowd
/// towards the sides as Lobatto points do, by the formula of Blyth and Pozrikidis.
pub(super) fn inner_points(simplex: Topology, degree: usize) -> Vec<(Vec<usize>, Vec<f64>)> {
    let line = lobatto_nodes(degree);
    let place = |index: Vec<usize>| {
        let shares: Vec<_> = index.iter().map(|&steps| (1.0 + line[steps]) / 2.0).collect();
        let rest = (1.0 - shares.iter().sum::<f64>()) / shares.len() as f64;
        (index, shares[1..].iter().map(|share| share + rest).collect())
    };
    multi_indices(simplex, degree).into_iter().filter(|index| !index.contains(&0)).map(place).collect()
}

/// At each of the [`inner_points`], one unknown along each of the `directions` that its [`tangents`] give.
pub(super) fn inner_dofs(simplex: Topology, degree: usize, directions: fn(Vec<[f64; 3]>) -> Vec<[f64; 3]>) -> Vec<Dof> {
    let at_point = |(index, point): (Vec<usize>, Vec<f64>)| {
        directions(tangents(&index)).into_iter().map(move |direction| Dof { direction, ..Dof::along(0, &point) })
    };
    inner_points(simplex, degree).into_iter().flat_map(at_point).collect()
}

/// Axes at the point with this multi-index, such that turning the simplex only permutes and reverses them.
///
/// The centre of a triangle has no such axes, so an element with a point there needs more than signs.
fn tangents(index: &[usize]) -> Vec<[f64; 3]> {
    let corners = || 0..index.len();
    let step = |from: usize, to: usize| std::array::from_fn(|k| corner(to)[k] - corner(from)[k]);
    let is_single = |&n: &usize| index.iter().filter(|&&steps| steps == index[n]).count() == 1;
    let single = corners().filter(is_single).max_by_key(|&n| index[n]);
    if let Some(from) = single.or((index.len() == 3).then_some(0)) {
        return corners().filter(|&to| to != from).map(|to| step(from, to)).collect();
    }
    let between_edges = |[a, b, c, d]: [usize; 4]| std::array::from_fn(|k| (step(a, c)[k] + step(b, d)[k]) / 2.0);
    let pairings = [[0, 1, 2, 3], [0, 2, 1, 3], [0, 3, 1, 2]];
    match pairings.into_iter().find(|&[a, b, c, _]| index[a] == index[b] && index[a] != index[c]) {
        Some([a, b, c, d]) => vec![step(a, b), step(c, d), between_edges([a, b, c, d])],
        None => pairings.map(between_edges).to_vec(),
    }
}

/// A whole lattice of `degree` inside a triangle, spaced as Gauss points are.
pub(super) fn gauss_points(degree: usize) -> Vec<[f64; 2]> {
    let line = LineRule::gauss(degree + 1).points;
    let place = |index: Vec<usize>| {
        let share = |corner: usize| 1.0 + line[index[corner]];
        [1, 2].map(|corner| share(corner) / (0..3).map(share).sum::<f64>())
    };
    multi_indices(Topology::Triangle, degree).into_iter().map(place).collect()
}

/// The Lobatto points of `degree`, less the two ends.
pub(super) fn inner_lobatto(degree: usize) -> Vec<f64> {
    lobatto_nodes(degree)[1..degree].to_vec()
}

/// The unknowns of a triangle at each of the `heights` of a prism.
pub(super) fn stacked(dofs: &[Dof], heights: &[f64]) -> Vec<Dof> {
    let at = |dof: &Dof, height: f64| Dof { point: [dof.point[0], dof.point[1], height], ..*dof };
    heights.iter().flat_map(|&height| dofs.iter().map(move |dof| at(dof, height))).collect()
}

/// At a point of a prism, the values of the `horizontal` functions of its triangle times the polynomials
/// in the height of `degrees[0]`; and of vertical ones of `degrees[1]` in the triangle and `degrees[2]` in the height.
pub(super) fn prism_span(horizontal: &[[f64; 3]], degrees: [usize; 3], point: &[f64]) -> Vec<[f64; 3]> {
    let times_height = |values: &[[f64; 3]], degree: usize| {
        let factor = |n: usize| (1.0 + point[2]).powi(n as i32) * (1.0 - point[2]).powi((degree - n) as i32);
        (0..=degree).flat_map(|n| values.iter().map(move |value| value.map(|x| x * factor(n)))).collect::<Vec<_>>()
    };
    let indices = multi_indices(Topology::Triangle, degrees[1]);
    let vertical: Vec<_> = indices.iter().map(|index| [0.0, 0.0, monomial(index, &point[..2])]).collect();
    [times_height(horizontal, degrees[0]), times_height(&vertical, degrees[2])].concat()
}
