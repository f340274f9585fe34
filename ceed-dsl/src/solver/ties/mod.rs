//! Linear constraints among unknowns.
//!
//! Their equations are solved on the host for some dependent unknowns. The solvers then meet them only as a projection
//! `Π` onto the vectors that satisfy them with no constants. They apply `Π` to each step and `Πᵀ` to each residual,
//! which removes the forces that uphold the constraints. For a fixed unknown, both would just set its entry to zero.

mod balance;
mod elimination;
mod equation;
mod factors;
mod projection;
mod sharing;
mod tie;

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use balance::Balance;
pub(crate) use balance::LeakyNode;
use elimination::{Contradiction, Row, eliminate};
pub(crate) use equation::{Equation, Kind};
use factors::Factors;
use projection::Projection;
pub use tie::Tie;
pub(crate) use tie::equations_of;

use crate::backend::vector::Way;
use crate::error::ConditionsError;
use crate::parallel::{Unknown, ask_ranks};
use crate::{Device, Halo, Indices, Result, Vector, memory};

/// What one rank is given.
#[derive(Default)]
pub(crate) struct Constraints {
    pub equations: Vec<Equation>,
    pub leaky_nodes: Vec<LeakyNode>,
}

impl From<Vec<Equation>> for Constraints {
    fn from(equations: Vec<Equation>) -> Self {
        Self { equations, leaky_nodes: Vec::new() }
    }
}

/// Clones are cheap. Whatever takes a vector is collective.
#[derive(Clone)]
pub(super) struct Ties {
    solved: Arc<Solved>,
    /// Whether the constants count as zero.
    is_homogeneous: bool,
}

struct Solved {
    halo: Halo,
    given: Constraints,
    /// Those of this rank's unknowns, and those that all ranks share.
    rows: Vec<Row>,
    projection: Projection,
    balance: Option<Balance>,
    /// With zeros elsewhere, the constants at the dependent unknowns are one solution.
    dependent: Indices,
    constants: Vector,
    negated_constants: Vector,
}

impl Ties {
    /// `fixed` ascend, and have `values`. Collective.
    pub fn new(device: &Device, halo: &Halo, given: Constraints, fixed: &[u64], values: &[f64]) -> Result<Self> {
        let (ranks, len, equations) = (halo.ranks(), halo.local_len(), &given.equations);
        let fixed_value = |index: usize| Some(values[fixed.binary_search(&(index as u64)).ok()?]);
        let all = sharing::complete(ranks, equations, fixed_value)?;
        let sizes = values.iter().chain(equations.iter().map(|equation| &equation.value)).map(|value| value.abs());
        let [scale] = ranks.max([sizes.fold(0.0, f64::max)])?;
        let name = |Unknown { rank, index }| match ranks.size() {
            1 => index.to_string(),
            _ => format!("{index} of rank {rank}"),
        };
        let solve = || -> Result<_> {
            if let Some(unknown) = tie::find_cycle(&all) {
                return Err(ConditionsError::Cycle { unknown: name(unknown) }.into());
            }
            let rows = eliminate(&all, scale, |_| false)?.map_err(|Contradiction { unknown, gap }| {
                ConditionsError::Contradiction { unknown: name(unknown), gap }
            })?;
            Ok((Factors::new(&rows, ranks.size())?, rows))
        };
        let (factors, rows) = ranks.agree(solve())?;
        let projection = Projection::new(device, ranks, len, &factors)?;
        let balance = Balance::new(device, halo, &given.leaky_nodes, &all, |index| fixed_value(index).is_some())?;
        let upload = || -> Result<_> {
            let own = || rows.iter().filter(|row| row.dependent.rank == ranks.rank() && row.constant != 0.0);
            let constants =
                |sign: f64| Vector::from_slice(device, &memory::collect(own().map(|row| sign * row.constant))?);
            let dependent = Indices::new(device, len, &memory::collect(own().map(|row| row.dependent.index))?)?;
            Ok((dependent, constants(1.0)?, constants(-1.0)?))
        };
        let (dependent, constants, negated_constants) = ranks.agree(upload())?;
        let solved =
            Solved { halo: halo.clone(), given, rows, projection, balance, dependent, constants, negated_constants };
        Ok(Self { solved: Arc::new(solved), is_homogeneous: false })
    }

    pub fn halo(&self) -> &Halo {
        &self.solved.halo
    }

