//! The program of docs/mpi.md: it measures a mesh on all the ranks that `mpirun` started.

use ceed_dsl::mpi::{Threading, initialize_with_threading};
use ceed_dsl::prelude::*;

#[operator(input(u, space = s), output(v, space = s))]
fn mass(#[interp(u)] u: f64, #[interp(v)] v: &mut f64) {
    *v = u;
}

fn main() -> ceed_dsl::Result<()> {
    let (universe, _) = initialize_with_threading(Threading::Funneled).expect("MPI is started once");
    let ranks = Ranks::from_mpi(&universe.world())?; // or any communicator of yours
    let volume = ranks.abort_on_failure(|| volume(&ranks));
    if ranks.rank() == 0 {
        println!("volume {volume:.6}");
    }
    Ok(())
}

fn volume(ranks: &Ranks) -> ceed_dsl::Result<f64> {
    let path = std::env::args().nth(1).expect("give a Gmsh file");
    let device = ranks.device("auto")?;
    let mesh = Mesh::read_gmsh(path)?.partition(ranks)?;
    let space = Space::new(&mesh, 3, 1)?;
    let mass = Mass { s: space.clone() }.on(&mesh.cells(), &device)?;

    let ones = Vector::from_slice(&device, &vec![1.0; space.num_dofs()])?;
    let [volume] = ranks.sum([mass.applied_to(&ones)?.sum()?])?;
    Ok(volume)
}
