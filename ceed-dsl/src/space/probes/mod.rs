//! A space's functions at located points: probes, point loads, and transfer to another mesh.

mod rows;
mod transfer;

use std::fmt;
use std::sync::{Arc, Mutex};

use ceed_dsl_codegen::signature::Evaluation;
pub use transfer::MeshTransfer;

use super::Space;
use crate::backend::gpu::lock;
use crate::backend::sparse::DeviceCsr;
use crate::backend::vector::check_len;
use crate::error::{MeshError, PointsError, Result};
use crate::parallel::Layer;
use crate::{Device, Family, Indices, Locations, PointLocator, Ranks, Vector, memory};

/// What becomes of a point that lies outside the mesh, and beyond any [tolerance](PointLocator::with_tolerance).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Outside {
    /// It is an error, which names the point.
    Refuse,
    /// Every value there is this one, such as NaN or 0, and a load there is left out.
    Fill(f64),
}

/// Reads a space's vectors at some points, and puts loads there. It is made once, and the vectors stay on their device.
///
/// Values are in physical space, `[point][value]`, with the space's [`num_values`](Space::num_values) at each point.
///
/// ```
/// use ceed_dsl::{Device, Mesh, Space, Topology, Vector};
///
/// let (device, mesh) = (Device::cpu(), Mesh::unit_box(Topology::Triangle, &[3, 3])?);
/// let space = Space::new(&mesh, 2, 1)?;
/// let probes = space.probes(&[[0.2, 0.7]], &device)?;
/// let u = Vector::from_slice(&device, &space.interpolate(|[x, y, _]| [x * y])?)?;
/// assert!((probes.read(&u)?[0] - 0.14).abs() < 1e-14);
/// # Ok::<(), ceed_dsl::Error>(())
/// ```
pub struct Probes {
    device: Device,
    ranks: Ranks,
    num_dofs: usize,
    /// The unknowns that the points need, from whichever rank, and the matrix from those to the values.
    layer: Layer,
    matrix: DeviceCsr,
    /// The values of the points outside, and what they are.
    fill: Option<(Indices, f64)>,
    /// Where all ranks have the same points, only the first gives the loads.
    gives_loads: bool,
    work: Mutex<Work>,
}

/// Its vectors are in `f64`.
struct Work {
    layer: Vector,
    values: Vector,
    /// It is made for the first load.
    transpose: Option<DeviceCsr>,
}

impl Space {
    /// Probes of the values at points that every rank gives alike. A point outside the mesh is refused. Collective.
    ///
    /// It indexes the mesh for this one call. [`Probes::new`] takes the points from a [`PointLocator`].
    pub fn probes<const D: usize>(&self, points: &[[f64; D]], device: &Device) -> Result<Probes> {
        Probes::new(self, &PointLocator::new(&self.mesh)?.locate(points)?, Outside::Refuse, device)
    }
}

impl Probes {
    /// Probes of the values at points that were located in the space's mesh. Collective.
    pub fn new(space: &Space, locations: &Locations, outside: Outside, device: &Device) -> Result<Self> {
        Self::of(Evaluation::Interp, space, locations, outside, device)
    }

    /// Probes of the gradients of a Lagrange or a discontinuous space, `[point][component][direction]`. On a surface
    /// or a curve they are tangential. Collective.
    pub fn gradients(space: &Space, locations: &Locations, outside: Outside, device: &Device) -> Result<Self> {
        if !matches!(space.family, Family::Lagrange | Family::Discontinuous) {
            return Err(PointsError::Gradients { family: space.family.to_string() }.into());
        }
        Self::of(Evaluation::Grad, space, locations, outside, device)
    }

