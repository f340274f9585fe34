//! Stokes' equations, nearly incompressible elasticity and Darcy's equations, by GMRES with a block preconditioner.

#[expect(dead_code, reason = "the cases take only its spaces and its system")]
#[path = "../darcy.rs"]
mod darcy;

use anyhow::{Result, ensure};
use ceed_dsl::Topology::{Hex, Quad, Tet, Triangle};
use ceed_dsl::prelude::*;
use ceed_dsl::{BlockPreconditioner, Chebyshev, NullSpace};

use crate::frame::{Case, Frame, System};

#[rustfmt::skip]
pub const CASES: &[Case] = &[
    Case { name: "stokes-hex", about: "an enclosed Stokes flow, by Taylor-Hood elements on distorted hexahedra", run: |f| stokes::<3>(f, Hex) },
    Case { name: "stokes-tet", about: "the same on tetrahedra", run: |f| stokes::<3>(f, Tet) },
    Case { name: "stokes-quad", about: "the same on quadrilaterals", run: |f| stokes::<2>(f, Quad) },
    Case { name: "stokes-triangle", about: "the same on triangles", run: |f| stokes::<2>(f, Triangle) },
    Case { name: "rubber-hex", about: "mixed elasticity at ν = 0.4999: a distorted box of hexahedra, clamped on one side", run: |f| rubber::<3>(f, Hex) },
    Case { name: "rubber-tet", about: "the same on tetrahedra", run: |f| rubber::<3>(f, Tet) },
    Case { name: "rubber-quad", about: "the same on quadrilaterals", run: |f| rubber::<2>(f, Quad) },
    Case { name: "rubber-triangle", about: "the same on triangles", run: |f| rubber::<2>(f, Triangle) },
    Case { name: "darcy-hex", about: "the problem of the darcy program, on distorted hexahedra", run: |f| porous::<3>(f, Hex) },
    Case { name: "darcy-tet", about: "the same on tetrahedra", run: |f| porous::<3>(f, Tet) },
    Case { name: "darcy-quad", about: "the same on quadrilaterals", run: |f| porous::<2>(f, Quad) },
    Case { name: "darcy-triangle", about: "the same on triangles", run: |f| porous::<2>(f, Triangle) },
];

const DOFS: usize = 4_000_000;
/// No case restarts within its limit of iterations.
const RESTART: usize = 100;

/// `-div(2 μ ε(u)) + ∇p = f` and `div u + compliance p = 0`, where the compliance is `1 / λ`.
#[operator(input(u, space = vector), input(p, space = pressure), output(v, space = vector), output(q, space = pressure))]
fn mixed<const D: usize>(
    #[grad(u)] du: SMatrix<D, D>,
    #[interp(p)] p: f64,
    #[param] mu: f64,
    #[param] compliance: f64,
    #[grad(v)] stress: &mut SMatrix<D, D>,
    #[interp(q)] q: &mut f64,
) {
    *stress = mu * (du + du.transpose()) - p * SMatrix::identity();
    *q = -du.trace() - compliance * p;
}

/// With no slip on any side it is within a factor of 2 of the viscous block, and its multigrid needs no rotations.
#[operator(input(u, space = vector), output(v, space = vector))]
fn laplacian<const D: usize>(#[grad(u)] du: SMatrix<D, D>, #[param] mu: f64, #[grad(v)] dv: &mut SMatrix<D, D>) {
    *dv = 2.0 * mu * du;
}

#[operator(input(p, space = pressure), output(q, space = pressure))]
fn mass(#[interp(p)] p: f64, #[param] scale: f64, #[interp(q)] q: &mut f64) {
    *q = scale * p;
}

/// It is no gradient, so it stirs a fluid.
#[operator(output(v, space = vector))]
fn force<const D: usize>(#[position] x: SVector<D>, #[interp(v)] v: &mut SVector<D>) {
    for k in 0..D {
        v[k] = (3.0 * x[(k + 1) % D] + x[k]).cos();
    }
}

