//! Geometry at a chunk of points: the maps between reference and physical space.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll, and inline without fail")]

mod gradients;

pub(super) use gradients::maps_only_gradients;

use crate::element::Map;
use crate::form::Frame;
use crate::simd::{Arch, Simd, Wide, with_simd};

/// The reals at a point that [`Geometry`] needs, at most.
pub(super) const GEOMETRY_REALS: usize = 9 + 9 + 1 + 1 + 1 + 3 + 1 + 9;

/// Arrays over `[point][real][lane]`. Those that no argument needs are empty.
pub(super) struct Geometry<'a> {
    /// So many points in a row have one place in each array, but for the weights.
    pub points_per_jacobian: usize,
    /// The matrices of the two vector maps, `[space][reference]`.
    pub covariant: &'a mut [f64],
    pub contravariant: &'a mut [f64],
    pub inverse_det: &'a mut [f64],
    pub weight: &'a mut [f64],
    /// The weight over the determinant. If it is there, `covariant` is not yet divided by the determinant, which takes
    /// fewer multiplications on a vector. Nothing else is then needed, and each point has a square Jacobian.
    pub weight_over_det: &'a mut [f64],
    pub normal: &'a mut [f64],
    pub size: &'a mut [f64],
    /// Onto a facet, `[space][space]`.
    pub projection: &'a mut [f64],
}

impl Geometry<'_> {
    /// `covectors` is empty unless the points are on a facet.
    pub fn fill(&mut self, arch: Arch, frame: Frame, jacobians: &[f64], weights: &[f64], covectors: &[f64]) {
        let fill = match (frame.space_dim, frame.dim) {
            (1, _) => fill::<1, 1>,
            (2, 1) => fill::<2, 1>,
            (2, _) => fill::<2, 2>,
            (_, 1) => fill::<3, 1>,
            (_, 2) => fill::<3, 2>,
            _ => fill::<3, 3>,
        };
        fill(arch, self, jacobians, weights, covectors, frame.weight_is_volume);
        if covectors.is_empty() && !self.size.is_empty() {
            let root = [std::convert::identity, f64::sqrt, f64::cbrt][frame.dim - 1];
            self.size.iter_mut().for_each(|det| *det = root(frame.measure * det.abs()));
        }
    }

    /// The factors at each point that go with the matrix of `map`, to physical space and back. The first may be empty.
    pub fn factors(&self, map: Map) -> [&[f64]; 2] {
        match map {
            Map::Covariant if !self.weight_over_det.is_empty() => [self.inverse_det, self.weight_over_det],
            _ => [&[], self.weight],
        }
    }

    /// The matrix of `map` at each point, with its rows and columns.
    pub fn matrix(&self, frame: Frame, map: Map) -> Option<(&[f64], usize, usize)> {
        match map {
            Map::Identity => None,
            Map::Covariant => Some((self.covariant, frame.space_dim, frame.dim)),
            Map::Contravariant => Some((self.contravariant, frame.space_dim, frame.dim)),
            Map::Density => Some((self.inverse_det, 1, 1)),
        }
    }
}

fn fill<const S: usize, const D: usize>(
    arch: Arch,
    out: &mut Geometry,
    jacobians: &[f64],
    weights: &[f64],
    covectors: &[f64],
    are_volumes: bool,
) {
    match covectors {
        [] if S == D && !out.weight_over_det.is_empty() => {
            with_simd!(arch, |simd| gradients::fill::<_, D>(simd, out, jacobians, weights))
        }
        [] => with_simd!(arch, |simd| fill_points::<_, S, D, false>(simd, out, jacobians, weights, &[], are_volumes)),
        _ => with_simd!(arch, |simd| fill_points::<_, S, D, true>(simd, out, jacobians, weights, covectors, false)),
    }
}

