//! One field of a form, and the terms in which its basis evaluates it.

use ceed_dsl_codegen::signature::{self, Evaluation, Role};

use crate::basis::{Family, Tables, TensorTables};
use crate::restriction::Orientation;
use crate::{Basis, Restriction};

#[derive(Clone)]
pub(crate) struct Field {
    pub name: String,
    pub role: Role,
    pub num_comp: usize,
    /// Without one, the field has the library's layout.
    pub restriction: Option<Restriction>,
    /// Fields with one restriction under one name share its place among a kernel's arguments.
    pub restriction_name: String,
    pub shapes: Option<Shapes>,
}

/// The shape functions of a field.
#[derive(Clone)]
pub(crate) struct Shapes {
    pub basis: Basis,
    /// For a diagonal: each shape function is multiplied by the same one of this basis.
    pub partner: Option<Basis>,
    /// The values first, then the derivatives.
    pub terms: Vec<Term>,
    pub value_terms: usize,
}

/// One number that a component gives at a point.
///
/// A basis's rows are its value (a row for each direction if that is a vector), then its derivative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Term {
    pub row: usize,
    pub partner_row: usize,
}

impl Field {
    /// A field with a value at each point, in the library's layout.
    pub fn at_points(name: &str, role: Role, num_comp: usize) -> Self {
        Self {
            name: name.to_owned(),
            role,
            num_comp,
            restriction: None,
            restriction_name: name.to_owned(),
            shapes: None,
        }
    }

    pub fn restricted(name: &str, role: Role, restriction: &Restriction) -> Self {
        Self { restriction: Some(restriction.clone()), ..Self::at_points(name, role, restriction.num_comp()) }
    }

    /// Whether the field is read from a vector of its own.
    pub fn is_passive(&self) -> bool {
        matches!(self.role, Role::Data | Role::Geometry)
    }

    /// Whether the field is an input or an output.
    pub fn is_active(&self) -> bool {
        matches!(self.role, Role::Input | Role::Output)
    }

    /// The length of the point-block diagonal on this field's nodes, if it has offsets.
    pub fn point_blocks_len(&self) -> Option<usize> {
        let restriction = self.restriction.as_ref().filter(|r| r.offsets().is_some())?;
        restriction.addressing().num_nodes.checked_mul(self.num_comp.pow(2))
    }

    pub fn num_terms(&self) -> usize {
        self.shapes.as_ref().map_or(1, |shapes| shapes.terms.len())
    }

    pub fn value_terms(&self) -> usize {
        self.shapes.as_ref().map_or(1, |shapes| shapes.value_terms)
    }

    pub fn num_reals(&self) -> usize {
        self.num_comp * self.num_terms()
    }

    /// Where a term lies among the field's reals: all values come before the derivatives.
    pub fn real_of(&self, comp: usize, term: usize) -> usize {
        let values = self.value_terms();
        match term.checked_sub(values) {
            None => comp * values + term,
            Some(k) => self.num_comp * values + comp * (self.num_terms() - values) + k,
        }
    }

    pub fn elem_size(&self) -> usize {
        self.restriction.as_ref().map_or(0, Restriction::elem_size)
    }

    pub fn num_unknowns(&self) -> usize {
        self.num_comp * self.elem_size()
    }

    pub fn orientation(&self) -> Orientation<'_> {
        // In a product of two shape functions the signs cancel.
        let is_product = self.shapes.as_ref().is_some_and(|s| s.partner.is_some());
        match &self.restriction {
            Some(restriction) if !is_product => restriction.orientation(),
            _ => Orientation::None,
        }
    }

    pub(super) fn declaration(&self) -> signature::Field {
        signature::Field {
            name: self.name.clone(),
            role: self.role,
            restriction: self.restriction.as_ref().map(|_| self.restriction_name.clone()),
            basis: self.shapes.as_ref().map(|_| self.name.clone()),
        }
    }
}

