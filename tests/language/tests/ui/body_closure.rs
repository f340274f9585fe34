use ceed_dsl::prelude::*;

#[qfunction]
fn flux(x: f64) -> f64 {
    let twice = |y: f64| 2.0 * y;
    twice(x)
}

fn main() {}
