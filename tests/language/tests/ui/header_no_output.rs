use ceed_dsl::prelude::*;

#[operator(
    input(u, restriction = dofs, basis = shape),
)]
fn mass(
    #[interp(u)] u: f64,
) {
    let _ = u;
}

fn main() {}
