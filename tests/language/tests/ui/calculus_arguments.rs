use ceed_dsl::prelude::*;
use ceed_dsl::{gradient, local_solve};

#[qfunction]
fn by_an_array(x: [f64; 2]) -> [f64; 2] {
    gradient(|x: [f64; 2]| x[0] * x[1], x)
}

#[qfunction]
fn of_a_vector(x: SVector<2>) -> SVector<2> {
    gradient(|x| 2.0 * x, x)
}

#[qfunction]
fn for_a_matrix(a: SMatrix<2, 2>) -> SMatrix<2, 2> {
    local_solve(|x: SMatrix<2, 2>| x * x - a, a)
}

#[qfunction]
fn with_too_few_equations(a: SVector<2>) -> SVector<2> {
    local_solve(|x: SVector<2>| x.norm() - 1.0, a)
}

fn main() {}
