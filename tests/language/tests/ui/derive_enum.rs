use ceed_dsl::prelude::*;

#[derive(Clone, Copy, QValue)]
enum Model {
    Linear,
}

fn main() {}
