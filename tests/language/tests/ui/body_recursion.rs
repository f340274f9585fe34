use ceed_dsl::prelude::*;

#[qfunction]
fn flux(x: f64) -> f64 {
    if x < 1.0 { x } else { flux(x / 2.0) }
}

fn main() {}
