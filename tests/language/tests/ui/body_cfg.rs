use ceed_dsl::prelude::*;

#[qfunction]
fn flux(x: f64) -> f64 {
    #[cfg(test)]
    let x = 2.0 * x;
    x
}

fn main() {}
