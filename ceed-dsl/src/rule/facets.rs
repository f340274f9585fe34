//! Rules for the facets of a cell.

use super::{MAX_ORDER, Rule};
use crate::cell::Symmetry;
use crate::{Result, Topology};

impl Rule {
    /// A rule of the same order whose points stay where they are when the facet is turned, so that the cells on its two sides
    /// use the same ones. Of the library's, only those on a triangle above order 20 change.
    pub(crate) fn symmetric(&self) -> Result<Self> {
        if self.topology() != Topology::Triangle {
            return Ok(self.clone());
        }
        let (symmetries, mut points, mut weights) =
            (Symmetry::all(Topology::Triangle), Vec::<[f64; 2]>::new(), Vec::new());
        for (point, weight) in self.points().chunks(2).zip(self.weights()) {
            for [x, y, _] in symmetries.iter().map(|symmetry| symmetry.of_point([point[0], point[1], 0.0])) {
                let known = points.iter().position(|[a, b]| (a - x).abs() + (b - y).abs() < 1e-12);
                let share = weight / symmetries.len() as f64;
                match known {
                    Some(known) => weights[known] += share,
                    None => {
                        points.push([x, y]);
                        weights.push(share);
                    }
                }
            }
        }
        match weights.len() == self.num_points() {
            true => Ok(self.clone()),
            false => Self::from_points(Topology::Triangle, points.as_flattened(), &weights),
        }
    }

    /// The rule of the same kind and order on a facet of this one's cell. None for a rule of the user's.
    pub(crate) fn for_shape(&self, shape: Topology) -> Option<Result<Self>> {
        if let Some(line) = self.line() {
            return Some(Self::product(shape.dim(), line.clone()));
        }
        let is_own = |&order: &usize| Self::of_order(self.topology(), order).is_ok_and(|rule| rule.same_as(self));
        let lowest = (0..=MAX_ORDER).find(is_own)?;
        (lowest..=MAX_ORDER).take_while(is_own).last().map(|order| Self::of_order(shape, order))
    }
}
