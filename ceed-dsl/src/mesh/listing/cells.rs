//! Turns the listed elements of the highest dimension into sorted, right-handed cells.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::element_type::{ElementType, NodeConversion};
use super::space_dim::space_dim;
use super::{Batch, Listing};
use crate::Topology;
use crate::cell::CellNodes;
use crate::error::{MeshError, Result};
use crate::mesh::bounds::Bounds;
use crate::mesh::geometry::Geometry;
use crate::mesh::jacobian::{Jacobians, refuse_inverted};
use crate::mesh::limit::{self, UNSET};
use crate::mesh::node_order;
use crate::mesh::numbering::Numbering;
use crate::mesh::region::Member;
use crate::{memory, sort};

/// One listed element.
#[derive(Clone, Copy)]
struct Record {
    topology: Topology,
    /// Its place along a curve that fills the mesh's bounding cube.
    locality: u64,
    batch: u32,
    element: u32,
    is_mirrored: bool,
}

pub(in crate::mesh) struct Cells<'a> {
    source: Source<'a>,
    /// The cells of each block of `vertices`.
    blocks: Vec<Vec<Record>>,
    pub vertices: Arc<Numbering>,
    /// For each listed node; unset unless it is a cell's corner.
    pub vertex_of_node: Vec<u32>,
    /// The cells of each physical tag.
    pub groups: BTreeMap<u32, Vec<Member>>,
}

impl<'a> Cells<'a> {
    pub fn new(listing: &'a Listing) -> Result<Self> {
        let source = Source::new(listing)?;
        let (mut blocks, mut groups) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        let records = source.sorted_records()?;
        let mut shapes = Vec::new();
        for records in records.chunk_by(|a, b| a.topology == b.topology) {
            // MSH 2.2 repeats an element for each of its groups.
            shapes.push(memory::collect(records.chunk_by(|a, b| source.order(a, b).is_eq()))?);
        }
        if listing.keeps_order {
            for shape in &mut shapes {
                sort::by_key(shape, |copies| source.tag(&copies[0]))?;
            }
            sort::few_by_key(&mut shapes, |shape| source.tag(&shape[0][0]));
        }
        for (block, shape) in (0..).zip(shapes) {
            let mut cells = memory::with_capacity(shape.len())?;
            for (cell, copies) in (0..).zip(shape) {
                cells.push(copies[0]);
                for physical in copies.iter().flat_map(|copy| &source.batch(copy).groups) {
                    groups.entry(physical.tag).or_default().push(Member { block, cell, entity: 0 });
                }
            }
            blocks.push(cells);
        }
        source.orient(&mut blocks)?;
        let mut vertex_of_node = memory::filled(listing.nodes.len(), UNSET)?;
        let vertices = Arc::new(source.number_vertices(&blocks, &mut vertex_of_node)?);
        Ok(Self { source, blocks, vertices, vertex_of_node, groups })
    }

    pub fn dim(&self) -> usize {
        self.source.dim
    }

    /// Whether the mesh is a surface or a curve, in a space of more dimensions.
    pub fn is_embedded(&self) -> bool {
        self.source.space_dim > self.source.dim
    }

    /// Whether some tetrahedra are listed right-handed and some left-handed.
    pub fn has_tetrahedra_of_both_hands(&self) -> bool {
        let mut tetrahedra = self.blocks.iter().filter(|records| records[0].topology == Topology::Tet);
        tetrahedra.any(|records| records.iter().any(|record| record.is_mirrored != records[0].is_mirrored))
    }

    /// The node tag of a vertex.
    pub fn node_tag(&self, vertex: u32) -> u64 {
        let mut nodes = self.source.listing.nodes.iter().zip(&self.vertex_of_node);
        nodes.find(|&(_, &own)| own == vertex).map_or(0, |(node, _)| node.0)
    }

    /// The element tag of a member's cell.
    pub fn tag(&self, member: Member) -> u64 {
        self.source.tag(&self.blocks[member.block as usize][member.cell as usize])
    }

