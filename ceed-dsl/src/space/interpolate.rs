//! The unknowns of a function of position, on the host.

use ceed_dsl_codegen::signature::Evaluation;

use super::Space;
use super::sampler::CellMap;
use crate::cell::point::dot;
use crate::element::{Dof, Family, Map};
use crate::error::Result;
use crate::mesh::Region;
use crate::mesh::geometry::padded;
use crate::{Rule, memory};

/// The points of one table of the geometry's functions, which keeps that within its limit.
pub(super) const POINTS_IN_A_TABLE: usize = 1024;

/// Writes a function's values at a position.
type Function<'a> = &'a dyn Fn([f64; 3], &mut [f64]);

impl Space {
    /// Where the nodes lie, `[node][k]`, with the mesh's [`space_dim`](crate::Mesh::space_dim)
    /// coordinates. A node of a Nédélec or Raviart-Thomas space is one component at a point.
    ///
    /// A Lagrange node of the joined sides of a [periodic](crate::Mesh::periodic) mesh lies on the master.
    pub fn positions(&self) -> Result<Vec<f64>> {
        if self.family == Family::Lagrange {
            return self.mesh.positions_of(&self.nodes);
        }
        let dim = self.mesh.space_dim();
        let mut positions = memory::zeroed(self.num_nodes() * dim)?;
        for (number, block) in self.nodes.blocks.iter().enumerate() {
            let (dofs, _) = self.dofs_of(number)?;
            for (first, dofs) in (0..).step_by(POINTS_IN_A_TABLE).zip(dofs.chunks(POINTS_IN_A_TABLE)) {
                let mut map = self.map_at(number, dofs, false)?;
                for (cell, nodes) in block.cells().enumerate() {
                    map.move_to(cell);
                    for (&node, position) in nodes[first..].iter().zip(&map.positions) {
                        positions[node as usize * dim..][..dim].copy_from_slice(&position[..dim]);
                    }
                }
            }
        }
        Ok(positions)
    }

