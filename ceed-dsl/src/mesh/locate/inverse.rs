//! The way back from a position to the reference cell.

use std::array::from_fn;

use super::bezier::Patch;
use crate::cell::point::{add_multiple, cross, difference, distance, dot};
use crate::element::variables;
use crate::mesh::periodic::motion::{IDENTITY, Matrix};

/// An affine function that is negative outside one side of the reference cell.
type Side = [f64; 4];

fn value_of(&[a, b, c, constant]: &Side, point: &[f64; 3]) -> f64 {
    constant + dot(&[a, b, c], point)
}

impl Patch<'_> {
    fn is_affine(&self) -> bool {
        self.nodes.len() == self.shape.topology.dim() + 1
    }

    /// The reference coordinates of a point that lies so far inside that no other cell can claim it. This is Newton's
    /// method, for a cell with the dimension of the space, and it soon gives up.
    pub fn well_inside(&mut self, point: &[f64; 3]) -> Option<[f64; 3]> {
        let (topology, target) = (self.shape.topology, difference(point, &self.origin));
        let (dim, mut at) = (topology.dim(), self.shape.centre);
        for _ in 0..8 {
            let map = self.at(at);
            let tangents: [_; 3] = from_fn(|k| if k < dim { map[k] } else { IDENTITY[k] });
            let normals: [_; 3] = from_fn(|k| cross(&tangents[(k + 1) % 3], &tangents[(k + 2) % 3]));
            let (scale, miss) = (dot(&normals[0], &tangents[0]).recip(), difference(&target, &map[3]));
            let step = from_fn(|k| if k < dim { scale * dot(&normals[k], &miss) } else { 0.0 });
            at = add_multiple(&at, 1.0, &step);
            let length = if self.is_affine() { 0.0 } else { dot(&step, &step).sqrt() };
            let depth = variables(topology).iter().map(|side| value_of(side, &at)).fold(f64::INFINITY, f64::min);
            if !scale.is_finite() || depth < -0.2 * length {
                return None;
            } else if length < 1e-9 {
                // A neighbour's rounding grows with its size, which may be far greater than this cell's.
                let steepness =
                    scale.abs() * normals[..dim].iter().map(|normal| dot(normal, normal)).sum::<f64>().sqrt();
                return (depth > 1e3 * self.rounding() * steepness).then_some(at);
            }
        }
        None
    }

    /// The reference coordinates of the cell's nearest point, and its distance, which is 0 up to rounding.
    pub fn nearest(&mut self, point: &[f64; 3]) -> ([f64; 3], f64) {
        let (target, rounding) = (difference(point, &self.origin), self.rounding());
        let mut best = self.descend(&target, self.shape.centre, &IDENTITY);
        // The way from the centre may end at the wrong place on a side, if the cell is stretched or is bent far.
        for start in [Self::nearest_unstretched, Self::nearest_node] {
            if best.1 > rounding && !self.is_affine() {
                let start = start(self, &target);
                let other = self.descend(&target, start, &IDENTITY);
                best = if other.1 < best.1 { other } else { best };
            }
        }
        (best.0, if best.1 <= rounding { 0.0 } else { best.1 })
    }

    /// The nearest place by a measure in which the cell is as wide as it is long.
    fn nearest_unstretched(&mut self, target: &[f64; 3]) -> [f64; 3] {
        let (centre, dim) = (self.shape.centre, self.shape.topology.dim());
        let [a, b, c, _] = self.at(centre);
        let normal = cross(&a, &b);
        let c = if dim == 3 { c } else { normal.map(|x| x / dot(&normal, &normal).sqrt().sqrt()) };
        let volume = dot(&normal, &c);
        let measure = [cross(&b, &c), cross(&c, &a), normal].map(|row| row.map(|x| x / volume));
        if volume.is_normal() { self.descend(target, centre, &measure).0 } else { centre }
    }

    /// It is drawn in a little, since the Jacobian may vanish at a corner.
    fn nearest_node(&mut self, target: &[f64; 3]) -> [f64; 3] {
        let distance_of = |node: usize| distance(&self.nodes[node], target);
        let node = (1..self.nodes.len()).fold(0, |a, b| if distance_of(b) < distance_of(a) { b } else { a });
        add_multiple(&self.shape.nodes[node].map(|x| 0.99 * x), 0.01, &self.shape.centre)
    }

    /// The Gauss-Newton method, with steps that stay in the cell. Positions are multiplied by `measure` first.
    ///
    /// The first are taken whole: across a thin cell a good step may lead away, by its small error along the cell. Later
    /// ones start from the best place so far, and must come nearer.
    fn descend(&mut self, target: &[f64; 3], mut at: [f64; 3], measure: &Matrix) -> ([f64; 3], f64) {
        const WHOLE_STEPS: usize = 12;
        let measured = |vector: [f64; 3]| measure.map(|row| dot(&row, &vector));
        let (topology, target, mut map) = (self.shape.topology, &measured(*target), self.at(at).map(measured));
        let mut best = (at, distance(target, &map[3]));
        let noise =
            self.noise() * measure.as_flattened().iter().fold(0.0, |most, x| x.abs().max(most)) + 1e-15 * best.1;
        for count in 0..80 {
            if count == WHOLE_STEPS {
                (at, map) = (best.0, self.at(best.0).map(measured));
            }
            let (tangents, miss) = ([map[0], map[1], map[2]], difference(target, &map[3]));
            let linearised = Flat { dim: topology.dim(), origin: at, miss, axes: IDENTITY, tangents };
            let Some((next, left)) = linearised.nearest_within(variables(topology)) else {
                break;
            };
            let (step, moved, gap) = (difference(&next, &at), distance(&miss, &left), dot(&left, &left).sqrt());
            if self.is_affine() || (moved <= noise && gap <= best.1 + 2.0 * noise) {
                return (next, gap);
            }
            let mut share = 1.0;
            loop {
                let trial = add_multiple(&at, share, &step);
                map = self.at(trial).map(measured);
                let gap = distance(target, &map[3]);
                let is_nearer = (best.1 - gap + noise) * (best.1 + gap) >= 0.5 * share * moved * moved;
                if is_nearer || gap < best.1 && count < WHOLE_STEPS {
                    best = (trial, gap);
                }
                if is_nearer || count < WHOLE_STEPS {
                    at = trial;
                    break;
                } else if share < 1e-6 {
                    return best;
                }
                share /= 2.0;
            }
        }
        best
    }
}

