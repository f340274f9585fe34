//! The matrix from a space's unknowns to its values at located points.
//!
//! The rank that has a point's cell works out its rows, and the rank that asked keeps them. Their columns are the
//! entries of a [`Layer`](crate::parallel::Layer), so that only unknowns travel afterwards.

use std::collections::HashMap;

use ceed_dsl_codegen::signature::Evaluation;

use crate::backend::sparse::Csr;
use crate::cell::point::{add_multiple, difference};
use crate::element::Map;
use crate::error::{OperatorError, Result};
use crate::mesh::geometry::Geometry;
use crate::parallel::{Owners, Unknown};
use crate::space::sampler::Jacobian;
use crate::{Basis, Locations, Rule, Space, memory};

/// Takes the entries of one row.
type TakeRow<'a> = &'a mut dyn FnMut(&[(Unknown, f64)]) -> Result<()>;

/// The numbers that one component gives at a point.
pub(super) fn width(space: &Space, evaluation: Evaluation) -> usize {
    if space.family.is_vector() || evaluation == Evaluation::Grad { space.mesh.space_dim() } else { 1 }
}

/// The rows `[point][value]`, which are empty for a point outside, and the unknown of each column. Collective.
pub(super) fn matrix(space: &Space, locations: &Locations, evaluation: Evaluation) -> Result<(Csr, Vec<Unknown>)> {
    let (ranks, owners) = (space.mesh.ranks(), Owners::new(&space.halo)?);
    let mut maker = ranks.agree(RowMaker::new(space, &locations.geometry, evaluation, owners))?;
    let questions = ranks.post(&mut |send| {
        for found in locations.as_slice().iter().flatten().filter(|found| found.rank() != ranks.rank()) {
            let [x, y, z] = found.reference.map(f64::to_bits);
            send(found.rank(), &[found.cell() as u64, x, y, z])?;
        }
        Ok(())
    })?;
    let answers = ranks.post(&mut |send| {
        for (rank, questions) in questions.iter().enumerate() {
            for &[cell, x, y, z] in questions.as_chunks().0 {
                maker.rows(cell as usize, [x, y, z].map(f64::from_bits), &mut |row| {
                    send(rank, &[row.len() as u64])?;
                    row.iter().try_for_each(|(of, x)| send(rank, &[of.rank as u64, of.index as u64, x.to_bits()]))
                })?;
            }
        }
        Ok(())
    })?;

    let mut gather = || {
        let (mut rows, mut row) = (Rows::new(ranks.rank(), space.num_dofs())?, Vec::new());
        let mut answers: Vec<_> = answers.iter().map(Vec::as_slice).collect();
        for found in locations.as_slice() {
            if let Some(found) = found.filter(|found| found.rank() == ranks.rank()) {
                maker.rows(found.cell(), found.reference, &mut |row| rows.push(row))?;
                continue;
            }
            for _ in 0..space.num_comp * maker.width {
                row.clear();
                if let Some(words) = found.map(|found| &mut answers[found.rank()]) {
                    let (entries, rest) = words[1..].split_at(3 * words[0] as usize);
                    for &[rank, index, x] in entries.as_chunks().0 {
                        row.push((Unknown { rank: rank as usize, index: index as usize }, f64::from_bits(x)));
                    }
                    *words = rest;
                }
                rows.push(&row)?;
            }
        }
        Ok::<_, crate::Error>((Csr { num_cols: rows.unknowns.len(), ..rows.matrix }, rows.unknowns))
    };
    ranks.agree(gather())
}

/// Evaluates the shape functions of this rank's cells in physical space.
struct RowMaker<'a> {
    space: &'a Space,
    geometry: &'a Geometry,
    evaluation: Evaluation,
    width: usize,
    owners: Owners,
    /// For each shape, the space's basis and the geometry's, with the map of the evaluation.
    bases: Vec<(Basis, Basis, Map)>,
    table: Vec<f64>,
    /// For each node, in turn its position and its function's value.
    at_nodes: Vec<[f64; 3]>,
    row: Vec<(Unknown, f64)>,
}

