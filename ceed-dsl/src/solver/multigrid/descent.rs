//! Chooses each level's space and rule.

use super::checks::distance;
use crate::operator::{Coarsening, Rules};
use crate::solver::amg::Amg;
use crate::solver::dirichlet::Dirichlet;
use crate::solver::free_dofs::FreeDofs;
use crate::{Composite, DeviceKind, Halo, LinearOperator, Ranks, Result, SparseMatrix, Transfer, Vector, memory};

/// The greatest [`distance`] at which a cheaper operator stands in for the exact one. A coefficient that varies much
/// within cells exceeds it.
pub(in crate::solver) const TOLERABLE_DISTANCE: f64 = 0.25;

/// A smaller share of stretched cells leaves only some small eigenvalues, which CG removes.
const FEW_CELLS: f64 = 0.005;

/// A level's equations.
#[derive(Clone)]
pub(super) struct System {
    pub operator: Composite,
    /// Homogeneous.
    pub conditions: Option<Dirichlet>,
    /// Whether the operator differs from the one that it stands for, by its rule or by the terms that it has.
    is_approximate: bool,
    /// The operator's, from when it was last compared.
    diagonal: Option<Vector>,
}

/// The level below another.
pub(super) struct Descent {
    pub system: System,
    /// None if it has the same unknowns.
    pub transfer: Option<Transfer>,
    /// Whether it has all functions of the level above, which then needs no smoothing.
    pub has_same_space: bool,
    /// Whether it is the last level, and stands for the low-order-refined matrix of its system.
    pub is_refined: bool,
}

impl System {
    /// The finest level, on a smaller rule if that is nearly the same operator. Collective.
    pub fn finest(operator: &Composite, conditions: Option<Dirichlet>) -> Result<Self> {
        let exact = Self { operator: operator.clone(), conditions, is_approximate: false, diagonal: None };
        let points = operator.total_points()?;
        if exact.changes_nodes()? || !gains_by_fewer_points(operator, points)? {
            return Ok(exact);
        }
        let mut lowered = exact.with(operator.with_fewer_points()?, operator.varies_within_cells()?);
        let serves = lowered.operator.total_points()? < points && lowered.is_near(&|u| operator.applied_to(u))?;
        Ok(if serves { lowered } else { exact })
    }

    fn with(&self, operator: Composite, is_approximate: bool) -> Self {
        Self { operator, conditions: self.conditions.clone(), is_approximate, diagonal: None }
    }

    /// The finest level with the `operator` that it stands for.
    #[cfg(feature = "faer")]
    pub fn exact(&self, operator: &Composite) -> Self {
        self.with(operator.clone(), false)
    }

    /// The steps of smoothing that solve fastest. Collective.
    pub fn smoothing(&self) -> Result<usize> {
        // Two would save a tenth of a plain solve at low degree, but add iterations to a costlier outer solver.
        const LEAST: usize = 3;
        // Jacobi smooths the worse the higher the degree, most of all on tetrahedra and beside their penalty.
        self.operator.greatest_of_elements(&|topology, degree, reads_neighbours| match topology.dim() == 3
            && !topology.is_tensor()
        {
            false => (1 + degree / 2).max(LEAST),
            true => degree.max(if reads_neighbours { 5 } else { LEAST }),
        })
    }

