//! `array.map`, and iterator chains.

use ceed_dsl::__private::QFunction;
use ceed_dsl::prelude::*;

use crate::scattered;

#[derive(Clone, Copy, QValue)]
struct Term {
    modulus: f64,
    exponent: i32,
}

#[qfunction]
fn doubled(x: f64) -> f64 {
    2.0 * x
}

#[qfunction]
fn normalise<const N: usize>(items: &mut [f64; N]) {
    let sum: f64 = items.iter().map(|x| x.abs()).sum();
    for x in items {
        *x /= sum;
    }
}

agrees_with_slopes!(chains_end_in_a_value, scattered(12), |u: [f64; 4]| -> [f64; 14] {
    let terms = [1, 2, 3].map(|exponent| Term { modulus: u[exponent as usize], exponent });
    let energy = terms.iter().map(|term| term.modulus * u[0].powi(term.exponent)).sum::<f64>();
    let dot: f64 = u.iter().zip(u.map(doubled).iter().rev()).map(|(a, b)| a * b).sum();
    let (mut seen, mut order) = (0, 0.0);
    let any = u.iter().any(|&x| {
        seen += 1;
        x > 0.5
    });
    (1..=3).rev().map(|k| k as f64).for_each(|x| order = 10.0 * order + x);
    let (low, high) = u.into_iter().fold((9.0, -9.0), |(low, high): (f64, f64), x| (low.min(x), high.max(x)));
    [
        energy,
        dot + (2.0 * SVector::new(u)).iter().zip(u).map(|(a, b)| a * b).sum::<f64>(),
        (any as i32 + 2 * seen + 16 * u.iter().all(|x| *x > -0.9) as i32) as f64 + order,
        high - low + (-0.5..=0.5).contains(&u[1]) as i32 as f64 + (..2).contains(&seen) as i32 as f64,
        u.iter().copied().fold(f64::NEG_INFINITY, f64::max),
        (0..3).map(|i| (0..i).map(|j| u[i] * u[j]).sum::<f64>() + 1.0).product(),
        u.iter().filter(|x| **x > 0.0).enumerate().map(|(k, x)| k as f64 * x).sum(),
        u.iter().enumerate().skip(1).step_by(2).map(|(k, x)| k as f64 * x).sum(),
        u.iter().take(3).take_while(|&&x| x < 0.7).count() as f64,
        u.iter().position(|&x| x < 0.0).map_or(-1.0, |k| k as f64),
        u.iter().rev().find(|x| **x < 0.0).copied().unwrap_or(1.0),
        u.into_iter().filter(|x| *x > 0.6).reduce(f64::hypot).unwrap_or(0.0),
        (-2..3).map(|k: i32| k * (9.0 * u[0]) as i32).max().unwrap() as f64,
        (1.0 / (0..0).map(|i| u[i]).sum::<f64>()).signum(),
    ]
});

agrees_with_slopes!(chains_are_looped_over, scattered(8), |u: [f64; 4]| -> [f64; 4] {
    let mut v = u;
    for (k, (x, y)) in v.iter_mut().zip(u.iter().rev()).enumerate() {
        if k == 2 {
            continue;
        }
        *x += k as f64 * y;
    }
    v.iter_mut().skip(2).for_each(|x| *x = x.sin());
    for (x, k) in v.iter_mut().zip(5..).filter(|(x, _)| **x > 0.0) {
        *x *= k as f64;
    }
    // The loop has a copy.
    for x in v.into_iter().take(2) {
        v[1] += x;
    }
    let mut rows = [[u[0]; 2]; 2];
    for row in &mut rows {
        row.iter_mut().zip(&v).for_each(|(x, y)| *x *= y);
    }
    v.swap(0, 3);
    v[2] += rows[1][1];
    normalise(&mut v);
    v
});

/// Arrays stay in registers only if their loops unroll, and a needless check would cost a branch.
#[test]
fn a_chain_is_one_unrolled_loop_with_no_checks() {
    #[operator(input(u), output(v))]
    fn weighted<const N: usize>(#[value(u)] u: [f64; N], #[param] w: [f64; N], #[value(v)] v: &mut f64) {
        *v = u.iter().zip(&w).enumerate().map(|(i, (x, y))| x * y * w[i]).sum();
    }

    let source = Weighted::<5>::hip().source;
    let body = &source[source.rfind("void qfunction").unwrap()..];
    assert_eq!([body.matches("for (").count(), body.matches("#pragma unroll").count()], [1, 1], "{body}");
    assert!(!body.contains("Within") && !body.contains("!fault"), "{body}");
}

// The CPU writes short loops out where it differentiates, and leaves the others.
agrees_with_slopes!(loops_of_each_length_and_start_take_all_their_steps, scattered(4), |u: [f64; 2]| -> [f64; 5] {
    const ROUNDS: i32 = 4;
    const NONE: i32 = -1;
    let mut sums = [0.0; 5];
    for i in 0..4 {
        for j in i + 1..4 {
            if i + j == 3 {
                continue;
            }
            sums[0] = sums[0] * u[0] + u[1] * j as f64;
        }
    }
    for k in -2..ROUNDS {
        sums[1] = sums[1] * u[0] + u[1].powi(k + 2);
    }
    #[allow(clippy::reversed_empty_ranges)]
    for k in (1..ROUNDS).zip(0..NONE).map(|(k, _)| k) {
        sums[1] += u[0] * k as f64;
    }
    sums[2] = (1..ROUNDS).fold(u[1], |sum, k| sum * u[0] + k as f64);
    sums[3] = [u[0]; 8].iter().fold(u[1], |sum, x| (sum + x).sin());
    sums[4] = [u[0]; 9].iter().take(5 + 4 * (u[0] > 0.0) as usize).fold(u[1], |sum, x| (sum + x).sin());
    sums
});
