//! Sparse Gaussian elimination, which resolves chains of equations and finds those that repeat or contradict others.

use std::collections::HashMap;

use super::equation::{Equation, Kind, Term};
use crate::parallel::Unknown;
use crate::{Result, memory, sort};

/// A sum that is at most this share of its parts is a zero that rounding has spoilt.
const CANCELLED: f64 = 1e-10;
/// A unit normal that is this close to the directions already held adds none. To satisfy it as well would lock the
/// node, or take a huge tangential value.
const PARALLEL: f64 = 1e-3;

/// The dependent unknown is the sum of the terms, whose unknowns are independent, and the constant.
#[derive(Debug)]
pub(super) struct Row {
    pub dependent: Unknown,
    pub terms: Vec<Term>,
    pub constant: f64,
}

impl Row {
    pub fn unknowns(&self) -> impl Iterator<Item = Unknown> {
        [self.dependent].into_iter().chain(self.terms.iter().map(|&(unknown, _)| unknown))
    }

    /// The terms that sum to the constant.
    pub fn left_side(&self) -> impl Iterator<Item = Term> {
        [(self.dependent, 1.0)].into_iter().chain(self.terms.iter().map(|&(unknown, factor)| (unknown, -factor)))
    }
}

/// An equation that the others rule out.
pub(super) struct Contradiction {
    pub unknown: Unknown,
    pub gap: f64,
}

/// A row for each independent equation, other than the fixed values.
///
/// `scale` is the size of the values, beside which a contradiction is judged. An equation is solved for an unknown
/// that `goes_first` if it has one, so the rows of the other unknowns have none of those.
pub(super) fn eliminate(
    equations: &[Equation],
    scale: f64,
    goes_first: impl Fn(Unknown) -> bool,
) -> Result<Result<Vec<Row>, Contradiction>> {
    let mut system = Triangular { rows: memory::with_capacity(equations.len())?, places: HashMap::new() };
    let of_kinds = |kinds: &'static [Kind]| equations.iter().filter(|equation| kinds.contains(&equation.kind));
    let mut num_fixed = 0;
    for equation in [&[Kind::Fixed][..], &[Kind::Normal], &[Kind::Exact, Kind::Tie]].into_iter().flat_map(of_kinds) {
        equation.unknowns().try_for_each(|unknown| system.resolve(unknown))?;
        let Sum { mut terms, constant, magnitude } = system.substituted(&equation.terms, -equation.value)?;
        if equation.kind == Kind::Normal && terms.iter().fold(0.0, |length, term| term.1.hypot(length)) < PARALLEL {
            continue;
        }
        let Some(pivot) = pivot(&terms, equation.terms[0].0, &goes_first) else {
            if constant.abs() <= CANCELLED * magnitude.max(scale) {
                continue;
            }
            return Ok(Err(Contradiction { unknown: equation.terms[0].0, gap: constant.abs() }));
        };
        let (dependent, divisor) = terms.remove(pivot);
        terms.iter_mut().for_each(|(_, factor)| *factor /= -divisor);
        system.places.insert(dependent, system.rows.len());
        system.rows.push(Row { dependent, terms, constant: -constant / divisor });
        num_fixed += usize::from(equation.kind == Kind::Fixed);
    }
    for place in (0..system.rows.len()).rev() {
        system.resolve(system.rows[place].dependent)?;
    }
    system.rows.drain(..num_fixed);
    Ok(Ok(system.rows))
}

/// The term with the largest factor. That of the `written` unknown counts double, since solving for it causes no
/// fill-in.
fn pivot(terms: &[Term], written: Unknown, goes_first: impl Fn(Unknown) -> bool) -> Option<usize> {
    let merits =
        terms.iter().map(|&(it, factor)| (goes_first(it), factor.abs() * if it == written { 2.0 } else { 1.0 }));
    merits.enumerate().max_by(|(_, a), (_, b)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))).map(|(place, _)| place)
}

/// The terms of a row may still have unknowns that later rows made dependent.
struct Triangular {
    rows: Vec<Row>,
    /// The row of each dependent unknown.
    places: HashMap<Unknown, usize>,
}

struct Sum {
    terms: Vec<Term>,
    constant: f64,
    /// The largest part of the constant.
    magnitude: f64,
}

impl Triangular {
    /// Leaves only independent unknowns in the row of `unknown`. A chain may be too long for recursion.
    fn resolve(&mut self, unknown: Unknown) -> Result<()> {
        let mut pending: Vec<usize> = self.places.get(&unknown).copied().into_iter().collect();
        while let Some(&place) = pending.last() {
            let waiting = pending.len();
            pending.extend(self.needs(place).filter(|&other| self.needs(other).next().is_some()));
            if pending.len() > waiting {
                continue;
            } else if self.needs(place).next().is_some() {
                let Sum { terms, constant, .. } =
                    self.substituted(&self.rows[place].terms, self.rows[place].constant)?;
                (self.rows[place].terms, self.rows[place].constant) = (terms, constant);
            }
            pending.pop();
        }
        Ok(())
    }

    /// The rows of the dependent unknowns among a row's terms.
    fn needs(&self, place: usize) -> impl Iterator<Item = usize> {
        self.rows[place].terms.iter().filter_map(|(unknown, _)| self.places.get(unknown).copied())
    }

    /// The sum with each dependent unknown replaced by its row.
    fn substituted(&self, terms: &[Term], mut constant: f64) -> Result<Sum> {
        let (mut all, mut magnitude) = (Vec::new(), constant.abs());
        for &(unknown, factor) in terms {
            let Some(row) = self.places.get(&unknown).map(|&place| &self.rows[place]) else {
                all.push((unknown, factor));
                continue;
            };
            memory::reserve(&mut all, row.terms.len())?;
            all.extend(row.terms.iter().map(|&(other, inner)| (other, factor * inner)));
            constant += factor * row.constant;
            magnitude = magnitude.max((factor * row.constant).abs());
        }
        sort::by_key(&mut all, |(unknown, _)| unknown.index as u64)?;
        sort::by_key(&mut all, |(unknown, _)| unknown.rank as u64)?;
        let merged = |alike: &[Term]| {
            let (sum, size) = alike.iter().fold((0.0, 0.0), |(sum, size), term| (sum + term.1, size + term.1.abs()));
            (f64::abs(sum) > CANCELLED * size).then_some((alike[0].0, sum))
        };
        Ok(Sum { terms: memory::collect(all.chunk_by(|a, b| a.0 == b.0).filter_map(merged))?, constant, magnitude })
    }
}
