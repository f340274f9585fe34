//! Sorts entries by their columns on the host, which transposes a matrix.

use std::ops::Range;

use super::csr::{Csr, ENTRIES_PER_TASK, ranges, take};
use crate::backend::cpu::Cpu;
use crate::error::{OperatorError, Result};
use crate::memory;

/// The entries for which the least and the greatest column are noted.
const BLOCK: usize = 1024;

/// Gives the rows of consecutive entries, from the one that it is told.
type RowsOf<'a> = dyn Fn(usize, &mut [u32]) + Sync + 'a;

impl Csr {
    pub fn transpose(&self, cpu: &Cpu) -> Result<Self> {
        transposed(cpu, [self.num_rows(), self.num_cols], &self.columns, &self.values, &|first, rows| {
            let mut row = self.starts.partition_point(|&start| start <= first) - 1;
            for (at, of_entry) in (first..).zip(rows) {
                while self.starts[row + 1] <= at {
                    row += 1;
                }
                *of_entry = row as u32;
            }
        })
    }
}

/// The transpose of entries that are listed row by row. If there are no `values`, it has none either.
///
/// Each thread makes some of the result's rows, and reads only the blocks of entries that reach those columns. So no
/// thread needs counters of its own.
pub(super) fn transposed(
    cpu: &Cpu,
    [num_rows, num_cols]: [usize; 2],
    columns: &[u32],
    values: &[f64],
    rows_of: &RowsOf,
) -> Result<Csr> {
    OperatorError::check_limit("matrix rows", num_rows, u32::MAX as usize)?;
    let num_tasks = cpu.threads().min(columns.len() / ENTRIES_PER_TASK).max(1);
    let share = num_cols.div_ceil(num_tasks).max(1);
    let mut reaches = memory::filled(columns.len().div_ceil(BLOCK), [0, u32::MAX])?;
    if num_tasks > 1 {
        let blocks = reaches.chunks_mut(ENTRIES_PER_TASK / BLOCK).zip(columns.chunks(ENTRIES_PER_TASK));
        cpu.for_each_item(blocks, &|(reaches, columns)| {
            for (reach, block) in reaches.iter_mut().zip(columns.chunks(BLOCK)) {
                *reach = block.iter().fold([u32::MAX, 0], |[low, high], &column| [low.min(column), high.max(column)]);
            }
        });
    }
    let blocks_within = |wanted: Range<usize>| {
        let blocks = ranges(columns.len(), BLOCK).zip(&reaches);
        blocks.filter(move |&(_, &[low, high])| (low as usize) < wanted.end && high as usize >= wanted.start)
    };

    // `starts[c + 1]` is the length of row `c`, then its start, and after it has been filled its end.
    let mut starts = memory::zeroed::<usize>(num_cols + 1)?;
    cpu.for_each_item(ranges(num_cols, share).zip(starts[1..].chunks_mut(share)), &|(wanted, counts)| {
        for (block, _) in blocks_within(wanted.clone()) {
            for &column in &columns[block] {
                if let Some(count) = counts.get_mut((column as usize).wrapping_sub(wanted.start)) {
                    *count += 1;
                }
            }
        }
    });
    let mut total = 0;
    starts.iter_mut().for_each(|start| total += std::mem::replace(start, total));
    let start_of = |column: usize| starts.get(column + 1).copied().unwrap_or(total);
    let lens: Vec<_> = ranges(num_cols, share).map(|own| start_of(own.end) - start_of(own.start)).collect();

    let (mut sorted_rows, mut sorted_values) = (memory::zeroed(total)?, memory::zeroed(values.len())?);
    let mut rest = (&mut sorted_rows[..], &mut sorted_values[..]);
    let pieces = lens.iter().map(|&len| (take(&mut rest.0, len), take(&mut rest.1, len.min(values.len()))));
    let tasks = ranges(num_cols, share).zip(starts[1..].chunks_mut(share)).zip(pieces);
    cpu.for_each_item(tasks, &|((wanted, next), (to_rows, to_values))| {
        let (first, mut rows) = (next[0], [0; BLOCK]);
        for (block, _) in blocks_within(wanted.clone()) {
            rows_of(block.start, &mut rows[..block.len()]);
            for ((at, &column), row) in block.clone().zip(&columns[block]).zip(rows) {
                if let Some(next) = next.get_mut((column as usize).wrapping_sub(wanted.start)) {
                    to_rows[*next - first] = row;
                    values.get(at).inspect(|&&value| to_values[*next - first] = value);
                    *next += 1;
                }
            }
        }
    });
    Ok(Csr { num_cols: num_rows, starts, columns: sorted_rows, values: sorted_values })
}
