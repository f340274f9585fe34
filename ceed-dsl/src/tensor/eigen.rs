//! Eigenvalues and eigenvectors of symmetric matrices, and their derivatives. `eigen.hip` has the same for the GPU.
//!
//! The matrix is decomposed as plain numbers. What is left of it has the value zero and holds the tangents, so the
//! perturbation series in that *change* ends with its square if two derivatives are taken, and is then exact.

use std::cell::Cell;

use super::{Real, SMatrix, SVector, SymMatrix, tabulate};

/// Eigenvalues count as equal within this part of the largest. The error of that then meets the one of dividing by their gap.
pub(super) const SQRT_EPSILON: f64 = 1.0 / (1 << 26) as f64;

/// Jacobi's method takes about five, unless there is a NaN.
const MAX_SWEEPS: usize = 30;

/// The decomposition of a matrix of plain numbers.
#[derive(Clone, Copy)]
pub(crate) struct Eigen<const D: usize> {
    /// In ascending order.
    pub values: [f64; D],
    /// One in each row.
    pub vectors: SMatrix<D, D>,
}

impl<const D: usize> Eigen<D> {
    /// That of the matrix's values.
    #[inline(always)]
    pub(crate) fn of<S: Real>(matrix: &SymMatrix<D, S>) -> Self {
        let values = SMatrix::from_fn(|r, c| matrix[r][c].value());
        if const { S::GRADIENT_SLOTS != 0 && D <= 3 } { Self::remembered(values) } else { Self::new(values) }
    }

    /// A gradient asks for the same decomposition once for each direction, and the compiler cannot merge those loops.
    #[inline(never)]
    fn remembered(matrix: SMatrix<D, D>) -> Self {
        thread_local! {
            static LAST: Cell<(usize, SMatrix<3, 3>, Eigen<3>)> =
                const { Cell::new((0, SMatrix::ZERO, Eigen { values: [0.0; 3], vectors: SMatrix::ZERO })) };
        }
        let (size, known, mut eigen) = LAST.get();
        if size != D || (0..D).any(|r| (0..D).any(|c| known[r][c].to_bits() != matrix[r][c].to_bits())) {
            eigen = Self::new(matrix).resized();
            LAST.set((D, matrix.resized(), eigen));
        }
        eigen.resized()
    }

    #[inline(always)]
    fn resized<const N: usize>(self) -> Eigen<N> {
        Eigen {
            values: tabulate!(0.0; N, |i| if i < D { self.values[i] } else { 0.0 }),
            vectors: self.vectors.resized(),
        }
    }

    #[inline(never)]
    fn new(mut matrix: SMatrix<D, D>) -> Self {
        let mut vectors = SMatrix::IDENTITY;
        diagonalize(&mut matrix, &mut vectors);
        let mut values = tabulate!(0.0; D, |i| matrix[i][i]);
        for i in 0..D {
            for j in i + 1..D {
                if values[j] < values[i] {
                    values.swap(i, j);
                    // The sign keeps the vectors right-handed.
                    (vectors[i], vectors[j]) = (vectors[j], -vectors[i]);
                }
            }
        }
        Self { values, vectors }
    }

    /// The largest magnitude of an eigenvalue.
    pub(crate) fn scale(&self) -> f64 {
        self.values[0].abs().max(self.values[D - 1].abs())
    }

    /// The matrix's tangents in the basis of the eigenvectors.
    #[inline]
    pub(super) fn change<S: Real>(&self, matrix: &SymMatrix<D, S>) -> SymMatrix<D, S> {
        let mut change = matrix.transformed(&self.vectors);
        for r in 0..D {
            for c in 0..D {
                change.0[r][c] = change[r][c].with_value(0.0);
            }
        }
        change
    }

    /// For each eigenvalue, the first of those that equal it.
    fn groups(&self) -> [usize; D] {
        let mut groups = [0; D];
        for i in 1..D {
            let is_equal = self.values[i] - self.values[i - 1] <= SQRT_EPSILON * self.scale();
            groups[i] = if is_equal { groups[i - 1] } else { i };
        }
        groups
    }

    /// Takes those eigenvectors of equal eigenvalues that the matrix's eigenvectors tend to as it moves along `tangent`.
    #[inline(never)]
    fn align(&mut self, tangent: SymMatrix<D>, groups: [usize; D]) {
        let tangent = tangent.transformed(&self.vectors);
        let mut within = SMatrix::from_fn(|r, c| if groups[r] == groups[c] { tangent[r][c] } else { 0.0 });
        diagonalize(&mut within, &mut self.vectors);
    }
}

impl<const D: usize> SMatrix<D, D> {
    #[inline(always)]
    fn resized<const N: usize>(self) -> SMatrix<N, N> {
        SMatrix::from_fn(|r, c| if r < D && c < D { self[r][c] } else { 0.0 })
    }
}

