use ceed_dsl::prelude::*;

#[derive(Clone, Copy, QValue)]
struct Material {
    mu: f64,
}

#[qfunction]
fn flux(m: Material) -> f64 {
    m.nu
}

fn main() {}
