use ceed_dsl::prelude::*;

#[derive(Clone, Copy, QValue)]
union Bits {
    real: f64,
}

fn main() {}
