//! Functions of a symmetric matrix through its eigenvalues. `eigen.hip` has the same for the GPU.
//!
//! Their derivatives are divided differences of the scalar function, so they need none of the eigenvectors.

use super::eigen::{Eigen, SQRT_EPSILON};
use super::methods::Methods;
use super::{Real, SMatrix, SVector, SymMatrix, tabulate};

/// A function's value and its first two derivatives at one place.
pub(crate) type Jet<S> = [S; 3];

/// The rounding error that a user's function may have, relative to its terms.
const NOISE: f64 = 16.0 * f64::EPSILON;

impl<const D: usize> Methods<SymMatrix<D>> {
    /// The eigenvalues, in ascending order.
    pub fn eigenvalues(&self) -> SVector<D> {
        SVector(Eigen::of(&self.0).values)
    }

    /// The eigenvectors, as the columns of a rotation, in the order of the eigenvalues.
    pub fn eigenvectors(&self) -> SMatrix<D, D> {
        self.eigen().1
    }

    /// The eigenvalues and the eigenvectors, for the cost of one of them.
    pub fn eigen(&self) -> (SVector<D>, SMatrix<D, D>) {
        let Eigen { values, vectors } = Eigen::of(&self.0);
        (SVector(values), vectors.transpose())
    }

    /// The matrix with the same eigenvectors, and with `function` applied to each eigenvalue.
    pub fn map_eigenvalues(&self, function: impl Fn(f64) -> f64) -> SymMatrix<D> {
        let eigen = Eigen::of(&self.0);
        eigen.assemble(eigen.values.map(function))
    }

    /// The matrix exponential.
    pub fn exp(&self) -> SymMatrix<D> {
        self.map_eigenvalues(f64::exp)
    }

    /// The matrix logarithm. It has NaN or infinite entries unless the matrix is positive definite.
    pub fn log(&self) -> SymMatrix<D> {
        self.map_eigenvalues(f64::ln)
    }

    /// The square root with no negative eigenvalue. It has NaN entries if one of the matrix is negative beyond rounding.
    pub fn sqrt(&self) -> SymMatrix<D> {
        let eigen = Eigen::of(&self.0);
        eigen.assemble(eigen.values.map(|x| sqrt_jet(x, eigen.scale())[0]))
    }
}

#[inline(always)]
pub(crate) fn exp_jet(x: f64, _scale: f64) -> Jet<f64> {
    [x.exp(); 3]
}

#[inline(always)]
pub(crate) fn log_jet(x: f64, _scale: f64) -> Jet<f64> {
    [x.ln(), 1.0 / x, -1.0 / x / x]
}

/// As for a real, the slope at zero counts as zero.
#[inline(always)]
pub(crate) fn sqrt_jet(x: f64, scale: f64) -> Jet<f64> {
    if x <= 0.0 && x >= -NOISE * scale { [0.0; 3] } else { [x.sqrt(), 0.5 / x.sqrt(), -0.25 / x.sqrt() / x] }
}

impl<const D: usize, S: Real> SymMatrix<D, S> {
    /// The function whose jet follows from an eigenvalue and the scale of all. None if it is differentiated three times.
    #[inline(always)]
    pub(crate) fn spectral(&self, jet: impl Fn(f64, f64) -> Jet<S>) -> Option<Self> {
        let (eigen, order) = (Eigen::of(self), self.slots().count_ones());
        let jets = tabulate!([S::ZERO; 3]; D, |i| jet(eigen.values[i], eigen.scale()));
        match order {
            0 => Some(eigen.assemble(tabulate!(S::ZERO; D, |i| jets[i][0]))),
            1 | 2 => Some(eigen.series(self, &jets, order)),
            _ => None,
        }
    }
}

impl<const D: usize> Eigen<D> {
    /// The matrix with these eigenvalues in place of its own.
    #[inline]
    #[allow(clippy::needless_range_loop)]
    fn assemble<S: Real>(&self, values: [S; D]) -> SymMatrix<D, S> {
        let mut matrix = SMatrix::ZERO;
        for r in 0..D {
            for c in r..D {
                for i in 0..D {
                    matrix[r][c] = matrix[r][c] + values[i] * S::constant(self.vectors[i][r] * self.vectors[i][c]);
                }
            }
        }
        SymMatrix::from_upper(matrix)
    }

