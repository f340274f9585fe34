//! An operator's matrix, in coordinate form.

use ceed_dsl_codegen::signature::Role;

use crate::error::OperatorError;
use crate::form::Assembly;
use crate::operator::fused::Fused;
use crate::operator::{Composite, Operator};
use crate::{Result, Vector, memory};

/// What PETSc and hypre count in their default builds.
pub(super) const MAX_ENTRIES: usize = i32::MAX as usize;

/// Where the entries of an assembled matrix lie. Entries at the same place are to be summed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MatrixPattern {
    shape: (usize, usize),
    rows: Vec<usize>,
    cols: Vec<usize>,
}

impl MatrixPattern {
    /// The number of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        self.shape
    }

    /// The row of each entry.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// The column of each entry.
    pub fn cols(&self) -> &[usize] {
        &self.cols
    }

    /// The matrix with these `values`, as `faer` holds it.
    #[cfg(feature = "faer")]
    pub fn to_faer(&self, values: &Vector) -> Result<faer::sparse::SparseColMat<usize, f64>> {
        let (len, expected) = (values.len(), self.rows.len());
        if len != expected {
            return Err(OperatorError::VectorLength { what: "the matrix's values".into(), len, expected }.into());
        }
        let places = self.rows.iter().zip(&self.cols);
        let entry = |((&row, &col), value)| faer::sparse::Triplet::new(row, col, value);
        let triplets = memory::collect(places.zip(values.to_vec()?).map(entry))?;
        // The places are within the shape, which leaves only memory to run out.
        faer::sparse::SparseColMat::try_new_from_triplets(self.shape.0, self.shape.1, &triplets)
            .map_err(|_| crate::DeviceError::out_of_memory::<f64>(crate::DeviceKind::Cpu, len).into())
    }
}

impl<B> Operator<B> {
    /// The places of the matrix's entries: one for each pair of unknowns in each element.
    ///
    /// They depend on the restrictions alone. At most 2³¹ − 1 entries are assembled.
    pub fn matrix_pattern(&self) -> Result<MatrixPattern> {
        pattern(&[self.linear()?])
    }

    /// The matrix's entries, in the order of [`matrix_pattern`](Self::matrix_pattern).
    pub fn matrix_values(&self) -> Result<Vector> {
        values(&[self.linear()?])
    }
}

impl Composite {
    /// The parts' [patterns](Operator::matrix_pattern), one after another.
    pub fn matrix_pattern(&self) -> Result<MatrixPattern> {
        pattern(&self.linear_parts()?)
    }

    /// The parts' [values](Operator::matrix_values), one after another.
    pub fn matrix_values(&self) -> Result<Vector> {
        values(&self.linear_parts()?)
    }
}

/// The pattern of the sum of one or more parts.
fn pattern(parts: &[&Fused]) -> Result<MatrixPattern> {
    let len = count_entries(parts)?.iter().sum();
    let (mut rows, mut cols) = (memory::zeroed(len)?, memory::zeroed(len)?);
    let mut places = rows.iter_mut().zip(&mut cols);
    for form in parts.iter().map(|part| part.form()) {
        for elem in 0..form.num_elem {
            let element_rows: Vec<_> = form.indices(Role::Output, elem).collect();
            for index in form.indices(Role::Input, elem) {
                for (&element_row, (row, col)) in element_rows.iter().zip(&mut places) {
                    (*row, *col) = (element_row, index);
                }
            }
        }
    }
    Ok(MatrixPattern { shape: (parts[0].output_len(), parts[0].input_len()), rows, cols })
}

/// The values of the sum of one or more parts.
fn values(parts: &[&Fused]) -> Result<Vector> {
    let counts = count_entries(parts)?;
    let mut values = Vector::zeros(&parts[0].device, counts.iter().sum())?;
    let mut start = 0;
    for (part, count) in parts.iter().zip(counts) {
        by_columns(part, Assembly::Matrix)?.assemble(&mut values, start)?;
        start += count;
    }
    Ok(values)
}

/// The assembly that applies each element to one unit vector after another.
pub(super) fn by_columns(fused: &Fused, assembly: Assembly) -> Result<Fused> {
    fused.derive("columns", fused.form().active_fields()?, assembly, fused.outputs_only())
}

fn count_entries(parts: &[&Fused]) -> Result<Vec<usize>, OperatorError> {
    let count = |part: &&Fused| {
        let form = part.form();
        form.active_fields()?;
        Ok((form.unknowns_of(Role::Input) * form.unknowns_of(Role::Output)).saturating_mul(form.num_elem))
    };
    let counts = parts.iter().map(count).collect::<Result<Vec<_>, _>>()?;
    OperatorError::check_limit("matrix entries", counts.iter().copied().fold(0, usize::saturating_add), MAX_ENTRIES)?;
    Ok(counts)
}
