//! Sums of operators.

use std::fmt;
use std::sync::Arc;

use super::diagonal::{self, Part};
use super::{Definition, Fused, LinearOperator, MatrixPattern, Operator, linearize, matrix};
use crate::error::OperatorError;
use crate::form::TangentFunction;
use crate::{Device, Result, Vector};

/// A sum of operators on the same vectors: volume plus boundary, or quadrilaterals plus triangles.
///
/// It holds a [snapshot](Operator::snapshot) of each part, and is cheap to put together again after
/// one has changed. A part with no `input` field, such as a load, may join parts that have one.
#[derive(Clone)]
pub struct Composite {
    /// Never empty.
    parts: Vec<Operator>,
    /// For each part, its function on dual numbers, if it came with its bindings.
    tangents: Vec<Option<Arc<dyn TangentFunction>>>,
}

impl<B: Definition> From<&Operator<B>> for Composite {
    fn from(part: &Operator<B>) -> Self {
        let snapshot = Operator {
            bindings: (),
            device: part.device.clone(),
            points: None,
            fused: part.fused.clone(),
        };
        Self {
            parts: vec![snapshot],
            tangents: vec![Some(part.input_tangent())],
        }
    }
}

impl<B: Definition> From<Operator<B>> for Composite {
    fn from(part: Operator<B>) -> Self {
        Self::from(&part)
    }
}

impl From<Operator> for Composite {
    fn from(part: Operator) -> Self {
        Self {
            parts: vec![part],
            tangents: vec![None],
        }
    }
}

impl From<&Operator> for Composite {
    fn from(part: &Operator) -> Self {
        part.clone().into()
    }
}

impl fmt::Debug for Composite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Composite").field(&self.parts).finish()
    }
}

impl Composite {
    /// This sum plus an operator, or plus another sum.
    pub fn with(mut self, more: impl Into<Self>) -> Result<Self> {
        let more = more.into();
        self.parts
            .iter()
            .chain(&more.parts)
            .try_for_each(|part| part.fused().map(drop))?;
        let mismatch = |what, found: &dyn ToString, expected: &dyn ToString| {
            Err(OperatorError::Part {
                what,
                found: found.to_string(),
                expected: expected.to_string(),
            }
            .into())
        };
        let (input_len, expected) = (more.input_len(), self.input_len());
        if more.device() != self.device() {
            return mismatch("the device", more.device(), self.device());
        } else if input_len != expected && input_len != 0 && expected != 0 {
            return mismatch("an input of length", &input_len, &expected);
        } else if more.output_len() != self.output_len() {
            return mismatch(
                "an output of length",
                &more.output_len(),
                &self.output_len(),
            );
        }
        self.parts.extend(more.parts);
        self.tangents.extend(more.tangents);
        Ok(self)
    }

    /// Where the parts and their vectors are.
    pub fn device(&self) -> &Device {
        self.parts[0].device()
    }

    /// The length of the input; 0 if no part has an `input` field.
    pub fn input_len(&self) -> usize {
        self.parts
            .iter()
            .map(Operator::input_len)
            .max()
            .unwrap_or(0)
    }

    /// The length of the output.
    pub fn output_len(&self) -> usize {
        self.parts[0].output_len()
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
        // Parts with an input go first, so that a wrong one is refused before anything is written.
        let takes_input = |part: &&Operator| part.input_len() == self.input_len();
        for part in self.parts.iter().filter(takes_input) {
            part.fused()?
                .apply(input, output, std::mem::replace(&mut adds, true))?;
        }
        for part in self.parts.iter().filter(|part| !takes_input(part)) {
            part.apply_add(&Vector::zeros(self.device(), 0)?, output)?;
        }
        Ok(())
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
        diagonal::sum(&self.linear_parts()?, Part::Diagonal)
    }

    /// See [`Operator::point_block_diagonal`].
    pub fn point_block_diagonal(&self) -> Result<Vector> {
        diagonal::sum(&self.linear_parts()?, Part::PointBlocks)
    }

    /// The parts' [patterns](Operator::matrix_pattern), one after another.
    pub fn matrix_pattern(&self) -> Result<MatrixPattern> {
        matrix::pattern(&self.linear_parts()?)
    }

    /// The parts' [values](Operator::matrix_values), one after another.
    pub fn matrix_values(&self) -> Result<Vector> {
        matrix::values(&self.linear_parts()?)
    }

    /// The sum of the parts' [transposes](Operator::transpose).
    pub fn transpose(&self) -> Result<Self> {
        self.map(Operator::transpose)
    }

    /// The sum of the parts, each [precomputed](Operator::precompute).
    pub fn precompute(&self) -> Result<Self> {
        self.map(Operator::precompute)
    }

    /// The sum of the [Jacobians](Operator::linearize) of the parts that have an input.
    pub fn linearize(&self, u: &Vector) -> Result<Self> {
        let parts = self.parts.iter().zip(&self.tangents);
        let jacobian = |(part, tangent): (&Operator, &Option<_>)| match (part.fused()?, tangent) {
            (fused, Some(tangent)) => linearize::by_input(fused, u, Arc::clone(tangent)),
            (fused, None) if fused.is_derived() => Ok(part.clone()),
            (fused, None) => Err(OperatorError::SnapshotJacobian {
                operator: fused.form().name.clone(),
            }
            .into()),
        };
        Self::of(
            parts
                .filter(|(part, _)| part.input_len() == self.input_len())
                .map(jacobian),
        )
    }

    fn map(&self, derive: impl Fn(&Operator) -> Result<Operator>) -> Result<Self> {
        Self::of(self.parts.iter().map(derive))
    }

    fn of(parts: impl Iterator<Item = Result<Operator>>) -> Result<Self> {
        let parts = parts.collect::<Result<Vec<_>>>()?;
        Ok(Self {
            tangents: vec![None; parts.len()],
            parts,
        })
    }

    fn linear_parts(&self) -> Result<Vec<&Fused>> {
        self.parts.iter().map(Operator::linear).collect()
    }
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
}
