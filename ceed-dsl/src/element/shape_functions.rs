//! What a family says of its element, with no rule in it.

use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::dofs::Dof;
use super::evaluations::{Formula, Partial, Sobolev};
use super::factor::Factor;
use super::monomials::{Derivative, Monomials};
use super::tabulation::{Tabulation, Term};
use crate::Rule;
use crate::error::BasisError;

/// A block of an element's shape functions, with consecutive numbers.
pub(crate) trait ShapeFunctions: Send + Sync + RefUnwindSafe {
    fn num_nodes(&self) -> usize;

    /// Whether they have one factor for each direction of `rule`. Such a factor has at most 16 nodes.
    fn are_sum_factorised(&self, rule: &Rule) -> bool;

    /// The tables at the points of `rule` whose product is that derivative. None if it vanishes for the whole block.
    fn factors(&self, partial: Partial, rule: &Rule) -> Option<Vec<Factor>>;

    /// That derivative for arbitrary points, if the functions are never sum-factorised.
    fn monomials(&self, _: Partial) -> Option<Monomials> {
        None
    }
}

/// A finite element on its reference cell.
#[derive(Clone)]
pub(crate) struct Element {
    pub sobolev: Sobolev,
    /// Empty if only the user's tables are known.
    pub blocks: Vec<Arc<dyn ShapeFunctions>>,
    /// The points at which scalar functions are 1 or 0, `[node][k]`.
    pub nodes: Option<Vec<f64>>,
    /// The unknowns of vector functions.
    pub dofs: Vec<Dof>,
    /// The degree of scalar functions that have the same nodes in each direction.
    pub degree: Option<usize>,
    /// That of the Lagrange space which holds the components of vector functions.
    pub vector_degree: Option<usize>,
    /// Whether it is only given coordinates that make it an affine map.
    pub is_affine_map: bool,
}

impl Element {
    pub fn new(sobolev: Sobolev, blocks: Vec<Arc<dyn ShapeFunctions>>) -> Self {
        Self { sobolev, blocks, nodes: None, dofs: Vec::new(), degree: None, vector_degree: None, is_affine_map: false }
    }

    pub fn num_nodes(&self) -> usize {
        self.blocks.iter().map(|block| block.num_nodes()).sum()
    }

    pub fn is_sum_factorised(&self, rule: &Rule) -> bool {
        !self.blocks.is_empty() && self.blocks.iter().all(|block| block.are_sum_factorised(rule))
    }

    pub fn tabulate(&self, formula: &Formula, rule: &Rule) -> Tabulation {
        let terms_of = |entry: usize, sign: i8, partial: Partial| {
            let starts =
                self.blocks.iter().scan(0, |next, block| Some(std::mem::replace(next, *next + block.num_nodes())));
            self.blocks.iter().zip(starts).filter_map(move |(block, first_node)| {
                let mut factors = block.factors(partial, rule)?;
                if !block.are_sum_factorised(rule) {
                    factors[0].derivatives.push(Derivative::new(block, partial));
                }
                let factors = factors.into_iter().map(Arc::new).collect();
                Some(Term { first_node, entry, facet: 0, sign, factors })
            })
        };
        let mut terms = Vec::new();
        for (entry, partials) in formula.entries.iter().enumerate() {
            let num_before = terms.len();
            terms.extend(partials.iter().flat_map(|&(sign, partial)| terms_of(entry, sign, partial)));
            // An entry that vanishes must still be written, so it gets zero times some values.
            if terms.len() == num_before {
                let values = (0..rule.dim()).map(|component| Partial { component, orders: [0; 3] });
                terms.extend(values.flat_map(|partial| terms_of(entry, 0, partial)).next());
            }
        }
        Tabulation {
            num_points: rule.num_points(),
            num_facets: 1,
            num_nodes: self.num_nodes(),
            num_entries: formula.entries.len(),
            terms,
            is_sum_factorised: self.is_sum_factorised(rule),
        }
    }
}

/// Fails unless an element without sum factorisation has tables of a size that can be used.
pub(super) fn check_table_size(nodes: usize, rule: &Rule) -> Result<(), BasisError> {
    let (points, max) = (rule.num_points(), 1 << 22);
    if nodes * points > max {
        return Err(BasisError::TableSize { nodes, points, max });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use ceed_dsl_codegen::signature::Evaluation;

    use super::*;

    /// The one function 1, whose derivatives all vanish.
    struct Constant;

    impl ShapeFunctions for Constant {
        fn num_nodes(&self) -> usize {
            1
        }

        fn are_sum_factorised(&self, _: &Rule) -> bool {
            true
        }

        fn factors(&self, partial: Partial, rule: &Rule) -> Option<Vec<Factor>> {
            let points = rule.line()?.points.len();
            (partial.orders == [0; 3])
                .then(|| (0..rule.dim()).map(|_| Factor::of_line(points, vec![1.0; points])).collect())
        }
    }

    #[test]
    fn an_entry_that_vanishes_has_a_term_that_writes_zeros() {
        let element = Element::new(Sobolev::H1, vec![Arc::new(Constant)]);
        let gradient =
            element.tabulate(&Sobolev::H1.formula(Evaluation::Grad, 2).unwrap(), &Rule::gauss(2, 3).unwrap());
        assert_eq!(gradient.terms.iter().map(|term| term.entry).collect::<Vec<_>>(), [0, 1]);
        assert_eq!(gradient.dense(), [0.0; 18]);
    }
}
