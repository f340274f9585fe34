use ceed_dsl::prelude::*;

#[qfunction]
fn flux(x: f64) -> f64 {
    x + true
}

fn main() {}
