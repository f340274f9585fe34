use ceed_dsl::prelude::*;

#[qfunction]
fn flux(x: f64) -> f64 {
    let items: Vec<f64> = [x].into();
    items[0] * x
}

fn main() {}
