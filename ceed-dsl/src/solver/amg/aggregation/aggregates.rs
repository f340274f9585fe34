//! Groups the nodes. One thread does it, since it looks at few of the connections, and at those of nodes only.

use super::NO_AGGREGATE;
use crate::solver::amg::strength::Strength;
use crate::{Result, memory};

/// The aggregate of each node. One that depends on no other has none.
pub(super) fn aggregate(strength: &Strength) -> Result<Vec<u32>> {
    let num_nodes = strength.matrix.num_rows();
    let (mut aggregates, mut count) = (memory::filled(num_nodes, NO_AGGREGATE)?, 0);
    let mut members = Vec::new();
    let partners = |node| {
        let mutual = strength
            .row(node)
            .filter(|&(other, _, link)| link.depends() && link.influences() && !strength.is_hub(other));
        mutual.map(|(other, ..)| other)
    };
    for hub in (0..num_nodes).filter(|&node| strength.is_hub(node) && strength.is_dependent(node)) {
        (aggregates[hub], count) = (count, count + 1);
    }
    // A node whose partners are all still free makes an aggregate with them.
    for root in 0..num_nodes {
        let is_taken = |node: usize| aggregates[node] != NO_AGGREGATE;
        if is_taken(root) || partners(root).any(is_taken) || partners(root).next().is_none() {
            continue;
        }
        partners(root).chain([root]).for_each(|node| aggregates[node] = count);
        // On a cube of trilinear elements, the nearest neighbours are not connected at all. They belong to the aggregate
        // by the partners that they share with it.
        let is_surrounded = |node: usize| {
            let inside = partners(node).filter(|&other| aggregates[other] == count).count();
            inside >= 2 && 4 * inside >= partners(node).count()
        };
        let others = strength.row(root).filter(|&(other, _, link)| link.is_peer() && aggregates[other] == NO_AGGREGATE);
        members.extend(others.map(|(other, ..)| other).filter(|&other| is_surrounded(other)));
        members.drain(..).for_each(|node| aggregates[node] = count);
        count += 1;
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
