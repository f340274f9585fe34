use ceed_dsl::prelude::*;

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
)]
fn mass(
    #[interp(u)] u: f64,
    #[weight] w: SVector<2>,
    #[grad(u)] du: (f64, f64),
    #[interp(v)] v: &mut f64,
) {
    *v = u * w[0] * du.0;
}

fn main() {}
