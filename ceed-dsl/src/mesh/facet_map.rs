//! Finds where a point lies on an edge or a face, which may be curved.

use crate::cell::point::{difference, distance, dot};
use crate::cell::{self, Position, Topology};

/// Reference coordinates on a facet. On an edge the second is 0.
pub(super) type Local = [f64; 2];

/// The map from a reference facet into space.
pub(super) struct FacetMap {
    shape: Topology,
    degree: usize,
    /// Points are taken from here, so that a mesh far from the origin loses no digits.
    origin: [f64; 3],
    nodes: Vec<(Position, [f64; 3])>,
}

impl FacetMap {
    /// From the images of the evenly spaced nodes of `degree`.
    pub fn new(shape: Topology, degree: usize, points: &[[f64; 3]]) -> Self {
        let origin = points[0];
        let nodes = cell::lattice(shape, degree).into_iter().zip(points.iter().map(|x| difference(x, &origin)));
        Self { shape, degree, origin, nodes: nodes.collect() }
    }

    fn at(&self, local: Local) -> [f64; 3] {
        self.nodes.iter().fold([0.0; 3], |sum, &(node, point)| {
            let factor = cell::equispaced_lagrange(self.shape, self.degree, node, &local[..self.shape.dim()]);
            std::array::from_fn(|k| sum[k] + factor * point[k])
        })
    }

    /// How far the facet strays from the one of degree 1 that has its corners.
    pub fn bulge(&self) -> f64 {
        let corners = evenly_spaced(self.shape, 1).into_iter().map(|corner| self.at(corner));
        let straight = Self::new(self.shape, 1, &corners.collect::<Vec<_>>());
        let nodes = evenly_spaced(self.shape, self.degree).into_iter().zip(&self.nodes);
        nodes.map(|(local, (_, point))| distance(&straight.at(local), point)).fold(0.0, f64::max)
    }

    /// The place on the facet that is nearest to a point close by, and its distance, by the
    /// Gauss-Newton method. For a point far off, the distance may come out too large.
    pub fn locate(&self, point: &[f64; 3]) -> (Local, f64) {
        const NUDGE: f64 = 1e-5;
        let point = difference(point, &self.origin);
        let mut local = [if self.shape.is_tensor() { 0.0 } else { 1.0 / 3.0 }; 2];
        for _ in 0..12 {
            let ([s, t], here) = (local, self.at(local));
            let [a, b] = [[s + NUDGE, t], [s, t + NUDGE]].map(|nudged| difference(&self.at(nudged), &here));
            let miss = difference(&point, &here);
            let (aa, ab, bb) = (dot(&a, &a), dot(&a, &b), if self.shape.dim() == 1 { 1.0 } else { dot(&b, &b) });
            let (along_a, along_b, scale) = (dot(&a, &miss), dot(&b, &miss), NUDGE / (aa * bb - ab * ab));
            if !scale.is_finite() {
                break;
            }
            let (ds, dt) = (scale * (bb * along_a - ab * along_b), scale * (aa * along_b - ab * along_a));
            local = self.clamped([s + ds, t + dt]);
            if (local[0] - s).abs() + (local[1] - t).abs() < 1e-8 {
                break;
            }
        }
        (local, distance(&point, &self.at(local)))
    }

    fn clamped(&self, local: Local) -> Local {
        if self.shape.is_tensor() {
            return local.map(|x| x.clamp(-1.0, 1.0));
        }
        let local = local.map(|x| x.max(0.0));
        local.map(|x| x / (local[0] + local[1]).max(1.0))
    }

    /// The share of the reference facet that a smaller one with these corners covers.
    pub fn share(&self, corners: &[Local]) -> f64 {
        measure(corners) / measure(&evenly_spaced(self.shape, 1))
    }
}

fn evenly_spaced(shape: Topology, degree: usize) -> Vec<Local> {
    let local = |x: &[f64]| [x[0], x.get(1).copied().unwrap_or(0.0)];
    cell::equispaced(shape, degree).chunks(shape.dim()).map(local).collect()
}

fn measure(corners: &[Local]) -> f64 {
    let area = |[a, b]: [Local; 2], [c, d]: [Local; 2]| {
        ((b[0] - a[0]) * (d[1] - c[1]) - (b[1] - a[1]) * (d[0] - c[0])).abs() / 2.0
    };
    match *corners {
        [a, b] => (b[0] - a[0]).abs(),
        [a, b, c] => area([a, b], [a, c]),
        [a, b, c, d] => area([a, d], [b, c]),
        _ => 0.0,
    }
}
