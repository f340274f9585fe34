//! The low-order-refined matrix: the same weak form on the same unknowns, with cells of degree 1 between the nodes.
//!
//! It is sparse, and close to the operator however the cells are stretched, as long as they are not sheared as
//! much. The function is not run again on the small cells. Each node takes the matrix of the nearest quadrature point.

use super::collapsed_cells::{self, CollapsedCells};
use super::point_matrices::{PointMatrices, Real};
use crate::backend::sparse::{Csr, DeviceCsr, Row};
use crate::element::num_subdivisions;
use crate::operator::fused::Fused;
use crate::operator::{Composite, Operator, SparseMatrix};
use crate::{Restriction, Result, memory};

/// A cell with right angles leaves rounding errors where other cells have entries. Relative to the diagonal, they
/// are below this, and the weak couplings of a cell of 100,000:1 are above.
const ROUNDING: f64 = 1e-14;

/// A part of the operator, ready to give rows.
struct Refined {
    restriction: Restriction,
    /// `[elem][point][pair]`
    matrices: Vec<f64>,
    cells: CollapsedCells,
    /// For each of their collapses and each subdivision, the terms of each row of an element's matrix, by their columns.
    stencils: Vec<Vec<Stencil>>,
    /// The subdivision of each element, unless there is only one.
    choices: Vec<u8>,
    /// Each node's places among the offsets.
    places: Csr,
}

type Stencil = Vec<Vec<Term>>;

/// One number of an element's matrices, as it counts in one entry.
struct Term {
    node: u32,
    comp: u32,
    number: u32,
    factor: f64,
}

impl Composite {
    /// For an operator with [stretched cells](Self::share_of_stretched_cells). Of a term on the facets of cells it takes the diagonal.
    ///
    /// If its nodes are not the operator's, the interpolation from them and its transpose come with it. Collective.
    pub(crate) fn low_order_refined(&self) -> Result<(SparseMatrix, Option<[SparseMatrix; 2]>)> {
        let (device, len, parts) = (self.device(), self.input_len(), self.linear_parts_within_rank()?);
        let matrices: Vec<_> = parts.iter().map(|part| PointMatrices::of(part)).collect();
        let of_cells: Vec<_> = matrices.iter().flatten().collect();
        let (mut refined, mut diagonal) = (Vec::new(), Vec::new());
        for (part, of) in parts.into_iter().zip(&matrices) {
            match of {
                Some(of) => refined.push(Refined::new(part, of, CollapsedCells::new(of, &of_cells)?)?),
                None => diagonal.push(Operator::from(part.clone()).diagonal()?.to_vec()?),
            }
        }
        let matrix = Csr::from_rows(&device.host_cpu(), [len, len], &|entry, row| {
            row.add(entry, diagonal.iter().map(|part| part[entry]).sum::<f64>().max(0.0));
            refined.iter().for_each(|part| part.add_row(entry, row));
            let least = ROUNDING * row.entries_mut().1[0];
            row.retain(&mut |_, value| value.abs() >= least);
        })?;
        let matrix = SparseMatrix::from(DeviceCsr::new(device, matrix)?);
        let matrix = self.overlap.iter().try_fold(matrix, |own, halos| own.between(&halos.input, &halos.output))?;
        let cells: Vec<_> = of_cells.into_iter().zip(refined.iter().map(|part| &part.cells)).collect();
        Ok((matrix, collapsed_cells::interpolation(self, &cells)?))
    }
}

impl Refined {
    fn new(part: &Fused, of: &PointMatrices, cells: CollapsedCells) -> Result<Self> {
        let (restriction, cpu) = (of.restriction.clone(), part.device.host_cpu());
        let offsets = restriction.offsets().unwrap_or_default();
        let shape = [offsets.len(), restriction.addressing().num_nodes];
        let places = Csr::from_rows(&cpu, shape, &|place, row| row.push(offsets[place] as usize, 1.0))?;
        let (ways, mut stencils) = (num_subdivisions(of.basis.rule().topology()), Vec::new());
        for &collapse in &cells.collapses {
            let nodes = of.basis.collapsed_nodes(collapse);
            stencils.push((0..ways).map(|way| stencil(part, of, &nodes, way)).collect::<Result<_>>()?);
        }
        let mut refined = Self {
            matrices: of.at_points()?.to_vec()?,
            cells,
            stencils,
            choices: Vec::new(),
            places: places.transpose(&cpu)?,
            restriction,
        };
        if ways > 1 {
            let mut choices = memory::zeroed(refined.restriction.num_elem())?;
            cpu.for_each_item(choices.chunks_mut(256).enumerate(), &|(chunk, choices)| {
                (256 * chunk..).zip(choices).for_each(|(elem, choice)| *choice = refined.least_stiff(elem));
            });
            refined.choices = choices;
        }
        Ok(refined)
    }

