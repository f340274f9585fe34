//! Raviart-Thomas elements, for H(div).

use crate::Result;
use crate::element::basis::Basis;
use crate::element::evaluations::Sobolev;
use crate::element::shape_functions::Element;
use crate::element::tensor_product::{TensorProduct, check_cell};
use crate::rule::{LineRule, Rule, lobatto_nodes};

impl Basis {
    /// The Raviart-Thomas element on a quadrilateral or a hexahedron, of degree 1 to 12.
    ///
    /// Each function has one component, and those of component 0 come first. Component `k` is a Lagrange
    /// basis with `degree + 1` Gauss-Lobatto nodes in direction `k`, and `degree` Gauss nodes in the others.
    /// So its divergences have degree `degree - 1` in each direction.
    ///
    /// ```
    /// use ceed_dsl::{Basis, Rule};
    ///
    /// // One function for each face of a hexahedron.
    /// assert_eq!(Basis::raviart_thomas(1, &Rule::gauss(3, 2)?)?.num_nodes(), 6);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn raviart_thomas(degree: usize, rule: &Rule) -> Result<Self> {
        check_cell("Raviart-Thomas", rule, 2, degree, 1)?;
        let blocks = TensorProduct::of_vector(rule.dim(), &lobatto_nodes(degree), &LineRule::gauss(degree).points);
        Self::new(Element::new(Sobolev::Hdiv, blocks), rule)
    }
}
