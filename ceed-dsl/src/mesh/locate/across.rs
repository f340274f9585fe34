//! Takes points to the ranks that may have them, and brings back what those find.

use std::array::from_fn;
use std::hash::{DefaultHasher, Hasher};

use super::tree::{BoxTree, Leaf};
use super::{Location, PointLocator};
use crate::error::{PointsError, Result};
use crate::mesh::bounds::Bounds;
use crate::{Ranks, memory};

/// A point's number, and its location.
type Answer = [u64; 9];

/// The box of each rank that has cells. Collective.
pub(super) fn boxes_of_ranks(ranks: &Ranks, own: Bounds) -> Result<BoxTree> {
    let mut leaves = Vec::new();
    for (number, words) in
        ranks.all_gather([own.low, own.high].as_flattened().iter().map(|x| x.to_bits()).collect())?.iter().enumerate()
    {
        let [low, high] = [0, 3].map(|first| from_fn(|k| f64::from_bits(words[first + k])));
        leaves.extend((low[0] <= high[0]).then_some(Leaf { bounds: Bounds { low, high }, number }));
    }
    ranks.agree(BoxTree::new(leaves))
}

impl PointLocator {
    /// The nearest place to each of this rank's points on any rank, if that is within `tolerance`. Collective.
    pub(super) fn ask_ranks(&self, points: &[[f64; 3]], tolerance: f64) -> Result<Vec<Option<Location>>> {
        let ranks = self.mesh.ranks();
        if ranks.size() == 1 {
            return self.cells.search(points, tolerance);
        }
        let questions = ranks.post(&mut |send| {
            let mut holders = Vec::new();
            for (n, point) in points.iter().enumerate() {
                self.boxes_of_ranks.within(*point, tolerance, &mut |rank| {
                    holders.push(rank);
                    tolerance
                });
                let [x, y, z] = point.map(f64::to_bits);
                holders.drain(..).try_for_each(|rank| send(rank, &[n as u64, x, y, z, tolerance.to_bits()]))?;
            }
            Ok(())
        })?;
        let answers = ranks.post(&mut |send| {
            for (rank, questions) in questions.iter().enumerate().filter(|(_, words)| !words.is_empty()) {
                let questions = questions.as_chunks::<5>().0;
                let points = memory::collect(questions.iter().map(|words| from_fn(|k| f64::from_bits(words[1 + k]))))?;
                for (question, found) in
                    questions.iter().zip(self.cells.search(&points, f64::from_bits(questions[0][4]))?)
                {
                    found.map_or(Ok(()), |found| send(rank, &self.answer(question[0], &found)))?;
                }
            }
            Ok(())
        })?;
        self.best_of(points.len(), &answers)
    }

    /// Finds points that all ranks have, of which each takes a share. Collective.
    pub(super) fn find_together(&self, points: &[[f64; 3]]) -> Result<Vec<Option<Location>>> {
        let (ranks, mut hasher) = (self.mesh.ranks(), DefaultHasher::new());
        if ranks.size() == 1 {
            return self.find(points);
        }
        points.as_flattened().iter().for_each(|x| hasher.write_u64((x + 0.0).to_bits()));
        let hashes = ranks.all_gather(vec![hasher.finish()])?;
        if let Some(rank) = hashes.iter().position(|hash| *hash != hashes[0]) {
            return Err(PointsError::DifferBetweenRanks { rank }.into());
        }
        let [first, end] = [0, 1].map(|more| points.len() * (ranks.rank() + more) / ranks.size());
        let share = self.find(&points[first..end])?;
        let answers = ranks.post(&mut |send| {
            for (n, found) in (first as u64..).zip(&share).filter_map(|(n, found)| Some((n, found.as_ref()?))) {
                (0..ranks.size()).try_for_each(|rank| send(rank, &self.answer(n, found)))?;
            }
            Ok(())
        })?;
        self.best_of(points.len(), &answers)
    }

    fn answer(&self, point: u64, found: &Location) -> Answer {
        let block = self.mesh.topologies().position(|topology| topology == found.topology).unwrap_or(0);
        let ([x, y, z], [distance, height]) =
            (found.reference.map(f64::to_bits), [found.distance, found.height].map(f64::to_bits));
        [point, found.rank.into(), block as u64, found.cell as u64, x, y, z, distance, height]
    }

    /// Collective.
    fn best_of(&self, len: usize, answers: &[Vec<u64>]) -> Result<Vec<Option<Location>>> {
        let mut all = self.mesh.ranks().agree(memory::filled(len, None))?;
        for &[point, rank, block, cell, x, y, z, distance, height] in
            answers.iter().flat_map(|words| words.as_chunks().0)
        {
            let found = Location {
                rank: rank as u32,
                topology: self.mesh.vertices.blocks[block as usize].topology,
                cell: cell as usize,
                reference: [x, y, z].map(f64::from_bits),
                distance: f64::from_bits(distance),
                height: f64::from_bits(height),
            };
            if found.precedes(&all[point as usize]) {
                all[point as usize] = Some(found);
            }
        }
        Ok(all)
    }
}
