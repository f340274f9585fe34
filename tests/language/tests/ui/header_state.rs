use ceed_dsl::prelude::*;

#[operator(input(u, restriction = dofs), state(peak, restriction = points))]
fn restricted(#[value(u)] u: f64, #[value(peak)] peak: &mut f64) {
    *peak = peak.max(u);
}

#[operator(input(u, space = s), state(peak))]
fn by_value(#[interp(u)] u: f64, #[value(peak)] peak: f64) {
    let _ = peak.max(u);
}

#[operator(input(u, space = s), state(peak))]
fn of_neighbour(#[interp(u)] u: f64, #[value(peak, outer)] peak: &mut f64) {
    *peak = peak.max(u);
}

fn main() {}
