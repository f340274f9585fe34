//! An operator as the engines see it: checked fields in reference space, around a pointwise map.

mod destination;
mod field;
mod function;
mod limits;
mod pointwise;
mod scaled;
mod slots;

use std::collections::HashMap;
use std::sync::Arc;

use ceed_dsl_codegen::signature::{self, Argument, Evaluation, FieldId, Role, Signature};

pub(crate) use destination::Visit;
pub(crate) use field::{Field, FieldBasis, Share};
pub(crate) use function::{Derivative, Function, Tangent, TangentFunction};
pub(crate) use limits::{MAX_ELEMENTS, MAX_FIELDS, MAX_GEOMETRIES, MAX_REALS, MAX_SLOTS, check_size};
pub(crate) use pointwise::{
    Columns, Differentiated, Frame, Physics, PhysicsArgument, Pointwise, SYMMETRY_TOLERANCE, Source,
};
pub(crate) use slots::{Slot, num_reals};

use crate::error::OperatorError;
use crate::facet_rule::FacetSampling;
use crate::rule::LineRule;
use crate::{Points, Rule};

/// `Rᵀ Bᵀ · B R`: all of an operator but what happens at a point.
#[derive(Clone)]
pub(crate) struct Form {
    pub name: String,
    pub fields: Vec<Field>,
    pub num_elem: usize,
    pub sampling: Sampling,
    pub reads_weight: bool,
    pub assembly: Assembly,
}

/// Where in an element the pointwise map is evaluated.
#[derive(Clone)]
pub(crate) enum Sampling {
    Rule(Rule),
    /// No field has a basis, so only the number of points is known.
    Count(usize),
    Points(Points),
    /// The points of the cell's facets, `[facet][point]`.
    Facets(Arc<FacetSampling>),
}

/// What becomes of the element matrices, if a run computes them column by column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Assembly {
    /// The run applies the operator to a vector.
    None,
    /// `[elem][column][row]`
    Matrix,
    /// The same without the columns of outer fields, which come last.
    OwnColumns,
    Diagonal,
    BlockDiagonal,
}

