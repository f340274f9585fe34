//! The physics of `snes.c`.

use std::f64::consts::PI;

use ceed_dsl::prelude::*;

/// The residual of -div((1 + beta u^2) grad u) = f, where f makes sin(pi x) sin(pi y) the solution.
#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
pub fn residual(
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<2>,
    #[position] x: SVector<2>,
    #[param] beta: f64,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<2>,
) {
    let ((sin_x, cos_x), (sin_y, cos_y)) = ((PI * x[0]).sin_cos(), (PI * x[1]).sin_cos());
    let (exact, slope) = (sin_x * sin_y, PI * SVector::new([cos_x * sin_y, sin_x * cos_y]));
    let f = 2.0 * PI * PI * exact * (1.0 + beta * exact * exact) - 2.0 * beta * exact * slope.norm_squared();
    *v = -f;
    *dv = (1.0 + beta * u * u) * du;
}

ceed_dsl_c::export!(conduction: residual = Residual);
