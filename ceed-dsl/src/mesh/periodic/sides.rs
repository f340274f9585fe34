//! The facets of some sides of the whole mesh, which every rank gets, since a facet's copy may lie on any other.

use super::motion::Point;
use crate::cell::{self, CellNodes};
use crate::error::Result;
use crate::memory;
use crate::mesh::Mesh;
use crate::mesh::limit::UNSET;
use crate::mesh::region::Region;

pub(super) struct Sides {
    /// `[side][facet]`
    facets: Vec<Vec<Facet>>,
    points: Vec<Point>,
    /// The [global numbers](global_number) of the facets' vertices, ascending.
    vertices: Vec<u64>,
}

pub(super) struct Facet {
    /// Places among the vertices of all the sides, in an order whose normal points outwards.
    pub vertices: [u32; 4],
    pub num_corners: usize,
    /// Which of its cell's facets it is.
    pub entity: u8,
    /// The places of its corners, and then of all its nodes of the geometry.
    points: std::ops::Range<usize>,
}

/// The words that describe a facet: its side, its entity, its numbers of corners and of points, and its vertices.
const HEADER: usize = 8;

impl Sides {
    /// Collective.
    pub fn gather(mesh: &Mesh, regions: &[&Region]) -> Result<Self> {
        let ranks = mesh.ranks();
        let words = ranks.all_gather(ranks.agree(encode(mesh, regions))?)?;
        ranks.agree(Self::decode(&words, regions.len()))
    }

    fn decode(words: &[Vec<u64>], num_sides: usize) -> Result<Self> {
        let records = || {
            words.iter().flat_map(|words| {
                let mut rest = &words[..];
                std::iter::from_fn(move || {
                    let (header, tail) = rest.split_first_chunk::<HEADER>()?;
                    let points;
                    (points, rest) = tail.split_at(3 * header[3] as usize);
                    Some((header, points.as_chunks::<3>().0))
                })
            })
        };
        let mut vertices =
            memory::collect(records().flat_map(|(header, _)| &header[4..][..header[2] as usize]).copied())?;
        vertices.sort_unstable();
        vertices.dedup();
        let mut sides = Self { facets: (0..num_sides).map(|_| Vec::new()).collect(), points: Vec::new(), vertices };
        for (&[side, entity, num_corners, _, vertices @ ..], points) in records() {
            let facet = Facet {
                vertices: vertices.map(|vertex| sides.place_of(vertex)),
                num_corners: num_corners as usize,
                entity: entity as u8,
                points: sides.points.len()..sides.points.len() + points.len(),
            };
            memory::reserve(&mut sides.points, points.len())?;
            memory::reserve(&mut sides.facets[side as usize], 1)?;
            sides.points.extend(points.iter().map(|point| point.map(f64::from_bits)));
            sides.facets[side as usize].push(facet);
        }
        Ok(sides)
    }

    fn place_of(&self, global_number: u64) -> u32 {
        self.vertices.binary_search(&global_number).map_or(UNSET, |place| place as u32)
    }

    pub fn num_vertices(&self) -> usize {
        self.vertices.len()
    }

    /// For each of this rank's vertices, its place among those of the sides, if it has one. A rank can have such a
    /// vertex and none of the facets around it.
    pub fn vertices_of(&self, mesh: &Mesh) -> Result<Vec<u32>> {
        memory::collect((0..mesh.vertices.num_nodes as u32).map(|vertex| self.place_of(global_number(mesh, vertex))))
    }

    pub fn facets(&self, side: usize) -> &[Facet] {
        &self.facets[side]
    }

    pub fn corners(&self, facet: &Facet) -> impl Iterator<Item = Point> {
        self.points[facet.points.clone()][..facet.num_corners].iter().copied()
    }

    /// In the order of the facet's own Lagrange basis.
    pub fn nodes(&self, facet: &Facet) -> &[Point] {
        &self.points[facet.points.clone()][facet.num_corners..]
    }
}

/// A number that all ranks with this vertex give it, and none gives another.
fn global_number(mesh: &Mesh, vertex: u32) -> u64 {
    let Some(part) = &mesh.part else {
        return vertex.into();
    };
    part.shared_vertices[vertex as usize].unwrap_or(1 << 63 | (part.ranks.rank() as u64) << 32 | u64::from(vertex))
}

fn encode(mesh: &Mesh, regions: &[&Region]) -> Result<Vec<u64>> {
    let (mut words, mut points, mut nodes) = (Vec::new(), Vec::new(), Vec::new());
    for (block, (vertices, geometry)) in (0..).zip(mesh.vertices.blocks.iter().zip(&mesh.geometry.nodes.blocks)) {
        let lattice = CellNodes::new(vertices.topology, mesh.geometry_degree());
        let facets = cell::entities(vertices.topology, mesh.dim() - 1);
        let listed = |corners: &&[usize]| -> Vec<usize> {
            corners.iter().flat_map(|&corner| lattice.on(&[corner])).chain(lattice.on(corners)).collect()
        };
        let local_nodes: Vec<_> = facets.iter().map(listed).collect();
        for (side, region) in (0..).zip(regions) {
            for member in region.members().iter().filter(|member| member.block == block) {
                let (cell, entity) = (member.cell as usize, usize::from(member.entity));
                nodes.clear();
                nodes.extend(local_nodes[entity].iter().map(|&node| geometry.cell(cell)[node]));
                mesh.geometry.gather(&nodes, &mut points);
                let number = |&corner: &usize| global_number(mesh, vertices.cell(cell)[corner]);
                memory::reserve(&mut words, HEADER + 3 * points.len())?;
                words.extend([side, entity as u64, facets[entity].len() as u64, points.len() as u64]);
                words.extend((0..4).map(|corner| facets[entity].get(corner).map_or(u64::MAX, number)));
                words.extend(points.as_flattened().iter().map(|x| x.to_bits()));
            }
        }
    }
    Ok(words)
}
