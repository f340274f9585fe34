use ceed_dsl::prelude::*;

#[operator(output(v))]
struct Mass;

fn main() {}
