//! Raviart-Thomas elements, for H(div).

use super::barycentric::{self, corner, gauss_points, inner_lobatto, monomial, multi_indices, stacked};
use super::vector::VectorElement;
use crate::cell::point::cross;
use crate::element::basis::Basis;
use crate::element::dofs::Dof;
use crate::element::evaluations::Sobolev;
use crate::rule::{LineRule, Rule, grid_points, lobatto_nodes};
use crate::{Result, Topology};

impl Basis {
    /// The Raviart-Thomas element, of degree 1 to the cell's [`max_degree`](Topology::max_degree). Its
    /// divergences have degree `degree - 1`. Lines and pyramids have none.
    ///
    /// On a quadrilateral or a hexahedron each function has one component, and those of component 0 come
    /// first. Component `k` is a Lagrange basis with `degree + 1` Gauss-Lobatto nodes in direction `k`, and
    /// `degree` Gauss nodes in the others. On other cells the unknowns are outward components at points,
    /// facet by facet; [`Space::raviart_thomas`](crate::Space::raviart_thomas) orients them.
    ///
    /// ```
    /// use ceed_dsl::{Basis, Rule};
    ///
    /// // One function for each face of a hexahedron.
    /// assert_eq!(Basis::raviart_thomas(1, &Rule::gauss(3, 2)?)?.num_nodes(), 6);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn raviart_thomas(degree: usize, rule: &Rule) -> Result<Self> {
        RaviartThomas(degree).basis(rule)
    }
}

pub(super) struct RaviartThomas(pub usize);

impl VectorElement for RaviartThomas {
    const NAME: &'static str = "Raviart-Thomas";
    const SOBOLEV: Sobolev = Sobolev::Hdiv;

    fn degree(&self) -> usize {
        self.0
    }

    fn lines(&self) -> [Vec<f64>; 2] {
        [lobatto_nodes(self.0), LineRule::gauss(self.0).points]
    }

    fn shared(&self, shape: Topology) -> Vec<Dof> {
        let points = match shape {
            Topology::Triangle => gauss_points(self.0 - 1).concat(),
            _ => grid_points(&vec![LineRule::gauss(self.0).points; shape.dim()]),
        };
        points.chunks(shape.dim()).map(|point| Dof::along(0, point)).collect()
    }

    fn interior(&self, topology: Topology) -> Vec<Dof> {
        if topology != Topology::Prism {
            return barycentric::inner_dofs(topology, self.0 + topology.dim() - 1, normals);
        }
        let vertical: Vec<_> = gauss_points(self.0 - 1).iter().map(|point| Dof::along(2, point)).collect();
        let horizontal = stacked(&self.interior(Topology::Triangle), &LineRule::gauss(self.0).points);
        [horizontal, stacked(&vertical, &inner_lobatto(self.0))].concat()
    }

    /// The basis of Arnold, Falk and Winther: the rays from each corner times monomials, of which the
    /// first corner leaves out those with its own coordinate.
    fn span(&self, topology: Topology, point: &[f64]) -> Vec<[f64; 3]> {
        if topology == Topology::Prism {
            let horizontal = self.span(Topology::Triangle, &point[..2]);
            return barycentric::prism_span(&horizontal, [self.0 - 1, self.0 - 1, self.0], point);
        }
        let (position, mut values) = (Dof::along(0, point).point, Vec::new());
        for index in multi_indices(topology, self.0 - 1) {
            let ray = |from: usize| std::array::from_fn(|k| monomial(&index, point) * (position[k] - corner(from)[k]));
            values.extend((usize::from(index[0] > 0)..=topology.dim()).map(ray));
        }
        values
    }
}

/// For each of some axes, the normal of the facet that the others span.
fn normals(axes: Vec<[f64; 3]>) -> Vec<[f64; 3]> {
    let axis = |n: usize| axes.get(n % 3).copied().unwrap_or([0.0, 0.0, 1.0]);
    (0..axes.len()).map(|n| cross(&axis(n + 1), &axis(n + 2))).collect()
}
