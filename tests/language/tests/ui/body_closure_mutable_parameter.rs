use ceed_dsl::prelude::*;

#[qfunction]
fn filled(fill: impl Fn(&mut f64)) -> f64 {
    let mut x = 0.0;
    fill(&mut x);
    x
}

#[qfunction]
fn flux(x: f64) -> f64 {
    filled(|out| *out = x)
}

fn main() {}
