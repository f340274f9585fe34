//! Assembly on the host's threads.

use std::ops::Range;

use super::elements::Unknowns;
use super::{ElementMatrices, for_each_batch};
use crate::backend::cpu::Cpu;
use crate::backend::sparse::csr::{ranges, take};
use crate::backend::sparse::transpose::transposed;
use crate::backend::sparse::{Csr, DeviceCsr};
use crate::backend::{Backend, Device};
use crate::error::Result;
use crate::memory;

/// The threads own stripes of this many rows in turn, so that each has some of any batch's.
const STRIPE: usize = 32;
/// A row that is this many times as long as an element's is searched sooner than it is compared with another.
const LONGEST_COMPARED: usize = 32;

/// The matrix with all its entries zero.
pub(super) fn pattern(cpu: &Cpu, shape: [usize; 2], unknowns: &Unknowns) -> Result<Csr> {
    let Unknowns { parts, firsts, rows, .. } = unknowns;
    let (heights, widths): (Vec<_>, Vec<_>) = parts.iter().map(|part| (part.height(), part.width())).unzip();
    let elements = transposed(cpu, [unknowns.num_elem(), shape[0]], rows, &[], &|mut at, mut rest| {
        while !rest.is_empty() {
            let part = firsts.partition_point(|first| first.row <= at) - 1;
            let (within, height) = (at - firsts[part].row, heights[part]);
            let len = (height - within % height).min(rest.len());
            take(&mut rest, len).fill((firsts[part].elem + within / height) as u32);
            at += len;
        }
    })?;
    let columns = unknowns.columns();
    Csr::from_rows(cpu, shape, &|row, entries| {
        let of_row = |row: usize| &elements.columns[elements.starts[row]..elements.starts[row + 1]];
        // The components of a node, and the nodes inside a cell, have the same elements.
        if row > 0
            && of_row(row).last() == of_row(row - 1).last()
            && of_row(row) == of_row(row - 1)
            && entries.try_to_repeat()
        {
            return;
        }
        let mut part = 0;
        for &elem in of_row(row) {
            while firsts[part + 1].elem <= elem as usize {
                part += 1;
            }
            let start = firsts[part].column + (elem as usize - firsts[part].elem) * widths[part];
            entries.add_all(&columns[start..][..widths[part]], &|_| 0.0);
        }
    })
}

/// Adds all element matrices to `matrix`, which has their pattern.
pub(super) fn sum(
    device: &Device,
    mut matrix: Csr,
    unknowns: &Unknowns,
    matrices: &ElementMatrices,
) -> Result<DeviceCsr> {
    let cpu = device.host_cpu();
    let num_owners = if cpu.threads() == 1 { 1 } else { cpu.threads().next_power_of_two() };
    let num_stripes = matrix.num_rows().div_ceil(STRIPE);
    let owner = |number| Ok(Owner { number, stripes: memory::with_capacity(num_stripes.div_ceil(num_owners))? });
    let mut owners = (0..num_owners).map(owner).collect::<Result<Vec<_>>>()?;
    let (starts, mut rest) = (&matrix.starts[..], &mut matrix.values[..]);
    for (stripe, rows) in ranges(starts.len() - 1, STRIPE).enumerate() {
        owners[stripe % num_owners].stripes.push(take(&mut rest, starts[rows.end] - starts[rows.start]));
    }
    for_each_batch(device, unknowns.parts, matrices, &mut |part, elements, values| {
        let downloaded = matches!(device.backend(), Backend::Gpu(_)).then(|| values.to_vec()).transpose()?;
        let values = downloaded.as_deref().unwrap_or_else(|| values.storage().host());
        let batch = Batch::new(unknowns, part, elements, values);
        cpu.for_each_item(owners.iter_mut(), &|owner| owner.add(num_owners.ilog2(), starts, &matrix.columns, &batch));
        Ok(())
    })?;
    drop(owners);
    DeviceCsr::new(device, matrix)
}

/// Some elements of one part.
struct Batch<'a> {
    rows: &'a [u32],
    columns: &'a [u32],
    values: &'a [f64],
    width: usize,
    /// An element's rows, node by node.
    order: Vec<usize>,
}

impl<'a> Batch<'a> {
    fn new(unknowns: &'a Unknowns, part: usize, elements: Range<usize>, values: &'a [f64]) -> Self {
        let (first, part, mut order) = (unknowns.firsts[part], &unknowns.parts[part], Vec::new());
        for field in &part.rows {
            let (start, size, num_comp) = (order.len(), field.elem_size(), field.num_comp());
            order.extend((0..size * num_comp).map(|n| start + n % num_comp * size + n / num_comp));
        }
        let own = |list: &'a [u32], size: usize| &list[elements.start * size..elements.end * size];
        let (rows, width) = (own(&unknowns.rows[first.row..], order.len()), part.width());
        Self { rows, columns: own(&unknowns.columns()[first.column..], width), values, width, order }
    }
}

/// The values that one task writes.
struct Owner<'a> {
    number: usize,
    stripes: Vec<&'a mut [f64]>,
}

impl Owner<'_> {
    /// There are `1 << owner_bits` owners.
    fn add(&mut self, owner_bits: u32, starts: &[usize], all_columns: &[u32], batch: &Batch) {
        let (height, width, mut places) = (batch.order.len(), batch.width, vec![0; batch.width]);
        let elements = batch.rows.chunks_exact(height).zip(batch.columns.chunks_exact(width));
        for ((rows, columns), matrix) in elements.zip(batch.values.chunks_exact(height * width)) {
            // The components of a node mostly have the same columns, and share one search.
            let mut searched = &[][..];
            for &local in &batch.order {
                let (row, stripe) = (rows[local] as usize, rows[local] as usize / STRIPE);
                if stripe & ((1 << owner_bits) - 1) != self.number {
                    continue;
                }
                let known = &all_columns[starts[row]..starts[row + 1]];
                let is_worth_comparing = known.len() == searched.len() && known.len() <= LONGEST_COMPARED * width;
                if !(is_worth_comparing && known[0] == searched[0] && known == searched) {
                    find_all(known, columns, &mut places);
                    searched = known;
                }
                let values = &mut self.stripes[stripe >> owner_bits][starts[row] - starts[stripe * STRIPE]..];
                for (column, &place) in places.iter().enumerate() {
                    values[place] += matrix[column * height + local];
                }
            }
        }
    }
}

/// Where `ascending` has each of the `wanted`. The searches go side by side and have no branches, so none waits.
fn find_all(ascending: &[u32], wanted: &[u32], places: &mut [usize]) {
    places.fill(0);
    let (wanted, mut left) = (&wanted[..places.len()], ascending.len());
    while left > 1 {
        let half = left / 2;
        for n in 0..places.len() {
            let middle = places[n] + half;
            places[n] = std::hint::select_unpredictable(ascending[middle] <= wanted[n], middle, places[n]);
        }
        left -= half;
    }
}