    /// Where each cell comes by shape and then by tag; none if the cells kept their order.
    ///
    /// The versions of Gmsh's format number the elements differently, but agree on the order within a shape.
    pub fn given_places(&self) -> Result<Vec<u64>> {
        let mut places = Vec::new();
        for records in self.blocks.iter().filter(|_| !self.source.listing.keeps_order) {
            let (first, mut cells) = (places.len(), memory::collect(0..records.len())?);
            // Cells with one tag stay as they are listed.
            sort::by_key(&mut cells, |&cell| u64::from(records[cell].batch) << 32 | u64::from(records[cell].element))?;
            sort::by_key(&mut cells, |&cell| self.source.tag(&records[cell]))?;
            memory::reserve(&mut places, cells.len())?;
            places.resize(first + cells.len(), 0);
            (first..).zip(cells).for_each(|(place, cell)| places[first + cell] = place as u64);
        }
        Ok(places)
    }

    pub fn geometry(&self) -> Result<Geometry> {
        let (degree, dim) = (self.source.degree, self.source.space_dim);
        let nodes = self.vertices.raised_to(degree)?;
        let mut coordinates = memory::filled(nodes.num_nodes * dim, f64::NAN)?;
        let mut positions = Vec::new();
        for (block, records) in nodes.blocks.iter().zip(&self.blocks) {
            let mirrored = CellNodes::new(block.topology, degree).mirrored();
            for (cell, record) in block.cells().zip(records) {
                self.source.positions(record, &mut positions);
                let tolerance = Bounds::of(positions.iter().copied()).tolerance(1e-6);
                for (i, &node) in cell.iter().enumerate() {
                    let own = positions[if record.is_mirrored { mirrored[i] } else { i }];
                    for (shared, x) in coordinates[node as usize * dim..][..dim].iter_mut().zip(own) {
                        if (*shared - x).abs() > tolerance {
                            let (cell, reason) =
                                (self.source.tag(record), "they share corners but not the curve or face between them");
                            return Err(MeshError::Nonconforming { cell, reason }.into());
                        }
                        *shared = x;
                    }
                }
            }
        }
        Geometry::new(&nodes, dim, coordinates)
    }
}

/// The listing, seen as cells.
struct Source<'a> {
    listing: &'a Listing,
    dim: usize,
    space_dim: usize,
    /// The highest order among the cells.
    degree: usize,
    bounds: Bounds,
    conversions: Vec<(ElementType, NodeConversion)>,
}

impl<'a> Source<'a> {
    fn new(listing: &'a Listing) -> Result<Self> {
        let dim = listing.batches.iter().map(|batch| batch.kind.dim()).fold(0, usize::max);
        if dim == 0 {
            return Err(MeshError::NoCells.into());
        }
        let batches = || cell_batches(listing, dim);
        let degree = batches().map(|(_, _, batch)| batch.kind.order).fold(1, usize::max);
        limit::check_size(batches().map(|(_, topology, batch)| (topology, batch.tags.len() as f64)), degree)?;
        let mut conversions = Vec::new();
        for (_, topology, batch) in batches() {
            if conversions.iter().all(|&(kind, _)| kind != batch.kind) {
                conversions.push((batch.kind, NodeConversion::new(topology, batch.kind, degree)?));
            }
        }
        let used = batches().flat_map(|(_, _, batch)| &batch.nodes);
        let bounds = Bounds::of(used.map(|&node| listing.nodes[node as usize].1));
        let space_dim = listing.space_dim.unwrap_or_else(|| space_dim(dim, &bounds));
        Ok(Self { listing, dim, space_dim, degree, bounds, conversions })
    }

