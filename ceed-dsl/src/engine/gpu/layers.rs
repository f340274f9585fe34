//! A trace on a quadrilateral or a hexahedron as `trace.hip` takes it: one contraction across each facet, and then
//! contractions along its axes that are the same for all facets.

use std::sync::Arc;

use super::factor_lists::place_in;
use crate::element::{Factor, Tabulation, Term};
use crate::sort;

/// A layer is one plane of numbers on each facet.
pub(super) struct Layers {
    /// Whether the facets are one of each neighbour. The lines and the terms are then those of the first.
    pub is_outer: bool,
    pub lines: Vec<Across>,
    /// The contractions along each axis of a facet.
    pub axes: [Vec<Along>; 2],
    /// Each with the layer that holds it in the end.
    pub terms: Vec<(Term, usize)>,
    pub factors: Vec<Arc<Factor>>,
    pub num_blocks: usize,
    pub count: usize,
    /// The first layers, which come from the lines across the facets and are contracted along them.
    pub num_contracted: usize,
    /// The last layers, which come from those lines and are at the points already.
    pub num_finished: usize,
}

/// The lines of a block in one direction.
pub(super) struct Across {
    pub direction: usize,
    pub block: usize,
    pub first_node: usize,
    /// The nodes along a line, and along the facet's two axes.
    pub extents: [usize; 3],
    /// A facet, the place of the factor across it, and the layer that this gives.
    pub ends: Vec<(usize, usize, usize)>,
}

/// The contractions of one layer along an axis.
pub(super) struct Along {
    pub layer: usize,
    pub num_lines: usize,
    /// The place of a factor, and the layer that it gives. The first is in place.
    pub targets: Vec<(usize, usize)>,
}

/// Each factor along the first axis with each along the second that follows it, by their places, in order.
type Tree = Vec<(usize, Option<usize>)>;

/// What one factor across a facet makes of one block.
struct Plane<'a> {
    across: usize,
    terms: Vec<(&'a Term, usize, Option<usize>)>,
    tree: Tree,
}

