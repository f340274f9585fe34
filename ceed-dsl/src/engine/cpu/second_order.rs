//! The gradient of a vector that the geometry maps, at a chunk of points. That of a gradient is a Hessian.
//!
//! Let `K` be the matrix of the covariant map, `A` that of the vector's own map, and `Γᵐₖₗ = Σₐ Kₐₘ ∂ₖ∂ₗxₐ` the
//! Christoffel symbols of the cell. The gradient of `A v` is `A T Kᵀ`, where
//!
//! - `Tₖₗ = ∂ₗvₖ - Σₘ Γᵐₖₗ vₘ` for a covariant vector, and
//! - `Tₖₗ = ∂ₗvₖ + Σₘ (Γᵏₗₘ vₘ - Γᵐₘₗ vₖ)` for a contravariant one, whose last term is from the determinant.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll, and inline without fail")]

use super::frame::Geometry;
use crate::element::Map;
use crate::form::{Differentiated, Frame, Slot};
use crate::simd::{Arch, Simd, Wide, with_simd};

/// The map of one argument. All arrays are `[point][real][lane]`.
pub(super) struct SecondOrder<'a> {
    pub frame: Frame,
    pub geometry: &'a Geometry<'a>,
    /// The second derivatives of the coordinates.
    pub hessians: &'a [f64],
    /// That of the vector.
    pub map: Map,
    /// The derivatives in reference space.
    pub slot: Slot,
    pub vector: Differentiated,
}

enum Way<'a> {
    ToPhysical {
        derivatives: &'a [f64],
        vectors: &'a [f64],
        argument: &'a mut [f64],
    },
    /// The argument comes with the registers from one point to the next.
    ToReference {
        argument: (&'a [f64], usize),
        weights: &'a [f64],
        writes: &'a mut [f64],
    },
}

impl SecondOrder<'_> {
    /// Fills the `argument` from the `derivatives` and the `vectors` in reference space.
    pub fn read(&self, arch: Arch, derivatives: &[f64], vectors: &[f64], argument: &mut [f64]) {
        self.run(arch, Way::ToPhysical { derivatives, vectors, argument });
    }

    /// The transpose, with the weights. It adds to what another argument has written for the vectors.
    pub fn write(&self, arch: Arch, argument: (&[f64], usize), weights: &[f64], writes: &mut [f64]) {
        self.run(arch, Way::ToReference { argument, weights, writes });
    }

    fn run(&self, arch: Arch, way: Way) {
        let run = match (self.frame.space_dim, self.frame.dim) {
            (1, _) => run::<1, 1>,
            (2, 1) => run::<2, 1>,
            (2, _) => run::<2, 2>,
            (_, 1) => run::<3, 1>,
            (_, 2) => run::<3, 2>,
            _ => run::<3, 3>,
        };
        run(arch, self, way);
    }

    /// The place of an entry among those of an `n` by `n` matrix.
    #[inline(always)]
    fn place(&self, n: usize, r: usize, c: usize) -> usize {
        if self.vector.is_symmetric { voigt(n, r, c) } else { r * n + c }
    }
}

#[inline(always)]
fn voigt(n: usize, r: usize, c: usize) -> usize {
    if r == c { r } else { n * (n + 1) / 2 - r - c }
}

fn run<const S: usize, const D: usize>(arch: Arch, job: &SecondOrder, way: Way) {
    with_simd!(arch, |simd| run_points::<_, S, D>(simd, job, way));
}

