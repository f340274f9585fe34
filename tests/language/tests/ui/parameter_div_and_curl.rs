use ceed_dsl::prelude::*;

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
)]
fn mass(
    #[div(u)] div: f64,
    #[curl(u)] curl: f64,
    #[interp(v)] v: &mut f64,
) {
    *v = div + curl;
}

fn main() {}
