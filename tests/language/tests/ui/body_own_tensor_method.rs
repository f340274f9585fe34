use ceed_dsl::prelude::*;

trait PlaneStrain {
    fn dev(&self) -> Self;
}

impl PlaneStrain for SymMatrix<2> {
    fn dev(&self) -> Self {
        *self - self.trace() / 3.0 * Self::identity()
    }
}

#[qfunction]
fn mises(stress: SymMatrix<2>) -> f64 {
    stress.dev().norm()
}

fn main() {}
