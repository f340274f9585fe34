use ceed_dsl::prelude::*;

#[qfunction]
fn flux(x: f64) -> f64 {
    *Box::new(x)
}

fn main() {}
