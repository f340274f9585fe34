//! Jacobians, by running an operator's function on dual numbers.
//!
//! A Jacobian is an operator of its own. The original's inputs become data, and what is varied comes
//! in again as the input. Both go to the function as values and tangents, and the outputs' tangents
//! come out.

use std::sync::Arc;

use ceed_dsl_codegen::signature::{Argument, Role, Signature};

use super::{Definition, Fused, Operator, arguments};
use crate::error::OperatorError;
use crate::form::{Derivative, Field, Form, Function, Physics, Pointwise, Tangent, TangentFunction};
use crate::qfunction::{Shape, Use};
use crate::{Result, Vector};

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
        let mut data = fused.form().with_role(Role::Data);
        let names = data.clone().map(|(_, data)| format!("`{}`", data.name));
        let Some((index, _)) = data.find(|(_, data)| data.name == field) else {
            return Err(OperatorError::UnknownData {
                field: field.to_owned(),
                known: names.collect::<Vec<_>>().join(", "),
            }
            .into());
        };
        jacobian(fused, u, &[index], Arc::new(Tangent::<B, true>(self.bindings.clone())))
    }

    pub(super) fn input_tangent(&self) -> Arc<dyn TangentFunction> {
        Arc::new(Tangent::<B, false>(self.bindings.clone()))
    }
}

pub(super) fn by_input(fused: &Fused, u: &Vector, function: Arc<dyn TangentFunction>) -> Result<Operator> {
    let inputs: Vec<_> = fused.form().with_role(Role::Input).map(|(index, _)| index).collect();
    jacobian(fused, u, &inputs, function)
}

fn jacobian(fused: &Fused, u: &Vector, varied: &[usize], function: Arc<dyn TangentFunction>) -> Result<Operator> {
    let (original, u) = (fused.form(), fused.lay_out_input(u)?.into_owned()?);
    let lacks = |role| Err(OperatorError::NoJacobian { operator: original.name.clone(), role }.into());
    if varied.is_empty() {
        return lacks("input");
    } else if original.reals_of(Role::Output) == 0 {
        return lacks("output");
    }
    let Pointwise::Physics(Physics { signature, shapes, .. }) = &**fused.pointwise() else {
        unreachable!("only a user's function has a tangent");
    };
    let kept: Vec<_> = (0..original.fields.len()).filter(|&index| original.fields[index].role != Role::Store).collect();
    let held = kept.iter().map(|&index| match &original.fields[index] {
        field if field.role == Role::Input => Field { role: Role::Data, ..field.clone() },
        field => field.clone(),
    });
    let changes = varied.iter().map(|&index| &original.fields[index]);
    let changes = changes.map(|field| Field { name: format!("d{}", field.name), role: Role::Input, ..field.clone() });
    let form =
        Form { name: format!("{}_jacobian", original.name), fields: held.chain(changes).collect(), ..original.clone() };

    let uses = signature.arguments.iter().map(|argument| match argument.field {
        Some(index) if varied.contains(&index) => Use::Varied,
        Some(index) if original.fields[index].role == Role::Output => Use::Output,
        Some(index) if original.fields[index].role == Role::Store => Use::Store,
        _ => Use::Fixed,
    });
    let uses: Vec<_> = uses.collect();
    let listed = || signature.arguments.iter().zip(shapes).zip(&uses);
    let place = |fields: &[usize], first: usize, argument: &Argument| {
        Some(first + fields.iter().position(|&index| Some(index) == argument.field)?)
    };
    let values = listed().filter(|(_, usage)| **usage != Use::Store);
    let values = values
        .map(|((argument, shape), _)| (Argument { field: place(&kept, 0, argument), ..argument.clone() }, *shape));
    let tangents = listed().filter(|(_, usage)| **usage == Use::Varied).map(|((argument, shape), _)| {
        (
            Argument {
                name: format!("d{}", argument.name),
                field: place(varied, kept.len(), argument),
                ..argument.clone()
            },
            *shape,
        )
    });
    let (arguments, shapes): (_, Vec<Shape>) = values.chain(tangents).unzip();

    let signature = Signature { arguments, ..form.signature() };
    let function: Arc<dyn Function> = Arc::new(Derivative { function, uses });
    let pointwise = Pointwise::Physics(arguments::physics(&form, signature, &shapes, function)?);

    let passive = kept.iter().filter(|&&index| !original.fields[index].role.is_written());
    let data = passive.map(|&index| fused.data(index).unwrap_or(&u).clone());
    Ok(fused.child(form, Arc::new(pointwise), data.collect())?.into())
}
