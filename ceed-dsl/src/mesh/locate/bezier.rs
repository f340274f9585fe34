//! A cell's map in Bézier form. The box of its control points holds the whole cell, as that of its nodes may not.

use std::array::from_fn;

use crate::Topology::{self, Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
use crate::cell::point::{add_multiple, difference};
use crate::cell::{self, CellNodes};
use crate::element::{AT_APEX, inverse};
use crate::error::Result;
use crate::mesh::bounds::Bounds;
use crate::mesh::evaluate::{contract, lagrange_nodes};
use crate::mesh::geometry::{Geometry, padded};

/// What the maps of one shape and degree have in common.
pub(super) struct Shape {
    pub topology: Topology,
    pub degree: usize,
    /// The reference coordinates of the nodes, and of their mean.
    pub nodes: Vec<[f64; 3]>,
    pub centre: [f64; 3],
    num_corners: usize,
    /// For each lower degree down to 1, the points of the degree above that make each of its own, `[point][corner]`.
    steps: Vec<Vec<usize>>,
    /// `[control point][node]`, in one direction if the cell is a tensor product.
    to_control: Vec<f64>,
}

impl Shape {
    pub fn new(topology: Topology, degree: usize) -> Result<Self> {
        let nodes: Vec<_> = lagrange_nodes(topology, degree)?.chunks(topology.dim()).map(padded).collect();
        let (corners, mut steps) = (cell::lattice(topology, 1), Vec::new());
        for lower in (1..degree).rev() {
            let (above, mut step) = (CellNodes::new(topology, lower + 1), Vec::new());
            for position in cell::lattice(topology, lower) {
                step.extend(corners.iter().map(|corner| above.number(from_fn(|k| position[k] + corner[k]))));
            }
            steps.push(step);
        }
        let (centre, num_corners) = (mean(&nodes), corners.len());
        let mut shape = Self { topology, degree, nodes, centre, num_corners, steps, to_control: Vec::new() };
        shape.to_control = match topology {
            Quad | Hex => Self::new(Line, degree)?.to_control,
            _ => inverse(shape.nodes.iter().map(|&node| shape.bernstein(node)).collect()).concat(),
        };
        Ok(shape)
    }

    /// The weight of each control point.
    fn bernstein(&self, point: [f64; 3]) -> Vec<f64> {
        let corners = &corner_functions(self.topology, point)[..self.num_corners];
        let mut weights: Vec<_> = corners.iter().map(|corner| corner[3]).collect();
        for step in self.steps.iter().rev() {
            let mut above = vec![0.0; step.iter().max().map_or(0, |last| last + 1)];
            for (places, weight) in step.chunks(self.num_corners).zip(weights) {
                places.iter().zip(corners).for_each(|(&place, corner)| above[place] += weight * corner[3]);
            }
            weights = above;
        }
        weights
    }
}

/// One cell at a time, with room to work in. Positions count from its first node, so that a cell far from the origin
/// loses no digits.
pub(super) struct Patch<'a> {
    pub shape: &'a Shape,
    pub origin: [f64; 3],
    pub nodes: Vec<[f64; 3]>,
    /// Empty at degree 1, where they are the nodes.
    control: Vec<[f64; 3]>,
    spare: Vec<[f64; 3]>,
}

impl<'a> Patch<'a> {
    pub fn new(shape: &'a Shape) -> Self {
        Self { shape, origin: [0.0; 3], nodes: Vec::new(), control: Vec::new(), spare: Vec::new() }
    }

    pub fn move_to(&mut self, geometry: &Geometry, block: usize, cell: usize) {
        geometry.gather(geometry.nodes.blocks[block].cell(cell), &mut self.nodes);
        self.origin = self.nodes[0];
        self.nodes.iter_mut().for_each(|node| *node = difference(node, &self.origin));
        let Shape { topology, degree, ref to_control, .. } = *self.shape;
        if degree == 1 {
            return;
        }
        let (passes, width) = if topology.is_tensor() { (topology.dim(), degree + 1) } else { (1, self.nodes.len()) };
        self.control.clone_from(&self.nodes);
        for _ in 0..passes {
            contract(to_control, width, &self.control, &mut self.spare);
            std::mem::swap(&mut self.control, &mut self.spare);
        }
    }

