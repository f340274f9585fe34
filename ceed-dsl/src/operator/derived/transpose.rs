//! The transpose: inputs and outputs trade places, around the transposed matrix at each point.

use std::sync::Arc;

use ceed_dsl_codegen::signature::Role;

use crate::Result;
use crate::form::{Assembly, Field, Pointwise};
use crate::operator::across::Across;
use crate::operator::overlap::Overlap;
use crate::operator::{Composite, Operator};

impl<B> Operator<B> {
    /// The transpose of a linear operator, fused like any other. It writes no `store` fields.
    pub fn transpose(&self) -> Result<Operator> {
        let fused = self.linear()?;
        let swapped = fused.form().fields.iter().filter_map(|field| match field.role {
            Role::Input => Some(Field { role: Role::Output, ..field.clone() }),
            Role::Output => Some(Field { role: Role::Input, ..field.clone() }),
            _ => None,
        });
        let pointwise = match &*fused.pointwise {
            Pointwise::Copy => fused.pointwise.clone(),
            _ => Arc::new(Pointwise::Transposed(fused.columns()?)),
        };
        Ok(fused.derive("transposed", swapped.collect(), Assembly::None, pointwise)?.into())
    }
}

impl Composite {
    /// The sum of the parts' [transposes](Operator::transpose).
    pub fn transpose(&self) -> Result<Self> {
        let overlap = self.overlap.as_ref().map(|halos| Overlap::new(&halos.output, &halos.input));
        Self::of(self.parts().map(Operator::transpose), overlap)?
            .with_across(self, |term| Across::new(term.operator.transpose()?, term.output.clone(), term.input.clone()))
    }
}
