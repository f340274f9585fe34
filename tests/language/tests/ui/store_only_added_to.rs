use ceed_dsl::prelude::*;

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    store(state),
)]
fn mass(
    #[interp(u)] u: f64,
    #[interp(v)] v: &mut f64,
    #[value(state)] state: &mut f64,
) {
    *v = u;
    *state += u;
}

fn main() {}
