use ceed_dsl::prelude::*;

#[qfunction]
unsafe fn flux(x: f64) -> f64 {
    x
}

fn main() {}
