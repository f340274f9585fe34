//! Gives each field that a function reads from the neighbours a second field, and checks what only facets have.

use ceed_dsl_codegen::signature::{Argument, Evaluation, FieldId, Role, Signature};

use crate::Basis;
use crate::element::Map;
use crate::error::OperatorError;
use crate::operator::definition::Bindings;
use crate::sort;

/// Appends the outer fields to `signature`, and points its `outer` arguments at them. Returns the header's field
/// of each.
pub(super) fn add_fields(signature: &mut Signature, bindings: &dyn Bindings) -> Result<Vec<FieldId>, OperatorError> {
    check_arguments(signature, bindings)?;
    let originals = outer_fields(signature, &|field| bindings.bound(field).basis);
    let first = signature.fields.len();
    for &original in &originals {
        signature.fields.push(signature.fields[original].clone());
    }
    for argument in signature.arguments.iter_mut().filter(|argument| argument.is_outer) {
        argument.field = argument.field.map(|field| FieldId(first + originals.partition_point(|&id| id < field)));
    }
    Ok(originals)
}

/// The fields that are read from the neighbours, ascending. The coordinates are among them only if an argument needs those.
pub(in crate::operator) fn outer_fields<'a>(
    signature: &Signature,
    basis: &dyn Fn(FieldId) -> Option<&'a Basis>,
) -> Vec<FieldId> {
    let outer = || signature.arguments.iter().filter(|argument| argument.is_outer);
    let is_mapped = |argument: &Argument| {
        let map = |field| basis(field).map_or(Map::Identity, |basis| basis.map(argument.evaluation));
        argument.field.is_none_or(|field| map(field) != Map::Identity)
    };
    let geometry = signature.with_role(Role::Geometry).next().filter(|_| outer().any(is_mapped));
    let mut originals: Vec<_> = outer().filter_map(|argument| argument.field).chain(geometry).collect();
    sort::few_by_key(&mut originals, |&field| field);
    originals.dedup();
    originals
}

fn check_arguments(signature: &Signature, bindings: &dyn Bindings) -> Result<(), OperatorError> {
    let facets = bindings.facets();
    for Argument { name, evaluation, is_outer, .. } in &signature.arguments {
        if *is_outer && facets.is_none_or(|facets| facets.outer.is_none()) {
            return Err(OperatorError::NoNeighbour { argument: name.clone() });
        } else if *evaluation == Evaluation::Side && facets.is_none() {
            return Err(OperatorError::NoSide { argument: name.clone() });
        }
    }
    if facets.is_some() && signature.with_role(Role::Geometry).next().is_none() {
        return Err(OperatorError::FacetsWithoutGeometry);
    }
    Ok(())
}
