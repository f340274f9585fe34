//! The matrices of an oriented restriction, on the host.

use super::{Map, Orientation, Restriction, Transform};
use crate::error::Result;
use crate::memory;

impl Restriction {
    /// The nodes and components whose values make up an element's oriented one, with their factors.
    pub(crate) fn row(&self, elem: usize, node: usize, comp: usize) -> impl Iterator<Item = (usize, usize, f64)> {
        terms(node, self.band(elem, node), self.turned(elem, node, comp))
    }

    /// The oriented values that make up the value at a node. The orientation must be one that a space makes:
    /// signs, pairs of nodes whose matrix has the determinant 1 or -1, or rotations.
    pub(crate) fn inverse_row(
        &self,
        elem: usize,
        node: usize,
        comp: usize,
    ) -> impl Iterator<Item = (usize, usize, f64)> {
        let [before, own, after] = self.band(elem, node);
        let neighbour = |node: Option<usize>| node.filter(|&node| node < self.elem_size()).map(|n| self.band(elem, n));
        let band = match (neighbour(node.checked_sub(1)), neighbour(Some(node + 1))) {
            (Some([_, p, q]), _) if before != 0 || q != 0 => [-before, p, 0].map(|x| x * (p * own - q * before)),
            (_, Some([r, s, _])) if after != 0 || r != 0 => [0, s, -after].map(|x| x * (own * s - after * r)),
            _ => [0, own, 0],
        };
        terms(node, band, self.turned_back(elem, node, comp))
    }

    /// The restriction whose transpose undoes this one's orientation, as [`inverse_row`](Self::inverse_row) does.
    pub(crate) fn dual(&self) -> Result<Self> {
        let Orientation::Tridiagonal(own) = self.orientation() else {
            return Ok(self.clone());
        };
        let mut rows = memory::zeroed::<i8>(own.len())?;
        for (elem, rows) in rows.chunks_mut(3 * self.elem_size()).enumerate() {
            for node in 0..self.elem_size() {
                self.inverse_row(elem, node, 0).for_each(|(from, _, x)| rows[3 * from + 1 + node - from] = x as i8);
            }
        }
        Ok(Self::new(Map { transform: Some(Transform::Tridiagonal(rows.into())), ..self.0.map.clone() }))
    }

    /// The factors of the nodes before, at and after one.
    pub(crate) fn band(&self, elem: usize, node: usize) -> [i8; 3] {
        let at = elem * self.elem_size() + node;
        match self.orientation() {
            Orientation::None | Orientation::Rotations(_) => [0, 1, 0],
            Orientation::Signs(signs) => [0, signs[at], 0],
            Orientation::Tridiagonal(rows) => rows.as_chunks().0[at],
        }
    }
}

/// The products of a `band` around `node` with the factors of some components.
fn terms(
    node: usize,
    band: [i8; 3],
    comps: impl Iterator<Item = (usize, f64)>,
) -> impl Iterator<Item = (usize, usize, f64)> {
    comps.flat_map(move |(comp, factor)| {
        (0..3).filter(move |&k| band[k] != 0).map(move |k| (node + k - 1, comp, factor * f64::from(band[k])))
    })
}
