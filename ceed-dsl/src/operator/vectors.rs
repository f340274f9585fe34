//! What an operator asks of the vectors that it reads and writes.

use ceed_dsl_codegen::signature::FieldId;

use crate::backend::vector::Layout;
use crate::error::OperatorError;
use crate::form::{Field, Form};
use crate::{Device, Result, Vector};

/// The order in which a field's vector must lie.
pub(super) fn layout(form: &Form, field: &Field) -> Layout {
    match (&field.restriction, form.points_per_elem()) {
        (None, Some(num_points)) => Layout::Points { num_elem: form.num_elem, num_points, num_comp: field.num_comp },
        _ => Layout::Plain,
    }
}

pub(super) fn check_vector(
    what: impl Fn() -> String,
    vector: &Vector,
    device: &Device,
    expected: usize,
) -> Result<(), OperatorError> {
    if vector.device() != device {
        let (device, expected) = (vector.device().to_string(), device.to_string());
        Err(OperatorError::VectorDevice { what: what(), device, expected })
    } else if vector.len() != expected {
        Err(OperatorError::VectorLength { what: what(), len: vector.len(), expected })
    } else {
        Ok(())
    }
}

/// Gives a store a vector of the right length and layout, unless that would lose what it holds.
pub(super) fn prepare_store<'a>(
    device: &Device,
    form: &Form,
    field: FieldId,
    held: &'a mut Option<Vector>,
) -> Result<&'a mut Vector> {
    let field = &form.fields[field];
    let len = form.len_of(field);
    // The number of arbitrary points may change, and every entry is overwritten then.
    let is_outgrown = |vector: &Vector| form.points_per_elem().is_none() && vector.len() != len && !vector.is_pinned();
    if held.as_ref().is_none_or(is_outgrown) {
        *held = Some(Vector::zeros(device, len)?);
    }
    let vector = held.as_mut().expect("the store has just been filled");
    check_vector(|| format!("field `{}`", field.name), vector, device, len)?;
    vector.rearrange(layout(form, field))?;
    Ok(vector)
}
