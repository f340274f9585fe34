//! Builds a sparse matrix row by row, on all threads.

use super::csr::{Csr, ENTRIES_PER_TASK, ranges, take};
use crate::backend::cpu::Cpu;
use crate::error::{Error, OperatorError, Result};
use crate::memory;

/// The entries of the row that is being built, in any order.
///
/// It finds a column in a hash table that is a few times as long as the longest row, and so stays in the cache.
pub(crate) struct Row {
    /// The first `len` of these are in use, and there is room for a quarter as many as there are slots.
    columns: Vec<u32>,
    values: Vec<f64>,
    len: usize,
    /// A column, and a count of all entries up to its own. Slots of earlier rows are free, and need no clearing.
    slots: Vec<[u32; 2]>,
    /// The count of the entries of earlier rows.
    earlier: u32,
    /// The most entries that this row has had.
    most: usize,
    order: Vec<u64>,
    /// The length of the row before, if this task built it; and whether this row is a copy of that.
    previous: Option<usize>,
    is_copy: bool,
    failure: Option<Error>,
}

impl Row {
    fn new() -> Self {
        const ROOM: usize = 256;
        let (columns, values, slots) = (vec![0; ROOM], vec![0.0; ROOM], vec![[0; 2]; 4 * ROOM]);
        Self {
            columns,
            values,
            len: 0,
            slots,
            earlier: 0,
            most: 0,
            order: Vec::new(),
            previous: None,
            is_copy: false,
            failure: None,
        }
    }

    /// Adds to the entry in `column`, which starts as zero.
    #[inline]
    pub fn add(&mut self, column: usize, value: f64) {
        self.add_all(&[column as u32], &|_| value);
    }

    /// Adds `value(n)` to the entry in each `columns[n]`.
    #[inline]
    pub fn add_all(&mut self, columns: &[u32], value: &impl Fn(usize) -> f64) {
        if !self.make_room(columns.len()) {
            return;
        }
        let (slots, earlier, mut len) = (&mut self.slots[..], self.earlier, self.len);
        let (own_columns, values) = (&mut self.columns[..], &mut self.values[..]);
        for (n, &column) in columns.iter().enumerate() {
            let slot = find(slots, earlier, column);
            if slot[1] > earlier {
                values[(slot[1] - earlier - 1) as usize] += value(n);
            } else {
                (own_columns[len], values[len]) = (column, value(n));
                len += 1;
                *slot = [column, earlier + len as u32];
            }
        }
        self.len = len;
    }

    /// Appends an entry without a search. The row must get no other in that column.
    #[inline]
    pub fn push(&mut self, column: usize, value: f64) {
        if self.make_room(1) {
            (self.columns[self.len], self.values[self.len]) = (column as u32, value);
            self.len += 1;
        }
    }

    /// The columns so far, and their values.
    pub fn entries_mut(&mut self) -> (&[u32], &mut [f64]) {
        (&self.columns[..self.len], &mut self.values[..self.len])
    }

    /// Drops the entries that `keep` refuses. After this the row takes only [`push`](Self::push).
    pub fn retain(&mut self, keep: &mut dyn FnMut(usize, f64) -> bool) {
        self.most = self.most.max(self.len);
        for n in 0..std::mem::take(&mut self.len) {
            let (column, value) = (self.columns[n] as usize, self.values[n]);
            if keep(column, value) {
                self.push(column, value);
            }
        }
    }

    /// Makes this row a copy of the one before it, if that is at hand. It then takes no entries.
    pub fn try_to_repeat(&mut self) -> bool {
        self.is_copy = self.previous.is_some();
        self.is_copy
    }

    /// If the memory runs out, `finish` says so.
    #[inline]
    fn make_room(&mut self, more: usize) -> bool {
        self.len + more <= self.columns.len()
            || self.grow((self.len + more).next_power_of_two()).map_err(|error| self.failure = Some(error)).is_ok()
    }

    #[cold]
    fn grow(&mut self, room: usize) -> Result<()> {
        let (mut columns, mut values, mut slots) =
            (memory::zeroed(room)?, memory::zeroed(room)?, memory::zeroed(4 * room)?);
        for n in 0..self.len {
            (columns[n], values[n]) = (self.columns[n], self.values[n]);
            *find(&mut slots, 0, columns[n]) = [columns[n], n as u32 + 1];
        }
        (self.columns, self.values, self.slots, self.earlier) = (columns, values, slots, 0);
        Ok(())
    }

    /// Moves the entries, in the order of their columns, to the end of two arrays.
    fn finish(&mut self, to_columns: &mut Vec<u32>, to_values: &mut Vec<f64>) -> Result<()> {
        /// Up to this length, counting the smaller columns is faster than a sort, since it has no branches.
        const SHORT: usize = 64;
        self.failure.take().map_or(Ok(()), Err)?;
        let (columns, values, first) = (&self.columns[..self.len], &self.values[..self.len], to_columns.len());
        let len = self.previous.filter(|_| self.is_copy).unwrap_or(self.len);
        memory::reserve(to_columns, len)?;
        memory::reserve(to_values, len)?;
        self.previous = Some(len);
        if std::mem::take(&mut self.is_copy) {
            to_columns.extend_from_within(first - len..);
            to_values.extend_from_within(first - len..);
            return Ok(());
        }
        to_columns.extend_from_slice(columns);
        to_values.extend_from_slice(values);
        let mut put =
            |place: usize, n: usize| (to_columns[first + place], to_values[first + place]) = (columns[n], values[n]);
        match columns.is_sorted() {
            true => {}
            false if self.len <= SHORT => {
                let mut padded = [u32::MAX; SHORT];
                padded[..self.len].copy_from_slice(columns);
                let groups = &padded.as_chunks::<8>().0[..self.len.div_ceil(8)];
                for (group, own) in groups.iter().enumerate() {
                    let mut places = [0u32; 8];
                    for &other in columns {
                        for lane in 0..8 {
                            places[lane] += u32::from(other < own[lane]);
                        }
                    }
                    for n in 8 * group..self.len.min(8 * group + 8) {
                        put(places[n % 8] as usize, n);
                    }
                }
            }
            false => {
                self.order.clear();
                memory::reserve(&mut self.order, self.len)?;
                self.order.extend((0..).zip(columns).map(|(n, &column): (u64, _)| u64::from(column) << 32 | n));
                self.order.sort_unstable();
                self.order.iter().enumerate().for_each(|(place, &key)| put(place, key as u32 as usize));
            }
        }
        debug_assert!(to_columns[first..].is_sorted_by(|a, b| a < b), "a column was pushed twice");
        self.earlier += std::mem::take(&mut self.most).max(std::mem::take(&mut self.len)) as u32;
        if self.earlier > u32::MAX / 2 {
            self.grow(self.columns.len())?;
        }
        Ok(())
    }
}

