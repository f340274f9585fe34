//! What the tests of the operator language share. It is also the other crate that they call
//! helpers from.

pub mod materials;

use ceed_dsl::__private::Definition;
use ceed_dsl::{Device, Operator, Restriction, Result, Strides, Vector};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/language.md")]
struct LanguageReference;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/models.md")]
struct Models;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/materials.md")]
struct Materials;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/libceed.md")]
struct LibceedNames;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/operators.md")]
struct Operators;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/complex.md")]
struct ComplexNumbers;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/derivatives.md")]
struct Derivatives;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/tutorial.md")]
struct Tutorial;

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;

/// One point for each element, with its components side by side.
pub fn rows(num_rows: usize, num_comp: usize) -> Restriction {
    let strides = Strides { node: 1, comp: 1, elem: num_comp };
    Restriction::strided(num_rows, 1, num_comp, strides, num_rows * num_comp).unwrap()
}

/// Applies an operator with no basis to each row. `bind` gets the input's and the output's
/// restrictions.
pub fn map_rows<B: Definition, const IN: usize, const OUT: usize>(
    device: &Device,
    inputs: &[[f64; IN]],
    bind: impl FnOnce(Restriction, Restriction) -> B,
) -> Result<Vec<[f64; OUT]>> {
    let operator = Operator::new(bind(rows(inputs.len(), IN), rows(inputs.len(), OUT)), device)?;
    let outputs = operator.applied_to(&Vector::from_slice(device, inputs.as_flattened())?)?;
    Ok(outputs.to_vec()?.as_chunks().0.to_vec())
}

/// Like [`map_rows`], for the operator's Jacobian at each row of `at`, along that row of `along`.
pub fn slopes_of_rows<B: Definition, const IN: usize, const OUT: usize>(
    device: &Device,
    at: &[[f64; IN]],
    along: &[[f64; IN]],
    bind: impl FnOnce(Restriction, Restriction) -> B,
) -> Result<Vec<[f64; OUT]>> {
    let operator = Operator::new(bind(rows(at.len(), IN), rows(at.len(), OUT)), device)?;
    let jacobian = operator.linearize(&Vector::from_slice(device, at.as_flattened())?)?;
    let slopes = jacobian.applied_to(&Vector::from_slice(device, along.as_flattened())?)?;
    Ok(slopes.to_vec()?.as_chunks().0.to_vec())
}

/// The slope of `f` at `at` along `along`, from its values a `step` to each side.
pub fn central_difference<const IN: usize, const OUT: usize>(
    f: impl Fn([f64; IN]) -> [f64; OUT],
    at: [f64; IN],
    along: [f64; IN],
    step: f64,
) -> [f64; OUT] {
    let [ahead, behind] = [step, -step].map(|step| f(std::array::from_fn(|k| at[k] + step * along[k])));
    std::array::from_fn(|k| (ahead[k] - behind[k]) / (2.0 * step))
}

/// Whether both are NaN, or they differ by at most `tolerance` relative to `scale`.
pub fn agree(found: f64, expected: f64, tolerance: f64, scale: f64) -> bool {
    found == expected
        || (found.is_nan() && expected.is_nan())
        || (expected.is_finite() && (found - expected).abs() <= tolerance * scale)
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/spaces.md")]
struct Spaces;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/checkpoints.md")]
struct Checkpoints;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/facets.md")]
struct Facets;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/probes.md")]
struct Probes;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/precision.md")]
struct Precision;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/results.md")]
struct Results;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/time.md")]
struct TimeSteps;
