//! Checks a qfunction's parameters against its form, and connects each to a slot.

use std::sync::Arc;

use ceed_dsl_codegen::signature::{Argument, Evaluation, Role, Signature};

use crate::Restriction;
use crate::basis::Family;
use crate::error::OperatorError;
use crate::form::{Field, Form, Frame, Function, Map, Physics, PhysicsArgument, Sampling, Shapes, Slot, Source};
use crate::qfunction::Shape;

type Result<T> = std::result::Result<T, OperatorError>;

pub(super) fn physics(
    form: &Form,
    signature: Signature,
    shapes: &[Shape],
    function: Arc<dyn Function>,
) -> Result<Physics> {
    let (reads, writes) = (form.read_slots(), form.write_slots());
    let place = |(index, slot): (usize, Slot)| (index, slot.first_real);
    let frame = signature.geometry().map(|index| Frame {
        space_dim: form.fields[index].num_comp,
        dim: form.dim(),
        jacobian: place(find_slot(form, &reads, index, Evaluation::Grad)),
        weight_is_volume: matches!(&form.sampling, Sampling::Points(points) if points.weights_are_volumes()),
    });
    let connect = |(argument, &shape): (&Argument, &Shape)| {
        let (source, map) = match (argument.field, argument.evaluation) {
            (Some(index), evaluation) => {
                let field = &form.fields[index];
                let is_written = field.role.is_written();
                let (index, slot) = find_slot(form, if is_written { &writes } else { &reads }, index, evaluation);
                let map = frame.map_or(Map::Identity, |frame| map_of(field, evaluation, frame.dim));
                let width = match (map, frame) {
                    (Map::Covariant | Map::Contravariant, Some(frame)) => frame.space_dim,
                    _ => slot.num_terms,
                };
                check_type(argument, shape, field, width, is_vector(field, evaluation, form.dim()))?;
                let is_weighted = frame.is_some() && field.shapes.is_some();
                let source =
                    if is_written { Source::Write { slot, is_weighted } } else { Source::Read { index, slot } };
                (source, map)
            }
            (None, Evaluation::Normal) => {
                let (dim, space_dim) = frame.map_or((0, 0), |frame| (frame.dim, frame.space_dim));
                let geometry = form.with_role(Role::Geometry).next().filter(|_| dim + 1 == space_dim);
                let (_, geometry) = geometry.ok_or(OperatorError::NoNormal { dim, space_dim })?;
                check_type(argument, shape, geometry, 1, false)?;
                (Source::Normal, Map::Identity)
            }
            (None, _) if shape == Shape::Scalar => (Source::Weight, Map::Identity),
            (None, _) => {
                return Err(OperatorError::WeightType { argument: argument.name.clone(), found: describe(shape) });
            }
        };
        Ok(PhysicsArgument { source, map, len: shape.num_reals() })
    };
    Ok(Physics {
        arguments: signature.arguments.iter().zip(shapes).map(connect).collect::<Result<_>>()?,
        weight: reads.iter().copied().enumerate().find(|(_, slot)| slot.field.is_none()).map(place),
        signature,
        shapes: shapes.to_vec(),
        params: function.params(),
        function,
        frame,
    })
}

fn find_slot(form: &Form, slots: &[Slot], field: usize, evaluation: Evaluation) -> (usize, Slot) {
    let first_term = match evaluation {
        Evaluation::Interp | Evaluation::Value => 0,
        _ => form.fields[field].value_terms(),
    };
    let mut slots = slots.iter().copied().enumerate();
    slots
        .find(|(_, slot)| slot.field == Some(field) && slot.first_term == first_term)
        .expect("a form has a slot for each evaluation in its signature")
}

fn map_of(field: &Field, evaluation: Evaluation, dim: usize) -> Map {
    let Some(shapes) = field.shapes.as_ref().filter(|_| field.role != Role::Geometry) else {
        return Map::Identity;
    };
    match (evaluation, Shapes::family_of(&shapes.basis)) {
        (Evaluation::Grad, _) | (Evaluation::Interp, Family::Hcurl) => Map::Covariant,
        (Evaluation::Interp, Family::Hdiv) => Map::Contravariant,
        (Evaluation::Curl, _) if dim == 3 => Map::Contravariant,
        (Evaluation::Div | Evaluation::Curl, _) => Map::Density,
        _ => Map::Identity,
    }
}

/// Whether each component gives a vector, even if that has one entry.
fn is_vector(field: &Field, evaluation: Evaluation, dim: usize) -> bool {
    evaluation == Evaluation::Grad || matches!(map_of(field, evaluation, dim), Map::Covariant | Map::Contravariant)
}

fn check_type(argument: &Argument, shape: Shape, field: &Field, width: usize, is_vector: bool) -> Result<()> {
    let num_comp = field.num_comp;
    let expected = match (is_vector, num_comp) {
        _ if argument.evaluation == Evaluation::Value => Shape::Other(num_comp),
        (false, 1) => Shape::Scalar,
        (false, _) => Shape::Vector(num_comp),
        (true, 1) => Shape::Vector(width),
        (true, _) => Shape::Matrix(num_comp, width),
    };
    // An extent of one may be spelled out or dropped, so that generic functions cover that case.
    let fits = match (shape, expected) {
        (_, Shape::Other(len)) => shape.num_reals() == len,
        (Shape::Scalar, _) => expected.num_reals() == 1,
        (Shape::Vector(1), Shape::Scalar) => true,
        (Shape::Matrix(rows, columns), _) => is_vector && (rows, columns) == (num_comp, width),
        _ => shape == expected,
    };
    if fits {
        return Ok(());
    }
    Err(OperatorError::ArgumentType {
        argument: argument.name.clone(),
        found: describe(shape),
        field: field.name.clone(),
        num_comp,
        expected: describe(expected),
    })
}

fn describe(shape: Shape) -> String {
    match shape {
        Shape::Scalar => "an `f64`".to_owned(),
        Shape::Vector(len) => format!("an `SVector<{len}>`"),
        Shape::Matrix(rows, columns) => format!("an `SMatrix<{rows}, {columns}>`"),
        Shape::Other(len) => format!("a type of {len} number(s)"),
    }
}

/// The gradient of a boundary element has no normal part, which a user may well be after.
pub(super) fn warn_of_gradients_on_facets(form: &Form, signature: &Signature) {
    let Some((_, geometry)) = form.with_role(Role::Geometry).next().filter(|(_, x)| x.num_comp > form.dim()) else {
        return;
    };
    let gradients = signature.arguments.iter().filter(|a| a.evaluation == Evaluation::Grad && !a.is_tangential);
    let fields = gradients.filter_map(|argument| Some(&form.fields[argument.field?]));
    for Field { name, .. } in fields.filter(|field| field.role != Role::Geometry) {
        if geometry.restriction.as_ref().is_some_and(Restriction::is_of_facets) {
            log::warn!(
                "operator `{}` takes `#[grad({name})]` on a boundary, where it has no normal part and so gives no wall \
                 shear or flux; write `#[grad({name}, tangential)]` if that is what you mean",
                form.name
            );
        }
    }
}
