//! Shape functions whose components are sums of a cell's Lagrange functions.

use std::sync::Arc;

use super::basis::Basis;
use super::dense::{combine, inverse};
use super::dofs::Dof;
use super::evaluations::Partial;
use super::factor::Factor;
use super::monomials::Monomials;
use super::shape_functions::ShapeFunctions;
use crate::{Result, Rule, Topology};

pub(super) struct Combination {
    lagrange: Arc<dyn ShapeFunctions>,
    /// The values at the Lagrange nodes, `[component][node][function]`.
    values: Vec<Vec<Vec<f64>>>,
}

impl Combination {
    /// The functions that are 1 in one of the `dofs` and 0 in the others. `span` gives the values of as
    /// many independent functions at a point, all within the Lagrange space of `degree`.
    pub fn dual_to(
        dofs: &[Dof],
        topology: Topology,
        degree: usize,
        span: &dyn Fn(&[f64]) -> Vec<[f64; 3]>,
    ) -> Result<Self> {
        let dim = topology.dim();
        let in_dof = |dof: &Dof| {
            let along = |value: [f64; 3]| value.iter().zip(dof.direction).map(|(a, b)| a * b).sum();
            span(&dof.point[..dim]).into_iter().map(along).collect()
        };
        let coefficients = inverse(dofs.iter().map(in_dof).collect());
        let basis = Basis::lagrange(degree, &Rule::unweighted(topology, &[0.0; 3][..dim])?)?;
        let at_nodes: Vec<_> = basis.nodes().unwrap_or_default().chunks(dim).map(span).collect();
        let component = |k: usize| {
            at_nodes.iter().map(|values| combine(&coefficients, values.iter().map(|value| value[k]))).collect()
        };
        Ok(Self { lagrange: basis.element().blocks[0].clone(), values: (0..dim).map(component).collect() })
    }

    /// The scalar functions that are 1 at one point of the rule of `lagrange`, and 0 at the others.
    pub fn at_points_of(lagrange: &Basis) -> Self {
        let values = inverse(lagrange.value_table().chunks(lagrange.num_nodes()).map(<[_]>::to_vec).collect());
        Self { lagrange: lagrange.element().blocks[0].clone(), values: vec![values] }
    }
}

impl ShapeFunctions for Combination {
    fn num_nodes(&self) -> usize {
        self.values[0][0].len()
    }

    fn are_sum_factorised(&self, _: &Rule) -> bool {
        false
    }

    fn factors(&self, partial: Partial, rule: &Rule) -> Option<Vec<Factor>> {
        let values = self.values.get(partial.component)?;
        let table = self.lagrange.factors(Partial { component: 0, ..partial }, rule)?.remove(0);
        let entries = table.entries.chunks(table.num_nodes).flat_map(|row| combine(values, row.iter().copied()));
        Some(vec![Factor::from_entries(rule.num_points(), entries.collect())])
    }

    fn monomials(&self, partial: Partial) -> Option<Monomials> {
        let values = self.values.get(partial.component)?;
        Some(self.lagrange.monomials(Partial { component: 0, ..partial })?.combined(values))
    }
}
