//! Functions of position against the vectors of a space, on the host.

use rayon::prelude::*;

use super::{Quadrature, Space};
use crate::error::{MeshError, Result};
use crate::memory;
use crate::mesh::evaluate::Evaluator;
use crate::mesh::geometry::padded;
use crate::mesh::jacobian::Jacobians;

/// The cells that one task adds up. Being fixed, it gives one sum for any number of threads.
const CELLS_IN_A_TASK: usize = 256;

impl Space {
    /// Where the nodes lie, `[node][k]`, with the mesh's [`space_dim`](crate::Mesh::space_dim)
    /// coordinates. A node of the joined sides of a [periodic](crate::Mesh::periodic) mesh lies on the master.
    pub fn positions(&self) -> Result<Vec<f64>> {
        self.mesh.positions_of(&self.nodes)
    }

    /// The vector that equals `function` at every node. Coordinates that the mesh lacks are 0.
    ///
    /// ```
    /// # use ceed_dsl::{Mesh, Space, Topology};
    /// let space = Space::new(&Mesh::unit_box(Topology::Quad, &[3, 3])?, 2, 1)?;
    /// let saddle = |[x, y, _]: [f64; 3]| [x * x - y * y];
    /// assert!(space.l2_error(&space.interpolate(saddle)?, saddle)? < 1e-14);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn interpolate<const C: usize>(&self, function: impl Fn([f64; 3]) -> [f64; C]) -> Result<Vec<f64>> {
        self.check_components(C)?;
        let mut values = memory::with_capacity(self.num_dofs())?;
        for point in self.positions()?.chunks(self.mesh.space_dim()) {
            values.extend(function(padded(point)));
        }
        Ok(values)
    }

    /// The L2 norm over the mesh of the difference between a vector of this space and `exact`. Collective.
    ///
    /// It has a rule of its own, since the error can vanish at the points of a coarse one.
    pub fn l2_error<const C: usize>(&self, values: &[f64], exact: impl Fn([f64; 3]) -> [f64; C] + Sync) -> Result<f64> {
        self.check_components(C)?;
        let fits = self.check_length("the vector", values);
        self.mesh.ranks().agree(fits.map_err(crate::Error::from))?;
        let geometry = &*self.mesh.geometry;
        let quadrature = Quadrature::at_most(2 * self.degree() + 1 + self.mesh.dim() * geometry.nodes.degree);
        let mut total = 0.0;
        for (block, nodes) in self.nodes.blocks.iter().zip(&geometry.nodes.blocks) {
            let rule = quadrature.rule(block.topology)?;
            let field = Evaluator::<C>::on_rule(self.degree(), &rule)?;
            let map = Evaluator::on_rule(geometry.nodes.degree, &rule)?;
            let task = |first: usize| {
                let (mut field, mut map) = (field.clone(), map.clone());
                let mut jacobians = Jacobians::new(map.clone(), rule.dim());
                let (mut unknowns, mut positions, mut sum) = (Vec::new(), Vec::new(), 0.0);
                for cell in first..block.len().min(first + CELLS_IN_A_TASK) {
                    geometry.gather(nodes.cell(cell), &mut positions);
                    let at_node = |&node: &u32| std::array::from_fn(|c| values[node as usize * C + c]);
                    unknowns.clear();
                    unknowns.extend(block.cell(cell).iter().map(at_node));
                    let points = map.values(&positions).iter().zip(field.values(&unknowns));
                    let volumes = jacobians.measures(&positions).zip(rule.weights());
                    for ((&x, value), (measure, weight)) in points.zip(volumes) {
                        let squares = exact(x).into_iter().zip(value).map(|(a, b)| (a - b) * (a - b));
                        sum += weight * measure * squares.sum::<f64>();
                    }
                }
                sum
            };
            let sums: Vec<f64> = (0..block.len()).into_par_iter().step_by(CELLS_IN_A_TASK).map(task).collect();
            total += sums.iter().sum::<f64>();
        }
        self.mesh.ranks().sum([total]).map(|[total]| total.sqrt())
    }

    fn check_components(&self, given: usize) -> Result<(), MeshError> {
        let num_comp = self.num_comp();
        if given != num_comp {
            return Err(MeshError::Components { given, num_comp });
        }
        Ok(())
    }

    pub(super) fn check_length(&self, what: &str, values: &[f64]) -> Result<(), MeshError> {
        let (len, num_dofs) = (values.len(), self.num_dofs());
        if len != num_dofs {
            return Err(MeshError::Length { what: what.into(), len, num_dofs });
        }
        Ok(())
    }
}
