use ceed_dsl::prelude::*;

#[qfunction]
trait Model {
    fn modulus(&self) -> f64;

    fn flux<const D: usize>(&self, gradient: SVector<D>) -> SVector<D> {
        self.modulus() * gradient
    }
}

#[derive(Clone, Copy, QValue)]
struct Steel;

#[qfunction]
impl Model for Steel {
    fn modulus(&self) -> f64 {
        200.0
    }
}

impl Steel {
    fn flux(&self, gradient: SVector<3>) -> SVector<3> {
        gradient
    }
}

#[derive(Clone, Copy, QValue)]
struct Aged<M: Model> {
    model: M,
}

#[qfunction]
impl<M: Model> Model for Aged<M> {
    fn modulus(&self) -> f64 {
        0.5 * self.model.modulus()
    }
}

impl<M: Model> Aged<M> {
    fn modulus(&self) -> f64 {
        0.0
    }
}

#[qfunction]
trait Mean {
    fn midpoint(self, other: Self) -> Self;
}

#[qfunction]
impl Mean for f64 {
    fn midpoint(self, other: f64) -> f64 {
        (self * other).sqrt()
    }
}

fn main() {}
