use ceed_dsl::prelude::*;

macro_rules! scaled {
    ($x:ident => $value:expr) => {
        #[qfunction]
        fn flux($x: f64) -> f64 {
            let x = 2.0;
            x * $value
        }
    };
}

scaled!(x => x + 1.0);

fn main() {}
