//! The tentative prolongation, which cuts the near-null vectors into aggregates, and the Jacobi step that smooths it.

use super::NO_AGGREGATE;
use super::orthonormal::{Orthonormal, dot};
use crate::backend::cpu::Cpu;
use crate::backend::sparse::{Csr, Row};
use crate::solver::amg::dense::add_multiple;
use crate::solver::amg::near_null::NearNull;
use crate::solver::amg::smoother::Weights;
use crate::solver::amg::strength::Strength;
use crate::{Result, memory};

/// The length of the Jacobi step, times the largest eigenvalue. The usual 4/3 is for the plain diagonal as weights.
const DAMPING: f64 = 1.6;

/// The prolongation with orthonormal columns, and the next level's vectors, which it takes to this one's.
pub(super) fn tentative(cpu: &Cpu, fine: &NearNull, is_free: &[bool], aggregates: &[u32]) -> Result<(Csr, NearNull)> {
    const AGGREGATES_PER_TASK: usize = 64;
    let count = aggregates.iter().filter(|&&it| it != NO_AGGREGATE).max().map_or(0, |&last| last as usize + 1);
    let aggregate_of = |unknown: usize| {
        let aggregate = aggregates[fine.nodes[unknown] as usize];
        (is_free[unknown] && aggregate != NO_AGGREGATE).then_some(aggregate as usize)
    };
    let membership = |unknown, row: &mut Row| aggregate_of(unknown).into_iter().for_each(|it| row.push(it, 1.0));
    let members = Csr::from_rows(cpu, [is_free.len(), count], &membership)?.transpose(cpu)?;
    // The factors are many small allocations.
    memory::check_room::<f64>(fine.values.len() + count * fine.num_vectors.pow(2))?;
    let mut factors = memory::collect((0..count).map(|_| Orthonormal::default()))?;
    cpu.for_each_item(factors.chunks_mut(AGGREGATES_PER_TASK).enumerate(), &|(task, factors)| {
        for (aggregate, factors) in (task * AGGREGATES_PER_TASK..).zip(factors) {
            *factors = Orthonormal::new(fine, members.row(aggregate).0);
        }
    });

    let nodes = (0..).zip(&factors).flat_map(|(aggregate, factors)| factors.sources.iter().map(move |_| aggregate));
    let nodes = memory::collect(nodes)?;
    let (mut fields, mut firsts, mut values) = (memory::zeroed(count)?, memory::with_capacity(count)?, Vec::new());
    memory::reserve(&mut values, nodes.len() * fine.num_vectors)?;
    for factors in &factors {
        firsts.push(values.len() / fine.num_vectors);
        values.extend_from_slice(&factors.coefficients);
    }
    for (&aggregate, &field) in aggregates.iter().zip(&fine.fields).filter(|(it, _)| **it != NO_AGGREGATE) {
        fields[aggregate as usize] = field;
    }
    let prolongation = Csr::from_rows(cpu, [is_free.len(), nodes.len()], &|unknown, row| {
        if let Some(aggregate) = aggregate_of(unknown) {
            let members = members.row(aggregate).0;
            let place = members.partition_point(|&member| (member as usize) < unknown);
            let columns = (firsts[aggregate]..).zip(factors[aggregate].basis.chunks(members.len()));
            columns.filter(|(_, basis)| basis[place] != 0.0).for_each(|(column, basis)| row.push(column, basis[place]));
        }
    })?;
    Ok((prolongation, NearNull { nodes, fields, values, ..*fine }))
}

pub(super) struct Smoothing<'a> {
    pub matrix: &'a Csr,
    pub weights: &'a Weights,
    /// Between the nodes.
    pub strength: &'a Strength<'a>,
    /// As [`neighbourhoods`](super::aggregates::neighbourhoods) gives them.
    pub neighbourhoods: &'a Csr,
    pub aggregates: &'a [u32],
}

impl Smoothing<'_> {
    /// A row reaches only the aggregates of its node's strong neighbours, or else the levels of stretched cells would
    /// fill up. What it leaves out is made up for, so that it still gives the near-null vectors.
    pub fn of(&self, cpu: &Cpu, tentative: &Csr, [fine, coarse]: [&NearNull; 2]) -> Result<Csr> {
        let Self { matrix, weights, strength, neighbourhoods, aggregates } = *self;
        let reach = Csr::from_rows(cpu, [aggregates.len(), coarse.fields.len()], &|node, row| {
            let strong = strength.row(node).filter(|(.., link)| link.depends()).map(|(other, ..)| other);
            let reached = strong
                .chain(neighbourhoods.entries(node).map(|(other, _)| other))
                .chain([node])
                .map(|node| aggregates[node])
                .filter(|&it| it != NO_AGGREGATE);
            reached.for_each(|aggregate| row.add(aggregate as usize, 0.0));
        })?;
        let damping = DAMPING / weights.largest;
        Csr::from_rows(cpu, [matrix.num_rows(), tentative.num_cols], &|unknown, row| {
            let (node, (columns, values)) = (fine.nodes[unknown] as usize, tentative.row(unknown));
            row.add_all(columns, &|n| values[n]);
            let step = -damping * weights.values[unknown];
            if step == 0.0 || strength.is_hub(node) {
                return;
            }
            for (other, entry) in matrix.entries(unknown) {
                let (columns, values) = tentative.row(other);
                row.add_all(columns, &|n| step * entry * values[n]);
            }
            let (reached, mut lost) = (reach.row(node).0, Vec::new());
            row.retain(&mut |column, weight| {
                let aggregate = coarse.nodes[column];
                let is_kept = reached.contains(&aggregate);
                if !is_kept && coarse.fields[aggregate as usize] == fine.fields[node] {
                    lost.resize(coarse.num_vectors, 0.0);
                    add_multiple(&mut lost, weight, coarse.at(column));
                }
                is_kept
            });
            if !lost.is_empty() {
                make_up_for(&mut lost, coarse, row);
            }
        })
    }
}

/// Changes the weights as little as it can, so that they give `lost` more of each vector.
fn make_up_for(lost: &mut [f64], coarse: &NearNull, row: &mut Row) {
    /// As a multiple of the weights themselves.
    const MOST_CHANGE: f64 = 1e3;
    let (columns, weights) = row.entries_mut();
    let (Orthonormal { basis, coefficients, sources }, size) =
        (Orthonormal::new(coarse, columns), dot(weights, weights).sqrt());
    for (column, (coefficients, source)) in coefficients.chunks(lost.len()).zip(sources).enumerate() {
        let change = lost[source] / coefficients[source];
        // A vector that these unknowns can hardly tell from the others would take huge weights.
        if change.abs() <= MOST_CHANGE * size {
            add_multiple(weights, change, &basis[column * columns.len()..]);
            add_multiple(lost, -change, coefficients);
        }
    }
}
