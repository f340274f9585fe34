//! Finds the parts of a mesh that no condition holds.

use ceed_dsl::Elements;

/// One node of each connected piece of a scalar space's cells that has none of the `fixed` nodes.
/// There, a diffusion problem has no single solution.
pub fn loose_nodes(cells: &[Elements], fixed: &[usize]) -> Vec<usize> {
    // A forest with a tree for each piece. Fixed nodes join that of one extra node, the ground.
    let ground = cells[0].dofs.l_size();
    let mut parents: Vec<usize> = (0..=ground).collect();
    for &node in fixed {
        join(&mut parents, node, ground);
    }
    for Elements { dofs, .. } in cells {
        for cell in 0..dofs.num_elem() {
            for node in 1..dofs.elem_size() {
                join(
                    &mut parents,
                    dofs.index(cell, node, 0),
                    dofs.index(cell, 0, 0),
                );
            }
        }
    }
    let grounded = root(&mut parents, ground);
    (0..ground)
        .filter(|&node| parents[node] == node && node != grounded)
        .collect()
}

fn join(parents: &mut [usize], a: usize, b: usize) {
    let (a, b) = (root(parents, a), root(parents, b));
    parents[a.max(b)] = a.min(b);
}

fn root(parents: &mut [usize], mut node: usize) -> usize {
    while parents[node] != node {
        parents[node] = parents[parents[node]];
        node = parents[node];
    }
    node
}
