//! The most common restriction: offsets with no orientation, for a whole batch of consecutive elements.
//!
//! An element of degree 1 takes so little time that the questions which `lvec` asks of each would be a tenth of it.

use ceed_dsl_codegen::signature::Role;

use crate::Restriction;
use crate::form::{Assembly, Field, Form, Visit};
use crate::restriction::{Addressing, Orientation};

pub(super) struct ByOffsets {
    restriction: Restriction,
    at: Addressing,
}

impl ByOffsets {
    /// None for any other field. On facets the lanes need not have consecutive elements.
    pub fn new(form: &Form, field: &Field) -> Option<Self> {
        let restriction = field.restriction.clone().filter(|restriction| restriction.offsets().is_some())?;
        let is_applied = form.assembly == Assembly::None && form.facets().is_none() && field.role != Role::Store;
        (is_applied && field.orientation() == Orientation::None)
            .then(|| Self { at: restriction.addressing(), restriction })
    }

    /// None if the batch is the last, and repeats an element.
    #[inline(always)]
    pub fn of_batch(&self, visits: &[Visit]) -> Option<Batch<'_>> {
        let (first, size, lanes) = (visits[0].elem, self.restriction.elem_size(), visits.len());
        let offsets = self.restriction.offsets()?.get(first * size..(first + lanes) * size)?;
        let batch = Batch { offsets, size, lanes, num_comp: self.restriction.num_comp(), at: &self.at };
        (visits[lanes - 1].elem == first + lanes - 1).then_some(batch)
    }
}

pub(super) struct Batch<'a> {
    /// `[lane][node]`
    offsets: &'a [u32],
    size: usize,
    lanes: usize,
    num_comp: usize,
    at: &'a Addressing,
}

impl Batch<'_> {
    /// Fills `nodal[comp][node][lane]`.
    ///
    /// # Safety
    /// `vector` must have the restriction's length.
    #[inline(always)]
    pub unsafe fn gather(&self, vector: *const f64, nodal: &mut [f64]) {
        assert_eq!(nodal.len(), self.num_comp * self.offsets.len());
        // SAFETY: the caller's promise, and `nodal` has the length just checked.
        unsafe {
            match self.lanes {
                8 => self.gather_lanes::<8>(vector, nodal.as_mut_ptr()),
                4 => self.gather_lanes::<4>(vector, nodal.as_mut_ptr()),
                _ => self.for_each_entry(vector.cast_mut(), nodal.as_mut_ptr(), |entry, nodal| *nodal = *entry),
            }
        }
    }

    /// # Safety
    /// As for `gather`, and there must be `LANES` lanes.
    unsafe fn gather_lanes<const LANES: usize>(&self, vector: *const f64, nodal: *mut f64) {
        let (size, stride) = (self.size, self.at.node_stride);
        for comp in 0..self.num_comp {
            for node in 0..size {
                // SAFETY: a restriction's indices lie within its vector, and each lane has `size` offsets.
                unsafe {
                    let entries = vector.add(self.at.start + comp * self.at.comp_stride);
                    let mut register = [0.0; LANES];
                    for (lane, value) in register.iter_mut().enumerate() {
                        *value = *entries.add(*self.offsets.get_unchecked(lane * size + node) as usize * stride);
                    }
                    nodal.add((comp * size + node) * LANES).cast::<[f64; LANES]>().write(register);
                }
            }
        }
    }

    /// Adds `nodal[comp][node][lane]` to the vector, one element after another.
    ///
    /// # Safety
    /// As for `gather`, and no other thread may be writing these elements' entries.
    #[inline(always)]
    pub unsafe fn scatter(&self, vector: *mut f64, nodal: &mut [f64]) {
        assert_eq!(nodal.len(), self.num_comp * self.offsets.len());
        // SAFETY: the caller's promise, and `nodal` has the length just checked.
        unsafe { self.for_each_entry(vector, nodal.as_mut_ptr(), |entry, nodal| *entry += *nodal) }
    }

    /// # Safety
    /// `vector` must have the restriction's length, and `nodal` room for the batch.
    #[inline(always)]
    unsafe fn for_each_entry(&self, vector: *mut f64, nodal: *mut f64, pair: impl Fn(*mut f64, *mut f64)) {
        let (size, lanes, at) = (self.size, self.lanes, *self.at);
        for comp in 0..self.num_comp {
            for lane in 0..lanes {
                // SAFETY: a restriction's indices lie within its vector, and each lane has `size` offsets.
                unsafe {
                    let (entries, nodal) =
                        (vector.add(at.start + comp * at.comp_stride), nodal.add(comp * size * lanes));
                    for (node, &offset) in self.offsets.get_unchecked(lane * size..(lane + 1) * size).iter().enumerate()
                    {
                        pair(entries.add(offset as usize * at.node_stride), nodal.add(node * lanes + lane));
                    }
                }
            }
        }
    }
}
