//! Runs a level's operator on a smaller rule, where that changes it little.

use crate::solver::free_dofs::FreeDofs;
use crate::solver::multigrid::{TOLERABLE_DISTANCE, distance, gains_by_fewer_points};
use crate::{Composite, Dirichlet, Result, Vector};

/// An operator on its own rule, and on the smallest one.
pub(super) struct Rules {
    pub given: Composite,
    /// None if that would gain nothing.
    lowered: Option<Composite>,
}

/// The cheaper of the two that serves.
pub(super) struct Chosen {
    pub operator: Composite,
    pub is_lowered: bool,
    /// Known if it was compared.
    diagonal: Option<Vector>,
}

impl Rules {
    /// Collective.
    pub fn new(operator: &Composite) -> Result<Self> {
        let (points, mut lowered) = (operator.total_points()?, None);
        if gains_by_fewer_points(operator, points)? {
            let candidate = operator.with_fewer_points()?;
            lowered = (candidate.total_points()? < points).then_some(candidate);
        }
        Ok(Self { given: operator.clone(), lowered })
    }

    /// Turns to an operator with the same terms.
    pub fn follow(&mut self, next: &Composite) -> Result<()> {
        self.lowered = self.lowered.as_ref().map(|lowered| lowered.following(&self.given, next)).transpose()?;
        self.given = next.clone();
        Ok(())
    }

    /// What `derive` makes of the lowered operator, if that is near to what it makes of the given one. Collective.
    pub fn choose(&self, derive: &dyn Fn(&Composite) -> Result<Composite>, conditions: &Dirichlet) -> Result<Chosen> {
        let exact = derive(&self.given)?;
        if let Some(operator) = self.lowered.as_ref().map(derive).transpose()? {
            let (diagonal, free) = (operator.diagonal()?, FreeDofs::new(&exact, Some(conditions)));
            if distance(&operator, &diagonal, free, &|u| exact.applied_to(u))? <= TOLERABLE_DISTANCE {
                return Ok(Chosen { operator, is_lowered: true, diagonal: Some(diagonal) });
            }
        }
        Ok(Chosen { operator: exact, is_lowered: false, diagonal: None })
    }
}

impl Chosen {
    /// Collective.
    pub fn take_diagonal(&mut self) -> Result<Vector> {
        self.diagonal.take().map_or_else(|| self.operator.diagonal(), Ok)
    }
}
