//! Functions of a symmetric matrix through its eigenvalues. `eigen.hip` has the same for the GPU.
//!
//! Their derivatives are divided differences of the scalar function, so they need none of the eigenvectors.

use super::eigen::{Eigen, LastEigen, SQRT_EPSILON};
use super::methods::Methods;
use super::{Real, SMatrix, SVector, SymMatrix, each};

/// A function's value and its first two derivatives at one place.
pub(crate) type Jet<S> = [S; 3];

/// The rounding error that a user's function may have, relative to its terms.
const NOISE: f64 = 16.0 * f64::EPSILON;

impl<const D: usize> Methods<SymMatrix<D>> {
    /// The eigenvalues, in ascending order.
    pub fn eigenvalues(&self) -> SVector<D> {
        SVector(Eigen::new(self.0.0).values)
    }

    /// The eigenvectors, as the columns of a rotation, in the order of the eigenvalues.
    pub fn eigenvectors(&self) -> SMatrix<D, D> {
        self.eigen().1
    }

    /// The eigenvalues and the eigenvectors, for the cost of one of them.
    pub fn eigen(&self) -> (SVector<D>, SMatrix<D, D>) {
        let Eigen { values, vectors } = Eigen::new(self.0.0);
        (SVector(values), vectors.transpose())
    }

    /// The matrix with the same eigenvectors, and with `function` applied to each eigenvalue.
    pub fn map_eigenvalues(&self, function: impl Fn(f64) -> f64) -> SymMatrix<D> {
        let eigen = Eigen::new(self.0.0);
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
        let eigen = Eigen::new(self.0.0);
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
    let (root, is_zero) = (x.sqrt(), (x <= 0.0) & (x >= -NOISE * scale));
    [root.zero_if(is_zero), (0.5 / root).zero_if(is_zero), (-0.25 / root / x).zero_if(is_zero)]
}

impl<const D: usize, S: Real> SymMatrix<D, S> {
    /// The function whose jet follows from an eigenvalue and the scale of all, and whether it has its derivatives.
    ///
    /// The jets are over `S` if the function captures what may vary, and are otherwise plain.
    #[inline(always)]
    pub(crate) fn spectral<T: Real>(&self, last: Option<&LastEigen>, jet: impl Fn(f64, f64) -> Jet<T>) -> (Self, bool) {
        let (eigen, order) = (Eigen::of(self, None, last), self.slots().count_ones());
        let (mut jets, mut values) = ([[T::ZERO; 3]; D], [S::ZERO; D]);
        each!(D, |i| jets[i] = jet(eigen.values[i], eigen.scale()));
        each!(D, |i| values[i] = S::embed(jets[i][0]));
        (if order == 0 { eigen.assemble(values) } else { eigen.series(self, &jets, order) }, order <= 2)
    }
}

impl<const D: usize> Eigen<D> {
    /// The matrix with these eigenvalues in place of its own.
    #[inline(always)]
    fn assemble<S: Real>(&self, values: [S; D]) -> SymMatrix<D, S> {
        let mut matrix = SMatrix::ZERO;
        each!(D, |r| each!(D, |c| each!(D, |i| if c >= r {
            matrix[r][c] = matrix[r][c] + values[i] * S::constant(self.vectors[i][r] * self.vectors[i][c]);
        })));
        SymMatrix::from_upper(matrix)
    }

