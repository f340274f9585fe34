//! Nédélec elements of the first kind, for H(curl).

use crate::Result;
use crate::element::basis::Basis;
use crate::element::evaluations::Sobolev;
use crate::element::shape_functions::Element;
use crate::element::tensor_product::{TensorProduct, check_cell};
use crate::rule::{LineRule, Rule, lobatto_nodes};

impl Basis {
    /// The Nédélec element of the first kind on a quadrilateral or a hexahedron, of degree 1 to 12.
    ///
    /// Each function has one component, and those of component 0 come first. Component `k` is a Lagrange
    /// basis with `degree` Gauss nodes in direction `k`, and `degree + 1` Gauss-Lobatto nodes in the others.
    /// So the gradients of [`Basis::lagrange`] of the same degree lie in it.
    ///
    /// ```
    /// use ceed_dsl::{Basis, Rule};
    ///
    /// // One function for each edge of a hexahedron.
    /// assert_eq!(Basis::nedelec(1, &Rule::gauss(3, 2)?)?.num_nodes(), 12);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn nedelec(degree: usize, rule: &Rule) -> Result<Self> {
        check_cell("Nédélec", rule, 2, degree, 1)?;
        let blocks = TensorProduct::of_vector(rule.dim(), &LineRule::gauss(degree).points, &lobatto_nodes(degree));
        Self::new(Element::new(Sobolev::Hcurl, blocks), rule)
    }
}
