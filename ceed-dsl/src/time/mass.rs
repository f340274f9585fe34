//! The mass matrix as the user gives it, and its inverse for explicit schemes.

use std::fmt;

use crate::restriction::Orientation;
use crate::{Cg, Composite, Device, Dirichlet, Halo, InverseMass, Jacobi, LinearOperator, Ranks, Result};
use crate::{TimeError, Vector, memory};

/// Of the change in one stage, so that its error stays near rounding.
const TOLERANCE: f64 = 1e-12;

/// The `M` of `M u' + F(t, u) = 0`, which does not change with time.
///
/// It is made from a linear operator or from an [`InverseMass`]. An explicit scheme solves with an operator by
/// Jacobi-preconditioned CG in each stage. An implicit scheme needs an operator.
pub struct MassMatrix<'a>(Given<'a>);

enum Given<'a> {
    Operator(Composite),
    Lumped(Composite),
    Inverse(Box<dyn LinearOperator + 'a>),
}

impl<'a> MassMatrix<'a> {
    /// The diagonal matrix of the operator's row sums, which must all be positive. It is for explicit schemes.
    ///
    /// Where unknowns have signs, or turn across a periodic side, the operator must be diagonal as it is.
    pub fn lumped(operator: impl Into<Composite>) -> Self {
        Self(Given::Lumped(operator.into()))
    }

    /// The matrix that has this inverse, which may be a solver. It is for explicit schemes, with no Dirichlet conditions.
    pub fn with_inverse(inverse: impl LinearOperator + 'a) -> Self {
        Self(Given::Inverse(Box::new(inverse)))
    }

    pub(super) fn operator(&self) -> &dyn LinearOperator {
        match &self.0 {
            Given::Operator(operator) | Given::Lumped(operator) => operator,
            Given::Inverse(inverse) => inverse,
        }
    }

    pub(super) fn check(&self) -> Result<Halo> {
        let operator = self.operator();
        operator.check_linear()?;
        if operator.input_len() != operator.output_len() {
            return refuse("its input and its output have different lengths");
        } else if matches!(&self.0, Given::Operator(it) | Given::Lumped(it) if it.has_stores()) {
            return refuse("it must not change with time, so it can have no `state` or `store`");
        }
        let alone = || Halo::without_ghosts(&Ranks::default(), operator.input_len());
        Ok(operator.halo().cloned().unwrap_or_else(alone))
    }

    /// For an implicit scheme: the operator, and the unknowns of this rank that have no mass or are ghosts. Collective.
    pub(super) fn into_operator(self, halo: &Halo) -> Result<(Composite, Vec<usize>)> {
        let Given::Operator(operator) = self.0 else {
            return refuse("an implicit scheme needs the operator itself, not its inverse or its row sums");
        };
        let diagonal = operator.diagonal()?;
        let zeros = |entries: Vec<f64>| memory::collect((0..entries.len()).filter(|&index| entries[index] == 0.0));
        Ok((operator, halo.ranks().agree(diagonal.to_vec().and_then(zeros))?))
    }

    /// For an explicit scheme. Collective.
    pub(super) fn into_inverse(self, halo: &Halo) -> Result<Inverse<'a>> {
        let (operator, is_lumped) = match self.0 {
            Given::Inverse(inverse) => return Ok(Inverse::Given(inverse)),
            Given::Operator(operator) => (operator, false),
            Given::Lumped(operator) => (operator, true),
        };
        let diagonal = operator.diagonal()?;
        let cause = "an explicit scheme needs a positive definite one, and some unknowns have no positive mass";
        check_positive(&diagonal, halo, cause)?;
        if !is_lumped {
            return Ok(Inverse::Solved { matrix: Box::new(operator), jacobi: Jacobi::new(diagonal)?, is_lumped });
        }
        let mut ones = Vector::zeros(operator.device(), operator.input_len())?;
        ones.fill(1.0)?;
        let sums = operator.applied_to(&ones)?;
        let (mut excess, rounding) = (sums.clone(), operator.precision().epsilon().sqrt());
        excess.axpy(-1.0, &diagonal)?;
        let is_oriented = operator.active_fields().any(|field| !matches!(field.orientation(), Orientation::None));
        let own = [f64::from(is_oriented), excess.dot(&excess)?, sums.dot(&sums)?];
        let [oriented, off_diagonal, whole] = halo.ranks().sum(own)?;
        if oriented > 0.0 && off_diagonal > rounding * rounding * whole {
            return refuse(
                "its row sums depend on the directions of its unknowns; use `Quadrature::Lobatto` or the operator",
            );
        }
        // Rounding may leave a sum of zero on either side.
        excess.axpy(1.0 - rounding, &diagonal)?;
        check_positive(&excess, halo, "some of its row sums are not positive, as on simplices of degree 2")?;
        let jacobi = Jacobi::new(sums.clone())?;
        Ok(Inverse::Solved { matrix: Box::new(Diagonal { sums, halo: operator.halo().cloned() }), jacobi, is_lumped })
    }
}

