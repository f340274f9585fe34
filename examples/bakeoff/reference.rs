//! Some rows of curl-curl and div-div, from their definitions and dense tables.

use std::collections::BTreeMap;

use anyhow::Result;
use ceed_dsl::prelude::*;

use super::case::Case;
use super::problem::{Other, Problem};

/// The entries of `A u` at all unknowns of the first, the middle and the last cell, by their places.
pub fn rows(case: &Case, elements: &Elements) -> Result<BTreeMap<usize, f64>> {
    let (size, cpu) = (case.nodes.elem_size, Device::cpu());
    let mut ones = Vector::zeros(&cpu, case.dofs())?;
    ones.fill(1.0)?;
    let signs = elements.dofs.gather(&cpu)?.applied_to(&ones)?.to_vec()?;

    let places_in = |cell: usize| case.nodes.offsets[cell * size..][..size].iter().map(|&place| place as usize);
    let chosen = [0, case.num_elem / 2, case.num_elem - 1].into_iter().flat_map(places_in);
    let mut rows: BTreeMap<_, _> = chosen.map(|place| (place, 0.0)).collect();
    for (cell, signs) in signs.chunks(size).enumerate() {
        if places_in(cell).any(|place| rows.contains_key(&place)) {
            let u: Vec<_> = places_in(cell).zip(signs).map(|(place, sign)| sign * case.input[place]).collect();
            for ((place, sign), entry) in places_in(cell).zip(signs).zip(in_cell(case, cell, &u)) {
                rows.entry(place).and_modify(|sum| *sum += sign * entry);
            }
        }
    }
    Ok(rows)
}

/// One cell's matrix times its unknowns `u`.
fn in_cell(case: &Case, cell: usize, u: &[f64]) -> Vec<f64> {
    let (shape, rule, mut v) = (&case.shape, case.shape.rule(), vec![0.0; u.len()]);
    for (q, (point, weight)) in rule.points().chunks(3).zip(rule.weights()).enumerate() {
        let j = jacobian(case, cell, point);
        let (covariant, contravariant) = (j.inverse().transpose(), j / j.det());
        let maps = match case.problem {
            Problem::Other(Other::CurlCurl) => [covariant, contravariant],
            _ => [contravariant, SMatrix::identity() / j.det()],
        };
        for (table, map) in [shape.value_table(), shape.derivative_table()].into_iter().zip(maps) {
            // A divergence is taken as a vector whose other entries are zero.
            let entry = |k: usize, node: usize| table.get((k * rule.num_points() + q) * u.len() + node).copied();
            let function = |node| map * SVector::<3>::from_fn(|k| entry(k, node).unwrap_or(0.0));
            let field = u.iter().enumerate().fold(SVector::zeros(), |sum, (node, &u)| sum + u * function(node));
            for (node, v) in v.iter_mut().enumerate() {
                *v += weight * j.det() * field.dot(function(node));
            }
        }
    }
    v
}

/// Of the trilinear map, at a `point` of the reference cell.
pub fn jacobian(case: &Case, cell: usize, point: &[f64]) -> SMatrix<3, 3> {
    let vertices = &case.vertices.offsets[8 * cell..][..8];
    SMatrix::from_fn(|axis, direction| {
        let term = |(corner, &vertex): (usize, &u32)| {
            let side = |k: usize| if corner >> k & 1 == 1 { 1.0 } else { -1.0 };
            let along = |k: usize| 0.5 * if k == direction { side(k) } else { 1.0 + side(k) * point[k] };
            case.coordinates[axis * case.vertices.num_nodes + vertex as usize] * (0..3).map(along).product::<f64>()
        };
        vertices.iter().enumerate().map(term).sum()
    })
}
