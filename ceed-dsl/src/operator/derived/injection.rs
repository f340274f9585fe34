//! Numbers a coarser Lagrange space from a fine one's offsets alone.
//!
//! Each coarse node is *injected* into the fine space: it takes the number of the nearest fine node on the
//! same vertex, edge, face or interior. Elements that share the entity choose the same one, however they are
//! turned, so the coarse space is as continuous and as periodic as the fine one.

use crate::cell::{self, Topology};

/// The degree of [`Composite::coarsen`](crate::Composite::coarsen).
pub(super) fn about_half(degree: usize) -> usize {
    if degree > 3 { degree.div_ceil(2) } else { degree.min(1) }
}

/// For each coarse node of an element, the fine nodes that are equally near. The lowest number decides.
///
/// The coarse degree is the same, or 2, or at most 3/5 of the fine one. Otherwise two nodes could go to one.
pub(super) fn candidates(topology: Topology, degree: usize, coarse_degree: usize) -> Vec<Vec<usize>> {
    if coarse_degree == degree {
        return (0..cell::num_nodes(topology, degree)).map(|node| vec![node]).collect();
    }
    let fine = side_distances(topology, degree);
    // Without its base, the sides of a pyramid measure distances in each face as its neighbour's do.
    let num_measured = fine[0].len() - usize::from(topology == Topology::Pyramid);
    let nearest = |coarse: Vec<usize>| {
        let gap = |fine: &Vec<usize>| {
            let pairs = || fine.iter().zip(&coarse);
            let is_on_entity = pairs().all(|(&fine, &coarse)| (fine == 0) == (coarse == 0));
            let squares = pairs().map(|(fine, coarse)| (fine * coarse_degree).abs_diff(coarse * degree).pow(2));
            if is_on_entity { squares.take(num_measured).sum() } else { usize::MAX }
        };
        let least = fine.iter().map(gap).min();
        (0..fine.len()).filter(|&node| Some(gap(&fine[node])) == least).collect()
    };
    side_distances(topology, coarse_degree).into_iter().map(nearest).collect()
}

/// How many steps each node lies from each side of the element, in the order of the basis.
fn side_distances(topology: Topology, degree: usize) -> Vec<Vec<usize>> {
    cell::lattice(topology, degree).into_iter().map(|node| cell::steps_to_sides(topology, degree, node)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_fine_node_is_a_candidate_of_two_coarse_ones() {
        use Topology::*;
        for topology in [Line, Quad, Hex, Triangle, Tet, Prism, Pyramid] {
            for (degree, coarse) in
                (0..=topology.max_degree()).map(|degree| (degree, about_half(degree))).chain([(3, 2)])
            {
                let candidates = candidates(topology, degree, coarse);
                assert!(candidates.iter().all(|nodes| !nodes.is_empty()));
                let mut all = candidates.concat();
                all.sort_unstable();
                assert!(all.is_sorted_by(|a, b| a < b), "{topology} of degree {degree}");
            }
        }
    }
}
