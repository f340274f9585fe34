//! Checks a qfunction's parameters against its form, and connects each to a slot.

use std::sync::Arc;

use ceed_dsl_codegen::signature::{Argument, Evaluation, FieldId, Role, Signature};

use super::second_order;
use crate::Precision;
use crate::Restriction;
use crate::element::Map;
use crate::error::OperatorError;
use crate::form::{
    Differentiated, Field, Form, Frame, Function, MAX_SLOTS, Physics, PhysicsArgument, Sampling, Slot, Source,
};
use crate::qfunction::Extents;

type Result<T> = std::result::Result<T, OperatorError>;

pub(in crate::operator) fn physics(
    form: &Form,
    signature: Signature,
    argument_extents: &[Extents],
    function: Arc<dyn Function>,
) -> Result<Physics> {
    let (reads, writes) = (form.read_slots(), form.write_slots());
    let place = |(index, slot): (usize, Slot)| (index, slot.first_real);
    OperatorError::check_limit("parameters at a point", signature.arguments.len(), MAX_SLOTS)?;
    check_gradients_beside_normal(form, &signature)?;
    let supplied = |evaluation| {
        let slots = reads.iter().copied().enumerate();
        slots.filter(move |(_, slot)| slot.field.is_none() && slot.evaluation == evaluation).map(place)
    };
    let frame = |(id, geometry): (FieldId, &Field)| Frame {
        space_dim: geometry.num_comp,
        dim: form.dim(),
        jacobian: place(find_slot(&reads, id, Evaluation::Grad)),
        hessian: slot_of(&reads, id, Evaluation::Hessian).map(place),
        weight_is_volume: matches!(&form.sampling, Sampling::Points(points) if points.weights_are_volumes()),
        covector: supplied(Evaluation::Normal).nth(usize::from(geometry.is_outer)),
        measure: geometry.basis.as_ref().map_or(0.0, |used| used.basis.rule().topology().measure()),
    };
    let frames: Vec<_> = form.geometries().map(frame).collect();
    let connect = |(argument, &extents): (&Argument, &Extents)| {
        let frame = argument.field.map_or(usize::from(argument.is_outer), |id| form.fields[id].geometry);
        let mut differentiated = None;
        let (source, map) = match (argument.field, argument.evaluation) {
            (Some(id), evaluation) => {
                let (field, frame) = (&form.fields[id], frames.get(frame));
                let is_written = field.role.is_written();
                let slots = if is_written { &writes } else { &reads };
                let (index, slot) = find_slot(slots, id, evaluation);
                let map = field.basis.as_ref().map_or(Map::Identity, |used| used.basis.map(evaluation));
                let is_mapped_as_vector = matches!(map, Map::Covariant | Map::Contravariant);
                // The coordinates' own gradient is the Jacobian, which stays as it is.
                let mapped_by = frame.filter(|_| field.role != Role::Geometry);
                let width = mapped_by.filter(|_| is_mapped_as_vector).map_or(slot.num_entries, |frame| frame.space_dim);
                if let Some(vector) = field.basis.as_ref().and_then(|used| used.basis.differentiated(evaluation)) {
                    let expected = second_order::extents(form, argument, field)?;
                    if extents != expected && (extents, expected.num_reals()) != (Extents::Scalar, 1) {
                        return Err(wrong_type(argument, extents, field, expected));
                    }
                    let (index, first_real) = place(find_slot(slots, id, vector));
                    let is_shared = signature.arguments.iter().any(|a| (a.field, a.evaluation) == (Some(id), vector));
                    let is_symmetric = evaluation == Evaluation::Hessian;
                    differentiated = Some(Differentiated { index, first_real, is_symmetric, is_shared });
                } else {
                    check_type(argument, extents, field, width, is_mapped_as_vector || width > 1)?;
                }
                let is_weighted = frame.is_some() && field.basis.is_some();
                let source =
                    if is_written { Source::Write { slot, is_weighted } } else { Source::Read { index, slot } };
                (source, mapped_by.map_or(Map::Identity, |_| map))
            }
            (None, Evaluation::Normal) => {
                let (dim, space_dim) = frames.first().map_or((0, 0), |frame| (frame.dim, frame.space_dim));
                let geometry = form.geometries().next().filter(|_| dim + 1 == space_dim || form.facets().is_some());
                let (_, geometry) = geometry.ok_or(OperatorError::NoNormal { dim, space_dim })?;
                check_type(argument, extents, geometry, 1, false)?;
                (Source::Normal, Map::Identity)
            }
            (None, _) if extents != Extents::Scalar => {
                return Err(OperatorError::WeightType { argument: argument.name.clone(), found: describe(extents) });
            }
            (None, Evaluation::Size) => (Source::Size, Map::Identity),
            (None, Evaluation::Side) => {
                let (index, _) = supplied(Evaluation::Side).next().expect("only facets are asked for their side");
                (Source::Side { index }, Map::Identity)
            }
            (None, _) => (Source::Weight, Map::Identity),
        };
        let is_projected = argument.is_tangential && form.facets().is_some();
        Ok(PhysicsArgument { source, map, differentiated, frame, is_projected, len: extents.num_reals() })
    };
    Ok(Physics {
        arguments: signature.arguments.iter().zip(argument_extents).map(connect).collect::<Result<_>>()?,
        weight: supplied(Evaluation::Weight).next(),
        signature,
        argument_extents: argument_extents.to_vec(),
        params: function.params(Precision::F64),
        single_params: function.params(Precision::F32),
        function,
        frames,
    })
}

