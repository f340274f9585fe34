use ceed_dsl::prelude::*;

#[derive(Clone, Copy, QValue)]
struct Material {
    mu: f64,
}

impl Material {
    fn shear(self) -> f64 {
        self.mu
    }
}

#[qfunction]
fn flux(m: Material) -> f64 {
    m.shear()
}

fn main() {}
