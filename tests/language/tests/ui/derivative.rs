use ceed_dsl::prelude::*;

#[qfunction(slope = twice)]
fn unknown_key(x: f64) -> f64 {
    x
}

#[qfunction(derivative = twice)]
fn writes(x: &mut f64) {
    *x = 1.0;
}

mod own_detach {
    use ceed_dsl::qfunction;

    fn detach<T>(x: T) -> T {
        x
    }

    #[qfunction]
    fn frozen(x: f64) -> f64 {
        detach(x)
    }
}

fn main() {}