/// All of reference space, or a plane, a line or a point in it, under an affine map.
#[derive(Clone, Copy)]
struct Flat {
    dim: usize,
    origin: [f64; 3],
    /// From the image of the origin to the target.
    miss: [f64; 3],
    axes: [[f64; 3]; 3],
    /// The images of the axes.
    tangents: [[f64; 3]; 3],
}

impl Flat {
    /// The point within the `sides` whose image is nearest, and what it misses by. If the nearest of all is outside,
    /// that point lies on one of the sides which it has crossed.
    fn nearest_within(&self, sides: &[Side]) -> Option<([f64; 3], [f64; 3])> {
        let free = self.least_squares();
        let (mut best, mut is_inside) = (None::<([f64; 3], [f64; 3])>, true);
        for side in sides.iter().filter(|side| value_of(side, &free.origin) < -1e-14) {
            is_inside = false;
            let Some(other) = self.on(side).and_then(|flat| flat.nearest_within(sides)) else {
                continue;
            };
            if best.is_none_or(|best| dot(&other.1, &other.1) < dot(&best.1, &best.1)) {
                best = Some(other);
            }
        }
        if is_inside { Some((free.origin, free.miss)) } else { best }
    }

    /// With its origin at the nearest point. Normal equations would square the cell's stretch.
    fn least_squares(mut self) -> Self {
        let squares = self.tangents.map(|tangent| dot(&tangent, &tangent));
        for (k, at_first) in squares.into_iter().enumerate().take(self.dim) {
            let square = dot(&self.tangents[k], &self.tangents[k]);
            // A collapsed edge has no direction.
            if square <= 1e-28 * at_first {
                continue;
            }
            self.advance(k, dot(&self.miss, &self.tangents[k]) / square);
            (k + 1..self.dim).for_each(|j| self.shear(j, k, -dot(&self.tangents[j], &self.tangents[k]) / square));
        }
        self
    }

    /// Its part on a side, unless the two are parallel.
    fn on(mut self, side: &Side) -> Option<Self> {
        let slopes = self.axes.map(|axis| dot(&[side[0], side[1], side[2]], &axis));
        let k = (0..self.dim).find(|&k| slopes[k].abs() > 1e-3)?;
        self.advance(k, -value_of(side, &self.origin) / slopes[k]);
        (0..self.dim).filter(|&j| j != k).for_each(|j| self.shear(j, k, -slopes[j] / slopes[k]));
        self.dim -= 1;
        (self.axes[k], self.tangents[k]) = (self.axes[self.dim], self.tangents[self.dim]);
        Some(self)
    }

    fn advance(&mut self, axis: usize, length: f64) {
        self.origin = add_multiple(&self.origin, length, &self.axes[axis]);
        self.miss = add_multiple(&self.miss, -length, &self.tangents[axis]);
    }

    fn shear(&mut self, axis: usize, along: usize, factor: f64) {
        self.axes[axis] = add_multiple(&self.axes[axis], factor, &self.axes[along]);
        self.tangents[axis] = add_multiple(&self.tangents[axis], factor, &self.tangents[along]);
    }
}
