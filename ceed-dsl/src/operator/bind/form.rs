//! Checks an operator's restrictions and bases against each other, and makes its form.

use ceed_dsl_codegen::signature::{Evaluation, FieldId, Role, Signature};

use crate::error::OperatorError;
use crate::form::{Assembly, Field, Form, MAX_ELEMENTS, Sampling, check_size};
use crate::operator::definition::Bound;
use crate::qfunction::Extents;
use crate::restriction::Orientation;
use crate::{Points, Restriction};

type Result<T> = std::result::Result<T, OperatorError>;

/// The most points in an element of an operator with no basis.
const MAX_POINTS: usize = 4096;

pub(super) fn of_signature(
    signature: &Signature,
    argument_extents: &[Extents],
    bound: &[Bound],
    points: Option<&Points>,
) -> Result<Form> {
    let fields = FieldId::enumerate(bound).map(|(id, bound)| field(signature, argument_extents, id, bound));
    let fields = fields.collect::<Result<Vec<_>>>()?;
    let lens = fields.iter().zip(bound).filter(|(field, _)| field.restriction.is_none());
    let total_points = lens.filter_map(|(field, bound)| bound.len?.checked_div(field.num_comp)).next();
    let uses = |evaluation| signature.arguments.iter().any(|a| a.evaluation == evaluation);
    let integrates = fields.iter().any(|field| field.role == Role::Output && field.basis.is_some());
    let reads_weight = uses(Evaluation::Weight) || (signature.with_role(Role::Geometry).next().is_some() && integrates);
    checked(&signature.name, fields, points, total_points, reads_weight)
}

/// The form of `fields`, if they fit together.
///
/// `total_points` sizes an operator that neither a basis nor a restriction does.
pub(in crate::operator) fn checked(
    name: &str,
    fields: Vec<Field>,
    points: Option<&Points>,
    total_points: Option<usize>,
    reads_weight: bool,
) -> Result<Form> {
    check_size(&fields)?;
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

fn field(signature: &Signature, argument_extents: &[Extents], id: FieldId, bound: &Bound) -> Result<Field> {
    let declared = &signature.fields[id];
    let arguments = signature.arguments.iter().zip(argument_extents);
    let arguments: Vec<_> = arguments.filter(|(argument, _)| argument.field == Some(id)).collect();
    let mut field = match bound.restriction {
        Some(restriction) => Field::restricted(&declared.name, declared.role, restriction),
        None => {
            let num_comp = arguments.first().map_or(0, |(_, extents)| extents.num_reals());
            Field { share: bound.share.cloned(), ..Field::at_points(&declared.name, declared.role, num_comp) }
        }
    };
    if let Some(name) = &declared.restriction {
        field.restriction_name.clone_from(name);
    }
    match bound.basis {
        Some(basis) => field.through(basis, &signature.evaluations(id)),
        None => Ok(field),
    }
}

fn check_elem_size(field: &Field) -> Result<()> {
    let Some(used) = &field.basis else {
        return Ok(());
    };
    let (elem_size, num_nodes) = (field.elem_size(), used.basis.num_nodes());
    if elem_size != num_nodes {
        return Err(OperatorError::ElemSize { field: field.name.clone(), elem_size, num_nodes });
    }
    let (space_dim, dim) = (field.num_comp, used.basis.dim());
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
    let mut rules = fields.iter().filter_map(|field| Some((field, field.basis.as_ref()?.basis.rule())));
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
    let cause = match &field.basis {
        Some(used) if !used.tabulation.has_polynomials() => {
            "its basis is no tensor product of Lagrange polynomials on a Gauss or Lobatto rule".to_owned()
        }
        Some(used) if used.basis.dim() != points.dim() => {
            format!("its basis has dimension {}, but the points have {}", used.basis.dim(), points.dim())
        }
        None if field.elem_size() > 1 => {
            format!("it has no basis, so it needs no restriction or one with `elem_size` 1, not {}", field.elem_size())
        }
        _ => return Ok(()),
    };
    Err(OperatorError::AtPoints { field: field.name.clone(), cause })
}

fn check_point_field(form: &Form, field: &Field) -> Result<()> {
    let (Some(restriction), None) = (&field.restriction, &field.basis) else {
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
    let have_one_basis = |a: &Field, b: &Field| match (&a.basis, &b.basis) {
        (Some(a), Some(b)) => a.basis.same_as(&b.basis),
        (a, b) => a.is_none() && b.is_none(),
    };
    for (id, field) in form.with_role(Role::Input) {
        for (_, other) in form.with_role(Role::Input).filter(|&(other, _)| other < id) {
            let restrictions = field.restriction.as_ref().zip(other.restriction.as_ref());
            // On a rank with no cells, the parts of a joined vector all lie at its start.
            if restrictions.is_some_and(|(a, b)| a.l_size() > 0 && a.same_as(b)) && have_one_basis(field, other) {
                return Err(OperatorError::SameInput { field: field.name.clone(), other: other.name.clone() });
            }
        }
    }
    Ok(())
}