/// The slot that has `column`, or else the free one that it would get.
#[inline]
fn find(slots: &mut [[u32; 2]], earlier: u32, column: u32) -> &mut [u32; 2] {
    /// 2³² over the golden ratio, which spreads runs of columns evenly.
    const SPREAD: u32 = 0x9e37_79b9;
    let mut at = ((u64::from(column.wrapping_mul(SPREAD)) * slots.len() as u64) >> 32) as usize;
    while slots[at][0] != column && slots[at][1] > earlier {
        at = (at + 1) & (slots.len() - 1);
    }
    &mut slots[at]
}

/// What one task has built, before it is known where that goes.
struct Piece {
    row: Row,
    columns: Vec<u32>,
    values: Vec<f64>,
    outcome: Result<()>,
}

impl Csr {
    /// The matrix whose rows `fill` gives. It is called once for each, from any thread.
    ///
    /// The rows are built in rounds, in small buffers that are used again, so only the result takes new pages.
    pub fn from_rows(
        cpu: &Cpu,
        [num_rows, num_cols]: [usize; 2],
        fill: &(dyn Fn(usize, &mut Row) + Sync),
    ) -> Result<Self> {
        const PIECES_PER_THREAD: usize = 4;
        OperatorError::check_limit("matrix columns", num_cols, u32::MAX as usize)?;
        let starts = memory::zeroed(num_rows.saturating_add(1))?;
        let mut matrix = Self { num_cols, starts, columns: Vec::new(), values: Vec::new() };
        let num_pieces = if cpu.threads() == 1 { 1 } else { num_rows.min(PIECES_PER_THREAD * cpu.threads()) };
        let piece = |_| Piece { row: Row::new(), columns: Vec::new(), values: Vec::new(), outcome: Ok(()) };
        let mut pieces: Vec<_> = (0..num_pieces).map(piece).collect();
        let (mut done, mut each) = (0, 256);
        while done < num_rows {
            each = each.clamp(1, (num_rows - done).div_ceil(num_pieces));
            let count = (num_rows - done).min(each * num_pieces);
            let (pieces, ends) = (&mut pieces[..count.div_ceil(each)], &mut matrix.starts[1 + done..][..count]);
            let tasks = pieces.iter_mut().zip(ranges(count, each)).zip(ends.chunks_mut(each));
            cpu.for_each_item(tasks, &|((Piece { row, columns, values, outcome }, rows), ends)| {
                columns.clear();
                values.clear();
                row.previous = None;
                *outcome = rows.zip(ends).try_for_each(|(number, end)| {
                    fill(done + number, row);
                    row.finish(columns, values).map(|()| *end = columns.len())
                });
            });
            pieces.iter_mut().try_for_each(|piece| std::mem::replace(&mut piece.outcome, Ok(())))?;
            let added = matrix.append(cpu, pieces, done..done + count, each)?;
            (done, each) = (done + count, (ENTRIES_PER_TASK / (1 + added / count)).min(4 * each));
        }
        Ok(matrix)
    }

    /// Takes over the entries of `rows`, of which a piece has `each`, and says how many they are.
    fn append(&mut self, cpu: &Cpu, pieces: &[Piece], rows: std::ops::Range<usize>, each: usize) -> Result<usize> {
        let (old, added) = (self.columns.len(), pieces.iter().map(|piece| piece.columns.len()).sum::<usize>());
        let len = old + added;
        if len > self.columns.capacity().min(self.values.capacity()) {
            // The rows so far may be unlike the rest, so their forecast is trusted only a little way.
            let growth = (1.1 * self.num_rows() as f64 / rows.end as f64).min(16.0);
            let more = (len as f64 * growth) as usize - old;
            memory::reserve(&mut self.columns, more)?;
            memory::reserve(&mut self.values, more)?;
        }
        let (mut columns, mut values, mut end) =
            (self.columns.spare_capacity_mut(), self.values.spare_capacity_mut(), old);
        let places = pieces.iter().map(|piece| {
            let len = piece.columns.len();
            end += len;
            (piece, end - len, take(&mut columns, len), take(&mut values, len))
        });
        let tasks = places.zip(self.starts[1..][rows].chunks_mut(each));
        cpu.for_each_item(tasks, &|((piece, first, columns, values), ends)| {
            columns.iter_mut().zip(&piece.columns).for_each(|(to, &column)| _ = to.write(column));
            values.iter_mut().zip(&piece.values).for_each(|(to, &value)| _ = to.write(value));
            ends.iter_mut().for_each(|end| *end += first);
        });
        // SAFETY: the pieces have just been written there, one after another.
        unsafe {
            self.columns.set_len(len);
            self.values.set_len(len);
        }
        Ok(added)
    }
}
