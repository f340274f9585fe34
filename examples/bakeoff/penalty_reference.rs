//! Some rows of the interior penalty Laplacian, from its definition, one shape function and one point at a time.

use std::collections::BTreeMap;

use anyhow::Result;
use ceed_dsl::prelude::*;

use super::case::Case;
use super::problem::penalty;
use super::reference::jacobian;

/// The entries of `A u` at all unknowns of the first, the middle and the last cell, by their places.
pub fn rows(case: &Case) -> Result<BTreeMap<usize, f64>> {
    let line = Rule::gauss(1, case.degree + 1)?;
    let mut rows = BTreeMap::new();
    for cell in [0, case.num_elem / 2, case.num_elem - 1] {
        let mut v = vec![0.0; case.nodes.elem_size];
        for (point, weight) in case.shape.rule().points().chunks(3).zip(case.shape.rule().weights()) {
            let own = Sample::new(case, line.points(), cell, point);
            own.test(&mut v, weight * own.det, 0.0, own.du);
        }
        for (direction, side) in (0..3).flat_map(|direction| [(direction, 0), (direction, 1)]) {
            add_facet(case, line.points(), cell, (direction, side), &mut v)?;
        }
        rows.extend(places(case, cell).zip(v));
    }
    Ok(rows)
}

fn add_facet(case: &Case, nodes: &[f64], cell: usize, (direction, side): (usize, usize), v: &mut [f64]) -> Result<()> {
    let cells: &[[u32; 8]] = case.vertices.offsets.as_chunks().0;
    let facet: Vec<_> = (0..8).filter(|corner| corner >> direction & 1 == side).map(|n| cells[cell][n]).collect();
    let corners_in = |other: usize| -> Option<Vec<_>> {
        facet.iter().map(|vertex| cells[other].iter().position(|theirs| theirs == vertex)).collect()
    };
    let mut sharing: Vec<_> = (0..cells.len()).filter_map(|other| Some((other, corners_in(other)?))).collect();
    sharing.sort_by_key(|&(other, _)| other != cell);

    let rule = Rule::gauss(2, nodes.len())?;
    for (point, weight) in rule.points().chunks(2).zip(rule.weights()) {
        let sign = |corner: usize, k: usize| if corner >> k & 1 == 1 { 1.0 } else { -1.0 };
        let share = |n: usize| 0.25 * (1.0 + sign(n, 0) * point[0]) * (1.0 + sign(n, 1) * point[1]);
        let seen_from = |(other, corners): &(usize, Vec<usize>)| {
            let at = [0, 1, 2].map(|k| (0..4).map(|n| share(n) * sign(corners[n], k)).sum());
            let sample = Sample::new(case, nodes, *other, &at);
            // The mean of the corners is the facet's outward normal in the reference cell.
            let outward = sample.covariant * SVector::from_fn(|k| corners.iter().map(|&n| sign(n, k) / 4.0).sum());
            (sample, outward)
        };
        let sides: Vec<_> = sharing.iter().map(seen_from).collect();
        let ((own, outward), part) = (&sides[0], 1.0 / sides.len() as f64);
        let (n, jump) = (*outward / outward.norm(), own.u - sides.get(1).map_or(0.0, |(outer, _)| outer.u));
        let flux = |(side, outward): &(Sample, SVector<3>)| {
            penalty(case.degree) * 0.5 * outward.norm() * jump - side.du.dot(n)
        };
        own.test(v, weight * own.det * outward.norm(), part * sides.iter().map(flux).sum::<f64>(), -part * jump * n);
    }
    Ok(())
}

fn places(case: &Case, cell: usize) -> impl Iterator<Item = usize> {
    case.nodes.offsets[cell * case.nodes.elem_size..][..case.nodes.elem_size].iter().map(|&place| place as usize)
}

/// A cell at one point.
struct Sample {
    det: f64,
    covariant: SMatrix<3, 3>,
    /// The value and the physical gradient of each shape function.
    functions: Vec<(f64, SVector<3>)>,
    u: f64,
    du: SVector<3>,
}

impl Sample {
    fn new(case: &Case, nodes: &[f64], cell: usize, point: &[f64]) -> Self {
        let (j, count) = (jacobian(case, cell, point), nodes.len());
        let covariant = j.inverse().transpose();
        let lines = [0, 1, 2].map(|k| (0..count).map(|node| lagrange(nodes, node, point[k])).collect::<Vec<_>>());
        let function = |node: usize| {
            let along = |k: usize| lines[k][node / count.pow(k as u32) % count];
            let partial = |direction: usize| (0..3).map(|k| along(k)[usize::from(k == direction)]).product();
            ((0..3).map(|k| along(k)[0]).product(), covariant * SVector::from_fn(partial))
        };
        let functions: Vec<_> = (0..count.pow(3)).map(function).collect();
        let (mut u, mut du) = (0.0, SVector::zeros());
        for (place, &(value, gradient)) in places(case, cell).zip(&functions) {
            (u, du) = (u + case.input[place] * value, du + case.input[place] * gradient);
        }
        Self { det: j.det(), covariant, functions, u, du }
    }

    /// Adds `weight (a v + b·∇v)` for each shape function.
    fn test(&self, rows: &mut [f64], weight: f64, a: f64, b: SVector<3>) {
        for (row, &(value, gradient)) in rows.iter_mut().zip(&self.functions) {
            *row += weight * (a * value + b.dot(gradient));
        }
    }
}

/// The value and the derivative at `x` of the polynomial that is 1 at `node`.
fn lagrange(nodes: &[f64], node: usize, x: f64) -> [f64; 2] {
    (0..nodes.len()).filter(|&other| other != node).fold([1.0, 0.0], |[value, slope], other| {
        [value * (x - nodes[other]), slope * (x - nodes[other]) + value].map(|y| y / (nodes[node] - nodes[other]))
    })
}
