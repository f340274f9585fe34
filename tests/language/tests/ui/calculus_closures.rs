use ceed_dsl::prelude::*;
use ceed_dsl::{gradient, local_solve};

#[qfunction]
fn of_a_given_closure(energy: impl Fn(f64) -> f64, x: f64) -> f64 {
    gradient(|x| energy(x), x)
}

#[qfunction]
fn counted(a: f64) -> f64 {
    let mut calls = 0;
    local_solve(
        |x| {
            calls += 1;
            x - a
        },
        0.0,
    )
}

fn unmarked(x: f64) -> f64 {
    x * x
}

#[qfunction]
fn of_a_plain_function(x: f64) -> f64 {
    gradient(unmarked, x)
}

fn main() {}
