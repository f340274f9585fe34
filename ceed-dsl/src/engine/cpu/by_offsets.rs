//! The most common restriction: offsets with no orientation, for whole batches of consecutive elements.
//!
//! An element of degree 1 takes so little time that the questions which `lvec` asks of each would be a tenth of it.
//! Unknowns that lie side by side in the vector, in every element, are a run. It takes one offset, and moves in pairs.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll, and inline without fail")]

use ceed_dsl_codegen::signature::Role;

use super::prefetch::{Ahead, Pace, Share};
use crate::form::{Assembly, Field, Form};
use crate::restriction::{Addressing, Orientation};
use crate::simd::{Arch, MAX_LANES, Simd, Wide, opaque, with_simd};
use crate::{Restriction, sort};

/// Moving a register takes as long as about this many instructions of a contraction.
const UNKNOWN_COST: usize = 12;

pub(super) struct ByOffsets {
    restriction: Restriction,
    at: Addressing,
    /// Runs of consecutive entries, by their length, each with its first node.
    runs: Vec<(usize, Vec<u32>)>,
    /// That of asking for memory, with a turn for each run. A lone entry moves too fast to pay for one.
    pace: usize,
    turns_per_batch: usize,
    cost: usize,
}

impl ByOffsets {
    /// None for any other field. On facets the lanes need not have consecutive elements.
    pub fn new(form: &Form, field: &Field) -> Option<Self> {
        let restriction = field.restriction.clone().filter(|restriction| restriction.offsets().is_some())?;
        let is_applied = form.assembly == Assembly::None && form.facets().is_none() && field.role != Role::Store;
        let (at, size) = (restriction.addressing(), restriction.elem_size());
        if !is_applied || field.orientation() != Orientation::None || (at.node_stride > 1 && at.comp_stride != 1) {
            return None;
        }
        // Zero for each node that the next one always follows.
        let mut gaps = vec![u32::from(at.node_stride > 1); size - 1];
        for offsets in restriction.offsets()?.chunks(size * 64) {
            if !gaps.contains(&0) {
                break;
            }
            for offsets in offsets.chunks(size) {
                let neighbours = offsets.iter().zip(&offsets[1..]);
                gaps.iter_mut().zip(neighbours).for_each(|(gap, (a, b))| *gap |= b.wrapping_sub(*a).wrapping_sub(1));
            }
        }
        let (mut runs, mut node) = (Vec::<(usize, Vec<u32>)>::new(), 0);
        for gaps in gaps.split(|&gap| gap != 0) {
            // The first node of a run may be the last of another lane's. A load of a pair would wait for a store to half of it.
            let apart = usize::from(field.role.is_written());
            for nodes in [apart, gaps.len() + 1 - apart].into_iter().filter(|&nodes| nodes > 0) {
                let len = if at.node_stride == 1 { nodes } else { restriction.num_comp() };
                match runs.iter_mut().find(|(known, _)| *known == len) {
                    Some((_, firsts)) => firsts.push(node),
                    None => runs.push((len, vec![node])),
                }
                node += nodes as u32;
            }
        }
        sort::few_by_key(&mut runs, |(len, _)| std::cmp::Reverse(*len));
        let stretches = if at.node_stride == 1 { restriction.num_comp() } else { 1 };
        let (mut turns_per_batch, mut cost) = (0, 0);
        for (len, firsts) in runs.iter().filter(|(len, _)| *len > 1) {
            turns_per_batch += stretches * firsts.len();
            cost += stretches * firsts.len() * len * UNKNOWN_COST;
        }
        Some(Self { restriction, at, runs, pace: 0, turns_per_batch, cost })
    }

    /// About the instructions of one batch, in the loops that ask for memory.
    pub fn cost(&self) -> usize {
        self.cost
    }

    pub fn set_pace(&mut self, pace: &mut Pace, batches: usize) {
        self.pace = pace.share(batches * self.cost(), batches * self.turns_per_batch, 1);
    }

    /// Fills `nodal[batch][comp][node][lane]`, for the elements from `first` on.
    ///
    /// # Safety
    /// `vector` must have the restriction's length.
    pub unsafe fn gather(&self, arch: Arch, vector: *mut f64, first: usize, nodal: &mut [f64], ahead: &mut Ahead) {
        // SAFETY: the caller's promise.
        with_simd!(arch, |simd| unsafe { self.transfer::<_, false>(simd, vector, first, nodal, ahead) })
    }

    /// Adds the same to the vector.
    ///
    /// # Safety
    /// As for `gather`, and no other thread may be writing these elements' entries.
    pub unsafe fn scatter(&self, arch: Arch, vector: *mut f64, first: usize, nodal: &mut [f64], ahead: &mut Ahead) {
        // SAFETY: the caller's promise.
        with_simd!(arch, |simd| unsafe { self.transfer::<_, true>(simd, vector, first, nodal, ahead) })
    }

