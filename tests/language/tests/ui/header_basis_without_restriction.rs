use ceed_dsl::prelude::*;

#[operator(
    input(u, basis = shape),
    output(v, restriction = dofs, basis = shape),
)]
fn mass(
    #[interp(u)] u: f64,
    #[interp(v)] v: &mut f64,
) {
    *v = u;
}

fn main() {}
