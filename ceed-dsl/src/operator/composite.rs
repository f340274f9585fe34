//! Sums of operators, on one rank or over all.

use std::fmt;
use std::sync::Arc;

use ceed_dsl_codegen::signature::Role;

use super::across::Across;
use super::fused::Fused;
use super::overlap::Overlap;
use super::{Definition, LinearOperator, Operator, distributed};
use crate::engine::Pass;
use crate::error::OperatorError;
use crate::form::{Field, Sampling, TangentFunction};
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
    pub(super) summands: Vec<Summand>,
    /// None on one rank.
    pub(super) overlap: Option<Overlap>,
    /// The terms on facets between ranks. Every rank has as many, in the same order.
    pub(super) across: Vec<Across>,
}

#[derive(Clone)]
pub(super) struct Summand {
    pub operator: Operator,
    /// Its function on dual numbers, if it came with its bindings.
    pub tangent: Option<Arc<dyn TangentFunction>>,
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
        Self { summands: vec![Summand { operator, tangent }], overlap: None, across: Vec::new() }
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
            check_stores(own.fused()?, other.fused()?)?;
        }
        let mismatch = |what, found: &dyn ToString, expected: &dyn ToString| {
            let (found, expected) = (found.to_string(), expected.to_string());
            Err(OperatorError::Part { what, found, expected }.into())
        };
        let (input_len, expected) = (more.input_len(), self.input_len());
        let are_spread_alike = |(own, other): (&Overlap, &Overlap)| {
            let differ = |role, own: &Halo, other| self.restricts(role) && more.restricts(role) && !own.is(other);
            !differ(Role::Input, &own.input, &other.input) && !differ(Role::Output, &own.output, &other.output)
        };
        if more.precision() != self.precision() {
            return mismatch("the precision", &more.precision(), &self.precision());
        } else if more.device() != self.device() {
            return mismatch("the device", more.device(), self.device());
        } else if input_len != expected && input_len != 0 && expected != 0 {
            return mismatch("an input of length", &input_len, &expected);
        } else if more.output_len() != self.output_len() {
            return mismatch("an output of length", &more.output_len(), &self.output_len());
        } else if !self.overlap.as_ref().zip(more.overlap.as_ref()).is_none_or(are_spread_alike) {
            return mismatch("a halo", &"of its own", &"another");
        }
        let has_input = self.has_input() || more.has_input();
        let overlaps = [(self.has_input(), self.overlap.take()), (more.has_input(), more.overlap)];
        self.summands.extend(more.summands);
        self.across.extend(more.across);
        let known = overlaps.into_iter().filter_map(|(has_input, overlap)| Some((has_input, overlap?)));
        match known.max_by_key(|(has_input, _)| *has_input) {
            // A load's halos say nothing of the input, which is then spread as the output is.
            Some((false, load)) if has_input => self.distributed(&load.output),
            Some((_, overlap)) => Ok(self.between(&overlap.input, &overlap.output)),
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

    /// The operators that are summed, but for those on facets between ranks.
    pub fn parts(&self) -> impl Iterator<Item = &Operator> {
        self.summands.iter().map(|summand| &summand.operator)
    }

    /// Where the parts and their vectors are.
    pub fn device(&self) -> &Device {
        self.summands[0].operator.device()
    }

    /// The length of the input; 0 if no part has an `input` field.
    pub fn input_len(&self) -> usize {
        self.parts().map(Operator::input_len).max().unwrap_or(0)
    }

    /// The length of the output.
    pub fn output_len(&self) -> usize {
        self.summands[0].operator.output_len()
    }

    /// Whether the vector of `role` holds unknowns, which ranks may share, and not values at points.
    fn restricts(&self, role: Role) -> bool {
        let forms = self.parts().filter_map(|part| part.fused.as_ref().map(Fused::form));
        forms.flat_map(|form| form.with_role(role)).any(|(_, field)| field.restriction.is_some())
    }

    /// Whether no part of this rank has a rule on other elements than lines, quadrilaterals and hexahedra.
    pub(crate) fn is_on_tensor_elements(&self) -> bool {
        let mut forms = self.parts().filter_map(|part| part.fused.as_ref().map(Fused::form));
        !forms.any(|form| matches!(&form.sampling, Sampling::Rule(rule) if !rule.topology().is_tensor()))
    }

    /// A rank with no elements has an input too, of length 0.
    pub(super) fn has_input(&self) -> bool {
        self.parts().any(Operator::has_input)
    }

    /// `output = Σ A(input)`, with one launch for each part.
    pub fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.accumulate(input, output, Pass::Overwrite)
    }

    /// `output += Σ A(input)`
    pub fn apply_add(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.accumulate(input, output, Pass::Add)
    }

    fn accumulate(&self, input: &Vector, output: &mut Vector, mut pass: Pass) -> Result<()> {
        let with_input = self.parts().filter(|part| part.has_input() == self.has_input());
        let add_loads = |output: &mut Vector| {
            let mut loads = self.parts().filter(|part| part.has_input() != self.has_input());
            loads.try_for_each(|load| load.apply_add(&Vector::zeros(self.device(), 0)?, output))
        };
        if let Some(overlap) = &self.overlap {
            let parts: Vec<_> = with_input.map(Operator::fused).collect::<Result<_>>()?;
            return overlap.apply(&parts, &self.across, &add_loads, input, output, &pass);
        }
        // Parts with an input go first, so that a wrong one is refused before anything is written.
        for part in with_input {
            part.fused()?.apply(input, output, std::mem::replace(&mut pass, Pass::Add))?;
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

    pub(super) fn of(parts: impl Iterator<Item = Result<Operator>>, overlap: Option<Overlap>) -> Result<Self> {
        let summand = |operator: Result<_>| operator.map(|operator| Summand { operator, tangent: None });
        Ok(Self { summands: parts.map(summand).collect::<Result<_>>()?, overlap, across: Vec::new() })
    }

    /// The sum with the terms across ranks that `derive` makes of those of `original`.
    pub(super) fn with_across(self, original: &Self, derive: impl FnMut(&Across) -> Result<Across>) -> Result<Self> {
        Ok(Self { across: original.across.iter().map(derive).collect::<Result<_>>()?, ..self })
    }

    /// All of the sum, which is refused if it has terms across ranks.
    pub(super) fn linear_parts(&self) -> Result<Vec<&Fused>> {
        if !self.across.is_empty() {
            return Err(OperatorError::AcrossRanks { what: "list of one rank's entries" }.into());
        }
        self.linear_parts_within_rank()
    }

    pub(super) fn linear_parts_within_rank(&self) -> Result<Vec<&Fused>> {
        self.parts().map(Operator::linear).collect()
    }
}

/// Parts of a sum may share a `Store` only where restrictions say which entries are whose.
fn check_stores(own: &Fused, other: &Fused) -> Result<(), OperatorError> {
    for (id, store) in &own.stores {
        let field = &own.form().fields[*id];
        let mut shared = other.stores.iter().filter(|(_, theirs)| theirs.identity() == store.identity());
        let fills_vector = |field: &Field| field.restriction.is_none() || field.share.is_some();
        if shared.any(|(id, _)| fills_vector(field) || fills_vector(&other.form().fields[*id])) {
            let cause = "shares its `Store` with another part of a sum";
            return Err(OperatorError::Store { field: field.name.clone(), cause });
        }
    }
    Ok(())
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
        self.linear_parts_within_rank().map(drop)
    }

    fn halo(&self) -> Option<&Halo> {
        self.overlap.as_ref().map(|overlap| &overlap.input)
    }
}