    fn of(
        evaluation: Evaluation,
        space: &Space,
        locations: &Locations,
        outside: Outside,
        device: &Device,
    ) -> Result<Self> {
        let (ranks, double) = (space.mesh.ranks(), device.in_double());
        let check = || {
            let [a, b] = [&space.mesh, &locations.mesh];
            if !Arc::ptr_eq(&a.vertices, &b.vertices) || !Arc::ptr_eq(&a.geometry, &b.geometry) {
                return Err(MeshError::OtherMesh { what: "the locator".into() }.into());
            }
            space.check_declared()?;
            if outside == Outside::Refuse { locations.check_inside() } else { Ok(()) }
        };
        ranks.agree(check())?;
        let (matrix, unknowns) = rows::matrix(space, locations, evaluation)?;
        let on_device = || {
            let (len, each) = (matrix.num_rows(), space.num_comp * rows::width(space, evaluation));
            let missing = memory::collect(locations.outside().flat_map(|point| point * each..(point + 1) * each))?;
            let fill = match outside {
                Outside::Fill(value) if !missing.is_empty() => Some((Indices::new(&double, len, &missing)?, value)),
                _ => None,
            };
            let (layer, values) = (Vector::zeros(&double, unknowns.len())?, Vector::zeros(&double, len)?);
            let entries = memory::collect(unknowns.into_iter().map(|unknown| (unknown, None)))?;
            let matrix = DeviceCsr::new(&double, matrix)?;
            // The lists that a layer is made from.
            memory::check_room::<[usize; 12]>(entries.len())?;
            Ok::<_, crate::Error>((matrix, fill, Work { layer, values, transpose: None }, entries))
        };
        let (matrix, fill, work, entries) = ranks.agree(on_device())?;
        Ok(Self {
            device: device.clone(),
            num_dofs: space.num_dofs(),
            layer: Layer::new(&space.halo, device, &entries)?,
            matrix,
            fill,
            gives_loads: !locations.is_on_all_ranks || ranks.rank() == 0,
            work: work.into(),
            ranks,
        })
    }

    /// The number of values at all of this rank's points together.
    pub fn output_len(&self) -> usize {
        self.matrix.shape().0
    }

    /// The values of `u`, on the host. Its ghosts are ignored. Collective.
    pub fn read(&self, u: &Vector) -> Result<Vec<f64>> {
        let mut work = lock(&self.work);
        self.evaluate(u, &mut work)?;
        work.values.to_vec()
    }

    /// Like [`read`](Self::read), into a vector on the device. Collective.
    pub fn apply(&self, u: &Vector, values: &mut Vector) -> Result<()> {
        self.check("apply", values, self.output_len())?;
        let mut work = lock(&self.work);
        self.evaluate(u, &mut work)?;
        values.convert_from(&work.values)
    }

    /// Adds to `rhs` each test function's values at the points times the `loads`, which are laid out like the values.
    /// That is the transpose of reading. It leaves the ghosts alone. Collective.
    ///
    /// If all ranks gave the [same points](PointLocator::locate), each load enters once, as rank 0 gives it.
    pub fn add_loads(&self, loads: &[f64], rhs: &mut Vector) -> Result<()> {
        self.ranks.agree(check_len("add_loads", self.output_len(), loads.len()))?;
        self.add(rhs, &|values| values.copy_from_slice(loads))
    }

    /// Like [`add_loads`](Self::add_loads), from a vector on the device. Collective.
    pub fn apply_transpose_add(&self, loads: &Vector, rhs: &mut Vector) -> Result<()> {
        self.check("apply_transpose_add", loads, self.output_len())?;
        self.add(rhs, &|values| values.convert_from(loads))
    }

    fn evaluate(&self, u: &Vector, work: &mut Work) -> Result<()> {
        self.check("reading probes", u, self.num_dofs)?;
        self.layer.fetch(u, &mut work.layer, &mut || Ok(()))?;
        self.matrix.multiply(&work.layer, &mut work.values)?;
        self.fill.as_ref().map_or(Ok(()), |(places, value)| work.values.fill_at(places, *value))
    }

    fn add(&self, rhs: &mut Vector, set_loads: &dyn Fn(&mut Vector) -> Result<()>) -> Result<()> {
        self.check("adding point loads", rhs, self.num_dofs)?;
        let Work { layer, values, transpose } = &mut *lock(&self.work);
        let transpose = match transpose {
            Some(known) => known,
            None => transpose.insert(self.ranks.agree(self.matrix.transpose())?),
        };
        if self.gives_loads { set_loads(values) } else { values.fill(0.0) }?;
        transpose.multiply(values, layer)?;
        self.layer.add_to_owners(layer, rhs)
    }

    fn check(&self, operation: &'static str, vector: &Vector, len: usize) -> Result<()> {
        self.device.check_same(operation, vector.device())?;
        check_len(operation, len, vector.len())
    }
}

impl fmt::Debug for Probes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Probes({} values of {} unknowns on {})", self.output_len(), self.num_dofs, self.device)
    }
}
