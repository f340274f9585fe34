//! Checks an operator's restrictions and bases against each other, and makes its form.

use std::sync::Arc;

use ceed_dsl_codegen::signature::{Evaluation, FieldId, Role, Signature};

use super::second_order;
use crate::error::OperatorError;
use crate::facet_rule::FacetSampling;
use crate::form::{Assembly, Field, FieldBasis, Form, MAX_ELEMENTS, Sampling, check_size};
use crate::operator::definition::{Bindings, Bound};
use crate::qfunction::Extents;
use crate::restriction::Orientation;
use crate::{Basis, Points, Restriction, Result, Topology};

/// The most points in an element of an operator with no basis.
const MAX_POINTS: usize = 4096;

/// The signature ends with one outer field for each of the header's fields in `outer`.
pub(super) fn of_signature(
    signature: &Signature,
    argument_extents: &[Extents],
    bindings: &dyn Bindings,
    outer: &[FieldId],
    points: Option<&Points>,
) -> Result<Form> {
    let num_own = signature.fields.len() - outer.len();
    let bound_outer = |&id: &FieldId| {
        let bound = bindings.bound_outer(id).filter(|bound| bound.restriction.is_some());
        let cause = "nothing says where its neighbours' values lie".to_owned();
        bound.ok_or_else(|| OperatorError::OnFacets { field: signature.fields[id].name.clone(), cause })
    };
    let bound = (0..num_own).map(|place| Ok(bindings.bound(FieldId(place)))).chain(outer.iter().map(bound_outer));
    let bound = bound.collect::<Result<Vec<_>, _>>()?;
    let has_outer_geometry = signature.with_role(Role::Geometry).count() > 1;
    let fields = FieldId::enumerate(&bound).map(|(id, own)| {
        let is_outer = id.0 >= num_own;
        let geometry = usize::from(is_outer && has_outer_geometry);
        let field = Field { is_outer, geometry, ..field(signature, argument_extents, id, own) };
        evaluated(field, second_order::evaluations(signature, &bound, num_own, id)?, own.basis, bindings.facets())
    });
    let fields = fields.collect::<Result<Vec<_>>>()?;
    if let Some(facets) = bindings.facets() {
        return on_facets(&signature.name, fields, facets);
    }
    let lens = fields.iter().zip(&bound).filter(|(field, _)| field.restriction.is_none());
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
            let shape = fields.iter().find_map(|field| Some(field.basis.as_ref()?.basis.rule().topology()));
            fields.iter().try_for_each(|field| check_at_points(field, points, shape))?;
            Sampling::Points(points.clone())
        }
        None => sampling(&fields, total_points.and_then(|total| total.checked_div(num_elem)))?,
    };
    let has_weights = match &sampling {
        Sampling::Rule(_) | Sampling::Facets(_) => true,
        Sampling::Count(_) => false,
        Sampling::Points(points) => points.weights().is_some(),
    };
    if reads_weight && !has_weights {
        return Err(OperatorError::NoWeights.into());
    }
    check_whole(Form { name: name.to_owned(), fields, num_elem, sampling, reads_weight, assembly: Assembly::None })
}

fn on_facets(name: &str, fields: Vec<Field>, facets: &Arc<FacetSampling>) -> Result<Form> {
    check_size(&fields)?;
    fields.iter().try_for_each(check_elem_size)?;
    let num_elem = count_elements(&fields, None)?.ok_or(OperatorError::Unsized)?;
    assert_eq!(facets.sides.len(), num_elem * facets.num_facets());
    let sampling = Sampling::Facets(facets.clone());
    // The side and the covectors come with the weight.
    check_whole(Form {
        name: name.to_owned(),
        fields,
        num_elem,
        sampling,
        reads_weight: true,
        assembly: Assembly::None,
    })
}

fn check_whole(form: Form) -> Result<Form> {
    OperatorError::check_limit("elements", form.num_elem, MAX_ELEMENTS)?;
    form.fields.iter().try_for_each(|field| check_point_field(&form, field))?;
    check_shared_vector(&form, Role::Input)?;
    check_shared_vector(&form, Role::Output)?;
    check_inputs_differ(&form)?;
    Ok(form)
}

fn field(signature: &Signature, argument_extents: &[Extents], id: FieldId, bound: &Bound) -> Field {
    let declared = &signature.fields[id];
    let mut field = match bound.restriction {
        Some(restriction) => Field::restricted(&declared.name, declared.role, restriction),
        None => {
            // The only argument may be that of its outer field, which has the same name.
            let is_own = |field: FieldId| signature.fields[field].name == declared.name;
            let mut arguments = signature.arguments.iter().zip(argument_extents);
            let argument = arguments.find(|(argument, _)| argument.field.is_some_and(is_own));
            Field::at_points(&declared.name, declared.role, argument.map_or(0, |(_, extents)| extents.num_reals()))
        }
    };
    if let Some(name) = &declared.restriction {
        field.restriction_name.clone_from(name);
    }
    Field { share: bound.share.cloned(), ..field }
}

