//! One field of a form, and what its basis evaluates of it.

use std::ops::Range;
use std::sync::Arc;

use ceed_dsl_codegen::signature::{self, Evaluation, Role};

use super::Sampling;
use crate::backend::vector::RegionPoints;
use crate::element::Tabulation;
use crate::error::OperatorError;
use crate::facet_rule::FacetSampling;
use crate::restriction::Orientation;
use crate::{Basis, Restriction, Result};

#[derive(Clone)]
pub(crate) struct Field {
    pub name: String,
    pub role: Role,
    pub num_comp: usize,
    /// Without one, the field has the library's layout.
    pub restriction: Option<Restriction>,
    /// Fields with one restriction under one name share its place among a kernel's arguments.
    pub restriction_name: String,
    pub basis: Option<FieldBasis>,
    /// Which of the form's [geometries](super::Form::geometries) takes it to physical space, if there are any.
    pub geometry: usize,
    /// Whether it holds the neighbours' values of the field with the same name and role. Its restriction then has one
    /// neighbour's nodes for each facet, and its geometry is the second, unless no argument needs that.
    pub is_outer: bool,
    /// Its part of a vector that has values at all points of a region. On facets a restriction picks from the whole.
    pub share: Option<Share>,
}

/// The points of one shape among those of a region.
#[derive(Clone)]
pub(crate) struct Share {
    pub points: Arc<RegionPoints>,
    pub shape: usize,
}

/// A field's basis, with the evaluations that its form uses.
#[derive(Clone)]
pub(crate) struct FieldBasis {
    pub basis: Basis,
    /// Each with its entries among the tabulation's.
    pub evaluations: Vec<(Evaluation, Range<usize>)>,
    pub tabulation: Arc<Tabulation>,
    /// Whether its functions are products of two, for a diagonal.
    is_of_products: bool,
    /// The facets at whose points it is tabulated in place of the basis's rule, and whether it is the neighbours'.
    facets: Option<(Arc<FacetSampling>, bool)>,
}

impl FieldBasis {
    /// One or more `evaluations`, in the order of [`Evaluation::ALL`]. An error names the `field`.
    pub fn new(field: &str, basis: &Basis, evaluations: &[Evaluation]) -> Result<Self> {
        Self::tabulate(field, basis, evaluations, None)
    }

    /// The same at the points of `facets`, for the cell itself or for its neighbours.
    pub fn on_facets(
        field: &str,
        basis: &Basis,
        evaluations: &[Evaluation],
        facets: &Arc<FacetSampling>,
        is_outer: bool,
    ) -> Result<Self> {
        Self::tabulate(field, basis, evaluations, Some((facets.clone(), is_outer)))
    }

    fn tabulate(
        field: &str,
        basis: &Basis,
        evaluations: &[Evaluation],
        facets: Option<(Arc<FacetSampling>, bool)>,
    ) -> Result<Self> {
        let (mut all, mut ranges) = (None::<Tabulation>, Vec::new());
        for &evaluation in evaluations {
            let tabulation = match &facets {
                None => basis.tabulation(evaluation).cloned(),
                Some((facets, is_outer)) => trace(field, basis, evaluation, facets, *is_outer)?,
            };
            let tabulation = tabulation.ok_or_else(|| OperatorError::Evaluation {
                field: field.to_owned(),
                family: basis.sobolev().with_article(),
                evaluation: evaluation.attribute(),
            })?;
            let first = all.as_ref().map_or(0, |all| all.num_entries);
            ranges.push((evaluation, first..first + tabulation.num_entries));
            match &mut all {
                Some(all) => all.append(&tabulation),
                None => all = Some(tabulation),
            }
        }
        let tabulation = Arc::new(all.expect("a field with a basis is evaluated"));
        Ok(Self { basis: basis.clone(), evaluations: ranges, tabulation, is_of_products: false, facets })
    }

    /// Values that are `tabulation`'s, on the rule of `basis`.
    pub fn of_values(basis: &Basis, tabulation: Tabulation) -> Self {
        let evaluations = vec![(Evaluation::Interp, 0..tabulation.num_entries)];
        Self { basis: basis.clone(), evaluations, tabulation: tabulation.into(), is_of_products: false, facets: None }
    }

    /// The same evaluations of another basis.
    pub fn with_basis(&self, field: &str, basis: &Basis) -> Result<Self> {
        let evaluations: Vec<_> = self.evaluations.iter().map(|&(evaluation, _)| evaluation).collect();
        Self::tabulate(field, basis, &evaluations, self.facets.clone())
    }

    /// The same evaluations at other points of the same cell or facets. The basis must not be made from tables.
    pub fn sampled(&self, field: &str, sampling: &Sampling) -> Result<Self> {
        match (sampling, &self.facets) {
            (Sampling::Facets(facets), Some((_, is_outer))) => {
                Self { facets: Some((facets.clone(), *is_outer)), ..self.clone() }.with_basis(field, &self.basis)
            }
            (Sampling::Rule(rule), None) => self.with_basis(field, &self.basis.on(rule).expect("it has functions")?),
            _ => unreachable!("the points are of the same kind"),
        }
    }

