//! The same operator in another precision.

use ceed_dsl_codegen::signature::Role;

use super::across::Across;
use super::composite::Summand;
use super::fused::Fused;
use super::overlap::Overlap;
use super::{Composite, Operator};
use crate::backend::faults;
use crate::error::OperatorError;
use crate::{Precision, Result, Vector};

/// Vectors that have been converted, each after its original, so that operators which share data go on sharing it.
#[derive(Default)]
pub(crate) struct Conversions(Vec<[Vector; 2]>);

impl Conversions {
    fn of(&mut self, vector: &Vector, precision: Precision) -> Result<Vector> {
        let is_same = |[known, _]: &&[Vector; 2]| {
            std::ptr::eq(known.storage(), vector.storage()) && known.layout() == vector.layout()
        };
        if let Some([_, converted]) = self.0.iter().find(is_same) {
            return Ok(converted.clone());
        }
        let converted = vector.to_precision(precision)?;
        self.0.push([vector.clone(), converted.clone()]);
        Ok(converted)
    }
}

impl<B> Operator<B> {
    /// That of its [device](crate::Device::with_precision).
    pub fn precision(&self) -> Precision {
        self.device.precision()
    }

    /// A [snapshot](Self::snapshot) that works in `precision`, with converted copies of its data.
    ///
    /// After [`precompute`](Self::precompute), the function has run in `f64` and only its results are rounded.
    ///
    /// # Errors
    /// If it has a `store` field, whose vector has the old precision.
    pub fn to_precision(&self, precision: Precision) -> Result<Operator> {
        Ok(self.fused()?.to_precision(precision, &mut Conversions::default())?.into())
    }
}

impl Composite {
    /// That of its [device](crate::Device::with_precision).
    pub fn precision(&self) -> Precision {
        self.device().precision()
    }

    /// The sum of the parts, each [in that precision](Operator::to_precision). It can still be linearized.
    pub fn to_precision(&self, precision: Precision) -> Result<Self> {
        self.converted(precision, &mut Conversions::default())
    }

    pub(crate) fn converted(&self, precision: Precision, data: &mut Conversions) -> Result<Self> {
        let mut summands = Vec::new();
        for part in &self.summands {
            summands.push(Summand {
                operator: part.operator.fused()?.to_precision(precision, data)?.into(),
                ..part.clone()
            });
        }
        let overlap = self.overlap.as_ref().map(|halos| Overlap::new(&halos.input, &halos.output));
        Self { summands, overlap, across: Vec::new() }.with_across(self, |term| {
            Across::new(term.operator.converted(precision, data)?, term.input.clone(), term.output.clone())
        })
    }

    /// Whether this rank's parts can run in `f32` as they are: they store nothing, and are sure to end.
    pub(crate) fn runs_in_any_precision(&self) -> bool {
        let across = self.across.iter().flat_map(|term| term.operator.parts());
        let mut parts = self.parts().chain(across).filter_map(|part| part.fused.as_ref());
        parts.all(|part| part.stores.is_empty() && !part.pointwise.has_open_loop())
    }

    /// Reports the faults of a linear sum, which do not depend on its input. It sends no messages.
    pub(crate) fn run_parts_alone(&self) -> Result<()> {
        let mut parts = self.parts().chain(self.across.iter().flat_map(|term| term.operator.parts()));
        let run = |part: &Operator| part.applied_to(&Vector::zeros(self.device(), part.input_len())?).map(drop);
        // A time step that holds back its faults must not take these for its own.
        let ((), fault) = faults::held_back(self.device(), || parts.try_for_each(run))?;
        fault.map_or(Ok(()), |fault| Err(fault.into()))
    }
}

impl Fused {
    fn to_precision(&self, precision: Precision, known: &mut Conversions) -> Result<Self> {
        if precision == self.device.precision() {
            return Ok(self.clone());
        } else if let Some((id, _)) = self.stores.first() {
            let field = self.form().fields[*id].name.clone();
            let cause = "cannot change its precision; build the operator on a device of that precision";
            return Err(OperatorError::Store { field, cause }.into());
        }
        let (device, mut data) = (self.device.with_precision(precision), self.data.clone());
        for (_, vector) in data.iter_mut().filter(|(id, _)| self.form().fields[*id].role != Role::Geometry) {
            *vector = known.of(vector, precision)?;
        }
        let planned = self.planned.in_other_precision(&device, &self.pointwise, self.kernel)?;
        Ok(Self { device, planned, data, ..self.clone() })
    }
}
