//! The program of the README: Laplace's equation on a cube, or on the Gmsh file that it is given.

use ceed_dsl::prelude::*;

/// The weak form of -div(kappa grad u).
#[operator(input(u, space = s), output(v, space = s))]
fn diffusion(#[grad(u)] du: SVector<3>, #[param] kappa: f64, #[grad(v)] dv: &mut SVector<3>) {
    *dv = kappa * du;
}

fn main() -> ceed_dsl::Result<()> {
    Ranks::run(|ranks| {
        let device = ranks.device("auto")?; // HIP, else CUDA, else the CPU
        let mesh = std::env::args().nth(1).map_or_else(|| Mesh::unit_box(Topology::Hex, &[8; 3]), Mesh::read_gmsh)?;
        let space = Space::new(&mesh.partition(ranks)?, 2, 1)?; // degree 2, one component
        let stiffness = Diffusion { s: space.clone(), kappa: 1.0 }.on(&space.mesh().cells(), &device)?;
        let exact = |[x, y, z]: [f64; 3]| [x * x - y * y + z];
        let walls = Dirichlet::on(&space).fix(space.mesh().boundary(), exact).build(&device)?;
        let mut u = Vector::zeros(&device, space.num_dofs())?;
        Cg::new(&stiffness).dirichlet(&walls).solve(&u.clone(), &mut u)?;
        println!("L2 error on {device}: {:.1e}", space.l2_error(&u.to_vec()?, exact)?);
        Ok(())
    })
}
