//! The mixed problems that the tests of blocks and null spaces share.

use std::fmt::Debug;

use ceed_dsl::prelude::*;
use ceed_dsl::{BlockBuilder, BlockPreconditioner, Result};

/// Symmetric for a `sign` of 1.
#[operator(input(u, space = velocity), input(p, space = pressure), output(v, space = velocity), output(q, space = pressure))]
pub fn stokes(
    #[grad(u)] du: SMatrix<2, 2>,
    #[interp(p)] p: f64,
    #[param] viscosity: f64,
    #[param] compliance: f64,
    #[param] sign: f64,
    #[grad(v)] dv: &mut SMatrix<2, 2>,
    #[interp(q)] q: &mut f64,
) {
    *dv = viscosity * (du + du.transpose()) - p * SMatrix::identity();
    *q = -sign * (du.trace() + compliance * p);
}

#[operator(input(u, space = velocity), input(p, space = pressure), output(v, space = velocity), output(q, space = pressure))]
pub fn navier_stokes(
    #[interp(u)] u: SVector<2>,
    #[grad(u)] du: SMatrix<2, 2>,
    #[interp(p)] p: f64,
    #[param] leak: f64,
    #[interp(v)] v: &mut SVector<2>,
    #[grad(v)] dv: &mut SMatrix<2, 2>,
    #[interp(q)] q: &mut f64,
) {
    *v = 10.0 * du * u;
    *dv = du + du.transpose() - p * SMatrix::identity();
    *q = leak - du.trace();
}

/// `-diffusion Δu + speed ∂u/∂x + mass u`, from one scalar space to another.
#[operator(input(u, space = from), output(v, space = to))]
pub fn transport(
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<2>,
    #[param] factors: [f64; 3],
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<2>,
) {
    *dv = factors[0] * du;
    *v = factors[1] * du[0] + factors[2] * u;
}

pub fn scalar(space: &Space, factors: [f64; 3], device: &Device) -> Result<Composite> {
    Ok(Transport { from: space.clone(), to: space.clone(), factors }.on(&space.mesh().cells(), device)?.into())
}

/// The unit square with distorted cells.
pub fn square(topology: Topology, cells: usize) -> Result<Mesh> {
    Mesh::distorted_box(topology, 1, (cells + 1).pow(2))
}

/// Rank 1 gets no cells, and ranks 0 and 2 take turns.
pub fn with_empty_rank(mesh: &Mesh, ranks: &Ranks) -> Result<Mesh> {
    mesh.part(ranks, &(0..mesh.num_cells()).map(|cell| 2 * (cell / 7 % 2)).collect::<Vec<_>>())
}

/// Taylor-Hood elements.
pub struct Flow {
    pub velocity: Space,
    pub pressure: Space,
    pub device: Device,
}

impl Flow {
    pub fn new(mesh: &Mesh, device: &Device) -> Result<Self> {
        let [velocity, pressure] = Space::joined([Space::new(mesh, 2, 2)?, Space::new(mesh, 1, 1)?])?;
        Ok(Self { velocity, pressure, device: device.clone() })
    }

    pub fn stokes(&self, viscosity: f64, compliance: f64, sign: f64) -> Result<Composite> {
        let (velocity, pressure) = (self.velocity.clone(), self.pressure.clone());
        let stokes = Stokes { velocity, pressure, viscosity, compliance, sign };
        Ok(stokes.on(&self.velocity.mesh().cells(), &self.device)?.into())
    }

    pub fn navier_stokes(&self, leak: f64) -> Result<Composite> {
        let equations = NavierStokes { velocity: self.velocity.clone(), pressure: self.pressure.clone(), leak };
        Ok(equations.on(&self.velocity.mesh().cells(), &self.device)?.into())
    }

    pub fn mass(&self, scale: f64) -> Result<Composite> {
        scalar(&self.pressure, [0.0, 0.0, scale], &self.device)
    }

    /// A flow that enters at `x = 0`, and leaves freely at `x = 1`.
    pub fn channel(&self) -> Result<Dirichlet> {
        let walls = Dirichlet::on(&self.velocity).fix("y0", |_| [0.0; 2]).fix("y1", |_| [0.0; 2]);
        walls.fix("x0", |[_, y, _]| [y * (1.0 - y), 0.0]).build(&self.device)
    }

    /// A flow that the lid drives.
    pub fn cavity(&self) -> Result<Dirichlet> {
        let walls = Dirichlet::on(&self.velocity).fix(self.velocity.mesh().boundary(), |_| [0.0; 2]);
        walls.fix("y1", |[x, ..]| [4.0 * x * (1.0 - x), 0.0]).build(&self.device)
    }

    /// Multigrid for the velocity, and Jacobi for the pressure's mass times `scale`.
    pub fn finish(&self, blocks: BlockBuilder<'_>, scale: f64) -> Result<BlockPreconditioner> {
        blocks
            .block(self.velocity.range(), |viscous, walls| Multigrid::new(viscous, walls))
            .block_of(self.mass(scale)?, self.pressure.range(), |mass, _| Jacobi::new(mass.diagonal()?))
            .build()
    }

    pub fn zeros(&self) -> Result<Vector> {
        Vector::zeros(&self.device, self.velocity.num_dofs())
    }

    /// Smooth in both spaces.
    pub fn wave(&self) -> Result<Vector> {
        let mut both = self.velocity.interpolate(|[x, y, _]| [(3.0 * x + y).sin(), (x * y).exp()])?;
        let pressure = self.pressure.interpolate(|[x, y, _]| [(2.0 * x - y).cos()])?;
        both.iter_mut().zip(pressure).for_each(|(sum, p)| *sum += p);
        Vector::from_slice(&self.device, &both)
    }
}

/// `‖b - A x‖` over the free unknowns of all ranks, as a share of that at the conditions' values alone.
pub fn true_residual(a: &Composite, conditions: &Dirichlet, b: &Vector, x: &Vector) -> Result<f64> {
    let mut imposed = x.clone();
    conditions.impose(&mut imposed)?;
    let (mut fixed, mut residual) = (Vector::zeros(x.device(), x.len())?, b.clone());
    conditions.impose(&mut fixed)?;
    imposed.axpy(-1.0, &fixed)?;
    residual.axpy(-1.0, &a.applied_to(&imposed)?)?;
    Ok(norm(a, conditions.lift(a, &residual)?)? / norm(a, conditions.lift(a, b)?)?)
}

/// Over the owned entries of all ranks.
pub fn norm(a: &dyn LinearOperator, mut vector: Vector) -> Result<f64> {
    let Some(halo) = a.halo() else {
        return vector.norm();
    };
    halo.clear_ghosts(&mut vector)?;
    Ok(halo.ranks().sum([vector.dot(&vector)?])?[0].sqrt())
}

#[track_caller]
pub fn assert_close(got: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(got.len(), expected.len());
    for (n, (got, expected)) in got.iter().zip(expected).enumerate() {
        assert!((got - expected).abs() <= tolerance, "entry {n} is {got:e}, not {expected:e}");
    }
}

#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T>, words: &str) {
    let message = result.expect_err(words).to_string();
    assert!(message.contains(words), "{message}");
}