/// Viscosity 1, and no slip on any side.
fn stokes<const D: usize>(frame: &Frame<'_>, topology: Topology) -> Result<()> {
    let spaces @ [velocity, pressure] = &taylor_hood::<D>(frame, topology)?;
    let walls = Dirichlet::on(velocity).fix(velocity.mesh().boundary(), |_| [0.0; D]).build(frame.device())?;
    // In 2D the iterations on the viscous block grow with the mesh. In 3D they hardly do, and are fewer.
    let laplacian = Laplacian::<2> { vector: velocity.clone(), mu: 1.0 };
    let laplacian = (D == 2).then(|| laplacian.on(&velocity.mesh().cells(), frame.device())).transpose()?;
    let constants = NullSpace::constants(pressure, frame.device())?;
    time_mixed::<D>(frame, spaces, [1.0, 0.0], &walls, Some(&constants), laplacian.as_deref())
}

/// Young's modulus 1.
fn rubber<const D: usize>(frame: &Frame<'_>, topology: Topology) -> Result<()> {
    const NU: f64 = 0.4999;
    let spaces = taylor_hood::<D>(frame, topology)?;
    let clamp = Dirichlet::on(&spaces[0]).fix("x0", |_| [0.0; D]).build(frame.device())?;
    time_mixed::<D>(frame, &spaces, [0.5 / (1.0 + NU), (1.0 + NU) * (1.0 - 2.0 * NU) / NU], &clamp, None, None)
}

fn taylor_hood<const D: usize>(frame: &Frame<'_>, topology: Topology) -> Result<[Space; 2]> {
    let degree = frame.degree_or(2);
    ensure!(degree >= 2, "Taylor-Hood elements start at degree 2");
    let mesh = frame.distorted_box(topology, degree, frame.dofs_or(DOFS) / D)?;
    Ok(Space::joined([Space::new(&mesh, degree, D)?, Space::new(&mesh, degree - 1, 1)?])?)
}

/// Multigrid takes `simpler` in place of the system, if there is one.
fn time_mixed<const D: usize>(
    frame: &Frame<'_>,
    [vector, pressure]: &[Space; 2],
    [mu, compliance]: [f64; 2],
    conditions: &Dirichlet,
    null_space: Option<&NullSpace>,
    simpler: Option<&Composite>,
) -> Result<()> {
    let (cells, device) = (vector.mesh().cells(), frame.device());
    let system =
        Mixed::<D> { vector: vector.clone(), pressure: pressure.clone(), mu, compliance }.on(&cells, device)?;
    let load = Force::<D> { vector: vector.clone() }.on(&cells, device)?.evaluate()?;
    time_gmres(frame, System { operator: &system, conditions, rhs: &load }, null_space, &|| {
        let mass = Mass { pressure: pressure.clone(), scale: 0.5 / mu + compliance }.on(&cells, device)?;
        BlockPreconditioner::triangular(&system, conditions)
            .block_of(simpler.unwrap_or(&system), vector.range(), |stiffness, walls| frame.multigrid(stiffness, walls))
            .block_of(mass, pressure.range(), |mass, _| {
                Chebyshev::new(mass.clone(), Jacobi::new(mass.diagonal()?)?, None)
            })
            .build()
    })
}

fn porous<const D: usize>(frame: &Frame<'_>, topology: Topology) -> Result<()> {
    let (degree, device) = (frame.degree_or(2), frame.device());
    // A cube that is cut into simplices has that many times the unknowns, or somewhat fewer.
    let at_node = (D + 1) * if topology.is_tensor() { 1 } else { D };
    let spaces = darcy::spaces(&frame.distorted_box(topology, degree, frame.dofs_or(DOFS) / at_node)?, degree)?;
    let (system, load) = darcy::system_and_load(&spaces, device)?;
    let none = Dirichlet::zero(device, load.len(), &[])?;
    time_gmres(frame, System { operator: &system, conditions: &none, rhs: &load }, None, &|| {
        BlockPreconditioner::mixed_poisson(&system, None, spaces[0].range(), spaces[1].range())
    })
}

fn time_gmres(
    frame: &Frame<'_>,
    system: System<'_>,
    null_space: Option<&NullSpace>,
    set_up: &dyn Fn() -> ceed_dsl::Result<BlockPreconditioner>,
) -> Result<()> {
    let gmres = Gmres::new(system.operator).dirichlet(system.conditions).null_space(null_space);
    let gmres = gmres.tolerance(frame.tolerance()).restart(RESTART);
    frame.time(system, || Ok(set_up()?), |blocks, x| gmres.preconditioner(blocks).solve(system.rhs, x))
}
