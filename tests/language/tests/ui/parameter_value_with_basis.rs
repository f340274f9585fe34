use ceed_dsl::prelude::*;

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
)]
fn mass(
    #[value(u)] u: f64,
    #[interp(v)] v: &mut f64,
) {
    *v = u;
}

fn main() {}
