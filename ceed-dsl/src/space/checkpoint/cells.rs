//! A rank's cells in the order in which the user gave those of the whole mesh.

use std::ops::Range;

use super::runs::Runs;
use crate::error::Result;
use crate::{Mesh, memory};

#[derive(Clone, Copy)]
pub(super) struct Cell {
    /// In the whole mesh, from 0 and with no gaps.
    pub number: u64,
    pub block: usize,
    /// In its block.
    pub index: usize,
}

pub(super) struct Cells {
    pub mesh: Mesh,
    /// The block and the index of each.
    ascending: Vec<(u8, u32)>,
    /// Their numbers. No other rank has a cell within a run.
    numbers: Runs,
}

impl Cells {
    /// Collective.
    pub fn new(mesh: &Mesh) -> Result<Self> {
        let (ranks, blocks) = (mesh.ranks(), &mesh.vertices.blocks);
        let firsts: Vec<usize> = (0..blocks.len()).map(|n| blocks[..n].iter().map(|block| block.len()).sum()).collect();
        let place = |&(block, index): &(u8, u32)| mesh.given_place(firsts[usize::from(block)] + index as usize);
        let sorted = || -> Result<_> {
            let (mut ascending, mut runs) = (memory::with_capacity(mesh.num_cells())?, Vec::<[u64; 2]>::new());
            for (number, block) in (0..).zip(blocks) {
                ascending.extend((0..block.len() as u32).map(|index| (number, index)));
            }
            ascending.sort_unstable_by_key(place);
            for place in ascending.iter().map(place) {
                match runs.last_mut() {
                    Some([first, len]) if *first + *len == place || ranks.size() == 1 => *len += 1,
                    _ => {
                        memory::reserve(&mut runs, 1)?;
                        runs.push([place, 1]);
                    }
                }
            }
            Ok((ascending, runs))
        };
        let (ascending, runs) = ranks.agree(sorted())?;
        Ok(Self { mesh: mesh.clone(), ascending, numbers: end_to_end(mesh, &runs)? })
    }

    /// In the whole mesh.
    pub fn count(&self) -> u64 {
        self.numbers.total
    }

    pub fn iter(&self) -> impl Iterator<Item = Cell> {
        let cell =
            |(number, &(block, index)): (u64, &(u8, u32))| Cell { number, block: block.into(), index: index as usize };
        self.numbers.places().zip(&self.ascending).map(cell)
    }

    /// The stretches of an array that has `count` entries for each cell in turn. Collective.
    pub fn runs(&self, count: &mut dyn FnMut(Cell) -> Result<usize>) -> Result<Runs> {
        let mut cells = self.iter();
        let mut counted = || -> Result<_> {
            let mut runs = memory::with_capacity(self.numbers.own.len())?;
            for Range { start, end } in &self.numbers.own {
                let len: usize = cells.by_ref().take((end - start) as usize).map(&mut *count).sum::<Result<_>>()?;
                runs.extend((len > 0).then_some([*start, len as u64]));
            }
            Ok(runs)
        };
        end_to_end(&self.mesh, &self.mesh.ranks().agree(counted())?)
    }
}

/// From keys and lengths. Collective.
fn end_to_end(mesh: &Mesh, runs: &[[u64; 2]]) -> Result<Runs> {
    let (starts, total) = mesh.ranks().starts_by_key(runs)?;
    let own = memory::collect(starts.into_iter().zip(runs).map(|(start, [_, len])| start..start + len));
    Ok(Runs { own: mesh.ranks().agree(own)?, total })
}
