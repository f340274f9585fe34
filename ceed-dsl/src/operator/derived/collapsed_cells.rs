//! Where a low-order-refined matrix has its nodes in stretched simplices, and the way from there to the operator's own.

use super::point_matrices::PointMatrices;
use crate::backend::sparse::{Csr, DeviceCsr};
use crate::element::Collapse;
use crate::operator::{Composite, SparseMatrix};
use crate::{LinearOperator, Result, memory};

/// What an interpolation leaves in place of a zero is below this.
const ROUNDING: f64 = 1e-10;

/// The nodes of the elements of one part.
pub(super) struct CollapsedCells {
    /// Those that occur, after the default.
    pub collapses: Vec<Collapse>,
    /// The place among those of each element's. Empty if the part's nodes cannot move.
    choices: Vec<u8>,
}

impl CollapsedCells {
    /// For one of the `parts`. All that have its restriction get the same nodes.
    pub fn new(of: &PointMatrices, parts: &[&PointMatrices]) -> Result<Self> {
        let (mut cells, dim) = (Self { collapses: vec![Collapse::default()], choices: Vec::new() }, of.basis.dim());
        let is_cell = parts.iter().all(|part| part.basis.dim() <= dim) && of.restriction.num_elem() > 0;
        let Some(num_corners) = of.basis.corners_to_collapse().filter(|_| is_cell) else {
            return Ok(cells);
        };
        let mut sums = memory::zeroed::<f64>(6 * of.restriction.num_elem())?;
        for part in parts.iter().filter(|part| part.has_diffusion() && part.restriction.same_as(of.restriction)) {
            sums.iter_mut().zip(part.diffusion_of_cells()?.to_vec()?).for_each(|(sum, entry)| *sum += entry);
        }
        cells.choices = memory::zeroed(of.restriction.num_elem())?;
        for (choice, diffusion) in cells.choices.iter_mut().zip(sums.as_chunks().0) {
            let metric = metric(dim, diffusion);
            let square = |a: usize, b: usize| metric[a][a] - 2.0 * metric[a][b] + metric[b][b];
            let collapse = Collapse::of(num_corners, &square);
            let known = cells.collapses.iter().position(|known| *known == collapse);
            *choice = known.unwrap_or(cells.collapses.len()) as u8;
            cells.collapses.extend(known.is_none().then_some(collapse));
        }
        Ok(cells)
    }

    pub fn choice(&self, elem: usize) -> usize {
        self.choices.get(elem).map_or(0, |&choice| choice.into())
    }
}

/// The inner products of the reference corners, in which the diffusion is the same in all directions. They are the
/// entries of its adjugate, after a row and a column for the origin.
fn metric(dim: usize, diffusion: &[f64; 6]) -> [[f64; 4]; 4] {
    let [xx, yy, zz, yz, xz, xy] = diffusion.map(|entry| entry / (diffusion[0] + diffusion[1] + diffusion[2]));
    let [zz, yz, xz, xy] = [if dim == 2 { 1.0 } else { zz }, 0.5 * yz, 0.5 * xz, 0.5 * xy];
    let [a, b, c] = [xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz];
    [[0.0; 4], [0.0, yy * zz - yz * yz, a, b], [0.0, a, xx * zz - xz * xz, c], [0.0, b, c, xx * yy - xy * xy]]
}

/// The interpolation from the collapsed nodes to the `operator`'s, and its transpose. None if no node has moved. Collective.
///
/// Cells whose common face has an edge that is only just short may disagree on its nodes. One of them then decides.
pub(super) fn interpolation(
    operator: &Composite,
    parts: &[(&PointMatrices, &CollapsedCells)],
) -> Result<Option<[SparseMatrix; 2]>> {
    let (device, len, halo) = (operator.device(), operator.input_len(), operator.halo());
    let moves = f64::from(parts.iter().any(|(_, cells)| cells.collapses.len() > 1));
    if halo.map_or(Ok([moves]), |halo| halo.ranks().sum([moves]))? == [0.0] {
        return Ok(None);
    }
    // For each unknown, the part, the element and the node with its component that decide, and how many ranks have one.
    let (mut sources, mut counts) = (memory::filled(len, None)?, memory::zeroed::<f64>(len)?);
    let mut tables = Vec::new();
    for (part, (PointMatrices { restriction, basis, .. }, cells)) in (0..).zip(parts) {
        let table = |&collapse| basis.interpolation_from(&basis.collapsed_nodes(collapse));
        tables.push(cells.collapses[1..].iter().map(table).collect::<Result<Vec<_>>>()?);
        let size = restriction.elem_size();
        for elem in (0..restriction.num_elem()).filter(|&elem| cells.choice(elem) > 0) {
            for unknown in 0..size * restriction.num_comp() {
                let index = restriction.index(elem, unknown % size, unknown / size);
                (sources[index], counts[index]) = (Some([part, elem as u32, unknown as u32]), 1.0);
            }
        }
    }
    halo.map_or(Ok(()), |halo| halo.sum_on_host(&mut counts))?;
    let mut stays = memory::collect(counts.iter().map(|&count| count == 0.0))?;
    halo.iter().flat_map(|halo| halo.ghosts()).for_each(|ghost| stays[ghost] = false);
    let matrix = Csr::from_rows(&device.host_cpu(), [len, len], &|index, row| match sources[index] {
        Some(source) => {
            let [part, elem, unknown] = source.map(|number: u32| number as usize);
            let (PointMatrices { restriction, .. }, cells) = parts[part];
            let (node, comp) = (unknown % restriction.elem_size(), unknown / restriction.elem_size());
            let weights = tables[part][cells.choice(elem) - 1][node].iter().enumerate();
            for (other, weight) in weights.filter(|(_, weight)| weight.abs() > ROUNDING) {
                row.add(restriction.index(elem, other, comp), weight / counts[index]);
            }
        }
        None if stays[index] => row.push(index, 1.0),
        None => {}
    })?;
    let matrix = DeviceCsr::new(device, matrix)?;
    let spread = |own: DeviceCsr| halo.into_iter().try_fold(SparseMatrix::from(own), |own, it| own.between(it, it));
    Ok(Some([spread(matrix.clone())?, spread(matrix.transpose()?)?]))
}
