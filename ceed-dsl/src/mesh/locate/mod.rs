//! Finds the cells and the reference coordinates of physical points.

mod across;
mod bezier;
mod inverse;
mod locations;
mod periods;
mod search;
mod tree;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub use locations::{Location, Locations};

use super::Mesh;
use super::geometry::{Geometry, padded};
use crate::error::{PointsError, Result};
use crate::memory;
use periods::Periods;
use search::Cells;
use tree::BoxTree;

/// No distance is greater, so that its square is finite.
const FARTHEST: f64 = 1e150;

/// A spatial index of a mesh's cells, which finds points in them. Cloning shares it.
///
/// A point that several cells share goes to one of them, whatever the partition. One that lies on the boundary up
/// to rounding is inside. One beyond sides that a translation [joins](Mesh::periodic) is found at its copy.
///
/// ```
/// use ceed_dsl::{Mesh, PointLocator, Topology};
///
/// let mesh = Mesh::unit_box(Topology::Quad, &[2, 1])?;
/// let locations = PointLocator::new(&mesh)?.locate(&[[0.75, 1.0], [0.5, 1.2]])?;
/// let [Some(on_top), None] = locations.as_slice() else { panic!() };
/// assert_eq!((on_top.cell(), on_top.reference()), (1, &[0.0, 1.0][..]));
/// # Ok::<(), ceed_dsl::Error>(())
/// ```
#[derive(Clone)]
pub struct PointLocator {
    mesh: Mesh,
    cells: Arc<Cells>,
    boxes_of_ranks: Arc<BoxTree>,
    periods: Periods,
    tolerance: f64,
}

impl PointLocator {
    /// Indexes the cells. Collective.
    pub fn new(mesh: &Mesh) -> Result<Self> {
        Self::on(mesh, mesh.geometry.clone())
    }

    /// The same for a mesh that has moved to `coordinates`, which are laid out like [`Mesh::coordinates`]. The
    /// periods of a periodic mesh stay as they were. Collective.
    pub fn moved(mesh: &Mesh, coordinates: &[f64]) -> Result<Self> {
        let geometry = || {
            let (own, dim) = (&mesh.geometry.nodes, mesh.space_dim());
            crate::points::check_array("coordinates", coordinates, own.num_nodes, dim)?;
            let geometry = Geometry::new(own, dim, memory::copied(coordinates)?)?;
            geometry.check_cells().map(|()| geometry)
        };
        Self::on(mesh, mesh.ranks().agree(geometry())?.into())
    }

    fn on(mesh: &Mesh, geometry: Arc<Geometry>) -> Result<Self> {
        let ranks = mesh.ranks();
        let cells = ranks.agree(Cells::new(geometry, ranks.rank()))?;
        let boxes_of_ranks = across::boxes_of_ranks(&ranks, cells.tree.bounds())?;
        let periods = Periods::new(mesh, boxes_of_ranks.bounds());
        Ok(Self {
            mesh: mesh.clone(),
            cells: cells.into(),
            boxes_of_ranks: boxes_of_ranks.into(),
            periods,
            tolerance: 0.0,
        })
    }

    /// The same index, which takes a point within `distance` of the mesh to the nearest place on it. That is for
    /// a curved wall or a surface that the cells only approximate. With infinity, every point is found.
    pub fn with_tolerance(&self, distance: f64) -> Result<Self> {
        if distance.is_nan() || distance < 0.0 {
            return Err(PointsError::Tolerance { distance }.into());
        }
        Ok(Self { tolerance: distance.min(FARTHEST), ..self.clone() })
    }

    /// Finds points that every rank gives alike, and tells each rank of them all. Collective.
    ///
    /// A point has the mesh's [`space_dim`](Mesh::space_dim) coordinates, or up to 3. The mesh is at 0 in those that it lacks.
    pub fn locate<const D: usize>(&self, points: &[[f64; D]]) -> Result<Locations> {
        self.locate_flat(points.as_flattened(), D, true)
    }

    /// Like [`locate`](Self::locate), but each rank gives points of its own, or none. They may lie on any rank. Collective.
    pub fn locate_own<const D: usize>(&self, points: &[[f64; D]]) -> Result<Locations> {
        self.locate_flat(points.as_flattened(), D, false)
    }

    fn locate_flat(&self, coordinates: &[f64], dim: usize, is_on_all_ranks: bool) -> Result<Locations> {
        let checked = || {
            let space_dim = self.mesh.space_dim();
            if !(space_dim..=3).contains(&dim) {
                return Err(PointsError::Coordinates { dim, space_dim }.into());
            }
            crate::points::check_array("points", coordinates, coordinates.len() / dim, dim)?;
            memory::collect(coordinates.chunks(dim).map(padded))
        };
        let points = self.mesh.ranks().agree(checked())?;
        let found = if is_on_all_ranks { self.find_together(&points) } else { self.find(&points) }?;
        let first_outside = found.iter().position(Option::is_none).map_or([0.0; 3], |point| points[point]);
        let (mesh, geometry) = (self.mesh.clone(), self.cells.geometry.clone());
        Ok(Locations { mesh, geometry, found, first_outside, is_on_all_ranks })
    }

    /// Finds this rank's points. Collective.
    fn find(&self, points: &[[f64; 3]]) -> Result<Vec<Option<Location>>> {
        let (mut found, count) = (self.ask_ranks(points, 0.0)?, self.periods.num_copies());
        if count > 1 {
            self.find_copies(points, count / 2..count / 2 + 1, 0.0, &mut found)?;
        }
        let rest = if count > 1 || self.tolerance > 0.0 { 0..count } else { 0..0 };
        self.find_copies(points, rest, self.tolerance, &mut found)?;
        Ok(found)
    }

    /// Looks for some [copies](Periods::copy) of each point that is not `found` yet. Collective.
    fn find_copies(
        &self,
        points: &[[f64; 3]],
        numbers: Range<usize>,
        tolerance: f64,
        found: &mut [Option<Location>],
    ) -> Result<()> {
        let count = numbers.len();
        let copies = || {
            let left = memory::collect((0..points.len()).filter(|&n| found[n].is_none()))?;
            let copy = |n: usize| self.periods.copy(&points[left[n / count]], numbers.start + n % count);
            memory::collect((0..left.len() * count).map(copy)).map(|copies| (left, copies))
        };
        let (left, copies) = self.mesh.ranks().agree(copies())?;
        for (n, copy) in self.ask_ranks(&copies, tolerance)?.into_iter().enumerate() {
            let best = &mut found[left[n / count]];
            if copy.is_some_and(|copy| copy.precedes(best)) {
                *best = copy;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for PointLocator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PointLocator").field("mesh", &self.mesh).field("tolerance", &self.tolerance).finish()
    }
}
