use ceed_dsl::prelude::*;

#[operator(output(v, space = s))]
fn load(#[interp(v)] v: &mut f64) {
    *v = 1.0;
}

fn evaluate(s: Space, device: &Device) -> ceed_dsl::Result<Vector> {
    Load { s }.build(device)?.evaluate()
}

fn main() {
    let _ = evaluate;
}
