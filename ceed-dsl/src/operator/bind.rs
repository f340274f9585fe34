//! Checks an operator's restrictions and bases against each other, and makes its form.

use ceed_dsl_codegen::signature::{Evaluation, Role, Signature};

use crate::basis::Family;
use crate::error::OperatorError;
use crate::form::{Assembly, Field, Form, MAX_FIELDS, Sampling, Shapes, attribute};
use crate::qfunction::Shape;
use crate::restriction::Orientation;
use crate::{Basis, Points, Restriction};

type Result<T> = std::result::Result<T, OperatorError>;

pub(super) const MAX_ELEMENTS: usize = i32::MAX as usize;
/// The most reals that all fields together may have at a point.
pub(super) const MAX_REALS: usize = 4096;
/// The most points in an element of an operator with no basis.
const MAX_POINTS: usize = 4096;

/// What the user bound to one field.
pub(super) struct Bound<'a> {
    pub restriction: Option<&'a Restriction>,
    pub basis: Option<&'a Basis>,
    /// The length of a data field's vector.
    pub len: Option<usize>,
}

pub(super) fn form(signature: &Signature, shapes: &[Shape], bound: &[Bound], points: Option<&Points>) -> Result<Form> {
    OperatorError::check_limit("fields", signature.fields.len(), MAX_FIELDS)?;
    let fields = (0..bound.len()).map(|index| field(signature, shapes, index, &bound[index]));
    let fields = fields.collect::<Result<Vec<_>>>()?;
    let lens = fields.iter().zip(bound).filter(|(field, _)| field.restriction.is_none());
    let total_points = lens.filter_map(|(field, bound)| bound.len?.checked_div(field.num_comp)).next();
    let uses = |evaluation| signature.arguments.iter().any(|a| a.evaluation == evaluation);
    let integrates = fields.iter().any(|field| field.role == Role::Output && field.shapes.is_some());
    let reads_weight = uses(Evaluation::Weight) || (signature.geometry().is_some() && integrates);
    checked(&signature.name, fields, points, total_points, reads_weight)
}

/// The form of `fields`, if they fit together.
///
/// `total_points` sizes an operator that neither a basis nor a restriction does.
pub(super) fn checked(
    name: &str,
    fields: Vec<Field>,
    points: Option<&Points>,
    total_points: Option<usize>,
    reads_weight: bool,
) -> Result<Form> {
    check_reals(&fields)?;
    fields.iter().try_for_each(check_elem_size)?;
    let num_elem = count_elements(&fields, points)?.or(total_points);
    let num_elem = num_elem.ok_or(OperatorError::Unsized)?;
    let sampling = match points {
        Some(points) => {
            fields.iter().try_for_each(|field| check_at_points(field, points))?;
            Sampling::Points(points.clone())
        }
        None => sampling(&fields, total_points.and_then(|total| total.checked_div(num_elem)))?,
    };
    let has_weights = match &sampling {
        Sampling::Rule(_) => true,
        Sampling::Count(_) => false,
        Sampling::Points(points) => points.weights().is_some(),
    };
    if reads_weight && !has_weights {
        return Err(OperatorError::NoWeights);
    }
    OperatorError::check_limit("elements", num_elem, MAX_ELEMENTS)?;
    let form = Form { name: name.to_owned(), fields, num_elem, sampling, reads_weight, assembly: Assembly::None };
    form.fields.iter().try_for_each(|field| check_point_field(&form, field))?;
    check_shared_vector(&form, Role::Input)?;
    check_shared_vector(&form, Role::Output)?;
    check_inputs_differ(&form)?;
    Ok(form)
}

pub(super) fn check_reals(fields: &[Field]) -> Result<()> {
    let reals = fields.iter().map(|field| field.num_comp.saturating_mul(field.num_terms()));
    OperatorError::check_limit("numbers at a point", reals.fold(0, usize::saturating_add), MAX_REALS)
}

/// Fails unless `basis` has `evaluation`.
pub(super) fn check_evaluation(field: &str, basis: &Basis, evaluation: Evaluation) -> Result<()> {
    if evaluation == Evaluation::Interp || evaluation == Shapes::derivative_of(basis) {
        return Ok(());
    }
    let family = match Shapes::family_of(basis) {
        Family::H1 => "an H1",
        Family::Hdiv => "an H(div)",
        Family::Hcurl => "an H(curl)",
    };
    Err(OperatorError::Evaluation { field: field.to_owned(), family, evaluation: attribute(evaluation) })
}

fn field(signature: &Signature, shapes: &[Shape], index: usize, bound: &Bound) -> Result<Field> {
    let declared = &signature.fields[index];
    let arguments = signature.arguments.iter().zip(shapes);
    let arguments: Vec<_> = arguments.filter(|(argument, _)| argument.field == Some(index)).collect();
    let mut field = match bound.restriction {
        Some(restriction) => Field::restricted(&declared.name, declared.role, restriction),
        None => {
            let num_comp = arguments.first().map_or(0, |(_, shape)| shape.num_reals());
            Field::at_points(&declared.name, declared.role, num_comp)
        }
    };
    if let Some(name) = &declared.restriction {
        field.restriction_name.clone_from(name);
    }
    if let Some(basis) = bound.basis {
        let mut evaluations: Vec<_> = arguments.iter().map(|(argument, _)| argument.evaluation).collect();
        if declared.role == Role::Geometry {
            evaluations.push(Evaluation::Grad);
        }
        evaluations.iter().try_for_each(|&evaluation| check_evaluation(&field.name, basis, evaluation))?;
        let with_value = evaluations.contains(&Evaluation::Interp);
        let with_derivative = evaluations.iter().any(|&evaluation| evaluation != Evaluation::Interp);
        field.shapes = Some(Shapes::new(basis, with_value, with_derivative));
    }
    Ok(field)
}

