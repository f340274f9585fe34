//! Allocation of the large arrays, which must fail with an error and not abort.

use super::reference;
use crate::Topology;
use crate::error::MeshError;

/// Marks a number that is not given out yet. [`check_size`] keeps real ones below it.
pub(super) const UNSET: u32 = u32::MAX;

/// Refuses cells, given as counts by shape, whose nodes 32 bits cannot number.
pub(super) fn check_size(
    cells: impl IntoIterator<Item = (Topology, f64)>,
    degree: usize,
) -> Result<(), MeshError> {
    let nodes: f64 = cells
        .into_iter()
        .map(|(topology, count)| count * reference::num_nodes(topology, degree) as f64)
        .sum();
    let max = UNSET - 1;
    if nodes > f64::from(max) {
        return Err(MeshError::TooLarge { nodes, max });
    }
    Ok(())
}

pub(super) fn reserve<T>(array: &mut Vec<T>, additional: usize) -> Result<(), MeshError> {
    array
        .try_reserve(additional)
        .map_err(|_| MeshError::OutOfMemory {
            bytes: (array.len() + additional).saturating_mul(size_of::<T>()),
        })
}

pub(super) fn with_capacity<T>(len: usize) -> Result<Vec<T>, MeshError> {
    let mut array = Vec::new();
    reserve(&mut array, len)?;
    Ok(array)
}

pub(super) fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>, MeshError> {
    let mut array = with_capacity(len)?;
    array.resize(len, value);
    Ok(array)
}
