//! Finds the parts of a mesh that no condition holds.

use anyhow::Result;
use ceed_dsl::{Elements, Space};

use crate::tabulate;

/// Pins one node of each connected piece of a scalar space's cells that has none of the `fixed`
/// nodes, and returns how many there were. On such a piece a diffusion problem has no single solution.
pub fn pin_loose_pieces(space: &Space, cells: &[Elements], fixed: &mut Vec<usize>) -> Result<usize> {
    let (halo, ranks) = (space.halo(), space.halo().ranks());
    let mut pieces = Pieces::new(space.num_dofs(), cells)?;
    fixed.iter().for_each(|&node| pieces.hold(node));
    pieces.spread(space)?;
    // The ranks take turns, since a piece may lie on several.
    let (mut pins, mut count) = (tabulate(space.num_dofs(), |_| 0.0)?, 0);
    for rank in 0..ranks.size() {
        loop {
            let loose: Vec<_> =
                (0..pins.len()).filter(|&node| rank == ranks.rank() && pieces.is_loose_root(node)).collect();
            let chosen = &loose[..if ranks.size() == 1 { loose.len() } else { loose.len().min(1) }];
            if ranks.sum([chosen.len() as f64])? == [0.0] {
                break;
            }
            for &node in chosen {
                pins[node] = 1.0;
                pieces.hold(node);
                count += 1;
            }
            pieces.spread(space)?;
        }
    }
    halo.sum_on_host(&mut pins)?;
    fixed.extend((0..pins.len()).filter(|&node| pins[node] > 0.0));
    Ok(ranks.sum([f64::from(count)])?[0] as usize)
}

/// This rank's connected pieces, each named by its lowest node.
struct Pieces {
    roots: Vec<usize>,
    is_held: Vec<bool>,
}

impl Pieces {
    fn new(num_nodes: usize, cells: &[Elements]) -> Result<Self> {
        let mut parents = tabulate(num_nodes, |node| node)?;
        for Elements { dofs, .. } in cells {
            for nodes in dofs.offsets().unwrap_or_default().chunks(dofs.elem_size()) {
                for &node in &nodes[1..] {
                    let [a, b] = [node, nodes[0]].map(|node| root(&mut parents, node as usize));
                    parents[a.max(b)] = a.min(b);
                }
            }
        }
        (0..num_nodes).for_each(|node| parents[node] = parents[parents[node]]);
        Ok(Self { roots: parents, is_held: tabulate(num_nodes, |_| false)? })
    }

    fn hold(&mut self, node: usize) {
        self.is_held[self.roots[node]] = true;
    }

    fn is_loose_root(&self, node: usize) -> bool {
        self.roots[node] == node && !self.is_held[node]
    }

    /// Holds every piece that is joined to a held one on another rank.
    fn spread(&mut self, space: &Space) -> Result<()> {
        let ranks = space.halo().ranks();
        while ranks.size() > 1 {
            let mut marks = tabulate(self.roots.len(), |node| f64::from(self.is_held[self.roots[node]]))?;
            space.halo().sum_on_host(&mut marks)?;
            let mut has_spread = false;
            for node in (0..marks.len()).filter(|&node| marks[node] > 0.0) {
                has_spread |= !self.is_held[self.roots[node]];
                self.hold(node);
            }
            if ranks.sum([f64::from(has_spread)])? == [0.0] {
                break;
            }
        }
        Ok(())
    }
}

fn root(parents: &mut [usize], mut node: usize) -> usize {
    while parents[node] != node {
        parents[node] = parents[parents[node]];
        node = parents[node];
    }
    node
}
