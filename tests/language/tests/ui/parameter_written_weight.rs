use ceed_dsl::prelude::*;

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
)]
fn mass(
    #[interp(u)] u: f64,
    #[weight] w: &mut f64,
    #[interp(v)] v: &mut f64,
) {
    *w = u;
    *v = u;
}

fn main() {}
