//! Interpolation from a space on one mesh into a space on another.

use std::fmt;
use std::sync::Mutex;

use super::{Outside, Probes};
use crate::backend::gpu::lock;
use crate::backend::sparse::{Csr, DeviceCsr};
use crate::backend::vector::Way;
use crate::cell::point::{add_multiple, dot};
use crate::element::Map;
use crate::error::{MeshError, OperatorError, Result};
use crate::mesh::geometry::padded;
use crate::mesh::periodic::motion::IDENTITY;
use crate::space::interpolate::POINTS_IN_A_TABLE;
use crate::{Device, Family, Indices, PointLocator, Space, Vector, memory};

/// Interpolates the functions of one space into a space on another mesh. It is made once, and the vectors stay on
/// their device.
///
/// The two may differ in their cells, degrees, families and partitions, but have as many [values](Space::num_values).
///
/// ```
/// use ceed_dsl::{Device, Mesh, MeshTransfer, Outside, PointLocator, Space, Topology, Vector};
///
/// let device = Device::cpu();
/// let old = Space::new(&Mesh::unit_box(Topology::Quad, &[3, 3])?, 2, 1)?;
/// let new = Space::new(&Mesh::unit_box(Topology::Triangle, &[5, 4])?, 2, 1)?;
/// let transfer = MeshTransfer::new(&old, &new, &PointLocator::new(old.mesh())?, Outside::Refuse, &device)?;
///
/// let saddle = |[x, y, _]: [f64; 3]| [x * y];
/// let u = transfer.applied_to(&Vector::from_slice(&device, &old.interpolate(saddle)?)?)?;
/// assert!(new.l2_error(&u.to_vec()?, saddle)? < 1e-14);
/// # Ok::<(), ceed_dsl::Error>(())
/// ```
pub struct MeshTransfer {
    /// At the nodes that this rank owns.
    probes: Probes,
    /// From their values to the second space's unknowns, which have these `places` in its vectors.
    matrix: DeviceCsr,
    unknowns: Mutex<Vector>,
    places: Indices,
    len: usize,
}

impl MeshTransfer {
    /// The `locator` is that of the first space's mesh, and `outside` says what a node of the second gets that it does
    /// not find. Collective.
    pub fn new(from: &Space, into: &Space, locator: &PointLocator, outside: Outside, device: &Device) -> Result<Self> {
        // One of the meshes may be whole on every rank.
        let ranks = if from.mesh.part.is_some() { from.mesh.ranks() } else { into.mesh.ranks() };
        let at_nodes = || {
            if from.num_values() != into.num_values() {
                let needs = format!("as many values at a point, not {} and {}", from.num_values(), into.num_values());
                return Err(MeshError::Transfer { from: from.in_words(), into: into.in_words(), needs }.into());
            }
            into.check_declared()?;
            into.interpolation()
        };
        let (points, matrix) = ranks.agree(at_nodes())?;
        let on_device = || {
            let probes = Probes::new(from, &locator.locate_own(&points)?, outside, device)?;
            let (len, double) = (into.num_dofs(), device.in_double());
            let places = Indices::new(device, len, &memory::collect(into.range())?)?;
            let unknowns = Vector::zeros(&double, places.len())?.into();
            Ok(Self { probes, matrix: DeviceCsr::new(&double, matrix)?, unknowns, places, len })
        };
        ranks.agree(on_device())
    }

    /// Sets the second space's [part](Space::range) of `into`, and leaves that of any joined space alone. As an
    /// operator does, it ignores the ghosts of `from` and makes those of `into` zero. Collective.
    pub fn apply(&self, from: &Vector, into: &mut Vector) -> Result<()> {
        self.probes.check("transfer", into, self.len)?;
        let (mut work, mut unknowns) = (lock(&self.probes.work), lock(&self.unknowns));
        self.probes.evaluate(from, &mut work)?;
        self.matrix.multiply(&work.values, &mut unknowns)?;
        self.places.copy(Way::Scatter, into, &unknowns)
    }