    pub fn free(&self) -> FreeDofs<'_> {
        FreeDofs::new(&self.operator, self.conditions.as_ref())
    }

    /// The operator's, from its `matrix` if there is one. Collective.
    pub fn take_diagonal(&mut self, matrix: Option<&SparseMatrix>) -> Result<Vector> {
        match (self.diagonal.take(), matrix) {
            (Some(known), _) => Ok(known),
            (None, Some(matrix)) => matrix.diagonal(),
            (None, None) => self.operator.diagonal(),
        }
    }

    /// The same level for the `next` operator, where it was made for the `original`.
    pub fn following(&self, original: &Composite, next: &Composite) -> Result<Self> {
        Ok(self.with(self.operator.following(original, next)?, self.is_approximate))
    }

    /// Whether its operator can stand for the `exact` one. Collective.
    pub fn is_near(&mut self, exact: &dyn Fn(&Vector) -> Result<Vector>) -> Result<bool> {
        if !self.is_approximate {
            return Ok(true);
        }
        let diagonal = self.operator.diagonal()?;
        let distance = distance(&self.operator, &diagonal, self.free(), exact)?;
        log::debug!("a level of {} unknowns is at a distance of {distance:.1e}", self.operator.input_len());
        self.diagonal = Some(diagonal);
        Ok(distance <= TOLERABLE_DISTANCE)
    }

    /// `Tᵀ A T u`
    pub fn galerkin_product(&self, transfer: &Transfer, u: &Vector) -> Result<Vector> {
        let mut product = Vector::zeros(u.device(), u.len())?;
        transfer.restrict(&self.operator.applied_to(&transfer.applied_to(u)?)?, &mut product)?;
        Ok(product)
    }

    /// Whether the next level has the same functions, with nodes on the cells' sides. Jumps then depend on few
    /// unknowns, which lets Jacobi smooth them whatever the penalty. Conditions hold only in their own basis. Collective.
    fn changes_nodes(&self) -> Result<bool> {
        let own = self
            .conditions
            .as_ref()
            .is_some_and(|conditions| !conditions.indices().is_empty() || conditions.ties().is_some());
        Ok(self.operator.has_inner_nodes()?
            && self.operator.reads_neighbours()?
            && self.free().sum([own.into()])? == [0.0])
    }

    /// None for the last level. Cells beyond the `aspect_limit` count as stretched. Collective.
    pub fn descend(&self, aspect_limit: f64) -> Result<Option<Descent>> {
        let operator = &self.operator;
        if self.changes_nodes()? {
            let descent = self.descend_by(&Coarsening::to_degree(operator, |degree| degree)?, true)?;
            return Ok(descent.map(|descent| Descent { has_same_space: true, ..descent }));
        }
        if let Some(continuous) = Coarsening::to_continuous(operator)?
            && let Some(descent) = self.descend_by(&continuous, false)?
        {
            return Ok(Some(descent));
        }
        if operator.highest_degree()? <= 1 {
            return Ok(None);
        }
        let may_refine = aspect_limit.is_finite() && Amg::has_levels_on(operator.halo());
        if may_refine && operator.share_of_stretched_cells(aspect_limit)? > FEW_CELLS {
            let system = self.with(operator.clone(), false);
            return Ok(Some(Descent { system, transfer: None, has_same_space: false, is_refined: true }));
        }
        self.descend_by(&Coarsening::to_degree(operator, next_degree)?, true)
    }

    /// None if the coarsening lacks terms that count.
    fn descend_by(&self, coarsening: &Coarsening, has_all_terms: bool) -> Result<Option<Descent>> {
        let transfer = coarsening.transfer()?;
        let conditions =
            self.conditions.as_ref().map(|fine| coarse_conditions(fine, coarsening, &transfer)).transpose()?;
        for rules in [Rules::Lowered, Rules::Kept] {
            let operator = coarsening.operator(rules)?;
            let has_fewer_points = operator.total_points()? < self.operator.total_points()?;
            let is_approximate = !has_all_terms || (has_fewer_points && operator.varies_within_cells()?);
            let mut system = Self { operator, conditions: conditions.clone(), is_approximate, diagonal: None };
            if system.is_near(&|u| self.galerkin_product(&transfer, u))? {
                return Ok(Some(Descent {
                    system,
                    transfer: Some(transfer),
                    has_same_space: false,
                    is_refined: false,
                }));
            }
        }
        Ok(None)
    }
}

/// Whether a smaller rule can pay for an operator with this many `points`. All ranks get one answer, though only some
/// may have a GPU. Collective.
pub(in crate::solver) fn gains_by_fewer_points(operator: &Composite, points: f64) -> Result<bool> {
    /// With fewer, a GPU's time goes into the launch, and a smaller rule would only be one more kernel to compile.
    const FEW_POINTS_ON_GPU: f64 = 1e5;
    let is_cpu = operator.device().kind() == DeviceKind::Cpu;
    Ok(points >= FEW_POINTS_ON_GPU || FreeDofs::new(operator, None).sum([is_cpu.into()])? != [0.0])
}

/// Longer leaps cost more iterations than their levels would cost time.
fn next_degree(degree: usize) -> usize {
    degree.div_ceil(2)
}

/// Fixes each coarse unknown whose shape function is not zero at a fixed fine one. Collective.
pub(in crate::solver) fn fixed_below(conditions: &Dirichlet, transfer: &Transfer) -> Result<Dirichlet> {
    /// What a shape function leaves on a side that it does not touch is below this.
    const ROUNDING: f64 = 1e-9;
    let (device, len, indices) = (transfer.device(), transfer.coarse_len(), conditions.indices());
    let (mut at_fixed, mut reach) = (Vector::zeros(device, transfer.output_len())?, Vector::zeros(device, len)?);
    // Unequal weights keep a shape function's values from cancelling.
    // Each rank draws the same noise, so each shifts it by an amount of its own.
    let shift = transfer.halo().map_or(0.0, |halo| (halo.ranks().rank() as f64 * std::f64::consts::SQRT_2).fract());
    at_fixed.scatter(indices, &Vector::noise(device, indices.len(), 0.5 + shift)?)?;
    transfer.restrict(&at_fixed, &mut reach)?;
    transfer.halo().map_or(Ok(()), |halo| halo.update_ghosts(&mut reach))?;
    let reach = reach.to_vec()?;
    Dirichlet::zero(device, len, &memory::collect((0..len).filter(|&index| reach[index].abs() > ROUNDING))?)
}

/// The constraints are those that hold among the fine entries which make up the coarse vector. Asking that every coarse
/// function satisfy all the fine ones would lock a curved wall.
fn coarse_conditions(conditions: &Dirichlet, coarsening: &Coarsening, transfer: &Transfer) -> Result<Dirichlet> {
    let (fixed, len) = (fixed_below(conditions, transfer)?, transfer.coarse_len());
    let Some((ties, entries)) = conditions.ties().zip(coarsening.entries.as_ref()) else {
        return Ok(fixed);
    };
    let halo = coarsening.halo().cloned().map_or_else(|| Halo::new(&Ranks::default(), len, &[]), Ok)?;
    fixed.with_constraints(&halo, ties.among(entries)?.into())
}
