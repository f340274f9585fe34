use ceed_dsl::prelude::*;

#[qfunction]
fn record(x: f64, slot: &mut f64) {
    if x > 0.0 {
        *slot = x;
    }
}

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
    record(u, state);
}

fn main() {}
