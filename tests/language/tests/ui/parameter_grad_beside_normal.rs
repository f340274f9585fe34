use ceed_dsl::prelude::*;

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
fn mass(
    #[grad(u)] du: SVector<2>,
    #[normal] n: SVector<2>,
    #[interp(v)] v: &mut f64,
) {
    *v = du.dot(n);
}

fn main() {}
