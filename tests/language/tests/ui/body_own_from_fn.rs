use ceed_dsl::prelude::*;

fn from_fn<T, const N: usize, F: Fn(usize) -> T>(f: F) -> [T; N] {
    std::array::from_fn(|i| f(i + 1))
}

#[qfunction]
fn flux(x: f64) -> f64 {
    let [y] = from_fn(|i| x * i as f64);
    y
}

fn main() {}
