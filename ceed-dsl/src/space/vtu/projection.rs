//! Fits a polynomial to the values at a cell's quadrature points.
//!
//! The fit is the L2 projection on the reference cell, so one table serves all cells. A constant then restores the
//! mean over the physical cell, and is zero if the cell is affine or the fit is exact.

use crate::mesh::evaluate::contract;
use crate::{Basis, Family, Result, Rule, Topology};

/// A function that keeps less than this of its norm is, at the points, a combination of the earlier ones.
const INDEPENDENT: f64 = 1e-6;

pub(super) struct Projection {
    /// From values to coefficients, and from those to the points and to the nodes.
    tables: [Table; 3],
    /// How often each table is applied: once for each direction of a product rule.
    repeats: usize,
    /// The results of the tables, and room to work in.
    results: [Vec<[f64; 1]>; 4],
}

struct Table {
    entries: Vec<f64>,
    row_len: usize,
}

impl Projection {
    /// None if the rule cannot tell the polynomials of this degree apart.
    pub fn new(rule: &Rule, degree: usize, nodes: &Rule) -> Result<Option<Self>> {
        let (repeats, rules) = match rule.line().zip(nodes.line()) {
            Some((own, other)) => {
                (rule.dim(), [own, other].map(|line| Rule::from_points(Topology::Line, &line.points, &line.weights)))
            }
            None => (1, [Ok(rule.clone()), Ok(nodes.clone())]),
        };
        let [rule, nodes] = rules.map(|rule| Family::Discontinuous.basis(degree, &rule?));
        let tables = tables(&rule?, &nodes?);
        Ok(tables.map(|tables| Self { tables, repeats, results: Default::default() }))
    }

    /// From `[point][component]` to `[node][component]`. Each point stands for one of the `volumes`.
    pub fn apply(&mut self, volumes: &[f64], values: &[f64], at_nodes: &mut [f64]) {
        let (num_comp, volume) = (values.len() / volumes.len(), volumes.iter().sum::<f64>());
        let ([fit, to_points, to_nodes], [coefficients, result, given, spare]) = (&self.tables, &mut self.results);
        let mut multiply = |table: &Table, input: &[[f64; 1]], output: &mut Vec<[f64; 1]>| {
            contract(&table.entries, table.row_len, input, output);
            for _ in 1..self.repeats {
                contract(&table.entries, table.row_len, output, spare);
                std::mem::swap(output, spare);
            }
        };
        for comp in 0..num_comp {
            given.clear();
            given.extend(values.chunks(num_comp).map(|values| [values[comp]]));
            multiply(fit, given, coefficients);
            multiply(to_points, coefficients, result);
            let lost: f64 = (0..volumes.len()).map(|n| volumes[n] * (given[n][0] - result[n][0])).sum();
            multiply(to_nodes, coefficients, result);
            at_nodes.chunks_mut(num_comp).zip(&*result).for_each(|(to, [fitted])| to[comp] = fitted + lost / volume);
        }
    }
}

/// Makes the functions orthonormal at the points, by Gram and Schmidt's method.
fn tables(at_points: &Basis, at_nodes: &Basis) -> Option<[Table; 3]> {
    let (weights, len) = (at_points.rule().weights(), at_points.num_nodes());
    let product = |a: &[f64], b: &[f64]| (0..weights.len()).map(|n| weights[n] * a[n] * b[n]).sum::<f64>();
    let values = [at_points.value_table(), at_nodes.value_table()].concat();
    // Each has its values at the points, and then at the nodes.
    let mut functions: Vec<Vec<f64>> = Vec::new();
    for number in 0..len {
        let mut function: Vec<_> = values.chunks(len).map(|row| row[number]).collect();
        let before = product(&function, &function).sqrt();
        for earlier in &functions {
            let share = product(earlier, &function);
            function.iter_mut().zip(earlier).for_each(|(value, other)| *value -= share * other);
        }
        let norm = Some(product(&function, &function).sqrt()).filter(|&norm| norm > INDEPENDENT * before)?;
        function.iter_mut().for_each(|value| *value /= norm);
        functions.push(function);
    }
    let (num_points, mut fit, mut by_place) = (weights.len(), Vec::new(), Vec::new());
    functions
        .iter()
        .for_each(|function| fit.extend(function.iter().zip(weights).map(|(value, weight)| value * weight)));
    (0..values.len() / len).for_each(|place| by_place.extend(functions.iter().map(|function| function[place])));
    let to_nodes = by_place.split_off(num_points * len);
    Some([(fit, num_points), (by_place, len), (to_nodes, len)].map(|(entries, row_len)| Table { entries, row_len }))
}