    /// The error that working in this cell may make in a position.
    pub fn noise(&self) -> f64 {
        let size = self.nodes.as_flattened().iter().fold(0.0, |size, x| if x.abs() > size { x.abs() } else { size });
        1e-14 * size * self.shape.degree.pow(2) as f64
    }

    /// How far outside a point may be and count as inside. Far from the origin, the last digits of the coordinates decide.
    pub fn rounding(&self) -> f64 {
        let far = self.origin.iter().fold(0.0, |far, x| x.abs().max(far));
        100.0 * self.noise() + 16.0 * f64::EPSILON * far
    }

    /// Around every point that counts as inside, in the mesh's coordinates.
    pub fn bounds(&self) -> Bounds {
        let control = if self.shape.degree == 1 { &self.nodes } else { &self.control };
        let (Bounds { low, high }, margin) = (Bounds::of(control.iter().copied()), 2.0 * self.rounding());
        Bounds {
            low: from_fn(|k| self.origin[k] + low[k] - margin),
            high: from_fn(|k| self.origin[k] + high[k] + margin),
        }
    }

    /// The derivatives along the reference axes, and then the position.
    ///
    /// It is de Casteljau's algorithm. The same step serves every shape, with its functions of degree 1 as weights.
    pub fn at(&mut self, point: [f64; 3]) -> [[f64; 3]; 4] {
        let Shape { topology, degree, num_corners, ref steps, .. } = *self.shape;
        let corners = &corner_functions(topology, point)[..num_corners];
        if degree > 1 {
            self.spare.clone_from(&self.control);
        }
        for step in steps {
            for (own, places) in step.chunks_exact(num_corners).enumerate() {
                let terms = places.iter().zip(corners);
                self.spare[own] =
                    terms.fold([0.0; 3], |sum, (&place, corner)| add_multiple(&sum, corner[3], &self.spare[place]));
            }
        }
        let mut sums = [[0.0; 3]; 4];
        for (corner, position) in corners.iter().zip(if degree == 1 { &self.nodes } else { &self.spare }) {
            sums = from_fn(|n| add_multiple(&sums[n], corner[n], position));
        }
        from_fn(|n| if n < 3 { sums[n].map(|x| degree as f64 * x) } else { sums[n] })
    }
}

pub(super) fn mean(points: &[[f64; 3]]) -> [f64; 3] {
    points.iter().fold([0.0; 3], |sum, point| add_multiple(&sum, 1.0 / points.len() as f64, point))
}

/// The gradient and then the value of each function of degree 1, in the order of the lattice.
#[inline]
fn corner_functions(topology: Topology, [x, y, z]: [f64; 3]) -> [[f64; 4]; 8] {
    let mut functions = [[0.0; 4]; 8];
    let (base, directions): (&[[f64; 4]], _) = match topology {
        Line | Quad | Hex => (&[[0.0, 0.0, 0.0, 1.0]], 0..topology.dim()),
        Triangle | Prism => {
            (&[[-1.0, -1.0, 0.0, 1.0 - x - y], [1.0, 0.0, 0.0, x], [0.0, 1.0, 0.0, y]], 2..topology.dim())
        }
        Tet => {
            (&[[-1.0, -1.0, -1.0, 1.0 - x - y - z], [1.0, 0.0, 0.0, x], [0.0, 1.0, 0.0, y], [0.0, 0.0, 1.0, z]], 0..0)
        }
        Pyramid => {
            let width = 1.0 - z;
            let [a, b] = if width.abs() < AT_APEX { [0.0; 2] } else { [x / width, y / width] };
            let of_base = |s: f64, t: f64| {
                let (along, across) = (1.0 + s * a, 1.0 + t * b);
                [s * across, t * along, s * t * a * b - 1.0, width * along * across].map(|x| x / 4.0)
            };
            (
                &[of_base(-1.0, -1.0), of_base(1.0, -1.0), of_base(-1.0, 1.0), of_base(1.0, 1.0), [0.0, 0.0, 1.0, z]],
                0..0,
            )
        }
    };
    functions[..base.len()].copy_from_slice(base);
    // Each further direction multiplies them by the two functions of a line.
    let mut len = base.len();
    for direction in directions {
        let along = [x, y, z][direction];
        for n in 0..len {
            let function = functions[n];
            for (place, sign) in [(n, -0.5), (n + len, 0.5)] {
                functions[place] = function.map(|x| x * (0.5 + sign * along));
                functions[place][direction] = sign * function[3];
            }
        }
        len *= 2;
    }
    functions
}
