//! Finds tetrahedra that reach into each other, whether or not they are neighbours.

use super::Mesh;
use super::bounds::Bounds;
use super::region::Member;
use crate::cell::point::{cross, difference, dot};
use crate::cell::{self, Topology};
use crate::error::Result;
use crate::memory;

/// Cells are shrunk by this share about their centres, so that those that only touch come apart.
const SHRINK: f64 = 0.01;

type Corners = [[f64; 3]; 4];

/// Two tetrahedra that overlap, taken as straight between their corners.
///
/// No two may lie on one side of a shared facet. An overlap then ends at the boundary, so one of
/// the two can be taken from there.
pub(super) fn find(mesh: &Mesh) -> Result<Option<[Member; 2]>> {
    let Some((block, cells)) = (0..).zip(&mesh.vertices.blocks).find(|(_, cells)| cells.topology == Topology::Tet)
    else {
        return Ok(None);
    };
    let positions = mesh.vertex_positions()?;
    let corners = |cell: u32| shrunk(std::array::from_fn(|i| positions[cells.cell(cell as usize)[i] as usize]));
    let facets = mesh.boundary.members.iter().flat_map(|members| members.iter());
    let mut outer = memory::collect(facets.filter(|facet| facet.block == block).map(|facet| facet.cell))?;
    outer.dedup();
    let tree = BoxTree::new(memory::collect(outer.iter().map(|&cell| Bounds::of(corners(cell))))?)?;
    Ok((0..cells.len() as u32).find_map(|cell| {
        let own = corners(cell);
        let overlaps = |leaf: usize| outer[leaf] != cell && !are_apart(&own, &corners(outer[leaf]));
        let leaf = tree.find(&Bounds::of(own), &overlaps)?;
        Some([cell, outer[leaf]].map(|cell| Member { block, cell, entity: 0 }))
    }))
}

fn shrunk(corners: Corners) -> Corners {
    let centre: [f64; 3] = std::array::from_fn(|k| corners.iter().map(|corner| corner[k]).sum::<f64>() / 4.0);
    corners.map(|corner| std::array::from_fn(|k| corner[k] + SHRINK * (centre[k] - corner[k])))
}

/// Convex cells are apart if a plane along a face of one, or along an edge of each, parts them.
fn are_apart(a: &Corners, b: &Corners) -> bool {
    let [a, b] = [a, b].map(|corners| corners.map(|corner| difference(&corner, &a[0])));
    let parts = |normal: [f64; 3]| {
        let [a, b] = [a, b].map(|corners| corners.map(|corner| dot(&corner, &normal)));
        let is_below = |low: [f64; 4], high: [f64; 4]| low.iter().all(|low| high.iter().all(|high| low < high));
        is_below(a, b) || is_below(b, a)
    };
    let edge = |corners: &Corners, from: usize, to: usize| difference(&corners[to], &corners[from]);
    let (edges, faces) = (cell::entities(Topology::Tet, 1), cell::entities(Topology::Tet, 2));
    faces.iter().any(|f| [a, b].iter().any(|own| parts(cross(&edge(own, f[0], f[1]), &edge(own, f[0], f[2])))))
        || edges.iter().any(|e| edges.iter().any(|f| parts(cross(&edge(&a, e[0], e[1]), &edge(&b, f[0], f[1])))))
}

/// Boxes, then a box around each few of them, and so on. Cells come sorted by place, so those are tight.
struct BoxTree(Vec<Vec<Bounds>>);

impl BoxTree {
    const BRANCHES: usize = 4;

    fn new(leaves: Vec<Bounds>) -> Result<Self> {
        let mut levels = vec![leaves];
        while let Some(top) = levels.last().filter(|top| top.len() > Self::BRANCHES) {
            let around = |boxes: &[Bounds]| Bounds::of(boxes.iter().flat_map(|bounds| [bounds.low, bounds.high]));
            levels.push(memory::collect(top.chunks(Self::BRANCHES).map(around))?);
        }
        Ok(Self(levels))
    }

    /// The first leaf that meets `bounds` and is accepted.
    fn find(&self, bounds: &Bounds, accept: &impl Fn(usize) -> bool) -> Option<usize> {
        self.find_below(self.0.len() - 1, 0, bounds, accept)
    }

    fn find_below(
        &self,
        level: usize,
        parent: usize,
        bounds: &Bounds,
        accept: &impl Fn(usize) -> bool,
    ) -> Option<usize> {
        let children = self.0[level].iter().enumerate().skip(parent * Self::BRANCHES).take(Self::BRANCHES);
        children.filter(|(_, child)| child.meets(bounds)).find_map(|(index, _)| match level {
            0 => accept(index).then_some(index),
            _ => self.find_below(level - 1, index, bounds, accept),
        })
    }
}
