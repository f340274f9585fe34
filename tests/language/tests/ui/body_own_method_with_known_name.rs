use ceed_dsl::prelude::*;

trait Norm {
    fn norm(self) -> f64;
}

impl Norm for f64 {
    fn norm(self) -> f64 {
        self.abs()
    }
}

#[qfunction]
fn flux(x: f64) -> f64 {
    x.norm()
}

fn main() {}
