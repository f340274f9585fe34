//! Classical coarsening: some unknowns are the next level's, and the others are interpolated from those of their own
//! component.

mod interpolation;
mod splitting;

use std::sync::Arc;

use super::hierarchy::MISFITS;
use super::strength::Strength;
use crate::backend::cpu::Cpu;
use crate::backend::sparse::Csr;
use crate::{Result, memory};

/// For each unknown, its number on the next level if it has one.
#[derive(Clone)]
pub(super) struct Splitting(Arc<Vec<u32>>);

const NOT_COARSE: u32 = u32::MAX;

/// The prolongation, and the splitting that it is for.
pub(super) fn coarsen(cpu: &Cpu, strength: &Strength) -> Result<(Csr, Splitting)> {
    let splitting = Splitting(splitting::split(strength)?.into());
    Ok((interpolation::interpolate(cpu, strength, &splitting.0, None)?.0, splitting))
}

impl Splitting {
    /// The prolongation for other numbers, unless the splitting does not suit them. The few unknowns that now reach no
    /// coarse one keep their `previous` rows.
    pub fn interpolate_again(&self, cpu: &Cpu, strength: &Strength, previous: &Csr) -> Result<Option<Csr>> {
        let (prolongation, misfits) = interpolation::interpolate(cpu, strength, &self.0, Some(previous))?;
        Ok((misfits as f64 <= MISFITS * self.0.len() as f64).then_some(prolongation))
    }

    /// The next level's share of the `components` of this one's unknowns.
    pub fn select(&self, components: &[u32]) -> Result<Vec<u32>> {
        memory::collect(
            components.iter().zip(&*self.0).filter(|(_, number)| **number != NOT_COARSE).map(|(&own, _)| own),
        )
    }
}
