use ceed_dsl::prelude::*;

fn double(x: f64) -> f64 {
    2.0 * x
}

#[qfunction]
fn flux(x: f64) -> f64 {
    double(x).sqrt()
}

fn main() {}