    /// Whether this rank's constraints differ only in their constants, as they do from one time to the next.
    pub fn frees_the_same(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|it| it.solved.rows.iter().map(|row| (row.dependent, &row.terms)));
        Arc::ptr_eq(&self.solved, &other.solved) || own.eq(others)
    }

    pub fn homogeneous(&self) -> Self {
        Self { is_homogeneous: true, ..self.clone() }
    }

    /// Adds what this rank was given to `all`.
    pub fn add_to(&self, all: &mut Constraints) -> Result<()> {
        let Constraints { equations, leaky_nodes } = &self.solved.given;
        let value = |equation: &Equation| if self.is_homogeneous { 0.0 } else { equation.value };
        memory::reserve(&mut all.equations, equations.len())?;
        memory::reserve(&mut all.leaky_nodes, leaky_nodes.len())?;
        all.equations.extend(equations.iter().map(|equation| Equation { value: value(equation), ..equation.clone() }));
        all.leaky_nodes.extend_from_slice(leaky_nodes);
        Ok(())
    }

    /// What this rank was given among the entries `range` alone, for a vector that has only those. Collective.
    pub fn within(&self, range: &Range<usize>) -> Result<Constraints> {
        let ranges = self.halo().ranks().all_gather(vec![range.start as u64, range.end as u64])?;
        let shift = |rank: usize, index: &mut usize| {
            let [start, end] = [0, 1].map(|side| ranges[rank][side] as usize);
            (start..end).contains(index).then(|| *index -= start).is_some()
        };
        let (mut all, rank) = (Constraints::default(), self.halo().ranks().rank());
        self.add_to(&mut all)?;
        all.equations.retain_mut(|equation| equation.terms.iter_mut().all(|(it, _)| shift(it.rank, &mut it.index)));
        all.leaky_nodes.retain_mut(|node| node.components.iter_mut().all(|(index, ..)| shift(rank, index)));
        Ok(all)
    }

    /// Each dependent unknown, with the independent ones that it follows and their factors, if all are this rank's.
    pub fn dependencies(&self) -> std::collections::BTreeMap<usize, Vec<(usize, f64)>> {
        let is_own = |row: &&Row| row.unknowns().all(|unknown| unknown.rank == self.halo().ranks().rank());
        let terms = |row: &Row| row.terms.iter().map(|&(unknown, factor)| (unknown.index, factor)).collect();
        self.solved.rows.iter().filter(is_own).map(|row| (row.dependent.index, terms(row))).collect()
    }

    /// The place of each dependent unknown that this rank owns, with an independent one that it follows and its factor.
    /// One that follows none has itself, with the factor zero.
    #[cfg(feature = "hypre")]
    pub fn own_dependencies(&self) -> Result<Vec<(usize, Unknown, f64)>> {
        let (rank, mut all) = (self.halo().ranks().rank(), Vec::new());
        for row in self.solved.rows.iter().filter(|row| row.dependent.rank == rank) {
            let none = [(row.dependent, 0.0)];
            let terms = if row.terms.is_empty() { &none[..] } else { &row.terms };
            memory::reserve(&mut all, terms.len())?;
            all.extend(terms.iter().map(|&(unknown, factor)| (row.dependent.index, unknown, factor)));
        }
        Ok(all)
    }

    pub fn project_step(&self, step: &mut Vector) -> Result<()> {
        self.solved.projection.apply(step)?;
        self.balance(step)
    }

    pub fn project_residual(&self, residual: &mut Vector) -> Result<()> {
        self.solved.balance.as_ref().map_or(Ok(()), |balance| balance.apply_transpose(residual))?;
        self.solved.projection.apply_transpose(residual)
    }

    /// Projects `x`, which has its fixed values, onto the solutions, and updates its ghosts.
    pub fn impose(&self, x: &mut Vector) -> Result<()> {
        let Solved { halo, projection, dependent, constants, negated_constants, .. } = &*self.solved;
        if self.is_homogeneous {
            projection.apply(x)?;
        } else {
            dependent.copy(Way::ScatterAdd, x, negated_constants)?;
            projection.apply(x)?;
            dependent.copy(Way::ScatterAdd, x, constants)?;
        }
        self.balance(x)?;
        halo.update_ghosts(x)
    }

    fn balance(&self, vector: &mut Vector) -> Result<()> {
        self.solved.balance.as_ref().map_or(Ok(()), |balance| balance.apply(vector))
    }

    /// What the homogeneous constraints imply among the entries `kept` alone, for a vector that has only those.
    /// They ascend. Collective.
    pub fn among(&self, kept: &[usize]) -> Result<Vec<Equation>> {
        let (ranks, rows) = (self.halo().ranks(), &self.solved.rows);
        let (rank, unknowns) = (ranks.rank(), memory::collect(rows.iter().flat_map(Row::unknowns))?);
        let answers =
            ask_ranks(ranks, &unknowns, |index| Some(Unknown { rank, index: kept.binary_search(&index).ok()? }))?;
        let renamed: HashMap<_, _> =
            unknowns.into_iter().zip(answers).filter_map(|(old, new)| Some((old, new?))).collect();

        let equation = |terms| Equation { kind: Kind::Exact, terms, value: 0.0 };
        let equations = memory::collect(rows.iter().map(|row| equation(row.left_side().collect())))?;
        // Equations with no constants contradict nothing.
        let rows = eliminate(&equations, 0.0, |unknown| !renamed.contains_key(&unknown))?.unwrap_or_default();
        let terms = |row: &Row| row.left_side().map(|(old, factor)| Some((*renamed.get(&old)?, factor))).collect();
        memory::collect(rows.iter().filter(|row| row.dependent.rank == rank).filter_map(terms).map(equation))
    }
}

impl fmt::Debug for Ties {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ties({} dependent unknowns)", self.solved.rows.len())
    }
}
