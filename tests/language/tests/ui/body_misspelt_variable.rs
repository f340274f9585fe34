use ceed_dsl::prelude::*;

#[qfunction]
fn flux(x: f64) -> f64 {
    let kappa = 2.0;
    kapa * x
}

fn main() {}