#[inline(always)]
fn run_points<V: Simd, const S: usize, const D: usize>(simd: V, job: &SecondOrder, mut way: Way) {
    let (zero, count) = (Wide::splat(simd, 0.0), job.geometry.covariant.len() / (S * D * V::LANES));
    let (num_comp, width) = (job.slot.len / job.slot.num_entries, job.slot.num_entries);
    let len = if job.vector.is_symmetric { S * (S + 1) / 2 } else { S * S };
    for point in 0..count {
        let maps = AtPoint::<V, S, D>::new(simd, job, point);
        for comp in 0..num_comp {
            match &mut way {
                Way::ToPhysical { derivatives, vectors, argument } => {
                    let (row, mut reference) = (point * num_comp + comp, [[zero; D]; D]);
                    for n in 0..D * D {
                        let (k, l) = (n / D, n % D);
                        reference[k][l] = Wide::load(simd, derivatives, row * width + job.place(D, k, l));
                        for m in 0..D {
                            let vector = Wide::load(simd, vectors, row * D + m);
                            reference[k][l] = maps.connection[k][l][m].mul_add(vector, reference[k][l]);
                        }
                    }
                    let physical = product(zero, &maps.own, &reference, &maps.covariant);
                    for n in 0..S * S {
                        physical[n / S][n % S].store(argument, row * len + job.place(S, n / S, n % S));
                    }
                }
                Way::ToReference { argument: (argument, stride), weights, writes } => {
                    let (weight, mut physical) = (Wide::load(simd, weights, point), [[zero; S]; S]);
                    for n in 0..S * S {
                        let place = point * *stride + comp * len + job.place(S, n / S, n % S);
                        physical[n / S][n % S] = weight * Wide::load(simd, argument, place);
                    }
                    let (own, covariant) = (transposed(zero, &maps.own), transposed(zero, &maps.covariant));
                    let reference = product(zero, &own, &physical, &covariant);
                    let first = point * writes.len() / (count * V::LANES);
                    for n in 0..D * D {
                        let (k, l) = (n / D, n % D);
                        let is_twice = job.vector.is_symmetric && k != l;
                        let entry = if is_twice { reference[k][l] + reference[l][k] } else { reference[k][l] };
                        entry.store(writes, first + job.slot.first_real + comp * width + job.place(D, k, l));
                    }
                    for m in 0..D {
                        let place = first + job.vector.first_real + comp * D + m;
                        let mut sum = if job.vector.is_shared { Wide::load(simd, writes, place) } else { zero };
                        for n in 0..D * D {
                            sum = maps.connection[n / D][n % D][m].mul_add(reference[n / D][n % D], sum);
                        }
                        sum.store(writes, place);
                    }
                }
            }
        }
    }
}

type Matrix<V, const R: usize, const C: usize> = [[Wide<V>; C]; R];

struct AtPoint<V: Simd, const S: usize, const D: usize> {
    own: Matrix<V, S, D>,
    covariant: Matrix<V, S, D>,
    /// `[k][l][m]`: what component `m` of the vector adds to the derivative of component `k` along `l`.
    connection: [Matrix<V, D, D>; D],
}

impl<V: Simd, const S: usize, const D: usize> AtPoint<V, S, D> {
    #[inline(always)]
    fn new(simd: V, job: &SecondOrder, point: usize) -> Self {
        let (zero, is_covariant) = (Wide::splat(simd, 0.0), job.map == Map::Covariant);
        let matrices = if is_covariant { &job.geometry.covariant } else { &job.geometry.contravariant };
        let (mut own, mut covariant) = ([[zero; D]; S], [[zero; D]; S]);
        for n in 0..S * D {
            own[n / D][n % D] = Wide::load(simd, matrices, point * S * D + n);
            covariant[n / D][n % D] = Wide::load(simd, job.geometry.covariant, point * S * D + n);
        }
        let (mut christoffel, mut connection) = ([[[zero; D]; D]; D], [[[zero; D]; D]; D]);
        for n in 0..D * D {
            let (k, l) = (n / D, n % D);
            for a in 0..S {
                let second = Wide::load(simd, job.hessians, (point * S + a) * (D * (D + 1) / 2) + voigt(D, k, l));
                for m in 0..D {
                    christoffel[m][k][l] = covariant[a][m].mul_add(second, christoffel[m][k][l]);
                }
            }
        }
        for n in 0..D * D {
            let (k, l) = (n / D, n % D);
            for m in 0..D {
                connection[k][l][m] = if is_covariant { -christoffel[m][k][l] } else { christoffel[k][l][m] };
            }
            for m in 0..if is_covariant { 0 } else { D } {
                connection[k][l][k] = connection[k][l][k] - christoffel[m][m][l];
            }
        }
        Self { own, covariant, connection }
    }
}

/// `left middle rightᵀ`
#[inline(always)]
fn product<V: Simd, const R: usize, const C: usize>(
    zero: Wide<V>,
    left: &Matrix<V, R, C>,
    middle: &Matrix<V, C, C>,
    right: &Matrix<V, R, C>,
) -> Matrix<V, R, R> {
    let mut result = [[zero; R]; R];
    for a in 0..R {
        for l in 0..C {
            let mut sum = zero;
            for k in 0..C {
                sum = left[a][k].mul_add(middle[k][l], sum);
            }
            for b in 0..R {
                result[a][b] = right[b][l].mul_add(sum, result[a][b]);
            }
        }
    }
    result
}

#[inline(always)]
fn transposed<V: Simd, const R: usize, const C: usize>(zero: Wide<V>, matrix: &Matrix<V, R, C>) -> Matrix<V, C, R> {
    let mut result = [[zero; R]; C];
    for n in 0..R * C {
        result[n % C][n / C] = matrix[n / C][n % C];
    }
    result
}
