//! Nédélec elements of the first kind, for H(curl).

use super::barycentric::{self, coordinate, corner, inner_lobatto, inner_points, monomial, multi_indices, stacked};
use super::vector::{VectorElement, components_on_grids};
use crate::element::basis::Basis;
use crate::element::dofs::Dof;
use crate::element::evaluations::Sobolev;
use crate::rule::{LineRule, Rule, lobatto_nodes};
use crate::{Result, Topology};

impl Basis {
    /// The Nédélec element of the first kind, of degree 1 to the cell's [`max_degree`](Topology::max_degree).
    /// The gradients of [`Basis::lagrange`] of the same degree lie in it. Lines and pyramids have none.
    ///
    /// On a quadrilateral or a hexahedron each function has one component, and those of component 0 come
    /// first. Component `k` is a Lagrange basis with `degree` Gauss nodes in direction `k`, and `degree + 1`
    /// Gauss-Lobatto nodes in the others. On other cells the unknowns are tangential components at points,
    /// edge by edge and then face by face; [`Space::nedelec`](crate::Space::nedelec) orients them.
    ///
    /// ```
    /// use ceed_dsl::{Basis, Rule};
    ///
    /// // One function for each edge of a hexahedron.
    /// assert_eq!(Basis::nedelec(1, &Rule::gauss(3, 2)?)?.num_nodes(), 12);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn nedelec(degree: usize, rule: &Rule) -> Result<Self> {
        Nedelec(degree).basis(rule)
    }
}

pub(super) struct Nedelec(pub usize);

impl VectorElement for Nedelec {
    const NAME: &'static str = "Nédélec";
    const SOBOLEV: Sobolev = Sobolev::Hcurl;

    fn degree(&self) -> usize {
        self.0
    }

    fn lines(&self) -> [Vec<f64>; 2] {
        [LineRule::gauss(self.0).points, lobatto_nodes(self.0)]
    }

    fn shared(&self, shape: Topology) -> Vec<Dof> {
        if shape.is_tensor() {
            return components_on_grids(shape.dim(), &[LineRule::gauss(self.0).points, inner_lobatto(self.0)]);
        }
        self.interior(shape)
    }

    fn interior(&self, topology: Topology) -> Vec<Dof> {
        if topology != Topology::Prism {
            return barycentric::inner_dofs(topology, self.0 + 1, |tangents| tangents);
        }
        let vertical: Vec<_> = inner_points(Topology::Triangle, self.0).iter().map(|(_, x)| Dof::along(2, x)).collect();
        let horizontal = stacked(&self.interior(Topology::Triangle), &inner_lobatto(self.0));
        [horizontal, stacked(&vertical, &LineRule::gauss(self.0).points)].concat()
    }

    /// The basis of Arnold, Falk and Winther: each edge's Whitney form, times the monomials in the
    /// coordinates from its first corner on.
    fn span(&self, topology: Topology, point: &[f64]) -> Vec<[f64; 3]> {
        if topology == Topology::Prism {
            let horizontal = self.span(Topology::Triangle, &point[..2]);
            return barycentric::prism_span(&horizontal, [self.0, self.0, self.0 - 1], point);
        }
        let dim = topology.dim();
        let slope = |n: usize, k: usize| if n == 0 { -f64::from(k < dim) } else { corner(n)[k] };
        let mut values = Vec::new();
        for index in multi_indices(topology, self.0 - 1) {
            let (factor, first) = (monomial(&index, point), index.iter().position(|&power| power > 0).unwrap_or(dim));
            for (i, j) in (0..=first).flat_map(|i| (i + 1..=dim).map(move |j| (i, j))) {
                let whitney = |k: usize| coordinate(i, point) * slope(j, k) - coordinate(j, point) * slope(i, k);
                values.push(std::array::from_fn(|k| factor * whitney(k)));
            }
        }
        values
    }
}
