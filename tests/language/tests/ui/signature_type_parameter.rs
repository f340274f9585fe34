use ceed_dsl::prelude::*;

#[qfunction]
trait Model {
    fn modulus(&self) -> f64;
}

#[operator(input(u), output(v))]
fn unbound<M: Model>(#[value(u)] u: f64, #[value(v)] v: &mut f64) {
    *v = u;
}

#[qfunction]
fn sum<T: std::ops::Add<Output = T>>(a: T, b: T) -> T {
    a + b
}

#[qfunction]
fn dynamic(f: &dyn Fn(f64) -> f64) -> f64 {
    f(1.0)
}

fn main() {}
