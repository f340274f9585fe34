//! The general way to a deterministic sum: every result of every element is kept in a place of its
//! own, and each entry of the output has a list of its terms.

use std::sync::Arc;

use ceed_dsl_codegen::signature::Role;

use super::ordered::{self, SOURCE, THREADS};
use super::shape::KernelShape;
use crate::Result;
use crate::backend::gpu::{Buffer, Gpu, Kernel, argument};
use crate::error::OperatorError;
use crate::form::{Form, Visit};
use crate::memory;

pub(super) struct Kept {
    kernel: Arc<Kernel>,
    /// `[item][field][comp][slot]`
    pub results: Buffer,
    rows: usize,
    /// Where each row's terms start; their places among the results; and their factors.
    terms: [Buffer; 3],
}

impl Kept {
    pub fn new(gpu: &Gpu, form: &Form, shape: &KernelShape) -> Result<Self> {
        let len = (form.num_elem * form.num_columns()).saturating_mul(shape.first_kept(form, form.fields.len()));
        // A tridiagonal orientation makes three terms of a result.
        OperatorError::check_limit("partial sums of a deterministic operator", len, u32::MAX as usize / 3)?;
        let rows = form.result_len();

        // A counting sort. Filling moves each start, which begins one place late, to the next row's.
        let mut starts: Vec<u32> = memory::zeroed(rows + 2)?;
        for_each_term(form, shape, &mut |row, _, _| starts[row + 2] += 1);
        for row in 2..starts.len() {
            starts[row] += starts[row - 1];
        }
        let mut sources: Vec<u32> = memory::zeroed(starts[rows + 1] as usize)?;
        let mut factors: Vec<i8> = memory::zeroed(sources.len())?;
        for_each_term(form, shape, &mut |row, source, factor| {
            let term = starts[row + 1] as usize;
            starts[row + 1] += 1;
            (sources[term], factors[term]) = (source as u32, factor as i8);
        });
        Ok(Self {
            kernel: gpu.built_in(SOURCE, "sum_kept")?,
            results: gpu.alloc(len * size_of::<f64>())?,
            rows,
            terms: [gpu.upload(&starts)?, gpu.upload(&sources)?, gpu.upload(&factors)?],
        })
    }

    /// # Safety
    /// `output` must have room for the form's result.
    pub unsafe fn finish(&self, gpu: &Gpu, output: u64) -> Result<()> {
        let [starts, sources, factors] = self.terms.each_ref().map(Buffer::address);
        let values = [self.rows as u64, starts, sources, factors, self.results.address(), output];
        let launch = ordered::launch(self.rows.div_ceil(THREADS));
        // SAFETY: those are the kernel's parameters, and the rows are the result's.
        unsafe { gpu.launch(&self.kernel, launch, &mut values.each_ref().map(argument)) }
    }
}

/// Tells `term` of each one's row, its place among the results, and its factor.
fn for_each_term(form: &Form, shape: &KernelShape, term: &mut dyn FnMut(usize, usize, f64)) {
    let mut source = 0;
    for item in 0..form.num_elem * form.num_columns() {
        let (elem, column) = (item / form.num_columns(), item % form.num_columns());
        for (index, field) in form.with_role(Role::Output) {
            let Some(restriction) = &field.restriction else {
                continue;
            };
            let destination = form.destination(index, restriction, Visit { elem, column });
            let slots = shape.kept_slots(field);
            for result in 0..field.num_comp * slots {
                for (node, factor) in field.row(elem, (result % slots).min(field.elem_size() - 1)) {
                    destination(node, result / slots).inspect(|&row| term(row, source, factor));
                }
                source += 1;
            }
        }
    }
}
