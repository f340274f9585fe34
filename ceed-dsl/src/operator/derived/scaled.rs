//! A multiple of a linear operator, which assembles, coarsens and splits into blocks like any other.

use std::sync::Arc;

use crate::Result;
use crate::form::{Field, Form, Pointwise};
use crate::operator::{Composite, Operator, bind};

impl Composite {
    /// Only the first call compiles anything. No part may have a `store` or a `state`.
    pub(crate) fn scaled(&self, factor: f64) -> Result<Self> {
        Self::of(self.parts().map(|part| scaled(part, factor)), self.overlap.clone())?
            .with_across(self, |term| Ok(term.with(term.operator.scaled(factor)?)))
    }

    /// Whether a part has a `store` or a `state`.
    pub(crate) fn has_stores(&self) -> bool {
        self.parts().filter_map(|part| part.fused.as_ref()).any(|part| !part.stores.is_empty())
    }

    /// The inputs and outputs of this rank's parts.
    pub(crate) fn active_fields(&self) -> impl Iterator<Item = &Field> {
        let fields = self.parts().filter_map(|part| part.fused.as_ref()).flat_map(|part| &part.form().fields);
        fields.filter(|field| field.is_active())
    }

    /// Whether there is anything to [commit](Self::commit).
    pub(crate) fn has_states(&self) -> bool {
        self.parts().filter_map(|part| part.fused.as_ref()).any(|part| !part.states.is_empty())
    }
}

fn scaled(part: &Operator, factor: f64) -> Result<Operator> {
    let fused = part.linear()?;
    let Pointwise::Physics(physics) = &*fused.pointwise else {
        // With no function to wrap, the factor goes into the matrices at the points.
        let mut stored = part.precompute()?;
        stored.fused.iter_mut().flat_map(|it| &mut it.data).try_for_each(|(_, matrices)| matrices.scale(factor))?;
        return Ok(stored);
    };
    let form = Form { name: format!("{}_scaled", fused.form().name), ..fused.form().clone() };
    let function = physics.scaled_function(factor);
    let pointwise = bind::physics(&form, physics.signature.clone(), &physics.argument_extents, function)?;
    Ok(fused.child(form, Arc::new(Pointwise::Physics(pointwise)), fused.data_vectors())?.into())
}
