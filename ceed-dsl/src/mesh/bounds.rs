//! Boxes around points, along the axes.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Bounds {
    pub low: [f64; 3],
    pub high: [f64; 3],
}

impl Bounds {
    pub fn of(points: impl IntoIterator<Item = [f64; 3]>) -> Self {
        let empty = Self { low: [f64::INFINITY; 3], high: [f64::NEG_INFINITY; 3] };
        points.into_iter().fold(empty, |bounds, point| Self {
            low: std::array::from_fn(|k| bounds.low[k].min(point[k])),
            high: std::array::from_fn(|k| bounds.high[k].max(point[k])),
        })
    }

    pub fn extent(&self, axis: usize) -> f64 {
        self.high[axis] - self.low[axis]
    }

    pub fn size(&self) -> f64 {
        (0..3).map(|k| self.extent(k)).fold(0.0, f64::max)
    }

    /// How far apart two points may be and count as one. Far from the origin, rounding is what counts.
    pub fn tolerance(&self, share_of_size: f64) -> f64 {
        share_of_size * self.size() + 1e-12 * self.low.iter().fold(0.0, |far, x| x.abs().max(far))
    }

    pub fn is_near(&self, point: [f64; 3], margin: f64) -> bool {
        (0..3).all(|k| self.low[k] - margin <= point[k] && point[k] <= self.high[k] + margin)
    }

    /// It has no branches, which a search would mispredict.
    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        (0..3).fold(true, |meets, k| meets & (self.low[k] <= other.high[k]) & (other.low[k] <= self.high[k]))
    }

    /// The bits of the coordinates of the centre of `inner`, interleaved.
    pub fn morton_code(&self, inner: &Self) -> u64 {
        const BITS: u32 = 21;
        let scale = f64::from((1u32 << BITS) - 1) / self.size();
        let steps: [u64; 3] =
            std::array::from_fn(|k| (((inner.low[k] + inner.high[k]) / 2.0 - self.low[k]) * scale) as u64);
        (0..BITS).rev().fold(0, |code, bit| steps.iter().rev().fold(code, |code, steps| code << 1 | steps >> bit & 1))
    }
}
