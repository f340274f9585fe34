//! Unknowns whose values are given.

use std::fmt;

use super::checks::{check_part, check_system};
use crate::{Device, Halo, Indices, LinearOperator, Result, SolverError, Vector, memory};

/// Fixed values for some of the unknowns. [`Cg::dirichlet`](super::Cg::dirichlet) solves with them.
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
    indices: Indices,
    values: Vector,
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
        // A stable sort would allocate, with no way to fail.
        let mut order = memory::collect(0..indices.len())?;
        order.sort_unstable_by_key(|&k| (indices[k], std::cmp::Reverse(k)));
        order.dedup_by_key(|k| indices[*k]);
        let values = memory::collect(order.iter().map(|&k| values[k]))?;
        let indices = memory::collect(order.iter().map(|&k| indices[k]))?;
        Ok(Self { len, indices: Indices::new(device, len, &indices)?, values: Vector::from_slice(device, &values)? })
    }

    /// Fixes `x[indices[k]] = 0` in vectors of `len` unknowns.
    pub fn zero(device: &Device, len: usize, indices: &[usize]) -> Result<Self> {
        Self::new(device, len, indices, &memory::zeroed(indices.len())?)
    }

    /// Fixes every unknown that these conditions or `other` fix. A solver takes one set of conditions,
    /// so this is how to give it two.
    ///
    /// Where both fix an unknown, as where two boundaries meet, it takes the value of `other`.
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
            conditions.impose(&mut values)?;
        }
        let marks = marks.to_vec()?;
        let indices = Indices::new(device, len, &memory::collect((0..len).filter(|&index| marks[index] != 0.0))?)?;
        Ok(Self { len, values: values.gather(&indices)?, indices })
    }

    /// Sets the fixed unknowns of `x` to their values.
    pub fn impose(&self, x: &mut Vector) -> Result<()> {
        x.scatter(&self.indices, &self.values)
    }

    /// The right-hand side for the free unknowns: `rhs` less what `operator` makes of the fixed
    /// values, and zero at the fixed unknowns.
    pub fn lift(&self, operator: &dyn LinearOperator, rhs: &Vector) -> Result<Vector> {
        check_system(operator, rhs)?;
        self.check(operator)?;
        let mut fixed = Vector::zeros(rhs.device(), rhs.len())?;
        self.impose(&mut fixed)?;
        let mut lifted = Vector::zeros(rhs.device(), rhs.len())?;
        operator.apply(&fixed, &mut lifted)?;
        lifted.axpby(1.0, rhs, -1.0)?;
        self.clear(&mut lifted)?;
        Ok(lifted)
    }

    /// `operator` with the rows of the fixed unknowns set to zero.
    pub fn constrain<'a>(&'a self, operator: &'a dyn LinearOperator) -> Constrained<'a> {
        Constrained { conditions: self, operator }
    }

    pub(super) fn clear(&self, vector: &mut Vector) -> Result<()> {
        vector.fill_at(&self.indices, 0.0)
    }

    /// The same unknowns, fixed at zero.
    pub(super) fn homogeneous(&self) -> Result<Self> {
        let values = Vector::zeros(self.values.device(), self.values.len())?;
        Ok(Self { values, ..self.clone() })
    }

    pub(super) fn check(&self, operator: &dyn LinearOperator) -> Result<()> {
        let part = "the Dirichlet conditions' vector";
        check_part(operator, part, self.values.device(), self.len)
    }
}

/// An operator whose result is zero at the unknowns that [`Dirichlet`] conditions fix.
///
/// On vectors that are zero there too, as all of a Krylov method's then are, it is as symmetric and
/// as definite as the operator. It adds a pass over the fixed unknowns only.
#[derive(Clone)]
pub struct Constrained<'a> {
    conditions: &'a Dirichlet,
    operator: &'a dyn LinearOperator,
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
        self.operator.apply(input, output)?;
        self.conditions.clear(output)
    }

    fn check_linear(&self) -> Result<()> {
        self.operator.check_linear()
    }

    fn halo(&self) -> Option<&Halo> {
        self.operator.halo()
    }
}
