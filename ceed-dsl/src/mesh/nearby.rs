//! Finds the points of a set that lie very near another.

use crate::cell::point::{distance, dot};
use crate::error::Result;
use crate::{memory, sort};

/// A direction, of length just under 1, along which the points of no grid line up.
pub(super) const SKEW: [f64; 3] = [0.327_190_413, 0.571_843_629, 0.752_284_183];

/// Points with their numbers, sorted by how far they lie along one direction.
pub(super) struct NearbyPoints(Vec<(usize, [f64; 3])>);

impl NearbyPoints {
    pub fn new(points: impl Iterator<Item = [f64; 3]>) -> Result<Self> {
        let mut points = memory::collect(points.enumerate())?;
        sort::by_key(&mut points, |(_, point)| sort::key_of_real(dot(point, &SKEW)))?;
        Ok(Self(points))
    }

    /// The numbers of those within `radius` of `centre`.
    pub fn within(&self, centre: &[f64; 3], radius: f64) -> impl Iterator<Item = usize> + use<'_> {
        let (centre, along) = (*centre, dot(centre, &SKEW));
        let first = self.0.partition_point(|(_, point)| dot(point, &SKEW) < along - radius);
        let slab = self.0[first..].iter().take_while(move |(_, point)| dot(point, &SKEW) <= along + radius);
        slab.filter(move |(_, point)| distance(point, &centre) <= radius).map(|&(number, _)| number)
    }
}
