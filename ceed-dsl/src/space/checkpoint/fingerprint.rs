//! What tells one mesh from another. The format fixes every number here; see `docs/checkpoints.md`.

use super::cells::Cells;
use super::unknowns::Unknowns;
use crate::Topology::{self, Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
use crate::error::Result;
use crate::space::sampler::CellMap;
use crate::{Mesh, Ranks, Rule, Space, memory};

/// In the order of their codes.
pub(super) const SHAPES: [Topology; 7] = [Line, Quad, Hex, Triangle, Tet, Prism, Pyramid];
/// It lies in every reference cell, and on none of their planes of symmetry.
const PROBE: [f64; 3] = [0.11, 0.23, 0.37];
const MAX_SUMS: u64 = 1024;

pub(super) fn shape_code(topology: Topology) -> usize {
    SHAPES.iter().position(|&shape| shape == topology).expect("every shape has a code")
}

/// One step of SplitMix64.
pub(super) fn mix(x: u64) -> u64 {
    let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

/// Collective.
pub(super) fn wrapping_sum<const N: usize>(ranks: &Ranks, own: [u64; N]) -> Result<[u64; N]> {
    let all = ranks.all_gather(own.to_vec())?;
    Ok(std::array::from_fn(|k| all.iter().fold(0u64, |sum, list| sum.wrapping_add(list[k]))))
}

/// A mesh in the stored order, with its fingerprint.
pub(super) struct KnownMesh {
    pub cells: Cells,
    /// Of the shapes of the cells, and of which corners they share.
    pub connectivity: u64,
    /// Weighted sums of coordinates, each over a run of cells. Unlike a hash, they bear rounding.
    pub sums: Vec<f64>,
    /// By how much rounding may change a sum.
    pub tolerance: f64,
}

impl KnownMesh {
    /// Collective.
    pub fn new(mesh: &Mesh) -> Result<Self> {
        let (ranks, cells) = (mesh.ranks(), Cells::new(mesh)?);
        let per_sum = cells.count().div_ceil(MAX_SUMS).max(1);
        let mut sums = ranks.agree(sums(&cells, per_sum))?;
        ranks.sum_in_place(&mut sums)?;

        let along = |axis: usize, sign: f64| {
            let points = mesh.coordinates().chunks(mesh.space_dim());
            points.map(|point| sign * point.get(axis).unwrap_or(&0.0)).fold(f64::NEG_INFINITY, f64::max)
        };
        let bounds = ranks.max::<6>(std::array::from_fn(|n| along(n / 2, [1.0, -1.0][n % 2])))?;
        let size = bounds.chunks(2).map(|ends| ends[0] + ends[1]).fold(0.0, f64::max);
        let tolerance = (1e-10 * size + 1e-13 * bounds.into_iter().fold(0.0, f64::max)) * (per_sum as f64).sqrt();
        Ok(Self { connectivity: connectivity(&cells)?, cells, sums, tolerance })
    }

    /// Whether it was made of a clone of `mesh`.
    pub fn is_of(&self, mesh: &Mesh) -> bool {
        let parts =
            |mesh: &Mesh| (&raw const *mesh.vertices, &raw const *mesh.geometry, mesh.joined().map(std::ptr::from_ref));
        parts(&self.cells.mesh) == parts(mesh)
    }
}

fn sums(cells: &Cells, per_sum: u64) -> Result<Vec<f64>> {
    let map = |(block, topology): (usize, Topology)| {
        CellMap::new(&cells.mesh.geometry, block, &Rule::unweighted(topology, &PROBE[..topology.dim()])?, false)
    };
    let mut maps = cells.mesh.topologies().enumerate().map(map).collect::<Result<Vec<_>>>()?;
    let mut sums = vec![0.0; cells.count().div_ceil(per_sum) as usize];
    for cell in cells.iter() {
        maps[cell.block].move_to(cell.index);
        for (axis, x) in (0..).zip(maps[cell.block].positions[0]) {
            let weight = (mix(3 * cell.number + axis) >> 11) as f64 / (1u64 << 52) as f64 - 1.0;
            sums[(cell.number / per_sum) as usize] += weight * x;
        }
    }
    Ok(sums)
}

/// Collective.
fn connectivity(cells: &Cells) -> Result<u64> {
    // A vertex is known by the place of its unknown in this space, which joins the sides of a periodic mesh.
    let (ranks, space) = (cells.mesh.ranks(), Space::new(&cells.mesh, 1, 1)?);
    let order = Unknowns::new(cells, std::slice::from_ref(&space))?;
    let vertices = order.unpack(&ranks.agree(memory::collect(order.runs.places().map(|place| place as f64)))?)?;
    let hashes = cells.iter().map(|cell| {
        let block = &space.nodes.blocks[cell.block];
        let start = mix(8 * cell.number + shape_code(block.topology) as u64);
        let corners = block.cell(cell.index).iter().map(|&corner| vertices[corner as usize] as u64);
        corners.fold(start, |hash, vertex| mix(hash.wrapping_add(vertex)))
    });
    Ok(wrapping_sum(&ranks, [hashes.fold(0, u64::wrapping_add)])?[0])
}
