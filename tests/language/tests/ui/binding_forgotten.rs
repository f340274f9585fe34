use ceed_dsl::prelude::*;

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
)]
fn mass(
    #[interp(u)] u: f64,
    #[param] kappa: f64,
    #[interp(v)] v: &mut f64,
) {
    *v = kappa * u;
}

fn bind(dofs: Restriction, shape: Basis) {
    let _ = Mass { dofs, shape }.build(&Device::cpu());
}

fn main() {}
