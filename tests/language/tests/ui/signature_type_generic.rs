use ceed_dsl::prelude::*;

#[qfunction]
fn flux<T: Copy>(x: T) -> T {
    x
}

fn main() {}
