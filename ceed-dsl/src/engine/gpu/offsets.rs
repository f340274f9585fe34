//! How a kernel reads offsets. Those of a discontinuous space, in which each cell has a run of nodes to itself, are shortened.

use std::collections::HashMap;

use super::threads::{ElementThreads, Parallelism};
use crate::form::{Assembly, Form};
use crate::{Restriction, Result, memory};

/// A hexahedron has 48 symmetries. Many more patterns than that would not stay in the cache.
const MAX_PATTERNS: usize = 64;
/// With more nodes, an element has enough work to hide the wait for its offsets.
const MOST_NODES_TO_PREFETCH: usize = 64;

/// How a kernel finds the nodes of a restriction that has offsets.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Offsets {
    /// It reads one for each node.
    Listed,
    /// It reads the first, and the others follow in order.
    Consecutive,
    /// The nodes are this many runs, such as a cell's neighbours, and each is in one of a few orders. For each
    /// run it reads the start and where the pattern is.
    Patterns { runs: usize },
}

impl Offsets {
    pub fn choose(form: &Form, restriction: &Restriction) -> Self {
        // A single element says nothing of its space, and should not get a kernel of its own.
        let Some(offsets) = restriction.offsets().filter(|_| restriction.num_elem() > 1) else {
            return Self::Listed;
        };
        let (size, runs) = (restriction.elem_size(), form.facets().map_or(1, |on| on.num_facets()));
        let is_consecutive = |nodes: &[u32]| nodes.is_sorted_by(|&a, &b| b.checked_sub(a) == Some(1));
        if size > 1 && offsets.chunks(size).all(is_consecutive) && !restriction.has_repeated_index() {
            Self::Consecutive
        } else if runs > 1 && size.is_multiple_of(runs) && size / runs > 2 && has_few_patterns(offsets, size / runs) {
            Self::Patterns { runs }
        } else {
            Self::Listed
        }
    }

    /// What `lvec.hip` reads in place of the restriction's offsets, if anything.
    pub fn shortened(self, restriction: &Restriction) -> Result<Option<Vec<u32>>> {
        let (offsets, size) = (restriction.offsets().unwrap_or_default(), restriction.elem_size());
        match self {
            Self::Listed => Ok(None),
            Self::Consecutive => memory::collect(offsets.chunks(size).map(|nodes| nodes[0])).map(Some),
            Self::Patterns { runs } => {
                let (mut patterns, len) = (Patterns::default(), size / runs);
                let first_pattern = 2 * offsets.len() / len;
                let mut all = memory::with_capacity(first_pattern + MAX_PATTERNS * len)?;
                for nodes in offsets.chunks(len) {
                    let (start, place) = patterns.find(nodes).expect("these offsets have patterns");
                    all.extend([start, (first_pattern + place * len) as u32]);
                }
                all.extend(patterns.entries);
                Ok(Some(all))
            }
        }
    }
}

/// On an H100 only small hexahedra did, whose threads are neighbours.
pub(super) fn gain_by_prefetching(form: &Form, threads: ElementThreads) -> bool {
    threads.parallelism == Parallelism::Cooperative
        && !threads.interleaves_elements
        && form.line_rule().is_some()
        && form.dim() == 3
        && form.assembly == Assembly::None
        && form.fields.iter().all(|field| field.basis.is_none() || field.elem_size() <= MOST_NODES_TO_PREFETCH)
}

fn has_few_patterns(offsets: &[u32], len: usize) -> bool {
    let mut patterns = Patterns::default();
    u32::try_from(2 * offsets.len() / len + MAX_PATTERNS * len).is_ok()
        && offsets.chunks(len).all(|nodes| patterns.find(nodes).is_some())
}

/// The orders in which runs of nodes have been met.
#[derive(Default)]
struct Patterns {
    /// `[pattern][node]`
    entries: Vec<u32>,
    places: HashMap<Vec<u32>, usize>,
    latest: Vec<u32>,
}

impl Patterns {
    /// The least of `nodes`, and the place of their pattern. None if they are no run, or there are too many patterns.
    fn find(&mut self, nodes: &[u32]) -> Option<(u32, usize)> {
        let start = *nodes.iter().min()?;
        self.latest.clear();
        self.latest.extend(nodes.iter().map(|node| node - start));
        if let Some(&place) = self.places.get(&self.latest) {
            return Some((start, place));
        }
        let place = self.places.len();
        (place < MAX_PATTERNS && self.latest.iter().all(|&step| (step as usize) < nodes.len())).then(|| {
            self.entries.extend(&self.latest);
            self.places.insert(self.latest.clone(), place);
            (start, place)
        })
    }
}
