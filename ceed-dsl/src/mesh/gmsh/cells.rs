//! Turns a file's elements of the highest dimension into sorted, right-handed cells.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use super::contents::{Batch, Contents};
use super::element_type::{ElementType, NodeConversion};
use crate::Topology;
use crate::cell::CellNodes;
use crate::error::{MeshError, Result};
use crate::memory;
use crate::mesh::geometry::Geometry;
use crate::mesh::jacobian::{Jacobians, refuse_inverted};
use crate::mesh::limit::{self, UNSET};
use crate::mesh::node_order;
use crate::mesh::numbering::Numbering;
use crate::mesh::region::Member;

/// One element of the file.
#[derive(Clone, Copy)]
struct Record {
    topology: Topology,
    /// Its place along a curve that fills the mesh's bounding cube.
    locality: u64,
    batch: u32,
    element: u32,
    is_mirrored: bool,
}

pub(super) struct Cells<'a> {
    source: Source<'a>,
    /// The cells of each block of `vertices`.
    blocks: Vec<Vec<Record>>,
    pub vertices: Arc<Numbering>,
    /// For each node of the file; unset unless it is a cell's corner.
    pub vertex_of_node: Vec<u32>,
    /// The cells of each physical tag.
    pub groups: BTreeMap<u32, Vec<Member>>,
}

impl<'a> Cells<'a> {
    pub fn new(contents: &'a Contents) -> Result<Self> {
        let source = Source::new(contents)?;
        let (mut blocks, mut groups) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        let records = source.sorted_records()?;
        for (block, records) in (0..).zip(records.chunk_by(|a, b| a.topology == b.topology)) {
            let mut cells = memory::with_capacity(records.len())?;
            // Version 2 repeats an element for each of its groups.
            for (cell, copies) in (0..).zip(records.chunk_by(|a, b| source.order(a, b).is_eq())) {
                cells.push(copies[0]);
                for &tag in copies.iter().flat_map(|copy| &source.batch(copy).groups) {
                    groups.entry(tag).or_default().push(Member { block, cell, entity: 0 });
                }
            }
            blocks.push(cells);
        }
        source.orient(&mut blocks)?;
        let mut vertex_of_node = memory::filled(contents.nodes.len(), UNSET)?;
        let vertices = Arc::new(source.number_vertices(&blocks, &mut vertex_of_node)?);
        Ok(Self { source, blocks, vertices, vertex_of_node, groups })
    }

    pub fn dim(&self) -> usize {
        self.source.dim
    }

    pub fn is_surface(&self) -> bool {
        self.source.space_dim > self.source.dim
    }

    /// The element tag of a member's cell.
    pub fn tag(&self, member: Member) -> u64 {
        self.source.tag(&self.blocks[member.block as usize][member.cell as usize])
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
                let tolerance = Bounds::of(positions.iter().copied()).tolerance();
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

/// The file, seen as cells.
struct Source<'a> {
    contents: &'a Contents,
    dim: usize,
    space_dim: usize,
    /// The highest order among the cells.
    degree: usize,
    bounds: Bounds,
    conversions: BTreeMap<ElementType, NodeConversion>,
}

impl<'a> Source<'a> {
    fn new(contents: &'a Contents) -> Result<Self> {
        let dim = contents.batches.iter().map(|batch| batch.kind.dim()).fold(0, usize::max);
        if dim < 2 {
            return Err(MeshError::NoCells.into());
        }
        let batches = || cell_batches(contents, dim);
        let degree = batches().map(|(_, _, batch)| batch.kind.order).fold(1, usize::max);
        limit::check_size(batches().map(|(_, topology, batch)| (topology, batch.tags.len() as f64)), degree)?;
        let mut conversions = BTreeMap::new();
        for (_, topology, batch) in batches() {
            if let Entry::Vacant(entry) = conversions.entry(batch.kind) {
                entry.insert(NodeConversion::new(topology, batch.kind, degree)?);
            }
        }
        let used = batches().flat_map(|(_, _, batch)| &batch.nodes);
        let bounds = Bounds::of(used.map(|&node| contents.nodes[node as usize].1));
        let is_flat = dim == 2 && bounds.high[2] - bounds.low[2] <= 1e-12 * bounds.size();
        let space_dim = if is_flat { 2 } else { 3 };
        Ok(Self { contents, dim, space_dim, degree, bounds, conversions })
    }

