use ceed_dsl::prelude::*;

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
)]
fn mass(
    #[interp(u)] u: f64,
    #[interp(u)] again: f64,
    #[interp(v)] v: &mut f64,
) {
    *v = u * again;
}

fn main() {}
