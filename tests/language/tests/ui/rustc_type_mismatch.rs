use ceed_dsl::prelude::*;

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
)]
fn mass(
    #[grad(u)] du: SVector<2>,
    #[interp(v)] v: &mut f64,
) {
    let scale: f64 = 2;
    *v = scale * du;
}

fn main() {}
