use ceed_dsl::prelude::*;

#[derive(Clone, Copy, QValue)]
struct Material {
    mu: f64,
}

impl std::ops::Add for Material {
    type Output = Self;

    fn add(self, _: Self) -> Self {
        self
    }
}

#[qfunction]
fn flux(m: Material) -> f64 {
    (m + m).mu
}

fn main() {}
