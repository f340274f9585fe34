use ceed_dsl::prelude::*;

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    data(density),
)]
fn mass(
    #[interp(u)] u: f64,
    #[value(densty)] rho: f64,
    #[interp(v)] v: &mut f64,
) {
    *v = rho * u;
}

fn bind(dofs: Restriction, shape: Basis, density: Vector) {
    let _ = Mass { dofs, shape, density }.build(&Device::cpu());
}

fn main() {}
