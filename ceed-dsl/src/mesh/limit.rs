//! The reach of the 32-bit numbers of cells and nodes.

use crate::Topology;
use crate::cell;
use crate::error::MeshError;

/// Marks a number that is not given out yet. [`check_size`] keeps real ones below it.
pub(super) const UNSET: u32 = u32::MAX;

/// Refuses cells, given as counts by shape, whose nodes 32 bits cannot number.
pub(super) fn check_size(cells: impl IntoIterator<Item = (Topology, f64)>, degree: usize) -> Result<(), MeshError> {
    check_count(cells.into_iter().map(|(topology, count)| count * cell::num_nodes(topology, degree) as f64).sum())
}

/// Refuses so many nodes of cells, with each cell's counted.
pub(super) fn check_count(nodes: f64) -> Result<(), MeshError> {
    let max = UNSET - 1;
    if nodes > f64::from(max) {
        return Err(MeshError::TooLarge { nodes, max });
    }
    Ok(())
}
