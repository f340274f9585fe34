//! Any element, from the user's tables.

use std::sync::Arc;

use ceed_dsl_codegen::signature::Evaluation;

use crate::Rule;
use crate::element::basis::Basis;
use crate::element::evaluations::Sobolev;
use crate::element::factor::Factor;
use crate::element::shape_functions::check_table_size;
use crate::element::tabulation::{Tabulation, Term};
use crate::error::{BasisError, Result};

impl Basis {
    /// Scalar shape functions from their values, `[q][i]`, and reference gradients, `[k][q][i]`.
    ///
    /// In every basis made from tables, nodes times points is at most 2²².
    pub fn h1_from_tables(rule: &Rule, interp: &[f64], grad: &[f64]) -> Result<Self> {
        from_tables(rule, Sobolev::H1, interp, grad)
    }

    /// H(div) shape functions from their reference values, `[k][q][i]`, and divergences, `[q][i]`.
    pub fn hdiv_from_tables(rule: &Rule, interp: &[f64], div: &[f64]) -> Result<Self> {
        check_not_on_line("H(div)", rule)?;
        from_tables(rule, Sobolev::Hdiv, interp, div)
    }

    /// H(curl) shape functions from their reference values, `[k][q][i]`, and curls: `[k][q][i]` in
    /// 3D, and `∂₀u₁ - ∂₁u₀` as `[q][i]` in 2D.
    pub fn hcurl_from_tables(rule: &Rule, interp: &[f64], curl: &[f64]) -> Result<Self> {
        check_not_on_line("H(curl)", rule)?;
        from_tables(rule, Sobolev::Hcurl, interp, curl)
    }
}

fn check_not_on_line(family: &'static str, rule: &Rule) -> Result<(), BasisError> {
    if rule.dim() == 1 { Err(BasisError::VectorBasisOnLine { family }) } else { Ok(()) }
}

fn from_tables(rule: &Rule, sobolev: Sobolev, values: &[f64], derivatives: &[f64]) -> Result<Basis> {
    let num_entries = |evaluation| sobolev.formula(evaluation, rule.dim()).map_or(0, |formula| formula.entries.len());
    let (num_points, derivative, array) = (rule.num_points(), sobolev.derivative(), sobolev.derivative().attribute());
    let (len, each) = (values.len(), num_entries(Evaluation::Interp) * num_points);
    if len == 0 || !len.is_multiple_of(each) {
        return Err(BasisError::PartialFunction { len, each }.into());
    }
    let num_nodes = len / each;
    check_table_size(num_nodes, rule)?;
    let expected = num_entries(derivative) * num_points * num_nodes;
    if derivatives.len() != expected {
        let shape = if num_entries(derivative) == 1 { "[q][i]" } else { "[k][q][i]" };
        return Err(BasisError::Length { array, shape, len: derivatives.len(), expected }.into());
    }
    BasisError::check_finite("interp", values)?;
    BasisError::check_finite(array, derivatives)?;

    let tabulation = |tables: &[f64]| {
        let term = |(entry, table): (usize, &[f64])| {
            let factors = vec![Arc::new(Factor::from_entries(num_points, table.to_vec()))];
            Term { first_node: 0, entry, facet: 0, sign: 1, factors }
        };
        let terms: Vec<_> = tables.chunks(num_points * num_nodes).enumerate().map(term).collect();
        Tabulation { num_points, num_facets: 1, num_nodes, num_entries: terms.len(), terms, is_sum_factorised: false }
    };
    Ok(Basis::tabulated(sobolev, rule, tabulation(values), tabulation(derivatives)))
}
