use ceed_dsl::prelude::*;

#[qfunction]
fn half(x: f64) -> f64 {
    x / 2.0
}

#[qfunction]
fn flux(x: f64) -> f64 {
    half(x, x)
}

fn main() {}
