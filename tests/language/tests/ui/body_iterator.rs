use ceed_dsl::prelude::*;

#[qfunction]
fn held(x: [f64; 2]) -> f64 {
    let squares = x.iter().map(|y| y * y);
    squares.sum()
}

#[qfunction]
fn unknown(x: [f64; 2]) -> f64 {
    x.iter().chain(&x).sum()
}

#[qfunction]
fn misordered(x: [f64; 2]) -> f64 {
    x.iter().filter(|y| **y > 0.0).skip(1).sum()
}

fn main() {}
