use ceed_dsl::prelude::*;

#[allow(non_upper_case_globals)]
const limit: i32 = 3;

#[qfunction]
fn flux(x: f64) -> f64 {
    match x as i32 {
        limit => 0.0,
        _ => x,
    }
}

fn main() {}
