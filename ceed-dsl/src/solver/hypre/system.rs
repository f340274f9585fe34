//! A matrix with its conditions in hypre, and one cycle of a solver for it.

use std::sync::Mutex;

use super::library::{Handle, Solve};
use super::objects::{Objects, ParVector, Session};
use super::rows::Numbering;
use crate::backend::gpu::lock;
use crate::backend::sparse::Csr;
use crate::solver::checks::finite;
use crate::solver::free_dofs::FreeDofs;
use crate::{Dirichlet, LinearOperator, Result, SolverError, SparseMatrix, Vector, memory};

/// The diagonal grows by this share. That is well above the rounding errors of the coarse levels, so those of a singular
/// matrix can be inverted, and below the smallest eigenvalue of a slender beam.
const SHIFT: f64 = 1e-11;
/// A diagonal entry that is negative by less than this share of the largest is a zero that rounding has spoilt.
const ROUNDING: f64 = 1e-10;

/// A fixed symmetric matrix that is near the inverse of a positive definite or semi-definite one.
pub(in crate::solver) struct Hypre {
    /// The place of each of this rank's rows in its vectors.
    places: Vec<usize>,
    /// The rows with no equation: they are fixed, dependent or empty.
    left_out: Vec<usize>,
    /// Those of this rank's rows.
    pub num_entries: usize,
    state: Mutex<State>,
}

struct State {
    objects: Objects,
    system: System,
    solver: Solver,
    /// A vector on the host, and its entries for this rank's rows.
    local: Vec<f64>,
    owned: Vec<f64>,
}

// SAFETY: hypre's objects belong to no thread, and are used only in a session.
unsafe impl Send for State {}

#[derive(Clone, Copy)]
pub(super) struct System {
    pub matrix: Handle,
    pub rhs: ParVector,
    pub x: ParVector,
    /// `E`, which gives all unknowns from those that constraints leave independent. The matrix is then `Eᵀ A E`.
    expansion: Option<Handle>,
}

pub(super) struct Solver {
    pub handle: Handle,
    pub solve: Solve,
    /// An array to which the solver keeps a pointer.
    pub _vectors: Vec<Handle>,
}

impl Hypre {
    /// For a `matrix` to which the `conditions` have not been applied. Collective.
    pub(super) fn new(
        matrix: &SparseMatrix,
        conditions: Option<&Dirichlet>,
        numbering: &Numbering,
        set_up: &dyn Fn(&mut Session<'_>, System) -> Result<Solver>,
    ) -> Result<Self> {
        let (ranks, range, cpu) = (&numbering.ranks, numbering.range(), matrix.device().host_cpu());
        let (mut objects, free) = (Objects::new(ranks)?, FreeDofs::new(matrix, conditions));
        let (diagonal, largest) = free_diagonal(matrix, free, numbering)?;
        let mut rows = numbering.rows_of(&cpu, matrix, &diagonal)?;
        let expansion = free.ties().map(|ties| numbering.expansion(&cpu, ties)).transpose()?;
        if let Some(expansion) = &expansion {
            // (Aᵀ E)ᵀ E
            rows = numbering.transposed_product(
                &cpu,
                &numbering.transposed_product(&cpu, &rows, expansion)?,
                expansion,
            )?;
        }
        let has_equation = |row| rows.entries(row).any(|(column, value)| column == range.start + row && value > 0.0);
        let left_out = memory::collect((0..range.len()).filter(|&row| !has_equation(row)))?;
        // hypre divides by each diagonal entry.
        let rows = ranks.agree(Csr::from_rows(&cpu, [range.len(), numbering.total()], &|row, new| {
            if !has_equation(row) {
                return new.push(range.start + row, largest);
            }
            for (column, value) in rows.entries(row) {
                new.push(column, if column == range.start + row { (1.0 + SHIFT) * value } else { value });
            }
        }))?;

        let mut made = None;
        ranks.agree(objects.session(&mut |session| {
            let mut upload = |rows| session.matrix(rows, range.clone(), range.clone());
            let (matrix, expansion) = (upload(&rows)?, expansion.as_ref().map(upload).transpose()?);
            let system =
                System { matrix, expansion, rhs: session.vector(range.clone())?, x: session.vector(range.clone())? };
            made = Some((system, set_up(session, system)?));
            Ok(())
        }))?;
        let (system, solver) = made.expect("the session has run");
        let (local, owned) = (memory::zeroed(matrix.input_len())?, memory::zeroed(range.len())?);
        let state = Mutex::new(State { objects, system, solver, local, owned });
        Ok(Self { places: memory::copied(&numbering.owned)?, left_out, num_entries: rows.values.len(), state })
    }

    /// It ignores the fixed unknowns and the ghosts of `input`. The result is zero there, and keeps to the constraints.
    /// Collective.
    pub fn apply(&self, input: &Vector, output: &mut Vector) -> Result<()> {
        let State { objects, system, solver, local, owned } = &mut *lock(&self.state);
        let System { matrix, rhs, x, expansion } = *system;
        input.copy_to_slice(local)?;
        owned.iter_mut().zip(&self.places).for_each(|(entry, &place)| *entry = local[place]);
        let leave_out = |owned: &mut [f64]| self.left_out.iter().for_each(|&row| owned[row] = 0.0);
        // SAFETY: all were made among these objects, with the same rows.
        objects.session(&mut |session| unsafe {
            if let Some(expansion) = expansion {
                session.write(x, owned);
                (session.hypre.ParCSRMatrixMatvecT)(1.0, expansion, x.object, 0.0, rhs.object);
                session.read(rhs, owned);
            }
            leave_out(owned);
            session.write(rhs, owned);
            (session.hypre.ParVectorSetConstantValues)(x.object, 0.0);
            (solver.solve)(solver.handle, matrix, rhs.object, x.object);
            session.read(x, owned);
            leave_out(owned);
            if let Some(expansion) = expansion {
                session.write(x, owned);
                (session.hypre.ParCSRMatrixMatvec)(1.0, expansion, x.object, 0.0, rhs.object);
                session.read(rhs, owned);
            }
            Ok(())
        })?;
        local.fill(0.0);
        owned.iter().zip(&self.places).for_each(|(&entry, &place)| local[place] = entry);
        output.copy_from_slice(local)
    }
}

/// The diagonal, which is zero at the unknowns that are fixed or have no equation, and a positive bound of it. Collective.
fn free_diagonal(matrix: &SparseMatrix, free: FreeDofs<'_>, numbering: &Numbering) -> Result<(Vector, f64)> {
    let mut diagonal = matrix.diagonal()?;
    free.clear_fixed(&mut diagonal)?;
    finite("the operator's diagonal", free.norm(&diagonal)?, 0)?;
    let [most_negative, largest] = numbering.ranks.max([-diagonal.min()?, diagonal.max()?.max(0.0)])?;
    if most_negative > ROUNDING * largest {
        let hint = Some("that is an entry of its diagonal".to_owned());
        return Err(
            SolverError::Breakdown { part: "the operator", product: -most_negative, iterations: 0, hint }.into()
        );
    }
    let mut entries = diagonal.to_vec()?;
    entries.iter_mut().for_each(|entry| *entry = entry.max(0.0));
    diagonal.copy_from_slice(&entries)?;
    Ok((diagonal, if largest.is_normal() { largest } else { 1.0 }))
}
