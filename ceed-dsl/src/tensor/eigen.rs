//! Eigenvalues and eigenvectors of symmetric matrices, and their derivatives. `eigen.hip` has the same for the GPU.
//!
//! The matrix is decomposed as plain numbers. What is left of it has the value zero and holds the tangents, so the
//! perturbation series in that *change* ends with its square if two derivatives are taken, and is then exact.

use std::cell::Cell;

use super::{Dual, Real, SMatrix, SVector, SymMatrix, each, sum, tabulate};

/// Eigenvalues count as equal within this part of the largest. The error of that then meets the one of dividing by their gap.
pub(super) const SQRT_EPSILON: f64 = 1.0 / (1 << 26) as f64;

/// Jacobi's method takes about five, unless there is a NaN.
const MAX_SWEEPS: usize = 30;

/// A scalar over which `each!` writes its steps out.
type Unrolled = Dual<f64, true>;

/// The decomposition of a matrix of plain numbers.
#[derive(Clone, Copy)]
pub(crate) struct Eigen<const D: usize> {
    /// In ascending order.
    pub values: [f64; D],
    /// One in each row.
    pub vectors: SMatrix<D, D>,
}

/// The last decomposition of a gradient's runs, after the matrix and the tangent that it was made from.
///
/// Each run asks for the same one, and the compiler cannot merge their iterations. But it sees that the runs find their
/// own matrix here, and so merges all that they compute from the eigenvalues too.
#[derive(Default)]
pub(crate) struct LastEigen(Cell<(usize, [SMatrix<3, 3>; 2], SVector<3>, SMatrix<3, 3>)>);

impl<const D: usize> Eigen<D> {
    /// That of the matrix's values. Equal eigenvalues are [aligned](Self::align) with its tangent in the slot.
    #[inline(always)]
    pub(crate) fn of<S: Real>(matrix: &SymMatrix<D, S>, slot: Option<usize>, last: Option<&LastEigen>) -> Self {
        let (mut values, mut tangent) = (SMatrix::<D, D>::ZERO, SMatrix::<D, D>::ZERO);
        each!(D, |r| each!(D, |c| values[r][c] = matrix[r][c].value()));
        if let Some(slot) = slot {
            each!(D, |r| each!(D, |c| tangent[r][c] = matrix[r][c].tangent(slot).value()));
        }
        let (Some(LastEigen(last)), true) = (last, D <= 3) else {
            return Self::aligned(values, tangent);
        };
        let ((size, known, known_values, vectors), asked) = (last.get(), [values.resized(), tangent.resized()]);
        let mut is_known = size == D;
        each!(D, |r| each!(D, |c| is_known &= known[0][r][c].to_bits() == values[r][c].to_bits()));
        each!(D, |r| each!(D, |c| is_known &= known[1][r][c].to_bits() == tangent[r][c].to_bits()));
        let eigen =
            if is_known { Eigen { values: known_values.0, vectors } } else { Self::aligned(values, tangent).resized() };
        last.set((D, asked, SVector(eigen.values), eigen.vectors));
        eigen.resized()
    }

    #[inline(never)]
    fn aligned(matrix: SMatrix<D, D>, tangent: SMatrix<D, D>) -> Self {
        let mut eigen = Self::new(matrix);
        if eigen.is_repeated() {
            eigen.align(SymMatrix(tangent));
        }
        eigen
    }

    #[inline(always)]
    fn resized<const N: usize>(self) -> Eigen<N> {
        let mut values = [0.0; N];
        each!(over Unrolled: N, |i| values[i] = if i < D { self.values[i] } else { 0.0 });
        Eigen { values, vectors: self.vectors.resized() }
    }

