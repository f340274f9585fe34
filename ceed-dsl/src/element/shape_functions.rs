//! What a family says of its element, with no rule in it.

use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::evaluations::{Formula, Partial, Sobolev};
use super::factor::Factor;
use super::tabulation::{Tabulation, Term};
use crate::Rule;
use crate::error::BasisError;

/// A block of an element's shape functions, with consecutive numbers.
pub(crate) trait ShapeFunctions: Send + Sync + RefUnwindSafe {
    fn num_nodes(&self) -> usize;

    /// Whether they have one factor for each direction of `rule`.
    fn are_sum_factorised(&self, rule: &Rule) -> bool;

    /// The tables at the points of `rule` whose product is that derivative. None if it vanishes for the whole block.
    fn factors(&self, partial: Partial, rule: &Rule) -> Option<Vec<Factor>>;
}

/// A finite element on its reference cell.
#[derive(Clone)]
pub(crate) struct Element {
    pub sobolev: Sobolev,
    /// Empty if only the user's tables are known.
    pub blocks: Vec<Arc<dyn ShapeFunctions>>,
    /// The points at which scalar functions are 1 or 0, `[node][k]`.
    pub nodes: Option<Vec<f64>>,
    /// The degree of scalar functions that have the same nodes in each direction.
    pub degree: Option<usize>,
}

impl Element {
    pub fn new(sobolev: Sobolev, blocks: Vec<Arc<dyn ShapeFunctions>>) -> Self {
        Self { sobolev, blocks, nodes: None, degree: None }
    }

    pub fn num_nodes(&self) -> usize {
        self.blocks.iter().map(|block| block.num_nodes()).sum()
    }

    pub fn is_sum_factorised(&self, rule: &Rule) -> bool {
        !self.blocks.is_empty() && self.blocks.iter().all(|block| block.are_sum_factorised(rule))
    }

    pub fn tabulate(&self, formula: &Formula, rule: &Rule) -> Tabulation {
        let mut terms = Vec::new();
        for (entry, partials) in formula.entries.iter().enumerate() {
            for &(sign, partial) in partials {
                let mut first_node = 0;
                for block in &self.blocks {
                    let factors =
                        block.factors(partial, rule).map(|factors| factors.into_iter().map(Arc::new).collect());
                    terms.extend(factors.map(|factors| Term { first_node, entry, sign, factors }));
                    first_node += block.num_nodes();
                }
            }
        }
        Tabulation {
            num_points: rule.num_points(),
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
