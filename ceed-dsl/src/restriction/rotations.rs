//! Matrices that mix the components of single nodes, as a periodic rotation does with those of a vector.

use std::sync::Arc;

use super::{Map, Orientation, Restriction, Transform};
use crate::error::Result;
use crate::memory;

/// For each node of each element, the matrix that makes its components of those in the vector.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rotations {
    num_comp: usize,
    /// `[e][i]`: places among the matrices. Nearly all are 0.
    pub indices: Arc<Vec<u8>>,
    /// `[index][row][column]`. The first is the identity.
    pub matrices: Arc<Vec<f64>>,
}

// The entries are finite.
impl Eq for Rotations {}

impl Rotations {
    /// As many as an index can tell apart.
    pub const MAX_MATRICES: usize = 1 << u8::BITS;

    /// For no elements yet.
    pub fn new(num_comp: usize, matrices: Vec<f64>) -> Self {
        Self { num_comp, indices: Arc::default(), matrices: matrices.into() }
    }

    /// The same matrices for other elements.
    pub fn with_indices(&self, indices: Vec<u8>) -> Self {
        let count = self.matrices.len() / self.num_comp.pow(2);
        assert!(indices.iter().all(|&index| usize::from(index) < count), "kernels look the indices up unchecked");
        Self { indices: indices.into(), ..self.clone() }
    }

    /// Those of elements whose nodes were at `places` in `[e][i]`.
    pub fn select(&self, places: impl Iterator<Item = usize>) -> Result<Self> {
        Ok(self.with_indices(memory::collect(places.map(|place| self.indices[place]))?))
    }

    /// `[row][column]`
    pub fn matrix(&self, index: u8) -> &[f64] {
        &self.matrices[usize::from(index) * self.num_comp.pow(2)..][..self.num_comp.pow(2)]
    }

    /// Those of the point blocks, whose entries turn as the products of two components do.
    fn of_products(&self) -> Result<Self> {
        let size = self.num_comp;
        let pairs = move || (0..size * size).map(move |pair| (pair / size, pair % size));
        let products = self.matrices.chunks(size * size).flat_map(|matrix| {
            pairs().flat_map(move |(a, b)| pairs().map(move |(i, j)| matrix[a * size + i] * matrix[b * size + j]))
        });
        Ok(Self { num_comp: size * size, indices: self.indices.clone(), matrices: memory::collect(products)?.into() })
    }

    /// The most components that any one is made of.
    pub fn max_terms(&self) -> usize {
        self.matrices.chunks(self.num_comp).map(|row| row.iter().filter(|&&x| x != 0.0).count()).fold(1, usize::max)
    }
}

impl Restriction {
    /// The same field with `rotations`, or with no orientation if those turn none of its nodes.
    pub(crate) fn rotated(&self, rotations: Rotations) -> Self {
        assert_eq!(
            (rotations.num_comp, rotations.indices.len()),
            (self.num_comp(), self.num_elem() * self.elem_size())
        );
        let turns = rotations.indices.iter().any(|&index| index != 0);
        Self::new(Map { transform: turns.then_some(Transform::Rotations(rotations)), ..self.0.map.clone() })
    }

    pub(crate) fn rotations(&self) -> Option<&Rotations> {
        match self.orientation() {
            Orientation::Rotations(rotations) => Some(rotations),
            _ => None,
        }
    }

    /// Whether it has neither signs nor tridiagonal matrices, and so suits a Lagrange basis.
    pub(crate) fn orients_no_nodes(&self) -> bool {
        matches!(self.orientation(), Orientation::None | Orientation::Rotations(_))
    }

    /// The field whose components are the entries of this one's point blocks, `[node][row][column]`.
    pub(crate) fn of_point_blocks(&self) -> Result<Self> {
        let blocks = self.unoriented().with_components(self.num_comp().pow(2), super::Components::Interleaved)?;
        self.rotations().map_or(Ok(blocks.clone()), |rotations| Ok(blocks.rotated(rotations.of_products()?)))
    }

    /// The components in the vector that make up one of a node of an element, with their factors.
    pub(crate) fn turned(&self, elem: usize, node: usize, comp: usize) -> impl Iterator<Item = (usize, f64)> {
        let (first, row) = match self.rotations().map(|all| (all, all.indices[elem * self.elem_size() + node])) {
            None | Some((_, 0)) => (comp, &[1.0][..]),
            Some((all, index)) => (0, &all.matrix(index)[comp * all.num_comp..][..all.num_comp]),
        };
        (first..).zip(row.iter().copied()).filter(|&(_, factor)| factor != 0.0)
    }

    /// The transpose of [`turned`](Self::turned): the components of an element's node that make up one in the vector.
    pub(crate) fn turned_back(&self, elem: usize, node: usize, comp: usize) -> impl Iterator<Item = (usize, f64)> {
        let rows = if self.rotations().is_some() { 0..self.num_comp() } else { comp..comp + 1 };
        rows.filter_map(move |row| self.turned(elem, node, row).find(|term| term.0 == comp).map(|term| (row, term.1)))
    }
}
