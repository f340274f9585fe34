//! The language's functions in `f32`.

use ceed_dsl::prelude::*;
use ceed_dsl::{Result, Strides};

use super::{assert_agrees, noise};

/// CUDA reduces huge angles in `f64`, so those functions can be left out.
#[operator(input(u, restriction = rows), output(v, restriction = rows))]
fn everything<const HAS_ANGLES: usize>(#[value(u)] u: SVector<2>, #[value(v)] v: &mut SVector<2>) {
    let (x, y) = (u[0], 1.5 + u[1]);
    let powers = y.sqrt() + y.cbrt() + y.powf(x) + x.powi(3) + x.hypot(y) + y.recip() + x.mul_add(y, 0.3);
    let logs = x.exp() + x.exp2() + x.exp_m1() + y.ln() + x.ln_1p() + y.log2() + y.log10() + y.log(3.0);
    let arcs = x.asin() + x.acos() + x.atan() + x.atan2(y) + y.to_radians() + 0.01 * x.to_degrees();
    let hyperbolic = x.sinh() + x.cosh() + x.tanh() + x.asinh() + (0.5 + y).acosh() + x.atanh();
    let steps = y.floor() + y.ceil() + y.round() + y.trunc() + y.fract() + x.signum() + y.copysign(x) + y % 0.75;
    let choices = x.abs() + x.min(0.1) + x.max(0.2) + x.clamp(-0.25, 0.25) + f64::from(x.is_finite());
    let casts = (4.0 * y) as i32 as f64 + (4.0 * y) as usize as f64 + ((1e30 * y) as i32 - 2147483646) as f64;
    let angles = if HAS_ANGLES == 1 { x.sin() + x.cos() + x.tan() } else { 0.0 };
    let matrix = SMatrix::identity() + u.outer(u);
    *v = matrix.inverse() * SVector::from([powers + logs + arcs + angles, hyperbolic + steps + choices + casts]);
}

/// The operator on 20 rows, and its Jacobian.
pub fn with_every_function<const HAS_ANGLES: usize>(device: &Device) -> Result<[Operator; 2]> {
    let rows = Restriction::strided(20, 1, 2, Strides { node: 1, comp: 1, elem: 2 }, 40)?;
    let operator = Everything::<HAS_ANGLES> { rows }.build(device)?;
    Ok([operator.snapshot()?, operator.linearize(&noise(device, 40, 1))?])
}

#[test]
fn they_and_their_slopes_round_those_of_f64() {
    assert_agrees(|device| {
        with_every_function::<1>(device)?.iter().map(|it| it.applied_to(&noise(device, 40, 2))).collect()
    });
}
