//! The public handle of a basis.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{DenseTables, Family, Rule, Tables, TensorTables, check_finite, grid_points, line, simplex};
use crate::error::{BasisError, Result};

/// The most nodes times points in a basis without tensor structure.
const MAX_TABLE_LEN: usize = 1 << 22;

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
pub struct Basis(Arc<ShapeFunctions>);

struct ShapeFunctions {
    id: u64,
    rule: Rule,
    tables: Tables,
    /// The degree and the nodes of a Lagrange basis.
    lagrange: Option<(usize, Vec<f64>)>,
}

impl Basis {
    /// The Lagrange polynomials of a degree, on the rule's element.
    ///
    /// Lines, quadrilaterals and hexahedra have degrees 0 to 12, on Gauss-Lobatto nodes. Triangles
    /// and tetrahedra have degrees 0 to 8, on nodes that are the Gauss-Lobatto ones along each
    /// edge. The first direction is fastest. Degree 0 has one node, at the centre.
    ///
    /// On [`Rule::gauss`] and [`Rule::lobatto`] the basis is applied by sum factorisation.
    pub fn lagrange(degree: usize, rule: &Rule) -> Result<Self> {
        let (topology, dim) = (rule.topology(), rule.dim());
        let max = topology.max_degree();
        if degree > max {
            return Err(BasisError::Degree { topology, degree, max }.into());
        }
        let (tables, nodes) = if topology.is_tensor() {
            let line_nodes = line::nodes(degree);
            let nodes = grid_points(dim, &line_nodes);
            let tables = match rule.line() {
                Some(line) => Tables::Tensor(TensorTables::new(line_nodes, line)),
                None => {
                    check_size(nodes.len() / dim, rule)?;
                    Tables::Dense(DenseTables::products(dim, rule.points(), &line_nodes))
                }
            };
            (tables, nodes)
        } else {
            let functions = simplex::Lagrange::new(dim, degree);
            let tables = DenseTables::h1(dim, rule.points(), |point| functions.evaluate(point));
            (Tables::Dense(tables), functions.nodes)
        };
        Ok(Self::new(rule, tables, Some((degree, nodes))))
    }

    /// Scalar shape functions from their values, `[q][i]`, and reference gradients, `[k][q][i]`.
    ///
    /// In every basis made from tables, nodes times points is at most 2²².
    pub fn h1_from_tables(rule: &Rule, interp: &[f64], grad: &[f64]) -> Result<Self> {
        Self::from_tables(rule, Family::H1, interp, grad)
    }

    /// H(div) shape functions from their reference values, `[k][q][i]`, and divergences, `[q][i]`.
    pub fn hdiv_from_tables(rule: &Rule, interp: &[f64], div: &[f64]) -> Result<Self> {
        Self::from_tables(rule, Family::Hdiv, interp, div)
    }

    /// H(curl) shape functions from their reference values, `[k][q][i]`, and curls: `[k][q][i]` in
    /// 3D, and `∂₀u₁ - ∂₁u₀` as `[q][i]` in 2D.
    pub fn hcurl_from_tables(rule: &Rule, interp: &[f64], curl: &[f64]) -> Result<Self> {
        Self::from_tables(rule, Family::Hcurl, interp, curl)
    }

    fn from_tables(rule: &Rule, family: Family, value: &[f64], derivative: &[f64]) -> Result<Self> {
        let on_line = |family| Err(BasisError::VectorBasisOnLine { family }.into());
        let (value_len, array, derivative_len) = match (family, rule.dim()) {
            (Family::H1, dim) => (1, "grad", dim),
            (Family::Hdiv, 1) => return on_line("H(div)"),
            (Family::Hcurl, 1) => return on_line("H(curl)"),
            (Family::Hdiv, dim) => (dim, "div", 1),
            (Family::Hcurl, 2) => (2, "curl", 1),
            (Family::Hcurl, dim) => (dim, "curl", dim),
        };
        let (len, each) = (value.len(), value_len * rule.num_points());
        if len == 0 || !len.is_multiple_of(each) {
            return Err(BasisError::PartialFunction { len, each }.into());
        }
        let num_nodes = len / each;
        check_size(num_nodes, rule)?;
        let expected = derivative_len * rule.num_points() * num_nodes;
        if derivative.len() != expected {
            let shape = if derivative_len == 1 { "[q][i]" } else { "[k][q][i]" };
            let len = derivative.len();
            return Err(BasisError::Length { array, shape, len, expected }.into());
        }
        check_finite("interp", value)?;
        check_finite(array, derivative)?;
        let tables =
            DenseTables { family, value_len, value: value.to_vec(), derivative_len, derivative: derivative.to_vec() };
        Ok(Self::new(rule, Tables::Dense(tables), None))
    }

    fn new(rule: &Rule, tables: Tables, lagrange: Option<(usize, Vec<f64>)>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self(Arc::new(ShapeFunctions {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            rule: rule.clone(),
            tables,
            lagrange,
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
        match self.tables() {
            Tables::Tensor(tables) => tables.p.pow(self.dim() as u32),
            Tables::Dense(tables) => tables.value.len() / (tables.value_len * self.rule().num_points()),
        }
    }

    /// The degree of a [`lagrange`](Self::lagrange) basis.
    pub fn degree(&self) -> Option<usize> {
        self.0.lagrange.as_ref().map(|(degree, _)| *degree)
    }

    /// The reference coordinates of the nodes of a [`lagrange`](Self::lagrange) basis, `[i][k]`.
    pub fn nodes(&self) -> Option<&[f64]> {
        self.0.lagrange.as_ref().map(|(_, nodes)| &nodes[..])
    }

    /// Whether the basis is applied by sum factorisation, so that its tables are 1D factors.
    pub fn is_tensor(&self) -> bool {
        matches!(self.tables(), Tables::Tensor(_))
    }

    /// The values: `[q][i]` of one direction if [`is_tensor`](Self::is_tensor), else `[k][q][i]`.
    pub fn value_table(&self) -> &[f64] {
        match self.tables() {
            Tables::Tensor(tables) => &tables.interp,
            Tables::Dense(tables) => &tables.value,
        }
    }

    /// The reference gradients, divergences or curls, laid out like the
    /// [`value_table`](Self::value_table).
    pub fn derivative_table(&self) -> &[f64] {
        match self.tables() {
            Tables::Tensor(tables) => &tables.grad,
            Tables::Dense(tables) => &tables.derivative,
        }
    }

    /// A number that clones share and no other basis ever has.
    pub(crate) fn id(&self) -> u64 {
        self.0.id
    }

    pub(crate) fn tables(&self) -> &Tables {
        &self.0.tables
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

fn check_size(nodes: usize, rule: &Rule) -> Result<(), BasisError> {
    let (points, max) = (rule.num_points(), MAX_TABLE_LEN);
    if nodes * points > max {
        return Err(BasisError::TableSize { nodes, points, max });
    }
    Ok(())
}
