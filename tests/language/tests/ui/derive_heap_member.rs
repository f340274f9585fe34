use ceed_dsl::prelude::*;

#[derive(Clone, QValue)]
struct Table {
    values: Vec<f64>,
}

fn main() {}