    /// The same, into a new vector of zeros. Collective.
    pub fn applied_to(&self, from: &Vector) -> Result<Vector> {
        let mut into = Vector::zeros(&self.probes.device, self.len)?;
        self.apply(from, &mut into)?;
        Ok(into)
    }
}

impl fmt::Debug for MeshTransfer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MeshTransfer({} unknowns to {} on {})", self.probes.num_dofs, self.len, self.probes.device)
    }
}

impl Space {
    /// Where this rank's own nodes lie, and the matrix from a function's values there to the unknowns in the
    /// [`range`](Self::range). The rows of ghosts are empty.
    fn interpolation(&self) -> Result<(Vec<[f64; 3]>, Csr)> {
        let (nodes, spreads, each) = (self.nodes_with_weights()?, self.spreads(), self.num_values());
        let mut is_ghost = memory::filled(self.num_dofs(), false)?;
        self.halo.ghosts().for_each(|index| is_ghost[index] = true);
        let (mut points, mut starts) =
            (memory::with_capacity(nodes.len())?, memory::with_capacity(self.range().len() + 1)?);
        let (mut columns, mut values, width) = (Vec::new(), Vec::new(), each / self.num_comp);
        starts.push(0);
        for (node, [position, weights]) in nodes.iter().enumerate() {
            let is_own = !is_ghost[self.start + node * self.num_comp];
            for comp in 0..self.num_comp {
                let (first, row) =
                    match (spreads.get(&(node as u32)), self.vectors().iter().find(|it| it.contains(&comp))) {
                        (Some(spread), Some(vector)) => (vector.start, spread.map(|row| row[comp - vector.start])),
                        _ => (comp * width, *weights),
                    };
                memory::reserve(&mut columns, 3).and(memory::reserve(&mut values, 3))?;
                for k in (0..3.min(each - first)).filter(|&k| is_own && row[k] != 0.0) {
                    columns.push((points.len() * each + first + k) as u32);
                    values.push(row[k]);
                }
                starts.push(columns.len());
            }
            points.extend(is_own.then_some(*position));
        }
        let num_cols = points.len() * each;
        OperatorError::check_limit("matrix columns", num_cols, u32::MAX as usize)?;
        Ok((points, Csr { num_cols, starts, columns, values }))
    }

    /// Each node's position, and the weights with which the entries of a physical value there make its unknown.
    fn nodes_with_weights(&self) -> Result<Vec<[[f64; 3]; 2]>> {
        if self.family == Family::Lagrange {
            return memory::collect(self.positions()?.chunks(self.mesh.space_dim()).map(|x| [padded(x), IDENTITY[0]]));
        }
        let mut nodes = memory::zeroed(self.num_nodes())?;
        for (number, block) in self.nodes.blocks.iter().enumerate() {
            let (dofs, map) = self.dofs_of(number)?;
            for (first, some) in (0..).step_by(POINTS_IN_A_TABLE).zip(dofs.chunks(POINTS_IN_A_TABLE)) {
                let mut at = self.map_at(number, some, map != Map::Identity)?;
                // The first cell has the last word on a periodic mesh, as it has in `interpolate`.
                for cell in (0..block.len()).rev() {
                    at.move_to(cell);
                    for (n, position) in at.positions.iter().enumerate() {
                        // Unknowns that an orientation mixes lie at one point.
                        let terms = block.restriction.inverse_row(cell, first + n, 0);
                        let along =
                            terms.fold([0.0; 3], |sum, (other, _, x)| add_multiple(&sum, x, &dofs[other].direction));
                        let weight =
                            |axis| dot(&at.jacobians.get(n).map_or(axis, |it| it.to_reference(map, axis)), &along);
                        nodes[block.cell(cell)[first + n] as usize] = [*position, IDENTITY.map(weight)];
                    }
                }
            }
        }
        Ok(nodes)
    }
}
