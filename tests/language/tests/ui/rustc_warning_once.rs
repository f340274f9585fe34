use ceed_dsl::prelude::*;

#[deny(unused_variables)]
#[qfunction]
fn flux(x: f64) -> f64 {
    let unused = x;
    x
}

fn main() {
    flux(1.0);
}
