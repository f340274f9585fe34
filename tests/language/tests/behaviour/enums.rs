//! Enums and `Option`.

use ceed_dsl::prelude::*;
use ceed_dsl_language_tests::{agree, map_rows};

use crate::scattered;

#[derive(Clone, Copy, QValue)]
enum Hardening {
    None,
    Linear(f64),
    Voce { saturation: f64, rate: f64 },
    Mixed(Plane, Option<f64>),
}

#[derive(Clone, Copy, PartialEq, QValue)]
enum Plane {
    Strain,
    Stress,
}

const THIN: Plane = Plane::Stress;

#[qfunction]
impl Hardening {
    fn at(&self, strain: f64) -> f64 {
        match *self {
            Self::None => 0.0,
            Self::Linear(modulus) | Self::Mixed(THIN, Some(modulus)) if modulus > -0.5 => modulus * strain,
            Hardening::Voce { saturation, rate } => saturation * (1.0 - (-rate * strain).exp()),
            Self::Mixed(plane, None) if plane != Plane::Stress => 2.0,
            Self::Linear(_) | Self::Mixed(..) => 3.0,
        }
    }

    fn soften(&mut self, by: f64) {
        match self {
            Self::Linear(modulus) => *modulus *= by,
            Self::Voce { rate, .. } => *rate -= by,
            other => *other = Self::Linear(by),
        }
    }
}

#[derive(Clone, Copy, QValue)]
enum Either<L, R> {
    Left(L),
    Right(R),
}

agrees_with_slopes!(enums_hold_data, scattered(16), |u: [f64; 3]| -> [f64; 5] {
    let plane = if u[1] > 0.0 { Plane::Strain } else { THIN };
    let mut law = match (2.5 * (u[0] + 1.0)) as i32 {
        0 => Hardening::None,
        1 => Hardening::Linear(u[1]),
        2 => Hardening::Voce { rate: u[1], saturation: 2.0 },
        _ => Hardening::Mixed(plane, (u[2] > 0.0).then_some(u[1])),
    };
    let before = law.at(u[2]);
    law.soften(u[2]);
    let side = if plane == THIN { Either::Left(u[0]) } else { Either::Right(7) };
    let Hardening::Linear(modulus) = law else {
        return [before, law.at(u[0]), -1.0, 0.0, 0.0];
    };
    let held = if let Either::Right(n @ 5..) = side { n as f64 } else { u[1] };
    [before, law.at(u[0]), modulus, held, matches!(side, Either::Left(x) if x > 0.0) as i32 as f64]
});

#[qfunction]
fn root(x: f64) -> Option<f64> {
    if x < 0.0 { None } else { Some(x.sqrt()) }
}

#[qfunction]
fn sum_of_roots(a: f64, b: f64) -> Option<f64> {
    Some(root(a)? + root(b)?)
}

agrees_with_slopes!(options_have_their_methods, scattered(16), |u: [f64; 3]| -> [f64; 10] {
    let (a, b) = (root(u[0]), root(u[1]));
    let chained = if let Some(x) = a
        && x > 0.5
        && let Some(y) = b
    {
        x * y
    } else if let (None, Some(y)) = (a, b) {
        y
    } else {
        -1.0
    };
    let (mut left, mut sum) = (Some(u[2]), 0.0);
    while let Some(x) = left.take() {
        sum += x;
        left = root(x).map(|y| y - 0.9);
    }
    let mut changed = a;
    if let Some(x) = &mut changed {
        *x *= u[2];
    }
    let within = |x: f64| Some(root(x)? - 1.0);
    [
        chained,
        sum,
        sum_of_roots(u[0], u[1]).unwrap_or(9.0),
        changed.or(b).unwrap_or_else(|| u[2].sin()),
        a.and_then(|x| root(x - 0.5)).map_or(4.0, f64::exp),
        b.filter(|&y| y < 0.7).or_else(|| (u[2] > 0.0).then(|| u[2] * u[2])).unwrap_or(0.0),
        (a.is_some() as i32 + 2 * b.is_none() as i32 + 4 * a.is_some_and(|x| x > 0.6) as i32) as f64,
        root(u[2].abs()).unwrap() + root(2.0).expect("two has a root"),
        within(u[2]).unwrap_or(5.0),
        a.map(|x| (x, 2)).map_or(0.0, |(x, n)| x.powi(n)),
    ]
});

#[operator(input(u, restriction = from), output(v, restriction = to))]
fn harden(#[value(u)] u: f64, #[param] laws: [Hardening; 4], #[param] cap: Option<f64>, #[value(v)] v: &mut [f64; 4]) {
    *v = laws.map(|law| law.at(u).min(cap.unwrap_or(f64::INFINITY)));
}

#[test]
fn an_enum_is_a_parameter() {
    let voce = Hardening::Voce { saturation: 3.0, rate: 2.0 };
    let laws = [Hardening::None, Hardening::Linear(4.0), voce, Hardening::Mixed(THIN, Some(0.5))];
    for (device, cap) in ceed_dsl_tests::devices().into_iter().flat_map(|d| [(d.clone(), None), (d, Some(1.5))]) {
        let found: Vec<[f64; 4]> = map_rows(&device, &[[0.5]], |from, to| Harden { from, to, laws, cap }).unwrap();
        let expected = [0.0, 2.0, 3.0 * (1.0 - (-1.0f64).exp()), 0.25].map(|x| x.min(cap.unwrap_or(9.0)));
        assert!((0..4).all(|k| agree(found[0][k], expected[k], 1e-14, 1.0)), "on {device}: {found:?}");
    }
}
