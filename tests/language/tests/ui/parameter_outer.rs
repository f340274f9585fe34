use ceed_dsl::prelude::*;

#[operator(input(u, space = s), output(v, space = s))]
fn jump(
    #[interp(u)] u: f64,
    #[interp(v, outer)] v: &mut f64,
) {
    *v = u;
}

#[operator(output(v, space = s))]
fn weighted(
    #[weight(outer)] w: f64,
    #[interp(v)] v: &mut f64,
) {
    *v = w;
}

#[operator(input(u, space = s), output(v, space = s))]
fn misspelt(
    #[grad(u, other)] du: SVector<2>,
    #[interp(v)] v: &mut f64,
) {
    *v = du[0];
}

fn main() {}
