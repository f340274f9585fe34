use ceed_dsl::prelude::*;

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    data(unused),
)]
fn mass(
    #[interp(u)] u: &mut f64,
    #[interp(v)] v: &mut f64,
) {
    let items = vec![*u];
    println!("{u}");
    *v = items[0];
}

fn main() {}
