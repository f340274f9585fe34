//! The unknowns that a rank solves for: those that are neither fixed nor ghosts.

use super::{Dirichlet, finite, residual};
use crate::{Halo, LinearOperator, RanksError, Result, Vector};

#[derive(Clone, Copy)]
pub(super) struct Free<'a> {
    pub conditions: Option<&'a Dirichlet>,
    pub halo: Option<&'a Halo>,
}

impl<'a> Free<'a> {
    pub fn new(operator: &'a dyn LinearOperator, conditions: Option<&'a Dirichlet>) -> Self {
        Self { conditions, halo: operator.halo() }
    }

    /// Conditions take collective calls, so all ranks need them or none. Collective.
    pub fn check_ranks(self) -> Result<()> {
        let counts = self.sum([self.conditions.is_some(), self.conditions.is_none()].map(f64::from))?;
        if counts.contains(&0.0) { Ok(()) } else { Err(RanksError::Conditions.into()) }
    }

    /// For an operator's result, whose ghosts are zero already.
    pub fn clear_fixed(self, vector: &mut Vector) -> Result<()> {
        self.conditions.map_or(Ok(()), |conditions| conditions.clear(vector))
    }

    /// Sets all other entries to zero.
    pub fn keep(self, vector: &mut Vector) -> Result<()> {
        self.clear_fixed(vector)?;
        self.halo.map_or(Ok(()), |halo| halo.clear_ghosts(vector))
    }

    pub fn update_ghosts(self, vector: &mut Vector) -> Result<()> {
        self.halo.map_or(Ok(()), |halo| halo.update_ghosts(vector))
    }

    /// Over all ranks.
    pub fn sum<const N: usize>(self, own: [f64; N]) -> Result<[f64; N]> {
        self.halo.map_or(Ok(own), |halo| halo.ranks().sum(own))
    }

    pub fn dot(self, a: &Vector, b: &Vector) -> Result<f64> {
        self.sum([a.dot(b)?]).map(|[dot]| dot)
    }

    pub fn norm(self, vector: &Vector) -> Result<f64> {
        let own = vector.norm()?;
        if self.halo.is_none() {
            return Ok(own);
        }
        // Of these sums, one neither overflows nor underflows.
        let scales = [1.0, 2f64.powi(-600), 2f64.powi(600)];
        let norms = self.sum(scales.map(|scale| (scale * own).powi(2)))?.map(f64::sqrt);
        Ok(match norms[0] {
            f64::INFINITY => norms[1] / scales[1],
            ..1e-140 => norms[2] / scales[2],
            norm => norm,
        })
    }

    /// `rhs - operator x`
    pub fn residual(self, operator: &dyn LinearOperator, rhs: &Vector, x: &Vector) -> Result<Vector> {
        let mut r = residual(operator, rhs, x)?;
        self.keep(&mut r)?;
        Ok(r)
    }

    /// Puts the fixed values in `x`, and returns the norm that residuals are relative to.
    pub fn start(self, operator: &dyn LinearOperator, rhs: &Vector, x: &mut Vector) -> Result<f64> {
        self.check_ranks()?;
        let mut lifted = self.conditions.map_or(Ok(rhs.clone()), |conditions| conditions.lift(operator, rhs))?;
        self.halo.map_or(Ok(()), |halo| halo.clear_ghosts(&mut lifted))?;
        let rhs_norm = finite("the right-hand side", self.norm(&lifted)?, 0)?;
        if rhs_norm == 0.0 {
            x.fill(0.0)?;
        }
        self.conditions.map_or(Ok(()), |conditions| conditions.impose(x))?;
        Ok(rhs_norm)
    }
}