    /// The function's Taylor series in the matrix's tangents, by the formula of Daleckii and Krein.
    #[inline(never)]
    fn series<S: Real>(&self, matrix: &SymMatrix<D, S>, jets: &[Jet<S>; D], order: u32) -> SymMatrix<D, S> {
        let (x, change) = (self.values, self.change(matrix));
        let mut result = SMatrix::<D, D, S>::ZERO;
        // `f[x_i, x_i, x_j]`
        let mut second = [[S::ZERO; D]; D];
        for i in 0..D {
            result[i][i] = jets[i][0] + jets[i][1] * change[i][i];
            second[i][i] = jets[i][2] * S::constant(0.5);
            for j in i + 1..D {
                let first;
                [first, second[i][j], second[j][i]] = divided_differences([x[i], x[j]], [jets[i], jets[j]]);
                result[i][j] = first * change[i][j];
            }
        }
        if order == 2 {
            for i in 0..D {
                for j in i..D {
                    for k in 0..D {
                        // The difference over three places is a mean of two that take the middle one twice.
                        let (low, middle, high) = (k.min(i), k.clamp(i, j), k.max(j));
                        let part = if x[high] > x[low] { (x[middle] - x[low]) / (x[high] - x[low]) } else { 0.5 };
                        let mean =
                            second[middle][low] * S::constant(part) + second[middle][high] * S::constant(1.0 - part);
                        result[i][j] = result[i][j] + mean * (change[i][k] * change[k][j]);
                    }
                }
            }
        }
        SymMatrix::from_upper(result).transformed(&self.vectors.transpose())
    }
}

/// `f[a, b]`, `f[a, a, b]` and `f[a, b, b]`, from the jets at `a <= b`.
///
/// A difference quotient cancels where the places are close. A quadrature of the next derivative then takes its place.
#[inline]
fn divided_differences<S: Real>(places: [f64; 2], [a, b]: [Jet<S>; 2]) -> [S; 3] {
    let mut is_close = closeness(places, [a, b].map(|jet| jet.map(S::value)));
    // What the function captures may vary, and the function's derivative by that must be smooth too.
    let slots = a[0].slots() | b[0].slots();
    for slot in (0..S::NUM_SLOTS).filter(|slot| slots >> slot & 1 == 1) {
        let also = closeness(places, [a, b].map(|jet| jet.map(|x| x.tangent(slot).value())));
        is_close = [is_close[0] && also[0], is_close[1] && also[1]];
    }
    let (gap, half) = (S::constant(places[1] - places[0]), S::constant(0.5));
    if !is_close[0] {
        let first = (b[0] - a[0]) / gap;
        return [first, (first - a[1]) / gap, (b[1] - first) / gap];
    }
    let mean = half * if is_close[1] { half * (a[2] + b[2]) } else { (b[1] - a[1]) / gap };
    let tilt = (b[2] - a[2]) * S::constant(1.0 / 12.0);
    [half * (a[1] + b[1]) - gap * tilt, mean - tilt, mean + tilt]
}

/// Whether the quadrature gives the change of the function, and that of its slope, to within their rounding errors.
///
/// That holds for a function of any scale, and never across a kink.
fn closeness([low, high]: [f64; 2], [a, b]: [Jet<f64>; 2]) -> [bool; 2] {
    let (gap, mut reach) = (high - low, low.abs().max(high.abs()));
    if gap <= SQRT_EPSILON * reach {
        return [true; 2];
    }
    // A function such as `exp(x) - 1` has the rounding errors of the length over which it changes, even at a tiny `x`.
    let curvature = a[2].abs().min(b[2].abs());
    if curvature > 0.0 {
        reach = reach.max((gap * curvature / (b[2] - a[2]).abs()).min(1.0));
    }
    let means = [0.5 * (a[1] + b[1]) - gap * (b[2] - a[2]) / 12.0, 0.5 * (a[2] + b[2])];
    [0, 1].map(|n| {
        let terms = a[n].abs() + b[n].abs() + reach * a[n + 1].abs().min(b[n + 1].abs());
        (b[n] - a[n] - gap * means[n]).abs() <= NOISE * terms
    })
}
