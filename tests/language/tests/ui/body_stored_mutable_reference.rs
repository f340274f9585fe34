use ceed_dsl::prelude::*;

#[qfunction]
fn flux(x: f64) -> f64 {
    let mut a = x;
    let both = (&mut a, 1.0);
    *both.0 = both.1;
    a
}

fn main() {}
