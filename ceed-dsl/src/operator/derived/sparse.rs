//! An operator's matrix, summed and kept on the device.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use ceed_dsl_codegen::signature::Role;

use super::matrix;
use crate::backend::sparse::{Csr, DeviceCsr};
use crate::error::OperatorError;
use crate::operator::across::{self, Across};
use crate::operator::fused::Fused;
use crate::operator::{Composite, Distributed, LinearOperator, Operator};
use crate::{Device, Halo, Result, Vector, memory};

/// An assembled matrix on a device. At degree 1 it is applied faster than its operator. Clones are cheap.
#[derive(Clone)]
pub struct SparseMatrix {
    own: DeviceCsr,
    /// None on one rank.
    distributed: Option<Arc<Distributed<DeviceCsr>>>,
    across: Vec<Across<Self>>,
}

impl<B> Operator<B> {
    /// The operator's matrix. The element matrices are computed on the device and summed on the host.
    pub fn assemble(&self) -> Result<SparseMatrix> {
        assemble(&[self.linear()?])
    }
}

impl Composite {
    /// See [`Operator::assemble`]. The matrix of a distributed sum is distributed too.
    pub fn assemble(&self) -> Result<SparseMatrix> {
        let within = assemble(&self.linear_parts_within_rank()?)?;
        let Some(halos) = &self.overlap else {
            return Ok(within);
        };
        let across = self.across.iter().map(|term| Ok(term.with(term.operator.assemble()?)));
        Ok(SparseMatrix { across: across.collect::<Result<_>>()?, ..within.between(&halos.input, &halos.output)? })
    }
}

impl From<DeviceCsr> for SparseMatrix {
    fn from(own: DeviceCsr) -> Self {
        Self { own, distributed: None, across: Vec::new() }
    }
}

impl SparseMatrix {
    /// The diagonal of a square matrix. If that is distributed, the call is collective.
    pub fn diagonal(&self) -> Result<Vector> {
        let (output_len, input_len) = self.own.shape();
        if input_len != output_len {
            return Err(OperatorError::NotSquare { input_len, output_len }.into());
        }
        let mut diagonal = self.own.diagonal()?;
        for term in &self.across {
            term.square_layer()?.add_own(&term.operator.diagonal()?, &mut diagonal)?;
        }
        self.halo().map_or(Ok(()), |halo| halo.sum_to_owners(&mut diagonal))?;
        Ok(diagonal)
    }

    /// Takes the numbers of `operator`, whose parts must have the restrictions of those that were assembled.
    pub fn refresh(&mut self, operator: &Composite) -> Result<()> {
        if (operator.output_len(), operator.input_len()) != self.own.shape() {
            return Err(OperatorError::OtherPattern { what: "lengths" }.into());
        }
        *self = operator.assemble()?;
        Ok(())
    }
}

#[allow(dead_code, reason = "the preconditioners that use these are being written")]
impl SparseMatrix {
    pub(crate) fn from_csr(device: &Device, matrix: &Csr) -> Result<Self> {
        Ok(DeviceCsr::from_host(device, matrix)?.into())
    }

    /// The sum over all ranks of their own matrices, between vectors that are spread as the halos say.
    pub(crate) fn between(self, input: &Halo, output: &Halo) -> Result<Self> {
        let distributed = (input.ranks().size() > 1).then(|| Distributed::between(self.own.clone(), input, output));
        Ok(Self { distributed: distributed.transpose()?.map(Arc::new), ..self })
    }

    /// This rank's own entries, unsummed and with its ghosts, and without the terms on facets between ranks.
    pub(crate) fn own(&self) -> &DeviceCsr {
        &self.own
    }

    /// [`own`](Self::own) on the host, which is refused if that leaves terms out.
    pub(crate) fn to_csr(&self) -> Result<Cow<'_, Csr>> {
        if !self.across.is_empty() {
            return Err(OperatorError::AcrossRanks { what: "list of one rank's entries" }.into());
        }
        self.own.to_host()
    }
}

/// The matrix of the sum of one or more parts.
fn assemble(parts: &[&Fused]) -> Result<SparseMatrix> {
    let (device, num_rows, num_cols) = (&parts[0].device, parts[0].output_len(), parts[0].input_len());
    OperatorError::check_limit("matrix columns", num_cols, u32::MAX as usize)?;
    let values = matrix::values(parts)?.to_vec()?;
    let (element_rows, ends) = element_rows(parts, num_rows)?;
    let matrix = Csr::from_rows(&device.host_cpu(), [num_rows, num_cols], &|row, sums| {
        for &[part, elem, first] in &element_rows[ends[row]..ends[row + 1]] {
            let form = parts[part as usize].form();
            let height = form.unknowns_of(Role::Output);
            let columns = form.indices(Role::Input, elem as usize).enumerate();
            columns.for_each(|(n, column)| sums.add(column, values[first as usize + n * height]));
        }
    })?;
    Ok(DeviceCsr::new(device, matrix)?.into())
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

impl LinearOperator for DeviceCsr {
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
        self.own.device()
    }

    fn input_len(&self) -> usize {
        self.own.input_len()
    }

    fn output_len(&self) -> usize {
        self.own.output_len()
    }

    fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        let Some(distributed) = &self.distributed else {
            return self.own.multiply(input, output);
        };
        distributed.apply_adding(input, output, &|output| across::add(&self.across, input, output, &mut |_| Ok(())))
    }

    fn halo(&self) -> Option<&Halo> {
        self.distributed.as_ref()?.halo()
    }
}

impl fmt::Debug for SparseMatrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, cols) = (self.output_len(), self.input_len());
        write!(f, "SparseMatrix({rows} by {cols} on {})", self.device())
    }
}