fn check_elem_size(field: &Field) -> Result<()> {
    let Some(shapes) = &field.shapes else {
        return Ok(());
    };
    let (elem_size, num_nodes) = (field.elem_size(), shapes.basis.num_nodes());
    if elem_size != num_nodes {
        return Err(OperatorError::ElemSize { field: field.name.clone(), elem_size, num_nodes });
    }
    let (space_dim, dim) = (field.num_comp, shapes.basis.dim());
    if field.role == Role::Geometry && !(dim..=3).contains(&space_dim) {
        return Err(OperatorError::GeometryComponents { field: field.name.clone(), space_dim, dim });
    }
    Ok(())
}

fn count_elements(fields: &[Field], points: Option<&Points>) -> Result<Option<usize>> {
    let mut first = points.map(|points| ("the set of points".to_owned(), points.num_elem()));
    for field in fields {
        let Some(num_elem) = field.restriction.as_ref().map(Restriction::num_elem) else {
            continue;
        };
        let (other, expected) = first.get_or_insert_with(|| (format!("field `{}`", field.name), num_elem));
        if num_elem != *expected {
            let (field, other, expected) = (field.name.clone(), other.clone(), *expected);
            return Err(OperatorError::ElementCount { field, num_elem, other, expected });
        }
    }
    Ok(first.map(|(_, num_elem)| num_elem))
}

fn sampling(fields: &[Field], points_in_data: Option<usize>) -> Result<Sampling> {
    let mut rules = fields.iter().filter_map(|field| Some((field, field.shapes.as_ref()?.basis.rule())));
    let Some((first, mut shared)) = rules.next() else {
        let from_restrictions = fields.iter().map(Field::elem_size).find(|&size| size > 1);
        let count = from_restrictions.or(points_in_data).unwrap_or(1).max(1);
        OperatorError::check_limit("points in an element", count, MAX_POINTS)?;
        return Ok(Sampling::Count(count));
    };
    for (field, rule) in rules {
        if !rule.same_as(shared) {
            return Err(OperatorError::RuleMismatch {
                field: field.name.clone(),
                num_points: rule.num_points(),
                other: first.name.clone(),
                other_points: shared.num_points(),
            });
        }
        // Tensor bases need the rule that knows its 1D factor.
        if rule.line().is_some() {
            shared = rule;
        }
    }
    Ok(Sampling::Rule(shared.clone()))
}

fn check_at_points(field: &Field, points: &Points) -> Result<()> {
    let cause = match &field.shapes {
        Some(shapes) if shapes.tensor().is_none() => "its basis is no tensor product".to_owned(),
        Some(shapes) if shapes.basis.dim() != points.dim() => {
            format!("its basis has dimension {}, but the points have {}", shapes.basis.dim(), points.dim())
        }
        None if field.elem_size() > 1 => {
            format!("it has no basis, so it needs no restriction or one with `elem_size` 1, not {}", field.elem_size())
        }
        _ => return Ok(()),
    };
    Err(OperatorError::AtPoints { field: field.name.clone(), cause })
}

fn check_point_field(form: &Form, field: &Field) -> Result<()> {
    let (Some(restriction), None) = (&field.restriction, &field.shapes) else {
        return Ok(());
    };
    let (elem_size, num_points) = (restriction.elem_size(), form.points_per_elem());
    if let Some(num_points) = num_points.filter(|&count| elem_size != 1 && elem_size != count) {
        return Err(OperatorError::PointCount { field: field.name.clone(), elem_size, num_points });
    }
    let cause = if field.role != Role::Store {
        return Ok(());
    } else if num_points != Some(elem_size) {
        "has one value for an element of several points"
    } else if restriction.orientation() != Orientation::None {
        "has an oriented restriction"
    } else if restriction.has_repeated_index() {
        "has a restriction that repeats an index"
    } else {
        return Ok(());
    };
    Err(OperatorError::Store { field: field.name.clone(), cause })
}

fn check_shared_vector(form: &Form, role: Role) -> Result<()> {
    let mut fields = form.with_role(role).map(|(_, field)| field);
    let Some(first) = fields.next() else {
        return Ok(());
    };
    for field in fields {
        let (len, expected) = (form.len_of(field), form.len_of(first));
        let (name, other) = (field.name.clone(), first.name.clone());
        if field.restriction.is_none() || first.restriction.is_none() {
            return Err(OperatorError::SharedLayout { field: name, other });
        } else if len != expected {
            return Err(OperatorError::SharedLength { field: name, len, other, expected });
        }
    }
    Ok(())
}

fn check_inputs_differ(form: &Form) -> Result<()> {
    let tables = |field: &'_ Field| {
        let basis = field.shapes.as_ref().map(|shapes| shapes.basis.clone());
        basis.map(|basis| (basis.value_table().to_vec(), basis.derivative_table().to_vec()))
    };
    for (index, field) in form.with_role(Role::Input) {
        for (_, other) in form.with_role(Role::Input).filter(|&(other, _)| other < index) {
            let restrictions = field.restriction.as_ref().zip(other.restriction.as_ref());
            if restrictions.is_some_and(|(a, b)| a.same_as(b)) && tables(field) == tables(other) {
                return Err(OperatorError::SameInput { field: field.name.clone(), other: other.name.clone() });
            }
        }
    }
    Ok(())
}
