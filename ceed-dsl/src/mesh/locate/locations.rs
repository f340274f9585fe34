//! Where points were found.

use std::fmt;
use std::sync::Arc;

use crate::error::{PointsError, Result};
use crate::mesh::Mesh;
use crate::mesh::geometry::Geometry;
use crate::{Points, Topology, memory};

/// The cell that has a point, and the point's place in it.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub(super) rank: u32,
    pub(super) topology: Topology,
    pub(super) cell: usize,
    pub(crate) reference: [f64; 3],
    pub(super) distance: f64,
    /// How far the cell's centre lies from the point in one skew direction.
    pub(super) height: f64,
}

impl Location {
    /// The rank that has the cell.
    pub fn rank(&self) -> usize {
        self.rank as usize
    }

    /// The cell's number on that rank. Cells are counted through the shapes in the order of [`Mesh::topologies`].
    pub fn cell(&self) -> usize {
        self.cell
    }

    /// The cell's shape.
    pub fn topology(&self) -> Topology {
        self.topology
    }

    /// The coordinates in the [reference cell](Topology), one for each of its dimensions.
    pub fn reference(&self) -> &[f64] {
        &self.reference[..self.topology.dim()]
    }

    /// How far the point lies from that place. It is 0 unless a [tolerance](super::PointLocator::with_tolerance) let it in.
    pub fn distance(&self) -> f64 {
        self.distance
    }

    /// Whether it has the better claim. Only the geometry decides, so no partition or numbering changes that.
    pub(super) fn precedes(&self, other: &Option<Self>) -> bool {
        other.is_none_or(|other| (self.distance, self.height) < (other.distance, other.height))
    }
}

/// What a [`PointLocator`](super::PointLocator) found for a list of points.
#[derive(Clone)]
pub struct Locations {
    pub(crate) mesh: Mesh,
    /// The mesh's own, unless it was moved.
    pub(crate) geometry: Arc<Geometry>,
    pub(super) found: Vec<Option<Location>>,
    /// The coordinates of the first point that was not found.
    pub(super) first_outside: [f64; 3],
    /// Whether all ranks have this list.
    pub(crate) is_on_all_ranks: bool,
}

impl Locations {
    /// One for each point, in their order. A point outside the mesh has `None`.
    pub fn as_slice(&self) -> &[Option<Location>] {
        &self.found
    }

    /// The numbers of the points outside the mesh.
    pub fn outside(&self) -> impl Iterator<Item = usize> {
        (0..self.found.len()).filter(|&point| self.found[point].is_none())
    }

    /// The points in this rank's cells of one shape, for an operator's `build_at`, and the number that each has in
    /// the whole list. Those ascend, so on one rank with one shape they are 0, 1, 2 and so on.
    ///
    /// # Errors
    /// If a point would get into no rank's `Points`: one outside the mesh, or one of a rank's
    /// [own](super::PointLocator::locate_own) that lies on another rank.
    pub fn points(&self, topology: Topology) -> Result<(Points, Vec<usize>)> {
        self.check_inside()?;
        let (nodes, own) = (&self.geometry.nodes, self.mesh.ranks().rank());
        let block = nodes.blocks.iter().find(|block| block.topology == topology);
        let num_elem = block.ok_or(PointsError::NoSuchCells { topology })?.len();
        let all = || self.found.iter().flatten().enumerate();
        if let Some((point, found)) = all().find(|(_, found)| !self.is_on_all_ranks && found.rank() != own) {
            return Err(PointsError::OnOtherRank { point, rank: found.rank() }.into());
        }
        let (mut numbers, mut elements, mut coords) = (Vec::new(), Vec::new(), Vec::new());
        for (point, found) in all().filter(|(_, found)| (found.rank(), found.topology) == (own, topology)) {
            memory::reserve(&mut numbers, 1)
                .and(memory::reserve(&mut elements, 1))
                .and(memory::reserve(&mut coords, 3))?;
            numbers.push(point);
            elements.push(nodes.place_of(found.cell).1 as u32);
            coords.extend_from_slice(found.reference());
        }
        Ok((Points::new(topology.dim(), num_elem, &elements, &coords)?, numbers))
    }

    pub(crate) fn check_inside(&self) -> Result<()> {
        let Some(point) = self.outside().next() else {
            return Ok(());
        };
        Err(PointsError::Outside { point, position: self.first_outside, count: self.outside().count() }.into())
    }
}

impl fmt::Debug for Locations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Locations({} points, {} outside)", self.found.len(), self.outside().count())
    }
}
