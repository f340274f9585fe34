//! Finds the copy of each facet of a link's master, and checks that the two match node for node.

use std::array::from_fn;

use super::motion::{IDENTITY, Point, RigidMotion};
use super::sides::{Facet, Sides};
use super::{Link, mismatch};
use crate::cell::point::distance;
use crate::cell::{self, CellNodes};
use crate::error::Result;
use crate::memory;
use crate::mesh::Mesh;
use crate::mesh::limit::UNSET;
use crate::mesh::nearby::NearbyPoints;

/// The facets of one link.
pub(super) struct FacetPairs<'a> {
    pub name: &'a str,
    /// From the master to the slave.
    pub motion: RigidMotion,
    pub pairs: Vec<FacetPair>,
}

pub(super) struct FacetPair {
    pub num_corners: usize,
    /// The vertices of a facet of the master, and in the same order their copies.
    pub vertices: [[u32; 4]; 2],
}

/// `sides` has the master and the slave of each of the `links`.
pub(super) fn find<'a>(mesh: &Mesh, links: &[&'a Link], sides: &Sides, tolerance: f64) -> Result<Vec<FacetPairs<'a>>> {
    let matcher = Matcher::new(mesh, sides, tolerance);
    let mut all: Vec<FacetPairs> = Vec::new();
    for (n, link) in links.iter().enumerate() {
        let (master, slave) = (sides.facets(2 * n), sides.facets(2 * n + 1));
        if master.len() != slave.len() {
            let cause =
                format!("the first has {} facets on the boundary, and the second {}", master.len(), slave.len());
            return Err(mismatch(&link.name, cause));
        } else if master.is_empty() {
            return Err(mismatch(&link.name, "they have no facets on the boundary"));
        }
        // Links that share a rotation must get the very same one, or the rim between them would pass for an axis.
        let likely = all.iter().map(|known| known.motion.rotation);
        let likely = [link.rotation, IDENTITY].into_iter().chain(likely);
        let motion = RigidMotion::fit(&link.samples, likely, mesh.space_dim(), tolerance)
            .ok_or_else(|| mismatch(&link.name, "no translation or rotation takes the one to the other"))?;
        all.push(FacetPairs { name: &link.name, motion, pairs: matcher.pairs(&link.name, master, slave, &motion)? });
    }
    Ok(all)
}

struct Matcher<'a> {
    mesh: &'a Mesh,
    sides: &'a Sides,
    tolerance: f64,
    /// `[number of corners - 1][symmetry]`: a facet's nodes, as that way to list its corners orders them.
    orders: [Vec<Vec<usize>>; 4],
}

impl<'a> Matcher<'a> {
    fn new(mesh: &'a Mesh, sides: &'a Sides, tolerance: f64) -> Self {
        let orders = from_fn(|last| {
            let symmetries = cell::symmetries(last + 1);
            let lattice = cell::entity_shape(symmetries[0]).map(|shape| CellNodes::new(shape, mesh.geometry_degree()));
            symmetries.iter().map(|corners| lattice.as_ref().map_or(vec![0], |lattice| lattice.on(corners))).collect()
        });
        Self { mesh, sides, tolerance, orders }
    }

    fn pairs(&self, name: &str, master: &[Facet], slave: &[Facet], motion: &RigidMotion) -> Result<Vec<FacetPair>> {
        let centres = NearbyPoints::new(slave.iter().map(|facet| self.centre(facet)))?;
        let (mut pairs, mut is_taken) = (memory::with_capacity(master.len())?, memory::filled(slave.len(), false)?);
        let mut moved = Vec::new();
        for facet in master {
            moved.clear();
            moved.extend(self.sides.nodes(facet).iter().map(|node| motion.apply(node)));
            let (centre, tolerance) = (self.centre(facet), self.tolerance_for(facet));
            let near = centres.within(&motion.apply(&centre), tolerance);
            let near = near.filter(|&copy| !is_taken[copy] && slave[copy].num_corners == facet.num_corners);
            let ways = near.flat_map(|copy| (0..cell::symmetries(facet.num_corners).len()).map(move |way| (copy, way)));
            let fitting = ways.filter(|&(copy, symmetry)| self.miss(&moved, &slave[copy], symmetry) <= tolerance);
            let refuse = |cause: &str| {
                mismatch(name, format!("the facet around {:?} {cause}", &centre[..self.mesh.space_dim()]))
            };
            let (copy, symmetry) = fitting
                .max_by_key(|&(copy, symmetry)| self.are_back_to_back(facet, &slave[copy], symmetry))
                .ok_or_else(|| refuse("has no copy with the same nodes on the other side"))?;
            if !self.are_back_to_back(facet, &slave[copy], symmetry) {
                return Err(refuse("and its copy have their cells on the same side, as mirror images do"));
            }
            is_taken[copy] = true;
            let order = cell::symmetries(facet.num_corners)[symmetry];
            let copies = from_fn(|k| order.get(k).map_or(UNSET, |&corner| slave[copy].vertices[corner]));
            pairs.push(FacetPair { num_corners: facet.num_corners, vertices: [facet.vertices, copies] });
        }
        Ok(pairs)
    }

    fn centre(&self, facet: &Facet) -> Point {
        let nodes = self.sides.nodes(facet);
        from_fn(|k| nodes.iter().map(|node| node[k]).sum::<f64>() / nodes.len() as f64)
    }

    /// In a boundary layer, neighbouring facets can be closer than the tolerance of the whole side.
    fn tolerance_for(&self, facet: &Facet) -> f64 {
        let nodes = self.sides.nodes(facet);
        let steps = nodes[1..].iter().map(|node| distance(node, &nodes[0]));
        steps.filter(|&step| step > 1e-6 * self.tolerance).fold(self.tolerance, |least, step| least.min(0.1 * step))
    }

    /// How far the nodes of `copy` lie from those that were `moved` there.
    fn miss(&self, moved: &[Point], copy: &Facet, symmetry: usize) -> f64 {
        let (nodes, order) = (self.sides.nodes(copy), &self.orders[copy.num_corners - 1][symmetry]);
        moved.iter().zip(order).map(|(moved, &node)| distance(moved, &nodes[node])).fold(0.0, f64::max)
    }

    /// Whether the outward normals oppose. The cells of a surface or a curve may run either way.
    fn are_back_to_back(&self, facet: &Facet, copy: &Facet, symmetry: usize) -> bool {
        match self.mesh.dim() {
            dim if dim < self.mesh.space_dim() => true,
            1 => facet.entity != copy.entity,
            _ => symmetry % 2 == 1,
        }
    }
}
