use ceed_dsl::prelude::*;

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    data(k),
)]
fn mass(
    #[interp(u)] u: f64,
    #[grad(k)] k: SVector<2>,
    #[interp(v)] v: &mut f64,
) {
    *v = k[0] * u;
}

fn main() {}
