//! The unknowns that a rank solves for: those that are neither fixed nor ghosts, as far as constraints and a null
//! space let them move.

use super::dirichlet::Dirichlet;
use super::null_space::NullSpace;
use super::ties::Ties;
use crate::{Device, Halo, LinearOperator, RanksError, Result, Vector};

#[derive(Clone, Copy)]
pub(super) struct FreeDofs<'a> {
    pub conditions: Option<&'a Dirichlet>,
    pub halo: Option<&'a Halo>,
    null_space: Option<&'a NullSpace>,
}

impl<'a> FreeDofs<'a> {
    pub fn new(operator: &'a dyn LinearOperator, conditions: Option<&'a Dirichlet>) -> Self {
        Self::of_halo(operator.halo(), conditions)
    }

    pub fn of_halo(halo: Option<&'a Halo>, conditions: Option<&'a Dirichlet>) -> Self {
        Self { conditions, halo, null_space: None }
    }

    /// The same, less the directions of a null space.
    pub fn without(self, null_space: Option<&'a NullSpace>) -> Self {
        Self { null_space, ..self }
    }

    pub fn remove_null_space(self, vector: &mut Vector) -> Result<()> {
        self.null_space.map_or(Ok(()), |null_space| null_space.remove_from(vector).map(drop))
    }

    /// Conditions take collective calls, so all ranks need them or none. Collective.
    pub fn check_ranks(self) -> Result<()> {
        let counts = self.sum([self.conditions.is_some(), self.conditions.is_none()].map(f64::from))?;
        if counts.contains(&0.0) { Ok(()) } else { Err(RanksError::Conditions.into()) }
    }

    pub fn ties(self) -> Option<&'a Ties> {
        self.conditions.and_then(Dirichlet::ties)
    }

    pub fn clear_fixed(self, vector: &mut Vector) -> Result<()> {
        self.conditions.map_or(Ok(()), |conditions| conditions.clear(vector))
    }

    /// Sets the fixed unknowns and the ghosts to zero.
    pub fn keep(self, vector: &mut Vector) -> Result<()> {
        self.clear_fixed(vector)?;
        self.clear_ghosts(vector)
    }

    /// Makes a step that is zero at the fixed unknowns keep to the constraints too, and off the null space.
    pub fn project_step(self, step: &mut Vector) -> Result<()> {
        self.ties().map_or(Ok(()), |ties| ties.project_step(step))?;
        self.remove_null_space(step)
    }

    /// The transpose of that.
    pub fn project_residual(self, residual: &mut Vector) -> Result<()> {
        self.remove_null_space(residual)?;
        self.ties().map_or(Ok(()), |ties| ties.project_residual(residual))
    }

    /// Makes a preconditioner's result a step that keeps to the conditions.
    pub fn constrain_step(self, step: &mut Vector) -> Result<()> {
        self.clear_fixed(step)?;
        self.project_step(step)
    }

    /// The transpose of that, for what an operator makes of a step.
    pub fn constrain_result(self, result: &mut Vector) -> Result<()> {
        self.clear_fixed(result)?;
        self.project_residual(result)
    }

    /// Leaves of a whole residual what this rank's free unknowns must balance.
    pub fn remove_reactions(self, residual: &mut Vector) -> Result<()> {
        self.conditions.map_or(Ok(()), |conditions| conditions.remove_reactions(residual))?;
        self.clear_ghosts(residual)?;
        // One projection leaves the rounding errors of a large part along the null space.
        (0..2).filter(|_| self.null_space.is_some()).try_for_each(|_| self.project_residual(residual))
    }

    pub fn impose(self, vector: &mut Vector) -> Result<()> {
        self.conditions.map_or(Ok(()), |conditions| conditions.impose(vector))?;
        if self.null_space.is_some() {
            // Those of a start may hold anything.
            self.clear_ghosts(vector)?;
        }
        self.remove_null_space(vector)
    }

    pub fn clear_ghosts(self, vector: &mut Vector) -> Result<()> {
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

    /// The norm of a solution, with its fixed values and without its ghosts.
    pub fn solution_norm(self, x: &Vector) -> Result<f64> {
        let mut owned = x.clone();
        self.clear_ghosts(&mut owned)?;
        self.norm(&owned)
    }

    /// Random numbers between -0.5 and 0.5 at the free unknowns, and zero at the others.
    pub fn noise(self, device: &Device, len: usize) -> Result<Vector> {
        let mut noise = Vector::noise(device, len, -0.5)?;
        self.keep(&mut noise)?;
        Ok(noise)
    }
}
