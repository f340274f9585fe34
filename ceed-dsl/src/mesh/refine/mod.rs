//! Uniform refinement.
//!
//! The vertices of the fine mesh are the nodes of degree 2 of the coarse one, so neighbours agree on them.

mod shared_vertices;
mod split;

use std::sync::Arc;

use super::geometry::Geometry;
use super::numbering::Numbering;
use super::region::{Group, Member, Region};
use super::{Mesh, Part, limit};
use crate::cell::point::distance;
use crate::cell::{self, DIAGONALS};
use crate::error::Result;
use crate::{Topology, memory};
use split::Split;

impl Mesh {
    /// The mesh with every edge cut in two. It has the same domain, groups, normals and periodic sides, and cells
    /// of the same [`geometry_degree`](Self::geometry_degree). On a rank's [part](Self::part) it is collective.
    ///
    /// A cell gives 2, 4 or 8 of its own shape, but a pyramid gives 6 pyramids and 4 tetrahedra. New nodes lie on
    /// the cells as they are, so a curved boundary comes no nearer to the surface that was meshed.
    ///
    /// ```
    /// use ceed_dsl::{Mesh, Topology};
    ///
    /// let mesh = Mesh::unit_box(Topology::Tet, &[1, 1, 1])?.refined()?;
    /// assert_eq!(mesh.num_cells(), 6 * 8);
    /// assert_eq!(mesh.boundary_group("x0")?.num_elem(), 2 * 4);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    pub fn refined(&self) -> Result<Self> {
        let ranks = self.ranks();
        let (refinement, mut points) =
            ranks.agree(Refinement::new(self).and_then(|refinement| Ok((refinement, self.vertices.raised_to(2)?))))?;
        let part = self.part.as_ref().map(|part| shared_vertices::of_refined(part, &self.vertices, &mut points));
        let fine = ranks.agree(refinement.mesh(&points, part.transpose()?))?.joined_anew()?;
        match &fine.part {
            // This puts the cells that need no message first again.
            Some(part) => ranks.agree(fine.select(&ranks, &|_| true, &|vertex| part.shared_vertices[vertex as usize])),
            None => Ok(fine),
        }
    }
}

/// How each cell of a mesh is cut, and where its children go.
struct Refinement<'a> {
    coarse: &'a Mesh,
    /// One for each block of the coarse mesh.
    parents: Vec<Parents>,
    /// The shapes of the fine mesh, with their numbers of cells.
    shapes: Vec<(Topology, usize)>,
}

struct Parents {
    /// The ways to cut this shape. Their children have the same shapes, in the same order.
    splits: Vec<Split>,
    /// Which of those each cell takes; empty if there is only one.
    choices: Vec<u8>,
    /// For each child, the fine block, the place there of the first parent's, and the step to the next parent's.
    places: Vec<(usize, usize, usize)>,
}

impl Parents {
    fn choice(&self, cell: usize) -> usize {
        self.choices.get(cell).map_or(0, |&choice| choice.into())
    }

    /// The block and the cell of a child.
    fn place(&self, cell: usize, child: usize) -> (usize, usize) {
        let (block, first, step) = self.places[child];
        (block, first + cell * step)
    }
}

impl<'a> Refinement<'a> {
    fn new(coarse: &'a Mesh) -> Result<Self> {
        let mut shapes: Vec<_> = coarse.topologies().map(|topology| (topology, 0)).collect();
        let mut parents = Vec::new();
        for block in &coarse.vertices.blocks {
            let num_splits = if block.topology == Topology::Tet { DIAGONALS.len() } else { 1 };
            let split = |diagonal| Split::new(block.topology, diagonal, coarse.geometry_degree());
            let splits = (0..num_splits).map(split).collect::<Result<Vec<_>>>()?;
            let mut places = Vec::new();
            for alike in splits[0].children.chunk_by(|a, b| a.topology == b.topology) {
                let known = shapes.iter().position(|shape| shape.0 == alike[0].topology);
                let fine = known.unwrap_or_else(|| {
                    shapes.push((alike[0].topology, 0));
                    shapes.len() - 1
                });
                places.extend((0..alike.len()).map(|child| (fine, shapes[fine].1 + child, alike.len())));
                shapes[fine].1 += block.len() * alike.len();
            }
            parents.push(Parents { splits, choices: Vec::new(), places });
        }
        limit::check_size(shapes.iter().map(|&(topology, len)| (topology, len as f64)), coarse.geometry_degree())?;
        for (parents, block) in
            parents.iter_mut().zip(&coarse.vertices.blocks).filter(|(parents, _)| parents.splits.len() > 1)
        {
            let positions = coarse.vertex_positions()?;
            parents.choices = memory::collect(block.cells().map(|cell| shortest_diagonal(cell, &positions)))?;
        }
        Ok(Self { coarse, parents, shapes })
    }

