//! A sparse matrix on the host. No result depends on the number of threads.

use std::ops::Range;

use bytemuck::Pod;

use crate::backend::cpu::Cpu;
use crate::error::Result;
use crate::memory;

/// The entries that one thread takes at a time. Fewer are not worth a hand-over.
pub(super) const ENTRIES_PER_TASK: usize = 1 << 15;

/// Compressed sparse rows.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Csr {
    pub num_cols: usize,
    /// Row `r` has the entries `starts[r]..starts[r + 1]`.
    pub starts: Vec<usize>,
    /// They ascend within each row.
    pub columns: Vec<u32>,
    pub values: Vec<f64>,
}

type RowUpdate<'a> = dyn Fn(usize, &[u32], &mut [f64]) + Sync + 'a;

impl Csr {
    pub fn num_rows(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn row(&self, row: usize) -> (&[u32], &[f64]) {
        let entries = self.starts[row]..self.starts[row + 1];
        (&self.columns[entries.clone()], &self.values[entries])
    }

    /// The columns and values of a row.
    #[inline]
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let (columns, values) = self.row(row);
        columns.iter().zip(values).map(|(&column, &value)| (column as usize, value))
    }

    pub fn try_clone(&self, cpu: &Cpu) -> Result<Self> {
        let (starts, columns) = (copied(cpu, &self.starts)?, copied(cpu, &self.columns)?);
        Ok(Self { num_cols: self.num_cols, starts, columns, values: copied(cpu, &self.values)? })
    }

    /// It has 0 where a row has no such entry.
    pub fn diagonal(&self, cpu: &Cpu) -> Result<Vec<f64>> {
        let (mut diagonal, count) = (memory::zeroed(self.num_rows())?, self.rows_per_task());
        cpu.for_each_item(diagonal.chunks_mut(count).enumerate(), &|(task, entries)| {
            for (row, entry) in (task * count..).zip(entries) {
                let (columns, values) = self.row(row);
                *entry = columns.binary_search(&(row as u32)).map_or(0.0, |at| values[at]);
            }
        });
        Ok(diagonal)
    }

    /// Calls `update` with the number, the columns and the values of each row.
    #[cfg_attr(not(feature = "faer"), allow(dead_code, reason = "only the direct solvers change values in place"))]
    pub fn update_rows(&mut self, cpu: &Cpu, update: &RowUpdate) {
        let tasks = ranges(self.num_rows(), self.rows_per_task());
        let (starts, columns, mut rest) = (&self.starts, &self.columns, &mut self.values[..]);
        let tasks = tasks.map(|rows| (take(&mut rest, starts[rows.end] - starts[rows.start]), rows));
        cpu.for_each_item(tasks, &|(mut values, rows)| {
            for row in rows {
                let columns = &columns[starts[row]..starts[row + 1]];
                update(row, columns, take(&mut values, columns.len()));
            }
        });
    }

    /// `self · right`. Entries that come to zero are kept, so its pattern follows from theirs.
    pub fn product(&self, cpu: &Cpu, right: &Self) -> Result<Self> {
        assert_eq!(self.num_cols, right.num_rows());
        Self::from_rows(cpu, [self.num_rows(), right.num_cols], &|row, sums| {
            for (middle, factor) in self.entries(row) {
                let (columns, values) = right.row(middle);
                sums.add_all(columns, &|n| factor * values[n]);
            }
        })
    }

    pub(super) fn rows_per_task(&self) -> usize {
        (ENTRIES_PER_TASK / (1 + self.columns.len() / self.starts.len())).max(1)
    }
}

/// `0..len` in pieces of `each`.
pub(super) fn ranges(len: usize, each: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Send {
    (0..len).step_by(each).map(move |first| first..len.min(first + each))
}

/// Splits off the first `len` items.
pub(super) fn take<'a, T>(rest: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    rest.split_off_mut(..len).expect("the pieces add up to the whole")
}

/// A copy whose pages all threads fault in.
pub(super) fn copied<T: Pod>(cpu: &Cpu, from: &[T]) -> Result<Vec<T>> {
    fn copy(cpu: &Cpu, to: &mut [u8], from: &[u8]) {
        let pieces = to.chunks_mut(memory::HUGE_PAGE).zip(from.chunks(memory::HUGE_PAGE));
        cpu.for_each_item(pieces, &|(to, from)| to.copy_from_slice(from));
    }
    let mut to = memory::zeroed(from.len())?;
    copy(cpu, bytemuck::cast_slice_mut(&mut to), bytemuck::cast_slice(from));
    Ok(to)
}
