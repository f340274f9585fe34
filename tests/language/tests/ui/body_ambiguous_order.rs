use ceed_dsl::prelude::*;

#[qfunction]
fn flux(x: f64) -> f64 {
    let (mut items, mut i) = ([x; 2], 0);
    items[i] += {
        i += 1;
        x
    };
    items[i]
}

fn main() {}
