//! Some rows of the operators on continuous spaces, from their definitions and dense tables.

use std::collections::BTreeMap;

use anyhow::Result;
use ceed_dsl::prelude::*;

use super::case::Case;
use super::problem::{LAME, Other, Problem};

/// The entries of `A u` at all unknowns of the first, the middle and the last cell, by their places.
pub fn rows(case: &Case, elements: &Elements) -> Result<BTreeMap<usize, f64>> {
    let (size, num_comp, cpu) = (case.nodes.elem_size, case.problem.num_comp(), Device::cpu());
    let in_cell = if case.problem.has_vector_elements() { of_vector_elements } else { of_stiffness };
    let mut ones = Vector::zeros(&cpu, case.dofs())?;
    ones.fill(1.0)?;
    let signs = elements.dofs.gather(&cpu)?.applied_to(&ones)?.to_vec()?;

    let places_in = |cell: usize| {
        let nodes = &case.nodes.offsets[cell * size..][..size];
        (0..num_comp).flat_map(move |comp| nodes.iter().map(move |&node| node as usize * num_comp + comp))
    };
    let chosen = [0, case.num_elem / 2, case.num_elem - 1].into_iter().flat_map(places_in);
    let mut rows: BTreeMap<_, _> = chosen.map(|place| (place, 0.0)).collect();
    for (cell, signs) in signs.chunks(size * num_comp).enumerate() {
        if places_in(cell).any(|place| rows.contains_key(&place)) {
            let u: Vec<_> = places_in(cell).zip(signs).map(|(place, sign)| sign * case.input[place]).collect();
            for ((place, sign), entry) in places_in(cell).zip(signs).zip(in_cell(case, cell, &u)) {
                rows.entry(place).and_modify(|sum| *sum += sign * entry);
            }
        }
    }
    Ok(rows)
}

/// One cell's matrix of Poisson or elasticity times its unknowns `u`, which are `[component][node]`.
fn of_stiffness(case: &Case, cell: usize, u: &[f64]) -> Vec<f64> {
    let (rule, size, mut v) = (case.shape.rule(), case.nodes.elem_size, vec![0.0; u.len()]);
    for (q, (point, weight)) in rule.points().chunks(3).zip(rule.weights()).enumerate() {
        let j = jacobian(case, cell, point);
        let covariant = j.inverse().transpose();
        let gradients: Vec<_> =
            (0..size).map(|node| covariant * SVector::<3>::from_fn(|k| slope(case, k, q, node))).collect();
        let du = |comp: usize, a: usize| u[comp * size..].iter().zip(&gradients).map(|(u, g)| u * g[a]).sum::<f64>();
        for (comp, v) in v.chunks_mut(size).enumerate() {
            let flux = SVector::<3>::from_fn(|a| match (case.problem.num_comp(), LAME) {
                (1, _) => du(0, a),
                (_, (lambda, mu)) => {
                    let divergence = du(0, 0) + du(1, 1) + du(2, 2);
                    mu * (du(comp, a) + du(a, comp)) + if a == comp { lambda * divergence } else { 0.0 }
                }
            });
            v.iter_mut().zip(&gradients).for_each(|(v, &gradient)| *v += weight * j.det().abs() * flux.dot(gradient));
        }
    }
    v
}

/// A Lagrange function's derivative along reference direction `k`, at point `q`.
fn slope(case: &Case, k: usize, q: usize, node: usize) -> f64 {
    let (values, slopes) = (case.shape.value_table(), case.shape.derivative_table());
    if !case.shape.is_tensor() {
        return slopes[(k * case.num_points() + q) * case.nodes.elem_size + node];
    }
    // The tables are those of one direction.
    let (nodes, points) = (case.degree + 1, values.len() / (case.degree + 1));
    let place = |axis: usize| q / points.pow(axis as u32) % points * nodes + node / nodes.pow(axis as u32) % nodes;
    (0..3).map(|axis| if axis == k { slopes[place(axis)] } else { values[place(axis)] }).product()
}

/// One cell's matrix of curl-curl or div-div times its unknowns `u`.
fn of_vector_elements(case: &Case, cell: usize, u: &[f64]) -> Vec<f64> {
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

/// Of the linear or trilinear map, at a `point` of the reference cell.
pub fn jacobian(case: &Case, cell: usize, point: &[f64]) -> SMatrix<3, 3> {
    let vertices = &case.vertices.offsets[case.vertices.elem_size * cell..][..case.vertices.elem_size];
    let x = |axis: usize, vertex: u32| case.coordinates[axis * case.vertices.num_nodes + vertex as usize];
    if vertices.len() == 4 {
        return SMatrix::from_fn(|axis, direction| x(axis, vertices[direction + 1]) - x(axis, vertices[0]));
    }
    SMatrix::from_fn(|axis, direction| {
        let term = |(corner, &vertex): (usize, &u32)| {
            let side = |k: usize| if corner >> k & 1 == 1 { 1.0 } else { -1.0 };
            let along = |k: usize| 0.5 * if k == direction { side(k) } else { 1.0 + side(k) * point[k] };
            x(axis, vertex) * (0..3).map(along).product::<f64>()
        };
        vertices.iter().enumerate().map(term).sum()
    })
}
