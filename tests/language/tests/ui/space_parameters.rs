use ceed_dsl::prelude::*;

#[operator(data(k, space = s), data(q), output(v, space = s))]
fn evaluations(#[value(k)] k: f64, #[interp(q)] q: f64, #[interp(x)] x: SVector<2>, #[interp(v)] v: &mut f64) {
    *v = k * q * x[0];
}

#[operator(output(v, space = s))]
fn geometry(#[position] x: SMatrix<2, 2>, #[jacobian] j: &mut SMatrix<2, 2>, #[interp(v)] v: &mut f64) {
    *v = x.det() * j.det();
}

#[operator(output(v, space = s))]
fn of_a_field(#[position(v)] x: SVector<2>, #[interp(v)] v: &mut f64) {
    *v = x[0];
}

#[operator(output(v, restriction = dofs, basis = shape))]
fn in_reference_space(#[position] x: SVector<2>, #[interp(v)] v: &mut f64) {
    *v = x[0];
}

fn main() {}
