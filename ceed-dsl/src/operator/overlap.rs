//! Applies a rank's operators while their ghosts travel.
//!
//! Half of the interior elements run while the input's ghosts come in. Then come the elements that
//! touch a ghost, and the other half runs while the output's ghosts go out. Where terms read other ranks' cells,
//! a third of the interior first runs while those travel, or all of it if there are no ghosts.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use ceed_dsl_codegen::signature::Role;

use super::across::{self, Across};
use super::fused::Fused;
use super::vectors::check_vector;
use crate::backend::gpu::lock;
use crate::engine::{Pass, RANGE_STEP};
use crate::form::Form;
use crate::{Halo, Indices, Result, Vector, memory};

/// The halos of an operator's two vectors. Clones share what is worked out at the first apply, so
/// they serve only for parts with the same restrictions.
#[derive(Clone)]
pub(super) struct Overlap {
    pub input: Halo,
    pub output: Halo,
    split: Arc<Mutex<Option<Split>>>,
}

struct Split {
    /// For each part, its longest run of elements that touch no ghost.
    interiors: Vec<Range<usize>>,
    /// What the other elements read, and room for its values.
    fringe: Indices,
    fringe_values: Vector,
    /// An input that holds only the fringe and the ghosts, which saves copying all of it.
    fringe_input: Vector,
}

impl Overlap {
    pub fn new(input: &Halo, output: &Halo) -> Self {
        Self { input: input.clone(), output: output.clone(), split: Arc::default() }
    }

    /// Either all of the `parts` take an input or none does. `add_loads` adds the other terms.
    pub fn apply(
        &self,
        parts: &[&Fused],
        across: &[Across],
        add_loads: &dyn Fn(&mut Vector) -> Result<()>,
        input: &Vector,
        output: &mut Vector,
        pass: &Pass,
    ) -> Result<()> {
        let device = &parts[0].device;
        check_vector(|| "the input".into(), input, device, parts[0].input_len())?;
        check_vector(|| "the output".into(), output, device, parts[0].output_len())?;
        match pass.overwrites() {
            true => parts[0].clear(output)?,
            false => self.output.clear_ghosts(output)?,
        }
        add_loads(output)?;
        // Values at a region's points have no ghosts.
        let is_at_points = |role| parts[0].form().with_role(role).any(|(_, field)| field.share.is_some());
        let needs_only_layers = !across.is_empty() && self.input.is_isolated() && self.output.is_isolated();
        if !parts[0].form().has_input() || is_at_points(Role::Input) || needs_only_layers {
            across::add(across, input, output, &mut |output| {
                parts.iter().try_for_each(|part| part.apply(input, output, Pass::Add))
            })?;
            return self.output.sum_to_owners(output);
        }
        let mut split = lock(&self.split);
        let Split { interiors, fringe, fringe_values, fringe_input } = match &mut *split {
            Some(split) => split,
            None => split.insert(self.split(parts)?),
        };
        // A part's elements, cut where its interior starts and ends, and where each exchange has had its share of that.
        let run = |stretch: usize, input: &Vector, output: &mut Vector| {
            parts.iter().zip(&*interiors).try_for_each(|(part, interior)| {
                let shares = if across.is_empty() { 2 } else { 3 };
                let cut = |share: usize| interior.start + interior.len() / (shares * RANGE_STEP) * RANGE_STEP * share;
                let cuts = [0, interior.start, cut(shares - 2), cut(shares - 1), interior.end, part.form().num_elem];
                match cuts[stretch]..cuts[stretch + 1] {
                    none if none.is_empty() => Ok(()),
                    elements => part.apply(input, output, Pass::AddSome(elements)),
                }
            })
        };
        across::add(across, input, output, &mut |output| run(1, input, output))?;
        self.input.with_exchange(device, &mut |exchange| {
            exchange.send_to_ghosts(input, &mut || {
                fringe_values.gather_from(input, fringe)?;
                fringe_input.scatter(fringe, fringe_values)?;
                run(2, input, output)
            })?;
            exchange.unpack_ghosts(fringe_input)
        })?;
        run(0, fringe_input, output)?;
        run(4, fringe_input, output)?;
        if is_at_points(Role::Output) {
            return run(3, input, output);
        }
        self.output
            .with_exchange(device, &mut |exchange| exchange.sum_to_owners(output, &mut |output| run(3, input, output)))
    }

    fn split(&self, parts: &[&Fused]) -> Result<Split> {
        let (device, len) = (&parts[0].device, parts[0].input_len());
        let flags = |halo: &Halo| -> Result<Vec<bool>> {
            let mut is_ghost = memory::zeroed(halo.local_len())?;
            halo.ghosts().for_each(|index| is_ghost[index] = true);
            Ok(is_ghost)
        };
        let sides = [(Role::Input, flags(&self.input)?), (Role::Output, flags(&self.output)?)];
        let (mut interiors, mut is_fringe) = (Vec::new(), memory::zeroed::<bool>(len)?);
        for part in parts {
            let form = part.form();
            if form.fields.iter().all(|field| !field.is_active() || field.share.is_none()) {
                form.active_fields()?;
            }
            // Sums in a fixed order need all elements at once.
            let interior = if part.device.is_deterministic() { 0..0 } else { interior(form, &sides) };
            for elem in (0..interior.start).chain(interior.end..form.num_elem) {
                form.indices(Role::Input, elem).for_each(|index| is_fringe[index] = true);
            }
            let (name, count) = (&form.name, form.num_elem);
            log::debug!("{} of the {count} elements of `{name}` run while messages travel", interior.len());
            interiors.push(interior);
        }
        let fringe = memory::collect((0..len).filter(|&index| is_fringe[index]))?;
        Ok(Split {
            interiors,
            fringe_values: Vector::zeros(device, fringe.len())?,
            fringe: Indices::new(device, len, &fringe)?,
            fringe_input: Vector::zeros(device, len)?,
        })
    }
}

fn interior(form: &Form, sides: &[(Role, Vec<bool>); 2]) -> Range<usize> {
    let (mut longest, mut start) = (0..0, 0);
    for first in (0..form.num_elem).step_by(RANGE_STEP) {
        let end = form.num_elem.min(first + RANGE_STEP);
        let touches = |(role, is_ghost): &(Role, Vec<bool>)| {
            (first..end).any(|elem| form.indices(*role, elem).any(|index| is_ghost[index]))
        };
        if sides.iter().any(touches) {
            start = end;
        } else if end - start > longest.len() {
            longest = start..end;
        }
    }
    longest
}
