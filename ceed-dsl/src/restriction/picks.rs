//! Restrictions whose elements are several turned elements of another, as those of a cell's neighbours are.

use std::collections::HashMap;

use super::{Addressing, Map, Restriction, Rotations, Transform};
use crate::element::Turn;
use crate::error::{OperatorError, Result};
use crate::memory;

/// An element, with the places of its turn and its rotation in their lists.
#[derive(Clone, Copy)]
pub(crate) struct Pick {
    pub elem: u32,
    pub turn: u8,
    pub rotation: u8,
}

impl Restriction {
    /// The field on elements that are each `count` of the `picks`, one after another. `rotations` act on the components
    /// after this restriction's own. It must have offsets, and the `turns` one size.
    pub(crate) fn of_picks(
        &self,
        picks: &[Pick],
        count: usize,
        turns: &[Turn],
        rotations: Option<&Rotations>,
    ) -> Result<Self> {
        let (all, size) = (self.offsets().expect("picks come from offsets"), turns[0].from.len());
        let mut offsets = memory::with_capacity(picks.len() * size)?;
        for pick in picks {
            let nodes = &all[pick.elem as usize * self.elem_size()..][..self.elem_size()];
            offsets.extend(turns[usize::from(pick.turn)].from.iter().map(|&old| nodes[old as usize]));
        }
        let (num_elem, elem_size, offsets) = (picks.len() / count, count * size, Some(offsets.into()));
        let picked = Self::new(Map { num_elem, elem_size, offsets, transform: None, ..self.0.map.clone() });
        if !self.orients_no_nodes() || turns.iter().any(|turn| !turn.rows.is_empty()) {
            return picked.with_rows(self.turned_rows(picks, turns)?);
        }
        let rotations = rotations.filter(|_| picks.iter().any(|pick| pick.rotation != 0));
        if rotations.is_none() && self.rotations().is_none() {
            return Ok(picked);
        }
        Ok(picked.rotated(self.composed_rotations(picks, turns, rotations)?))
    }

    /// The products of the turns' matrices with those of the elements.
    fn turned_rows(&self, picks: &[Pick], turns: &[Turn]) -> Result<Vec<[i8; 3]>> {
        let mut rows = memory::with_capacity(picks.len() * turns[0].from.len())?;
        for pick in picks {
            let Turn { from, rows: of_turn } = &turns[usize::from(pick.turn)];
            for place in 0..from.len() {
                let near = |k: usize| (place + k).checked_sub(1).and_then(|place| from.get(place)).map(|&n| n as usize);
                let (outer, mut row) = (of_turn.get(place).copied().unwrap_or([0, 1, 0]), [0; 3]);
                for (old, factor) in (0..3).filter(|&k| outer[k] != 0).filter_map(|k| Some((near(k)?, outer[k]))) {
                    for (step, own) in (0..3).zip(self.band(pick.elem as usize, old)).filter(|&(_, own)| own != 0) {
                        let cause = "an orientation couples unknowns that do not share a point".into();
                        let k = (0..3).find(|&k| near(k) == Some(old + step - 1));
                        row[k.ok_or(OperatorError::Facets { cause })?] += factor * own;
                    }
                }
                rows.push(row);
            }
        }
        Ok(rows)
    }

    /// The same field with the least orientation that has these `rows`.
    pub(crate) fn with_rows(&self, rows: Vec<[i8; 3]>) -> Result<Self> {
        Ok(if rows.iter().any(|&[before, _, after]| (before, after) != (0, 0)) {
            self.transformed(Transform::Tridiagonal(rows.into_flattened().into()))
        } else if rows.iter().any(|&[_, sign, _]| sign != 1) {
            self.transformed(Transform::Signs(memory::collect(rows.iter().map(|&[_, sign, _]| sign))?.into()))
        } else {
            self.clone()
        })
    }

    fn composed_rotations(&self, picks: &[Pick], turns: &[Turn], after: Option<&Rotations>) -> Result<Rotations> {
        let (size, own) = (self.num_comp(), self.rotations());
        let (mut pairs, mut known) = (vec![[0, 0]], HashMap::new());
        let mut indices = memory::with_capacity(picks.len() * turns[0].from.len())?;
        for pick in picks {
            for &old in &turns[usize::from(pick.turn)].from {
                let first = own.map_or(0, |own| own.indices[pick.elem as usize * self.elem_size() + old as usize]);
                indices.push(match [after.map_or(0, |_| pick.rotation), first] {
                    [0, 0] => 0,
                    pair => *known.entry(pair).or_insert_with(|| {
                        pairs.push(pair);
                        (pairs.len() - 1) as u8
                    }),
                });
            }
        }
        OperatorError::check_limit("periodic rotations", pairs.len(), Rotations::MAX_MATRICES)?;
        let entry = |all: Option<&Rotations>, index: u8, row: usize, column: usize| {
            all.map_or(f64::from(row == column), |all| all.matrix(index)[row * size + column])
        };
        let product = |&[second, first]: &[u8; 2]| {
            let term = move |at: usize, k: usize| entry(after, second, at / size, k) * entry(own, first, k, at % size);
            (0..size * size).map(move |at| (0..size).map(|k| term(at, k)).sum())
        };
        Ok(Rotations::new(size, memory::collect(pairs.iter().flat_map(product))?).with_indices(indices))
    }

    /// The same elements and orientation on other nodes, which are interleaved in a vector of their own.
    pub(crate) fn renumbered(&self, offsets: Vec<u32>, num_nodes: usize) -> Result<Self> {
        assert!(
            offsets.len() == self.num_elem() * self.elem_size() && offsets.iter().all(|&n| (n as usize) < num_nodes)
        );
        let map =
            Map::of_nodes(self.elem_size(), self.num_comp(), num_nodes, super::Components::Interleaved, offsets.into());
        Ok(Self::new(Map { transform: self.0.map.transform.clone(), ..map? }))
    }

    /// The same field, with offsets even if it is strided.
    pub(crate) fn by_offsets(&self) -> Result<Self> {
        if self.offsets().is_some() {
            return Ok(self.clone());
        }
        let at = self.addressing();
        let node_stride = if at.elem_stride.is_multiple_of(at.node_stride) { at.node_stride.max(1) } else { 1 };
        let node = |elem: usize, node: usize| (elem * at.elem_stride + node * at.node_stride) / node_stride;
        let num_nodes = self.num_elem().checked_sub(1).map_or(0, |last| node(last, self.elem_size() - 1) + 1);
        OperatorError::check_limit("nodes of a strided field on facets", num_nodes, u32::MAX as usize)?;
        let elements = (0..self.num_elem()).flat_map(|elem| (0..self.elem_size()).map(move |i| node(elem, i) as u32));
        let addressing = Addressing { node_stride, elem_stride: 0, num_nodes, ..at };
        Ok(Self::new(Map { addressing, offsets: Some(memory::collect(elements)?.into()), ..self.0.map.clone() }))
    }
}