    /// The vector that agrees with `function` in every unknown. Coordinates that the mesh lacks are 0.
    ///
    /// The function has the space's [`num_values`](Self::num_values) values. The entries of other spaces
    /// that are [joined](Self::joined) to this one are 0, so their vectors can be added.
    ///
    /// ```
    /// # use ceed_dsl::{Mesh, Space, Topology};
    /// let space = Space::new(&Mesh::unit_box(Topology::Quad, &[3, 3])?, 2, 1)?;
    /// let saddle = |[x, y, _]: [f64; 3]| [x * x - y * y];
    /// assert!(space.l2_error(&space.interpolate(saddle)?, saddle)? < 1e-14);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn interpolate<const C: usize>(&self, function: impl Fn([f64; 3]) -> [f64; C]) -> Result<Vec<f64>> {
        self.check_values(C)?;
        self.interpolate_values(&|x, values| values.copy_from_slice(&function(x)))
    }

    /// The same for a function that writes [`num_values`](Self::num_values) numbers.
    pub(super) fn interpolate_values(&self, function: Function) -> Result<Vec<f64>> {
        self.check_declared()?;
        let mut vector = memory::zeroed(self.num_dofs())?;
        if self.family != Family::Lagrange {
            self.assign(&self.mesh.cells(), function, &|node| node, &mut vector[self.range()])?;
            return Ok(vector);
        }
        // The positions of these nodes come by sum factorisation.
        let nodes = vector[self.range()].chunks_mut(self.num_comp);
        for (values, point) in nodes.zip(self.positions()?.chunks(self.mesh.space_dim())) {
            function(padded(point), values);
        }
        self.project_on_axes(&mut vector);
        Ok(vector)
    }

    /// The [unknowns on a region](Self::dofs_on), and their values for `function`, which is called only
    /// there and writes [`num_values`](Self::num_values) numbers. Collective.
    ///
    /// Conditions that move call it in each stage of a time step, so it makes nothing as long as a vector.
    pub(crate) fn interpolate_on(&self, region: &Region, function: Function) -> Result<(Vec<usize>, Vec<f64>)> {
        self.check_declared()?;
        let indices = self.dofs_on(region)?;
        let place = |node| indices.partition_point(|&index| index < self.index(node, 0)) / self.num_comp;
        let own = memory::zeroed(indices.len()).and_then(|mut values| {
            let is_set = self.assign(region, function, &place, &mut values)?;
            Ok((values, is_set))
        });
        let (mut values, is_set) = self.mesh.ranks().agree(own)?;
        if self.mesh.part.is_some() {
            // A rank may have a node of the region and none of its elements.
            let mut counts = memory::collect((0..values.len()).map(|n| f64::from(is_set[n / self.num_comp])))?;
            let halo = self.halo.of_entries(&indices);
            halo.sum_on_host(&mut values)?;
            halo.sum_on_host(&mut counts)?;
            values.iter_mut().zip(counts).for_each(|(value, count)| *value /= count);
        }
        Ok((indices, values))
    }

    /// Sets the unknowns on this rank's elements of a region, and tells for each `place` whether its node is on one.
    /// The `vector` is `[place][comp]`.
    fn assign(
        &self,
        region: &Region,
        function: Function,
        place: &dyn Fn(usize) -> usize,
        vector: &mut [f64],
    ) -> Result<Vec<bool>> {
        let mut is_set = memory::filled(vector.len() / self.num_comp, false)?;
        for (number, block) in self.nodes.blocks.iter().enumerate() {
            let (dofs, map) = self.dofs_of(number)?;
            for (entity, locals) in self.local_dofs(number, region.dim).iter().enumerate() {
                let cells = region.cells_of(number, entity)?;
                if cells.is_empty() {
                    continue;
                }
                let dofs: Vec<_> = locals.iter().map(|&local| dofs[local]).collect();
                let mut maps = Vec::new();
                for dofs in dofs.chunks(POINTS_IN_A_TABLE) {
                    maps.push(self.map_at(number, dofs, map != Map::Identity)?);
                }
                let (restriction, num_comp) = (&block.restriction, self.num_comp);
                let (mut values, mut unknowns) =
                    (vec![0.0; self.num_values()], vec![0.0; restriction.elem_size() * num_comp]);
                let mut places = vec![0; restriction.elem_size()];
                for cell in cells {
                    locals.iter().for_each(|&local| places[local] = place(block.cell(cell)[local] as usize));
                    let new = || locals.iter().enumerate().filter(|&(_, &local)| !is_set[places[local]]);
                    maps.iter_mut().for_each(|map| map.move_to(cell));
                    for (n, &local) in new() {
                        let (at, point) = (&maps[n / POINTS_IN_A_TABLE], n % POINTS_IN_A_TABLE);
                        function(at.positions[point], &mut values);
                        for (comp, value) in values.chunks(values.len() / num_comp).map(padded).enumerate() {
                            let value = at.jacobians.get(point).map_or(value, |at| at.to_reference(map, value));
                            unknowns[local * num_comp + comp] = dot(&value, &dofs[n].direction);
                        }
                    }
                    for (local, comp) in new().flat_map(|(_, &local)| (0..num_comp).map(move |comp| (local, comp))) {
                        let terms =
                            restriction.inverse_row(cell, local, comp).map(|(n, c, x)| x * unknowns[n * num_comp + c]);
                        vector[places[local] * num_comp + comp] = terms.sum();
                    }
                    locals.iter().for_each(|&local| is_set[places[local]] = true);
                }
            }
        }
        Ok(is_set)
    }

    /// The unknowns of a block's element, and how its values go to physical space.
    pub(super) fn dofs_of(&self, block: usize) -> Result<(Vec<Dof>, Map)> {
        let topology = self.nodes.blocks[block].topology;
        let basis = self.family.basis(self.degree(), &Rule::unweighted(topology, &[0.0; 3][..topology.dim()])?)?;
        Ok((basis.dofs(), basis.map(Evaluation::Interp)))
    }

    pub(super) fn map_at(&self, block: usize, dofs: &[Dof], with_jacobians: bool) -> Result<CellMap<'_>> {
        let topology = self.nodes.blocks[block].topology;
        let points: Vec<_> = dofs.iter().flat_map(|dof| &dof.point[..topology.dim()]).copied().collect();
        CellMap::new(&self.mesh.geometry, block, &Rule::unweighted(topology, &points)?, with_jacobians)
    }
}
