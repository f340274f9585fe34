use ceed_dsl::prelude::*;

#[operator(
    input(u, restriction = dofs, bases = shape),
    output(v, restriction = dofs, basis = shape),
)]
fn mass(
    #[interp(u)] u: f64,
    #[interp(v)] v: &mut f64,
) {
    *v = u;
}

fn main() {}
