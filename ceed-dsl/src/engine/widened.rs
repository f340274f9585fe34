//! Runs the CPU engine, which has only `f64`, on vectors of `f32`: it widens copies, and rounds what was written.

use std::ptr::with_exposed_provenance_mut;
use std::sync::Mutex;

use arrayvec::ArrayVec;
use ceed_dsl_codegen::signature::{FieldId, Role};

use super::recipe::{Pass, Run};
use crate::Result;
use crate::backend::cpu::{Cpu, HostArray};
use crate::backend::gpu::lock;
use crate::backend::vector::{narrow_on_host, widen_on_host};
use crate::form::{Assembly, MAX_FIELDS};

pub(crate) struct Widened {
    cpu: Cpu,
    /// Kept between runs, so that only the first allocates.
    copies: Mutex<Vec<HostArray>>,
}

/// The entries that one or more fields index.
#[derive(Clone, Copy, PartialEq)]
struct Singles {
    address: u64,
    len: usize,
    role: Role,
}

impl Widened {
    pub fn new(cpu: &Cpu) -> Self {
        Self { cpu: cpu.clone(), copies: Mutex::default() }
    }

    /// # Safety
    /// As for [`super::Plan::run`]. `engine` is given such a run with vectors of `f64`.
    pub unsafe fn run(&self, run: Run, engine: &dyn Fn(Run) -> Result<()>) -> Result<()> {
        assert!(!(run.form.assembles_matrices() && matches!(run.pass, Pass::AddSome(_))));
        // The lock is not held meanwhile, since a waiting thread may take up another run of this plan.
        let mut copies = std::mem::take(&mut *lock(&self.copies));
        let mut vectors: ArrayVec<u64, MAX_FIELDS> = run.vectors.iter().copied().collect();
        let mut distinct = ArrayVec::<Singles, MAX_FIELDS>::new();
        for (id, _) in run.form.fields() {
            let Some(singles) = singles_of(run, id) else { continue };
            let place = distinct.iter().position(|known| *known == singles).unwrap_or(distinct.len());
            if place == distinct.len() {
                distinct.push(singles);
                if copies.get(place).is_none_or(|copy| copy.len() != singles.len) {
                    copies.truncate(place);
                    copies.push(HostArray::zeros(singles.len)?);
                }
                if !(singles.role == Role::Output && run.pass.overwrites()) {
                    // SAFETY: the caller's promise.
                    widen_on_host(&self.cpu, &mut copies[place], 1.0, unsafe { &*singles.entries() });
                }
                vectors[id.0] = copies[place].as_mut_ptr().expose_provenance() as u64;
            } else {
                let first = run.form.fields().find(|&(first, _)| singles_of(run, first) == Some(singles));
                vectors[id.0] = first.map_or(0, |(first, _)| vectors[first.0]);
            }
        }
        let outcome = engine(Run { vectors: &vectors, ..run });
        for (singles, copy) in distinct.iter().zip(&copies).filter(|(singles, _)| singles.role.is_written()) {
            // SAFETY: the caller's promise.
            narrow_on_host(&self.cpu, unsafe { &mut *singles.entries() }, 1.0, copy);
        }
        *lock(&self.copies) = copies;
        outcome
    }
}

/// None for coordinates, which are `f64` already, and for the inputs of an assembly, which have no vector.
fn singles_of(run: Run, id: FieldId) -> Option<Singles> {
    let field = &run.form.fields[id];
    let len = match field.role {
        Role::Geometry => return None,
        Role::Input if run.form.assembly != Assembly::None => return None,
        Role::Output => run.form.result_len(),
        _ => run.form.len_of(field),
    };
    Some(Singles { address: run.vectors[id], len, role: field.role })
}

impl Singles {
    fn entries(self) -> *mut [f32] {
        std::ptr::slice_from_raw_parts_mut(with_exposed_provenance_mut(self.address as usize), self.len)
    }
}
