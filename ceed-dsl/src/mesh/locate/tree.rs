//! An R-tree of numbered boxes.

use std::array::from_fn;
use std::ops::ControlFlow;

use rstar::{Envelope, PointDistance, RTree, RTreeObject};

use crate::error::Result;
use crate::memory;
use crate::mesh::bounds::Bounds;

pub(super) struct Leaf {
    pub bounds: Bounds,
    pub number: usize,
}

pub(super) struct BoxTree(RTree<Leaf>);

impl BoxTree {
    pub fn new(leaves: Vec<Leaf>) -> Result<Self> {
        // The tree's nodes, and the copies that it splits.
        memory::check_room::<[Leaf; 4]>(leaves.len())?;
        Ok(Self(RTree::bulk_load(leaves)))
    }

    /// Around all boxes.
    pub fn bounds(&self) -> Bounds {
        self.0.root().envelope()
    }

    /// Visits the boxes that hold a point, until `visit` gives false.
    pub fn holding(&self, point: [f64; 3], visit: &mut dyn FnMut(usize) -> bool) {
        let visit = |leaf: &Leaf| if visit(leaf.number) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        _ = self.0.locate_in_envelope_intersecting_int(Bounds { low: point, high: point }, visit);
    }

    /// Visits the boxes within `reach` of a point, nearest first. Each visit gives the reach from then on.
    pub fn within(&self, point: [f64; 3], mut reach: f64, visit: &mut dyn FnMut(usize) -> f64) {
        if reach == 0.0 {
            return self.holding(point, &mut |number| {
                visit(number);
                true
            });
        }
        for (leaf, square) in self.0.nearest_neighbor_iter_with_distance_2(point) {
            if square.sqrt() > reach {
                break;
            }
            reach = visit(leaf.number);
        }
    }
}

impl RTreeObject for Leaf {
    type Envelope = Bounds;

    fn envelope(&self) -> Bounds {
        self.bounds
    }
}

impl PointDistance for Leaf {
    fn distance_2(&self, point: &[f64; 3]) -> f64 {
        self.bounds.distance_2(point)
    }
}

/// The tree's own boxes are cut along each axis in turn. In a plane, a slab or a pipe that soon gives halves which
/// cover each other, so these are cut where the most boxes lie in a row.
impl Envelope for Bounds {
    type Point = [f64; 3];

    fn partition_envelopes<T: RTreeObject<Envelope = Self>>(_: usize, items: &mut [T], count: usize) {
        const SAMPLES: usize = 32;
        let samples = || items.iter().step_by(items.len().div_ceil(SAMPLES)).map(T::envelope);
        let centres = Self::of(samples().map(|sample| sample.center()));
        let extents = samples().fold([0.0; 3], |sums, sample| from_fn(|k| sums[k] + sample.extent(k)));
        let in_a_row = |axis: usize| centres.extent(axis) / extents[axis];
        let axis = (1..3).fold(0, |best, axis| if in_a_row(axis) > in_a_row(best) { axis } else { best });
        let place = |item: &T| item.envelope().low[axis] + item.envelope().high[axis];
        items.select_nth_unstable_by(count, |a, b| place(a).total_cmp(&place(b)));
    }

    fn sort_envelopes<T: RTreeObject<Envelope = Self>>(axis: usize, items: &mut [T]) {
        items.sort_unstable_by(|a, b| a.envelope().low[axis].total_cmp(&b.envelope().low[axis]));
    }

    fn new_empty() -> Self {
        Self::of([])
    }

    fn contains_point(&self, point: &[f64; 3]) -> bool {
        self.is_near(*point, 0.0)
    }

    fn contains_envelope(&self, other: &Self) -> bool {
        self.merged(other) == *self
    }

    fn merge(&mut self, other: &Self) {
        *self = self.merged(other);
    }

    fn merged(&self, other: &Self) -> Self {
        Self { low: from_fn(|k| self.low[k].min(other.low[k])), high: from_fn(|k| self.high[k].max(other.high[k])) }
    }

    #[inline]
    fn intersects(&self, other: &Self) -> bool {
        self.meets(other)
    }

    fn intersection_area(&self, other: &Self) -> f64 {
        Self { low: from_fn(|k| self.low[k].max(other.low[k])), high: from_fn(|k| self.high[k].min(other.high[k])) }
            .area()
    }

    fn area(&self) -> f64 {
        (0..3).map(|k| self.extent(k).max(0.0)).product()
    }

    fn distance_2(&self, point: &[f64; 3]) -> f64 {
        (0..3).map(|k| (self.low[k] - point[k]).max(point[k] - self.high[k]).max(0.0).powi(2)).sum()
    }

    /// Any bound from above will do, and this is the farthest corner.
    fn min_max_dist_2(&self, point: &[f64; 3]) -> f64 {
        (0..3).map(|k| (point[k] - self.low[k]).max(self.high[k] - point[k]).powi(2)).sum()
    }

    fn center(&self) -> [f64; 3] {
        from_fn(|k| (self.low[k] + self.high[k]) / 2.0)
    }

    fn perimeter_value(&self) -> f64 {
        (0..3).map(|k| self.extent(k).max(0.0)).sum()
    }
}
