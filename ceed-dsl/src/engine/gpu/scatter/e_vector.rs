//! The general way to a deterministic sum: every result of every element has a place of its own in an
//! E-vector, and each entry of the output has a list of its terms.

use std::sync::Arc;

use bytemuck::Pod;
use ceed_dsl_codegen::signature::{FieldId, Role};

use super::second_launch::{self, SOURCE, THREADS};
use crate::backend::gpu::{Buffer, Gpu, Kernel, argument};
use crate::engine::gpu::threads::ElementThreads;
use crate::error::OperatorError;
use crate::form::{Field, Form, Visit};
use crate::restriction::Rotations;
use crate::{Precision, Result, memory};

/// `[item][field][comp][slot]`, where an item is an element, or in an assembly one column of its matrix.
#[derive(Clone, Copy)]
pub(in crate::engine::gpu) struct EVectorLayout<'a> {
    pub form: &'a Form,
    pub threads: ElementThreads,
}

impl EVectorLayout<'_> {
    /// The results of each component of `field`. Where all points add to one value, each thread has its own sum.
    pub fn slots(self, field: &Field) -> usize {
        match (field.role, &field.basis, field.elem_size()) {
            (Role::Output, None, 1) => self.threads.at_points,
            (Role::Output, _, size) => size,
            _ => 0,
        }
    }

    /// Where a field's results start in an item.
    pub fn start(self, field: FieldId) -> usize {
        self.len_of(&self.form.fields[..field.0])
    }

    pub fn item_len(self) -> usize {
        self.len_of(&self.form.fields)
    }

    fn len_of(self, fields: &[Field]) -> usize {
        fields.iter().map(|field| field.num_comp * self.slots(field)).sum()
    }
}

pub(in crate::engine::gpu) struct EVector {
    kernel: Arc<Kernel>,
    results: Buffer,
    rows: usize,
    /// Where each row's terms start; their places among the results; and their factors.
    terms: [Buffer; 3],
}

impl EVector {
    pub fn new(gpu: &Gpu, precision: Precision, form: &Form, threads: ElementThreads) -> Result<Self> {
        let layout = EVectorLayout { form, threads };
        let len = (form.num_elem * form.num_columns()).saturating_mul(layout.item_len());
        let rotations =
            || form.with_role(Role::Output).filter_map(|(_, field)| field.restriction.as_ref()?.rotations());
        // A tridiagonal orientation makes three terms of a result.
        let max_terms = rotations().map(Rotations::max_terms).fold(3, usize::max);
        OperatorError::check_limit("partial sums of a deterministic operator", len, u32::MAX as usize / max_terms)?;
        match rotations().next() {
            None => Self::with_factors(gpu, precision, layout, len, "sum_e_vector", |factor| factor as i8),
            Some(_) => Self::with_factors(gpu, precision, layout, len, "sum_rotated_e_vector", |factor| factor),
        }
    }

    /// For `len` results, and the `kernel` that takes the factors as they are `stored`.
    fn with_factors<T: Pod>(
        gpu: &Gpu,
        precision: Precision,
        layout: EVectorLayout,
        len: usize,
        kernel: &'static str,
        stored: fn(f64) -> T,
    ) -> Result<Self> {
        let rows = layout.form.result_len();

        // A counting sort. Filling moves each start, which begins one place late, to the next row's.
        let mut starts: Vec<u32> = memory::zeroed(rows + 2)?;
        for_each_term(layout, &mut |row, _, _| starts[row + 2] += 1);
        for row in 2..starts.len() {
            starts[row] += starts[row - 1];
        }
        let mut sources: Vec<u32> = memory::zeroed(starts[rows + 1] as usize)?;
        let mut factors: Vec<T> = memory::zeroed(sources.len())?;
        for_each_term(layout, &mut |row, source, factor| {
            let term = starts[row + 1] as usize;
            starts[row + 1] += 1;
            (sources[term], factors[term]) = (source as u32, stored(factor));
        });
        Ok(Self {
            kernel: gpu.built_in_for(precision, SOURCE, kernel)?,
            results: gpu.alloc(len * precision.bytes())?,
            rows,
            terms: [gpu.upload(&starts)?, gpu.upload(&sources)?, gpu.upload(&factors)?],
        })
    }

    /// Its address, for a launch that may leave some places out.
    pub fn zeroed(&self, gpu: &Gpu) -> Result<u64> {
        gpu.zero(&self.results)?;
        Ok(self.results.address())
    }

    /// Adds the results to the output.
    ///
    /// # Safety
    /// `output` must have room for the form's result.
    pub unsafe fn finish(&self, gpu: &Gpu, output: u64) -> Result<()> {
        let [starts, sources, factors] = self.terms.each_ref().map(Buffer::address);
        let values = [self.rows as u64, starts, sources, factors, self.results.address(), output];
        let launch = second_launch::launch(self.rows.div_ceil(THREADS));
        // SAFETY: those are the kernel's parameters, and the rows are the result's.
        unsafe { gpu.launch(&self.kernel, launch, &mut values.each_ref().map(argument)) }
    }
}

/// Tells `term` of each one's row, its place among the results, and its factor.
fn for_each_term(layout: EVectorLayout, term: &mut dyn FnMut(usize, usize, f64)) {
    let (form, mut source) = (layout.form, 0);
    for item in 0..form.num_elem * form.num_columns() {
        let (elem, column) = (item / form.num_columns(), item % form.num_columns());
        for (id, field) in form.with_role(Role::Output) {
            let Some(restriction) = &field.restriction else {
                continue;
            };
            let destination = form.destination(id, restriction, Visit { elem, column });
            let slots = layout.slots(field);
            for result in 0..field.num_comp * slots {
                for (node, comp, factor) in field.row(elem, (result % slots).min(field.elem_size() - 1), result / slots)
                {
                    destination(node, comp).inspect(|&row| term(row, source, factor));
                }
                source += 1;
            }
        }
    }
}
