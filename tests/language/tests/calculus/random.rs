//! Random bodies of tensors, complex numbers, gradients and local solves, which the build script writes.

use ceed_dsl::prelude::*;
use ceed_dsl::{CMatrix, CVector, Complex64, gradient, local_solve};

use crate::{assert_close, check, pointwise, scattered};

/// The number of the body, and then its arguments.
type Input = [f64; 5];
type Values = (f64, SVector<3>, SMatrix<3, 3>, SymMatrix<3>, Complex64);

#[qfunction]
fn positive(s: SymMatrix<3>) -> SymMatrix<3> {
    (s * s).sym() + SymMatrix::identity()
}

/// A number that is far from zero and from the branch cut.
#[qfunction]
fn off_axis(z: Complex64) -> Complex64 {
    Complex64::new(1.0 + z.re * z.re, z.im)
}

#[qfunction]
fn arguments([_, a, b, c, d]: Input) -> Values {
    let m = SMatrix::new([[a, b * c, 0.3], [d, -0.5 * b, a * d], [c, 0.1, c * d]]);
    (a + d, SVector::new([b, c, a * b]), m, (m * m).sym(), Complex64::new(d, c))
}

#[qfunction]
fn flat((x, v, m, s, z): Values) -> [f64; 24] {
    let first = [x, z.re, z.im, v[0], v[1], v[2]];
    std::array::from_fn(|k| match k {
        0..6 => first[k],
        6..15 => m[k / 3 - 2][k % 3],
        _ => s[k / 3 - 5][k % 3],
    })
}

/// `gradient` and `local_solve` in plain Rust, which share nothing with the library's.
mod by_differences {
    use ceed_dsl::prelude::*;

    pub trait Entries: Copy + std::ops::Add<Output = Self> + std::ops::Mul<f64, Output = Self> {
        /// An orthonormal basis.
        fn basis() -> Vec<Self>;
        fn inner(self, other: Self) -> f64;
    }

    impl Entries for f64 {
        fn basis() -> Vec<Self> {
            vec![1.0]
        }

        fn inner(self, other: Self) -> f64 {
            self * other
        }
    }

    impl Entries for SVector<3> {
        fn basis() -> Vec<Self> {
            (0..3).map(|i| SMatrix::identity()[i]).collect()
        }

        fn inner(self, other: Self) -> f64 {
            self.dot(other)
        }
    }

    impl Entries for SymMatrix<3> {
        fn basis() -> Vec<Self> {
            let axes = SVector::<3>::basis();
            [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)]
                .map(|(r, c)| axes[r].outer(axes[c]).sym().normalize())
                .into()
        }

        fn inner(self, other: Self) -> f64 {
            self.ddot(other)
        }
    }

    pub fn gradient<T: Entries>(function: impl Fn(T) -> f64, at: T) -> T {
        let slope = |along: T| crate::difference(|[t]| [function(at + along * t)], [0.0], [1.0])[0];
        T::basis().into_iter().fold(at * 0.0, |sum, along| sum + along * slope(along))
    }

    /// The residuals are monotone, so short steps against them lead to the root.
    pub fn local_solve<T: Entries>(residual: impl Fn(T) -> T, guess: T) -> T {
        let root = (0..4000).fold(guess, |x, _| x + residual(x) * -0.01);
        assert!(residual(root).inner(residual(root)) < 1e-24);
        root
    }
}

macro_rules! bodies {
    ($($number:literal => $name:ident($x:ident, $v:ident, $m:ident, $s:ident, $z:ident) $body:block)*) => {
        const TEXTS: &[&str] = &[$(stringify!($body)),*];

        $(#[qfunction]
        #[allow(warnings, clippy::all)]
        fn $name(($x, $v, $m, $s, $z): Values) -> Values $body)*

        #[qfunction]
        fn chosen(u: Input) -> [f64; 24] {
            let values = arguments(u);
            flat(match u[0].round() as i32 {
                $($number => $name(values),)*
                _ => values,
            })
        }

        #[allow(warnings, clippy::all)]
        fn unmarked(u: Input) -> [f64; 24] {
            use by_differences::{gradient, local_solve};
            flat(match u[0] as i32 {
                $($number => {
                    let ($x, $v, $m, $s, $z) = arguments(u);
                    $body
                })*
                _ => unreachable!(),
            })
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/smooth_bodies.rs"));

#[test]
fn random_bodies_agree_with_plain_rust_and_with_its_differences() {
    pointwise!(Pointwise = chosen, 5, 24);

    let mut at = scattered::<5>(4 * TEXTS.len());
    for (row, u) in at.iter_mut().enumerate() {
        u[0] = (row % TEXTS.len()) as f64;
        assert_close(chosen(*u), unmarked(*u), 1e-9, format_args!("{u:?} in {}", TEXTS[row % TEXTS.len()]));
    }
    check(&at, chosen, 1e-7, |from, to| Pointwise { from, to });
}
