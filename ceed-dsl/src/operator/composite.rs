//! Sums of operators, on one rank or over all.

use std::fmt;
use std::sync::Arc;

use super::coarsen::{Coarse, coarsen};
use super::diagonal::{self, Part};
use super::overlap::Overlap;
use super::{
    Definition, Fused, LinearOperator, MatrixPattern, Operator, SparseMatrix, Transfer, distributed, linearize, matrix,
    sparse,
};
use crate::error::OperatorError;
use crate::form::TangentFunction;
use crate::{Device, Halo, Result, Vector};

/// A sum of operators on the same vectors: volume plus boundary, or quadrilaterals plus triangles.
///
/// It holds a [snapshot](Operator::snapshot) of each part, so a later [`update`](Operator::update) of a
/// part does not reach it: put it together again, which is cheap. A part with no `input` field, such as a load, may join parts that have one.
///
/// ```
/// # use ceed_dsl::prelude::*;
/// # fn solve(volume: Operator, robin: Operator, rhs: &Vector, x: &mut Vector) -> ceed_dsl::Result<()> {
/// let system = Composite::from(volume).with(robin)?;
/// Cg::new(&system).jacobi(&Jacobi::new(system.diagonal()?)?).solve(rhs, x)?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Composite {
    /// Never empty.
    terms: Vec<Term>,
    /// None on one rank.
    overlap: Option<Overlap>,
}

#[derive(Clone)]
struct Term {
    operator: Operator,
    /// Its function on dual numbers, if it came with its bindings.
    tangent: Option<Arc<dyn TangentFunction>>,
}

impl<B: Definition> From<&Operator<B>> for Composite {
    fn from(part: &Operator<B>) -> Self {
        let (device, fused) = (part.device.clone(), part.fused.clone());
        let snapshot = Operator { bindings: (), device, points: None, fused, handedness: None };
        Self::single(snapshot, Some(part.input_tangent()))
    }
}

impl<B: Definition> From<Operator<B>> for Composite {
    fn from(part: Operator<B>) -> Self {
        Self::from(&part)
    }
}

impl From<Operator> for Composite {
    fn from(part: Operator) -> Self {
        Self::single(part, None)
    }
}

impl From<&Operator> for Composite {
    fn from(part: &Operator) -> Self {
        part.clone().into()
    }
}

impl From<&Self> for Composite {
    fn from(sum: &Self) -> Self {
        sum.clone()
    }
}

impl fmt::Debug for Composite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Composite").field(&self.parts().collect::<Vec<_>>()).finish()
    }
}

impl Composite {
    fn single(operator: Operator, tangent: Option<Arc<dyn TangentFunction>>) -> Self {
        Self { terms: vec![Term { operator, tangent }], overlap: None }
    }

    /// The sum of one or more operators as they come from `build`, such as one for each shape of cell.
    pub fn sum<A: Into<Self>>(parts: impl IntoIterator<Item = Result<A>>) -> Result<Self> {
        let mut parts = parts.into_iter();
        let first = parts.next().ok_or(OperatorError::NoParts)??.into();
        parts.try_fold(first, |sum, part| sum.with(part?))
    }

    /// This sum plus an operator, or plus another sum. If either is distributed, so is the result.
    pub fn with(self, more: impl Into<Self>) -> Result<Self> {
        self.join(more.into())
    }

    fn join(mut self, more: Self) -> Result<Self> {
        for (own, other) in self.parts().flat_map(|own| more.parts().map(move |other| (own, other))) {
            own.fused()?.check_stores_beside(other.fused()?)?;
        }
        let mismatch = |what, found: &dyn ToString, expected: &dyn ToString| {
            let (found, expected) = (found.to_string(), expected.to_string());
            Err(OperatorError::Part { what, found, expected }.into())
        };
        let (input_len, expected) = (more.input_len(), self.input_len());
        let halos = self.halo().zip(more.halo());
        if more.device() != self.device() {
            return mismatch("the device", more.device(), self.device());
        } else if input_len != expected && input_len != 0 && expected != 0 {
            return mismatch("an input of length", &input_len, &expected);
        } else if more.output_len() != self.output_len() {
            return mismatch("an output of length", &more.output_len(), &self.output_len());
        } else if halos.is_some_and(|(own, other)| !own.is(other)) {
            return mismatch("a halo", &"of its own", &"another");
        }
        self.terms.extend(more.terms);
        match self.overlap.take().or(more.overlap) {
            Some(overlap) => self.distributed(&overlap.output),
            None => Ok(self),
        }
    }