    /// The function's Taylor series in the matrix's tangents, by the formula of Daleckii and Krein.
    #[inline(always)]
    fn series<S: Real, T: Real>(&self, matrix: &SymMatrix<D, S>, jets: &[Jet<T>; D], order: u32) -> SymMatrix<D, S> {
        let (x, change) = (self.values, self.change(matrix));
        let mut result = SMatrix::<D, D, S>::ZERO;
        // `f[x_i, x_i, x_j]`
        let mut second = [[T::ZERO; D]; D];
        each!(D, |i| {
            result[i][i] = S::embed(jets[i][0]) + S::embed(jets[i][1]) * change[i][i];
            second[i][i] = jets[i][2] * T::constant(0.5);
            each!(D, |j| if j > i {
                let first;
                [first, second[i][j], second[j][i]] = divided_differences([x[i], x[j]], [jets[i], jets[j]]);
                result[i][j] = S::embed(first) * change[i][j];
            });
        });
        each!(D, |i| each!(D, |j| each!(D, |k| if j >= i && S::NUM_SLOTS > 1 && order == 2 {
            // The difference over three places is a mean of two that take the middle one twice.
            let (low, high) = (if k < i { k } else { i }, if k > j { k } else { j });
            let middle = i + j + k - low - high;
            let mut mean = second[middle][low + high - middle];
            if low < middle && middle < high {
                let part = f64::select(x[high] > x[low], (x[middle] - x[low]) / (x[high] - x[low]), 0.5);
                mean = second[middle][low] * T::constant(part) + second[middle][high] * T::constant(1.0 - part);
            }
            result[i][j] = result[i][j] + S::embed(mean) * (change[i][k] * change[k][j]);
        })));
        SymMatrix::from_upper(result).transformed(&self.vectors.transpose())
    }
}

/// `f[a, b]`, `f[a, a, b]` and `f[a, b, b]`, from the jets at `a <= b`.
///
/// A difference quotient cancels where the places are close. A quadrature of the next derivative then takes its place.
/// With no branches here, the compiler merges this among a gradient's runs.
#[inline(always)]
fn divided_differences<S: Real>(places: [f64; 2], [a, b]: [Jet<S>; 2]) -> [S; 3] {
    let values = |jet: Jet<S>| [jet[0].value(), jet[1].value(), jet[2].value()];
    let mut is_close = closeness(places, [values(a), values(b)]);
    // What the function captures may vary, and the function's derivative by that must be smooth too.
    let slots = a[0].slots() | b[0].slots();
    each!(S::NUM_SLOTS, |slot| if slots >> slot & 1 == 1 {
        let slopes = |jet: Jet<S>| values([jet[0].tangent(slot), jet[1].tangent(slot), jet[2].tangent(slot)]);
        let also = closeness(places, [slopes(a), slopes(b)]);
        is_close = [is_close[0] & also[0], is_close[1] & also[1]];
    });
    let (gap, half) = (S::constant(places[1] - places[0]), S::constant(0.5));
    let first = (b[0] - a[0]) / gap;
    let mean = half * S::select(is_close[1], half * (a[2] + b[2]), (b[1] - a[1]) / gap);
    let tilt = (b[2] - a[2]) * S::constant(1.0 / 12.0);
    [
        S::select(is_close[0], half * (a[1] + b[1]) - gap * tilt, first),
        S::select(is_close[0], mean - tilt, (first - a[1]) / gap),
        S::select(is_close[0], mean + tilt, (b[1] - first) / gap),
    ]
}

/// Whether the quadrature gives the change of the function, and that of its slope, to within their rounding errors.
///
/// That holds for a function of any scale, and never across a kink.
#[inline(always)]
fn closeness([low, high]: [f64; 2], [a, b]: [Jet<f64>; 2]) -> [bool; 2] {
    let (gap, size) = (high - low, low.abs().max(high.abs()));
    // A function such as `exp(x) - 1` has the rounding errors of the length over which it changes, even at a tiny `x`.
    let curvature = a[2].abs().min(b[2].abs());
    let reach = f64::select(curvature > 0.0, size.max((gap * curvature / (b[2] - a[2]).abs()).min(1.0)), size);
    let means = [0.5 * (a[1] + b[1]) - gap * (b[2] - a[2]) / 12.0, 0.5 * (a[2] + b[2])];
    let is_close = |n: usize| {
        let terms = a[n].abs() + b[n].abs() + reach * a[n + 1].abs().min(b[n + 1].abs());
        (gap <= SQRT_EPSILON * size) | ((b[n] - a[n] - gap * means[n]).abs() <= NOISE * terms)
    };
    [is_close(0), is_close(1)]
}