fn slot_of(slots: &[Slot], field: FieldId, evaluation: Evaluation) -> Option<(usize, Slot)> {
    slots.iter().copied().enumerate().find(|(_, slot)| (slot.field, slot.evaluation) == (Some(field), evaluation))
}

fn find_slot(slots: &[Slot], field: FieldId, evaluation: Evaluation) -> (usize, Slot) {
    slot_of(slots, field, evaluation).expect("a form has a slot for each evaluation in its signature")
}

/// `is_vector` says whether each component gives a vector, even if that has one entry.
fn check_type(argument: &Argument, extents: Extents, field: &Field, width: usize, is_vector: bool) -> Result<()> {
    let num_comp = field.num_comp;
    if !extents.is_real() && (field.is_active() || argument.evaluation != Evaluation::Value) {
        return Err(OperatorError::DiscreteMember { argument: argument.name.clone() });
    }
    let is_complex = matches!(extents, Extents::Complex { .. }) && num_comp.is_multiple_of(2);
    let expected = match (is_vector, num_comp) {
        _ if argument.evaluation == Evaluation::Value => Extents::Other(num_comp),
        _ if is_complex => Extents::Complex { count: num_comp / 2, width: is_vector.then_some(width) },
        (false, 1) => Extents::Scalar,
        (false, _) => Extents::Vector(num_comp),
        (true, 1) => Extents::Vector(width),
        (true, _) => Extents::Matrix(num_comp, width),
    };
    // An extent of one may be spelled out or dropped, so that generic functions cover that case.
    let fits = match (extents, expected) {
        (_, Extents::Other(len)) => extents.num_reals() == len,
        (Extents::Scalar, _) => expected.num_reals() == 1,
        (Extents::Complex { count, width: own }, _) => (2 * count, own.unwrap_or(1)) == (num_comp, width),
        (Extents::Record { len, .. }, _) => !is_vector && len == num_comp,
        (Extents::Vector(1), Extents::Scalar) => true,
        (Extents::Matrix(rows, columns), _) => is_vector && (rows, columns) == (num_comp, width),
        _ => extents == expected,
    };
    match extents {
        _ if fits => Ok(()),
        Extents::Complex { .. } if !is_complex => {
            Err(OperatorError::NotComplex { argument: argument.name.clone(), field: field.name.clone(), num_comp })
        }
        _ => Err(wrong_type(argument, extents, field, expected)),
    }
}

fn wrong_type(argument: &Argument, found: Extents, field: &Field, expected: Extents) -> OperatorError {
    OperatorError::ArgumentType {
        argument: argument.name.clone(),
        found: describe(found),
        field: field.name.clone(),
        num_comp: field.num_comp,
        expected: describe(expected),
    }
}

fn describe(extents: Extents) -> String {
    match extents {
        Extents::Scalar => "an `f64`".to_owned(),
        Extents::Vector(len) => format!("an `SVector<{len}>`"),
        Extents::Matrix(rows, columns) => format!("an `SMatrix<{rows}, {columns}>`"),
        Extents::Symmetric { count: 1, dim } => format!("a `SymMatrix<{dim}>`"),
        Extents::Symmetric { count, dim } => format!("a `[SymMatrix<{dim}>; {count}]`"),
        Extents::Complex { count: 1, width: None } => "a `Complex64`".to_owned(),
        Extents::Complex { count, width: None } => format!("a `[Complex64; {count}]`"),
        Extents::Complex { count: 1, width: Some(len) } => format!("a `CVector<{len}>`"),
        Extents::Complex { count, width: Some(len) } => format!("a `CMatrix<{count}, {len}>`"),
        Extents::Other(len) | Extents::Record { len, .. } => format!("a type of {len} number(s)"),
    }
}

/// The gradients of fields on elements that lie in a larger space, unless they say `tangential`.
fn gradients_on_surface<'a>(
    form: &'a Form,
    signature: &'a Signature,
) -> impl Iterator<Item = (&'a Argument, &'a Field)> {
    let is_surface = form.facets().is_none() && form.geometries().any(|(_, x)| x.num_comp > form.dim());
    let arguments = signature.arguments.iter().filter(move |_| is_surface);
    let gradients = arguments.filter(|argument| argument.evaluation == Evaluation::Grad && !argument.is_tangential);
    let with_fields = gradients.filter_map(|argument| Some((argument, &form.fields[argument.field?])));
    with_fields.filter(|(_, field)| field.role != Role::Geometry)
}

/// A normal derivative would silently be zero.
fn check_gradients_beside_normal(form: &Form, signature: &Signature) -> Result<()> {
    let has_normal = signature.arguments.iter().any(|argument| argument.evaluation == Evaluation::Normal);
    gradients_on_surface(form, signature).find(|_| has_normal).map_or(Ok(()), |(argument, field)| {
        Err(OperatorError::GradientBesideNormal { argument: argument.name.clone(), field: field.name.clone() })
    })
}

/// The gradient of a boundary element has no normal part, which a user may well be after.
pub(in crate::operator) fn warn_of_gradients_on_facets(form: &Form, signature: &Signature) {
    let is_on_boundary = form.geometries().any(|(_, x)| x.restriction.as_ref().is_some_and(Restriction::is_of_facets));
    for (_, Field { name, .. }) in gradients_on_surface(form, signature).filter(|_| is_on_boundary) {
        log::warn!(
            "operator `{}` takes `#[grad({name})]` on a boundary, where it has no normal part and so gives no wall \
             shear or flux; write `#[grad({name}, tangential)]` if that is what you mean",
            form.name
        );
    }
}
