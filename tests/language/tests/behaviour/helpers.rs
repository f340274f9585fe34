//! `#[qfunction]` functions, here, in other modules and in another crate.

use ceed_dsl::prelude::*;
use ceed_dsl_language_tests::materials::{self, Lame, hooke as imported_hooke};
use ceed_dsl_language_tests::rows;

use crate::scattered;

mod left {
    #[ceed_dsl::qfunction]
    pub fn scale(x: f64) -> f64 {
        2.0 * super::right::scale(x)
    }
}

mod right {
    #[ceed_dsl::qfunction]
    pub(super) const fn scale(x: f64) -> f64 {
        x + 1.0
    }
}

#[qfunction]
fn extremes<const N: usize>(values: &[f64; N]) -> (f64, f64) {
    let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
    for &value in values {
        (low, high) = (low.min(value), high.max(value));
    }
    (low, high)
}

#[qfunction]
fn exchange(a: &mut f64, b: &mut f64) {
    (*a, *b) = (*b, *a);
}

#[qfunction]
fn product(a: &f64, b: &f64) -> f64 {
    a * b
}

#[qfunction]
fn square_and_exchange(a: &mut f64, b: &mut f64) {
    *a = product(a, a) + product(b, &3.0);
    exchange(a, b)
}

#[qfunction]
fn size<const N: usize>() -> f64 {
    N as f64
}

agrees!(helpers_are_generic_and_take_references, scattered(5), |u: [f64; 3]| -> [f64; 6] {
    let (low, high) = extremes(&u);
    let mut spread = [extremes(&[low, 0.0]).1, high];
    let mut other = size::<2>() + size::<3>();
    square_and_exchange(&mut spread[(low < -0.5) as usize], &mut other);
    exchange(&mut 1.0, &mut { other });
    #[allow(clippy::match_single_binding)]
    exchange(
        &mut 2.0,
        &mut match low < 0.0 {
            _ => other,
        },
    );
    let scale = left::scale(u[0]);
    [low, spread[0], spread[1], other, scale, right::scale(scale)]
});

agrees!(helpers_come_from_another_crate, scattered(5), |u: [f64; 4]| -> [f64; 2] {
    let strain = SMatrix::from([[u[0], u[1]], [u[2], u[3]]]).sym();
    let material = Lame { λ: 2.0, μ: 0.5 };
    [imported_hooke(&material, strain)[0][1], materials::hooke::<3>(&material, SymMatrix::identity()).trace()]
});

#[qfunction]
fn record(x: f64, slot: &mut f64) {
    if x < 0.0 {
        *slot = -1.0;
    } else {
        overwrite(slot, x);
    }
}

#[qfunction]
fn overwrite(slot: &mut f64, x: f64) {
    *slot = 2.0 * x;
}

#[test]
fn a_helper_can_assign_a_store() {
    #[operator(input(u, restriction = points), store(kept))]
    fn keep(#[value(u)] u: f64, #[value(kept)] kept: &mut f64) {
        record(u, kept);
    }

    for device in ceed_dsl_tests::devices() {
        let kept = Store::new();
        let operator = Keep { points: rows(2, 1), kept: kept.clone() }.build(&device).unwrap();
        operator.applied_to(&Vector::from_slice(&device, &[-3.0, 4.0]).unwrap()).unwrap();
        assert_eq!(kept.get().unwrap().to_vec().unwrap(), [-1.0, 8.0], "on {device}");
    }
}
