//! Finds hanging nodes, where smaller facets tile a facet and share its corners.
//!
//! Each of those facets has one cell, so they all look like a slit in the mesh, and only the
//! boundary needs to be searched. A true slit differs in having nodes of its own on each side.

use std::collections::HashSet;

use arrayvec::ArrayVec;

use super::Mesh;
use super::bounds::Bounds;
use super::evaluate::Evaluator;
use super::facet_map::FacetMap;
use super::region::Member;
use crate::cell::{self, CellNodes, Topology};
use crate::error::Result;
use crate::{memory, sort};

/// A vertex lies on a facet within this share of its size, which allows for coordinates of few digits.
const SHARE_OF_SIZE: f64 = 1e-4;
/// And within this share of its bulge, since a mesher puts the vertex on the true curve instead.
const SHARE_OF_BULGE: f64 = 0.2;
/// But never further than this share of the cell's height, or a thin plate's two faces would match.
const SHARE_OF_HEIGHT: f64 = 0.1;
/// Facets tile another if they cover this share of it.
const COVERED: f64 = 0.95;
/// A facet that covers less only touches the other along an edge.
const TOUCHING: f64 = 1e-10;

pub(super) struct HangingNode {
    pub vertex: u32,
    pub position: [f64; 3],
    /// The facet that it lies on, and one that has it as a corner.
    pub large: Member,
    pub small: Member,
}

/// The first hanging node, if there is one.
pub(super) fn find(mesh: &Mesh) -> Result<Option<HangingNode>> {
    let Some(members) = mesh.boundary.members.as_deref().filter(|_| mesh.dim() > 1) else {
        return Ok(None);
    };
    let boundary = Boundary::new(mesh, members)?;
    let degree = mesh.geometry_degree();
    for (index, block) in (0..).zip(&mesh.geometry.nodes.blocks) {
        let nodes = CellNodes::new(block.topology, degree);
        for (entity, corners) in (0..).zip(cell::entities(block.topology, mesh.dim() - 1)) {
            let Some(shape) = cell::entity_shape(corners) else { continue };
            let (on_facet, mut evaluator) = (nodes.on(corners), Evaluator::equispaced(shape, degree, degree)?);
            let (mut numbers, mut nodal) = (Vec::new(), Vec::new());
            for &member in members.iter().filter(|member| (member.block, member.entity) == (index, entity)) {
                numbers.clear();
                numbers.extend(on_facet.iter().map(|&node| block.cell(member.cell as usize)[node]));
                mesh.geometry.gather(&numbers, &mut nodal);
                if let Some(node) = boundary.hanging_on(member, shape, evaluator.values(&nodal)) {
                    return Ok(Some(node));
                }
            }
        }
    }
    Ok(None)
}

/// The facets that have one cell, by their vertices.
struct Boundary<'a> {
    mesh: &'a Mesh,
    /// For each vertex.
    positions: Vec<[f64; 3]>,
    /// Each facet once for each of its vertices, sorted.
    incidence: Vec<(u32, Member)>,
}

impl<'a> Boundary<'a> {
    fn new(mesh: &'a Mesh, members: &[Member]) -> Result<Self> {
        let mut boundary = Self { mesh, positions: mesh.vertex_positions()?, incidence: Vec::new() };
        let pairs = |&member: &Member| boundary.vertices(member).into_iter().map(move |vertex| (vertex, member));
        boundary.incidence = memory::collect(members.iter().flat_map(pairs))?;
        sort::by_key(&mut boundary.incidence, |pair| pair.0.into())?;
        Ok(boundary)
    }

    fn vertices(&self, facet: Member) -> ArrayVec<u32, 4> {
        let block = &self.mesh.vertices.blocks[facet.block as usize];
        let corners = cell::entities(block.topology, self.mesh.dim() - 1)[facet.entity as usize];
        corners.iter().map(|&corner| block.cell(facet.cell as usize)[corner]).collect()
    }

    fn around(&self, vertex: u32) -> impl ExactSizeIterator<Item = Member> {
        let [start, end] = [vertex, vertex + 1].map(|limit| self.incidence.partition_point(|pair| pair.0 < limit));
        self.incidence[start..end].iter().map(|pair| pair.1)
    }

    /// A hanging node on the facet whose evenly spaced nodes lie at `points`.
    fn hanging_on(&self, large: Member, shape: Topology, points: &[[f64; 3]]) -> Option<HangingNode> {
        let (corners, bounds) = (self.vertices(large), Bounds::of(points.iter().copied()));
        // A curved facet reaches a little past its nodes.
        let margin = 0.1 * bounds.size();
        let is_near = |small: &Member| {
            let is_near = |&vertex: &u32| bounds.is_near(self.positions[vertex as usize], margin);
            *small != large && self.vertices(*small).iter().all(is_near)
        };
        // Every corner has a tile, if there are any. Nearly all facets end here.
        if !corners.iter().all(|&corner| self.around(corner).any(|small| is_near(&small))) {
            return None;
        }

        let map = FacetMap::new(shape, self.mesh.geometry_degree(), points);
        let locate = |vertex: u32| map.locate(&self.positions[vertex as usize]);
        let cell = self.mesh.vertices.blocks[large.block as usize].cell(large.cell as usize);
        let heights = cell.iter().filter(|vertex| !corners.contains(vertex)).map(|&vertex| locate(vertex).1);
        let tolerance = (bounds.tolerance(SHARE_OF_SIZE) + SHARE_OF_BULGE * map.bulge())
            .min(SHARE_OF_HEIGHT * heights.fold(f64::INFINITY, f64::min));
        let share = |small: Member| {
            let on_facet = |vertex| Some(locate(vertex)).filter(|found| found.1 <= tolerance).map(|found| found.0);
            let places: ArrayVec<_, 4> = self.vertices(small).into_iter().map(on_facet).collect::<Option<_>>()?;
            Some(map.share(&places)).filter(|&share| share > TOUCHING)
        };

        // Spread from one corner over the facets that lie within this one.
        let start = *corners.iter().min_by_key(|&&corner| self.around(corner).len())?;
        let (mut reached, mut waiting, mut tried) = (HashSet::from([start]), vec![start], HashSet::new());
        let (mut covered, mut hanging) = (0.0, None);
        while let Some(vertex) = waiting.pop() {
            for small in self.around(vertex).filter(is_near).filter(|&small| tried.insert(small)) {
                let Some(share) = share(small) else { continue };
                covered += share;
                for vertex in self.vertices(small).into_iter().filter(|&vertex| reached.insert(vertex)) {
                    waiting.push(vertex);
                    if !corners.contains(&vertex) {
                        let position = self.positions[vertex as usize];
                        hanging.get_or_insert(HangingNode { vertex, position, large, small });
                    }
                }
            }
        }
        hanging.filter(|_| covered >= COVERED && corners.iter().all(|corner| reached.contains(corner)))
    }
}
