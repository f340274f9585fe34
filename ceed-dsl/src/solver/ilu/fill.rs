//! Where the factors have entries: those of the matrix, and as many levels of fill as a budget allows.

use super::matrix::Square;
use crate::backend::cpu::Cpu;
use crate::backend::sparse::{Csr, FactorPattern, Row, Schedule};
use crate::{Result, memory};

/// Up to this many unknowns, the factorisation is complete.
pub(super) const COMPLETE: usize = 400;
const MAX_LEVEL: usize = 3;
/// The first level does the most for stability, and may take this many times the budget.
const FIRST_LEVEL_EXCESS: usize = 3;
/// The rows that a level's cost is estimated from.
const SAMPLES: usize = 251;

struct Graph<'a> {
    square: &'a Square,
    schedule: &'a Schedule,
    row_of: &'a [u32],
}

/// The pattern, and its level of fill, for a `budget` of entries. `row_of` is the inverse of the schedule's list of unknowns.
pub(super) fn pattern(
    cpu: &Cpu,
    square: &Square,
    schedule: Schedule,
    row_of: &[u32],
    budget: usize,
) -> Result<(FactorPattern, usize)> {
    let (graph, len) = (Graph { square, schedule: &schedule, row_of }, square.len());
    let mut level = if len <= COMPLETE { len } else { 0 };
    while level < MAX_LEVEL && len > COMPLETE && square.entries.columns.len() < budget {
        let allowed = if level == 0 { FIRST_LEVEL_EXCESS * budget } else { budget };
        let sample = |n, entries: &mut Row| graph.upper_row(n * len / SAMPLES, level + 1, entries);
        if 2 * Csr::from_rows(cpu, [SAMPLES, len], &sample)?.columns.len() * len > allowed * SAMPLES {
            break;
        }
        level += 1;
    }
    let upper = Csr::from_rows(cpu, [len; 2], &|row, entries| graph.upper_row(row, level, entries))?;
    let lower = upper.transpose(cpu)?;
    let mut columns = memory::with_capacity(2 * upper.columns.len() + len)?;
    let (mut starts, mut diagonals) = (memory::zeroed(len + 1)?, memory::zeroed(len)?);
    for row in 0..len {
        columns.extend_from_slice(lower.row(row).0);
        diagonals[row] = columns.len();
        columns.push(row as u32);
        columns.extend_from_slice(upper.row(row).0);
        starts[row + 1] = columns.len();
    }
    Ok((FactorPattern { schedule, starts, columns, diagonals }, level))
}

impl Graph<'_> {
    /// An entry has this `level` or less if a path through at most that many earlier rows leads to its column. So the
    /// rows can be found apart from each other.
    fn upper_row(&self, row: usize, level: usize, entries: &mut Row) {
        let Self { square, schedule, row_of } = self;
        entries.add(row, 0.0);
        let mut front = 0..1;
        for _ in 0..=level {
            for n in front.clone() {
                let reached = entries.entries_mut().0[n] as usize;
                if reached <= row {
                    let neighbours = square.neighbours(schedule.unknowns[reached] as usize);
                    neighbours.iter().for_each(|&unknown| entries.add(row_of[unknown as usize] as usize, 0.0));
                }
            }
            front = front.end..entries.entries_mut().0.len();
        }
        let block = schedule.blocks.partition_point(|&start| start <= row) - 1;
        let next_stage = schedule.stages[schedule.stages.partition_point(|&start| start <= block)];
        let beside = schedule.rows(block + 1..next_stage);
        entries.retain(&mut |column, _| column > row && !beside.contains(&column));
    }
}
