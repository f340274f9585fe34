//! What the H(curl) and H(div) families have in common.

use std::sync::Arc;

use crate::cell::{DofLayout, Topology};
use crate::element::basis::Basis;
use crate::element::combination::Combination;
use crate::element::dofs::{Dof, SharedDofs};
use crate::element::evaluations::Sobolev;
use crate::element::shape_functions::{Element, ShapeFunctions};
use crate::element::tensor_product::TensorProduct;
use crate::error::{BasisError, Result};
use crate::rule::{Rule, grid_points};

/// A family of vector elements, of one degree.
pub(super) trait VectorElement {
    const NAME: &'static str;
    const SOBOLEV: Sobolev;

    fn degree(&self) -> usize;

    /// On quadrilaterals and hexahedra, the nodes of a component along its own direction and across it.
    fn lines(&self) -> [Vec<f64>; 2];

    /// The unknowns inside an edge or a face, as [`SharedDofs::inside`] has them.
    fn shared(&self, shape: Topology) -> Vec<Dof>;

    /// The unknowns inside a triangle, a tetrahedron or a prism.
    fn interior(&self, topology: Topology) -> Vec<Dof>;

    /// On those cells, the values at a point of functions that span the element.
    fn span(&self, topology: Topology, point: &[f64]) -> Vec<[f64; 3]>;

    fn basis(&self, rule: &Rule) -> Result<Basis> {
        let topology = rule.topology();
        let dofs = self.dofs(topology)?;
        let blocks: Vec<Arc<dyn ShapeFunctions>> = if topology.is_tensor() {
            let [along, across] = self.lines();
            TensorProduct::of_vector(rule.dim(), &along, &across)
        } else {
            vec![Arc::new(Combination::dual_to(&dofs, topology, self.degree(), &|point| self.span(topology, point))?)]
        };
        Basis::new(Element { dofs, vector_degree: Some(self.degree()), ..Element::new(Self::SOBOLEV, blocks) }, rule)
    }

    fn layout(&self, topology: Topology) -> Result<DofLayout> {
        let dofs = self.dofs(topology)?;
        Ok(SharedDofs { topology, sobolev: Self::SOBOLEV, inside: &|shape| self.shared(shape) }.layout(&dofs))
    }

    fn dofs(&self, topology: Topology) -> Result<Vec<Dof>, BasisError> {
        let (family, degree, max, dim) = (Self::NAME, self.degree(), topology.max_degree(), topology.dim());
        if matches!(topology, Topology::Line | Topology::Pyramid) {
            return Err(BasisError::Cell { family, topology });
        } else if degree == 0 {
            return Err(BasisError::LowestDegree { family, degree, min: 1 });
        } else if degree > max {
            return Err(BasisError::Degree { topology, degree, max });
        } else if topology.is_tensor() {
            return Ok(components_on_grids(dim, &self.lines()));
        }
        let shared = SharedDofs { topology, sobolev: Self::SOBOLEV, inside: &|shape| self.shared(shape) };
        Ok([shared.all(), self.interior(topology)].concat())
    }
}

/// Each component on the grid that has the first of `lines` along it and the second across it.
pub(super) fn components_on_grids(dim: usize, lines: &[Vec<f64>; 2]) -> Vec<Dof> {
    let component = |axis: usize| {
        let grid = grid_points(&(0..dim).map(|k| &lines[usize::from(k != axis)]).collect::<Vec<_>>());
        grid.chunks(dim).map(|point| Dof::along(axis, point)).collect::<Vec<_>>()
    };
    (0..dim).flat_map(component).collect()
}