    pub(super) fn new(mut matrix: SMatrix<D, D>) -> Self {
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
    #[inline(always)]
    pub(crate) fn scale(&self) -> f64 {
        self.values[0].abs().max(self.values[D - 1].abs())
    }

    /// The matrix's tangents in the basis of the eigenvectors.
    #[inline(always)]
    pub(super) fn change<S: Real>(&self, matrix: &SymMatrix<D, S>) -> SymMatrix<D, S> {
        let mut change = matrix.transformed(&self.vectors);
        each!(D, |r| each!(D, |c| change.0[r][c] = change[r][c].with_value(0.0)));
        change
    }

    /// For each eigenvalue, the first of those that equal it.
    #[inline(always)]
    fn groups(&self) -> [usize; D] {
        let mut groups = [0; D];
        each!(over Unrolled: D, |i| if i > 0 {
            let is_equal = self.values[i] - self.values[i - 1] <= SQRT_EPSILON * self.scale();
            groups[i] = if is_equal { groups[i - 1] } else { i };
        });
        groups
    }

    #[inline(always)]
    fn is_repeated(&self) -> bool {
        let (groups, mut is_repeated) = (self.groups(), false);
        each!(over Unrolled: D, |i| is_repeated |= groups[i] != i);
        is_repeated
    }

    /// Takes those eigenvectors of equal eigenvalues that the matrix's eigenvectors tend to as it moves along `tangent`.
    fn align(&mut self, tangent: SymMatrix<D>) {
        let (tangent, groups) = (tangent.transformed(&self.vectors), self.groups());
        let mut within = SMatrix::from_fn(|r, c| if groups[r] == groups[c] { tangent[r][c] } else { 0.0 });
        diagonalize(&mut within, &mut self.vectors);
    }
}

impl<const D: usize> SMatrix<D, D> {
    #[inline(always)]
    fn resized<const N: usize>(self) -> SMatrix<N, N> {
        let mut resized = SMatrix::ZERO;
        each!(over Unrolled: N, |r| each!(over Unrolled: N, |c| if r < D && c < D {
            resized[r][c] = self[r][c];
        }));
        resized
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
        each!(D, |r| each!(D, |c| slots |= self[r][c].slots()));
        slots
    }

    /// `by * self * byᵀ`
    #[inline(always)]
    pub(super) fn transformed(&self, by: &SMatrix<D, D>) -> Self {
        let mut result = SMatrix::ZERO;
        each!(D, |r| {
            let mut row = SVector::ZERO;
            each!(D, |c| row[c] = self[c].weighted(&by[r]));
            each!(D, |c| if c >= r {
                result[r][c] = row.weighted(&by[c]);
            });
        });
        Self::from_upper(result)
    }

    /// The eigenvalues and, if they are `WANTED`, the eigenvectors as columns; and whether they have their derivatives.
    ///
    /// Equal eigenvalues have derivatives along one direction, but not along two at once. Symmetric functions of them do.
    /// The terms that divide by their gap vanish for eigenvectors that are aligned with the one direction.
    #[inline(always)]
    pub(crate) fn decomposed<const WANTED: bool>(
        &self,
        last: Option<&LastEigen>,
    ) -> ((SVector<D, S>, SMatrix<D, D, S>), bool) {
        let slots = self.slots();
        // Aligning costs an error as large as the gap, which a Jacobian can bear but a stress cannot.
        let (order, can_align) = (slots.count_ones(), slots & slots.wrapping_neg() & !S::GRADIENT_SLOTS != 0);
        let eigen = Eigen::of(self, can_align.then_some(slots.trailing_zeros() as usize), last);
        let has_derivatives =
            (order <= 2) & (!eigen.is_repeated() | (order - u32::from(can_align) <= u32::from(!WANTED)));

        let (groups, change, turn) = (eigen.groups(), eigen.change(self), eigen.vectors.transpose());
        let (mut values, mut vectors) = (SVector::<D, S>::ZERO, SMatrix::<D, D, S>::ZERO);
        each!(D, |i| {
            // The eigenvector's first change, and then the whole of it, in the basis of the eigenvectors.
            let (mut over_gap, mut first) = ([0.0; D], SVector::<D, S>::ZERO);
            each!(D, |j| if j != i && slots != 0 {
                over_gap[j] = (1.0 / (eigen.values[i] - eigen.values[j])).zero_if(groups[j] == groups[i]);
                first[j] = (change[i][j] * S::constant(over_gap[j])).with_value(0.0);
            });
            let (mut value, mut whole) = (change[i][i], first);
            whole[i] = S::ONE;
            each!(D, |j| if j != i && order == 2 {
                value = value + change[i][j] * first[j];
                if WANTED {
                    whole[j] = first[j] + (change[j].dot(first) - change[i][i] * first[j]) * S::constant(over_gap[j]);
                    whole[i] = whole[i] - first[j] * first[j] * S::constant(0.5);
                }
            });
            values[i] = value.with_value(eigen.values[i]);
            each!(D, |r| if WANTED {
                vectors[r][i] = whole.weighted(&turn[r]).with_value(turn[r][i]);
            });
        });
        ((values, vectors), has_derivatives)
    }
}

impl<const D: usize, S: Real> SVector<D, S> {
    /// The inner product with plain numbers.
    #[inline(always)]
    pub(super) fn weighted(&self, weights: &SVector<D>) -> S {
        sum!(D, |i| self[i] * S::constant(weights[i]))
    }
}
