//! The facet terms of the symmetric interior penalty method for `-Δu`.

use anyhow::Result;
use ceed_dsl::Region;
use ceed_dsl::prelude::*;

use crate::Wave;

#[operator(input(u, space = s), output(v, space = s))]
fn jumps<const D: usize>(
    #[interp(u)] u: f64,
    #[interp(u, outer)] u_outer: f64,
    #[grad(u)] du: SVector<D>,
    #[grad(u, outer)] du_outer: SVector<D>,
    #[normal] n: SVector<D>,
    #[size] h: f64,
    #[size(outer)] h_outer: f64,
    #[param] sigma: f64,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<D>,
) {
    let jump = u - u_outer;
    *v = sigma * 0.5 * (1.0 / h + 1.0 / h_outer) * jump - 0.5 * (du + du_outer).dot(n);
    *dv = -0.5 * jump * n;
}

/// Nitsche's terms, which hold `u` at zero.
#[operator(input(u, space = s), output(v, space = s))]
fn wall<const D: usize>(
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<D>,
    #[normal] n: SVector<D>,
    #[size] h: f64,
    #[param] sigma: f64,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<D>,
) {
    *v = sigma / h * u - du.dot(n);
    *dv = -u * n;
}

/// What they move to the right-hand side if `u` is to be a constant plus a wave.
#[operator(output(v, space = s))]
fn wall_load<const D: usize>(
    #[position] x: SVector<D>,
    #[normal] n: SVector<D>,
    #[size] h: f64,
    #[param] sigma: f64,
    #[param] wave: (SVector<D>, f64),
    #[param] shares: (f64, f64),
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<D>,
) {
    let ((k, phase), (constant, amplitude)) = (wave, shares);
    let value = constant + amplitude * (k.dot(x) + phase).sin();
    *v = sigma / h * value;
    *dv = -value * n;
}

/// The terms on a scalar space, with the penalty `4 (p + 1)² / h`.
#[derive(Clone, Copy)]
pub struct InteriorPenalty<'a, const D: usize> {
    /// It may be continuous, where only the walls' terms are needed.
    pub space: &'a Space,
    /// Where the terms run.
    pub device: &'a Device,
}

impl<const D: usize> InteriorPenalty<'_, D> {
    fn sigma(self) -> f64 {
        4.0 * (self.space.degree() + 1).pow(2) as f64
    }

    /// The terms that tie the cells together.
    pub fn between_cells(self) -> Result<Composite> {
        let jumps = Jumps::<D> { s: self.space.clone(), sigma: self.sigma() };
        Ok(jumps.on(&self.space.mesh().interior_facets(), self.device)?.into())
    }

    /// The terms that hold `u` on a part of the boundary.
    pub fn on_wall(self, wall: &Region) -> Result<Composite> {
        Ok(Wall::<D> { s: self.space.clone(), sigma: self.sigma() }.on(wall, self.device)?.into())
    }

    /// Their load, if `u` is to be `constant + amplitude × wave` there.
    pub fn wall_load(self, wall: &Region, Wave { k, phase }: Wave<D>, constant: f64, amplitude: f64) -> Result<Vector> {
        let load = WallLoad::<D> {
            s: self.space.clone(),
            sigma: self.sigma(),
            wave: (k, phase),
            shares: (constant, amplitude),
        };
        Ok(load.on(wall, self.device)?.evaluate()?)
    }
}