    fn batch(&self, record: &Record) -> &'a Batch {
        &self.contents.batches[record.batch as usize]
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
        let in_file = |i: usize| self.contents.nodes[nodes[i] as usize].1;
        self.conversions[&self.batch(record).kind].apply(in_file, positions);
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
        for (batch, topology, elements) in cell_batches(self.contents, self.dim) {
            memory::reserve(&mut records, elements.tags.len())?;
            for (element, nodes) in (0..).zip(elements.nodes.chunks(elements.kind.num_nodes)) {
                let own = Bounds::of(nodes.iter().map(|&node| self.contents.nodes[node as usize].1));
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
                record.is_mirrored = jacobians.is_mirrored(&positions, cell)? && self.dim == self.space_dim;
            }
        }
        // A surface runs whichever way its outline was drawn. Volumes are all of one hand.
        if self.dim == 3 {
            let records = || blocks.iter().flatten();
            let total = records().count();
            let usual = 2 * records().filter(|record| record.is_mirrored).count() > total;
            let odd = records().filter(|record| record.is_mirrored != usual);
            refuse_inverted(odd.map(|record| self.tag(record)), total)?;
        }
        Ok(())
    }

    /// Numbers the vertices in the order in which the cells reach them.
    fn number_vertices(&self, blocks: &[Vec<Record>], vertex_of_node: &mut [u32]) -> Result<Numbering> {
        let (mut all, mut count) = (Vec::new(), 0);
        for records in blocks {
            let topology = records[0].topology;
            let corners = node_order::corners(topology);
            let mirrored = CellNodes::new(topology, 1).mirrored();
            let earlier_blocks = count;
            let mut offsets = memory::with_capacity(records.len() * corners.len())?;
            for record in records {
                for (corner, &mirror) in mirrored.iter().enumerate() {
                    let corner = corners[if record.is_mirrored { mirror } else { corner }];
                    let vertex = &mut vertex_of_node[self.nodes(record)[corner] as usize];
                    if *vertex == UNSET {
                        *vertex = count;
                        count += 1;
                    } else if self.dim == 3 && *vertex < earlier_blocks {
                        let (cell, reason) = (self.tag(record), "a tetrahedron cannot meet a hexahedron face to face");
                        return Err(MeshError::Nonconforming { cell, reason }.into());
                    }
                    offsets.push(*vertex);
                }
            }
            all.push((topology, offsets));
        }
        Numbering::new(1, count as usize, all)
    }
}

fn cell_batches(contents: &Contents, dim: usize) -> impl Iterator<Item = (u32, Topology, &Batch)> {
    (0..).zip(&contents.batches).filter_map(move |(index, batch)| {
        let topology = batch.kind.topology.filter(|topology| topology.dim() == dim)?;
        Some((index, topology, batch))
    })
}

struct Bounds {
    low: [f64; 3],
    high: [f64; 3],
}

impl Bounds {
    fn of(points: impl Iterator<Item = [f64; 3]>) -> Self {
        let empty = Self { low: [f64::INFINITY; 3], high: [f64::NEG_INFINITY; 3] };
        points.fold(empty, |bounds, point| Self {
            low: std::array::from_fn(|k| bounds.low[k].min(point[k])),
            high: std::array::from_fn(|k| bounds.high[k].max(point[k])),
        })
    }

    fn size(&self) -> f64 {
        (0..3).map(|k| self.high[k] - self.low[k]).fold(0.0, f64::max)
    }

    /// How far apart two cells may put one node. Far from the origin, rounding is what counts.
    fn tolerance(&self) -> f64 {
        1e-6 * self.size() + 1e-12 * self.low.iter().fold(0.0, |far, x| x.abs().max(far))
    }

    /// The bits of the coordinates of the centre of `inner`, interleaved.
    fn morton_code(&self, inner: &Self) -> u64 {
        const BITS: u32 = 21;
        let scale = f64::from((1u32 << BITS) - 1) / self.size();
        let steps: [u64; 3] =
            std::array::from_fn(|k| (((inner.low[k] + inner.high[k]) / 2.0 - self.low[k]) * scale) as u64);
        (0..BITS).rev().fold(0, |code, bit| steps.iter().rev().fold(code, |code, steps| code << 1 | steps >> bit & 1))
    }
}
