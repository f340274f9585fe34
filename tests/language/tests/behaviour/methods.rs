//! `#[qfunction]` on `impl` blocks and traits, and type parameters.

use std::ops::{Add, AddAssign, Mul, Neg};

use ceed_dsl::prelude::*;
use ceed_dsl_language_tests::materials::{Elastic, Lame, Material, Parallel};
use ceed_dsl_language_tests::{agree, map_rows};

use crate::scattered;

#[derive(Clone, Copy, Default, QValue)]
struct Pair {
    a: f64,
    b: f64,
}

#[qfunction]
impl Pair {
    const UNIT: Self = Self { a: 1.0, b: 0.0 };

    fn new(a: f64, b: f64) -> Self {
        Self { a, b }
    }

    fn zeros() -> Self {
        Self::new(0.25, 0.0)
    }

    /// The language has a method of this name too.
    fn norm(&self) -> f64 {
        self.a.abs() + self.b.abs()
    }

    fn swapped(mut self) -> Self {
        (self.a, self.b) = (self.b, self.a);
        self
    }

    fn shift(&mut self, by: f64) -> f64 {
        self.a += by;
        *self = self.swapped();
        self.norm()
    }

    fn map(self, f: impl Fn(f64) -> f64) -> Self {
        Pair::new(f(self.a), f(self.b))
    }

    fn spread<const N: usize>(self) -> [f64; N] {
        [self.a + N as f64; N]
    }
}

#[qfunction]
impl Add for Pair {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Self::new(self.a + other.a, self.b + other.b)
    }
}

/// Unlike `+`, so that one cannot stand in for the other.
#[qfunction]
impl AddAssign<&Pair> for Pair {
    fn add_assign(&mut self, other: &Pair) {
        if other.a > 0.0 {
            return;
        }
        self.b += other.a;
    }
}

#[qfunction]
impl Mul<Pair> for f64 {
    type Output = Pair;

    fn mul(self, pair: Pair) -> Pair {
        pair.map(|x| self * x)
    }
}

#[qfunction]
impl Neg for &Pair {
    type Output = f64;

    fn neg(self) -> f64 {
        -self.b
    }
}

#[qfunction]
impl From<f64> for Pair {
    fn from(x: f64) -> Self {
        Self::new(x, x * x)
    }
}

#[derive(Clone, Copy, QValue)]
struct Metres(f64);

#[derive(Clone, Copy, QValue)]
struct Both<T, const N: usize>([T; N], T);

#[qfunction]
impl<T: Copy, const N: usize> Both<T, N> {
    fn all(x: T) -> Self {
        Self([x; N], x)
    }
}

#[qfunction]
impl<const N: usize> Mul<f64> for Both<Pair, N> {
    type Output = Pair;

    fn mul(self, factor: f64) -> Pair {
        factor * (self.0[N - 1] + self.1)
    }
}

type Plane = SVector<2>;

agrees_with_slopes!(methods_and_operators_are_the_user_s, scattered(6), |u: [f64; 3]| -> [f64; 12] {
    let mut p = Pair::new(u[0], u[1]);
    let kept = p.swapped().a + p.a;
    let shifted = p.shift(p.norm()) + Pair::shift(&mut p, 0.5);
    let mut pairs = [Pair::zeros(), Pair { b: u[2], ..Default::default() }];
    pairs[(u[0] > 0.0) as usize].shift(u[1]);
    let mut q = 2.0 * (p + Pair::UNIT) + u[2].into();
    q += &Pair::from(u[0]);
    let Metres(length) = Metres(q.a.sin() * Metres(u[1]).0);
    let both = Both::<Pair, 2>::all(q) * u[1];
    let native = (Plane::new([p.a, q.b]) + Plane::zeros()).norm() + p.b.max(0.0);
    [
        kept,
        shifted,
        p.a,
        pairs[0].b,
        pairs[1].b,
        q.a,
        -&q,
        length,
        both.b,
        native,
        p.spread::<3>()[2],
        Pair::norm(&p.clone()),
    ]
});

#[qfunction]
trait Invariants {
    fn second(self) -> f64;
}

#[qfunction]
impl<const D: usize> Invariants for SymMatrix<D> {
    fn second(self) -> f64 {
        0.5 * (self.trace().powi(2) - self.ddot(self))
    }
}

