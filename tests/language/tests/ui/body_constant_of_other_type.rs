use ceed_dsl::prelude::*;

const COUNT: u8 = 3;

#[qfunction]
fn flux(x: f64) -> f64 {
    x * COUNT as f64
}

fn main() {}
