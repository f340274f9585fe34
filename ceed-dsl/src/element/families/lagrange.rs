//! Scalar Lagrange elements.

use std::sync::Arc;

use super::prism::PrismLagrange;
use super::pyramid::PyramidLagrange;
use super::simplex::SimplexLagrange;
use crate::Topology;
use crate::cell;
use crate::element::basis::Basis;
use crate::element::evaluations::Sobolev;
use crate::element::shape_functions::{Element, ShapeFunctions};
use crate::element::tensor_product::{TensorProduct, check_cell};
use crate::error::{BasisError, Result};
use crate::rule::{LineRule, Rule, grid_points, lobatto_nodes};

/// The nodes of one direction of a [tensor-product basis](Basis::tensor_product), on `[-1, 1]`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Nodes<'a> {
    /// The Gauss-Lobatto points, which include both ends, as a continuous field needs.
    Lobatto {
        /// One less than the number of nodes. Degree 0 has one node, at the centre.
        degree: usize,
    },
    /// The Gauss-Legendre points. On the rule with the same points, values cost no arithmetic.
    Gauss {
        /// One less than the number of nodes.
        degree: usize,
    },
    /// Nodes of your own, in ascending order.
    At(&'a [f64]),
}

impl Basis {
    /// The Lagrange polynomials of a degree, on the rule's element.
    ///
    /// Lines, quadrilaterals and hexahedra have degrees 0 to 12, on Gauss-Lobatto nodes. Triangles,
    /// tetrahedra, prisms and pyramids have degrees 0 to 8, on nodes that are the Gauss-Lobatto ones along each
    /// edge. The first direction is fastest. Degree 0 has one node, at the centre.
    ///
    /// A prism has the products of the triangle's polynomials and the line's. A pyramid has the rational
    /// functions of Bergot, Cohen and Duruflé, whose gradients at the apex are their limits along the axis.
    ///
    /// On [`Rule::gauss`] and [`Rule::lobatto`] the basis is applied by sum factorisation.
    pub fn lagrange(degree: usize, rule: &Rule) -> Result<Self> {
        let (topology, max) = (rule.topology(), rule.topology().max_degree());
        if topology.is_tensor() {
            return Self::tensor_product(&vec![Nodes::Lobatto { degree }; rule.dim()], rule);
        } else if degree > max {
            return Err(BasisError::Degree { topology, degree, max }.into());
        }
        let (nodes, functions): (_, Arc<dyn ShapeFunctions>) = match topology {
            Topology::Prism => {
                let functions = PrismLagrange::new(degree);
                (functions.nodes(), Arc::new(functions))
            }
            Topology::Pyramid => {
                let functions = PyramidLagrange::new(degree);
                (functions.nodes.clone(), Arc::new(functions))
            }
            _ => {
                let functions = SimplexLagrange::new(rule.dim(), degree);
                (functions.nodes.clone(), Arc::new(functions))
            }
        };
        let element = Element::new(Sobolev::H1, vec![functions]);
        Self::new(Element { nodes: Some(nodes), degree: Some(degree), ..element }, rule)
    }

    /// Lagrange polynomials on a line, a quadrilateral or a hexahedron, with their own degree and nodes in
    /// each direction. The first direction is fastest, and degrees go from 0 to 12.
    ///
    /// ```
    /// use ceed_dsl::{Basis, Nodes, Rule};
    ///
    /// // Continuous and cubic in x, and discontinuous and linear in y.
    /// let nodes = [Nodes::Lobatto { degree: 3 }, Nodes::Gauss { degree: 1 }];
    /// assert_eq!(Basis::tensor_product(&nodes, &Rule::gauss(2, 4)?)?.num_nodes(), 8);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn tensor_product(nodes: &[Nodes<'_>], rule: &Rule) -> Result<Self> {
        if nodes.len() != rule.dim() {
            return Err(
                BasisError::Length { array: "nodes", shape: "[k]", len: nodes.len(), expected: rule.dim() }.into()
            );
        }
        let lines = nodes.iter().map(|nodes| nodes.points(rule)).collect::<Result<Vec<_>, _>>()?;
        let degree = lines.iter().all(|line| *line == lines[0]).then_some(lines[0].len() - 1);
        let nodes = Some(grid_points(&lines));
        let functions = Arc::new(TensorProduct { component: 0, lines });
        Self::new(Element { nodes, degree, ..Element::new(Sobolev::H1, vec![functions]) }, rule)
    }

    /// Whether it is what [`Basis::lagrange`] makes, or has the same functions at the nodes of a discontinuous space.
    pub(crate) fn has_symmetric_lattice(&self) -> bool {
        let is_gauss =
            |degree| self.nodes() == Some(&grid_points(&vec![LineRule::gauss(degree + 1).points; self.dim()]));
        let is_open = |degree| !self.rule().topology().is_tensor() || is_gauss(degree);
        self.has_lobatto_nodes() || (self.sobolev() == Sobolev::H1 && self.degree().is_some_and(is_open))
    }

    /// Whether it is what [`Basis::lagrange`] makes.
    pub(crate) fn has_lobatto_nodes(&self) -> bool {
        let (topology, dim) = (self.rule().topology(), self.dim());
        // The nodes of a discontinuous element lie inside.
        let starts_at_corner = self.nodes().is_some_and(|nodes| {
            nodes.iter().zip(&cell::equispaced(topology, 1)[..dim]).all(|(a, b)| (a - b).abs() < 1e-12)
        });
        let is_lobatto = |degree| self.nodes() == Some(&grid_points(&vec![lobatto_nodes(degree); dim]));
        let fits = |degree| if topology.is_tensor() { is_lobatto(degree) } else { degree == 0 || starts_at_corner };
        self.sobolev() == Sobolev::H1 && self.degree().is_some_and(fits)
    }
}

impl Nodes<'_> {
    fn points(self, rule: &Rule) -> Result<Arc<[f64]>, BasisError> {
        let degree = match self {
            Self::Lobatto { degree } | Self::Gauss { degree } => degree,
            Self::At(nodes) => nodes.len().saturating_sub(1),
        };
        check_cell(rule, degree)?;
        let is_inside = |x: &f64| (-1.0..=1.0).contains(x);
        Ok(match self {
            Self::Lobatto { .. } => lobatto_nodes(degree).into(),
            Self::Gauss { .. } => LineRule::gauss(degree + 1).points.into(),
            Self::At(nodes @ [_, ..]) if nodes.iter().all(is_inside) && nodes.is_sorted_by(|a, b| a < b) => {
                nodes.into()
            }
            Self::At(nodes) => return Err(BasisError::Nodes { nodes: nodes.to_vec() }),
        })
    }
}