/// A material with no parameters, whose state counts its steps.
#[derive(Clone, Copy, QValue)]
struct Cubic;

#[qfunction]
impl Material for Cubic {
    const DENSITY: f64 = 7.0;
    type State = i32;

    fn stress(&self, strain: SymMatrix<2>, steps: &mut i32) -> SymMatrix<2> {
        *steps += 1;
        strain.second() * strain
    }

    fn pressure(&self, _: SymMatrix<2>) -> f64 {
        -1.0
    }

    fn virgin() -> i32 {
        3
    }
}

#[qfunction]
fn weight<M: Material>(_: &M) -> f64 {
    9.81 * M::DENSITY
}

#[qfunction]
fn pressure_of(material: &impl Material, strain: SymMatrix<2>) -> f64 {
    material.pressure(strain)
}

#[operator(input(u, restriction = from), output(v, restriction = to))]
fn solid<M>(#[value(u)] strain: SymMatrix<2>, #[param] material: M, #[value(v)] v: &mut [f64; 3])
where
    M: Material,
{
    let mut state = M::virgin();
    let stress = material.stress(strain, &mut state);
    let again = <M as Material>::stress(&material, stress, &mut state);
    *v = [again[0][1], pressure_of(&material, strain), weight(&material) + weight::<Cubic>(&Cubic)];
}

#[test]
fn one_operator_serves_many_materials() {
    fn check<M: Material>(material: M) {
        let inputs = scattered::<3>(5);
        for device in ceed_dsl_tests::devices() {
            let outputs: Vec<[f64; 3]> = map_rows(&device, &inputs, |from, to| Solid { from, to, material }).unwrap();
            for (&[xx, yy, xy], found) in inputs.iter().zip(outputs) {
                let mut expected = [0.0; 3];
                solid(SMatrix::from([[xx, xy], [xy, yy]]).sym(), material, &mut expected);
                assert!((0..3).all(|k| agree(found[k], expected[k], 1e-13, 100.0)), "{found:?}, not {expected:?}");
            }
        }
    }
    let elastic = Elastic { moduli: Lame { λ: 2.0, μ: 0.5 } };
    check(elastic);
    check(Parallel { first: Cubic, second: elastic });
}

#[derive(Clone, Copy, QValue)]
struct Endless;

#[qfunction]
impl Endless {
    fn even(self, n: usize) -> bool {
        n == 0 || self.odd(n - 1)
    }

    fn odd(self, n: usize) -> bool {
        n != 0 && self.even(n - 1)
    }
}

#[test]
#[should_panic(expected = "calls itself through other functions")]
fn recursion_through_methods_is_found_before_anything_runs() {
    #[operator(input(u, restriction = from), output(v, restriction = to))]
    fn parity(#[value(u)] u: f64, #[value(v)] v: &mut f64) {
        *v = Endless.even(u as usize) as i32 as f64;
    }

    let _: Vec<[f64; 1]> = map_rows(&Device::cpu(), &[[2.0]], |from, to| Parity { from, to }).unwrap();
}

/// Only a function of the type's own hides a trait's. Two traits may share a name, and either may be local.
#[test]
fn traits_may_share_the_name_of_a_method() {
    #[qfunction]
    trait Stored {
        fn energy(&self) -> f64;
    }

    #[qfunction]
    trait Kinetic {
        fn energy(&self) -> f64 {
            2.0
        }
    }

    #[derive(Clone, Copy, QValue)]
    struct Spring<const D: usize>;

    #[qfunction]
    impl<const D: usize> Stored for Spring<D> {
        fn energy(&self) -> f64 {
            D as f64
        }
    }

    #[qfunction]
    impl Kinetic for Spring<3> {}

    #[operator(input(u, restriction = from), output(v, restriction = to))]
    fn total(#[value(u)] u: f64, #[value(v)] v: &mut f64) {
        *v = u * <Spring<3> as Stored>::energy(&Spring::<3>) + <Spring<3> as Kinetic>::energy(&Spring::<3>);
    }

    assert_eq!(map_rows(&Device::cpu(), &[[10.0]], |from, to| Total { from, to }).unwrap(), [[32.0]]);
}
