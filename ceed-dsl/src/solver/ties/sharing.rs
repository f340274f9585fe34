//! Brings together the equations that reach from one rank to another.

use std::collections::HashSet;

use super::equation::{Equation, Kind, connected};
use crate::parallel::{Unknown, ask_ranks};
use crate::{Ranks, Result, memory};

/// Every equation that bears on this rank's unknowns, with those of the fixed values that they involve. Collective.
///
/// Equations that are connected to more than one rank go to all ranks, in one order, so that all solve them alike.
pub(super) fn complete(
    ranks: &Ranks,
    own: &[Equation],
    fixed_value: impl Fn(usize) -> Option<f64>,
) -> Result<Vec<Equation>> {
    let (rank, unknowns) = (ranks.rank(), || own.iter().flat_map(Equation::unknowns));
    let mut wanted_elsewhere = HashSet::new();
    ask_ranks(ranks, &memory::collect(unknowns().filter(|unknown| unknown.rank != rank))?, |index| {
        wanted_elsewhere.insert(index);
        None
    })?;

    let owned = unknowns().filter(|unknown| unknown.rank == rank).map(|unknown| unknown.index);
    let mut involved = memory::collect(owned.chain(wanted_elsewhere.iter().copied()))?;
    involved.sort_unstable();
    involved.dedup();
    let fixed = involved.into_iter().filter_map(|index| {
        Some(Equation { value: fixed_value(index)?, kind: Kind::Fixed, terms: vec![(Unknown { rank, index }, 1.0)] })
    });
    let equations = memory::collect(fixed.chain(own.iter().cloned()))?;

    let sets = connected(equations.iter().map(Equation::unknowns))?;
    let mut is_shared = memory::filled(equations.len(), false)?;
    for (equation, &set) in equations.iter().zip(&sets) {
        is_shared[set] |= equation.unknowns().any(|it| it.rank != rank || wanted_elsewhere.contains(&it.index));
    }
    let (mut local, mut words) = (memory::with_capacity(equations.len())?, Vec::new());
    for (equation, set) in equations.into_iter().zip(sets) {
        match is_shared[set] {
            true => equation.write(&mut words)?,
            false => local.push(equation),
        }
    }
    let shared = ranks.all_gather(words)?;
    memory::collect(local.into_iter().chain(shared.iter().flat_map(|words| Equation::read_all(words))))
}
