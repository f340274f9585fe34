//! The copies of a point under the translations that join a periodic mesh's sides.

use std::array::from_fn;

use crate::cell::point::{add_multiple, difference, dot};
use crate::element::inverse;
use crate::mesh::Mesh;
use crate::mesh::bounds::Bounds;
use crate::mesh::periodic::TOLERANCE;

#[derive(Clone)]
pub(super) struct Periods {
    /// Independent translations, each with the vector that counts it in a displacement.
    shifts: Vec<[[f64; 3]; 2]>,
    centre: [f64; 3],
}

impl Periods {
    /// `bounds` are those of the whole mesh.
    pub fn new(mesh: &Mesh, bounds: Bounds) -> Self {
        let mut periods = Self { shifts: Vec::new(), centre: from_fn(|k| (bounds.low[k] + bounds.high[k]) / 2.0) };
        for shift in mesh.joined().map_or(&[][..], |joined| &joined.translations) {
            let rest =
                periods.shifts.iter().fold(*shift, |rest, [own, dual]| add_multiple(&rest, -dot(dual, shift), own));
            if dot(&rest, &rest).sqrt() <= bounds.tolerance(TOLERANCE) {
                continue;
            }
            let all: Vec<_> = periods.shifts.iter().map(|[own, _]| *own).chain([*shift]).collect();
            let gram = inverse(all.iter().map(|a| all.iter().map(|b| dot(a, b)).collect()).collect());
            let dual =
                |row: &[f64]| row.iter().zip(&all).fold([0.0; 3], |sum, (&x, shift)| add_multiple(&sum, x, shift));
            periods.shifts = all.iter().zip(&gram).map(|(own, row)| [*own, dual(row)]).collect();
        }
        periods
    }

    /// 1 if nothing is joined by a translation.
    pub fn num_copies(&self) -> usize {
        3usize.pow(self.shifts.len() as u32)
    }

    /// The middle `number` gives the copy that is nearest to the centre of the mesh. The others give those around it,
    /// since the sides need not be flat.
    pub fn copy(&self, point: &[f64; 3], number: usize) -> [f64; 3] {
        let from_centre = difference(point, &self.centre);
        (0..).zip(&self.shifts).fold(*point, |copy, (k, [shift, dual])| {
            let aside = (number / 3usize.pow(k) % 3) as f64 - 1.0;
            add_multiple(&copy, aside - dot(dual, &from_centre).round(), shift)
        })
    }
}
