//! Shares the elements among threads so that no two write one entry at the same time.

use std::ops::Range;

use ceed_dsl_codegen::signature::Role;

use crate::backend::cpu::Cpu;
use crate::form::Form;
use crate::{Restriction, Result, memory};

pub(super) enum Schedule {
    /// The caller's thread does everything.
    Serial,
    /// Colours run one after another; the ranges of elements in one colour share no output entry.
    Colours(Colours),
    /// Each element writes a matrix of its own, so any range can be cut up.
    Independent,
}

type Colours = Vec<Vec<Range<usize>>>;

/// Below this many points, waking other threads takes longer than the work.
const MIN_PARALLEL_POINTS: usize = 1 << 13;
/// Long ranges keep neighbours in one cache; this many still balance a colour among threads.
const RANGES_PER_THREAD: usize = 32;
/// The order of the sums follows from the schedule, so a deterministic one is always made for these.
const DETERMINISTIC_THREADS: usize = 16;
/// Ranges of a mesh that is numbered with any locality need fewer colours than this.
const FEW_COLOURS: usize = 16;
/// With more, as when all elements add to one entry, there is little to do at once.
const MAX_COLOURS: usize = 256;

impl Schedule {
    pub fn new(cpu: &Cpu, form: &Form, is_deterministic: bool) -> Result<Self> {
        let threads = if is_deterministic { DETERMINISTIC_THREADS } else { cpu.threads() };
        let work = form.total_points().saturating_mul(form.num_columns());
        if threads == 1 || work < MIN_PARALLEL_POINTS {
            return Ok(Self::Serial);
        } else if form.assembles_matrices() {
            return Ok(Self::Independent);
        }
        let mut batches = form.num_elem.div_ceil(cpu.lanes() * threads * RANGES_PER_THREAD);
        loop {
            // Long ranges of a shuffled mesh all touch each other. Short ones do not.
            let most = if batches > 1 { FEW_COLOURS } else { MAX_COLOURS };
            match colour(form, batches * cpu.lanes(), most)? {
                Some(colours) => return Ok(Self::Colours(colours)),
                None if batches == 1 => return Ok(Self::Serial),
                None => batches = batches.div_ceil(8),
            }
        }
    }
}

/// Greedy colouring of ranges of `len` elements, 64 colours at a time, if `most` will do.
fn colour(form: &Form, len: usize, most: usize) -> Result<Option<Colours>> {
    let ranges = (0..form.num_elem).step_by(len);
    let mut left: Vec<_> = ranges.map(|first| first..form.num_elem.min(first + len)).collect();
    let outputs: Vec<_> = form.with_role(Role::Output).filter_map(|(_, field)| field.restriction.as_ref()).collect();
    let mut colours = Vec::new();
    while !left.is_empty() && colours.len() < most {
        let mut used: Vec<u64> = memory::zeroed(outputs.first().map_or(0, |first| first.l_size()))?;
        let mut round = vec![Vec::new(); u64::BITS as usize];
        left.retain(|range| {
            let mut taken = 0;
            for_each_entry(&outputs, range, |entry| taken |= used[entry]);
            let colour = taken.trailing_ones();
            let Some(ranges) = round.get_mut(colour as usize) else {
                return true;
            };
            for_each_entry(&outputs, range, |entry| used[entry] |= 1 << colour);
            ranges.push(range.clone());
            false
        });
        colours.extend(round.into_iter().filter(|ranges| !ranges.is_empty()));
    }
    Ok((left.is_empty() && colours.len() <= most).then_some(colours))
}

fn for_each_entry(outputs: &[&Restriction], elements: &Range<usize>, mut visit: impl FnMut(usize)) {
    for restriction in outputs {
        // The components of a lone field by offsets all meet at the same nodes.
        let is_alone = outputs.len() == 1 && restriction.offsets().is_some();
        for comp in 0..if is_alone { 1 } else { restriction.num_comp() } {
            for elem in elements.clone() {
                (0..restriction.elem_size()).for_each(|node| visit(restriction.index(elem, node, comp)));
            }
        }
    }
}
