//! The visits of an operator, and the order of their points.

use std::sync::Arc;

use crate::backend::vector::RegionPoints;
use crate::cell::{self, Member, Topology, Visit};
use crate::error::OperatorError;
use crate::{Components, Restriction, Result, Rule, memory};

pub(crate) struct Visits {
    /// That of each block of cells.
    pub topologies: Vec<Topology>,
    /// Ascending.
    pub list: Vec<Visit>,
    /// Whether each neighbour visits the facet too.
    pub is_two_sided: bool,
    /// Whether the cells lie in a space of a higher dimension.
    pub is_embedded: bool,
    /// For the facets with one to four corners. Each must be [symmetric](Rule::symmetric).
    pub rules: [Option<Rule>; 4],
    /// The places in `list` in the order in which a field at the points has them, if that is another.
    pub given_order: Option<Vec<u32>>,
}

impl Visits {
    /// The [`rules`](Self::rules) that `of_shape` gives for the facets of some cells.
    pub fn rules(topologies: &[Topology], of_shape: &dyn Fn(Topology) -> Result<Rule>) -> Result<[Option<Rule>; 4]> {
        let mut rules: [Option<Rule>; 4] = Default::default();
        for corners in topologies.iter().flat_map(|&cell| cell::entities(cell, cell.dim() - 1)) {
            if let (Some(shape), None) = (cell::entity_shape(corners), &rules[corners.len() - 1]) {
                rules[corners.len() - 1] = Some(of_shape(shape)?.symmetric()?);
            }
        }
        Ok(rules)
    }

    pub(super) fn corners(&self, facet: Member) -> &'static [usize] {
        let topology = self.topologies[usize::from(facet.block)];
        cell::entities(topology, topology.dim() - 1)[usize::from(facet.entity)]
    }

    pub(super) fn points_per_facet(&self, num_corners: usize) -> usize {
        self.rules[num_corners - 1].as_ref().map_or(1, Rule::num_points)
    }

    /// The place in the list of the visit from this side.
    pub(super) fn find(&self, facet: Member) -> Option<usize> {
        self.list.binary_search_by_key(&facet, |visit| visit.own).ok()
    }

    fn in_given_order(&self) -> impl Iterator<Item = usize> {
        (0..self.list.len()).map(|n| self.given_order.as_ref().map_or(n, |order| order[n] as usize))
    }

    /// The facets' numbers of corners as they first appear, each with its count of visits.
    fn shapes(&self) -> Vec<(usize, usize)> {
        let mut shapes: Vec<(usize, usize)> = Vec::new();
        for num_corners in self.in_given_order().map(|n| self.corners(self.list[n].own).len()) {
            match shapes.iter_mut().find(|(known, _)| *known == num_corners) {
                Some((_, count)) => *count += 1,
                None => shapes.push((num_corners, 1)),
            }
        }
        shapes
    }

    /// The visits' points lie shape by shape, as those of surface elements do. `region` tells them from others.
    pub fn points(&self, region: [u64; 2]) -> Result<Arc<RegionPoints>> {
        let rule = |num_corners: usize| self.rules[num_corners - 1].clone().map_or_else(|| Rule::gauss(1, 1), Ok);
        let shapes = self.shapes().into_iter().map(|(num_corners, count)| Ok((count, rule(num_corners)?)));
        Ok(Arc::new(RegionPoints { region, shapes: shapes.collect::<Result<_>>()? }))
    }

    /// For the facets with one to four corners, a field at the points whose elements are the visits.
    pub(super) fn point_restrictions(&self, num_comp: usize) -> Result<Vec<Restriction>> {
        let (mut ranges, mut end) = ([0..0, 0..0, 0..0, 0..0], 0);
        for (num_corners, count) in self.shapes() {
            let start = end;
            end += count * self.points_per_facet(num_corners);
            ranges[num_corners - 1] = start as u32..end as u32;
        }
        OperatorError::check_limit("points on facets", end, u32::MAX as usize)?;
        let restriction = |(num_corners, points)| {
            let (size, points) = (self.points_per_facet(num_corners), memory::collect(points)?);
            Restriction::from_offsets(size, num_comp, end, Components::Interleaved, &points)
        };
        (1..).zip(ranges).map(restriction).collect()
    }

    /// Which element of those restrictions each visit is.
    pub(super) fn point_elements(&self) -> Result<Vec<u32>> {
        let (mut elements, mut counts) = (memory::zeroed(self.list.len())?, [0; 4]);
        for n in self.in_given_order() {
            let count = &mut counts[self.corners(self.list[n].own).len() - 1];
            elements[n] = std::mem::replace(count, *count + 1);
        }
        Ok(elements)
    }
}
