//! Jacobians, by running an operator's function on dual numbers.
//!
//! A Jacobian is an operator of its own. The original's inputs become data, and what is varied comes
//! in again as the input. Both go to the function as values and tangents, and the outputs' tangents
//! come out.

use std::sync::Arc;

use ceed_dsl_codegen::signature::{Argument, FieldId, Role, Signature};

use crate::error::OperatorError;
use crate::form::{Derivative, Field, Form, Function, Physics, Pointwise, Tangent, TangentFunction};
use crate::operator::across::Across;
use crate::operator::composite::Summand;
use crate::operator::fused::Fused;
use crate::operator::overlap::Overlap;
use crate::operator::{Composite, Definition, LinearOperator, Operator, bind};
use crate::parallel::Layer;
use crate::qfunction::{Extents, Use};
use crate::{Halo, Result, Vector};

impl<B: Definition> Operator<B> {
    /// The Jacobian at `u`, as a linear operator.
    ///
    /// It is the exact derivative of the path that the function takes at each point. It writes no
    /// `store` fields, and is a snapshot: later changes to `u`, data or parameters do not reach it.
    /// Only the first call compiles anything.
    pub fn linearize(&self, u: &Vector) -> Result<Operator> {
        by_input(self.fused()?, u, self.input_tangent())
    }

    /// The derivative at `u` with respect to the `data` field of this name.
    ///
    /// It takes a change of that field's vector, and its [`transpose`](Self::transpose) gives an
    /// adjoint's gradient. An operator with no `input` takes an empty `u`.
    pub fn linearize_data(&self, field: &str, u: &Vector) -> Result<Operator> {
        let fused = self.fused()?;
        jacobian(fused, u, &data_fields(fused, field)?, Arc::new(Tangent::<B, true>(self.bindings.clone())))
    }
}

/// The data field of this name, and after it the outer one if there is one.
fn data_fields(fused: &Fused, name: &str) -> Result<Vec<FieldId>, OperatorError> {
    let data = fused.form().with_role(Role::Data);
    let found: Vec<_> = data.clone().filter(|(_, data)| data.name == name).map(|(id, _)| id).collect();
    if found.is_empty() {
        let names: Vec<_> =
            data.filter(|(_, data)| !data.is_outer).map(|(_, data)| format!("`{}`", data.name)).collect();
        return Err(OperatorError::UnknownData { field: name.to_owned(), known: names.join(", ") });
    }
    Ok(found)
}

impl Composite {
    /// The sum of the [Jacobians](Operator::linearize) of the parts that have an input.
    pub fn linearize(&self, u: &Vector) -> Result<Self> {
        let u = self.with_ghosts(u)?;
        let jacobian = |part: &Summand| match (part.operator.fused()?, &part.tangent) {
            (fused, Some(tangent)) => by_input(fused, &u, tangent.clone()),
            (fused, None) if fused.is_derived() => Ok(part.operator.clone()),
            (fused, None) => {
                let operator = fused.form().name.clone();
                Err(OperatorError::SnapshotJacobian { operator }.into())
            }
        };
        let parts = self.summands.iter().filter(|part| part.operator.has_input() == self.has_input());
        let across = self.across.iter().filter(|term| term.operator.has_input());
        let across = across.map(|term| Ok(term.with(term.operator.linearize(&term.layer_of(&u)?)?)));
        let within = Self::of(parts.map(jacobian), self.overlap.clone())?;
        Ok(Self { across: across.collect::<Result<_>>()?, ..within })
    }

    /// Like [`Operator::linearize_data`], for parts that all have one `function`. `halos` has one for each field,
    /// as has `layers` if there are terms across ranks.
    pub(in crate::operator) fn linearize_data(
        &self,
        field: &str,
        u: &Vector,
        function: &Arc<dyn TangentFunction>,
        halos: &[Halo],
        layers: &[Option<Arc<Layer>>],
    ) -> Result<Self> {
        let (id, u) = (data_fields(self.summands[0].operator.fused()?, field)?[0], self.with_ghosts(u)?);
        let parts =
            self.parts().map(|part| jacobian(part.fused()?, &u, &data_fields(part.fused()?, field)?, function.clone()));
        Self::of(parts, self.overlap.as_ref().map(|overlap| Overlap::new(&halos[id], &overlap.output)))?.with_across(
            self,
            |term| {
                let jacobian = term.operator.linearize_data(field, &term.layer_of(&u)?, function, halos, &[])?;
                Across::new(jacobian, layers[id].clone(), term.output.clone())
            },
        )
    }

