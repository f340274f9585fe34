//! Literals, casts, integer arithmetic and the functions of reals.
#![allow(clippy::unnecessary_cast, clippy::precedence, reason = "such code must work too")]

use std::f64::consts::{self, PI};

use ceed_dsl::prelude::*;

const EDGES: [f64; 15] = [
    0.0,
    -0.0,
    0.3,
    -0.5,
    1.0,
    2.5,
    -3.5,
    40.0,
    2147483647.5,
    -2147483649.0,
    1.9e19,
    -1e300,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

fn pairs(values: &[f64]) -> Vec<[f64; 2]> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])).collect()
}

agrees!(functions_of_one_real, EDGES.map(|x| [x]), |u: [f64; 1]| -> [f64; 37] {
    let [x] = u;
    let (sin, cos) = x.sin_cos();
    // Rust's own `asinh` and `acosh` overflow early.
    let tame = x.clamp(-1e100, 1e100);
    [
        x.sqrt(),
        x.cbrt(),
        x.recip(),
        x.exp(),
        x.exp2(),
        x.exp_m1(),
        x.ln(),
        x.ln_1p(),
        x.log2(),
        x.log10(),
        f64::sin(x),
        <f64>::cos(x),
        x.tan(),
        x.asin(),
        x.acos(),
        x.atan(),
        sin,
        cos,
        x.sinh(),
        x.cosh(),
        x.tanh(),
        tame.asinh(),
        tame.acosh(),
        x.atanh(),
        x.abs(),
        x.signum(),
        x.floor(),
        x.ceil(),
        x.round(),
        x.round_ties_even(),
        x.trunc(),
        x.fract(),
        x.to_degrees(),
        x.to_radians(),
        f64::from(x.is_nan()),
        f64::from(x.is_finite()),
        x.is_infinite().into(),
    ]
});

agrees!(functions_of_two_reals, pairs(&EDGES), |u: [f64; 2]| -> [f64; 12] {
    let [x, y] = u;
    let sign = if y.is_nan() { 1.0 } else { y };
    [
        x.powf(y),
        x.powi((y as i32).clamp(-5, 5)),
        x.hypot(y),
        x.log(y),
        x.atan2(y),
        x.min(y),
        f64::max(x, y),
        x.copysign(sign),
        x.mul_add(y, 0.25),
        x % y,
        x.rem_euclid(y),
        x.clamp(-1.0, 2.0),
    ]
});

agrees!(casts_saturate_and_wrap, EDGES.map(|x| [x]), |u: [f64; 1]| -> [f64; 7] {
    let (int, size) = (u[0] as i32, u[0] as usize);
    [
        int as f64,
        size as f64,
        (int as usize % 1000) as f64,
        size as i32 as f64,
        (int > 0) as usize as f64,
        (3_000_000_000 as usize + size % 2) as f64,
        (!0 >> 1) as usize as f64,
    ]
});

const INTEGERS: [f64; 7] = [1.0, -1.0, 7.0, -33.0, 65.0, 2147483647.0, -2147483648.0];

agrees!(integers_wrap, pairs(&INTEGERS), |u: [f64; 2]| -> [f64; 20] {
    let (a, b) = (u[0] as i32, u[1] as i32);
    let (m, n) = (a as usize, b as usize);
    let signed = [
        a + b,
        a - b,
        a * b,
        -a,
        a.wrapping_div(b),
        a.wrapping_rem(b),
        a.rem_euclid(b & !1 | 2),
        a << b,
        a >> n,
        a.abs(),
        a.signum(),
        a.wrapping_neg().wrapping_add(1).wrapping_sub(b),
        !a & b,
    ];
    let unsigned = [m - n, m * n, m / n, m % n, m << b, m >> n, m.min(n).clamp(2, 99)];
    std::array::from_fn(|k| if k < signed.len() { signed[k] as f64 } else { (unsigned[k - 13] % 1_000_003) as f64 })
});

mod tables {
    pub const WEIGHTS: [(f64, i32); 2] = [(0.1, -1), (f64::INFINITY, i32::MIN)];
    #[allow(non_upper_case_globals)]
    pub const κ: f64 = 1.0 / 3.0;
}

agrees!(literals_and_constants_have_rusts_types, [[0.0], [1.0]], |u: [f64; 1]| -> [f64; 9] {
    const LOCAL: usize = 2 + 3;
    const SHEAR: SMatrix<2, 2> = SMatrix::new([[1.0, 0.5], [0.0, 1.0]]);
    let wide = 100_000;
    let square: usize = wide * wide;
    let narrow = 100_000;
    let (weight, order) = tables::WEIGHTS[u[0] as usize];
    [
        square as f64,
        (narrow * (narrow + order.signum())) as f64,
        (7 / 2) as f64 + 7.0 / 2.0 + 1e0 + 2f64,
        weight,
        order as f64,
        PI + consts::E + std::f64::consts::LN_2 + tables::κ,
        [1.0; LOCAL].len() as f64,
        f64::EPSILON * 1e16,
        SHEAR[0][u[0] as usize],
    ]
});
