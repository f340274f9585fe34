//! The QR factorisation of the near-null vectors on a few unknowns.

use crate::solver::amg::dense::add_multiple;
use crate::solver::amg::near_null::NearNull;

/// A vector that keeps less than this share of its length is a combination of the earlier ones.
const DEPENDENT: f64 = 1e-9;

/// The near-null vectors on some unknowns are `Q R`. `Q` has a column for each one that is independent there.
#[derive(Default)]
pub(super) struct Orthonormal {
    /// `Q`, as `[column][unknown]`.
    pub basis: Vec<f64>,
    /// `R`, as `[column][vector]`.
    pub coefficients: Vec<f64>,
    /// The vector that gave each column.
    pub sources: Vec<usize>,
}

impl Orthonormal {
    pub fn new(near_null: &NearNull, unknowns: &[u32]) -> Self {
        let (len, num_vectors) = (unknowns.len(), near_null.num_vectors);
        let mut basis = Vec::with_capacity(len * num_vectors);
        let (mut coefficients, mut sources) = (vec![0.0; num_vectors * num_vectors], Vec::with_capacity(num_vectors));
        for vector in (0..num_vectors).take_while(|_| len > 0) {
            basis.extend(unknowns.iter().map(|&unknown| near_null.at(unknown as usize)[vector]));
            let (earlier, own) = basis.split_at_mut(sources.len() * len);
            let whole = dot(own, own).sqrt();
            // The second pass removes what rounding has left of the first.
            for (column, earlier) in (0..2).flat_map(|_| earlier.chunks(len).enumerate()) {
                let share = dot(earlier, own);
                add_multiple(own, -share, earlier);
                coefficients[column * num_vectors + vector] += share;
            }
            let left = dot(own, own).sqrt();
            if left > DEPENDENT * whole {
                own.iter_mut().for_each(|entry| *entry /= left);
                coefficients[sources.len() * num_vectors + vector] = left;
                sources.push(vector);
            }
            basis.truncate(sources.len() * len);
        }
        coefficients.truncate(sources.len() * num_vectors);
        Self { basis, coefficients, sources }
    }
}

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
