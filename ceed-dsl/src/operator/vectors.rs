//! What an operator asks of the vectors that it reads and writes.

use ceed_dsl_codegen::signature::FieldId;

use crate::backend::vector::Layout;
use crate::error::OperatorError;
use crate::form::{Field, Form, Share};
use crate::{Device, Precision, Result, Vector};

/// The order in which a field's vector must lie.
pub(super) fn layout(form: &Form, field: &Field) -> Layout {
    let num_comp = field.num_comp;
    match (&field.share, &field.restriction, form.points_per_elem()) {
        (Some(share), Some(_), _) => Layout::Visits { points: share.points.clone(), num_comp },
        (Some(share), ..) => Layout::Region { points: share.points.clone(), num_comp },
        (_, None, Some(num_points)) => Layout::Points { num_elem: form.num_elem, num_points, num_comp },
        _ => Layout::Plain,
    }
}

/// How many bytes of a field's vector come before what the field indexes.
pub(super) fn first_byte(field: &Field, precision: Precision) -> u64 {
    let reals = field.share.as_ref().map_or(0, |share| share.points.before(share.shape) * field.num_comp);
    (reals * precision.bytes()) as u64
}

/// Refuses values at the points of another region or rule than the field's.
pub(super) fn check_points(field: &Field, vector: &Vector) -> Result<(), OperatorError> {
    let (Some(Share { points: expected, .. }), Layout::Region { points, .. } | Layout::Visits { points, .. }) =
        (&field.share, vector.layout())
    else {
        return Ok(());
    };
    if points == *expected {
        return Ok(());
    }
    let field = field.name.clone();
    let mut rules = points.present().zip(expected.present()).map(|(own, other)| (&own.1, &other.1));
    match rules.find(|(own, other)| points.region == expected.region && !own.same_as(other)) {
        Some((own, other)) => {
            Err(OperatorError::OtherRule { field, num_points: own.num_points(), expected: other.num_points() })
        }
        None => Err(OperatorError::OtherRegion { field }),
    }
}

pub(crate) fn check_vector(
    what: impl Fn() -> String,
    vector: &Vector,
    device: &Device,
    expected: usize,
) -> Result<(), OperatorError> {
    if vector.device().backend() != device.backend() {
        let (device, expected) = (vector.device().to_string(), device.to_string());
        Err(OperatorError::VectorDevice { what: what(), device, expected })
    } else if vector.precision() != device.precision() {
        Err(OperatorError::VectorPrecision { what: what(), found: vector.precision(), expected: device.precision() })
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
    let len = form.vector_len(field);
    // The number of arbitrary points may change, and every entry is overwritten then.
    let is_outgrown = |vector: &Vector| form.points_per_elem().is_none() && vector.len() != len && !vector.is_pinned();
    if held.as_ref().is_none_or(is_outgrown) {
        *held = Some(Vector::zeros(device, len)?);
    }
    let vector = held.as_mut().expect("the store has just been filled");
    check_points(field, vector)?;
    check_vector(|| format!("field `{}`", field.name), vector, device, len)?;
    vector.rearrange(layout(form, field))?;
    Ok(vector)
}
