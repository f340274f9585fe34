//! AMS, hypre's auxiliary-space solver for elements of the lowest order.

use std::ffi::c_int;

use super::boomer::{
    EXTENDED_INTERPOLATION, HMIS_COARSENING, INTERPOLATION_ENTRIES, STRONG_THRESHOLD, SYMMETRIC_L1_GAUSS_SEIDEL,
};
use super::library::Handle;
use super::rows::Numbering;
use super::system::{Hypre, Solver};
use crate::backend::sparse::Csr;
use crate::{Dirichlet, Halo, LinearOperator, Result, SparseMatrix};

/// Among the smoothers of the edges, the number of symmetric l1 Gauss-Seidel.
const EDGE_SMOOTHER: c_int = 2;
/// Smooths, corrects by all components of the vectors at once, and smooths again.
const CYCLE: c_int = 1;

/// One cycle for a `matrix` on edges or faces, to which the `conditions` have not been applied. Collective.
///
/// The `interpolation` takes vectors at the `vertices`, with `dim` interleaved components. It has whole rows, and none for
/// fixed unknowns. The cycle leaves the fields that have a potential to the caller. hypre's ADS cannot, and is otherwise
/// the same, so this serves H(div) too.
pub(in crate::solver) fn ams(
    matrix: &SparseMatrix,
    conditions: &Dirichlet,
    interpolation: &Csr,
    [fields, vertices]: [&Halo; 2],
    dim: usize,
) -> Result<Hypre> {
    let (rows, columns) = (Numbering::new(fields, &|place| place)?, Numbering::new(vertices, &|place| place)?);
    let (cpu, shape) = (matrix.device().host_cpu(), [rows.owned.len(), columns.total()]);
    let owned = fields.ranks().agree(Csr::from_rows(&cpu, shape, &|row, new| {
        interpolation.entries(rows.owned[row]).for_each(|(place, value)| new.push(columns.numbers[place], value));
    }))?;
    Hypre::new(matrix, Some(conditions), &rows, &|session, system| {
        let (hypre, none) = (session.hypre, Handle::default());
        let interpolation = session.matrix(&owned, rows.range(), columns.range())?;
        // SAFETY: the system and the interpolation are older than the solver, and so outlive it.
        unsafe {
            let handle = session.own(hypre.AMSDestroy, &|new| (hypre.AMSCreate)(new))?;
            (hypre.AMSSetMaxIter)(handle, 1);
            (hypre.AMSSetTol)(handle, 0.0);
            (hypre.AMSSetPrintLevel)(handle, 0);
            (hypre.AMSSetDimension)(handle, dim as c_int);
            (hypre.AMSSetCycleType)(handle, CYCLE);
            (hypre.AMSSetInterpolations)(handle, interpolation, none, none, none);
            // With no problem for the potentials, it needs no gradient.
            (hypre.AMSSetBetaPoissonMatrix)(handle, none);
            (hypre.AMSSetSmoothingOptions)(handle, EDGE_SMOOTHER, 1, 1.0, 1.0);
            (hypre.AMSSetAlphaAMGOptions)(
                handle,
                HMIS_COARSENING,
                0,
                SYMMETRIC_L1_GAUSS_SEIDEL,
                STRONG_THRESHOLD,
                EXTENDED_INTERPOLATION,
                INTERPOLATION_ENTRIES,
            );
            (hypre.AMSSetup)(handle, system.matrix, system.rhs.object, system.x.object);
            Ok(Solver { handle, solve: hypre.AMSSolve, _vectors: Vec::new() })
        }
    })
}
