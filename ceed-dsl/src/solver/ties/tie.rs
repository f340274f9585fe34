//! One unknown as a combination of others, as users write it.

use std::collections::HashMap;

use super::equation::{Equation, Kind};
use crate::error::{ConditionsError, DeviceError, RanksError};
use crate::parallel::{Owners, Unknown, ask_ranks};
use crate::{Halo, Result, memory};

/// The constraint `x[i] = Σ c x[j] + g`, for [`Dirichlet::tied`](crate::Dirichlet::tied).
///
/// ```
/// // x[4] = 0.5 x[0] + 0.5 x[1] + 2
/// let midpoint = ceed_dsl::Tie::new(4).plus(0.5, 0).plus(0.5, 1).plus_constant(2.0);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Tie {
    index: usize,
    /// A factor, the rank if one was named, and a place.
    terms: Vec<(f64, Option<usize>, usize)>,
    constant: f64,
}

impl Tie {
    /// `x[index] = 0`, until more is added to the right side.
    pub fn new(index: usize) -> Self {
        Self { index, terms: Vec::new(), constant: 0.0 }
    }

    /// Adds `factor * x[index]` to the right side.
    pub fn plus(mut self, factor: f64, index: usize) -> Self {
        self.terms.push((factor, None, index));
        self
    }

    /// Adds `factor` times the entry `index` of the vector that `rank` has, which may be a ghost there.
    pub fn plus_on_rank(mut self, factor: f64, rank: usize, index: usize) -> Self {
        self.terms.push((factor, Some(rank), index));
        self
    }

    /// Adds `constant` to the right side.
    pub fn plus_constant(self, constant: f64) -> Self {
        Self { constant: self.constant + constant, ..self }
    }
}

/// Collective.
pub(crate) fn equations_of(ties: &[Tie], halo: &Halo) -> Result<Vec<Equation>> {
    let (ranks, len, owners) = (halo.ranks(), halo.local_len(), Owners::new(halo)?);
    let (own_rank, size) = (ranks.rank(), ranks.size());
    let as_written = |tie: &Tie| -> Result<_> {
        let mut numbers = tie.terms.iter().map(|&(factor, ..)| factor).chain([tie.constant]);
        if let Some(value) = numbers.find(|number| !number.is_finite()) {
            return Err(ConditionsError::TieNotFinite { index: tie.index, value }.into());
        }
        let others = tie.terms.iter().map(|&(factor, rank, index)| (rank.unwrap_or(own_rank), index, -factor));
        let term = |(rank, index, factor)| match rank {
            _ if rank >= size => Err(RanksError::NoSuchRank { rank, size }.into()),
            _ if rank == own_rank && index >= len => Err(DeviceError::IndexOutOfRange { index, len }.into()),
            _ => Ok((Unknown { rank, index }, factor)),
        };
        let terms = [(own_rank, tie.index, 1.0)].into_iter().chain(others).map(term).collect::<Result<_>>()?;
        Ok(Equation { kind: Kind::Tie, terms, value: tie.constant })
    };
    let mut equations: Vec<_> = ranks.agree(ties.iter().map(as_written).collect::<Result<_>>())?;

    let written = memory::collect(equations.iter().flat_map(Equation::unknowns))?;
    let answers = ask_ranks(ranks, &written, |index| (index < len).then(|| owners.of(index)))?;
    let mut terms = equations.iter_mut().flat_map(|equation| &mut equation.terms).zip(answers);
    ranks.agree(terms.try_for_each(|((unknown, _), answer)| -> Result<()> {
        *unknown = answer.ok_or(ConditionsError::NoSuchUnknown { index: unknown.index, rank: unknown.rank })?;
        Ok(())
    }))?;
    Ok(equations)
}

/// An unknown that ties lead back to, if there is one.
pub(super) fn find_cycle(equations: &[Equation]) -> Option<Unknown> {
    let ties = || equations.iter().filter(|equation| equation.kind == Kind::Tie);
    // An unknown is taken out of here when the search enters it.
    let mut unvisited = HashMap::<Unknown, Vec<Unknown>>::new();
    for tie in ties() {
        let others = tie.terms[1..].iter().filter(|&&(_, factor)| factor != 0.0);
        unvisited.entry(tie.terms[0].0).or_default().extend(others.map(|&(unknown, _)| unknown));
    }
    let (mut path, mut on_path) = (Vec::new(), HashMap::new());
    for start in ties().map(|tie| tie.terms[0].0) {
        let mut next = Some(start);
        loop {
            match next {
                Some(unknown) if on_path.contains_key(&unknown) => return Some(unknown),
                Some(unknown) => {
                    if let Some(others) = unvisited.remove(&unknown) {
                        path.push(unknown);
                        on_path.insert(unknown, others);
                    }
                }
                None => drop(path.pop().and_then(|finished| on_path.remove(&finished))),
            }
            let Some(last) = path.last() else { break };
            next = on_path.get_mut(last).and_then(Vec::pop);
        }
    }
    None
}