fn evaluated(
    field: Field,
    mut evaluations: Vec<Evaluation>,
    basis: Option<&Basis>,
    facets: Option<&Arc<FacetSampling>>,
) -> Result<Field> {
    // The function may read only the neighbours' values.
    if evaluations.is_empty() {
        evaluations.push(Evaluation::Interp);
    }
    match (basis, facets) {
        (None, _) => Ok(field),
        (Some(basis), None) => field.through(basis, &evaluations),
        (Some(basis), Some(facets)) => {
            let basis = FieldBasis::on_facets(&field.name, basis, &evaluations, facets, field.is_outer)?;
            Ok(Field { basis: Some(basis), ..field })
        }
    }
}

fn check_elem_size(field: &Field) -> Result<(), OperatorError> {
    let Some(used) = &field.basis else {
        return Ok(());
    };
    let (elem_size, num_nodes) = (field.elem_size(), used.tabulation.num_nodes);
    if elem_size != num_nodes {
        return Err(OperatorError::ElemSize { field: field.name.clone(), elem_size, num_nodes });
    }
    let (space_dim, dim) = (field.num_comp, used.basis.dim());
    if field.role == Role::Geometry && !(dim..=3).contains(&space_dim) {
        return Err(OperatorError::GeometryComponents { field: field.name.clone(), space_dim, dim });
    }
    Ok(())
}

fn count_elements(fields: &[Field], points: Option<&Points>) -> Result<Option<usize>, OperatorError> {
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

fn sampling(fields: &[Field], points_in_data: Option<usize>) -> Result<Sampling, OperatorError> {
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

/// `shape` is that of the first basis.
fn check_at_points(field: &Field, points: &Points, shape: Option<Topology>) -> Result<(), OperatorError> {
    let cause = match &field.basis {
        Some(used) if !used.tabulation.has_polynomials() => match used.basis.rule().topology() {
            own if own.is_tensor() => {
                "its basis is no tensor product of Lagrange polynomials on a Gauss or Lobatto rule"
            }
            _ if !used.basis.has_traces() => "its basis is made from tables, which hold no values there",
            _ => "second derivatives on a pyramid have no limit at its apex",
        }
        .to_owned(),
        Some(used) if used.basis.dim() != points.dim() => {
            format!("its basis has dimension {}, but the points have {}", used.basis.dim(), points.dim())
        }
        Some(used) if Some(used.basis.rule().topology()) != shape => {
            format!("its basis is on a {}, but an earlier field's is on another shape", used.basis.rule().topology())
        }
        None if field.elem_size() > 1 => {
            format!("it has no basis, so it needs no restriction or one with `elem_size` 1, not {}", field.elem_size())
        }
        _ => return Ok(()),
    };
    Err(OperatorError::AtPoints { field: field.name.clone(), cause })
}

fn check_point_field(form: &Form, field: &Field) -> Result<(), OperatorError> {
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
    } else if form.facets().map_or_else(|| restriction.has_repeated_index(), |on| visits_repeat_index(on, restriction))
    {
        "has a restriction that repeats an index"
    } else {
        return Ok(());
    };
    Err(OperatorError::Store { field: field.name.clone(), cause })
}

/// A facet that is left out stores nothing, so its indices do not count.
fn visits_repeat_index(facets: &FacetSampling, restriction: &Restriction) -> bool {
    let (per_facet, mut is_taken) = (facets.own.points_per_facet(), vec![false; restriction.l_size()]);
    let points = (0..restriction.num_elem()).flat_map(|elem| (0..facets.num_points()).map(move |point| (elem, point)));
    points.filter(|&(elem, point)| facets.side(elem, point / per_facet) != 0).any(|(elem, point)| {
        (0..restriction.num_comp())
            .any(|comp| std::mem::replace(&mut is_taken[restriction.index(elem, point, comp)], true))
    })
}

fn check_shared_vector(form: &Form, role: Role) -> Result<(), OperatorError> {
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

fn check_inputs_differ(form: &Form) -> Result<(), OperatorError> {
    let have_one_basis = |a: &Field, b: &Field| match (&a.basis, &b.basis) {
        (Some(a), Some(b)) => a.basis.same_as(&b.basis),
        (a, b) => a.is_none() && b.is_none(),
    };
    for (id, field) in form.with_role(Role::Input).filter(|(_, field)| !field.is_outer) {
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