impl Form {
    pub fn fields(&self) -> impl Iterator<Item = (FieldId, &Field)> + Clone {
        FieldId::enumerate(&self.fields)
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = (FieldId, &Field)> + Clone {
        self.fields().filter(move |(_, field)| field.role == role)
    }

    /// The coordinates. The first give the weight and the normal, and each field names the ones that map it.
    /// With none, the pointwise map works in reference space.
    pub fn geometries(&self) -> impl Iterator<Item = (FieldId, &Field)> + Clone {
        self.with_role(Role::Geometry)
    }

    /// The inputs and the outputs, which must all have restrictions.
    pub fn active_fields(&self) -> Result<Vec<Field>, OperatorError> {
        let restricted = |field: &Field| match field.restriction {
            Some(_) => Ok(field.clone()),
            None => Err(OperatorError::NoRestriction { field: field.name.clone() }),
        };
        self.fields.iter().filter(|field| field.is_active()).map(restricted).collect()
    }

    /// Whether an argument needs the second derivatives of the coordinates.
    pub fn is_second_order(&self) -> bool {
        self.geometries().any(|(_, x)| x.evaluations().iter().any(|used| used.0 == Evaluation::Hessian))
    }

    pub fn has_input(&self) -> bool {
        self.with_role(Role::Input).next().is_some()
    }

    /// Whether an input or an output is that of a cell's neighbours.
    pub fn reads_neighbours(&self) -> bool {
        self.fields.iter().any(|field| field.is_active() && field.is_outer)
    }

    /// Whether it reads its coefficients at the points of a rule, and computes none from a basis.
    pub fn only_streams(&self) -> bool {
        self.points_per_elem().is_some() && !self.fields.iter().any(|field| field.is_passive() && field.basis.is_some())
    }

    /// The dimension of the elements, or 0 where nothing depends on it.
    pub fn dim(&self) -> usize {
        match &self.sampling {
            Sampling::Rule(rule) => rule.dim(),
            Sampling::Count(_) => 0,
            Sampling::Points(points) => points.dim(),
            Sampling::Facets(facets) => facets.own.cell.dim(),
        }
    }

    pub fn facets(&self) -> Option<&Arc<FacetSampling>> {
        match &self.sampling {
            Sampling::Facets(facets) => Some(facets),
            _ => None,
        }
    }

    /// The 1D rule of which the operator's is a product.
    pub fn line_rule(&self) -> Option<&LineRule> {
        match &self.sampling {
            Sampling::Rule(rule) => rule.line(),
            _ => None,
        }
    }

    /// The points in each element, unless they are arbitrary.
    pub fn points_per_elem(&self) -> Option<usize> {
        match &self.sampling {
            Sampling::Rule(rule) => Some(rule.num_points()),
            Sampling::Count(count) => Some(*count),
            Sampling::Points(_) => None,
            Sampling::Facets(facets) => Some(facets.num_points()),
        }
    }

    pub fn total_points(&self) -> usize {
        match &self.sampling {
            Sampling::Points(points) => points.len(),
            _ => self.num_elem * self.points_per_elem().unwrap_or(0),
        }
    }

    /// The length of what `field` indexes: its vector, or its [share](Field::share) of one.
    pub fn len_of(&self, field: &Field) -> usize {
        match &field.restriction {
            Some(restriction) => restriction.l_size(),
            None => self.total_points() * field.num_comp,
        }
    }

    /// The length of a field's whole vector.
    pub fn vector_len(&self, field: &Field) -> usize {
        field.share.as_ref().map_or_else(|| self.len_of(field), |share| share.points.total() * field.num_comp)
    }

    /// The length of the vector that all inputs share, or all outputs; 0 if there are none.
    pub fn shared_len(&self, role: Role) -> usize {
        self.with_role(role).next().map_or(0, |(_, field)| self.vector_len(field))
    }

    /// The reals at a point of all the fields with `role`.
    pub fn reals_of(&self, role: Role) -> usize {
        self.with_role(role).map(|(_, field)| field.num_reals()).sum()
    }

    /// The rows (for outputs) or columns (for inputs) of an element's matrix.
    pub fn unknowns_of(&self, role: Role) -> usize {
        self.with_role(role).map(|(_, field)| field.num_unknowns()).sum()
    }

    /// Where the unknowns of a field start among the rows or columns of an element's matrix.
    pub fn first_unknown(&self, field: FieldId) -> usize {
        self.before(field).map(Field::num_unknowns).sum()
    }

    /// Where the reals of a field start among those of all fields with its role.
    pub fn first_real(&self, field: FieldId) -> usize {
        self.before(field).map(Field::num_reals).sum()
    }

    fn before(&self, field: FieldId) -> impl Iterator<Item = &Field> {
        let role = self.fields[field].role;
        self.fields[..field.0].iter().filter(move |earlier| earlier.role == role)
    }

    /// How many times a run goes through each element.
    pub fn num_columns(&self) -> usize {
        match self.assembly {
            Assembly::None => 1,
            Assembly::OwnColumns => self
                .with_role(Role::Input)
                .filter(|(_, field)| !field.is_outer)
                .map(|(_, field)| field.num_unknowns())
                .sum(),
            _ => self.unknowns_of(Role::Input),
        }
    }

    /// The signature from which this form's stages are emitted.
    pub fn signature(&self) -> Signature {
        let arguments = self.fields().flat_map(|(id, field)| {
            let argument = move |&(evaluation, _): &(_, _)| Argument {
                name: field.name.clone(),
                evaluation,
                field: Some(id),
                is_tangential: false,
                is_outer: field.is_outer,
            };
            field.evaluations().iter().map(argument)
        });
        Signature { name: self.name.clone(), fields: self.declarations(), arguments: arguments.collect() }
    }

    /// A kernel has one argument for each name of a restriction. A derived form can have unlike
    /// restrictions under one name, so those are told apart here.
    fn declarations(&self) -> Vec<signature::Field> {
        let mut named = HashMap::new();
        let declare = |field: &Field| {
            let mut declared = field.declaration();
            if let Some((name, restriction)) = declared.restriction.as_mut().zip(field.restriction.as_ref()) {
                while *named.entry(name.clone()).or_insert(restriction.id()) != restriction.id() {
                    name.push('_');
                }
            }
            declared
        };
        self.fields.iter().map(declare).collect()
    }

    /// Whether a plan made for `other`, from the same definition, serves this form too.
    pub fn shares_plan_with(&self, other: &Self) -> bool {
        let same_points = match (&self.sampling, &other.sampling) {
            (Sampling::Points(points), Sampling::Points(other)) => points.is(other),
            (Sampling::Facets(facets), Sampling::Facets(other)) => Arc::ptr_eq(facets, other),
            _ => self.points_per_elem() == other.points_per_elem(),
        };
        let handles = |field: &Field| {
            let basis = field.basis.as_ref().map(|used| used.basis.id());
            (field.restriction.as_ref().map(|r| r.id()), basis)
        };
        same_points
            && self.num_elem == other.num_elem
            && self.fields.iter().map(handles).eq(other.fields.iter().map(handles))
    }
}
