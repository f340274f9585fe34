//! Discontinuous, Nédélec and Raviart-Thomas spaces, and the operators between them.

mod interpolation;
mod modes;
mod programs;
mod sequence;

use ceed_dsl::prelude::*;
use ceed_dsl_tests::data_path;

/// The meshes under `spaces/` that have every family. Their facets meet in every orientation.
const SHUFFLED: [&str; 9] = [
    "triangles",
    "quadrilaterals",
    "triangles_quadrilaterals",
    "periodic_quadrilaterals",
    "tetrahedra",
    "hexahedra",
    "prisms",
    "prisms_hexahedra",
    "periodic_tetrahedra",
];

/// A mesh under `spaces/`, with its periodic sides joined.
fn read(name: &str) -> Mesh {
    let mesh = Mesh::read_gmsh(data_path(&format!("spaces/{name}.msh"))).unwrap();
    if name.starts_with("periodic") { mesh.periodic().unwrap() } else { mesh }
}

/// The same with curved cells, unless it is periodic.
pub fn curved(name: &str) -> Mesh {
    if name.starts_with("periodic") { read(name) } else { read(name).mapped(2, bend).unwrap() }
}

pub fn bend([x, y, z]: [f64; 3]) -> [f64; 3] {
    [x + 0.1 * (2.0 * y + z).sin(), y + 0.1 * (2.0 * x - z).cos(), z + 0.1 * (x + 2.0 * y).sin()]
}

pub fn random(space: &Space, device: &Device) -> Vector {
    let mut generator = fastrand::Rng::with_seed(space.num_dofs() as u64);
    Vector::from_slice(device, &(0..space.num_dofs()).map(|_| generator.f64() - 0.5).collect::<Vec<_>>()).unwrap()
}

/// The L2 norm of a function of the space.
fn norm(space: &Space, u: &Vector) -> f64 {
    let u = u.to_vec().unwrap();
    match space.num_values() {
        1 => space.l2_error(&u, |_| [0.0]),
        2 => space.l2_error(&u, |_| [0.0; 2]),
        _ => space.l2_error(&u, |_| [0.0; 3]),
    }
    .unwrap()
}
