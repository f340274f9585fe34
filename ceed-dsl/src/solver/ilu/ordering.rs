//! The order in which a factorisation eliminates the unknowns.
//!
//! They are gathered into compact blocks. Where information flows one way, as in upwind DG, the blocks and the
//! unknowns in them follow the flow, and the factors drop little. Otherwise the blocks are coloured, for few stages,
//! and a block starts with the unknowns that have the fewest neighbours, which condenses the insides of cells exactly.

use std::collections::BinaryHeap;

use super::matrix::{LevelMatrix, Square};
use crate::backend::cpu::Cpu;
use crate::backend::sparse::{Csr, Schedule};
use crate::{Result, memory, sort};

const NONE: u32 = u32::MAX;

/// A multiplier waits until the unknowns that give this share of its pivot have been eliminated.
const SHARE_BEFORE_MULTIPLIER: f64 = 0.9;
/// Of two couplings that are this unequal, the weaker does not count.
const ONE_WAY: f64 = 4.0;
/// Upwind DG has more than this share of its coupling going one way, and SUPG, which a downwind order harms, less.
const ALL_ONE_WAY: f64 = 0.9;

/// Also says whether it follows the flow, so that the factors need no fill.
pub(super) fn schedule(cpu: &Cpu, matrix: &LevelMatrix, block_len: usize) -> Result<(Schedule, bool)> {
    let square = &matrix.square;
    let (block_of, mut blocks) = grow_blocks(square, block_len)?;
    let downwind = if matrix.components.has_multipliers() { None } else { downwind_places(cpu, matrix)? };
    let key = |unknown: usize| match &downwind {
        Some(places) => places[unknown],
        None => square.neighbours(unknown).len() as u32,
    };
    let sort_by =
        |items: &mut [u32], key: &dyn Fn(usize) -> u32| sort::by_key(items, |&item| key(item as usize).into());
    blocks.iter_mut().try_for_each(|block| sort_by(block, &key))?;

    let mut sequence = memory::collect(0..blocks.len() as u32)?;
    if downwind.is_some() {
        sort_by(&mut sequence, &|block| key(blocks[block][blocks[block].len() / 2] as usize))?;
    }
    let (mut stage_of, mut taken) = (memory::filled(blocks.len(), NONE)?, Vec::new());
    for &block in &sequence {
        taken.clear();
        for &unknown in &blocks[block as usize] {
            for &neighbour in square.neighbours(unknown as usize) {
                let stage = stage_of[block_of[neighbour as usize] as usize];
                if stage != NONE {
                    taken.resize(taken.len().max(stage as usize + 1), false);
                    taken[stage as usize] = true;
                }
            }
        }
        let free = taken.iter().position(|&is_taken| !is_taken).filter(|_| downwind.is_none());
        stage_of[block as usize] = free.unwrap_or(taken.len()) as u32;
    }

    let mut queue = Elimination::new(matrix)?;
    let (mut starts, mut stages) = (vec![0], vec![0]);
    sort_by(&mut sequence, &|block| stage_of[block])?;
    for stage in sequence.chunk_by(|&a, &b| stage_of[a as usize] == stage_of[b as usize]) {
        for &block in stage {
            blocks[block as usize].iter().for_each(|&unknown| queue.offer(unknown as usize));
            starts.push(queue.unknowns.len());
        }
        stages.push(starts.len() - 1);
    }
    Ok((Schedule { unknowns: queue.unknowns, blocks: starts, stages }, downwind.is_some()))
}

/// The block of each unknown, and the unknowns of each block, breadth first.
fn grow_blocks(square: &Square, block_len: usize) -> Result<(Vec<u32>, Vec<Vec<u32>>)> {
    let (mut block_of, mut blocks) = (memory::filled(square.len(), NONE)?, Vec::new());
    for seed in 0..square.len() {
        if block_of[seed] != NONE {
            continue;
        }
        let (mut block, mut next) = (vec![seed as u32], 0);
        block_of[seed] = blocks.len() as u32;
        while next < block.len() && block.len() < block_len {
            for &neighbour in square.neighbours(block[next] as usize) {
                if block_of[neighbour as usize] == NONE {
                    block_of[neighbour as usize] = blocks.len() as u32;
                    block.push(neighbour);
                }
            }
            next += 1;
        }
        memory::reserve(&mut blocks, 1)?;
        blocks.push(block);
    }
    Ok((block_of, blocks))
}

/// Lists the unknowns as they are offered, but holds a multiplier back while its pivot would be small.
struct Elimination<'a> {
    matrix: &'a LevelMatrix<'a>,
    unknowns: Vec<u32>,
    /// What each multiplier's pivot has yet to gain.
    lacking: Vec<f64>,
    is_waiting: Vec<bool>,
}