impl<A: Into<Composite>> From<A> for MassMatrix<'_> {
    fn from(operator: A) -> Self {
        Self(Given::Operator(operator.into()))
    }
}

impl From<InverseMass> for MassMatrix<'_> {
    fn from(inverse: InverseMass) -> Self {
        Self::with_inverse(inverse)
    }
}

impl fmt::Debug for MassMatrix<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MassMatrix({} unknowns on {})", self.operator().input_len(), self.operator().device())
    }
}

pub(super) fn refuse<T>(cause: &'static str) -> Result<T> {
    Err(TimeError::Mass { cause }.into())
}

fn check_positive(entries: &Vector, halo: &Halo, cause: &'static str) -> Result<()> {
    let mut entries = entries.clone();
    halo.update_ghosts(&mut entries)?;
    let check = |entries: Vec<f64>| if entries.iter().all(|&entry| entry > 0.0) { Ok(()) } else { refuse(cause) };
    halo.ranks().agree(entries.to_vec().and_then(check))
}

pub(super) enum Inverse<'a> {
    Given(Box<dyn LinearOperator + 'a>),
    Solved { matrix: Box<dyn LinearOperator>, jacobi: Jacobi, is_lumped: bool },
}

/// What is to be added to `M x`: a factor, and a vector.
pub(super) type Load<'a> = Option<(f64, &'a Vector)>;

impl Inverse<'_> {
    /// Adds `load` to `M x` on the free rows, and makes `x` meet the conditions. With a `start`, `x` begins as that.
    /// Returns the iterations. Collective.
    pub fn advance(
        &self,
        [x, work]: [&mut Vector; 2],
        start: Option<&Vector>,
        load: Load,
        conditions: Option<&Dirichlet>,
    ) -> Result<usize> {
        let inverse: &dyn LinearOperator = match self {
            Self::Given(_) if conditions.is_some() => {
                return refuse("its inverse cannot keep to Dirichlet conditions; give the operator, or lump it");
            }
            Self::Given(inverse) => inverse,
            // A diagonal matrix couples no free unknown to a fixed one.
            Self::Solved { jacobi, is_lumped: true, .. } if !conditions.is_some_and(Dirichlet::has_ties) => jacobi,
            Self::Solved { matrix, jacobi, .. } => {
                start.map_or(Ok(()), |start| x.copy_from(start))?;
                return solve(&**matrix, jacobi, [x, work], load, conditions);
            }
        };
        match (start, load) {
            (Some(start), Some((factor, load))) => inverse.apply(load, x).and_then(|()| x.axpby(1.0, start, factor))?,
            (None, Some((factor, load))) => inverse.apply(load, work).and_then(|()| x.axpy(factor, work))?,
            (start, None) => start.map_or(Ok(()), |start| x.copy_from(start))?,
        }
        conditions.map_or(Ok(()), |conditions| conditions.impose(x)).map(|()| 0)
    }
}

/// Solves for the change of `x` alone, so that the tolerance is a share of that.
fn solve(
    matrix: &dyn LinearOperator,
    jacobi: &Jacobi,
    [x, change]: [&mut Vector; 2],
    load: Load,
    conditions: Option<&Dirichlet>,
) -> Result<usize> {
    let mut rhs = Vector::zeros(x.device(), x.len())?;
    if let Some(conditions) = conditions {
        change.copy_from(x)?;
        conditions.impose(x)?;
        change.axpy(-1.0, x)?;
        matrix.apply(change, &mut rhs)?;
    }
    load.map_or(Ok(()), |(factor, load)| rhs.axpy(factor, load))?;
    let homogeneous = conditions.map(Dirichlet::homogeneous).transpose()?;
    let cg = Cg::new(matrix).jacobi(jacobi).tolerance(TOLERANCE.max(4.0 * x.precision().epsilon()));
    change.fill(0.0)?;
    let done = homogeneous.iter().fold(cg, Cg::dirichlet).solve(&rhs, change)?;
    x.axpy(1.0, change).map(|()| done.iterations)
}

/// Its entries are zero at the ghosts.
struct Diagonal {
    sums: Vector,
    halo: Option<Halo>,
}

impl LinearOperator for Diagonal {
    fn device(&self) -> &Device {
        self.sums.device()
    }

    fn input_len(&self) -> usize {
        self.sums.len()
    }

    fn output_len(&self) -> usize {
        self.sums.len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        output.set_product(&self.sums, input)
    }

    fn halo(&self) -> Option<&Halo> {
        self.halo.as_ref()
    }
}
