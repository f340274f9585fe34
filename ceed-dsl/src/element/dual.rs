//! The way from a vector function's values at points to its unknowns in an element.

use std::sync::Arc;

use ceed_dsl_codegen::signature::Evaluation;

use super::basis::Basis;
use super::factor::Factor;
use super::polynomials::Polynomials;
use super::tabulation::{Tabulation, Term};
use crate::{Result, Rule};

impl Basis {
    /// The tabulation whose transpose takes values at the points of the rule to this element's unknowns.
    /// The points must be the nodes of `lagrange`, whose space must hold the function's components.
    pub(crate) fn dual(&self, lagrange: &Self) -> Result<Tabulation> {
        let values = self.tabulation(Evaluation::Interp).expect("every basis has values");
        let (rule, dofs) = (self.rule(), self.dofs());
        let terms = if let Some(line) = rule.line() {
            let through_points = Polynomials { nodes: line.points.as_slice().into(), derivative: 0 };
            let dual = |factor: &Arc<Factor>| {
                let at_nodes = Factor::of_polynomials(through_points.clone(), &factor.polynomials[0].nodes);
                let row = |point: usize| (0..factor.num_nodes).map(|node| at_nodes.at(node, point)).collect::<Vec<_>>();
                Arc::new(Factor::of_line(factor.num_points, (0..factor.num_points).flat_map(row).collect()))
            };
            let term = |term: &Term| Term { factors: term.factors.iter().map(dual).collect(), ..term.clone() };
            values.terms.iter().map(term).collect()
        } else {
            let points: Vec<_> = dofs.iter().flat_map(|dof| &dof.point[..rule.dim()]).copied().collect();
            let at_dofs = lagrange.on(&Rule::unweighted(rule.topology(), &points)?).expect("it has functions")?;
            let at_dofs = || at_dofs.value_table().chunks(rule.num_points()).zip(&dofs);
            let term = |entry: usize| {
                let row = |point: usize| at_dofs().map(move |(values, dof)| values[point] * dof.direction[entry]);
                let factor = Factor::from_entries(rule.num_points(), (0..rule.num_points()).flat_map(row).collect());
                Term { first_node: 0, entry, facet: 0, sign: 1, factors: vec![Arc::new(factor)] }
            };
            (0..rule.dim()).map(term).collect()
        };
        Ok(Tabulation { terms, ..*values })
    }
}
