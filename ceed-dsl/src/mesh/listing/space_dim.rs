//! Decides how many coordinates a mesh has.

use crate::mesh::bounds::Bounds;

/// Coordinates that vary by this share of the mesh's size are constant. It is about what single
/// precision and the tolerances of CAD kernels leave.
const NOISE: f64 = 1e-7;

/// The number of coordinates of cells of dimension `dim`, once the last ones are dropped that are constant.
pub(super) fn space_dim(dim: usize, bounds: &Bounds) -> usize {
    // A narrow strip that stands on its edge is not flat, however long it is.
    let width = if dim == 2 { bounds.extent(0).min(bounds.extent(1)) } else { bounds.size() };
    let noise = bounds.tolerance(NOISE).min(1e-3 * width);
    (dim..3).find(|&kept| (kept..3).all(|axis| bounds.extent(axis) <= noise)).unwrap_or(3)
}
