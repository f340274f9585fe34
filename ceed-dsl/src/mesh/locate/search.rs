//! Finds points in one rank's cells.

use std::sync::{Arc, Mutex};

use super::Location;
use super::bezier::{Patch, Shape, mean};
use super::tree::{BoxTree, Leaf};
use crate::backend::cpu::for_each_on_current_pool;
use crate::backend::gpu::lock;
use crate::cell::point::{add_multiple, difference, dot};
use crate::error::Result;
use crate::mesh::bounds::Bounds;
use crate::mesh::geometry::Geometry;
use crate::mesh::nearby::SKEW;
use crate::{memory, sort};

/// So few that a task's own lists, whose allocation is not checked, are small.
const POINTS_IN_A_TASK: usize = 256;

/// A rank's cells, with the tree of their boxes.
pub(super) struct Cells {
    pub geometry: Arc<Geometry>,
    pub tree: BoxTree,
    rank: usize,
    shapes: Vec<Shape>,
}

impl Cells {
    pub fn new(geometry: Arc<Geometry>, rank: usize) -> Result<Self> {
        let blocks = &geometry.nodes.blocks;
        let mut leaves = memory::with_capacity(blocks.iter().map(|block| block.len()).sum())?;
        let mut shapes = Vec::new();
        for (number, block) in blocks.iter().enumerate() {
            let shape = Shape::new(block.topology, geometry.nodes.degree)?;
            let mut patch = Patch::new(&shape);
            for cell in 0..block.len() {
                patch.move_to(&geometry, number, cell);
                leaves.push(Leaf { bounds: patch.bounds(), number: leaves.len() });
            }
            shapes.push(shape);
        }
        Ok(Self { tree: BoxTree::new(leaves)?, geometry, rank, shapes })
    }

    /// The nearest place to each point, if that is within `tolerance`.
    pub fn search(&self, points: &[[f64; 3]], tolerance: f64) -> Result<Vec<Option<Location>>> {
        // Points that follow each other along a curve find their cells in the cache.
        let (bounds, mut order) = (self.tree.bounds(), memory::collect(0..points.len())?);
        sort::by_key(&mut order, |&n| bounds.morton_code(&Bounds { low: points[n], high: points[n] }))?;
        let all = Mutex::new(memory::filled(points.len(), None)?);
        for_each_on_current_pool(0..points.len().div_ceil(POINTS_IN_A_TASK), &|task| {
            let numbers = &order[task * POINTS_IN_A_TASK..points.len().min((task + 1) * POINTS_IN_A_TASK)];
            let mut patches: Vec<_> = self.shapes.iter().map(Patch::new).collect();
            let own: Vec<_> = numbers.iter().map(|&n| points[n]).collect();
            let found: Vec<_> = own.iter().map(|point| self.find(&mut patches, point, tolerance)).collect();
            let mut all = lock(&all);
            numbers.iter().zip(found).for_each(|(&n, location)| all[n] = location);
        });
        Ok(std::mem::take(&mut *lock(&all)))
    }

    fn find(&self, patches: &mut [Patch], point: &[f64; 3], tolerance: f64) -> Option<Location> {
        let mut best = None::<Location>;
        if self.shapes[0].topology.dim() == self.geometry.space_dim {
            self.tree.holding(*point, &mut |cell| {
                let patch = self.patch(patches, cell);
                best = patch.well_inside(point).map(|at| self.location(patch, cell, point, (at, 0.0)));
                best.is_none()
            });
            if best.is_some() {
                return best;
            }
        }
        self.tree.within(*point, tolerance, &mut |cell| {
            let patch = self.patch(patches, cell);
            let mut own = self.location(patch, cell, point, ([0.0; 3], 0.0));
            if own.precedes(&best) {
                (own.reference, own.distance) = patch.nearest(point);
                if own.distance <= tolerance && own.precedes(&best) {
                    best = Some(own);
                }
            }
            best.map_or(tolerance, |best| best.distance)
        });
        best
    }

    fn patch<'a, 'b>(&self, patches: &'a mut [Patch<'b>], cell: usize) -> &'a mut Patch<'b> {
        let (block, cell) = self.geometry.nodes.place_of(cell);
        patches[block].move_to(&self.geometry, block, cell);
        &mut patches[block]
    }

    fn location(
        &self,
        patch: &Patch,
        cell: usize,
        point: &[f64; 3],
        (reference, distance): ([f64; 3], f64),
    ) -> Location {
        let centre = add_multiple(&difference(&patch.origin, point), 1.0, &mean(&patch.nodes));
        let (rank, topology) = (self.rank as u32, patch.shape.topology);
        Location { rank, topology, cell, reference, distance, height: dot(&centre, &SKEW) }
    }
}
