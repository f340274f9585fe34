use ceed_dsl::prelude::*;

#[qfunction]
fn flux(x: f64) -> f64 {
    [x, 1.0].iter().map(|y| y * y).sum()
}

fn main() {}
