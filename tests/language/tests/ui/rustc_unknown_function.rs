use ceed_dsl::prelude::*;

#[qfunction]
fn flux(x: f64) -> f64 {
    missing(x)
}

fn main() {}