    pub(in crate::operator) fn with_ghosts(&self, input: &Vector) -> Result<Vector> {
        let mut input = input.clone().into_owned()?;
        self.halo().filter(|_| self.has_input()).map_or(Ok(()), |halo| halo.update_ghosts(&mut input))?;
        Ok(input)
    }
}

fn by_input(fused: &Fused, u: &Vector, function: Arc<dyn TangentFunction>) -> Result<Operator> {
    let inputs: Vec<_> = fused.form().with_role(Role::Input).map(|(id, _)| id).collect();
    jacobian(fused, u, &inputs, function)
}

fn jacobian(fused: &Fused, u: &Vector, varied: &[FieldId], function: Arc<dyn TangentFunction>) -> Result<Operator> {
    let (original, u) = (fused.form(), fused.lay_out_input(u)?.into_owned()?);
    let lacks = |role| Err(OperatorError::NoJacobian { operator: original.name.clone(), role }.into());
    if varied.is_empty() {
        return lacks("input");
    } else if original.reals_of(Role::Output) == 0 {
        return lacks("output");
    }
    let Pointwise::Physics(Physics { signature, argument_extents, .. }) = &*fused.pointwise else {
        unreachable!("only a user's function has a tangent");
    };
    let remaining: Vec<_> =
        original.fields().filter(|(_, field)| field.role != Role::Store).map(|(id, _)| id).collect();
    let held = remaining.iter().map(|&id| match &original.fields[id] {
        field if field.role == Role::Input => Field { role: Role::Data, ..field.clone() },
        field => field.clone(),
    });
    let changes = varied.iter().map(|&id| &original.fields[id]);
    let changes = changes.map(|field| Field { name: format!("d{}", field.name), role: Role::Input, ..field.clone() });
    let form =
        Form { name: format!("{}_jacobian", original.name), fields: held.chain(changes).collect(), ..original.clone() };

    let uses = signature.arguments.iter().map(|argument| match argument.field {
        Some(id) if varied.contains(&id) => Use::Varied,
        Some(id) if original.fields[id].role == Role::Output => Use::Output,
        Some(id) if original.fields[id].role == Role::Store => Use::Store,
        _ => Use::Fixed,
    });
    let uses: Vec<_> = uses.collect();
    let listed = || signature.arguments.iter().zip(argument_extents).zip(&uses);
    let place = |fields: &[FieldId], first: usize, argument: &Argument| {
        Some(FieldId(first + fields.iter().position(|&id| Some(id) == argument.field)?))
    };
    let values = listed().filter(|(_, usage)| **usage != Use::Store);
    let values = values.map(|((argument, extents), _)| {
        (Argument { field: place(&remaining, 0, argument), ..argument.clone() }, *extents)
    });
    let tangents = listed().filter(|(_, usage)| **usage == Use::Varied).map(|((argument, extents), _)| {
        (
            Argument {
                name: format!("d{}", argument.name),
                field: place(varied, remaining.len(), argument),
                ..argument.clone()
            },
            *extents,
        )
    });
    let (arguments, argument_extents): (_, Vec<Extents>) = values.chain(tangents).unzip();

    let signature = Signature { arguments, ..form.signature() };
    let function: Arc<dyn Function> = Arc::new(Derivative { function, uses });
    let pointwise = Pointwise::Physics(bind::physics(&form, signature, &argument_extents, function)?);

    let passive = remaining.iter().filter(|&&id| !original.fields[id].role.is_written());
    let data = passive.map(|&id| fused.current_data_of(id).unwrap_or_else(|| u.clone()));
    Ok(fused.child(form, Arc::new(pointwise), data.collect())?.into())
}