impl Layers {
    /// None unless the trace is sum-factorised, and treats all directions alike.
    pub fn new(tabulation: &Tabulation) -> Option<Self> {
        let neighbour = tabulation.of_one_neighbour();
        let trace = Some(neighbour.as_ref().unwrap_or(tabulation)).filter(|trace| trace.is_sum_factorised)?;
        let dim = trace.terms[0].factors.len();
        let direction = |facet: usize| if neighbour.is_some() { dim - 1 } else { facet / 2 };
        let mut factors = Vec::new();
        let facets: Vec<_> = (0..trace.num_facets).map(|n| planes(trace, n, direction(n), &mut factors)).collect();
        let are_alike = |planes: &Vec<Plane>| planes.iter().map(|p| &p.tree).eq(facets[0].iter().map(|p| &p.tree));
        let blocks = trace.blocks();
        let has_all_blocks = |planes: &Vec<Plane>| {
            blocks.iter().all(|block| planes.iter().any(|plane| plane.terms[0].0.first_node == block[0].first_node))
        };
        if !facets.iter().all(|planes| are_alike(planes) && has_all_blocks(planes)) {
            return None;
        }

        let is_finished = |plane: &&Plane| plane.is_finished(&factors);
        let num_finished = facets[0].iter().filter(is_finished).count();
        let num_contracted = facets[0].len() - num_finished;
        let (mut count, mut axes, mut last_layers) = (num_contracted, [Vec::new(), Vec::new()], Vec::new());
        let mut contract = |axis: usize, layer: usize, num_lines: usize, mut along: Vec<usize>| {
            sort::few_by_key(&mut along, |&factor| !factors[factor].is_identity);
            let others = count..count + along.len() - 1;
            count = others.end;
            let targets: Vec<_> = along.into_iter().zip([layer].into_iter().chain(others)).collect();
            if targets.iter().any(|&(factor, target)| target != layer || !factors[factor].is_identity) {
                axes[axis].push(Along { layer, num_lines, targets: targets.clone() });
            }
            targets
        };
        for (layer, plane) in facets[0][..num_contracted].iter().enumerate() {
            let num_rows = plane.terms[0].2.map_or(1, |second| factors[second].num_nodes);
            let firsts = plane.tree.chunk_by(|a, b| a.0 == b.0).map(|pairs| pairs[0].0).collect();
            for (first, middle) in contract(0, layer, num_rows, firsts) {
                last_layers.push(((layer, first, None), middle));
                let seconds: Vec<_> = plane.tree.iter().filter_map(|pair| pair.1.filter(|_| pair.0 == first)).collect();
                if !seconds.is_empty() {
                    let targets = contract(1, middle, factors[first].num_points, seconds);
                    last_layers.extend(targets.into_iter().map(|(second, last)| ((layer, first, Some(second)), last)));
                }
            }
        }

        let (mut lines, mut terms) = (Vec::<Across>::new(), Vec::new());
        for (facet, planes) in facets.iter().enumerate() {
            for (n, plane) in planes.iter().enumerate() {
                let layer = if n < num_contracted { n } else { count + n - num_contracted };
                let last = |first, second| {
                    last_layers.iter().find(|last| last.0 == (n, first, second)).map_or(layer, |last| last.1)
                };
                terms.extend(plane.terms.iter().map(|&(term, first, second)| (term.clone(), last(first, second))));
                let (first_node, direction) = (plane.terms[0].0.first_node, direction(facet));
                let block = blocks.partition_point(|block| block[0].first_node < first_node);
                let end = (facet, plane.across, layer);
                match lines.iter_mut().find(|lines| (lines.direction, lines.block) == (direction, block)) {
                    Some(lines) => lines.ends.push(end),
                    None => {
                        let mut extents = plane.terms[0].0.extents();
                        extents[..=direction].rotate_right(1);
                        lines.push(Across { direction, block, first_node, extents, ends: vec![end] });
                    }
                }
            }
        }
        let (num_blocks, count) = (blocks.len(), count + num_finished);
        Some(Self {
            is_outer: neighbour.is_some(),
            lines,
            axes,
            terms,
            factors,
            num_blocks,
            count,
            num_contracted,
            num_finished,
        })
    }

    /// Whether the contractions along the two axes need no barrier between them on the way to the points.
    pub fn axes_are_independent(&self) -> bool {
        let keeps_its_layer = |along: &Along| self.factors[along.targets[0].0].is_identity;
        self.axes.iter().any(Vec::is_empty)
            || self.axes.iter().flatten().all(|along| along.layer < self.num_contracted && keeps_its_layer(along))
    }
}

impl Plane<'_> {
    fn is_finished(&self, factors: &[Arc<Factor>]) -> bool {
        let mut along = self.terms.iter().flat_map(|&(_, first, second)| [Some(first), second]).flatten();
        along.all(|factor| factors[factor].is_identity)
    }
}

/// The planes of a facet that lies across `direction`, in an order that does not depend on the direction.
fn planes<'a>(trace: &'a Tabulation, facet: usize, direction: usize, factors: &mut Vec<Arc<Factor>>) -> Vec<Plane<'a>> {
    let (mut planes, mut keys) = (Vec::new(), Vec::new());
    for term in trace.terms.iter().filter(|term| term.facet == facet) {
        let mut along: Vec<_> = term.factors.iter().map(|factor| place_in(factors, factor.clone())).collect();
        let (across, first, second) = (along.remove(direction), along[0], along.get(1).copied());
        let place = place_in(&mut keys, (term.first_node, across));
        if place == planes.len() {
            planes.push(Plane { across, terms: Vec::new(), tree: Tree::new() });
        }
        let plane = &mut planes[place];
        plane.terms.push((term, first, second));
        place_in(&mut plane.tree, (first, second));
        sort::few_by_key(&mut plane.tree, |&pair| pair);
    }
    sort::few_by_key(&mut planes, |plane| {
        (plane.is_finished(factors), plane.tree.clone(), plane.terms[0].0.first_node, plane.across)
    });
    planes
}