#[inline(always)]
fn fill_points<V: Simd, const S: usize, const D: usize, const IS_ON_FACET: bool>(
    simd: V,
    out: &mut Geometry,
    jacobians: &[f64],
    weights: &[f64],
    covectors: &[f64],
    are_volumes: bool,
) {
    let zero = Wide::splat(simd, 0.0);
    let (len, shared) = (S * D * V::LANES, out.points_per_jacobian);
    // The points of a chunk lie on one facet.
    let mut covector = [zero; D];
    for k in 0..if IS_ON_FACET { D } else { 0 } {
        covector[k] = Wide::load(simd, covectors, k);
    }
    for (point, jacobian) in jacobians.chunks_exact(len).enumerate() {
        let mut j = [[zero; D]; S];
        for n in 0..S * D {
            j[n / D][n % D] = Wide::load(simd, jacobian, n);
        }
        // J itself where it is square, and otherwise the metric JᵀJ.
        let mut square = [[zero; D]; D];
        for n in 0..D * D {
            let (k, l) = (n / D, n % D);
            for a in 0..S {
                square[k][l] = if S == D { j[k][l] } else { j[a][k].mul_add(j[a][l], square[k][l]) };
            }
        }
        let (adjugate, square_det) = adjugate(simd, &square);
        let det = if S == D { square_det } else { square_det.sqrt() };
        let inverse_det = if IS_ON_FACET {
            // Not yet divided by the determinant of `square`, this is the covector in physical space.
            let (mut lifted, mut outward) = ([zero; D], [zero; S]);
            for n in 0..D * D {
                let (k, l) = (n / D, n % D);
                lifted[l] = adjugate[k][l].mul_add(covector[k], lifted[l]);
            }
            for n in 0..S * D {
                let (a, l) = (n / D, n % D);
                outward[a] = if S == D { lifted[a % D] } else { j[a][l].mul_add(lifted[l], outward[a]) };
            }
            fill_on_facet::<_, S, D>(simd, out, point, outward, det, Wide::load(simd, weights, point))
        } else {
            for n in (point * shared..).take(if out.weight.is_empty() { 0 } else { shared }) {
                let weight = Wide::load(simd, weights, n);
                if are_volumes { weight } else { weight * det.abs() }.store(out.weight, n);
            }
            if !out.size.is_empty() {
                det.store(out.size, point);
            }
            if out.inverse_det.is_empty() {
                continue;
            }
            Wide::splat(simd, 1.0) / det
        };
        inverse_det.store(out.inverse_det, point);
        if !out.covariant.is_empty() {
            let covariant = &mut out.covariant[point * len..][..len];
            for n in 0..S * D {
                let (a, k) = (n / D, n % D);
                let mut entry = zero;
                for l in 0..D {
                    entry =
                        if S == D { adjugate[k][a % D] } else { adjugate[k][l].mul_add(j[a][l] * inverse_det, entry) };
                }
                (entry * inverse_det).store(covariant, n);
            }
        }
        if !out.contravariant.is_empty() {
            for n in 0..S * D {
                (j[n / D][n % D] * inverse_det).store(out.contravariant, point * S * D + n);
            }
        }
        if !IS_ON_FACET && D + 1 == S && !out.normal.is_empty() {
            for a in 0..S {
                let (b, c) = ((a + 1) % S, (a + 2) % S);
                let normal = match (S, a) {
                    (2, 0) => j[b][0],
                    (2, _) => -j[b][0],
                    _ => j[b][0] * j[c][D - 1] - j[c][0] * j[b][D - 1],
                };
                (normal * inverse_det).store(out.normal, point * S + a);
            }
        }
    }
}

/// Fills in what a point has from its facet, and returns one over `det`.
#[inline(always)]
fn fill_on_facet<V: Simd, const S: usize, const D: usize>(
    simd: V,
    out: &mut Geometry,
    point: usize,
    outward: [Wide<V>; S],
    det: Wide<V>,
    weight: Wide<V>,
) -> Wide<V> {
    let mut square = outward[0] * outward[0];
    for a in 1..S {
        square = outward[a].mul_add(outward[a], square);
    }
    // Divisions set the pace here, so one serves for both the length and the determinant.
    let length = square.sqrt();
    let inverse_product = Wide::splat(simd, 1.0) / (det * length);
    let (inverse_det, inverse_length) = (inverse_product * length, inverse_product * det);
    if !out.weight.is_empty() {
        if S == D { weight * length } else { weight * length * inverse_det }.store(out.weight, point);
    }
    if !out.size.is_empty() {
        (if S == D { det.abs() } else { det * det } * inverse_length).store(out.size, point);
    }
    let scale = inverse_product * det.abs();
    if !out.normal.is_empty() {
        for a in 0..S {
            (outward[a] * scale).store(out.normal, point * S + a);
        }
    }
    if !out.projection.is_empty() {
        for n in 0..S * S {
            let (a, b) = (n / S, n % S);
            let entry = Wide::splat(simd, f64::from(a == b)) - (outward[a] * scale) * (outward[b] * scale);
            entry.store(out.projection, point * S * S + n);
        }
    }
    inverse_det
}

/// The adjugate and the determinant.
#[inline(always)]
fn adjugate<V: Simd, const D: usize>(simd: V, m: &[[Wide<V>; D]; D]) -> ([[Wide<V>; D]; D], Wide<V>) {
    let mut out = [[Wide::splat(simd, 1.0); D]; D];
    // The compiler does not unroll a loop over all nine, whose indices would then cost more than the entries.
    macro_rules! entries {
        ($($n:literal)*) => {$(
            let (r, c) = ($n / D % D, $n % D);
            let (r1, r2, c1, c2) = ((r + 1) % D, (r + 2) % D, (c + 1) % D, (c + 2) % D);
            match D {
                1 => {}
                2 => out[r][c] = if r == c { m[r1][c1] } else { -m[r][c] },
                _ => out[r][c] = m[c1][r1].mul_add(m[c2][r2], -(m[c1][r2] * m[c2][r1])),
            }
        )*};
    }
    entries!(0 1 2 3 4 5 6 7 8);
    let mut det = m[0][0] * out[0][0];
    for k in 1..D {
        det = m[0][k].mul_add(out[k][0], det);
    }
    (out, det)
}
