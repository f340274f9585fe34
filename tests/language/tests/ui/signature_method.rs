use ceed_dsl::prelude::*;

#[derive(Clone, Copy, QValue)]
struct Material {
    mu: f64,
}

impl Material {
    #[qfunction]
    fn shear(&self) -> f64 {
        self.mu
    }
}

fn main() {}
