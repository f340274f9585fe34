//! The public handle of an element on a rule.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use ceed_dsl_codegen::signature::Evaluation;

use super::dofs::Dof;
use super::evaluations::{Map, Sobolev};
use super::shape_functions::{Element, check_table_size};
use super::tabulation::Tabulation;
use crate::{Result, Rule};

/// An element's shape functions at the points of a [`Rule`]. Cloning shares the tables.
///
/// A basis is the same for every component of a field; the [`Restriction`](crate::Restriction)
/// says how many there are.
///
/// ```
/// use ceed_dsl::{Basis, Rule};
///
/// let cubic = Basis::lagrange(3, &Rule::gauss(3, 5)?)?;
/// assert_eq!(cubic.num_nodes(), 64);
/// # Ok::<(), ceed_dsl::Error>(())
/// ```
#[derive(Clone)]
pub struct Basis(Arc<Shared>);

struct Shared {
    id: u64,
    rule: Rule,
    element: Element,
    num_nodes: usize,
    /// Each is worked out when it is first asked for.
    tabulations: [OnceLock<Option<Tabulation>>; Evaluation::ALL.len()],
    value_table: OnceLock<Vec<f64>>,
    derivative_table: OnceLock<Vec<f64>>,
}

impl Basis {
    pub(super) fn new(element: Element, rule: &Rule) -> Result<Self> {
        let num_nodes = element.num_nodes();
        if !element.is_sum_factorised(rule) {
            check_table_size(num_nodes, rule)?;
        }
        Ok(Self::with_nodes(element, rule, num_nodes))
    }

    /// The Lagrange basis of degree 1, for the coordinates of cells that are known to be affine.
    pub(crate) fn affine_map(rule: &Rule) -> Result<Self> {
        Self::new(Element { is_affine_map: true, ..Self::lagrange(1, rule)?.0.element.clone() }, rule)
    }

    /// Whether coordinates on this basis have one Jacobian in each element.
    pub(crate) fn is_affine_map(&self) -> bool {
        self.0.element.is_affine_map || (self.degree() == Some(1) && self.num_nodes() == self.dim() + 1)
    }

    /// An element of which only the values and the derivative at the rule's points are known.
    pub(super) fn tabulated(sobolev: Sobolev, rule: &Rule, values: Tabulation, derivative: Tabulation) -> Self {
        let basis = Self::with_nodes(Element::new(sobolev, Vec::new()), rule, values.num_nodes);
        for (evaluation, tabulation) in [(Evaluation::Interp, values), (sobolev.derivative(), derivative)] {
            _ = basis.0.tabulations[evaluation as usize].set(Some(tabulation));
        }
        basis
    }

    fn with_nodes(element: Element, rule: &Rule, num_nodes: usize) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self(Arc::new(Shared {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            rule: rule.clone(),
            element,
            num_nodes,
            tabulations: Default::default(),
            value_table: OnceLock::new(),
            derivative_table: OnceLock::new(),
        }))
    }

    /// The points at which the shape functions are evaluated.
    pub fn rule(&self) -> &Rule {
        &self.0.rule
    }

    /// The number of reference coordinates.
    pub fn dim(&self) -> usize {
        self.0.rule.dim()
    }

    /// The number of shape functions in an element.
    pub fn num_nodes(&self) -> usize {
        self.0.num_nodes
    }

    /// The degree of a Lagrange basis that has the same nodes in each direction.
    pub fn degree(&self) -> Option<usize> {
        self.0.element.degree
    }

    /// That [`degree`](Self::degree), or the one of a Nédélec or Raviart-Thomas basis.
    pub(crate) fn highest_degree(&self) -> Option<usize> {
        self.degree().or(self.0.element.vector_degree)
    }

    /// The reference coordinates of the nodes of a Lagrange basis, `[i][k]`.
    pub fn nodes(&self) -> Option<&[f64]> {
        self.0.element.nodes.as_deref()
    }

    /// Whether the basis is applied by sum factorisation, and is scalar and the same in each
    /// direction, so that its tables are those of one direction.
    pub fn is_tensor(&self) -> bool {
        self.0.element.is_sum_factorised(self.rule()) && self.degree().is_some()
    }

    /// The values: `[q][i]` of one direction if [`is_tensor`](Self::is_tensor), else `[k][q][i]`.
    pub fn value_table(&self) -> &[f64] {
        self.0.value_table.get_or_init(|| self.table(Evaluation::Interp))
    }

    /// The reference gradients, divergences or curls, laid out like the
    /// [`value_table`](Self::value_table). It is empty for a [density](crate::Space::density).
    pub fn derivative_table(&self) -> &[f64] {
        self.0.derivative_table.get_or_init(|| self.table(self.sobolev().derivative()))
    }

    fn table(&self, evaluation: Evaluation) -> Vec<f64> {
        let Some(tabulation) = self.tabulation(evaluation) else {
            return Vec::new();
        };
        if self.is_tensor() { tabulation.terms[0].factors[0].entries.clone() } else { tabulation.dense() }
    }

    /// A number that clones share and no other basis ever has.
    pub(crate) fn id(&self) -> u64 {
        self.0.id
    }

    pub(super) fn element(&self) -> &Element {
        &self.0.element
    }

    /// What each unknown is. Empty for the user's tables.
    pub(crate) fn dofs(&self) -> Vec<Dof> {
        match self.nodes() {
            Some(nodes) => nodes.chunks(self.dim()).map(|node| Dof::along(0, node)).collect(),
            None => self.0.element.dofs.clone(),
        }
    }

    pub(crate) fn sobolev(&self) -> Sobolev {
        self.0.element.sobolev
    }

    /// None if the basis has no such evaluation.
    pub(crate) fn tabulation(&self, evaluation: Evaluation) -> Option<&Tabulation> {
        let element = &self.0.element;
        let tabulate = || {
            let formula = element.sobolev.formula(evaluation, self.dim()).filter(|_| !element.blocks.is_empty())?;
            Some(element.tabulate(&formula, self.rule()))
        };
        self.0.tabulations[evaluation as usize].get_or_init(tabulate).as_ref()
    }

    /// How an evaluation goes to physical space.
    pub(crate) fn map(&self, evaluation: Evaluation) -> Map {
        self.sobolev().formula(evaluation, self.dim()).map_or(Map::Identity, |formula| formula.map)
    }

    /// See [`Sobolev::differentiated`]. None for the user's tables, which have no such evaluation.
    pub(crate) fn differentiated(&self, evaluation: Evaluation) -> Option<Evaluation> {
        self.sobolev().differentiated(evaluation).filter(|_| !self.0.element.blocks.is_empty())
    }

    /// The same functions on another rule of the same cell. None for the user's tables.
    pub(crate) fn on(&self, rule: &Rule) -> Option<Result<Self>> {
        (!self.0.element.blocks.is_empty()).then(|| Self::new(self.0.element.clone(), rule))
    }

    /// Whether both give the same numbers at the same points.
    pub(crate) fn same_as(&self, other: &Self) -> bool {
        let evaluations = [Evaluation::Interp, self.sobolev().derivative()];
        evaluations.into_iter().all(|evaluation| self.tabulation(evaluation) == other.tabulation(evaluation))
    }
}

impl fmt::Debug for Basis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Basis")
            .field("degree", &self.degree())
            .field("num_nodes", &self.num_nodes())
            .field("rule", self.rule())
            .finish_non_exhaustive()
    }
}
