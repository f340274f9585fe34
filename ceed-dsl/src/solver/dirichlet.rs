//! Unknowns whose values are given, or follow from those of others.

use std::cell::RefCell;
use std::fmt;
use std::ops::Range;

use super::checks::{check_part, check_system};
use super::ties::{Constraints, Tie, Ties, equations_of};
use crate::backend::vector::Way;
use crate::error::ConditionsError;
use crate::operator::check_range;
use crate::{Device, Halo, Indices, LinearOperator, Ranks, Result, SolverError, Vector, memory, sort};

/// Fixed values for some of the unknowns, and linear constraints among them.
/// [`Cg::dirichlet`](super::Cg::dirichlet) solves with them, and [`on`](Self::on) makes them from a mesh's groups.
/// They serve vectors of both [precisions](Device::with_precision).
///
/// For another solver: solve [`constrain`](Self::constrain)`(A) x = `[`lift`](Self::lift)`(A, b)`
/// from `x = 0`, and then [`impose`](Self::impose) the values on `x`.
///
/// ```
/// # use ceed_dsl::prelude::*;
/// let (device, mesh) = (Device::cpu(), Mesh::unit_box(Topology::Quad, &[2, 2])?);
/// let space = Space::new(&mesh, 1, 1)?;
/// let left = space.dofs_on(&mesh.boundary_group("x0")?)?;
/// let hot = Dirichlet::new(&device, space.num_dofs(), &left, &vec![100.0; left.len()])?;
/// let mut u = Vector::zeros(&device, space.num_dofs())?;
/// hot.impose(&mut u)?;
/// assert_eq!(u.sum()?, 300.0);
/// # Ok::<(), ceed_dsl::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Dirichlet {
    len: usize,
    /// Ascending.
    indices: Indices,
    values: Vector,
    /// On all ranks or on none.
    ties: Option<Ties>,
}

impl Dirichlet {
    /// Fixes `x[indices[k]] = values[k]` in vectors of `len` unknowns.
    ///
    /// An index that is listed again, as where two boundaries meet, takes its last value. On
    /// several ranks, each one that has a fixed entry must list it, as [`dofs_on`](crate::Space::dofs_on) does.
    pub fn new(device: &Device, len: usize, indices: &[usize], values: &[f64]) -> Result<Self> {
        if indices.len() != values.len() {
            let (indices, values) = (indices.len(), values.len());
            return Err(SolverError::ValueCount { indices, values }.into());
        }
        let mut order = memory::collect((0..indices.len()).rev())?;
        sort::by_key(&mut order, |&k| indices[k] as u64)?;
        order.dedup_by_key(|k| indices[*k]);
        let values = memory::collect(order.iter().map(|&k| values[k]))?;
        let indices = memory::collect(order.iter().map(|&k| indices[k]))?;
        let (indices, values) =
            (Indices::new(device, len, &indices)?, Vector::from_slice(&device.in_double(), &values)?);
        Ok(Self { len, indices, values, ties: None })
    }

    /// Fixes `x[indices[k]] = 0` in vectors of `len` unknowns.
    pub fn zero(device: &Device, len: usize, indices: &[usize]) -> Result<Self> {
        Self::new(device, len, indices, &memory::zeroed(indices.len())?)
    }