impl<'a> Elimination<'a> {
    fn new(matrix: &'a LevelMatrix) -> Result<Self> {
        let (len, components) = (matrix.square.len(), matrix.components);
        let mut lacking = memory::zeroed::<f64>(len)?;
        for row in (0..len).filter(|&row| components.is_multiplier(row)) {
            let others = matrix.square.pairs(row).filter(|&(column, ..)| !components.is_multiplier(column));
            let gains = others.map(|(column, entry, mirrored)| (entry * mirrored / matrix.pivots[column]).abs());
            lacking[row] = SHARE_BEFORE_MULTIPLIER * gains.sum::<f64>();
        }
        // Only a finite sum comes down to zero.
        lacking.iter_mut().filter(|lack| !lack.is_normal()).for_each(|lack| *lack = 0.0);
        Ok(Self { matrix, unknowns: memory::with_capacity(len)?, lacking, is_waiting: memory::filled(len, false)? })
    }

    fn offer(&mut self, unknown: usize) {
        let LevelMatrix { square, components, pivots, .. } = self.matrix;
        if self.lacking[unknown] > 0.0 {
            self.is_waiting[unknown] = true;
            return;
        }
        self.unknowns.push(unknown as u32);
        if !components.has_multipliers() || components.is_multiplier(unknown) {
            return;
        }
        for (other, entry, mirrored) in square.pairs(unknown).filter(|&(other, ..)| components.is_multiplier(other)) {
            self.lacking[other] -= (entry * mirrored / pivots[unknown]).abs();
            if self.lacking[other] <= 0.0 && std::mem::take(&mut self.is_waiting[other]) {
                self.unknowns.push(other as u32);
            }
        }
    }
}

/// A key for each unknown that grows along the flow, if nearly all coupling between cells or nodes goes one way.
fn downwind_places(cpu: &Cpu, matrix: &LevelMatrix) -> Result<Option<Vec<u32>>> {
    let (square, scales) = (&matrix.square, matrix.scales(cpu)?);
    // Unknowns with the same neighbours stay together.
    let is_first =
        |&row: &usize| row == 0 || row == square.len() || square.neighbours(row) != square.neighbours(row - 1);
    let firsts = memory::collect((0..=square.len()).filter(is_first))?;
    let (count, mut group_of) = (firsts.len() - 1, memory::zeroed::<u32>(square.len())?);
    (0..count).for_each(|group| group_of[firsts[group]..firsts[group + 1]].fill(group as u32));
    let mut inflow = Csr::from_rows(cpu, [count; 2], &|group, sums| {
        for row in firsts[group]..firsts[group + 1] {
            for (column, entry) in square.entries.entries(row).filter(|it| group_of[it.0] as usize != group) {
                sums.add(group_of[column] as usize, (entry * scales[row] * scales[column]).abs());
            }
        }
    })?;
    let (outflow, all) = (inflow.transpose(cpu)?, inflow.values.iter().sum::<f64>());
    inflow.values.iter_mut().zip(outflow.values).filter(|(to, from)| **to <= ONE_WAY * from).for_each(|it| *it.0 = 0.0);
    if inflow.values.iter().sum::<f64>() <= ALL_ONE_WAY * all {
        return Ok(None);
    }
    let places = follow_flow(&inflow, &inflow.transpose(cpu)?)?;
    group_of.iter_mut().for_each(|group| *group = places[*group as usize]);
    Ok(Some(group_of))
}

/// The place of each node of a graph in a list that has it after those that flow into it. A loop is cut at the node
/// that lacks the smallest share of its inflow.
fn follow_flow(inflow: &Csr, outflow: &Csr) -> Result<Vec<u32>> {
    /// The shares that are told apart.
    const STEPS: f64 = 64.0;
    let whole = memory::collect((0..inflow.num_rows()).map(|node| inflow.row(node).1.iter().sum::<f64>()))?;
    let (mut arrived, mut places) = (memory::zeroed::<f64>(whole.len())?, memory::filled(whole.len(), NONE)?);
    // Of nodes with equal shares, the one that has waited longest comes first.
    let entry = |node: usize, arrived: f64, time: u32| {
        let share = if whole[node] > 0.0 { (STEPS * arrived / whole[node]).round() } else { STEPS };
        [share as u32, !time, !(node as u32)]
    };
    let (mut queue, mut time) =
        (BinaryHeap::from(memory::collect((0..whole.len()).map(|node| entry(node, 0.0, 0)))?), 0);
    while let Some([.., node]) = queue.pop() {
        let node = !node as usize;
        if places[node] != NONE {
            continue;
        }
        (places[node], time) = (time, time + 1);
        for (next, weight) in outflow.entries(node).filter(|&(next, weight)| weight > 0.0 && places[next] == NONE) {
            arrived[next] += weight;
            queue.push(entry(next, arrived[next], time));
        }
    }
    Ok(places)
}
