//! Hessians, and gradients of H(div) and H(curl) fields. Each is the gradient of a vector that the geometry maps, so it
//! needs that vector too, and the second derivatives of the coordinates.

use ceed_dsl_codegen::signature::{Argument, Evaluation, FieldId, Role, Signature};

use crate::Restriction;
use crate::error::OperatorError;
use crate::form::{Field, Form};
use crate::operator::definition::Bound;
use crate::qfunction::Extents;

/// The evaluations that the arguments name for a field, and those that they need besides. The fields from `num_own`
/// on are the neighbours'.
pub(super) fn evaluations(
    signature: &Signature,
    bound: &[Bound],
    num_own: usize,
    id: FieldId,
) -> Result<Vec<Evaluation>, OperatorError> {
    let mut all = signature.evaluations(id);
    for argument in &signature.arguments {
        let Some(field) = argument.field else { continue };
        let Some(vector) = bound[field].basis.and_then(|basis| basis.differentiated(argument.evaluation)) else {
            continue;
        };
        if field == id {
            all.push(vector);
        } else if signature.fields[id].role == Role::Geometry && (id.0 < num_own) == (field.0 < num_own) {
            if bound[id].basis.is_some_and(|basis| !basis.has_traces()) {
                return Err(refusal(
                    argument,
                    "the basis of the coordinates is made from tables, which do not hold them",
                ));
            }
            all.push(Evaluation::Hessian);
        }
    }
    Ok(Evaluation::ALL.into_iter().filter(|evaluation| all.contains(evaluation)).collect())
}

/// Fails unless the argument has a meaning on these elements. Returns the type that it must have.
pub(super) fn extents(form: &Form, argument: &Argument, field: &Field) -> Result<Extents, OperatorError> {
    let Some((_, geometry)) = form.geometries().nth(field.geometry) else {
        return Err(refusal(argument, "the operator has none; declare `geometry(x, restriction = …, basis = …)`"));
    };
    let space_dim = geometry.num_comp;
    let is_surface = form.dim() < space_dim;
    if is_surface && form.facets().is_none() && geometry.restriction.as_ref().is_some_and(Restriction::is_of_facets) {
        return Err(refusal(argument, "elements that lie in facets or edges have none across those"));
    }
    Ok(match (argument.evaluation, field.num_comp) {
        (Evaluation::Hessian, count) => Extents::Symmetric { count, dim: space_dim },
        _ if is_surface => {
            return Err(OperatorError::VectorGradientOnSurface { argument: argument.name.clone() });
        }
        (_, 1) => Extents::Matrix(space_dim, space_dim),
        (_, count) => Extents::Other(count * space_dim * space_dim),
    })
}

fn refusal(argument: &Argument, cause: &'static str) -> OperatorError {
    OperatorError::NoSecondDerivatives { argument: argument.name.clone(), cause }
}