impl Shapes {
    pub fn new(basis: &Basis, with_value: bool, with_derivative: bool) -> Self {
        let (values, derivatives) = match basis.tables() {
            Tables::Tensor(_) => (1, basis.dim()),
            Tables::Dense(tables) => (tables.value_len, tables.derivative_len),
        };
        let first = if with_value { 0 } else { values };
        let end = if with_derivative { values + derivatives } else { values };
        Self {
            basis: basis.clone(),
            partner: None,
            terms: (first..end).map(|row| Term { row, partner_row: 0 }).collect(),
            value_terms: values - first,
        }
    }

    pub fn family_of(basis: &Basis) -> Family {
        match basis.tables() {
            Tables::Tensor(_) => Family::H1,
            Tables::Dense(tables) => tables.family,
        }
    }

    /// The one derivative that a family has.
    pub fn derivative_of(basis: &Basis) -> Evaluation {
        match Self::family_of(basis) {
            Family::H1 => Evaluation::Grad,
            Family::Hdiv => Evaluation::Div,
            Family::Hcurl => Evaluation::Curl,
        }
    }

    /// The derivative among the terms, if there is one.
    pub fn derivative(&self) -> Option<Evaluation> {
        (self.terms.len() > self.value_terms).then(|| Self::derivative_of(&self.basis))
    }

    pub fn tensor(&self) -> Option<&TensorTables> {
        match self.basis.tables() {
            Tables::Tensor(tables) => Some(tables),
            Tables::Dense(_) => None,
        }
    }

    /// A tensor term is a product of 1D factors, named by how many derivatives each holds.
    pub fn factor_of(&self, term: usize, direction: usize) -> usize {
        let Term { row, partner_row } = self.terms[term];
        usize::from(row == direction + 1) + usize::from(partner_row == direction + 1)
    }

    pub fn num_factors(&self) -> usize {
        2 + usize::from(self.partner.is_some())
    }

    /// The `[q][p]` table of a 1D factor. Those with one derivative are antisymmetric.
    pub fn factor_table(&self, tables: &TensorTables, factor: usize) -> Vec<f64> {
        let pick = |derivatives: usize| [&tables.interp, &tables.grad][derivatives];
        match self.partner {
            None => pick(factor).clone(),
            Some(_) => product(pick(factor / 2), pick(factor.div_ceil(2))),
        }
    }

    /// The `[q][node]` table of a term.
    pub fn whole_table(&self, term: usize) -> Vec<f64> {
        if let Some(tables) = self.tensor() {
            let (p, q, nodes) = (tables.p, tables.q, self.basis.num_nodes());
            let mut whole = vec![1.0; self.basis.rule().num_points() * nodes];
            for k in 0..self.basis.dim() {
                let factor = self.factor_table(tables, self.factor_of(term, k));
                for (n, entry) in whole.iter_mut().enumerate() {
                    let (point, node) = (n / nodes / q.pow(k as u32), n % nodes / p.pow(k as u32));
                    *entry *= factor[point % q * p + node % p];
                }
            }
            return whole;
        }
        let Term { row, partner_row } = self.terms[term];
        match &self.partner {
            None => dense_row(&self.basis, row).to_vec(),
            Some(partner) => product(dense_row(&self.basis, row), dense_row(partner, partner_row)),
        }
    }
}

fn dense_row(basis: &Basis, row: usize) -> &[f64] {
    let len = basis.rule().num_points() * basis.num_nodes();
    let (values, derivatives) = (basis.value_table(), basis.derivative_table());
    match (row * len).checked_sub(values.len()) {
        None => &values[row * len..][..len],
        Some(start) => &derivatives[start..][..len],
    }
}

fn product(left: &[f64], right: &[f64]) -> Vec<f64> {
    left.iter().zip(right).map(|(a, b)| a * b).collect()
}

/// For each node, the constant that makes its Lagrange polynomial one there.
pub(crate) fn node_scales(nodes: &[f64]) -> Vec<f64> {
    let scale = |node: &f64| {
        let others = nodes.iter().filter(|&other| other != node);
        others.map(|other| node - other).product::<f64>().recip()
    };
    nodes.iter().map(scale).collect()
}
