//! Measures how far rounding keeps a residual from zero.
//!
//! Each entry of the iterate is shifted by a small random share of itself, forwards and backwards. The
//! first difference of the residuals shows what rounding the iterate costs, whatever the scale of each
//! entry. The second difference cancels that, and leaves the rounding errors of the evaluation.

use super::free_dofs::FreeDofs;
use crate::{Result, Vector};

/// Writes the residual at an iterate, with zeros at all but the free unknowns. Collective.
pub(super) type ResidualFn<'a> = dyn Fn(&Vector, &mut Vector) -> Result<()> + 'a;

/// A shift of hundreds or thousands of roundings, over which no function curves. The first is for `f32`.
const SHORT: [f64; 2] = [3e-5, 1e-12];
/// A shift that shows even where the iterate is added to something far larger, as in `I + ∇u`.
const LONG: [f64; 2] = [1e-3, 1e-6];
/// The backward shift over the forward one. With equal shifts, the roundings could cancel too.
const BACKWARD: f64 = 0.7137;

/// The surroundings of an iterate `x`, whose residual is `r`.
pub(super) struct RoundingProbe<'a> {
    pub residual_of: &'a ResidualFn<'a>,
    pub free: FreeDofs<'a>,
    pub x: &'a Vector,
    pub r: &'a Vector,
}

/// The norms of the differences of the residual over one shift.
struct Differences {
    /// The shift, in roundings of the iterate.
    roundings: f64,
    first: f64,
    second: f64,
}

impl RoundingProbe<'_> {
    /// The floor of a linear system's residual.
    pub fn linear_floor(&self) -> Result<f64> {
        Ok(self.differences(self.shift(LONG))?.floor())
    }

    /// The floor of any residual. It may be too low if the function hides the iterate's last digits.
    pub fn floor(&self) -> Result<f64> {
        Ok(self.differences(self.shift(SHORT))?.floor())
    }

    /// The floor of a function that hides the iterate's last digits, or 0 for another function.
    pub fn hidden_floor(&self) -> Result<f64> {
        let (long, longer) = (self.differences(self.shift(LONG))?, self.differences(32.0 * self.shift(LONG))?);
        // Curvature and kinks grow with the shift, and rounding errors do not.
        Ok(if longer.second <= 8.0 * long.second { long.floor() } else { 0.0 })
    }

    fn shift(&self, [single, double]: [f64; 2]) -> f64 {
        self.x.precision().choose(single, double)
    }

    fn differences(&self, shift: f64) -> Result<Differences> {
        let (device, len) = (self.x.device(), self.x.len());
        let (mut direction, mut shifted) = (Vector::zeros(device, len)?, Vector::noise(device, len, -0.5)?);
        direction.set_product(self.x, &shifted)?;
        let mut change_over = |shift: f64| -> Result<_> {
            shifted.copy_from(self.x)?;
            shifted.axpy(shift, &direction)?;
            let mut change = Vector::zeros(device, len)?;
            (self.residual_of)(&shifted, &mut change)?;
            change.axpy(-1.0, self.r)?;
            Ok(change)
        };
        let mut change = change_over(shift)?;
        let first = self.free.norm(&change)?;
        change.axpy(1.0 / BACKWARD, &change_over(-BACKWARD * shift)?)?;
        Ok(Differences { roundings: shift / self.x.precision().epsilon(), first, second: self.free.norm(&change)? })
    }
}

impl Differences {
    /// A few times the residual that the rounded solution would have. Zero if that is not known.
    fn floor(&self) -> f64 {
        let of_iterate = 8.0 / self.roundings * self.first;
        // Otherwise the residual is not nearly linear over the shift, and this is not rounding.
        let of_evaluation = if self.second <= 0.1 * self.first { self.second } else { 0.0 };
        Some(of_iterate + of_evaluation).filter(|floor| floor.is_finite()).unwrap_or(0.0)
    }
}
