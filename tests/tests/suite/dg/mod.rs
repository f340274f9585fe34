//! Whole methods with facet terms: their orders, their matrices and their programs.

mod euler;
mod matrices;
mod orders;

use ceed_dsl::prelude::*;
use ceed_dsl_examples::InteriorPenalty;

use crate::programs::poisson::Diffusion;

/// The interior penalty Laplacian, with `u = 0` on the boundary.
fn laplacian<const D: usize>(space: &Space, device: &Device) -> Composite {
    let (mesh, penalty) = (space.mesh(), InteriorPenalty::<D> { space, device });
    let cells = Diffusion::<D> { s: space.clone() }.on(&mesh.cells(), device).unwrap();
    cells.with(penalty.between_cells().unwrap()).unwrap().with(penalty.on_wall(&mesh.boundary()).unwrap()).unwrap()
}
