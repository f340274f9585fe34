use ceed_dsl::prelude::*;

#[qfunction]
fn flux(x: f64) -> f64 {
    unsafe { x.to_int_unchecked::<i32>() as f64 }
}

fn main() {}
