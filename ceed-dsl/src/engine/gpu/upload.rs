//! Copies what a kernel needs of restrictions, bases and points to the GPU.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use bytemuck::Pod;

use super::arguments::{LaunchArgs, RestrictionArgs};
use super::method::Method;
use super::offsets::Offsets;
use super::threads::ElementThreads;
use crate::backend::gpu::{Buffer, Gpu};
use crate::element::Tabulation;
use crate::form::{Form, Sampling};
use crate::restriction::Orientation;
use crate::{Precision, Restriction, Result, memory};

/// Owns the memory whose addresses it hands out.
pub(super) struct Uploads {
    gpu: Gpu,
    precision: Precision,
    own: Vec<Buffer>,
    shared: Vec<Arc<Shared>>,
}

/// An array of a restriction, which all operators on a GPU share.
struct Shared {
    gpu: Gpu,
    host_address: usize,
    /// Keeps the host's array alive, so that its address names no other.
    restriction: Restriction,
    buffer: Buffer,
}

impl Uploads {
    pub fn new(gpu: &Gpu, precision: Precision) -> Self {
        Self { gpu: gpu.clone(), precision, own: Vec::new(), shared: Vec::new() }
    }

    pub fn launch_args(&mut self, form: &Form) -> Result<LaunchArgs> {
        let mut args =
            LaunchArgs { num_elem: form.num_elem as u64, fault: self.gpu.fault_address(), ..LaunchArgs::default() };
        let weights = match &form.sampling {
            Sampling::Rule(rule) => Some(rule.weights()),
            Sampling::Count(_) => None,
            Sampling::Facets(facets) => {
                (args.sides, args.weights) = (self.own(&facets.sides)?, self.reals(&facets.weights())?);
                None
            }
            Sampling::Points(points) => {
                args.point_starts = self.own(points.starts())?;
                args.point_ids = self.own(points.ids())?;
                args.point_coords = self.reals(points.coords())?;
                points.weights()
            }
        };
        if let Some(weights) = weights.filter(|_| form.reads_weight) {
            args.weights = self.reals(weights)?;
        }
        Ok(args)
    }

    /// The address of the offsets, and the rest of the restriction.
    pub fn restriction(&mut self, restriction: &Restriction, offsets: Offsets) -> Result<(u64, RestrictionArgs)> {
        let at = restriction.addressing();
        let (orientation, matrices): (&[i8], &[f64]) = match restriction.orientation() {
            Orientation::None => (&[], &[]),
            Orientation::Signs(entries) | Orientation::Tridiagonal(entries) => (entries, &[]),
            Orientation::Rotations(rotations) => (bytemuck::cast_slice(&rotations.indices), &rotations.matrices),
        };
        let args = RestrictionArgs {
            start: at.start as u64,
            comp_stride: at.comp_stride as u64,
            orientation: self.shared(restriction, orientation)?,
            extras_or_rotations: if self.precision == Precision::F64 {
                self.shared(restriction, matrices)?
            } else {
                self.reals(matrices)?
            },
            node_stride_or_first_extra: at.node_stride as u64,
            elem_stride_or_extras_comp_stride: at.elem_stride as u64,
        };
        let offsets = match offsets.shortened(restriction)? {
            Some(shortened) => self.own(&shortened)?,
            None => self.shared(restriction, restriction.offsets().unwrap_or_default())?,
        };
        Ok((offsets, args))
    }

    /// The tables of a basis in the two orders of `dense.hip`, if its `method` reads them from memory.
    pub fn tables(&mut self, tabulation: &Tabulation, method: Method, threads: ElementThreads) -> Result<u64> {
        if method != Method::Dense {
            return Ok(0);
        }
        // All neighbours have one table.
        let neighbour = tabulation.of_one_neighbour();
        let one = neighbour.as_ref().unwrap_or(tabulation);
        let (dense, nodes) = (one.dense(), one.num_nodes);
        let mut tables = Vec::new();
        for (entry, node) in
            dense.chunks(one.num_points * nodes).flat_map(|entry| (0..nodes).map(move |node| (entry, node)))
        {
            for i in 0..threads.line {
                let at = |thread| entry[(thread * threads.line + i) % one.num_points * nodes + node];
                tables.extend((0..threads.at_points).map(at));
            }
        }
        tables.extend(dense);
        self.reals(&tables)
    }

    /// As the kernel's `Scalar`s.
    pub fn reals(&mut self, values: &[f64]) -> Result<u64> {
        match self.precision {
            Precision::F32 => self.own(&memory::collect(values.iter().map(|&value| value as f32))?),
            Precision::F64 => self.own(values),
        }
    }

    fn own<T: Pod>(&mut self, values: &[T]) -> Result<u64> {
        let buffer = self.gpu.upload(values)?;
        let address = buffer.address();
        self.own.push(buffer);
        Ok(address)
    }

    fn shared<T: Pod>(&mut self, restriction: &Restriction, values: &[T]) -> Result<u64> {
        static ALL: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());
        if values.is_empty() {
            return Ok(0);
        }
        let host_address = values.as_ptr().addr();
        let mut all = ALL.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|shared| shared.strong_count() > 0);
        // Each operator on a group or a boundary has offsets of its own on the host.
        let has_equal_offsets = |shared: &Shared| {
            let offsets = shared.restriction.offsets().filter(|own| own.as_ptr().addr() == shared.host_address);
            offsets.is_some_and(|own| bytemuck::cast_slice::<_, u8>(own) == bytemuck::cast_slice::<_, u8>(values))
        };
        let is_wanted = |shared: &Arc<Shared>| {
            shared.gpu == self.gpu && (shared.host_address == host_address || has_equal_offsets(shared))
        };
        let shared = match all.iter().filter_map(Weak::upgrade).find(is_wanted) {
            Some(shared) => shared,
            None => {
                let (gpu, buffer) = (self.gpu.clone(), self.gpu.upload(values)?);
                let shared = Arc::new(Shared { gpu, host_address, restriction: restriction.clone(), buffer });
                all.push(Arc::downgrade(&shared));
                shared
            }
        };
        let address = shared.buffer.address();
        self.shared.push(shared);
        Ok(address)
    }
}
