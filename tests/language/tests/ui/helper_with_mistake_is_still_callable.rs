use ceed_dsl::prelude::*;

#[qfunction]
fn noisy(x: f64) -> f64 {
    dbg!(x)
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
)]
fn mass(
    #[interp(u)] u: f64,
    #[interp(v)] v: &mut f64,
) {
    *v = noisy(u);
}

fn main() {}
