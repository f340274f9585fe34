//! The small matrices of a Rayleigh-Ritz step, on the host.

use std::ops::{Index, IndexMut};

/// Jacobi's method converges quadratically, and takes about ten.
const MAX_SWEEPS: usize = 50;

#[derive(Clone, Default)]
pub(super) struct Dense {
    pub rows: usize,
    pub columns: usize,
    /// `[column][row]`
    pub entries: Vec<f64>,
}

impl Index<(usize, usize)> for Dense {
    type Output = f64;

    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.entries[column * self.rows + row]
    }
}

impl IndexMut<(usize, usize)> for Dense {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut f64 {
        &mut self.entries[column * self.rows + row]
    }
}

impl Dense {
    pub fn from_fn(rows: usize, columns: usize, entry: &dyn Fn(usize, usize) -> f64) -> Self {
        Self { rows, columns, entries: (0..rows * columns).map(|n| entry(n % rows, n / rows)).collect() }
    }

    pub fn identity(size: usize) -> Self {
        Self::from_fn(size, size, &|row, column| f64::from(row == column))
    }

    pub fn column(&self, column: usize) -> &[f64] {
        &self.entries[column * self.rows..][..self.rows]
    }

    pub fn transposed(&self) -> Self {
        Self::from_fn(self.columns, self.rows, &|row, column| self[(column, row)])
    }

    /// `selfᵀ other`
    pub fn transposed_times(&self, other: &Self) -> Self {
        Self::from_fn(self.columns, other.columns, &|row, column| dot(self.column(row), other.column(column)))
    }

    pub fn times(&self, other: &Self) -> Self {
        self.transposed().transposed_times(other)
    }

    /// The upper triangle `Z` with `Zᵀ self Z = I`. None unless the matrix is positive definite.
    pub fn inverse_cholesky_factor(&self) -> Option<Self> {
        let (mut factor, mut applied) = (Self::identity(self.rows), self.clone());
        for column in 0..self.columns {
            for earlier in 0..column {
                let share = dot(applied.column(earlier), factor.column(column));
                factor.subtract(share, earlier, column);
                applied.subtract(share, earlier, column);
            }
            let square = Some(dot(applied.column(column), factor.column(column))).filter(|&square| square > 0.0)?;
            factor.divide(column, square.sqrt());
            applied.divide(column, square.sqrt());
        }
        Some(factor)
    }

    /// An orthonormal basis of the columns' span, without those that rounding cannot tell from the earlier ones.
    pub fn orthonormalised(mut self) -> Self {
        let (rows, mut kept) = (self.rows, 0);
        for column in 0..self.columns {
            self.entries.copy_within(column * rows..(column + 1) * rows, kept * rows);
            let before = dot(self.column(kept), self.column(kept));
            for earlier in (0..kept).chain(0..kept) {
                self.subtract(dot(self.column(earlier), self.column(kept)), earlier, kept);
            }
            let square = dot(self.column(kept), self.column(kept));
            if square > 1e-24 * before + 1e-200 {
                self.divide(kept, square.sqrt());
                kept += 1;
            }
        }
        self.entries.truncate(kept * rows);
        Self { columns: kept, ..self }
    }

    /// The eigenvalues of a symmetric matrix, ascending, and its eigenvectors. Jacobi's rotations find small
    /// eigenvalues accurately beside large ones.
    pub fn eigenpairs(&self) -> (Vec<f64>, Self) {
        let size = self.rows;
        let mut matrix = Self::from_fn(size, size, &|row, column| 0.5 * (self[(row, column)] + self[(column, row)]));
        let mut vectors = Self::identity(size);
        for _ in 0..MAX_SWEEPS {
            let mut is_diagonal = true;
            for (i, j) in (0..size).flat_map(|i| (i + 1..size).map(move |j| (i, j))) {
                let (ii, jj, ij) = (matrix[(i, i)], matrix[(j, j)], matrix[(i, j)]);
                if ij.abs() <= 0.1 * f64::EPSILON * ii.abs().sqrt() * jj.abs().sqrt() {
                    continue;
                }
                is_diagonal = false;
                let cotangent = (jj - ii) / (2.0 * ij);
                let tangent = cotangent.signum() / (cotangent.abs() + cotangent.hypot(1.0));
                matrix.rotate(i, j, tangent);
                vectors.rotate(i, j, tangent);
                for k in 0..size {
                    (matrix[(i, k)], matrix[(j, k)]) = (matrix[(k, i)], matrix[(k, j)]);
                }
                (matrix[(i, i)], matrix[(j, j)]) = (ii - tangent * ij, jj + tangent * ij);
                (matrix[(i, j)], matrix[(j, i)]) = (0.0, 0.0);
            }
            if is_diagonal {
                break;
            }
        }
        let mut order: Vec<_> = (0..size).collect();
        for place in 0..size {
            let least = (place..size).min_by(|&a, &b| {
                let (a, b) = (order[a], order[b]);
                matrix[(a, a)].total_cmp(&matrix[(b, b)])
            });
            order.swap(place, least.unwrap_or(place));
        }
        let values = order.iter().map(|&n| matrix[(n, n)]).collect();
        (values, Self::from_fn(size, size, &|row, column| vectors[(row, order[column])]))
    }

    /// Column `earlier` and the later one.
    fn pair(&mut self, earlier: usize, later: usize) -> impl Iterator<Item = (&mut f64, &mut f64)> {
        let (front, back) = self.entries.split_at_mut(later * self.rows);
        front[earlier * self.rows..][..self.rows].iter_mut().zip(back)
    }

    fn subtract(&mut self, share: f64, earlier: usize, later: usize) {
        self.pair(earlier, later).for_each(|(from, to)| *to -= share * *from);
    }

    fn rotate(&mut self, earlier: usize, later: usize, tangent: f64) {
        let cosine = 1.0 / tangent.hypot(1.0);
        self.pair(earlier, later)
            .for_each(|(a, b)| (*a, *b) = (cosine * (*a - tangent * *b), cosine * (*b + tangent * *a)));
    }

    fn divide(&mut self, column: usize, divisor: f64) {
        self.entries[column * self.rows..][..self.rows].iter_mut().for_each(|entry| *entry /= divisor);
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
