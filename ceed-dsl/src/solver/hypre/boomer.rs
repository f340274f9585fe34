//! BoomerAMG, hypre's classical algebraic multigrid.

use std::ffi::c_int;

use super::objects::Session;
use super::rows::Numbering;
use super::system::{Hypre, Solver, System};
use crate::{Dirichlet, Halo, RanksError, Result, SparseMatrix, memory};

// hypre's numbers for its methods.
pub(super) const HMIS_COARSENING: c_int = 10;
pub(super) const EXTENDED_INTERPOLATION: c_int = 6;
pub(super) const SYMMETRIC_L1_GAUSS_SEIDEL: c_int = 8;
const ROW_SUM_NORM: c_int = 4;
const GLOBAL_MATRIX_2: c_int = 2;
const W_CYCLE: c_int = 2;
const HOST_MEMORY: c_int = 0;

pub(super) const STRONG_THRESHOLD: f64 = 0.25;
/// The most in a row.
pub(super) const INTERPOLATION_ENTRIES: c_int = 4;

/// The most on the last level, which hypre eliminates anew at each visit.
const LAST_UNKNOWNS: c_int = 64;
/// Fewer nodes cannot show how a beam bends.
const LAST_UNKNOWNS_OF_SOLID: c_int = 200;

/// What the entries of a vector are. All ranks give the same kind.
pub(in crate::solver) enum Components<'a> {
    One,
    /// Each entry belongs to one of `count` components, which are coarsened apart.
    Several {
        count: usize,
        of_entries: &'a [u32],
    },
    /// The vector is a displacement, and all components of a node have one owner.
    Solid {
        dim: usize,
        /// The places of the entries, `[node][component]`.
        order: &'a [usize],
        /// The displacements of each rotation, in the order of the places.
        rotations: &'a [Vec<f64>],
    },
}

/// One cycle for a `matrix` to which the `conditions` have not been applied. Collective.
pub(in crate::solver) fn boomer_amg(
    matrix: &SparseMatrix,
    halo: &Halo,
    conditions: Option<&Dirichlet>,
    components: &Components<'_>,
) -> Result<Hypre> {
    let numbering = match components {
        Components::Solid { order, .. } => Numbering::new(halo, &|n| order[n])?,
        _ => Numbering::new(halo, &|place| place)?,
    };
    Hypre::new(matrix, conditions, &numbering, &|session, system| set_up(session, system, &numbering, components))
}

fn set_up(
    session: &mut Session<'_>,
    system: System,
    numbering: &Numbering,
    components: &Components<'_>,
) -> Result<Solver> {
    let (hypre, owned, mut vectors) = (session.hypre, &numbering.owned, Vec::new());
    if let Components::Solid { rotations, .. } = components {
        for rotation in *rotations {
            let vector = session.vector(numbering.range())?;
            // SAFETY: it has just been made.
            unsafe { session.write(vector, &memory::collect(owned.iter().map(|&place| rotation[place]))?) };
            vectors.push(vector.object);
        }
    }
    // SAFETY: the system and the vectors are older than the solver, and so outlive it.
    unsafe {
        let handle = session.own(hypre.BoomerAMGDestroy, &|new| (hypre.BoomerAMGCreate)(new))?;
        (hypre.BoomerAMGSetMaxIter)(handle, 1);
        (hypre.BoomerAMGSetTol)(handle, 0.0);
        (hypre.BoomerAMGSetCoarsenType)(handle, HMIS_COARSENING);
        (hypre.BoomerAMGSetStrongThreshold)(handle, STRONG_THRESHOLD);
        (hypre.BoomerAMGSetMaxCoarseSize)(handle, LAST_UNKNOWNS);
        (hypre.BoomerAMGSetInterpType)(handle, EXTENDED_INTERPOLATION);
        (hypre.BoomerAMGSetPMaxElmts)(handle, INTERPOLATION_ENTRIES);
        (hypre.BoomerAMGSetRelaxType)(handle, SYMMETRIC_L1_GAUSS_SEIDEL);
        match *components {
            Components::One => {}
            Components::Several { count, of_entries } => {
                // The solver frees this array.
                let functions = (hypre.allocate)(owned.len().max(1), size_of::<c_int>(), HOST_MEMORY).cast::<c_int>();
                if functions.is_null() {
                    return Err(RanksError::Hypre { cause: "it is out of memory".into() }.into());
                }
                for (row, &place) in owned.iter().enumerate() {
                    functions.add(row).write(of_entries[place] as c_int);
                }
                (hypre.BoomerAMGSetNumFunctions)(handle, count as c_int);
                (hypre.BoomerAMGSetDofFunc)(handle, functions);
            }
            Components::Solid { dim, .. } => {
                (hypre.BoomerAMGSetNumFunctions)(handle, dim as c_int);
                // With a V-cycle, the iterations of a beam grow with each level.
                (hypre.BoomerAMGSetCycleType)(handle, W_CYCLE);
                (hypre.BoomerAMGSetMaxCoarseSize)(handle, LAST_UNKNOWNS_OF_SOLID);
                (hypre.BoomerAMGSetNodal)(handle, ROW_SUM_NORM);
                (hypre.BoomerAMGSetNodalDiag)(handle, 1);
                (hypre.BoomerAMGSetInterpVecVariant)(handle, GLOBAL_MATRIX_2);
                (hypre.BoomerAMGSetInterpVecQMax)(handle, INTERPOLATION_ENTRIES);
                (hypre.BoomerAMGSetInterpVectors)(handle, vectors.len() as c_int, vectors.as_mut_ptr());
            }
        }
        (hypre.BoomerAMGSetup)(handle, system.matrix, system.rhs.object, system.x.object);
        Ok(Solver { handle, solve: hypre.BoomerAMGSolve, _vectors: vectors })
    }
}
