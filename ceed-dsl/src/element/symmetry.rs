//! What a symmetry of the reference cell does to an element's unknowns.
//!
//! A cell whose corners are renumbered by a symmetry is the same cell, with the same functions on it. Each of its
//! unknowns is then another of the old ones, up to a sign, or a sum of two that share a point.

use std::array::from_fn;

use super::basis::Basis;
use super::dofs::Dof;
use super::evaluations::Sobolev;
use crate::Rule;
use crate::cell::Symmetry;
use crate::sort;

/// How an element's unknowns follow from those that it had before it was turned.
#[derive(Clone)]
pub(crate) struct Turn {
    /// The old unknown that comes to each place.
    pub from: Vec<u32>,
    /// For each place, the factors of what has come to the one before, to itself and to the next. Empty if that is all.
    pub rows: Vec<[i8; 3]>,
}

impl Turn {
    pub fn permutation(from: Vec<u32>) -> Self {
        Self { from, rows: Vec::new() }
    }

    /// That of values at the points of a rule. None unless the rule has the symmetry.
    pub fn of_points(rule: &Rule, symmetry: &Symmetry) -> Option<Self> {
        let points: Vec<_> = rule.points().chunks(rule.dim()).map(|point| Dof::along(0, point)).collect();
        Self::of_dofs(&points, symmetry, &|direction| direction)
    }

    /// `turned` gives the direction along which the old function has the value of a new unknown.
    fn of_dofs(dofs: &[Dof], symmetry: &Symmetry, turned: &dyn Fn([f64; 3]) -> [f64; 3]) -> Option<Self> {
        // Sorted along a direction that few pairs of points lie across, those at one point are soon found.
        let height = |point: [f64; 3]| dot(point, [1.0, std::f64::consts::E, std::f64::consts::PI.powi(2)]);
        let mut sorted: Vec<_> = dofs.iter().map(|dof| sort::key_of_real(height(dof.point))).zip(0_usize..).collect();
        sorted.sort_unstable();
        let terms = |dof: &Dof| {
            let image = Dof { point: symmetry.of_point(dof.point), direction: turned(dof.direction) };
            let level = height(image.point);
            let near = sorted[sorted.partition_point(|&(own, _)| own < sort::key_of_real(level - 1e-8))..].iter();
            let near = near.take_while(|&&(own, _)| own < sort::key_of_real(level + 1e-8)).map(|&(_, old)| old);
            express(image.direction, near.filter(|&old: &usize| dofs[old].shares_point_with(&image)), dofs)
        };
        let terms: Vec<_> = dofs.iter().map(terms).collect::<Option<_>>()?;

        let (mut from, mut places) = (vec![0; dofs.len()], vec![None; dofs.len()]);
        // Those with one term have no choice.
        for count in 1..=2 {
            for (place, terms) in terms.iter().enumerate().filter(|(_, terms)| terms.len() == count) {
                let &(old, _) = terms.iter().find(|&&(old, _)| places[old].is_none())?;
                (from[place], places[old]) = (old as u32, Some(place));
            }
        }
        let mut rows = vec![[0; 3]; dofs.len()];
        for (place, terms) in terms.iter().enumerate() {
            for &(old, factor) in terms {
                *rows[place].get_mut((places[old]? + 1).checked_sub(place)?)? = factor;
            }
        }
        if rows.iter().all(|row| *row == [0, 1, 0]) {
            rows.clear();
        }
        Some(Self { from, rows })
    }
}

impl Basis {
    /// None unless the element has the symmetry. The map of a cell that `is_embedded` in a larger space has no sign.
    pub(crate) fn turn(&self, symmetry: &Symmetry, is_embedded: bool) -> Option<Turn> {
        let hand = if is_embedded { symmetry.det() } else { 1.0 };
        let turned = |direction: [f64; 3]| match self.sobolev() {
            Sobolev::H1 => direction,
            Sobolev::Hcurl => symmetry.of_tangent(direction),
            Sobolev::Hdiv => symmetry.of_normal(direction).map(|x| hand * x),
            Sobolev::L2 => direction.map(|x| hand * symmetry.det() * x),
        };
        Turn::of_dofs(&self.dofs(), symmetry, &turned).filter(|turn| turn.from.len() == self.num_nodes())
    }
}

/// A direction as a sum of those of one or two of the `candidates`, with whole factors.
fn express(direction: [f64; 3], candidates: impl Iterator<Item = usize>, dofs: &[Dof]) -> Option<Vec<(usize, i8)>> {
    let signed: Vec<_> = candidates.flat_map(|old| [(old, 1), (old, -1)]).collect();
    let pairs = signed.iter().flat_map(|&a| signed.iter().filter(move |b| a.0 < b.0).map(move |&b| vec![a, b]));
    signed.iter().map(|&only| vec![only]).chain(pairs).find(|terms| {
        let sum = |k: usize| terms.iter().map(|&(old, sign)| f64::from(sign) * dofs[old].direction[k]).sum::<f64>();
        let miss = from_fn(|k| direction[k] - sum(k));
        dot(miss, miss) < 1e-18
    })
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Family::{Density, Discontinuous, Lagrange, Nedelec, RaviartThomas};
    use crate::Topology::{Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};

    #[test]
    fn every_element_has_all_symmetries_of_its_cell() {
        for (topology, count) in [(Line, 2), (Quad, 8), (Hex, 48), (Triangle, 6), (Tet, 24), (Prism, 12), (Pyramid, 8)]
        {
            let (symmetries, rule) = (Symmetry::all(topology), Rule::of_order(topology, 0).unwrap());
            assert_eq!(symmetries.len(), count);
            for family in [Lagrange, Discontinuous, Density, Nedelec, RaviartThomas] {
                for degree in (0..=5).filter(|&degree| family.layout(topology, degree).is_ok()) {
                    let basis = family.basis(degree, &rule).unwrap();
                    let has_all = symmetries.iter().all(|symmetry| basis.turn(symmetry, false).is_some());
                    assert!(has_all, "{family} of degree {degree} on a {topology}");
                }
            }
        }
    }
}
