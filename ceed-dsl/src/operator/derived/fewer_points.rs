//! An operator on the smallest rule that its degree needs, which a preconditioner can take in its place.
//!
//! That rule is exact on affine cells with constant coefficients, so the operator gains no null vectors by it.

use std::sync::Arc;

use ceed_dsl_codegen::signature::Evaluation;

use crate::facet_rule::{FacetSampling, Trace};
use crate::form::{Field, Form, Sampling};
use crate::operator::fused::Fused;
use crate::operator::{Composite, LinearOperator, Operator};
use crate::{Result, Rule, Topology};

impl Composite {
    /// The same linear operator, with each part on the smallest rule if it can be.
    pub(crate) fn with_fewer_points(&self) -> Result<Self> {
        let lower = |part: &Operator| {
            let fused = part.linear()?;
            Ok(match lowered(&fused.form_with("lowered", fused.form().active_fields()?))? {
                Some(form) => Fused::new(&fused.device, form, fused.outputs_only(), fused.data_vectors())?.into(),
                None => part.clone(),
            })
        };
        Self::of(self.parts().map(lower), self.overlap.clone())?
            .with_across(self, |term| Ok(term.with(term.operator.with_fewer_points()?)))
    }

    /// Whether a coefficient may vary within a cell on some rank. It cannot on straight simplices, unless the function
    /// reads the position or data at more than one place. Collective.
    pub(crate) fn varies_within_cells(&self) -> Result<bool> {
        let is_constant = |field: &Field| match &field.basis {
            Some(used) => {
                let is_linear = used.basis.rule().topology().is_simplex() && used.basis.degree() == Some(1);
                is_linear && field.evaluations().iter().all(|(evaluation, _)| *evaluation == Evaluation::Grad)
            }
            None => field.elem_size() == 1,
        };
        let varies = |part: &&Fused| part.form().fields.iter().any(|field| field.is_passive() && !is_constant(field));
        let own = [f64::from(self.all_parts()?.iter().any(varies))];
        Ok(self.halo().map_or(Ok(own), |halo| halo.ranks().max(own))? != [0.0])
    }

    /// The points of all parts on all ranks. Collective.
    pub(crate) fn total_points(&self) -> Result<f64> {
        let own = [self.all_parts()?.iter().map(|part| part.form().total_points() as f64).sum()];
        Ok(self.halo().map_or(Ok(own), |halo| halo.ranks().sum(own))?[0])
    }
}

/// None if its rule is no larger than that, or if some of its data exist only at the points of its rule.
pub(super) fn lowered(form: &Form) -> Result<Option<Form>> {
    let follows_rule =
        |field: &Field| field.basis.as_ref().map_or(field.elem_size() == 1, |used| used.basis.has_traces());
    let (rule, facets) = match &form.sampling {
        _ if !form.fields.iter().all(follows_rule) => return Ok(None),
        Sampling::Rule(rule) => (Some(rule), None),
        Sampling::Facets(facets) => (facets.own.rule.as_ref(), Some(facets)),
        Sampling::Count(_) | Sampling::Points(_) => (None, None),
    };
    let Some((rule, order)) = rule.and_then(|rule| Some((rule, order(form, rule.topology())?))) else {
        return Ok(None);
    };
    let smaller = Rule::of_order(rule.topology(), order)?;
    if smaller.num_points() >= rule.num_points() {
        return Ok(None);
    }
    let on_smaller = |trace: &Trace| Trace { rule: Some(smaller.clone()), ..trace.clone() };
    let sampling = facets.map_or(Sampling::Rule(smaller.clone()), |facets| {
        let (own, outer) = (on_smaller(&facets.own), facets.outer.as_ref().map(on_smaller));
        Sampling::Facets(Arc::new(FacetSampling { own, outer, sides: facets.sides.clone() }))
    });
    let field = |field: &Field| {
        let basis = field.basis.as_ref().map(|used| used.sampled(&field.name, &sampling)).transpose()?;
        Ok(Field { basis, ..field.clone() })
    };
    Ok(Some(Form { fields: form.fields.iter().map(field).collect::<Result<_>>()?, sampling, ..form.clone() }))
}

/// That of a product of two shape functions, or of two derivatives where no values are used.
fn order(form: &Form, topology: Topology) -> Option<usize> {
    let active = || form.fields.iter().filter(|field| field.is_active());
    let degree_of = |field: &Field| field.basis.as_ref()?.basis.highest_degree();
    let degree = active().try_fold(0, |highest, field| Some(degree_of(field)?.max(highest)))?;
    let uses_values = active().flat_map(Field::evaluations).any(|(evaluation, _)| *evaluation == Evaluation::Interp);
    let is_straight = form.geometries().all(|(_, x)| degree_of(x) == Some(1));
    let loses_degree = topology.is_simplex() && form.facets().is_none() && is_straight && !uses_values;
    Some(2 * degree.saturating_sub(usize::from(loses_degree)))
}
