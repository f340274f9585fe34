//! The stretch of its vector that a restriction reaches.

use std::ops::Range;

use super::{Addressing, Map, Restriction};

impl Restriction {
    /// From the first entry that it may reach to the last.
    pub(crate) fn extent(&self) -> Range<usize> {
        let at = self.addressing();
        let (elements, nodes) =
            if self.offsets().is_some() { (1, at.num_nodes) } else { (self.num_elem(), self.elem_size()) };
        let axes = [(elements, at.elem_stride), (nodes, at.node_stride), (self.num_comp(), at.comp_stride)];
        let len = axes.iter().try_fold(1, |len, &(count, stride)| Some(len + count.checked_sub(1)? * stride));
        at.start..at.start + len.unwrap_or(0)
    }

    /// The same field, with its extent at `start` of a vector of length `l_size`.
    pub(crate) fn moved_to(&self, start: usize, l_size: usize) -> Self {
        assert!(start + self.extent().len() <= l_size, "a restriction stays inside its vector");
        Self::new(Map { addressing: Addressing { start, ..self.addressing() }, l_size, ..self.0.map.clone() })
    }
}