    /// `Pᵀ A P`: the sum over all ranks of this rank's operator `A`, with both vectors spread as
    /// `halo` says.
    ///
    /// Applying it, its diagonals, `linearize` and `coarsen` are then collective, and the solvers
    /// take it as it is. Its [pattern](Self::matrix_pattern) and values stay this rank's own. The longest
    /// run of elements that touch no ghost is computed while the messages travel, so number those together.
    pub fn distributed(self, halo: &Halo) -> Result<Self> {
        distributed::check_len(halo, self.output_len())?;
        if self.has_input() {
            distributed::check_len(halo, self.input_len())?;
        }
        Ok(self.between(halo, halo))
    }

    pub(super) fn between(self, input: &Halo, output: &Halo) -> Self {
        let overlap = (input.ranks().size() > 1).then(|| Overlap::new(input, output));
        Self { overlap, ..self }
    }

    /// The operators that are summed.
    pub fn parts(&self) -> impl Iterator<Item = &Operator> {
        self.terms.iter().map(|term| &term.operator)
    }

    /// Where the parts and their vectors are.
    pub fn device(&self) -> &Device {
        self.terms[0].operator.device()
    }

    /// The length of the input; 0 if no part has an `input` field.
    pub fn input_len(&self) -> usize {
        self.parts().map(Operator::input_len).max().unwrap_or(0)
    }

    /// The length of the output.
    pub fn output_len(&self) -> usize {
        self.terms[0].operator.output_len()
    }

    /// A rank with no elements has an input too, of length 0.
    fn has_input(&self) -> bool {
        self.parts().any(has_input)
    }

