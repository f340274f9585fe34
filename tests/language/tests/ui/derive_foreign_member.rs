use ceed_dsl::prelude::*;

#[derive(Clone, Copy, QValue)]
struct Load {
    duration: std::time::Duration,
}

fn main() {}
