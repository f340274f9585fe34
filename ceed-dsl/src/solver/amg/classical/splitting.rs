//! Chooses the coarse unknowns, so that each of the others depends strongly on one.
//!
//! One thread goes through the rows in their order, and reads only those that become coarse. A numbering that follows
//! the mesh then gives a regular pattern. Choosing in blocks or at random leaves gaps, which cost half as many
//! iterations again.

use super::NOT_COARSE;
use crate::solver::amg::strength::Strength;
use crate::{Result, memory};

const UNDECIDED: u8 = 0;
const COARSE: u8 = 1;
const FINE: u8 = 2;

/// The number of each unknown on the next level, or [`NOT_COARSE`].
pub(super) fn split(strength: &Strength) -> Result<Vec<u32>> {
    let len = strength.matrix.num_rows();
    let mut states = memory::zeroed::<u8>(len)?;
    // An unknown that would serve no other waits for the second pass, since it may yet be served itself.
    for must_serve in [true, false] {
        for row in 0..len {
            if states[row] != UNDECIDED || strength.is_hub(row) {
                continue;
            } else if !strength.is_dependent(row) {
                states[row] = FINE;
                continue;
            }
            let mut serves = false;
            for (column, link) in strength.links(row) {
                let is_served = link.influences() & (states[column] == UNDECIDED);
                states[column] |= u8::from(is_served) * FINE;
                serves |= is_served;
            }
            if serves || !must_serve {
                states[row] = COARSE;
            }
        }
    }
    let (mut numbers, mut next) = (memory::zeroed(len)?, 0);
    for row in 0..len {
        let is_coarse = states[row] == COARSE || (strength.is_hub(row) && strength.is_dependent(row));
        numbers[row] = if is_coarse { next } else { NOT_COARSE };
        next += u32::from(is_coarse);
    }
    Ok(numbers)
}