    /// `output = Σ A(input)`, with one launch for each part.
    pub fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.accumulate(input, output, false)
    }

    /// `output += Σ A(input)`
    pub fn apply_add(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.accumulate(input, output, true)
    }

    fn accumulate(&self, input: &Vector, output: &mut Vector, mut adds: bool) -> Result<()> {
        let with_input = self.parts().filter(|part| has_input(part) == self.has_input());
        let add_loads = |output: &mut Vector| {
            let mut loads = self.parts().filter(|part| has_input(part) != self.has_input());
            loads.try_for_each(|load| load.apply_add(&Vector::zeros(self.device(), 0)?, output))
        };
        if let Some(overlap) = &self.overlap {
            let parts: Vec<_> = with_input.map(Operator::fused).collect::<Result<_>>()?;
            return overlap.apply(&parts, &add_loads, input, output, adds);
        }
        // Parts with an input go first, so that a wrong one is refused before anything is written.
        for part in with_input {
            part.fused()?.apply(input, output, std::mem::replace(&mut adds, true))?;
        }
        add_loads(output)
    }

    /// `Σ A(input)`, in a new vector.
    pub fn applied_to(&self, input: &Vector) -> Result<Vector> {
        let mut output = Vector::unset(self.device(), self.output_len())?;
        self.apply(input, &mut output)?;
        Ok(output)
    }

    /// The result of parts that have no `input` field.
    pub fn evaluate(&self) -> Result<Vector> {
        self.applied_to(&Vector::zeros(self.device(), 0)?)
    }

    /// See [`Operator::diagonal`].
    pub fn diagonal(&self) -> Result<Vector> {
        let mut diagonal = diagonal::sum(&self.linear_parts()?, Part::Diagonal)?;
        self.halo().map_or(Ok(()), |halo| halo.sum_to_owners(&mut diagonal))?;
        Ok(diagonal)
    }

    /// See [`Operator::point_block_diagonal`].
    pub fn point_block_diagonal(&self) -> Result<Vector> {
        let parts = self.linear_parts()?;
        let mut blocks = diagonal::sum(&parts, Part::PointBlocks)?;
        self.halo().map_or(Ok(()), |halo| diagonal::sum_blocks_to_owners(parts[0], halo, &mut blocks))?;
        Ok(blocks)
    }

    /// The parts' [patterns](Operator::matrix_pattern), one after another.
    pub fn matrix_pattern(&self) -> Result<MatrixPattern> {
        matrix::pattern(&self.linear_parts()?)
    }

    /// The parts' [values](Operator::matrix_values), one after another.
    pub fn matrix_values(&self) -> Result<Vector> {
        matrix::values(&self.linear_parts()?)
    }

    /// See [`Operator::assemble`]. The matrix of a distributed sum is distributed too.
    pub fn assemble(&self) -> Result<SparseMatrix> {
        sparse::assemble(&self.linear_parts()?, self.halo())
    }

    /// The sum of the parts' [transposes](Operator::transpose).
    pub fn transpose(&self) -> Result<Self> {
        let overlap = self.overlap.as_ref().map(|halos| Overlap::new(&halos.output, &halos.input));
        Self::of(self.parts().map(Operator::transpose), overlap)
    }

    /// The sum of the parts, each [precomputed](Operator::precompute).
    pub fn precompute(&self) -> Result<Self> {
        Self::of(self.parts().map(Operator::precompute), self.overlap.clone())
    }

    /// The sum of the [Jacobians](Operator::linearize) of the parts that have an input.
    pub fn linearize(&self, u: &Vector) -> Result<Self> {
        let mut u = u.clone().into_owned()?;
        self.halo().map_or(Ok(()), |halo| halo.update_ghosts(&mut u))?;
        let jacobian = |term: &Term| match (term.operator.fused()?, &term.tangent) {
            (fused, Some(tangent)) => linearize::by_input(fused, &u, tangent.clone()),
            (fused, None) if fused.is_derived() => Ok(term.operator.clone()),
            (fused, None) => {
                let operator = fused.form().name.clone();
                Err(OperatorError::SnapshotJacobian { operator }.into())
            }
        };
        let terms = self.terms.iter().filter(|term| has_input(&term.operator) == self.has_input());
        Self::of(terms.map(jacobian), self.overlap.clone())
    }

    /// The same linear operator on Lagrange spaces of about half the degree, with the transfer `T`
    /// from there. It is `Tᵀ A T`, with the same rule and data. None once every degree is at most 1.
    ///
    /// The coarse spaces come from the restrictions alone, so no mesh is needed.
    pub fn coarsen(&self) -> Result<Option<(Self, Transfer)>> {
        let parts = self.linear_parts()?;
        diagonal::check_square(parts[0])?;
        let Some(Coarse { parts, halo, transfer }) = coarsen(&parts, self.halo())? else {
            return Ok(None);
        };
        let overlap = halo.map(|halo| Overlap::new(&halo, &halo));
        Ok(Some((Self::of(parts.into_iter().map(Ok), overlap)?, transfer)))
    }

    fn of(parts: impl Iterator<Item = Result<Operator>>, overlap: Option<Overlap>) -> Result<Self> {
        let term = |operator: Result<_>| operator.map(|operator| Term { operator, tangent: None });
        Ok(Self { terms: parts.map(term).collect::<Result<_>>()?, overlap })
    }

    fn linear_parts(&self) -> Result<Vec<&Fused>> {
        self.parts().map(Operator::linear).collect()
    }
}

fn has_input(part: &Operator) -> bool {
    let form = part.fused.as_ref().map(Fused::form);
    form.is_some_and(|form| form.has_input())
}

impl LinearOperator for Composite {
    fn device(&self) -> &Device {
        self.device()
    }

    fn input_len(&self) -> usize {
        self.input_len()
    }

    fn output_len(&self) -> usize {
        self.output_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.apply(input, output)
    }

    fn check_linear(&self) -> Result<()> {
        self.linear_parts().map(drop)
    }

    fn halo(&self) -> Option<&Halo> {
        self.overlap.as_ref().map(|overlap| &overlap.input)
    }
}
