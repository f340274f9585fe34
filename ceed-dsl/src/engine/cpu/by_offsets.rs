//! The most common restriction: offsets with no orientation, for whole batches of consecutive elements.
//!
//! An element of degree 1 takes so little time that the questions which `lvec` asks of each would be a tenth of it.
//! Two unknowns that lie side by side in the vector, in every element, move together.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll, and inline without fail")]

use ceed_dsl_codegen::signature::Role;

use super::prefetch::{Ahead, CACHE_LINE_REALS, TURN_LINES};
use crate::Restriction;
use crate::form::{Assembly, Field, Form};
use crate::restriction::{Addressing, Orientation};
use crate::simd::{Arch, MAX_LANES, Simd, Wide, with_simd};

/// Smaller elements reach few enough stretches of a vector for the processor to follow them by itself.
const FEWEST_NODES_TO_PREFETCH: usize = 20;

pub(super) struct ByOffsets {
    restriction: Restriction,
    at: Addressing,
    /// Where components are not interleaved: the first nodes of the pairs, and the nodes that are in none.
    pairs: Vec<u32>,
    singles: Vec<u32>,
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
        // The first node of a run may be the last of another lane's. A load of a pair would wait for a store to half of it.
        let first_in_pair = usize::from(field.role.is_written());
        let (mut pairs, mut singles, mut end) = (Vec::new(), Vec::new(), size);
        while end > 0 {
            let is_pair =
                end >= 2 + first_in_pair && gaps[end - 2 - first_in_pair..end - 1].iter().all(|&gap| gap == 0);
            end -= 1 + usize::from(is_pair);
            if is_pair { &mut pairs } else { &mut singles }.push(end as u32);
        }
        pairs.reverse();
        singles.reverse();
        Some(Self { restriction, at, pairs, singles })
    }

    /// The step between the offsets that are asked for ahead of time, and the stretches of the vector that they index.
    fn sampling(&self) -> (usize, usize) {
        let stretches = if self.at.node_stride == 1 { self.restriction.num_comp() } else { 1 };
        let step = ((CACHE_LINE_REALS - 1) / self.at.node_stride).max(1);
        (step, if self.restriction.elem_size() < FEWEST_NODES_TO_PREFETCH { 0 } else { stretches })
    }

    /// The cache lines that [`Self::ask_for`] gives for this many elements.
    pub fn lines_to_ask_for(&self, count: usize) -> usize {
        let (step, stretches) = self.sampling();
        stretches * (count * self.restriction.elem_size()).div_ceil(step).next_multiple_of(TURN_LINES)
    }

    #[inline(always)]
    pub fn ask_for<'a>(&'a self, vector: *const f64, first: usize, count: usize, ahead: &mut Ahead<'a>) {
        let ((step, stretches), size) = (self.sampling(), self.restriction.elem_size());
        let offsets = self.restriction.offsets().and_then(|all| all.get(first * size..(first + count) * size));
        for stretch in (0..stretches).rev() {
            let entries = vector.wrapping_add(self.at.start + stretch * self.at.comp_stride);
            ahead.push_sample(entries, self.at.node_stride, offsets.unwrap_or_default(), step);
        }
    }

    /// Fills `nodal[batch][comp][node][lane]`, for the elements from `first` on.
    ///
    /// # Safety
    /// `vector` must have the restriction's length.
    pub unsafe fn gather(&self, arch: Arch, vector: *mut f64, first: usize, nodal: &mut [f64]) {
        // SAFETY: the caller's promise.
        with_simd!(arch, |simd| unsafe { self.transfer::<_, false>(simd, vector, first, nodal) })
    }

    /// Adds the same to the vector.
    ///
    /// # Safety
    /// As for `gather`, and no other thread may be writing these elements' entries.
    pub unsafe fn scatter(&self, arch: Arch, vector: *mut f64, first: usize, nodal: &mut [f64]) {
        // SAFETY: the caller's promise.
        with_simd!(arch, |simd| unsafe { self.transfer::<_, true>(simd, vector, first, nodal) })
    }

    #[inline(always)]
    unsafe fn transfer<S: Simd, const ADDS: bool>(&self, simd: S, vector: *mut f64, first: usize, nodal: &mut [f64]) {
        let (size, num_comp, at) = (self.restriction.elem_size(), self.restriction.num_comp(), self.at);
        let (len, pairs, singles) = (size * S::LANES, &self.pairs[..], &self.singles[..]);
        let (mut offsets, mut nodal) = (&self.restriction.offsets().unwrap_or_default()[first * size..], nodal);
        while !nodal.is_empty() {
            let (own, registers);
            ((own, offsets), (registers, nodal)) = (offsets.split_at(len), nodal.split_at_mut(num_comp * len));
            let mut lanes = [own.as_ptr(); MAX_LANES];
            // SAFETY: a restriction's indices lie within its vector, each lane has `size` offsets, and the batch has a
            // register for each unknown.
            unsafe {
                for lane in 0..S::LANES {
                    lanes[lane] = lanes[lane].add(lane * size);
                }
                let (entries, registers) = (vector.add(at.start), registers.as_mut_ptr());
                for comp in 0..if at.node_stride == 1 { num_comp } else { 0 } {
                    let (entries, registers) = (entries.add(comp * at.comp_stride), registers.add(comp * len));
                    for &node in pairs {
                        let places = places::<S>(entries, &lanes, node as usize, 1);
                        pair::<_, ADDS>(simd, &places, registers.add(node as usize * S::LANES), 1);
                    }
                    for &node in singles {
                        single::<_, ADDS>(
                            simd,
                            &places::<S>(entries, &lanes, node as usize, 1),
                            registers.add(node as usize * S::LANES),
                        );
                    }
                }
                for node in 0..if at.node_stride == 1 { 0 } else { size } {
                    let (mut places, registers) =
                        (places::<S>(entries, &lanes, node, at.node_stride), registers.add(node * S::LANES));
                    for comp in 0..num_comp / 2 {
                        pair::<_, ADDS>(simd, &places, registers.add(2 * comp * len), size);
                        for lane in 0..S::LANES {
                            places[lane] = places[lane].add(2);
                        }
                    }
                    if num_comp % 2 == 1 {
                        single::<_, ADDS>(simd, &places, registers.add((num_comp - 1) * len));
                    }
                }
            }
        }
    }
}

/// Where a node of each lane lies.
///
/// # Safety
/// Each lane must have an offset for it, within `entries`.
#[inline(always)]
unsafe fn places<S: Simd>(
    entries: *mut f64,
    lanes: &[*const u32; MAX_LANES],
    node: usize,
    stride: usize,
) -> [*mut f64; MAX_LANES] {
    let mut places = [entries; MAX_LANES];
    for lane in 0..S::LANES {
        // SAFETY: the caller's promise.
        places[lane] = unsafe { entries.add(*lanes[lane].add(node) as usize * stride) };
    }
    places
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
