//! Fields that have a value at each quadrature point of a region.

use std::sync::Arc;

use crate::backend::vector::{Layout, RegionPoints};
use crate::mesh::evaluate::Evaluator;
use crate::{Device, Elements, Region, Result, Space, Vector, memory};

impl Space {
    /// The values of `function` at the points of this space's rule in a region, for a field that has no
    /// space. Coordinates that the mesh lacks are 0.
    ///
    /// On the host they are `[element][point][component]`, in the order of [`elements`](Self::elements).
    /// The vector remembers the region and the rule, and an operator with another of either refuses it.
    ///
    /// ```
    /// # use ceed_dsl::prelude::*;
    /// let mesh = Mesh::unit_box(Topology::Quad, &[2, 2])?;
    /// let space = Space::new(&mesh, 1, 1)?.with_quadrature(Quadrature::Gauss(1))?;
    /// let centres = space.at_points(&mesh.cells(), &Device::cpu(), |[x, y, _]| [x, y])?;
    /// assert_eq!(centres.to_vec()?[..2], [0.25, 0.25]);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn at_points<const C: usize>(
        &self,
        region: &Region,
        device: &Device,
        function: impl Fn([f64; 3]) -> [f64; C],
    ) -> Result<Vector> {
        self.tabulate(region, device, C, &mut |x, values| values.extend(function(x)))
    }

    fn tabulate(
        &self,
        region: &Region,
        device: &Device,
        num_comp: usize,
        push: &mut dyn FnMut([f64; 3], &mut Vec<f64>),
    ) -> Result<Vector> {
        let shapes = self.elements_or_empty(region)?;
        let points = region_points(region, &shapes);
        let (mut values, mut corners) = (memory::with_capacity(points.total().saturating_mul(num_comp))?, Vec::new());
        for Elements { nodes, map, .. } in &shapes {
            let mut positions = Evaluator::on_rule(self.mesh.geometry_degree(), map.rule())?;
            for nodes in nodes.offsets().unwrap_or_default().chunks(nodes.elem_size()) {
                self.mesh.geometry.gather(nodes, &mut corners);
                positions.values(&corners).iter().for_each(|&x| push(x, &mut values));
            }
        }
        Vector::from_slice(device, &values)?.rearranged(Layout::Region { points, num_comp })
    }
}

pub(super) fn region_points(region: &Region, shapes: &[Elements]) -> Arc<RegionPoints> {
    let shapes = shapes.iter().map(|elements| (elements.nodes.num_elem(), elements.map.rule().clone()));
    Arc::new(RegionPoints { region: region.identity(), shapes: shapes.collect() })
}
