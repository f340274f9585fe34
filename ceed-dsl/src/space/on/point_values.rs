//! Fields that have a value at each quadrature point of a region.

use std::sync::Arc;

use crate::backend::vector::{Layout, RegionPoints};
use crate::cell::Member;
use crate::error::MeshError;
use crate::mesh::evaluate::Evaluator;
use crate::mesh::numbering::Block;
use crate::qfunction::FieldValue;
use crate::space::elements::restrict;
use crate::{Components, Device, Region, Restriction, Result, Rule, Space, Vector, memory};

impl Space {
    /// The values of `function` at the points of this space's rule in a region, for a field that has no
    /// space. Coordinates that the mesh lacks are 0.
    ///
    /// On the host they are `[element][point][component]`, in the order of [`elements`](Self::elements). On facets each
    /// visit is an element. The vector remembers the region and the rule, and an operator with another of either refuses it.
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

    /// Like [`at_points`](Self::at_points), for values of any type that a field can hold, such as a struct.
    pub fn values_at_points<T: FieldValue>(
        &self,
        region: &Region,
        device: &Device,
        function: impl Fn([f64; 3]) -> T,
    ) -> Result<Vector> {
        self.tabulate(region, device, T::LEN, &mut |x, values| {
            let start = values.len();
            values.resize(start + T::LEN, 0.0);
            function(x).to_flat(|place, real| values[start + place] = real);
        })
    }

    fn tabulate(
        &self,
        region: &Region,
        device: &Device,
        num_comp: usize,
        push: &mut dyn FnMut([f64; 3], &mut Vec<f64>),
    ) -> Result<Vector> {
        self.check_mesh(region)?;
        let (geometry, mut corners) = (&self.mesh.geometry, Vec::new());
        let shapes = self.maps(region)?;
        let points = region_points(region, shapes.iter().map(|(nodes, rule)| (nodes, rule.clone())));
        let mut values = memory::with_capacity(points.total().saturating_mul(num_comp))?;
        for (nodes, rule) in &shapes {
            let mut positions = Evaluator::on_rule(if region.dim == 0 { 0 } else { geometry.nodes.degree }, rule)?;
            for nodes in nodes.offsets().unwrap_or_default().chunks(nodes.elem_size()) {
                geometry.gather(nodes, &mut corners);
                positions.values(&corners).iter().for_each(|&x| push(x, &mut values));
            }
        }
        Vector::from_slice(device, &values)?.rearranged(Layout::Region { points, num_comp })
    }

    /// For each shape in a region, the restriction of the coordinates and the rule.
    fn maps(&self, region: &Region) -> Result<Vec<(Restriction, Rule)>> {
        let (nodes, is_of_facets) = (&self.mesh.geometry.nodes, region.dim + 1 == self.mesh.dim());
        if region.dim > 0 {
            let with_rule = |block: Block| {
                let rule = self.quadrature.rule(block.topology)?;
                Ok((block.restriction, if is_of_facets { rule.symmetric()? } else { rule }))
            };
            return restrict(nodes, region)?.into_iter().map(with_rule).collect();
        } else if !is_of_facets {
            return Err(MeshError::PointRegion.into());
        }
        // An end of a line is an element with one node and one point.
        let end = |end: &Member| nodes.blocks[0].cell(end.cell as usize)[usize::from(end.entity) * nodes.degree];
        let ends = memory::collect(region.members().iter().map(end))?;
        Ok(vec![(
            Restriction::from_offsets(1, 1, nodes.num_nodes, Components::Interleaved, &ends)?,
            Rule::gauss(1, 1)?,
        )])
    }
}

pub(super) fn region_points<'a>(
    region: &Region,
    shapes: impl Iterator<Item = (&'a Restriction, Rule)>,
) -> Arc<RegionPoints> {
    let shapes = shapes.map(|(nodes, rule)| (nodes.num_elem(), rule));
    Arc::new(RegionPoints { region: region.identity(), shapes: shapes.collect() })
}
