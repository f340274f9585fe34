//! The null space of a singular operator, as the user declares it.
//!
//! To the solvers it is the constraints `v · x = 0`, so they solve `A x + Σ λ v = b`, and `free_dofs` removes the vectors
//! from each step and each residual. The result solves `A x = b` if the multipliers `λ` vanish, which is checked last.

use std::fmt;
use std::sync::Arc;

use super::checks::check_part;
use super::dirichlet::Dirichlet;
use super::free_dofs::FreeDofs;
use crate::{Halo, LinearOperator, Result, SolverError, Vector};

/// A share of a vector that is below this may be rounding.
const NEGLIGIBLE: f64 = 1e-8;
/// If an operator is not symmetric, the multipliers are off by some multiple of the residual.
const MULTIPLIER_SLACK: f64 = 10.0;
/// The ranks sum this many products in one message, which is enough for a rigid body.
const BATCH: usize = 6;

/// Vectors that a singular operator takes to zero, for a solver's [`null_space`](crate::Cg::null_space). Clones are cheap.
///
/// The solution is then orthogonal to them. A load that no solution can balance is an error, unless they are
/// [removed from it](Self::removed_from_load). [`constants`](Self::constants) and
/// [`rigid_body_modes`](Self::rigid_body_modes) make the usual ones.
///
/// ```
/// # use ceed_dsl::prelude::*;
/// # use ceed_dsl::NullSpace;
/// # fn solve(laplacian: &Composite, space: &Space, rhs: &Vector, x: &mut Vector) -> ceed_dsl::Result<()> {
/// let constants = NullSpace::constants(space, laplacian.device())?;
/// Cg::new(laplacian).null_space(&constants).solve(rhs, x)?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct NullSpace {
    /// Orthonormal, and zero at the ghosts.
    basis: Arc<[Vector]>,
    halo: Option<Halo>,
    imbalance: Imbalance,
}

/// What becomes of the part of a load that no solution balances.
#[derive(Clone, Copy, PartialEq)]
enum Imbalance {
    Refused,
    Removed,
    /// An outer solver judges the result.
    Unchecked,
}

