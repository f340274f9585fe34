//! Restrictions whose elements each fill a stretch of the vector, as discontinuous ones do.
//!
//! If the lanes of a batch list their stretches in the same order, whole registers are loaded and transposed. That
//! takes a fraction of the time of a number for each offset, and reads no offsets.

#![allow(clippy::needless_range_loop, reason = "counted loops unroll, and inline without fail")]

use std::collections::HashMap;

use ceed_dsl_codegen::signature::Role;

use crate::form::{Assembly, Field, Form, Visit};
use crate::restriction::Orientation;
use crate::simd::{Arch, MAX_LANES, Simd, Wide, prefetch, with_simd};
use crate::{Result, memory};

/// The symmetries of a cell give far fewer orders than this.
const MAX_ORDERS: usize = 256;

/// An element has one block of nodes, or one for each facet.
pub(super) struct Contiguous {
    blocks_per_elem: usize,
    /// For each block, its first node in the vector and its place among the orders.
    blocks: Vec<[u32; 2]>,
    /// The register of `nodal[comp][node]` for each number of a stretch.
    orders: Vec<Vec<u32>>,
    start: usize,
    node_stride: usize,
    /// Components that are not interleaved have a stretch each, this far apart.
    num_stretches: usize,
    comp_stride: usize,
}

/// Where the stretches of a batch's lanes start, and their one order.
pub(super) struct Stretches<'a> {
    of: &'a Contiguous,
    starts: [*mut f64; MAX_LANES],
    /// The same for the next batch, which is asked for meanwhile.
    next: [*const f64; MAX_LANES],
    order: &'a [u32],
}

impl Contiguous {
    /// None unless each block of `size` nodes fills a stretch, and is only copied or added to.
    pub fn new(form: &Form, field: &Field, size: usize) -> Result<Option<Self>> {
        let is_plain = field.orientation() == Orientation::None
            && field.role != Role::Store
            && (form.assembly == Assembly::None || field.is_passive());
        let restriction = field.restriction.as_ref().filter(|_| is_plain && size * field.num_comp >= MAX_LANES);
        let Some((at, offsets)) = restriction.and_then(|of| Some((of.addressing(), of.offsets()?))) else {
            return Ok(None);
        };
        let first_node = |block: &[u32]| block.iter().copied().min().unwrap_or(0);
        let is_narrow =
            |block: &[u32]| block.iter().max().is_some_and(|&last| ((last - first_node(block)) as usize) < size);
        let interleaved = if at.node_stride == 1 { 1 } else { field.num_comp };
        if at.node_stride != interleaved || !offsets.chunks(size).all(is_narrow) {
            return Ok(None);
        }
        let (mut places, mut orders, mut nodes) = (HashMap::<Vec<u32>, u32>::new(), Vec::new(), Vec::new());
        let mut blocks: Vec<[u32; 2]> = memory::zeroed(offsets.len() / size)?;
        for (block, offsets) in blocks.iter_mut().zip(offsets.chunks(size)) {
            let first = first_node(offsets);
            nodes.clear();
            nodes.extend(offsets.iter().map(|offset| offset - first));
            if let Some(&place) = places.get(&nodes) {
                *block = [first, place];
                continue;
            }
            let mut order = vec![u32::MAX; size * interleaved];
            for register in 0..size * interleaved {
                order[nodes[register % size] as usize * interleaved + register / size] = register as u32;
            }
            if order.contains(&u32::MAX) || orders.len() == MAX_ORDERS {
                return Ok(None);
            }
            *block = [first, orders.len() as u32];
            places.insert(nodes.clone(), block[1]);
            orders.push(order);
        }
        Ok(Some(Self {
            blocks_per_elem: field.elem_size() / size,
            blocks,
            orders,
            start: at.start,
            node_stride: at.node_stride,
            num_stretches: field.num_comp / interleaved,
            comp_stride: at.comp_stride,
        }))
    }

    /// Those of one `block` of each visit's element, if they have the same order.
    pub fn stretches(&self, vector: *mut f64, visits: &[Visit], block: usize) -> Option<Stretches<'_>> {
        let of_elem = |elem: usize| self.blocks[(elem * self.blocks_per_elem + block).min(self.blocks.len() - 1)];
        let address = |first: u32| vector.wrapping_add(self.start + first as usize * self.node_stride);
        let [_, order] = of_elem(visits[0].elem);
        let (mut starts, mut next) = ([vector; MAX_LANES], [vector.cast_const(); MAX_LANES]);
        for (lane, visit) in visits.iter().enumerate() {
            let [first, own_order] = of_elem(visit.elem);
            if own_order != order {
                return None;
            }
            (starts[lane], next[lane]) = (address(first), address(of_elem(visit.elem + visits.len())[0]));
        }
        Some(Stretches { of: self, starts, next, order: &self.orders[order as usize] })
    }
}

impl Stretches<'_> {
    /// Fills `nodal[comp][node][lane]`.
    ///
    /// # Safety
    /// The vector must have the restriction's length, and there must have been a visit for each lane of `arch`.
    pub unsafe fn gather(&self, arch: Arch, nodal: &mut [f64]) {
        // SAFETY: the caller's promise.
        with_simd!(arch, |simd| unsafe { self.transfer::<_, false>(simd, nodal) })
    }

    /// Adds all lanes of `nodal[comp][node][lane]` to the vector.
    ///
    /// # Safety
    /// As for `gather`, and no other thread may be writing these stretches.
    pub unsafe fn scatter(&self, arch: Arch, nodal: &mut [f64]) {
        // SAFETY: the caller's promise.
        with_simd!(arch, |simd| unsafe { self.transfer::<_, true>(simd, nodal) })
    }

    #[inline(always)]
    unsafe fn transfer<S: Simd, const ADDS: bool>(&self, simd: S, nodal: &mut [f64]) {
        let (order, starts, next, lanes) = (self.order, self.starts, self.next, S::LANES);
        assert_eq!(nodal.len(), self.of.num_stretches * order.len() * lanes);
        for (stretch, nodal) in nodal.chunks_exact_mut(order.len() * lanes).enumerate() {
            let (mut at, nodal) = (stretch * self.of.comp_stride, nodal.as_mut_ptr());
            let squares = order.chunks_exact(lanes);
            let rest = squares.remainder();
            // SAFETY: a stretch lies within the vector, and an order names each register of its part of `nodal`.
            unsafe {
                for registers in squares {
                    let mut square = [Wide::splat(simd, 0.0); MAX_LANES];
                    for n in 0..lanes {
                        prefetch(next[n].wrapping_add(at));
                        square[n] = match ADDS {
                            true => Wide::read(simd, nodal, registers[n] as usize),
                            false => Wide::read(simd, starts[n].add(at), 0),
                        };
                    }
                    Wide::transpose(simd, &mut square);
                    for n in 0..lanes {
                        match ADDS {
                            true => (Wide::read(simd, starts[n].add(at), 0) + square[n]).write(starts[n].add(at), 0),
                            false => square[n].write(nodal, registers[n] as usize),
                        }
                    }
                    at += lanes;
                }
                for (n, &register) in rest.iter().enumerate() {
                    for lane in 0..lanes {
                        let (entry, own) = (starts[lane].add(at + n), nodal.add(register as usize * lanes + lane));
                        if ADDS { *entry += *own } else { *own = *entry }
                    }
                }
            }
        }
    }
}