    #[inline(always)]
    unsafe fn transfer<S: Simd, const ADDS: bool>(
        &self,
        simd: S,
        vector: *mut f64,
        first: usize,
        nodal: &mut [f64],
        ahead: &mut Ahead,
    ) {
        let (size, num_comp, at) = (self.restriction.elem_size(), self.restriction.num_comp(), self.at);
        let (len, offsets) = (size * S::LANES, &self.restriction.offsets().unwrap_or_default()[first * size..]);
        let batches = nodal.len() / (num_comp * len);
        assert!(batches * len <= offsets.len());
        let ahead = &mut ahead.share(self.pace, batches * self.turns_per_batch);
        for comp in 0..if at.node_stride == 1 { num_comp } else { 1 } {
            for (count, firsts) in &self.runs {
                let runs = Runs {
                    entries: vector.wrapping_add(at.start + comp * at.comp_stride),
                    offsets: offsets.as_ptr(),
                    registers: nodal[comp * len..].as_mut_ptr(),
                    of: self,
                    batches,
                    firsts,
                };
                // SAFETY: a restriction's indices lie within its vector, and the lengths of the rest have been checked.
                unsafe {
                    match (*count, at.node_stride) {
                        (1, 1) => runs.transfer::<_, ADDS>(simd, 1, [1, 1], ahead),
                        (2, 1) => runs.transfer::<_, ADDS>(simd, 2, [1, 1], ahead),
                        (3, 1) => runs.transfer::<_, ADDS>(simd, 3, [1, 1], ahead),
                        (count, 1) => runs.transfer::<_, ADDS>(simd, count, [1, 1], ahead),
                        (3, 3) => runs.transfer::<_, ADDS>(simd, 3, [3, size], ahead),
                        (count, stride) => runs.transfer::<_, ADDS>(simd, count, [stride, size], ahead),
                    }
                }
            }
        }
    }
}

/// The runs of one length in one stretch of the vector, for all batches of a group.
struct Runs<'a> {
    of: &'a ByOffsets,
    entries: *mut f64,
    offsets: *const u32,
    registers: *mut f64,
    batches: usize,
    firsts: &'a [u32],
}

impl Runs<'_> {
    /// The strides are that of an offset, and that between the registers of consecutive entries.
    ///
    /// # Safety
    /// Each batch must have its offsets and registers, each run `count` entries, and the share a turn for each run of several.
    #[inline(always)]
    unsafe fn transfer<S: Simd, const ADDS: bool>(
        &self,
        simd: S,
        count: usize,
        [node_stride, stride]: [usize; 2],
        ahead: &mut Share,
    ) {
        let Self { of, entries, mut offsets, mut registers, batches, firsts } = *self;
        let (size, num_comp) = (of.restriction.elem_size(), of.restriction.num_comp());
        for _ in 0..batches {
            // SAFETY: the caller's promise.
            unsafe {
                for &node in firsts {
                    if count > 1 {
                        ahead.turn();
                    }
                    let (mut places, offsets) = ([entries; MAX_LANES], offsets.add(node as usize));
                    for lane in 0..S::LANES {
                        places[lane] = entries.add(*offsets.add(lane * size) as usize * node_stride);
                    }
                    run::<_, ADDS>(simd, &places, count, registers.add(node as usize * S::LANES), stride);
                }
            }
            offsets = offsets.wrapping_add(size * S::LANES);
            registers = registers.wrapping_add(num_comp * size * S::LANES);
        }
    }
}

/// Moves `count` consecutive entries of each lane, whose registers are `stride` apart.
///
/// # Safety
/// Those must be in the vector and in the arena.
#[inline(always)]
unsafe fn run<S: Simd, const ADDS: bool>(
    simd: S,
    places: &[*mut f64; MAX_LANES],
    count: usize,
    mut registers: *mut f64,
    stride: usize,
) {
    let mut done = 0;
    // SAFETY: the caller's promise.
    unsafe {
        while done + 1 < count {
            pair::<_, ADDS>(simd, &shifted::<S>(places, done), registers, stride);
            (done, registers) = (done + 2, registers.wrapping_add(2 * stride * S::LANES));
            opaque(0);
        }
        if done < count {
            single::<_, ADDS>(simd, &shifted::<S>(places, done), registers);
        }
    }
}

#[inline(always)]
fn shifted<S: Simd>(places: &[*mut f64; MAX_LANES], by: usize) -> [*mut f64; MAX_LANES] {
    let mut shifted = *places;
    for lane in 0..S::LANES {
        shifted[lane] = places[lane].wrapping_add(by);
    }
    shifted
}

/// # Safety
/// Each lane's place and the one after it must be in the vector, and the registers 0 and `second` in the arena.
#[inline(always)]
unsafe fn pair<S: Simd, const ADDS: bool>(simd: S, places: &[*mut f64; MAX_LANES], registers: *mut f64, second: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        if ADDS {
            Wide::add_pairs(places, [Wide::read(simd, registers, 0), Wide::read(simd, registers, second)]);
        } else {
            let pairs = Wide::read_pairs(simd, places);
            pairs[0].write(registers, 0);
            pairs[1].write(registers, second);
        }
    }
}

/// # Safety
/// Each lane's place must be in the vector, and the register in the arena.
#[inline(always)]
unsafe fn single<S: Simd, const ADDS: bool>(simd: S, places: &[*mut f64; MAX_LANES], register: *mut f64) {
    let mut values = [0.0; MAX_LANES];
    // SAFETY: the caller's promise.
    unsafe {
        for lane in 0..S::LANES {
            if ADDS { *places[lane] += *register.add(lane) } else { values[lane] = *places[lane] }
        }
        // One store of the whole register can be forwarded to its next load.
        if !ADDS {
            Wide::read(simd, values.as_ptr(), 0).write(register, 0);
        }
    }
}