    fn batch(&self, record: &Record) -> &'a Batch {
        &self.listing.batches[record.batch as usize]
    }

    fn tag(&self, record: &Record) -> u64 {
        self.batch(record).tags[record.element as usize]
    }

    fn nodes(&self, record: &Record) -> &'a [u64] {
        self.batch(record).element(record.element as usize)
    }

    /// Replaces `positions` by those of the cell's Lagrange nodes, before any mirroring.
    fn positions(&self, record: &Record, positions: &mut Vec<[f64; 3]>) {
        let nodes = self.nodes(record);
        let listed = |i: usize| self.listing.nodes[nodes[i] as usize].1;
        let conversion = self.conversions.iter().find(|(kind, _)| *kind == self.batch(record).kind);
        conversion.expect("each kind of cell has one").1.apply(listed, positions);
        // Noise in a dropped coordinate would tilt the smallest cells.
        if self.space_dim < 3 {
            positions.iter_mut().for_each(|position| position[self.space_dim..].fill(0.0));
        }
    }

    /// By shape and then by place. Only copies of one element are equal.
    fn order(&self, a: &Record, b: &Record) -> std::cmp::Ordering {
        let node_set = |record| {
            let mut nodes = self.nodes(record).to_vec();
            nodes.sort_unstable();
            nodes
        };
        (a.topology, a.locality).cmp(&(b.topology, b.locality)).then_with(|| node_set(a).cmp(&node_set(b)))
    }

    fn sorted_records(&self) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for (batch, topology, elements) in cell_batches(self.listing, self.dim) {
            memory::reserve(&mut records, elements.tags.len())?;
            for (element, nodes) in (0..).zip(elements.nodes.chunks(elements.kind.num_nodes)) {
                let own = Bounds::of(nodes.iter().map(|&node| self.listing.nodes[node as usize].1));
                let locality = self.bounds.morton_code(&own);
                records.push(Record { topology, locality, batch, element, is_mirrored: false });
            }
        }
        records.sort_unstable_by(|a, b| self.order(a, b).then_with(|| self.tag(a).cmp(&self.tag(b))));
        Ok(records)
    }

    /// Checks each cell, and marks those to be turned over.
    fn orient(&self, blocks: &mut [Vec<Record>]) -> Result<()> {
        let mut positions = Vec::new();
        for records in blocks.iter_mut() {
            let mut jacobians = Jacobians::for_checks(records[0].topology, self.degree)?;
            for record in records {
                let (cell, corners) =
                    (self.tag(record), &self.nodes(record)[..node_order::corners(record.topology).len()]);
                if (1..corners.len()).any(|i| corners[..i].contains(&corners[i])) {
                    return Err(MeshError::Degenerate { cell }.into());
                }
                self.positions(record, &mut positions);
                let is_left_handed = jacobians.is_mirrored(&positions, cell)?;
                record.is_mirrored = match self.dim == self.space_dim {
                    true => is_left_handed,
                    false => self.batch(record).groups.first().is_some_and(|physical| physical.is_reversed),
                };
            }
        }
        // A surface runs whichever way its outline was drawn, and programs list the corners of tetrahedra,
        // prisms and pyramids either way round. A hexahedron that differs from the rest has had its faces mixed up.
        for records in blocks.iter().filter(|records| records[0].topology == Topology::Hex) {
            let usual = 2 * records.iter().filter(|record| record.is_mirrored).count() > records.len();
            let odd = records.iter().filter(|record| record.is_mirrored != usual);
            refuse_inverted(odd.map(|record| self.tag(record)), records.len())?;
        }
        Ok(())
    }

    /// Numbers the vertices in the order in which the cells reach them, or else in that of the nodes.
    fn number_vertices(&self, blocks: &[Vec<Record>], vertex_of_node: &mut [u32]) -> Result<Numbering> {
        let (mut all, mut count) = (Vec::new(), 0);
        for records in blocks {
            let topology = records[0].topology;
            let corners = node_order::corners(topology);
            let mirrored = CellNodes::new(topology, 1).mirrored();
            let mut offsets = memory::with_capacity(records.len() * corners.len())?;
            for record in records {
                for (corner, &mirror) in mirrored.iter().enumerate() {
                    let corner = corners[if record.is_mirrored { mirror } else { corner }];
                    let vertex = &mut vertex_of_node[self.nodes(record)[corner] as usize];
                    if *vertex == UNSET {
                        *vertex = count;
                        count += 1;
                    }
                    offsets.push(*vertex);
                }
            }
            all.push((topology, offsets));
        }
        if self.listing.keeps_order {
            let mut in_order = memory::zeroed::<u32>(count as usize)?;
            for (number, vertex) in (0..).zip(vertex_of_node.iter_mut().filter(|vertex| **vertex != UNSET)) {
                in_order[std::mem::replace(vertex, number) as usize] = number;
            }
            all.iter_mut().flat_map(|(_, offsets)| offsets).for_each(|vertex| *vertex = in_order[*vertex as usize]);
        }
        Numbering::new(1, count as usize, all)
    }
}

fn cell_batches(listing: &Listing, dim: usize) -> impl Iterator<Item = (u32, Topology, &Batch)> {
    (0..).zip(&listing.batches).filter_map(move |(index, batch)| {
        let topology = batch.kind.topology.filter(|topology| topology.dim() == dim)?;
        Some((index, topology, batch))
    })
}