impl<'a> RowMaker<'a> {
    fn new(space: &'a Space, geometry: &'a Geometry, evaluation: Evaluation, owners: Owners) -> Result<Self> {
        let mut bases = Vec::new();
        for topology in space.mesh.topologies() {
            let rule = Rule::of_order(topology, 0)?;
            let basis = space.family.basis(space.degree(), &rule)?;
            let map = basis.map(evaluation);
            bases.push((basis, Basis::lagrange(geometry.nodes.degree, &rule)?, map));
        }
        let (width, table, at_nodes, row) = (width(space, evaluation), Vec::new(), Vec::new(), Vec::new());
        Ok(Self { space, geometry, evaluation, width, owners, bases, table, at_nodes, row })
    }

    fn rows(&mut self, cell: usize, point: [f64; 3], take: TakeRow) -> Result<()> {
        let (block, cell) = self.geometry.nodes.place_of(cell);
        let jacobian = (self.bases[block].2 != Map::Identity).then(|| self.jacobian(block, cell, point));
        let ((basis, _, map), dofs) = (&self.bases[block], &self.space.nodes.blocks[block].restriction);
        basis.tabulation(self.evaluation).expect("the family has it").at_point(point, &mut self.table);
        self.at_nodes.clear();
        for node in 0..dofs.elem_size() {
            let value = [0, 1, 2].map(|entry| self.table.get(entry * dofs.elem_size() + node).copied().unwrap_or(0.0));
            self.at_nodes.push(jacobian.map_or(value, |jacobian| jacobian.to_physical(*map, value)));
        }
        for value in 0..dofs.num_comp() * self.width {
            let (comp, k) = (value / self.width, value % self.width);
            self.row.clear();
            for (node, function) in self.at_nodes.iter().enumerate().filter(|(_, function)| function[k] != 0.0) {
                for (n, c, x) in dofs.row(cell, node, comp) {
                    self.row.push((self.owners.of(dofs.index(cell, n, c)), x * function[k]));
                }
            }
            take(&self.row)?;
        }
        Ok(())
    }

    fn jacobian(&mut self, block: usize, cell: usize, point: [f64; 3]) -> Jacobian {
        let basis = &self.bases[block].1;
        basis.tabulation(Evaluation::Grad).expect("a Lagrange basis has it").at_point(point, &mut self.table);
        self.geometry.gather(self.geometry.nodes.blocks[block].cell(cell), &mut self.at_nodes);
        let mut tangents = [[0.0; 3]; 3];
        for (tangent, slopes) in tangents.iter_mut().zip(self.table.chunks(basis.num_nodes())) {
            for (&slope, node) in slopes.iter().zip(&self.at_nodes) {
                *tangent = add_multiple(tangent, slope, &difference(node, &self.at_nodes[0]));
            }
        }
        Jacobian::new(tangents, basis.dim())
    }
}

/// The rows so far. An unknown gets its column when it is first met.
struct Rows {
    matrix: Csr,
    unknowns: Vec<Unknown>,
    rank: usize,
    /// One more than the column of each unknown that this rank owns, or 0; and the same for the others.
    own: Vec<u32>,
    others: HashMap<Unknown, u32>,
    order: Vec<u64>,
}

impl Rows {
    fn new(rank: usize, num_dofs: usize) -> Result<Self> {
        let matrix = Csr { num_cols: 0, starts: vec![0], columns: Vec::new(), values: Vec::new() };
        let own = memory::zeroed(num_dofs)?;
        Ok(Self { matrix, unknowns: Vec::new(), rank, own, others: HashMap::new(), order: Vec::new() })
    }

    fn push(&mut self, row: &[(Unknown, f64)]) -> Result<()> {
        let Csr { starts, columns, values, .. } = &mut self.matrix;
        OperatorError::check_limit("matrix columns", self.unknowns.len() + row.len(), u32::MAX as usize)?;
        memory::reserve(starts, 1).and(memory::reserve(&mut self.unknowns, row.len()))?;
        memory::reserve(columns, row.len()).and(memory::reserve(values, row.len()))?;
        self.order.clear();
        for (n, (of, _)) in row.iter().enumerate() {
            let column =
                if of.rank == self.rank { &mut self.own[of.index] } else { self.others.entry(*of).or_default() };
            if *column == 0 {
                self.unknowns.push(*of);
                *column = self.unknowns.len() as u32;
            }
            self.order.push(u64::from(*column - 1) << 32 | n as u64);
        }
        self.order.sort_unstable();
        for alike in self.order.chunk_by(|a, b| a >> 32 == b >> 32) {
            columns.push((alike[0] >> 32) as u32);
            values.push(alike.iter().map(|&key| row[key as u32 as usize].1).sum());
        }
        starts.push(columns.len());
        Ok(())
    }
}
