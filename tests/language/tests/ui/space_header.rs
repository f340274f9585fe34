use ceed_dsl::prelude::*;

#[operator(input(u, space = s, basis = shape), output(v, space = s))]
fn both(#[interp(u)] u: f64, #[interp(v)] v: &mut f64) {
    *v = u;
}

#[operator(data(k, restriction = cells), output(v, space = s))]
fn mixed(#[value(k)] k: f64, #[interp(v)] v: &mut f64) {
    *v = k;
}

#[operator(output(v, space = s), geometry(x, restriction = nodes, basis = map))]
fn bound_geometry(#[interp(v)] v: &mut f64) {
    *v = 1.0;
}

#[operator(output(v, restriction = dofs, basis = shape), geometry(x))]
fn bare_geometry(#[interp(v)] v: &mut f64) {
    *v = 1.0;
}

#[operator(input(u, space = s), input(p, space = s), output(v, space = s))]
fn twins(#[interp(u)] u: f64, #[interp(p)] p: f64, #[interp(v)] v: &mut f64) {
    *v = u + p;
}

#[operator(data(k, space = k), output(v, space = s))]
fn clash(#[interp(k)] k: f64, #[interp(v)] v: &mut f64) {
    *v = k;
}

fn main() {}