/// Makes the matrix diagonal by Jacobi's rotations, and turns the rows of `vectors` with it.
///
/// No entry is squared, and each is judged by its own two diagonal entries, so neither scale nor grading matters.
fn diagonalize<const D: usize>(a: &mut SMatrix<D, D>, vectors: &mut SMatrix<D, D>) {
    for _ in 0..MAX_SWEEPS {
        let mut is_diagonal = true;
        for p in 0..D {
            for q in p + 1..D {
                let off = a[p][q];
                if off.abs() <= 0.5 * f64::EPSILON * a[p][p].abs().min(a[q][q].abs()) {
                    continue;
                }
                is_diagonal = false;
                let cot = 0.5 * (a[q][q] - a[p][p]) / off;
                let root = if cot.abs() * SQRT_EPSILON > 1.0 { cot.abs() } else { (cot * cot + 1.0).sqrt() };
                let tan = 1.0 / (cot + root.copysign(cot));
                let cos = 1.0 / (tan * tan + 1.0).sqrt();
                let sin = tan * cos;
                a[p][p] -= tan * off;
                a[q][q] += tan * off;
                (a[p][q], a[q][p]) = (0.0, 0.0);
                for k in 0..D {
                    if k != p && k != q {
                        (a[k][p], a[k][q]) = (cos * a[k][p] - sin * a[k][q], sin * a[k][p] + cos * a[k][q]);
                        (a[p][k], a[q][k]) = (a[k][p], a[k][q]);
                    }
                }
                (vectors[p], vectors[q]) = (vectors[p] * cos - vectors[q] * sin, vectors[p] * sin + vectors[q] * cos);
            }
        }
        if is_diagonal {
            break;
        }
    }
}

impl<const D: usize, S: Real> SymMatrix<D, S> {
    /// The slots in which any entry varies.
    #[inline(always)]
    pub(super) fn slots(&self) -> u32 {
        let mut slots = 0;
        for r in 0..D {
            for c in r..D {
                slots |= self[r][c].slots();
            }
        }
        slots
    }

    /// `by * self * byᵀ`
    #[inline]
    pub(super) fn transformed(&self, by: &SMatrix<D, D>) -> Self {
        let mut result = SMatrix::ZERO;
        for r in 0..D {
            let mut row = [S::ZERO; D];
            for c in 0..D {
                row[c] = self[c].weighted(&by[r]);
            }
            for c in r..D {
                result[r][c] = SVector(row).weighted(&by[c]);
            }
        }
        Self::from_upper(result)
    }

    /// The eigenvalues, and the eigenvectors as columns if they are `WANTED`. None if their derivatives cannot be taken.
    ///
    /// Equal eigenvalues have derivatives along one direction, but not along two at once. Symmetric functions of them do.
    /// The terms that divide by their gap vanish for eigenvectors that are aligned with the one direction.
    #[inline(never)]
    pub(crate) fn decomposed<const WANTED: bool>(&self) -> Option<(SVector<D, S>, SMatrix<D, D, S>)> {
        let (mut eigen, slots) = (Eigen::of(self), self.slots());
        let (groups, order) = (eigen.groups(), slots.count_ones());
        if order > 2 {
            return None;
        }
        if slots != 0 && (1..D).any(|i| groups[i] != i) {
            // Aligning costs an error as large as the gap, which a Jacobian can bear but a stress cannot.
            let first = slots.trailing_zeros() as usize;
            let can_align = S::GRADIENT_SLOTS >> first & 1 == 0;
            if order - u32::from(can_align) > u32::from(!WANTED) {
                return None;
            }
            if can_align {
                eigen.align(SymMatrix(SMatrix::from_fn(|r, c| self[r][c].tangent(first).value())), groups);
            }
        }
        let mut values = SVector(tabulate!(S::ZERO; D, |i| S::constant(eigen.values[i])));
        let mut vectors = SMatrix::<D, D, S>::ZERO;
        let change = if slots == 0 { Self(SMatrix::ZERO) } else { eigen.change(self) };
        for i in 0..D {
            let over_gap = |j: usize| S::constant(1.0 / (eigen.values[i] - eigen.values[j]));
            let apart = || (0..D).filter(|&j| slots != 0 && groups[j] != groups[i]);
            // The eigenvector's first change, and then the whole of it, in the basis of the eigenvectors.
            let mut first = SVector::<D, S>::ZERO;
            apart().for_each(|j| first[j] = change[i][j] * over_gap(j));
            let mut whole = first;
            whole[i] = S::ONE;
            values[i] = values[i] + change[i][i];
            if order == 2 {
                apart().for_each(|j| values[i] = values[i] + change[i][j] * first[j]);
            }
            if WANTED && order == 2 {
                apart()
                    .for_each(|j| whole[j] = first[j] + (change[j].dot(first) - change[i][i] * first[j]) * over_gap(j));
                whole[i] = S::ONE - first.norm_squared() * S::constant(0.5);
            }
            if WANTED {
                (0..D).for_each(|r| vectors[r][i] = whole.weighted(&eigen.vectors.transpose()[r]));
            }
        }
        Some((values, vectors))
    }
}

impl<const D: usize, S: Real> SVector<D, S> {
    /// The inner product with plain numbers.
    #[inline]
    pub(super) fn weighted(&self, weights: &SVector<D>) -> S {
        let mut sum = self[0] * S::constant(weights[0]);
        for i in 1..D {
            sum = sum + self[i] * S::constant(weights[i]);
        }
        sum
    }
}