impl NullSpace {
    /// The span of independent `vectors`, which are spread over ranks as `halo` says, if there is one. Collective.
    pub fn new<'a>(vectors: &[Vector], halo: impl Into<Option<&'a Halo>>) -> Result<Self> {
        Self::of(vectors, halo.into())
    }

    fn of(vectors: &[Vector], halo: Option<&Halo>) -> Result<Self> {
        let (free, mut basis) = (FreeDofs::of_halo(halo, None), Vec::new());
        for (number, vector) in vectors.iter().enumerate() {
            let mut vector = vector.duplicate()?;
            free.clear_ghosts(&mut vector)?;
            let length = free.norm(&vector)?;
            if !length.is_finite() {
                return refusal(format!("vector {number} holds NaN or an infinity"));
            }
            (0..2).try_for_each(|_| remove(&basis, free, &mut vector).map(drop))?;
            let rest = free.norm(&vector)?;
            if rest <= negligible(&vector) * length {
                return refusal(format!("vector {number} is zero, or a combination of those before it"));
            }
            vector.scale(1.0 / rest)?;
            basis.push(vector);
        }
        Ok(Self { basis: basis.into(), halo: halo.cloned(), imbalance: Imbalance::Refused })
    }

    /// The span of both, such as the constants of two joined spaces. Collective.
    pub fn union(&self, other: &Self) -> Result<Self> {
        let both = Self::of(&[&*self.basis, &*other.basis].concat(), self.halo.as_ref().or(other.halo.as_ref()))?;
        Ok(if self.imbalance == other.imbalance { Self { imbalance: self.imbalance, ..both } } else { both })
    }

    /// Has the solvers take from the load the combination of these vectors that makes it solvable, however large that
    /// is. Use it where quadrature or interpolated boundary values spoil the balance.
    #[must_use]
    pub fn removed_from_load(self) -> Self {
        Self { imbalance: Imbalance::Removed, ..self }
    }

    /// An orthonormal basis, which is zero at the ghosts.
    pub fn vectors(&self) -> &[Vector] {
        &self.basis
    }

    /// The same for the steps of an outer solver, whose loads need not be balanced.
    pub(super) fn unchecked(&self) -> Self {
        Self { imbalance: Imbalance::Unchecked, ..self.clone() }
    }

    /// Makes `vector` orthogonal to the null space. Returns the length of what that takes away. Collective.
    pub(super) fn remove_from(&self, vector: &mut Vector) -> Result<f64> {
        remove(&self.basis, FreeDofs::of_halo(self.halo.as_ref(), None), vector)
    }

    /// Fails unless the vectors go with the operator, and keep to the conditions. Collective.
    pub(super) fn check(&self, operator: &dyn LinearOperator, conditions: Option<&Dirichlet>) -> Result<()> {
        let [own, used] = [self.halo.as_ref(), operator.halo()].map(|halo| halo.map_or(1, |halo| halo.ranks().size()));
        if own != used {
            return refusal(format!("it is for {own} rank(s) and the operator for {used}; make it with their halo"));
        }
        let free = FreeDofs::new(operator, conditions);
        for (number, vector) in self.basis.iter().enumerate() {
            check_part(operator, "the null space", vector.device(), vector.len())?;
            let mut allowed = vector.clone();
            free.constrain_step(&mut allowed)?;
            allowed.axpy(-1.0, vector)?;
            free.clear_ghosts(&mut allowed)?;
            if free.norm(&allowed)? > negligible(vector) {
                return refusal(format!(
                    "vector {number} moves a fixed unknown or breaks a constraint; declare only what the conditions \
                     leave free"
                ));
            }
        }
        Ok(())
    }

    /// Judges the whole `residual` of a solution. `accepted` is a norm that its part off the null space was allowed to
    /// have, and `load` is the one that tolerances are a share of. Collective.
    pub(super) fn check_balance(
        &self,
        mut residual: Vector,
        [accepted, load]: [f64; 2],
        operator: &dyn LinearOperator,
        conditions: Option<&Dirichlet>,
    ) -> Result<()> {
        let free = FreeDofs::new(operator, conditions);
        free.remove_reactions(&mut residual)?;
        let imbalance = self.remove_from(&mut residual)?;
        if self.imbalance == Imbalance::Unchecked || imbalance <= MULTIPLIER_SLACK * accepted {
            return Ok(());
        }
        for (number, vector) in self.basis.iter().enumerate() {
            let result_of = |vector: &Vector, result: &mut Vector| {
                operator.apply(vector, result)?;
                free.remove_reactions(result)?;
                free.norm(result)
            };
            // Random factors show the size of the terms that should cancel.
            let mut rough = Vector::zeros(vector.device(), vector.len())?;
            rough.set_product(vector, &Vector::noise(vector.device(), vector.len(), 0.0)?)?;
            let (left, terms) = (result_of(vector, &mut residual)?, result_of(&rough, &mut residual)?);
            if left > negligible(vector) * terms {
                return refusal(format!(
                    "the operator does not take vector {number} to zero, but to {:.1e} of what it makes of a rough one",
                    left / terms
                ));
            }
        }
        let share = imbalance / imbalance.hypot(load);
        if self.imbalance == Imbalance::Refused {
            return Err(SolverError::Unbalanced { share }.into());
        }
        log::debug!("removed {share:.1e} of the load, which lies outside the operator's range");
        Ok(())
    }
}

/// Returns the length of the part along the orthonormal `basis`.
fn remove(basis: &[Vector], free: FreeDofs, vector: &mut Vector) -> Result<f64> {
    let mut length = 0.0_f64;
    for batch in basis.chunks(BATCH) {
        let mut products = [0.0; BATCH];
        for (product, direction) in products.iter_mut().zip(batch) {
            *product = direction.dot(vector)?;
        }
        for (product, direction) in free.sum(products)?.into_iter().zip(batch) {
            vector.axpy(-product, direction)?;
            length = length.hypot(product);
        }
    }
    Ok(length)
}

fn negligible(vector: &Vector) -> f64 {
    vector.precision().choose(NEGLIGIBLE.sqrt(), NEGLIGIBLE)
}

fn refusal<T>(cause: String) -> Result<T> {
    Err(SolverError::NullSpace { cause }.into())
}

impl fmt::Debug for NullSpace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NullSpace({} vectors)", self.basis.len())
    }
}