    /// The basis whose values are the [products](Tabulation::products) of this one's entries with `other`'s.
    pub fn products(&self, other: &Self) -> Option<(Self, Vec<Option<usize>>)> {
        let (tabulation, places) = self.tabulation.products(&other.tabulation)?;
        Some((Self { is_of_products: true, ..Self::of_values(&self.basis, tabulation) }, places))
    }
}

fn trace(
    field: &str,
    basis: &Basis,
    evaluation: Evaluation,
    facets: &FacetSampling,
    is_outer: bool,
) -> Result<Option<Tabulation>> {
    let trace = facets.outer.as_ref().filter(|_| is_outer).unwrap_or(&facets.own);
    let cause = match basis.rule().topology() {
        _ if !basis.has_traces() => "its basis is made from tables, which hold no values there".to_owned(),
        shape if shape != trace.cell => format!("its basis is on a {shape}, but the cell is a {}", trace.cell),
        _ if !is_outer => return basis.trace(evaluation, trace),
        _ => return Ok(basis.trace(evaluation, trace)?.map(|one| one.for_each_neighbour(facets.num_facets()))),
    };
    Err(OperatorError::OnFacets { field: field.to_owned(), cause }.into())
}

impl Field {
    /// A field with a value at each point, in the library's layout.
    pub fn at_points(name: &str, role: Role, num_comp: usize) -> Self {
        let (name, restriction_name) = (name.to_owned(), name.to_owned());
        Self {
            name,
            role,
            num_comp,
            restriction: None,
            restriction_name,
            basis: None,
            geometry: 0,
            is_outer: false,
            share: None,
        }
    }

    pub fn restricted(name: &str, role: Role, restriction: &Restriction) -> Self {
        Self { restriction: Some(restriction.clone()), ..Self::at_points(name, role, restriction.num_comp()) }
    }

    /// The same field, with these `evaluations` of `basis`.
    pub fn through(self, basis: &Basis, evaluations: &[Evaluation]) -> Result<Self> {
        Ok(Self { basis: Some(FieldBasis::new(&self.name, basis, evaluations)?), ..self })
    }

    /// Whether the field is read from a vector of its own.
    pub fn is_passive(&self) -> bool {
        matches!(self.role, Role::Data | Role::Geometry)
    }

    /// Whether the field is a geometry whose Jacobian is the same at all points of an element. On facets a neighbour's
    /// is not, since each facet has another neighbour.
    pub fn is_affine(&self) -> bool {
        self.role == Role::Geometry && !self.is_outer && self.basis.as_ref().is_some_and(|it| it.basis.is_affine_map())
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

    pub fn tabulation(&self) -> Option<&Tabulation> {
        self.basis.as_ref().map(|basis| &*basis.tabulation)
    }

    /// Each evaluation with its entries. A field without a basis has one value.
    pub fn evaluations(&self) -> &[(Evaluation, Range<usize>)] {
        const VALUE: &[(Evaluation, Range<usize>)] = &[(Evaluation::Value, 0..1)];
        self.basis.as_ref().map_or(VALUE, |basis| &basis.evaluations)
    }

    /// The numbers that one component has at a point.
    pub fn num_entries(&self) -> usize {
        self.tabulation().map_or(1, |tabulation| tabulation.num_entries)
    }

    pub fn num_reals(&self) -> usize {
        self.num_comp * self.num_entries()
    }

    /// Where an entry lies among the field's reals, which are `[evaluation][comp][entry of the evaluation]`.
    pub fn real_of(&self, comp: usize, entry: usize) -> usize {
        let (_, entries) = self.evaluations().iter().find(|(_, entries)| entries.contains(&entry)).expect("an entry");
        self.num_comp * entries.start + comp * entries.len() + entry - entries.start
    }

    pub fn elem_size(&self) -> usize {
        self.restriction.as_ref().map_or(0, Restriction::elem_size)
    }

    pub fn num_unknowns(&self) -> usize {
        self.num_comp * self.elem_size()
    }

    pub fn orientation(&self) -> Orientation<'_> {
        // In a product of two shape functions the signs cancel.
        let is_of_products = self.basis.as_ref().is_some_and(|basis| basis.is_of_products);
        match &self.restriction {
            Some(restriction) if !is_of_products || restriction.rotations().is_some() => restriction.orientation(),
            _ => Orientation::None,
        }
    }

    /// Whether each of an element's unknowns gets one result, if the field is written.
    pub fn keeps_results_apart(&self) -> bool {
        let sums_over_points = self.basis.is_none() && self.elem_size() == 1;
        !sums_over_points && !matches!(self.orientation(), Orientation::Tridiagonal(_) | Orientation::Rotations(_))
    }

    /// The nodes and components that make up an oriented one, with their coefficients.
    pub fn row(&self, elem: usize, node: usize, comp: usize) -> impl Iterator<Item = (usize, usize, f64)> {
        let oriented = self.restriction.as_ref().filter(|_| self.orientation() != Orientation::None);
        let own = oriented.is_none().then_some((node, comp, 1.0));
        oriented.into_iter().flat_map(move |restriction| restriction.row(elem, node, comp)).chain(own)
    }

    pub(super) fn declaration(&self) -> signature::Field {
        signature::Field {
            name: self.name.clone(),
            role: self.role,
            restriction: self.restriction.as_ref().map(|_| self.restriction_name.clone()),
            basis: self.basis.as_ref().map(|_| self.name.clone()),
        }
    }
}
