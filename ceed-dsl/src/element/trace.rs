//! An element's shape functions at the points of its facets.

use std::sync::Arc;

use ceed_dsl_codegen::signature::Evaluation;

use super::basis::Basis;
use super::evaluations::Formula;
use super::shape_functions::{Element, check_table_size};
use super::tabulation::{Tabulation, Term};
use crate::facet_rule::Trace;
use crate::{Result, Rule, sort};

impl Basis {
    /// Whether its functions are known away from its own rule, which those of a user's tables are not.
    pub(crate) fn has_traces(&self) -> bool {
        !self.element().blocks.is_empty()
    }

    /// An evaluation of the whole element at the points of `trace`. None if the basis has no such evaluation.
    pub(crate) fn trace(&self, evaluation: Evaluation, trace: &Trace) -> Result<Option<Tabulation>> {
        let element = self.element();
        let Some(formula) = element.sobolev.formula(evaluation, self.dim()).filter(|_| self.has_traces()) else {
            return Ok(None);
        };
        let num_facets = trace.facets.len();
        let on_grids = (0..num_facets).map(|facet| on_grid(element, &formula, trace, facet));
        let on_grids = on_grids.collect::<Result<Option<Vec<_>>>>()?;
        let is_sum_factorised = on_grids.is_some();
        let at_points = |facet: usize| -> Result<_> {
            let rule = Rule::unweighted(trace.cell, &trace.points(facet))?;
            check_table_size(self.num_nodes(), &rule)?;
            Ok(element.tabulate(&formula, &rule).terms)
        };
        let of_facets = on_grids.map_or_else(|| (0..num_facets).map(at_points).collect(), Ok)?;
        let numbered = |(facet, terms): (usize, Vec<Term>)| terms.into_iter().map(move |term| Term { facet, ..term });
        let mut terms: Vec<_> = of_facets.into_iter().enumerate().flat_map(numbered).collect();
        sort::by_key(&mut terms, |term| term.entry as u64)?;
        Ok(Some(Tabulation {
            num_points: num_facets * trace.points_per_facet(),
            num_facets,
            num_nodes: self.num_nodes(),
            num_entries: formula.entries.len(),
            terms,
            is_sum_factorised,
        }))
    }
}

/// The terms of a facet with a factor for each direction of the cell, of which the one across the facet has one row.
fn on_grid(element: &Element, formula: &Formula, trace: &Trace, facet: usize) -> Result<Option<Vec<Term>>> {
    let Some((direction, side)) = trace.direction_and_side(facet) else {
        return Ok(None);
    };
    let (dim, end) = (trace.cell.dim(), [[-1.0], [1.0]][side]);
    let line = trace.rule.as_ref().and_then(Rule::line).map_or(&end[..], |line| &line.points);
    let (along, across) = (Rule::unweighted_grid(dim, line)?, Rule::unweighted_grid(dim, &end)?);
    if !element.is_sum_factorised(&along) {
        return Ok(None);
    }
    let mut terms = element.tabulate(formula, &along).terms;
    for (term, across) in terms.iter_mut().zip(element.tabulate(formula, &across).terms) {
        term.factors[direction] = Arc::clone(&across.factors[direction]);
    }
    Ok(Some(terms))
}

impl Tabulation {
    /// This trace on its first facet alone.
    pub fn on_first_facet(&self) -> Self {
        let terms = self.terms.iter().filter(|term| term.facet == 0).cloned().collect();
        Self { num_points: self.num_points / self.num_facets, num_facets: 1, terms, ..*self }
    }

    /// The trace of one neighbour, if this is the same [for each](Self::for_each_neighbour) of several.
    pub fn of_one_neighbour(&self) -> Option<Self> {
        let num_nodes = self.num_nodes / self.num_facets;
        if self.num_facets == 1 || self.terms.iter().any(|term| term.first_node < term.facet * num_nodes) {
            return None;
        }
        let first = Self { num_nodes, ..self.on_first_facet() };
        let repeats_first = |facet: usize| {
            let shifted = |term: &Term| Term { facet, first_node: facet * num_nodes + term.first_node, ..term.clone() };
            self.terms.iter().filter(|term| term.facet == facet).cloned().eq(first.terms.iter().map(shifted))
        };
        (num_nodes > 0 && (1..self.num_facets).all(repeats_first)).then_some(first)
    }

    /// The neighbours whose nodes it takes, or 1 for a cell's own.
    pub fn num_parts(&self) -> usize {
        self.of_one_neighbour().map_or(1, |_| self.num_facets)
    }

    /// This trace on one facet, for `num_facets` neighbours: each gives one facet's points from nodes of its own.
    pub fn for_each_neighbour(&self, num_facets: usize) -> Self {
        let of_neighbour =
            |term: &Term, facet| Term { facet, first_node: facet * self.num_nodes + term.first_node, ..term.clone() };
        let terms = self.terms.iter().flat_map(|term| (0..num_facets).map(move |facet| of_neighbour(term, facet)));
        Self {
            num_points: num_facets * self.num_points,
            num_facets,
            num_nodes: num_facets * self.num_nodes,
            terms: terms.collect(),
            ..*self
        }
    }
}
