//! Random well-typed bodies mean the same as plain Rust and on every device.
//!
//! The build script writes them. This program needs no files, so it can be copied to a machine with
//! a GPU and run there with `CEED_DSL_DEVICE` set.

use ceed_dsl::prelude::*;
use ceed_dsl_language_tests::{agree, central_difference, map_rows, slopes_of_rows};
use ceed_dsl_tests::devices;

const TWO: i32 = 2;

/// The number of the body, and then its arguments.
type Input = [f64; 7];
/// Only the first entry is subject to rounding.
type Output = [f64; 13];
type State = [f64; 7];

#[qfunction]
fn bump(by: i32, counter: &mut i32) -> i32 {
    *counter += by;
    *counter ^ 1
}

#[qfunction]
fn triple(items: [i32; 3]) -> [i32; 3] {
    items
}

#[qfunction]
fn same<T>(value: T) -> T {
    value
}

/// What the first call changes, the second sees.
#[qfunction]
fn second_call<T: Copy, U>(argument: T, mut f: impl FnMut(T) -> U) -> U {
    f(argument);
    f(argument)
}

#[derive(Clone, Copy, QValue)]
enum Choice {
    Nothing,
    Real(f64),
    Both { int: i32, real: f64 },
}

#[qfunction]
impl Choice {
    fn of(int: i32, real: f64) -> Self {
        match int.rem_euclid(3) {
            0 => Self::Nothing,
            1 => Self::Real(real),
            _ => Self::Both { int, real },
        }
    }
}

#[derive(Clone, Copy, QValue)]
struct Span(f64, f64);

#[qfunction]
impl Span {
    fn new(start: f64, end: f64) -> Self {
        Self(start, end)
    }
}

#[qfunction]
impl std::ops::Add for Span {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

#[qfunction]
impl std::ops::Neg for Span {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.1, self.0)
    }
}

#[qfunction]
impl std::ops::Mul<Span> for f64 {
    type Output = Span;

    fn mul(self, span: Span) -> Span {
        Span(span.0, self * span.1)
    }
}

#[qfunction]
trait Measured {
    type Size;

    fn size(&self) -> Self::Size;
}

#[qfunction]
impl Measured for Span {
    type Size = f64;

    fn size(&self) -> f64 {
        self.1 - self.0
    }
}

#[qfunction]
impl Measured for [i32; 3] {
    type Size = i32;

    fn size(&self) -> i32 {
        self.iter().fold(0, |size, item| 3 * size + item)
    }
}

#[qfunction]
fn measure<M: Measured>(measured: &M) -> M::Size {
    measured.size()
}

/// Both halves, as an `f64` cannot hold every `usize`.
#[qfunction]
fn halves(n: usize) -> (f64, f64) {
    ((n >> 32) as f64, (n & 0xffff_ffff) as f64)
}

#[qfunction]
fn state(x: f64, y: f64, i: i32, j: i32, n: usize, p: bool) -> State {
    let (high, low) = halves(n);
    [x, y, i as f64, j as f64, high, low, p as i32 as f64]
}

#[qfunction]
fn flatten((real, int, size, truth, smooth, rest): (f64, i32, usize, bool, f64, State)) -> Output {
    let (high, low) = halves(size);
    let first = [smooth, real, int as f64, high, low, truth as i32 as f64];
    std::array::from_fn(|k| if k < 6 { first[k] } else { rest[k - 6] })
}

fn inputs(num_bodies: usize) -> Vec<Input> {
    let reals = [0.75, -3.5, 0.0, 12.125, f64::NAN, 1e18, -0.0, 0.3, -7e9, f64::NEG_INFINITY, 2.5];
    let ints = [0.0, 1.0, -1.0, 7.0, -20.0, 2147483647.0, -2147483648.0];
    let sizes = [0.0, 3.0, 10.0, 1e10, 1e30];
    let row = |body: usize, k: usize| {
        let [x, y] = [k, k / 2 + 3].map(|k| reals[k % reals.len()]);
        let [i, j] = [k, k / 3 + 3].map(|k| ints[k % ints.len()]);
        [body as f64, x, y, i, j, sizes[k % sizes.len()], (k % 2) as f64]
    };
    (0..40).flat_map(|k| (0..num_bodies).map(move |body| row(body, k))).collect()
}

fn compare(texts: &[&str], plain: fn(Input, &mut Output), run: impl Fn(&Device, &[Input]) -> Vec<Output>) {
    let inputs = inputs(texts.len());
    for device in devices() {
        let outputs = run(&device, &inputs);
        assert_eq!(outputs.len(), inputs.len());
        for (input, found) in inputs.iter().zip(outputs) {
            let mut expected = Output::default();
            plain(*input, &mut expected);
            let tolerance = |k| if k == 0 { 1e-14 } else { 0.0 };
            assert!(
                (0..found.len()).all(|k| agree(found[k], expected[k], tolerance(k), expected[k].abs())),
                "on {device}, {input:?} gives\n{found:?}, not\n{expected:?}, in\n{}",
                texts[input[0] as usize]
            );
        }
    }
}

