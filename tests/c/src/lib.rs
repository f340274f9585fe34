//! The operators that the tests' programs call.

use ceed_dsl::prelude::*;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/c.md")]
struct Manual;

/// rho u + c u^3, with a drift that makes the matrix unsymmetric.
///
/// Text stays text: */ #error escaped /* ??/
/// *\
/// / #error escaped \
#[doc = "\u{0}\u{202e}\r#error escaped\n#error escaped"]
#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    data(rho, restriction = cells),
    geometry(x, restriction = nodes, basis = map),
)]
fn reaction(
    #[interp(u)] u: f64,
    #[grad(u)] du: f64,
    #[value(rho)] rho: f64,
    #[param] c: f64,
    #[param] drift: f64,
    #[interp(v)] v: &mut f64,
) {
    assert!(rho > 0.0, "the density must be positive");
    *v = rho * u + c * u * u * u + drift * du;
}

#[derive(Clone, Copy, QValue)]
struct Unit;

#[derive(Clone, Copy, QValue)]
struct Layer {
    λ: f64,
    r#type: i32,
    unit: Unit,
}

#[derive(Clone, Copy, QValue)]
enum Model {
    Constant,
    Linear(f64),
    Capped { slope: f64, cap: Option<f64> },
}

/// Its `clone` is the only code of a user's that runs on the host and can panic.
#[derive(Copy, QValue)]
struct Brittle(bool);

#[expect(clippy::non_canonical_clone_impl)]
impl Clone for Brittle {
    fn clone(&self) -> Self {
        assert!(!self.0, "the parameter broke");
        *self
    }
}

/// Hands back a parameter of each type.
#[operator(data(scale), output(v, restriction = rows))]
fn echo(
    #[value(scale)] scale: f64,
    #[param] matrix: SMatrix<2, 2>,
    #[param] layers: [Layer; 2],
    #[param] pair: (usize, bool),
    #[param] model: Model,
    #[param] brittle: Brittle,
    #[value(v)] v: &mut [f64; 6],
) {
    let _ = (brittle, layers[0].unit);
    let response = match model {
        Model::Constant => 1.0,
        Model::Linear(slope) => slope * scale,
        Model::Capped { slope, cap } => (slope * scale).min(cap.unwrap_or(1e9)),
    };
    *v = [matrix[0][1], layers[1].λ, layers[0].r#type as f64, pair.0 as f64, if pair.1 { 1.0 } else { 0.0 }, response];
}

/// The mass matrix.
#[operator(input(u, space = s), output(v, space = s))]
fn mass(#[interp(u)] u: f64, #[param] density: f64, #[interp(v)] v: &mut f64) {
    *v = density * u;
}

/// The largest value so far, and how far below that the field is.
#[operator(input(u, space = s), state(peak), store(gap))]
fn record(#[interp(u)] u: f64, #[value(peak)] peak: &mut f64, #[value(gap)] gap: &mut f64) {
    *peak = peak.max(u);
    *gap = *peak - u;
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = shape),
)]
fn jump(#[interp(u)] u: f64, #[interp(u, outer)] u_outer: f64, #[interp(v)] v: &mut f64) {
    *v = u - u_outer;
}

ceed_dsl_c::export!(sample: reaction = Reaction, echo = Echo, mass = Mass, record = Record, jump = Jump);
