use ceed_dsl::prelude::*;

#[qfunction]
fn flux(x: f64) -> f64 {
    let small = x as f32;
    small as f64 + 1u8 as f64
}

fn main() {}
