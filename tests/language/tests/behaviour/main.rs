//! Each part of the language, on every device, against the plain Rust function.

// Users who forbid it must be able to use the macros.
#![forbid(unsafe_code)]

/// Defines an operator on arrays, and a test that it gives what its plain function does.
///
/// Results may differ by rounding, relative to themselves or to 1.
macro_rules! agrees {
    ($test:ident, $inputs:expr, |$u:ident: [f64; $IN:expr]| -> [f64; $OUT:expr] $body:block $(, $further:ident)?) => {
        #[test]
        fn $test() {
            #[qfunction]
            fn body($u: [f64; $IN]) -> [f64; $OUT] $body

            #[operator(input(u, restriction = from), output(v, restriction = to))]
            fn pointwise(#[value(u)] u: [f64; $IN], #[value(v)] v: &mut [f64; $OUT]) {
                *v = body(u);
            }

            let (inputs, bind) = ($inputs, |from, to| Pointwise { from, to });
            $crate::compare(&inputs, pointwise, bind);
            $($crate::$further(&inputs, pointwise, bind);)?
        }
    };
}

/// Like `agrees!`, and checks the derivative against differences too.
macro_rules! agrees_with_slopes {
    ($($case:tt)*) => { agrees!($($case)*, compare_slopes); };
}

mod closures;
mod complex;
mod control;
mod derivatives;
mod enums;
mod faults;
mod helpers;
mod iterators;
mod linearity;
mod methods;
mod names;
mod numbers;
mod plasticity;
mod tensors;
mod values;

use ceed_dsl::__private::Definition;
use ceed_dsl::Restriction;
use ceed_dsl_language_tests::{agree, central_difference, map_rows, slopes_of_rows};

fn compare<B: Definition, const IN: usize, const OUT: usize>(
    inputs: &[[f64; IN]],
    plain: impl Fn([f64; IN], &mut [f64; OUT]),
    bind: impl Fn(Restriction, Restriction) -> B,
) {
    for device in ceed_dsl_tests::devices() {
        let outputs: Vec<[f64; OUT]> = map_rows(&device, inputs, &bind).unwrap();
        assert_eq!(outputs.len(), inputs.len());
        for (input, found) in inputs.iter().zip(outputs) {
            let mut expected = [0.0; OUT];
            plain(*input, &mut expected);
            for (k, (found, expected)) in found.into_iter().zip(expected).enumerate() {
                assert!(
                    agree(found, expected, 1e-13, expected.abs().max(1.0)),
                    "on {device}, result {k} of {input:?} is {found}, not {expected}"
                );
            }
        }
    }
}

/// Compares the Jacobian with differences of the plain function.
fn compare_slopes<B: Definition, const IN: usize, const OUT: usize>(
    inputs: &[[f64; IN]],
    plain: impl Fn([f64; IN], &mut [f64; OUT]),
    bind: impl Fn(Restriction, Restriction) -> B,
) {
    let along: Vec<[f64; IN]> = scattered(2 * inputs.len()).split_off(inputs.len());
    let value = |input| {
        let mut output = [0.0; OUT];
        plain(input, &mut output);
        output
    };
    for device in ceed_dsl_tests::devices() {
        let slopes: Vec<[f64; OUT]> = slopes_of_rows(&device, inputs, &along, &bind).unwrap();
        for ((at, along), found) in inputs.iter().zip(&along).zip(slopes) {
            for (k, (found, expected)) in
                found.into_iter().zip(central_difference(value, *at, *along, 1e-6)).enumerate()
            {
                let is_close = agree(found, expected, 1e-6, expected.abs().max(1.0));
                assert!(is_close, "on {device}, slope {k} at {at:?} is {found}, not {expected}");
            }
        }
    }
}

/// Rows of irregular numbers between -1 and 1.
fn scattered<const N: usize>(num_rows: usize) -> Vec<[f64; N]> {
    let entry = |k: usize| ((k * k) as f64 * 0.37 + 1.0).sin();
    (0..num_rows).map(|row| std::array::from_fn(|k| entry(row * N + k))).collect()
}

/// Rows that hold the integers from -3 to 9.
fn counting() -> Vec<[f64; 1]> {
    (-3..10).map(|k| [f64::from(k)]).collect()
}
