use ceed_dsl::prelude::*;

#[qfunction]
fn chosen(x: f64) -> f64 {
    let twice = |y: f64| 2.0 * y;
    let both = (twice, 1.0);
    both.1 * x
}

#[qfunction]
fn returned(x: f64) -> impl Fn(f64) -> f64 {
    move |y| x * y
}

#[qfunction]
fn counting(mut x: f64) -> f64 {
    let mut next = move || {
        x += 1.0;
        x
    };
    next() * next()
}

fn main() {}
