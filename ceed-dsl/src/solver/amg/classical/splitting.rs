//! Chooses the coarse unknowns, so that each of the others reaches one by at most two strong connections.
//!
//! One thread goes through the unknowns in turn, so that each coarse one is chosen beside the earlier ones. Choosing in
//! blocks or at random leaves gaps, which cost up to half as many iterations again. On an irregular mesh the order of the
//! rows does too, so there it goes breadth first, which takes several times as long.

use super::NOT_COARSE;
use crate::solver::amg::strength::Strength;
use crate::{Result, memory};

const UNDECIDED: u8 = 0;
const COARSE: u8 = 1;
const FINE: u8 = 2;
/// A fine unknown that depends on the coarse one just chosen.
const JUST_SERVED: u8 = 3;

/// The number of each unknown on the next level, or [`NOT_COARSE`].
pub(super) fn split(strength: &Strength) -> Result<Vec<u32>> {
    let len = strength.matrix.num_rows();
    let mut states = memory::zeroed::<u8>(len)?;
    let mut decide = |row: usize, must_serve: bool| {
        if states[row] != UNDECIDED || strength.is_hub(row) {
            return;
        } else if !strength.is_dependent(row) {
            states[row] = FINE;
            return;
        }
        let mut serves = false;
        for (column, link) in strength.links(row) {
            let is_served = link.influences() & (states[column] == UNDECIDED);
            states[column] |= u8::from(is_served) * FINE;
            serves |= is_served;
        }
        if serves || !must_serve {
            states[row] = COARSE;
            serve_weak_neighbours(strength, row, &mut states);
        }
    };
    // An unknown that would serve no other waits for the second pass, since it may yet be served itself.
    match is_regular(&strength.matrix.starts) {
        true => (0..len).for_each(|row| decide(row, true)),
        false => breadth_first(strength, &mut |row| decide(row, true))?,
    }
    (0..len).for_each(|row| decide(row, false));
    let (mut numbers, mut next) = (memory::zeroed(len)?, 0);
    for row in 0..len {
        let is_coarse = states[row] == COARSE || (strength.is_hub(row) && strength.is_dependent(row));
        numbers[row] = if is_coarse { next } else { NOT_COARSE };
        next += u32::from(is_coarse);
    }
    Ok(numbers)
}

/// Whether three rows in four have as many entries as the one before.
fn is_regular(starts: &[usize]) -> bool {
    4 * starts.windows(3).filter(|ends| ends[2] - ends[1] != ends[1] - ends[0]).count() < starts.len()
}

/// Visits every row, in fronts that spread from the first row of each connected part.
fn breadth_first(strength: &Strength, visit: &mut dyn FnMut(usize)) -> Result<()> {
    const AHEAD: usize = 8;
    let len = strength.matrix.num_rows();
    let (mut is_queued, mut queue) = (memory::zeroed::<bool>(len)?, memory::with_capacity::<u32>(len)?);
    let mut first = 0;
    for place in 0..len {
        if place == queue.len() {
            while std::mem::replace(&mut is_queued[first], true) {
                first += 1;
            }
            queue.push(first as u32);
        }
        // A front's rows lie far apart in memory.
        let [row, next, later] = [0, AHEAD, 2 * AHEAD].map(|step| queue[(place + step).min(queue.len() - 1)] as usize);
        strength.prefetch(next, later);
        for (column, link) in strength.links(row) {
            if !is_queued[column] && link.is_peer() {
                is_queued[column] = true;
                queue.push(column as u32);
            }
        }
        visit(row);
    }
    Ok(())
}

/// Makes fine each neighbour of `coarse` that depends on two of the unknowns which depend on it.
///
/// Even on regular cells some neighbours are not connected strongly: the nearest ones on hexahedra, and those across a
/// diagonal on tetrahedra. Left to become coarse themselves, they would double the entries of all the coarse levels.
fn serve_weak_neighbours(strength: &Strength, coarse: usize, states: &mut [u8]) {
    /// Positive entries beyond this share of the diagonal come from stretched cells, where weak neighbours are far.
    const STRETCHED: f64 = 0.3;
    let mut excess = 0.0;
    for (column, entry, link) in strength.row(coarse) {
        let weight = if column == coarse { -STRETCHED } else { f64::from(link.is_peer()) };
        excess += weight * entry.max(0.0);
    }
    if excess > 0.0 {
        return;
    }
    let relabel = |states: &mut [u8], from, to| {
        for (column, link) in strength.links(coarse) {
            if link.influences() && states[column] == from {
                states[column] = to;
            }
        }
    };
    relabel(states, FINE, JUST_SERVED);
    for (column, link) in strength.links(coarse) {
        if link.is_peer() && states[column] == UNDECIDED {
            let mut ways =
                strength.links(column).filter(|&(other, link)| link.depends() & (states[other] == JUST_SERVED));
            if ways.nth(1).is_some() {
                states[column] = FINE;
            }
        }
    }
    relabel(states, JUST_SERVED, FINE);
}
