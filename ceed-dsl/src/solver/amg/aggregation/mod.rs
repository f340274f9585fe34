//! Smoothed aggregation: each group of strongly connected nodes is one node of the next level, with an unknown for each
//! near-null vector.

mod aggregates;
mod orthonormal;
mod prolongation;

use std::sync::Arc;

use super::hierarchy::MISFITS;
use super::near_null::NearNull;
use super::smoother::Weights;
use super::strength::Strength;
use super::unknowns::Unknowns;
use crate::backend::cpu::Cpu;
use crate::backend::sparse::Csr;
use crate::{Result, memory};

/// For each node, its aggregate if it has one.
#[derive(Clone)]
pub(super) struct Aggregates(Arc<Vec<u32>>);

const NO_AGGREGATE: u32 = u32::MAX;

pub(super) struct Coarsened {
    pub prolongation: Csr,
    pub near_null: NearNull,
    pub aggregates: Aggregates,
    /// Whether the aggregates are the previous ones.
    pub is_kept: bool,
}

/// It keeps the `previous` aggregates unless they leave out too many nodes.
pub(super) fn coarsen(
    cpu: &Cpu,
    (matrix, unknowns, weights): (&Csr, &Unknowns, &Weights),
    near_null: &NearNull,
    previous: Option<&Aggregates>,
) -> Result<Coarsened> {
    let num_nodes = near_null.fields.len();
    let mut is_free = memory::zeroed::<bool>(num_nodes)?;
    near_null.nodes.iter().zip(&unknowns.is_free).for_each(|(&node, &own)| is_free[node as usize] |= own);
    let nodal = nodal_matrix(cpu, matrix, near_null)?;
    let strength = Strength::new(cpu, &nodal, &is_free, &near_null.fields)?;
    let neighbourhoods = aggregates::neighbourhoods(cpu, &strength)?;
    let still_fits = |Aggregates(of_nodes): &&Aggregates| {
        let misfits = (0..num_nodes).filter(|&node| of_nodes[node] == NO_AGGREGATE && strength.is_dependent(node));
        of_nodes.len() == num_nodes && misfits.count() as f64 <= MISFITS * num_nodes as f64
    };
    let kept = previous.filter(still_fits).cloned();
    let is_kept = kept.is_some();
    let aggregates =
        kept.map_or_else(|| aggregates::aggregate(&strength, &neighbourhoods).map(|it| Aggregates(it.into())), Ok)?;
    let (tentative, coarse) = prolongation::tentative(cpu, near_null, &unknowns.is_free, &aggregates.0)?;
    let smoothing = prolongation::Smoothing {
        matrix,
        weights,
        strength: &strength,
        neighbourhoods: &neighbourhoods,
        aggregates: &aggregates.0,
    };
    let prolongation = smoothing.of(cpu, &tentative, [near_null, &coarse])?;
    Ok(Coarsened { prolongation, near_null: coarse, aggregates, is_kept })
}

/// The energy that two nodes share in the constant vectors, summed over those. For an isotropic solid it is a multiple
/// of the Laplacian, so the strength of a scalar problem serves.
fn nodal_matrix(cpu: &Cpu, matrix: &Csr, near_null: &NearNull) -> Result<Csr> {
    let (nodes, num_nodes) = (&near_null.nodes, near_null.fields.len());
    let members =
        Csr::from_rows(cpu, [nodes.len(), num_nodes], &|unknown, row| row.push(nodes[unknown] as usize, 1.0))?;
    let members = members.transpose(cpu)?;
    let constants = |unknown: usize| &near_null.at(unknown)[..near_null.num_constants];
    Csr::from_rows(cpu, [num_nodes; 2], &|node, sums| {
        for (unknown, _) in members.entries(node).filter(|&(unknown, _)| constants(unknown).iter().any(|&it| it != 0.0))
        {
            for (column, entry) in matrix.entries(unknown) {
                let shared = orthonormal::dot(constants(unknown), constants(column));
                if shared != 0.0 {
                    sums.add(nodes[column] as usize, shared * entry);
                }
            }
        }
    })
}
