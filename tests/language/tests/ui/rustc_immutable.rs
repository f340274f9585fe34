use ceed_dsl::prelude::*;

#[qfunction]
fn flux(x: f64) -> f64 {
    let y = x;
    y += 1.0;
    x = y;
    x
}

fn main() {}