    /// Makes every one of `ties` hold in vectors of `len` unknowns. [`union`](Self::union) adds fixed values.
    ///
    /// An unknown may depend on others that are tied or fixed themselves, and may be tied more than once. Ties that
    /// form a cycle or contradict each other are refused.
    ///
    /// ```
    /// # use ceed_dsl::{Device, Dirichlet, Tie, Vector};
    /// # let device = Device::cpu();
    /// let chain = Dirichlet::tied(&device, 3, &[Tie::new(2).plus(2.0, 1), Tie::new(1).plus(1.0, 0).plus_constant(1.0)])?;
    /// let mut x = Vector::zeros(&device, 3)?;
    /// chain.union(&Dirichlet::new(&device, 3, &[0], &[4.0])?)?.impose(&mut x)?;
    /// assert_eq!(x.to_vec()?, [4.0, 5.0, 10.0]);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn tied(device: &Device, len: usize, ties: &[Tie]) -> Result<Self> {
        Self::tied_across(device, &Halo::new(&Ranks::default(), len, &[])?, ties)
    }

    /// Like [`tied`](Self::tied), for vectors that are spread over ranks. Collective, as is each use of the result.
    ///
    /// It is enough that one rank lists a tie, and it may name ghosts or [other ranks' unknowns](Tie::plus_on_rank).
    pub fn tied_across(device: &Device, halo: &Halo, ties: &[Tie]) -> Result<Self> {
        let equations = equations_of(ties, halo)?;
        halo.ranks().agree(Self::zero(device, halo.local_len(), &[]))?.with_constraints(halo, equations.into())
    }

    /// The same fixed values, with these constraints in place of any others. Collective.
    pub(crate) fn with_constraints(self, halo: &Halo, constraints: Constraints) -> Result<Self> {
        if halo.ranks().sum([constraints.equations.len() as f64])? == [0.0] {
            return Ok(Self { ties: None, ..self });
        }
        let (fixed, values) = (self.indices.places(), self.values.to_vec()?);
        Ok(Self { ties: Some(Ties::new(self.values.device(), halo, constraints, fixed, &values)?), ..self })
    }

    /// Fixes every unknown that these conditions or `other` fix. A solver takes one set of conditions,
    /// so this is how to give it two.
    ///
    /// Where both fix an unknown, as where two boundaries meet, it takes the value of `other`. The constraints of
    /// both sets hold, and if either has any, this is collective.
    ///
    /// ```
    /// # use ceed_dsl::prelude::*;
    /// # let device = Device::cpu();
    /// let walls = Dirichlet::zero(&device, 4, &[0, 1])?;
    /// let lid = Dirichlet::new(&device, 4, &[1, 2], &[5.0, 5.0])?;
    /// let mut u = Vector::from_slice(&device, &[9.0; 4])?;
    /// walls.union(&lid)?.impose(&mut u)?;
    /// assert_eq!(u.to_vec()?, [0.0, 5.0, 5.0, 9.0]);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn union(&self, other: &Self) -> Result<Self> {
        let (device, len) = (self.values.device(), self.len);
        if (device, len) != (other.values.device(), other.len) {
            let [first, second] = [self, other].map(|set| format!("{} unknowns on {}", set.len, set.values.device()));
            return Err(SolverError::ConditionsMismatch { first, second }.into());
        }
        let (mut marks, mut values) = (Vector::zeros(device, len)?, Vector::zeros(device, len)?);
        for conditions in [self, other] {
            marks.fill_at(&conditions.indices, 1.0)?;
            values.scatter(&conditions.indices, &conditions.values)?;
        }
        let marks = marks.to_vec()?;
        let indices = Indices::new(device, len, &memory::collect((0..len).filter(|&index| marks[index] != 0.0))?)?;
        let fixed = Self { len, values: values.gather(&indices)?, indices, ties: None };
        // Of two normals that repeat each other, the first counts.
        let ties = || [other, self].into_iter().filter_map(Self::ties);
        let Some(halo) = ties().next().map(Ties::halo) else {
            return Ok(fixed);
        };
        self.check_ranks(halo.ranks().size())?;
        let mut both = Constraints::default();
        halo.ranks().agree(ties().try_for_each(|ties| ties.add_to(&mut both)))?;
        fixed.with_constraints(halo, both)
    }

    /// The conditions on the entries `range`, for the vectors of that [block](crate::Composite::block). Constraints that
    /// reach beyond the range are left out. If there are any constraints, this is collective.
    pub fn block(&self, range: Range<usize>) -> Result<Self> {
        let fixed = || -> Result<_> {
            check_range(&range, self.len)?;
            let (device, places) = (self.values.device(), self.indices.places());
            let [first, end] = [range.start, range.end].map(|at| places.partition_point(|&place| place < at as u64));
            let indices = memory::collect(places[first..end].iter().map(|&place| place as usize - range.start))?;
            let mut values = Vector::zeros(device, indices.len())?;
            values.copy_range(0, &self.values, first..end)?;
            Ok(Self { len: range.len(), indices: Indices::new(device, range.len(), &indices)?, values, ties: None })
        };
        let Some(ties) = self.ties() else {
            return fixed();
        };
        let fixed = ties.halo().ranks().agree(fixed())?;
        fixed.with_constraints(&ties.halo().of_range(&range)?, ties.within(&range)?)
    }

    /// Sets the fixed unknowns of `x` to their values, and projects it onto the constraints: tied unknowns take their
    /// mean, and a vector on a slip wall loses its normal part.
    pub fn impose(&self, x: &mut Vector) -> Result<()> {
        self.indices.copy(Way::Scatter, x, &self.values)?;
        self.ties().map_or(Ok(()), |ties| ties.impose(x))
    }

    /// The right-hand side for the free unknowns: `rhs` less what `operator` makes of the fixed
    /// values, zero at the fixed unknowns, and without the forces that the constraints take up.
    pub fn lift(&self, operator: &dyn LinearOperator, rhs: &Vector) -> Result<Vector> {
        check_system(operator, rhs)?;
        self.check(operator)?;
        let mut fixed = Vector::zeros(rhs.device(), rhs.len())?;
        self.impose(&mut fixed)?;
        let mut lifted = Vector::zeros(rhs.device(), rhs.len())?;
        operator.apply(&fixed, &mut lifted)?;
        lifted.axpby(1.0, rhs, -1.0)?;
        self.remove_reactions(&mut lifted)?;
        Ok(lifted)
    }

    /// `operator` with the rows of the fixed unknowns set to zero, between projections onto the constraints.
    pub fn constrain<'a>(&'a self, operator: &'a dyn LinearOperator) -> Constrained<'a> {
        Constrained { conditions: self, operator, projected: RefCell::default() }
    }

    /// Sets the fixed unknowns to zero.
    pub(super) fn clear(&self, vector: &mut Vector) -> Result<()> {
        vector.fill_at(&self.indices, 0.0)
    }

    /// Leaves of a whole residual what the free unknowns must balance.
    pub(super) fn remove_reactions(&self, residual: &mut Vector) -> Result<()> {
        self.clear(residual)?;
        // One projection leaves the rounding errors of the reactions, which can exceed all the rest.
        self.ties().map_or(Ok(()), |ties| (0..2).try_for_each(|_| ties.project_residual(residual)))
    }

    /// The fixed unknowns, ascending.
    pub(super) fn indices(&self) -> &Indices {
        &self.indices
    }

    pub(super) fn ties(&self) -> Option<&Ties> {
        self.ties.as_ref()
    }

    pub(crate) fn has_ties(&self) -> bool {
        self.ties.is_some()
    }

    /// Whether both fix the same unknowns of this rank, and have the same constraints but for their constants.
    pub(super) fn frees_the_same(&self, other: &Self) -> bool {
        let ties_match = match (self.ties(), other.ties()) {
            (Some(own), Some(other)) => own.frees_the_same(other),
            (own, other) => own.is_none() && other.is_none(),
        };
        ties_match && self.indices.places() == other.indices.places()
    }

    /// The same conditions, with zero for every value and constant.
    pub(crate) fn homogeneous(&self) -> Result<Self> {
        let values = Vector::zeros(self.values.device(), self.values.len())?;
        Ok(Self { values, ties: self.ties().map(Ties::homogeneous), ..self.clone() })
    }

    pub(super) fn check(&self, operator: &dyn LinearOperator) -> Result<()> {
        let part = "the Dirichlet conditions' vector";
        check_part(operator, part, &self.values.device().with_precision(operator.device().precision()), self.len)?;
        self.check_ranks(operator.halo().map_or(1, |halo| halo.ranks().size()))
    }

    fn check_ranks(&self, used_with: usize) -> Result<()> {
        match self.ties().map(|ties| ties.halo().ranks().size()) {
            Some(made_for) if made_for != used_with => Err(ConditionsError::OtherRanks { made_for, used_with }.into()),
            _ => Ok(()),
        }
    }
}