/// Derived slopes in `x` and `y` against finite differences, wherever those settle on a number.
fn compare_slopes(
    texts: &[&str],
    plain: fn(Input, &mut Output),
    run: impl Fn(&Device, &[Input], &[Input]) -> Vec<Output>,
) {
    const ALONG: Input = [0.0, 0.7, -0.4, 0.0, 0.0, 0.0, 0.0];
    /// The results that are no integers.
    const REALS: [usize; 4] = [0, 1, 6, 7];
    // Irregular reals stay clear of the bodies' literals, and small integers of cancellation.
    let row = |body: usize, k: f64| {
        [body as f64, 3.0 * k.sin(), 2.0 * (1.7 * k).cos(), k % 5.0 - 2.0, k % 3.0, k % 4.0, k % 2.0]
    };
    let inputs: Vec<_> = (1..=12).flat_map(|k| (0..texts.len()).map(move |body| row(body, k.into()))).collect();
    let f = |input| {
        let mut output = Output::default();
        plain(input, &mut output);
        output
    };
    for device in devices() {
        let (mut varying, mut unseen) = (0, 0);
        for (&input, found) in inputs.iter().zip(run(&device, &inputs, &vec![ALONG; inputs.len()])) {
            let (value, [coarse, fine]) =
                (f(input), [1e-5, 1e-6].map(|step| central_difference(f, input, ALONG, step)));
            let beside = f(std::array::from_fn(|k| input[k] + 1e-12 * ALONG[k]));
            for k in 0..found.len() {
                // A test for equality can put the point itself on another branch than its neighbours.
                let is_continuous = agree(beside[k], value[k], 1e-8, 1.0);
                let scale = fine[k].abs().max(1.0);
                if is_continuous
                    && value[k].abs() < 1e3
                    && fine[k].is_finite()
                    && agree(coarse[k], fine[k], 1e-6, scale)
                {
                    // A body that has made `x` or `y` huge has rounded the step away, as in `(x + 1e19) % 2.0`.
                    let is_huge = value[6..8].iter().any(|real| real.is_finite() && real.abs() > 1e10);
                    if is_huge && REALS.contains(&k) && fine[k] == 0.0 && found[k].is_finite() && found[k] != 0.0 {
                        unseen += 1;
                        continue;
                    }
                    assert!(
                        agree(found[k], fine[k], 1e-5, scale),
                        "on {device}, slope {k} at {input:?} is {}, not {}, in\n{}",
                        found[k],
                        fine[k],
                        texts[input[0] as usize]
                    );
                    varying += usize::from(fine[k] != 0.0);
                }
            }
        }
        assert!(varying > inputs.len(), "only {varying} slopes were not zero");
        assert!(200 * unseen < varying, "differences could not see {unseen} slopes");
    }
}

/// One kernel, in which each point runs the body that its input names.
macro_rules! batch {
    ($batch:ident; $($number:literal => $name:ident($x:ident, $y:ident, $i:ident, $j:ident, $n:ident, $p:ident) $body:block)*) => {
        #[allow(warnings, arithmetic_overflow, unconditional_panic, clippy::all)]
        mod $batch {
            use super::*;

            $(#[qfunction]
            fn $name(mut $x: f64, mut $y: f64, mut $i: i32, mut $j: i32, mut $n: usize, mut $p: bool)
                -> (f64, i32, usize, bool, f64, State) $body)*

            #[operator(input(u, restriction = from), output(v, restriction = to))]
            fn bodies(#[value(u)] u: Input, #[value(v)] v: &mut Output) {
                let (x, y, i, j, n, p) = (u[1], u[2], u[3] as i32, u[4] as i32, u[5] as usize, u[6] > 0.0);
                *v = flatten(match u[0] as i32 {
                    $($number => $name(x, y, i, j, n, p),)*
                    _ => return,
                });
            }

            #[test]
            fn agrees_with_plain_rust() {
                compare(&[$(stringify!($body)),*], bodies, |device, inputs| {
                    map_rows(device, inputs, |from, to| Bodies { from, to }).unwrap()
                });
            }

            #[test]
            fn slopes_agree_with_differences() {
                compare_slopes(&[$(stringify!($body)),*], bodies, |device, at, along| {
                    slopes_of_rows(device, at, along, |from, to| Bodies { from, to }).unwrap()
                });
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/bodies.rs"));
