//! Determinants, inverses and solves: by cofactors up to 3 by 3, and by elimination above.

use super::{Real, SMatrix, SVector, sum, tabulate};

/// Up to 3 by 3. Over dual numbers a loop is too long for the compiler to unroll, and then the whole function stays out
/// of SIMD.
macro_rules! for_each_entry {
    (|$r:ident, $c:ident| $step:expr) => {
        for_each_entry!(|$r, $c| $step; 0 1 2 3 4 5 6 7 8)
    };
    (|$r:ident, $c:ident| $step:expr; $($n:literal)*) => {{$(
        if $n < D * D {
            let ($r, $c) = ($n / D, $n % D);
            $step;
        }
    )*}};
}

impl<const D: usize, S: Real> SMatrix<D, D, S> {
    /// The determinant.
    #[inline(always)]
    pub fn det(self) -> S {
        if D <= 3 {
            return sum!(D, |c| self[0][c] * self.signed_minor(0, c));
        }
        // Elimination has no slope at a pivot of zero. The determinant is linear in each row, so its
        // tangent is the sum of those with one row replaced by that row's tangents.
        let values = SMatrix::<D, D>::from_fn(|r, c| self[r][c].value());
        let det = S::constant(values.eliminate().0);
        if const { S::NUM_SLOTS > 1 } {
            return self.det_by_products().with_value(det.value());
        }
        let mut tangent = None;
        for r in 0..D {
            if self[r].0.iter().any(|entry| entry.slots() != 0) {
                let mut replaced = values;
                replaced[r].0 = tabulate!(0.0; D, |c| self[r][c].tangent(0).value());
                *tangent.get_or_insert(0.0) += replaced.eliminate().0;
            }
        }
        tangent.map_or(det, |tangent| det.with_tangent(0, S::constant(tangent)))
    }

    /// The determinant by Bird's algorithm. It never divides, so it has all its derivatives at a singular matrix too.
    fn det_by_products(self) -> S {
        let mut product = self;
        for _ in 1..D {
            let mut below = S::ZERO;
            for r in (0..D).rev() {
                (product[r][r], below) = (-below, below + product[r][r]);
                let row = product[r];
                product[r] = SVector::ZERO;
                for k in r..D {
                    for c in 0..D {
                        product[r][c] = product[r][c] - row[k] * self[k][c];
                    }
                }
            }
        }
        product[0][0]
    }

    /// The inverse. That of a singular matrix has infinite or NaN entries.
    #[inline(always)]
    pub fn inverse(self) -> Self {
        if D > 3 {
            return self.eliminate().1;
        }
        let (mut inverse, scale) = (Self::ZERO, S::ONE / self.det());
        for_each_entry!(|r, c| inverse[r][c] = self.signed_minor(c, r) * scale);
        inverse
    }

    #[inline(always)]
    pub(super) fn cofactors(self) -> Self {
        let mut all = Self::ZERO;
        if D > 3 {
            for (r, c) in (0..D * D).map(|n| (n / D, n % D)) {
                let mut replaced = self;
                replaced[r] = Self::IDENTITY[c];
                all[r][c] = replaced.det();
            }
            return all;
        }
        for_each_entry!(|r, c| all[r][c] = self.signed_minor(r, c));
        all
    }

    /// By Gaussian elimination with row pivoting.
    #[inline(always)]
    pub(super) fn solution(mut self, mut rhs: SVector<D, S>) -> SVector<D, S> {
        for k in 0..D {
            for r in k + 1..D {
                if self[r][k].abs() > self[k][k].abs() {
                    self.0.swap(r, k);
                    rhs.0.swap(r, k);
                }
            }
            for r in k + 1..D {
                let factor = self[r][k] / self[k][k];
                self[r] = self[r] - self[k] * factor;
                rhs[r] = rhs[r] - rhs[k] * factor;
            }
        }
        for k in (0..D).rev() {
            for c in k + 1..D {
                rhs[k] = rhs[k] - self[k][c] * rhs[c];
            }
            rhs[k] = rhs[k] / self[k][k];
        }
        rhs
    }

    #[inline(always)]
    fn signed_minor(&self, r: usize, c: usize) -> S {
        let (r1, r2, c1, c2) = ((r + 1) % D, (r + 2) % D, (c + 1) % D, (c + 2) % D);
        match D {
            1 => S::ONE,
            2 if r == c => self[r1][c1],
            2 => -self[r1][c1],
            _ => self[r1][c1] * self[r2][c2] - self[r1][c2] * self[r2][c1],
        }
    }

    /// The determinant and the inverse, by Gauss-Jordan elimination with row pivoting.
    #[inline(always)]
    fn eliminate(mut self) -> (S, Self) {
        let mut det = S::ONE;
        let mut inverse = Self::IDENTITY;
        let mut singular = false;
        for k in 0..D {
            for r in k + 1..D {
                if self[r][k].abs() > self[k][k].abs() {
                    self.0.swap(r, k);
                    inverse.0.swap(r, k);
                    det = -det;
                }
            }
            let pivot = self[k][k];
            singular |= pivot == S::ZERO;
            det = det * pivot;
            self[k] /= pivot;
            inverse[k] /= pivot;
            for r in 0..D {
                if r != k {
                    let factor = self[r][k];
                    self[r] = self[r] - self[k] * factor;
                    inverse[r] = inverse[r] - inverse[k] * factor;
                }
            }
        }
        (if singular { S::ZERO } else { det }, inverse)
    }
}
