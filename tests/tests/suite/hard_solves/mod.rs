//! Solves that are singular, badly scaled, badly started or hopeless, judged by their true residuals.

mod conditions;
mod krylov;
mod newton;
mod preconditioners;

use std::fmt::Debug;

use ceed_dsl::Result;
use ceed_dsl::prelude::*;

const SIDES: [&str; 4] = ["x0", "x1", "y0", "y1"];

/// `-div(k grad u) + wind · grad u + mass u`, where `k` is `stiff` in some inclusions and `soft` around them.
#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
fn transport(
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<2>,
    #[interp(x)] x: SVector<2>,
    #[param] k: (f64, f64),
    #[param] wind: SVector<2>,
    #[param] mass: f64,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<2>,
) {
    let (soft, stiff) = k;
    *v = wind.dot(du) + mass * u;
    *dv = if (11.0 * x[0]).sin() * (11.0 * x[1]).sin() > 0.3 { stiff * du } else { soft * du };
}

/// A scalar space on the unit square.
struct Square {
    device: Device,
    space: Space,
}

impl Square {
    fn new(device: &Device, cells: usize, degree: usize) -> Result<Self> {
        Self::on(&Ranks::default(), device, cells, degree)
    }

    fn on(ranks: &Ranks, device: &Device, cells: usize, degree: usize) -> Result<Self> {
        Self::of(&Mesh::unit_box_on(ranks, Topology::Quad, &[cells; 2])?, device, degree)
    }

    fn of(mesh: &Mesh, device: &Device, degree: usize) -> Result<Self> {
        Ok(Self { device: device.clone(), space: Space::new(mesh, degree, 1)? })
    }

    fn coordinates(&self) -> Result<Vector> {
        Vector::from_slice(&self.device, self.space.mesh().coordinates())
    }

    fn operator(&self, k: (f64, f64), wind: [f64; 2], mass: f64) -> Result<Composite> {
        let Elements { dofs, shape, nodes, map, .. } = self.space.cells()?;
        let local = Transport { dofs, shape, nodes, map, x: self.coordinates()?, k, wind: SVector::new(wind), mass };
        Composite::from(local.build(&self.device)?).distributed(self.space.halo())
    }

    fn diffusion(&self, contrast: f64) -> Result<Composite> {
        self.operator((1.0, contrast), [0.0; 2], 0.0)
    }

    fn field(&self, f: impl Fn(f64, f64) -> f64) -> Result<Vector> {
        Vector::from_slice(&self.device, &self.space.interpolate(|[x, y, _]| [f(x, y)])?)
    }

    fn zeros(&self) -> Result<Vector> {
        self.field(|_, _| 0.0)
    }

    fn load(&self, f: impl Fn(f64, f64) -> f64) -> Result<Vector> {
        self.operator((0.0, 0.0), [0.0; 2], 1.0)?.applied_to(&self.field(f)?)
    }

    /// The unknowns on some sides, and the conditions that hold them at `value`.
    fn fix(&self, sides: &[&str], value: f64) -> Result<(Vec<usize>, Dirichlet)> {
        let mut fixed = Vec::new();
        for side in sides {
            fixed.extend(self.space.dofs_on(&self.space.mesh().boundary_group(side)?)?);
        }
        let conditions = Dirichlet::new(&self.device, self.space.num_dofs(), &fixed, &vec![value; fixed.len()])?;
        Ok((fixed, conditions))
    }

    /// `‖b - A u‖ / ‖b‖` over the free unknowns of all ranks, summed on the host.
    fn true_residual(&self, a: &Composite, b: &Vector, u: &Vector, fixed: &[usize]) -> Result<f64> {
        let mut residual = a.applied_to(u)?;
        residual.axpy(-1.0, b)?;
        let squares = [free_norm(&residual, fixed)?, free_norm(b, fixed)?].map(|norm| norm * norm);
        let [residual, load] = self.space.halo().ranks().sum(squares)?;
        Ok((residual / load).sqrt())
    }
}

fn free_norm(vector: &Vector, fixed: &[usize]) -> Result<f64> {
    let mut values = vector.to_vec()?;
    fixed.iter().for_each(|&dof| values[dof] = 0.0);
    Ok(values.into_iter().fold(0.0, f64::hypot))
}

#[track_caller]
pub fn assert_fails_with<T: Debug>(result: Result<T>, words: &str) {
    let message = result.expect_err(words).to_string();
    assert!(message.contains(words), "{message}");
}
