//! The most common geometry: the covariant map and the weights, within a cell. The questions that the general loop
//! asks at each point would be a third of its time.

use super::{Geometry, adjugate};
use crate::element::Map;
use crate::engine::cpu::trilinear::{Grid, Trilinear};
use crate::form::{Physics, Source};
use crate::simd::{Arch, Simd, Wide, with_simd};

/// Whether the frame at `place` is of that kind.
pub(in crate::engine::cpu) fn maps_only_gradients(physics: &Physics, place: usize) -> bool {
    let (frame, arguments) = (&physics.frames[place], &physics.arguments);
    let is_in_cell = frame.space_dim == frame.dim && frame.covector.is_none() && frame.hessian.is_none();
    (is_in_cell && place == 0 && physics.weight.is_some() && !frame.weight_is_volume)
        && arguments.iter().any(|argument| argument.map == Map::Covariant)
        && arguments
            .iter()
            .all(|it| it.map != Map::Contravariant && !matches!(it.source, Source::Normal | Source::Size))
}

/// The arrays of a [`Geometry`], at the next point.
struct Cursor {
    reference_weight: *const f64,
    covariant: *mut f64,
    inverse_det: *mut f64,
    weight: *mut f64,
    weight_over_det: *mut f64,
    point: usize,
}

impl Cursor {
    /// # Panics
    /// Unless all have `count` points.
    #[inline(always)]
    fn new<V: Simd, const D: usize>(out: &mut Geometry, weights: &[f64], count: usize) -> Self {
        let len = count * V::LANES;
        assert!(weights.len() == len && out.weight.len() == len && out.weight_over_det.len() == len);
        assert!(out.inverse_det.len() == len && out.covariant.len() == D * D * len);
        Self {
            reference_weight: weights.as_ptr(),
            covariant: out.covariant.as_mut_ptr(),
            inverse_det: out.inverse_det.as_mut_ptr(),
            weight: out.weight.as_mut_ptr(),
            weight_over_det: out.weight_over_det.as_mut_ptr(),
            point: 0,
        }
    }

    /// # Safety
    /// There must be a point left, and `V` and `D` be those of `new`.
    #[inline(always)]
    unsafe fn push<V: Simd, const D: usize>(&mut self, simd: V, jacobian: &[[Wide<V>; D]; D]) {
        let ((adjugate, det), point) = (adjugate(simd, jacobian), self.point);
        // SAFETY: the caller's promise.
        unsafe {
            for n in 0..D * D {
                adjugate[n % D][n / D].write(self.covariant, point * D * D + n);
            }
            let inverse_det = Wide::splat(simd, 1.0) / det;
            let weight = Wide::read(simd, self.reference_weight, point) * det.abs();
            weight.write(self.weight, point);
            inverse_det.write(self.inverse_det, point);
            (weight * inverse_det).write(self.weight_over_det, point);
        }
        self.point += 1;
    }
}

#[inline(always)]
pub(super) fn fill<V: Simd, const D: usize>(simd: V, out: &mut Geometry, jacobians: &[f64], weights: &[f64]) {
    let jacobians = jacobians.chunks_exact(D * D * V::LANES);
    let mut cursor = Cursor::new::<V, D>(out, weights, jacobians.len());
    for jacobian in jacobians {
        let mut j = [[Wide::splat(simd, 0.0); D]; D];
        for n in 0..D * D {
            j[n / D][n % D] = Wide::load(simd, jacobian, n);
        }
        // SAFETY: there is a point for each Jacobian.
        unsafe { cursor.push(simd, &j) };
    }
}

impl Geometry<'_> {
    /// `vertices` is `[batch][coordinate][vertex][lane]`, of hexahedra whose frame [maps only gradients](maps_only_gradients).
    pub fn fill_from_vertices(&mut self, arch: Arch, grid: &Grid, vertices: &[f64], weights: &[f64]) {
        with_simd!(arch, |simd| from_vertices(simd, self, grid, vertices, weights));
    }
}

#[inline(always)]
fn from_vertices<V: Simd>(simd: V, out: &mut Geometry, grid: &Grid, vertices: &[f64], weights: &[f64]) {
    let (batches, xs) = (vertices.chunks_exact(3 * 8 * V::LANES), &grid.along[0][..]);
    let mut cursor = Cursor::new::<V, 3>(out, weights, batches.len() * grid.num_points());
    for batch in batches {
        // SAFETY: the batch has eight registers for each coordinate, and there is a point for each of its grid's.
        unsafe {
            let (first, len) = (batch.as_ptr(), 8 * V::LANES);
            let a = Trilinear::new(simd, grid, first);
            let b = Trilinear::new(simd, grid, first.add(len));
            let c = Trilinear::new(simd, grid, first.add(2 * len));
            for &z in &grid.along[2] {
                for &y in &grid.along[1] {
                    let (y, z) = (Wide::splat(simd, y), Wide::splat(simd, z));
                    let (a, b, c) = (a.on_line(y, z), b.on_line(y, z), c.on_line(y, z));
                    for &x in xs {
                        let x = Wide::splat(simd, x);
                        cursor.push(simd, &[a.gradient(x), b.gradient(x), c.gradient(x)]);
                    }
                }
            }
        }
    }
}
