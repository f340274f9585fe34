//! Finds the signs of blocks from Rayleigh quotients, so that either way of writing a saddle point works.

use std::ops::Range;

use super::{BlockPreconditioner, Shape, refusal};
use crate::solver::checks::finite;
use crate::solver::dirichlet::Dirichlet;
use crate::solver::free_dofs::FreeDofs;
use crate::{Composite, Result, Vector};

/// A preconditioner that is off by more than this factor has most likely lost a coefficient.
const MAX_MISMATCH: f64 = 50.0;

/// The diagonal block or its negative, whichever is positive, and whether it is negated. None if it is zero. Collective.
pub(super) fn positive_block(
    operator: &Composite,
    range: &Range<usize>,
    conditions: &Dirichlet,
) -> Result<Option<(Composite, bool)>> {
    let Some(block) = operator.signed_block(range, range, false)? else {
        return Ok(None);
    };
    let free = FreeDofs::new(&block, Some(conditions));
    let mut step = free.noise(block.device(), range.len())?;
    free.project_step(&mut step)?;
    let result = block.applied_to(&step)?;
    if free.norm(&result)? == 0.0 && free.norm(&step)? > 0.0 {
        return Ok(None);
    } else if finite("the operator's result", free.dot(&step, &result)?, 0)? >= 0.0 {
        return Ok(Some((block, false)));
    }
    Ok(operator.signed_block(range, range, true)?.map(|negated| (negated, true)))
}

/// Gives each block the sign of its Schur complement, or makes it positive if the preconditioner is diagonal.
/// Collective.
pub(super) fn choose(all: &mut BlockPreconditioner) -> Result<()> {
    let mut are_negative = Vec::new();
    for number in 0..all.blocks.len() {
        let Some([of_inverse, of_schur]) = quadratic_forms(all, number)? else {
            are_negative.push(false);
            continue;
        };
        if of_inverse == 0.0 {
            return refusal(format!("the preconditioner of block {number} gives only zeros"));
        }
        let ratio = of_schur / of_inverse;
        // A Schur complement can vanish on all the free unknowns, as for the one pressure of an enclosed cell.
        if ratio != 0.0 && !(1.0 / MAX_MISMATCH..=MAX_MISMATCH).contains(&ratio.abs()) {
            log::warn!(
                "the Schur complement of block {number} is about {:.0e} times what its preconditioner inverts, which \
                 slows the solve; check the scale of that operator, such as a pressure's mass over the viscosity",
                ratio.abs()
            );
        }
        all.blocks[number].is_negated = ratio < 0.0;
        are_negative.push(of_inverse < 0.0);
    }
    if all.shape == Shape::Diagonal {
        all.blocks.iter_mut().zip(are_negative).for_each(|(block, is_negative)| block.is_negated = is_negative);
    }
    Ok(())
}

/// `r · z` and `z · S z`, where `r` is random and the block's preconditioner makes `z` of it. The Schur complement `S`
/// has the preconditioner of the blocks before in place of their inverse. None if no unknown of the block is free.
fn quadratic_forms(all: &BlockPreconditioner, number: usize) -> Result<Option<[f64; 2]>> {
    let (system, block) = (&all.system, &all.blocks[number]);
    let (free, device, len) = (block.free(), system.device(), block.range.len());
    let (mut r, mut z) = (free.noise(device, len)?, Vector::zeros(device, len)?);
    block.solve(&mut r, &mut z)?;
    if free.norm(&r)? == 0.0 {
        return Ok(None);
    }
    let of_inverse = finite("the preconditioner's result", free.dot(&r, &z)?, 0)?;
    let mut whole = Vector::zeros(device, system.input_len())?;
    whole.copy_range(block.range.start, &z, 0..len)?;
    if number > 0 {
        let mut pull = system.applied_to(&whole)?;
        pull.scale(-1.0)?;
        all.apply_first(number, &pull, &mut whole)?;
    }
    r.copy_range(0, &system.applied_to(&whole)?, block.range.clone())?;
    Ok(Some([of_inverse, finite("the operator's result", free.dot(&z, &r)?, 0)?]))
}