    fn matrices_of(&self, elem: usize) -> &[f64] {
        let each = self.matrices.len() / self.restriction.num_elem();
        &self.matrices[elem * each..][..each]
    }

    /// The subdivision whose matrix has the least trace, which is the one with the fewest flat angles.
    fn least_stiff(&self, elem: usize) -> u8 {
        let (matrices, num_comp) = (self.matrices_of(elem), self.restriction.num_comp());
        let mut best = (0, f64::INFINITY);
        for (way, stencil) in (0..).zip(&self.stencils[self.cells.choice(elem)]) {
            let mut trace = 0.0;
            for (row, terms) in stencil.iter().enumerate() {
                let own = terms.iter().filter(|term| term.node as usize * num_comp + term.comp as usize == row);
                trace += own.map(|term| term.factor * matrices[term.number as usize]).sum::<f64>();
            }
            if trace < best.1 {
                best = (way, trace);
            }
        }
        best.0
    }

    fn add_row(&self, entry: usize, row: &mut Row) {
        let (at, size, num_comp) =
            (self.restriction.addressing(), self.restriction.elem_size(), self.restriction.num_comp());
        let Some(own) = entry.checked_sub(at.start).filter(|&own| own < at.num_nodes * num_comp) else {
            return;
        };
        let (node, comp) = (own / at.node_stride % at.num_nodes, own / at.comp_stride % num_comp);
        for &place in self.places.row(node).0 {
            let (elem, local) = (place as usize / size, place as usize % size);
            let (matrices, nodes) =
                (self.matrices_of(elem), &self.restriction.offsets().unwrap_or_default()[elem * size..]);
            let stencil = &self.stencils[self.cells.choice(elem)][self.choices.get(elem).map_or(0, |&way| way.into())];
            for terms in stencil[local * num_comp + comp].chunk_by(|a, b| (a.node, a.comp) == (b.node, b.comp)) {
                let (node, comp) = (nodes[terms[0].node as usize] as usize, terms[0].comp as usize);
                let value = terms.iter().map(|term| term.factor * matrices[term.number as usize]).sum();
                row.add(at.start + node * at.node_stride + comp * at.comp_stride, value);
            }
        }
    }
}

/// The terms of each row `[node][comp]` of the matrix of an element with these `nodes`.
fn stencil(part: &Fused, of: &PointMatrices, nodes: &[f64], subdivision: usize) -> Result<Stencil> {
    let corners = of.basis.subcell_corners(nodes, subdivision);
    let (rule, num_comp, num_pairs) = (of.basis.rule(), of.restriction.num_comp(), of.pairs.len());
    let nearest: Vec<_> = nodes.chunks(rule.dim()).map(|node| rule.nearest(node)).collect();
    let mut around = vec![Vec::new(); nearest.len()];
    for corner in &corners {
        corner.functions.iter().for_each(|(node, own)| around[*node].push((corner, own)));
    }
    // A sparse matrix sums the terms that repeat.
    let (num_rows, num_numbers) = (nearest.len() * num_comp, rule.num_points() * num_pairs);
    let sums = Csr::from_rows(&part.device.host_cpu(), [num_rows, num_rows * num_numbers], &|unknown, row| {
        for &(corner, own) in &around[unknown / num_comp] {
            let point = nearest[corner.functions[0].0];
            for (number, &[a, b]) in (point * num_pairs..).zip(&of.pairs) {
                let is_own = |[test, _]: &[Real; 2]| test.comp == unknown % num_comp;
                for [test, trial] in [[a, b], [b, a]].into_iter().filter(is_own) {
                    let factor = 0.5 * corner.weight / rule.weights()[point] * own[test.entry];
                    for (node, other) in &corner.functions {
                        row.add((node * num_comp + trial.comp) * num_numbers + number, factor * other[trial.entry]);
                    }
                }
            }
        }
    })?;
    let term = |(place, factor): (usize, f64)| {
        let (column, number) = (place / num_numbers, (place % num_numbers) as u32);
        Term { node: (column / num_comp) as u32, comp: (column % num_comp) as u32, number, factor }
    };
    Ok((0..num_rows).map(|row| sums.entries(row).filter(|&(_, factor)| factor != 0.0).map(term).collect()).collect())
}
