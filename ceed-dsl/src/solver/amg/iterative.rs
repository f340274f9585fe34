//! What stands in for the levels on several ranks: a rough solve by Jacobi-CG.

use super::Problem;
use crate::solver::free_dofs::FreeDofs;
use crate::{Cg, Jacobi, Result, Vector};

/// The smoothers of the levels above leave more error than this behind.
const TOLERANCE: f64 = 1e-2;

pub(super) struct Iterative(Jacobi);

impl Iterative {
    pub fn new(problem: &Problem) -> Result<Self> {
        Jacobi::new(problem.matrix.diagonal()?).map(Self)
    }

    pub fn apply(&self, problem: &Problem, rhs: &Vector, x: &mut Vector) -> Result<()> {
        let (conditions, mut rhs) = (problem.conditions.as_ref(), rhs.clone());
        let free = FreeDofs::new(&problem.matrix, conditions);
        free.remove_reactions(&mut rhs)?;
        let cg = Cg::new(&problem.matrix).jacobi(&self.0).tolerance(TOLERANCE);
        conditions.into_iter().fold(cg, Cg::dirichlet).approximate(&rhs, x)?;
        free.keep(x)
    }
}