/// An operator whose result is zero at the unknowns that [`Dirichlet`] conditions fix.
///
/// On vectors that are zero there too, as all of a Krylov method's then are, it is as symmetric and
/// as definite as the operator. It adds a pass over the fixed unknowns only.
///
/// With constraints it is `Πᵀ A Π`, where `Π` projects onto them, and it also copies its input.
#[derive(Clone)]
pub struct Constrained<'a> {
    conditions: &'a Dirichlet,
    operator: &'a dyn LinearOperator,
    /// Room for the projected input.
    projected: RefCell<Option<Vector>>,
}

impl fmt::Debug for Constrained<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Constrained").field("conditions", self.conditions).finish_non_exhaustive()
    }
}

impl LinearOperator for Constrained<'_> {
    fn device(&self) -> &Device {
        self.operator.device()
    }

    fn input_len(&self) -> usize {
        self.operator.input_len()
    }

    fn output_len(&self) -> usize {
        self.operator.output_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        let Some(ties) = self.conditions.ties() else {
            self.operator.apply(input, output)?;
            return self.conditions.clear(output);
        };
        self.conditions.check(self.operator)?;
        let mut projected = self.projected.take().map_or_else(|| Vector::zeros(self.device(), self.input_len()), Ok)?;
        projected.copy_from(input)?;
        ties.project_step(&mut projected)?;
        self.operator.apply(&projected, output)?;
        self.projected.replace(Some(projected));
        self.conditions.remove_reactions(output)
    }

    fn check_linear(&self) -> Result<()> {
        self.operator.check_linear()
    }

    fn halo(&self) -> Option<&Halo> {
        self.operator.halo()
    }
}
