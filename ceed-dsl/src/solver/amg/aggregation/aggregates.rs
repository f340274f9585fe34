//! Groups the nodes into aggregates.

use super::NO_AGGREGATE;
use crate::backend::cpu::Cpu;
use crate::backend::sparse::Csr;
use crate::solver::amg::strength::Strength;
use crate::{Result, memory};

/// The neighbours of each node that it reaches among them by a few connections which are strong both ways.
///
/// Strong connections alone would leave holes: on a cube of trilinear elements the nearest neighbours have none, and
/// neither have those across the diagonals of tetrahedra.
pub(super) fn neighbourhoods(cpu: &Cpu, strength: &Strength) -> Result<Csr> {
    /// From one corner of a cube to the opposite one.
    const HOPS: usize = 3;
    let shape = [strength.matrix.num_rows(); 2];
    let partners = Csr::from_rows(cpu, shape, &|node, row| {
        let mutual = strength.row(node).filter(|(.., link)| link.depends() && link.influences());
        let ordinary = mutual.filter(|&(other, ..)| !strength.is_hub(node) && !strength.is_hub(other));
        ordinary.for_each(|(other, ..)| row.push(other, 1.0));
    })?;
    Csr::from_rows(cpu, shape, &|node, row| {
        let (mut reached, own) = (partners.row(node).0.to_vec(), partners.row(node).0);
        let mut others = strength.matrix.row(node).0.to_vec();
        others.retain(|&other| other as usize != node && own.binary_search(&other).is_err());
        let mut last = 0..reached.len();
        for _ in 1..HOPS {
            others.retain(|&other| {
                let joins =
                    partners.row(other as usize).0.iter().any(|it| reached[last.clone()].binary_search(it).is_ok());
                reached.extend(joins.then_some(other));
                !joins
            });
            last = last.end..reached.len();
        }
        reached.into_iter().for_each(|other| row.push(other as usize, 1.0));
    })
}

/// The aggregate of each node. One that depends on no other has none.
///
/// One thread does it, since it looks at few of the connections, and at those of nodes only.
pub(super) fn aggregate(strength: &Strength, neighbourhoods: &Csr) -> Result<Vec<u32>> {
    let num_nodes = strength.matrix.num_rows();
    let (mut aggregates, mut count) = (memory::filled(num_nodes, NO_AGGREGATE)?, 0);
    // A node whose neighbourhood is still free makes an aggregate with it.
    for root in 0..num_nodes {
        let members = neighbourhoods.entries(root).map(|(node, _)| node);
        let is_root = members.clone().next().is_some() || (strength.is_hub(root) && strength.is_dependent(root));
        if is_root && [root].into_iter().chain(members.clone()).all(|node| aggregates[node] == NO_AGGREGATE) {
            members.chain([root]).for_each(|node| aggregates[node] = count);
            count += 1;
        }
    }
    // The others join the aggregate that they depend on most. Those that reach none try again, and then start their own.
    let mut pulls: Vec<(u32, f64)> = Vec::new();
    for starts_own in [false, false, true] {
        let settled = memory::copied(&aggregates)?;
        for node in (0..num_nodes).filter(|&node| settled[node] == NO_AGGREGATE) {
            let strong = strength.row(node).filter(|&(other, _, link)| link.depends() && !strength.is_hub(other));
            for (other, entry, _) in strong {
                let aggregate = if starts_own { aggregates[other] } else { settled[other] };
                match pulls.iter_mut().find(|pull| pull.0 == aggregate) {
                    Some(pull) => pull.1 -= entry,
                    None => pulls.extend((aggregate != NO_AGGREGATE).then_some((aggregate, -entry))),
                }
            }
            match pulls.drain(..).max_by(|a, b| a.1.total_cmp(&b.1)) {
                Some((aggregate, _)) => aggregates[node] = aggregate,
                None if starts_own && strength.is_dependent(node) => (aggregates[node], count) = (count, count + 1),
                None => {}
            }
        }
    }
    Ok(aggregates)
}
