//! An operator as the engines see it: checked fields in reference space, around a pointwise map.

mod destination;
mod field;
mod function;
mod pointwise;

use std::collections::HashMap;

use ceed_dsl_codegen::signature::{self, Argument, Evaluation, Role, Signature};

pub(crate) use destination::Visit;
pub(crate) use field::{Field, Shapes, Term, node_scales};
pub(crate) use function::{Derivative, Function, Tangent, TangentFunction};
pub(crate) use pointwise::{Columns, Frame, Map, Physics, PhysicsArgument, Pointwise, SYMMETRY_TOLERANCE, Source};

use crate::basis::LineRule;
use crate::{Points, Rule};

/// The most fields that an operator may have. Their addresses must fit a kernel's arguments.
pub(crate) const MAX_FIELDS: usize = 24;
/// The most slots on either side of a pointwise map, or arguments of a qfunction.
pub(crate) const MAX_SLOTS: usize = 2 * MAX_FIELDS + 2;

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
}

/// What becomes of the element matrices, if a run computes them column by column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Assembly {
    /// The run applies the operator to a vector.
    None,
    /// `[elem][column][row]`
    Matrix,
    Diagonal,
    BlockDiagonal,
}

/// Consecutive reals of a point, `[comp][term]`: a field's values, its derivatives, or the weight.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    /// None for the weight.
    pub field: Option<usize>,
    pub first_term: usize,
    pub num_terms: usize,
    pub first_real: usize,
    pub len: usize,
}

impl Form {
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = (usize, &Field)> + Clone {
        let fields = self.fields.iter().enumerate();
        fields.filter(move |(_, field)| field.role == role)
    }

    pub fn has_input(&self) -> bool {
        self.with_role(Role::Input).next().is_some()
    }

    /// The dimension of the elements, or 0 where nothing depends on it.
    pub fn dim(&self) -> usize {
        match &self.sampling {
            Sampling::Rule(rule) => rule.dim(),
            Sampling::Count(_) => 0,
            Sampling::Points(points) => points.dim(),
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
        }
    }

    pub fn total_points(&self) -> usize {
        match &self.sampling {
            Sampling::Points(points) => points.len(),
            _ => self.num_elem * self.points_per_elem().unwrap_or(0),
        }
    }

    /// The length of the vector that `field` indexes.
    pub fn len_of(&self, field: &Field) -> usize {
        match &field.restriction {
            Some(restriction) => restriction.l_size(),
            None => self.total_points() * field.num_comp,
        }
    }

    /// What the pointwise map reads: geometry, data, the weight, and last the inputs.
    pub fn read_slots(&self) -> Vec<Slot> {
        self.slots(&[Some(Role::Geometry), Some(Role::Data), None, Some(Role::Input)])
    }

    /// What the pointwise map writes: the outputs, then the stores.
    pub fn write_slots(&self) -> Vec<Slot> {
        self.slots(&[Some(Role::Output), Some(Role::Store)])
    }

    fn slots(&self, roles: &[Option<Role>]) -> Vec<Slot> {
        let mut slots = Vec::new();
        let mut push = |field, num_comp: usize, first_term, num_terms| {
            if num_terms > 0 {
                let (first_real, len) = (num_reals(&slots), num_comp * num_terms);
                slots.push(Slot { field, first_term, num_terms, first_real, len });
            }
        };
        for &role in roles {
            let Some(role) = role else {
                push(None, 1, 0, self.reads_weight.into());
                continue;
            };
            for (index, field) in self.with_role(role) {
                let values = field.value_terms();
                push(Some(index), field.num_comp, 0, values);
                push(Some(index), field.num_comp, values, field.num_terms() - values);
            }
        }
        slots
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
    pub fn first_unknown(&self, field: usize) -> usize {
        self.before(field).map(Field::num_unknowns).sum()
    }

    /// Where the reals of a field start among those of all fields with its role.
    pub fn first_real(&self, field: usize) -> usize {
        self.before(field).map(Field::num_reals).sum()
    }

    fn before(&self, field: usize) -> impl Iterator<Item = &Field> {
        let role = self.fields[field].role;
        self.fields[..field].iter().filter(move |earlier| earlier.role == role)
    }

    /// How many times a run goes through each element.
    pub fn num_columns(&self) -> usize {
        match self.assembly {
            Assembly::None => 1,
            _ => self.unknowns_of(Role::Input),
        }
    }

    /// The signature from which this form's stages are emitted.
    pub fn signature(&self) -> Signature {
        let derivative = |(index, field): (usize, &Field)| {
            let evaluation = field.shapes.as_ref()?.derivative()?;
            Some(Argument { name: field.name.clone(), evaluation, field: Some(index), is_tangential: false })
        };
        Signature {
            name: self.name.clone(),
            fields: self.declarations(),
            arguments: self.fields.iter().enumerate().filter_map(derivative).collect(),
        }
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
            _ => self.points_per_elem() == other.points_per_elem(),
        };
        let handles = |field: &Field| {
            let basis = field.shapes.as_ref().map(|shapes| shapes.basis.id());
            (field.restriction.as_ref().map(|r| r.id()), basis)
        };
        same_points
            && self.num_elem == other.num_elem
            && self.fields.iter().map(handles).eq(other.fields.iter().map(handles))
    }
}

pub(crate) fn num_reals(slots: &[Slot]) -> usize {
    slots.last().map_or(0, |slot| slot.first_real + slot.len)
}

/// The attribute that spells `evaluation`.
pub(crate) fn attribute(evaluation: Evaluation) -> &'static str {
    match evaluation {
        Evaluation::Interp => "interp",
        Evaluation::Grad => "grad",
        Evaluation::Div => "div",
        Evaluation::Curl => "curl",
        Evaluation::Value => "value",
        Evaluation::Weight => "weight",
        Evaluation::Normal => "normal",
    }
}
