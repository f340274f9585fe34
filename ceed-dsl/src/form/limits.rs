//! How large a form may be.

use super::field::Field;
use crate::error::OperatorError;

/// The most fields that an operator may have. Their addresses must fit a kernel's arguments.
pub(crate) const MAX_FIELDS: usize = 24;
const MAX_EVALUATIONS: usize = 2 * MAX_FIELDS;
/// The most slots on either side of a pointwise map, or arguments of a qfunction: those, and what has no field.
pub(crate) const MAX_SLOTS: usize = MAX_EVALUATIONS + 6;
/// The most geometries: one for each side of a facet.
pub(crate) const MAX_GEOMETRIES: usize = 2;
/// The most reals that all fields together may have at a point.
pub(crate) const MAX_REALS: usize = 4096;
pub(crate) const MAX_ELEMENTS: usize = i32::MAX as usize;

/// Fails if there are too many `fields`, or if they have too many numbers at a point.
pub(crate) fn check_size(fields: &[Field]) -> Result<(), OperatorError> {
    OperatorError::check_limit("fields", fields.len(), MAX_FIELDS)?;
    let num_evaluations = fields.iter().map(|field| field.evaluations().len()).sum();
    OperatorError::check_limit("evaluations of fields", num_evaluations, MAX_EVALUATIONS)?;
    let reals = fields.iter().map(|field| field.num_comp.saturating_mul(field.num_entries()));
    OperatorError::check_limit("numbers at a point", reals.fold(0, usize::saturating_add), MAX_REALS)
}