    /// `points` has each coarse cell's fine vertices.
    fn mesh(&self, points: &Numbering, part: Option<Part>) -> Result<Mesh> {
        let vertices = Arc::new(self.vertices(points)?);
        let geometry = self.geometry(&vertices)?;
        // Only the children of a pyramid are not exactly parts of its map, and could fold where it does not.
        if self.coarse.topologies().any(|topology| topology == Topology::Pyramid) {
            geometry.check_cells()?;
        }
        let region = |coarse: &Region| self.region(coarse, &vertices);
        let group = |coarse: &Group| Ok(Group { region: region(&coarse.region)?, ..coarse.clone() });
        Ok(Mesh {
            geometry: Arc::new(geometry),
            boundary: region(&self.coarse.boundary)?,
            groups: self.coarse.groups.iter().map(group).collect::<Result<_>>()?,
            periodicity: self.coarse.periodicity.on(region)?,
            given_places: self.given_places()?.into(),
            part: part.map(Arc::new),
            vertices,
        })
    }

    /// The children of a cell take its place, one after another.
    fn given_places(&self) -> Result<Vec<u64>> {
        let before = |block: usize| self.shapes[..block].iter().map(|shape| shape.1).sum::<usize>();
        let most = self.parents.iter().map(|parents| parents.places.len()).fold(0, usize::max) as u64;
        let (mut places, mut first) = (memory::zeroed(before(self.shapes.len()))?, 0);
        for (parents, coarse) in self.parents.iter().zip(&self.coarse.vertices.blocks) {
            for parent in 0..coarse.len() {
                for child in 0..parents.places.len() {
                    let (block, cell) = parents.place(parent, child);
                    places[before(block) + cell] = self.coarse.given_place(first + parent) * most + child as u64;
                }
            }
            first += coarse.len();
        }
        Ok(places)
    }

    fn vertices(&self, points: &Numbering) -> Result<Numbering> {
        let room =
            |&(topology, len): &(Topology, usize)| Ok((topology, memory::zeroed(len * cell::num_corners(topology))?));
        let mut offsets: Vec<(_, Vec<u32>)> = self.shapes.iter().map(room).collect::<Result<_>>()?;
        for (parents, block) in self.parents.iter().zip(&points.blocks) {
            for (parent, points) in block.cells().enumerate() {
                for (n, child) in parents.splits[parents.choice(parent)].children.iter().enumerate() {
                    let (block, cell) = parents.place(parent, n);
                    let vertices = &mut offsets[block].1[cell * child.corners.len()..];
                    vertices.iter_mut().zip(&child.corners).for_each(|(vertex, &corner)| *vertex = points[corner]);
                }
            }
        }
        Numbering::new(1, points.num_nodes, offsets)
    }

    fn geometry(&self, vertices: &Numbering) -> Result<Geometry> {
        let (coarse, dim) = (&self.coarse.geometry, self.coarse.space_dim());
        let nodes = vertices.raised_to(coarse.nodes.degree)?;
        let (mut coordinates, mut nodal) = (memory::zeroed::<f64>(nodes.num_nodes * dim)?, Vec::new());
        for (parents, block) in self.parents.iter().zip(&coarse.nodes.blocks) {
            let mut maps: Vec<_> = parents.splits.iter().map(|split| split.at_nodes.clone()).collect();
            for (parent, own) in block.cells().enumerate() {
                coarse.gather(own, &mut nodal);
                let choice = parents.choice(parent);
                let positions = maps[choice].values(&nodal);
                for (n, child) in parents.splits[choice].children.iter().enumerate() {
                    let (block, cell) = parents.place(parent, n);
                    for (&node, &point) in nodes.blocks[block].cell(cell).iter().zip(&child.nodes) {
                        coordinates[node as usize * dim..][..dim].copy_from_slice(&positions[point][..dim]);
                    }
                }
            }
        }
        Geometry::new(&nodes, dim, coordinates)
    }

    fn region(&self, coarse: &Region, vertices: &Arc<Numbering>) -> Result<Region> {
        let Some(members) = &coarse.members else {
            return Ok(Region { vertices: vertices.clone(), ..coarse.clone() });
        };
        let pieces = |member: &Member| {
            let (parents, parent) = (&self.parents[usize::from(member.block)], member.cell as usize);
            let pieces = &parents.splits[parents.choice(parent)].pieces[coarse.dim][usize::from(member.entity)];
            pieces.iter().map(move |&(child, entity)| {
                let (block, cell) = parents.place(parent, child);
                Member { block: block as u8, cell: cell as u32, entity }
            })
        };
        Ok(Region::new(vertices, coarse.dim, memory::collect(members.iter().flat_map(pieces))?))
    }
}

/// Cutting along it keeps tetrahedra from degenerating. Rounding must not break a tie, or the fine mesh would depend
/// on the partition.
fn shortest_diagonal(tetrahedron: &[u32], positions: &[[f64; 3]]) -> u8 {
    let twice_middle = |edge: [usize; 2]| -> [f64; 3] {
        let [start, end] = edge.map(|corner| positions[tetrahedron[corner] as usize]);
        std::array::from_fn(|k| start[k] + end[k])
    };
    let lengths = DIAGONALS.map(|[first, second]| distance(&twice_middle(first), &twice_middle(second)));
    let shortest = lengths.into_iter().fold(f64::INFINITY, f64::min);
    lengths.iter().position(|&length| length <= shortest * (1.0 + 1e-6)).unwrap_or(0) as u8
}
