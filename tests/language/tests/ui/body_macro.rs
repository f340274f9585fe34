use ceed_dsl::prelude::*;

#[qfunction]
fn flux(x: f64) -> f64 {
    println!("{x}");
    x
}

fn main() {}
