use ceed_dsl::prelude::*;

#[derive(Clone, Copy)]
struct Material {
    mu: f64,
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
)]
fn mass(
    #[interp(u)] u: Material,
    #[interp(v)] v: &mut f64,
) {
    *v = u.mu;
}

fn main() {}
