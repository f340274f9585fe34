use ceed_dsl::prelude::*;

#[qfunction]
trait Model {
    fn modulus(&self) -> f64 {
        1.0
    }
}

#[derive(Clone, Copy, QValue)]
struct Steel;

impl Model for Steel {
    fn modulus(&self) -> f64 {
        200.0
    }
}

impl Steel {
    fn cast() -> Self {
        Self
    }
}

#[qfunction]
fn flux(x: f64) -> f64 {
    x * Steel::cast().modulus()
}

fn main() {}
