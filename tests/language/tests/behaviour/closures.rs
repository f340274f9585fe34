//! Closures: called in place, and handed to helpers.

use ceed_dsl::prelude::*;

use crate::scattered;

#[derive(Clone, Copy, QValue)]
struct Tally {
    calls: i32,
    sum: f64,
}

#[qfunction]
fn newton(residual: impl Fn(f64) -> f64, slope: &impl Fn(f64) -> f64, mut x: f64) -> f64 {
    for _ in 0..8 {
        x -= residual(x) / slope(x);
    }
    x
}

#[qfunction]
fn twice<T, F>(f: F, x: T) -> T
where
    F: Fn(T) -> T,
{
    f(f(x))
}

/// Hands its closure on, alone and inside another.
#[qfunction]
fn five_times(f: impl Fn(f64) -> f64, x: f64) -> f64 {
    twice(|y| twice(&f, y), f(x))
}

#[qfunction]
fn repeat<const N: usize>(mut f: impl FnMut(usize)) {
    for i in 0..N {
        f(i);
    }
}

#[qfunction]
fn repeat_into(sum: &mut f64, mut f: impl FnMut(usize) -> f64) {
    repeat::<2>(|i| *sum += f(i));
}

#[qfunction]
fn filled(fill: impl FnOnce(&[f64; 2], &mut [f64; 2])) -> [f64; 2] {
    let mut items = [1.0; 2];
    fill(&[2.0, 3.0], &mut items);
    items
}

#[qfunction]
fn halve(x: f64) -> f64 {
    0.5 * x
}

agrees_with_slopes!(closures_are_called_in_place, scattered(6), |u: [f64; 3]| -> [f64; 6] {
    let mut scale = u[0];
    let before = move |x: f64| scale * x;
    scale += 1.0;
    let clipped = |x: f64| -> f64 {
        if x < 0.0 {
            return 0.0;
        }
        before(x) + scale
    };
    // The closure still sees the first.
    let scale = 10.0;
    let mut count = 0;
    let mut next = || {
        count += 1;
        count
    };
    let order = (10 * next() + next()) as f64;
    let add = |to: &mut f64, (a, b): (f64, f64)| *to += a * b;
    let mut sum = u[1];
    add(&mut sum, (u[2], scale));
    // One call makes the other's literal a `usize`.
    let square = |n| n * n;
    let wide = (square(100_000) + square(u.len())) as f64;
    let [made] = std::array::from_fn(|i| clipped(u[i + 2]));
    [clipped(u[1]), order + count as f64, sum, wide, made, before(2.0)]
});

agrees_with_slopes!(closures_are_handed_to_helpers, scattered(6), |u: [f64; 3]| -> [f64; 9] {
    let (a, b) = (2.0 + u[0], 3.0 + u[1]);
    let slope = |x: f64| 3.0 * x * x + a;
    let root = newton(|x| x.powi(3) + a * x - b, &slope, 1.0);

    let mut tally = Tally { calls: 0, sum: u[2] };
    repeat_into(&mut tally.sum, |i| {
        tally.calls += 1;
        u[i] * tally.calls as f64
    });
    let moved = twice(|t: Tally| Tally { sum: t.sum * a, ..t }, tally);
    let [c, d, e, f, g, h, i, j] = [u[0], u[1], u[2], a, b, root, 1.0, 2.0];
    let many = twice(|x| x * c + d * e + f * g + h * i + j + a + slope(x), 0.5);
    let items = filled(|from, to: &mut [f64; 2]| to[1] = from[0] * a);
    let named = twice(halve, u[0]) + twice(f64::sin, u[1]);
    [root, tally.sum, tally.calls as f64, moved.sum, many, items[0], items[1], named, five_times(|x| x.cos() * a, b)]
});
