//! An operator's matrix, summed and kept on the device.

use std::fmt;
use std::sync::Arc;

use ceed_dsl_codegen::signature::Role;

use super::matrix;
use crate::backend::vector::SlicedRows;
use crate::error::OperatorError;
use crate::operator::across::WithLayers;
use crate::operator::fused::Fused;
use crate::operator::overlap::Overlap;
use crate::operator::{Composite, Distributed, LinearOperator, Operator};
use crate::{Device, Halo, Result, Vector, memory};

/// An assembled matrix on a device. At degree 1 it is applied faster than its operator. Clones are cheap.
#[derive(Clone)]
pub struct SparseMatrix(Arc<dyn LinearOperator + Send + Sync>);

impl<B> Operator<B> {
    /// The operator's matrix. The element matrices are computed on the device and summed on the host.
    pub fn assemble(&self) -> Result<SparseMatrix> {
        assemble(&[self.linear()?], None)
    }
}

impl Composite {
    /// See [`Operator::assemble`]. The matrix of a distributed sum is distributed too.
    pub fn assemble(&self) -> Result<SparseMatrix> {
        let within = assemble(&self.linear_parts_within_rank()?, self.overlap.as_ref())?;
        let Some(halos) = self.overlap.as_ref().filter(|_| !self.across.is_empty()) else {
            return Ok(within);
        };
        let across = self.across.iter().map(|term| Ok(term.with(term.operator.assemble()?)));
        let (across, output) = (across.collect::<Result<_>>()?, halos.output.clone());
        Ok(SparseMatrix(Arc::new(WithLayers { within, across, output })))
    }
}

/// The matrix of the sum of one or more parts.
fn assemble(parts: &[&Fused], halos: Option<&Overlap>) -> Result<SparseMatrix> {
    let (num_rows, num_cols) = (parts[0].output_len(), parts[0].input_len());
    OperatorError::check_limit("matrix columns", num_cols, u32::MAX as usize)?;
    let values = matrix::values(parts)?.to_vec()?;
    let (element_rows, ends) = element_rows(parts, num_rows)?;

    let (mut starts, mut entries) = (memory::zeroed(num_rows + 1)?, Vec::<(u32, f64)>::new());
    // One past the place in `entries` at which each column was last met.
    let mut met: Vec<usize> = memory::zeroed(num_cols)?;
    for row in 0..num_rows {
        for &[part, elem, first] in &element_rows[ends[row]..ends[row + 1]] {
            let form = parts[part as usize].form();
            let (width, height) = (form.unknowns_of(Role::Input), form.unknowns_of(Role::Output));
            memory::reserve(&mut entries, width)?;
            let mut at = first as usize;
            form.indices(Role::Input, elem as usize).for_each(|col| {
                if met[col] <= starts[row] {
                    entries.push((col as u32, 0.0));
                    met[col] = entries.len();
                }
                entries[met[col] - 1].1 += values[at];
                at += height;
            });
        }
        starts[row + 1] = entries.len();
    }
    let rows = SlicedRows::new(&parts[0].device, num_cols, &starts, &entries)?;
    Ok(SparseMatrix(match halos {
        Some(halos) => Arc::new(Distributed::between(rows, &halos.input, &halos.output)?),
        None => Arc::new(rows),
    }))
}

/// The elements' rows, each as its part, its element and its first value, sorted by the matrix's
/// row; and where each of those starts.
fn element_rows(parts: &[&Fused], num_rows: usize) -> Result<(Vec<[u32; 3]>, Vec<usize>)> {
    let for_each = |visit: &mut dyn FnMut(usize, [usize; 3])| {
        let mut first = 0;
        for (part, form) in parts.iter().map(|part| part.form()).enumerate() {
            let len = form.unknowns_of(Role::Input) * form.unknowns_of(Role::Output);
            for elem in 0..form.num_elem {
                let rows = form.indices(Role::Output, elem).enumerate();
                rows.for_each(|(local, row)| visit(row, [part, elem, first + local]));
                first += len;
            }
        }
    };
    let mut starts: Vec<usize> = memory::zeroed(num_rows + 2)?;
    for_each(&mut |row, _| starts[row + 2] += 1);
    for row in 2..starts.len() {
        starts[row] += starts[row - 1];
    }
    let mut sorted = memory::zeroed(starts[num_rows + 1])?;
    for_each(&mut |row, element_row| {
        sorted[starts[row + 1]] = element_row.map(|n| n as u32);
        starts[row + 1] += 1;
    });
    Ok((sorted, starts))
}

impl LinearOperator for SlicedRows {
    fn device(&self) -> &Device {
        self.device()
    }

    fn input_len(&self) -> usize {
        self.shape().1
    }

    fn output_len(&self) -> usize {
        self.shape().0
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.multiply(input, output)
    }
}

impl LinearOperator for SparseMatrix {
    fn device(&self) -> &Device {
        self.0.device()
    }

    fn input_len(&self) -> usize {
        self.0.input_len()
    }

    fn output_len(&self) -> usize {
        self.0.output_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        self.0.apply(input, output)
    }

    fn halo(&self) -> Option<&Halo> {
        self.0.halo()
    }
}

impl fmt::Debug for SparseMatrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, cols) = (self.output_len(), self.input_len());
        write!(f, "SparseMatrix({rows} by {cols} on {})", self.device())
    }
}
