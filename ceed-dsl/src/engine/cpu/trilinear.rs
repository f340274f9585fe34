//! The gradient of a trilinear function, straight from the vertices of a hexahedron.
//!
//! Each derivative is constant along its own direction and linear along the others. So a point takes two multiply-adds,
//! and nothing is stored between the directions.

use crate::element::Tabulation;
use crate::simd::{Simd, Wide};

/// The points of a chunk, by the value there of the second vertex's function of each direction.
#[derive(Clone)]
pub(super) struct Grid {
    pub along: [Vec<f64>; 3],
    /// Those functions' derivative.
    pub slope: f64,
}

impl Grid {
    /// One for each of this many chunks, if the tabulation is that of a hexahedron of degree 1.
    pub fn of_chunks(tabulation: &Tabulation, chunks: usize) -> Option<Vec<Self>> {
        let values = tabulation.as_value_and_gradient()?.values;
        let nodes = &values[0].polynomials[0].nodes;
        if values.len() != 3 || nodes.len() != 2 || values.iter().any(|line| line.polynomials[0].nodes != *nodes) {
            return None;
        }
        let along = |direction: usize| Vec::from_iter(values[direction].entries.iter().copied().skip(1).step_by(2));
        let slope = (nodes[1] - nodes[0]).recip();
        let of_chunk = |planes: &[f64]| Self { along: [along(0), along(1), planes.to_vec()], slope };
        Some(along(2).chunks(values[2].num_points / chunks).map(of_chunk).collect())
    }

    pub fn num_points(&self) -> usize {
        self.along.iter().map(Vec::len).product()
    }
}

/// The coefficients of 1, x, y, xy, z, xz, yz and xyz, times the slope.
#[derive(Clone, Copy)]
pub(super) struct Trilinear<S: Simd>([Wide<S>; 8]);

/// Along a line in x: the first derivative, and the other two with their own slopes.
#[derive(Clone, Copy)]
pub(super) struct OnLine<S: Simd>(Wide<S>, [Wide<S>; 2], [Wide<S>; 2]);

impl<S: Simd> Trilinear<S> {
    /// # Safety
    /// There must be eight registers at `vertices`.
    #[inline(always)]
    pub unsafe fn new(simd: S, grid: &Grid, vertices: *const f64) -> Self {
        let mut c = [Wide::splat(simd, grid.slope); 8];
        for (vertex, value) in c.iter_mut().enumerate() {
            // SAFETY: the caller's promise.
            *value = *value * unsafe { Wide::read(simd, vertices, vertex) };
        }
        c = [c[0], c[1] - c[0], c[2], c[3] - c[2], c[4], c[5] - c[4], c[6], c[7] - c[6]];
        c = [c[0], c[1], c[2] - c[0], c[3] - c[1], c[4], c[5], c[6] - c[4], c[7] - c[5]];
        Self([c[0], c[1], c[2], c[3], c[4] - c[0], c[5] - c[1], c[6] - c[2], c[7] - c[3]])
    }

    #[inline(always)]
    pub fn on_line(&self, y: Wide<S>, z: Wide<S>) -> OnLine<S> {
        let c = &self.0;
        let (of_xy, of_xz) = (z.mul_add(c[7], c[3]), y.mul_add(c[7], c[5]));
        OnLine(y.mul_add(of_xy, z.mul_add(c[5], c[1])), [z.mul_add(c[6], c[2]), of_xy], [y.mul_add(c[6], c[4]), of_xz])
    }
}

impl<S: Simd> OnLine<S> {
    #[inline(always)]
    pub fn gradient(&self, x: Wide<S>) -> [Wide<S>; 3] {
        [self.0, x.mul_add(self.1[1], self.1[0]), x.mul_add(self.2[1], self.2[0])]
    }
}
