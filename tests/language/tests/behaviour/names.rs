//! Identifiers that C++, the GPU compilers or the emitted code have uses for.
#![allow(nonstandard_style, clippy::just_underscores_and_digits)]

use ceed_dsl::prelude::*;

use crate::{compare, scattered};

#[derive(Clone, Copy, QValue)]
struct Real {
    λ: f64,
    lambda: f64,
    class: f64,
    class_: f64,
    r#type: f64,
    Real: f64,
}

#[derive(Clone, Copy, QValue)]
struct Params {
    params: Real,
}

#[qfunction]
fn Sqrt(Dot: f64) -> f64 {
    Dot.abs().sqrt()
}

#[qfunction]
fn sqrt(sqrt: f64) -> f64 {
    Sqrt(sqrt) + 1.0
}

#[qfunction]
fn r#static(ψ: f64) -> f64 {
    -ψ
}

#[operator(input(r#in, restriction = new), output(Φ, restriction = r#ref))]
fn r#virtual<const INLINE: usize>(
    #[value(r#in)] fault: [f64; INLINE],
    #[param] params: Params,
    #[param] template: f64,
    #[value(Φ)] double: &mut [f64; 4],
) {
    let [threadIdx, UNROLL] = [fault[0], fault[INLINE - 1]];
    let (user, physics, NAN, M_PI, linux, errno) = (1.0, 2.0, 3.0, 4.0, 5.0, 6.0);
    let (__device__, _1, 変数, usize, tmp) = (threadIdx, UNROLL, template, 7.0, 8.0);
    let sqrt = sqrt(__device__) + r#static(_1);
    let Real { λ, lambda, class, class_, r#type, Real } = params.params;
    double[0] = sqrt * user + physics * NAN - M_PI * linux + errno;
    double[1] = 変数 * usize + tmp;
    double[2] = λ + 2.0 * lambda + 4.0 * class + 8.0 * class_;
    double[3] = r#type - Real;
}

#[test]
fn any_identifier_works() {
    let params = Params { params: Real { λ: 1.0, lambda: 10.0, class: 100.0, class_: 1e3, r#type: 0.5, Real: 0.125 } };
    compare(
        &scattered(3),
        |u, v| r#virtual::<2>(u, params, 0.75, v),
        |new, r#ref| Virtual::<2> { new, r#ref, params, template: 0.75 },
    );
}
