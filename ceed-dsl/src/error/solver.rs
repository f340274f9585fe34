//! Failures of solvers.

/// Why a solve was refused or did not succeed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SolverError {
    /// The parts of a system do not fit together.
    #[error("{part} has length {found}, and the operator takes vectors of length {expected}")]
    #[non_exhaustive]
    LengthMismatch {
        /// Such as the right-hand side.
        part: &'static str,
        /// The operator's input length.
        expected: usize,
        /// The part's length.
        found: usize,
    },
    /// The parts of a system lie on different devices.
    #[error("{part} is on {found}, and the operator is on another device, {expected}")]
    #[non_exhaustive]
    DeviceMismatch {
        /// Such as the right-hand side.
        part: &'static str,
        /// The operator's device.
        expected: String,
        /// The part's device.
        found: String,
    },
    /// Dirichlet conditions need one value for each index.
    #[error("the Dirichlet conditions have {indices} indices and {values} values")]
    #[non_exhaustive]
    ValueCount {
        /// The number of indices.
        indices: usize,
        /// The number of values.
        values: usize,
    },
    /// Two sets of Dirichlet conditions are not for the same vectors.
    #[error("Dirichlet conditions for {first} cannot be joined with conditions for {second}")]
    #[non_exhaustive]
    ConditionsMismatch {
        /// The length and the device of the first set's vectors.
        first: String,
        /// Those of the second set's.
        second: String,
    },
    /// An operator, a space or conditions that [`AuxiliarySpace`](crate::AuxiliarySpace) or
    /// [`Potentials`](crate::Potentials) cannot serve.
    #[error("the problem has no auxiliary spaces: {cause}")]
    #[non_exhaustive]
    Auxiliary {
        /// What stood in the way.
        cause: String,
    },
    /// More eigenvalues were asked for than there are.
    #[error("{count} eigenvalues were asked for, but the conditions and what is left out leave only {max}")]
    #[non_exhaustive]
    EigenvalueCount {
        /// How many were asked for.
        count: usize,
        /// The dimension of the space that is left.
        max: usize,
    },
    /// A tolerance that is negative, infinite or NaN.
    #[error("the tolerance must be finite and not negative, and is {tolerance}")]
    #[non_exhaustive]
    Tolerance {
        /// What was given.
        tolerance: f64,
    },
    /// A limit for multigrid's stretched cells that is negative or NaN.
    #[error("the limit of the cells' aspect ratio must be zero or more, and is {limit}")]
    #[non_exhaustive]
    AspectLimit {
        /// What was given.
        limit: f64,
    },
    /// The iterations ran out, or stopped lowering the residual.
    #[error(
        "no convergence in {iterations} iterations: the relative residual is {residual:.2e}, and the tolerance {tolerance:e}{}",
        after_semicolon(hint)
    )]
    #[non_exhaustive]
    NotConverged {
        /// How many were done.
        iterations: usize,
        /// The true relative residual after them.
        residual: f64,
        /// The one that was asked for.
        tolerance: f64,
        /// The likely cause and its remedy, if the solver found one.
        hint: Option<String>,
    },
    /// Conjugate gradients met a vector `v` with `v · A v ≤ 0`.
    #[error(
        "{part} is not positive definite: v · A v is {product:.2e} after {iterations} iterations{}",
        after_semicolon(hint)
    )]
    #[non_exhaustive]
    Breakdown {
        /// The operator or the preconditioner.
        part: &'static str,
        /// `v · A v`
        product: f64,
        /// How many were done.
        iterations: usize,
        /// The likely cause and its remedy, if the solver found one.
        hint: Option<String>,
    },
    /// A matrix is singular, or too large to factorise.
    #[error("the matrix has no LU factorisation, so it is singular or too large: {cause}")]
    #[non_exhaustive]
    Lu {
        /// What stood in the way.
        cause: String,
    },
    /// Multigrid's last level could not be factorised.
    #[error("the coarse matrix has no Cholesky factorisation: {cause}")]
    #[non_exhaustive]
    Cholesky {
        /// What stood in the way.
        cause: String,
    },
    /// A preconditioner was refreshed with an operator that is unlike the one that it was made for.
    #[error("the preconditioner cannot be refreshed with this operator, since {cause}; make a new one")]
    #[non_exhaustive]
    OtherStructure {
        /// What differs.
        cause: String,
    },
    /// The blocks of a [`BlockPreconditioner`](crate::BlockPreconditioner) do not fit its system.
    #[error("the block preconditioner cannot be made: {cause}")]
    #[non_exhaustive]
    Blocks {
        /// What is wrong, with the blocks counted from 0.
        cause: String,
    },
    /// The vectors of a [`NullSpace`](crate::NullSpace) are none, or not this system's.
    #[error("the null space is wrong: {cause}")]
    #[non_exhaustive]
    NullSpace {
        /// What is wrong, with the vectors counted from 0.
        cause: String,
    },
    /// A singular system has no solution. The vector holds the solution for the rest of the load.
    #[error(
        "the system has no solution: {share:.1e} of its load lies outside the operator's range, as with a net source, \
         force or inflow; if that is an error of discretisation, use `NullSpace::removed_from_load`"
    )]
    #[non_exhaustive]
    Unbalanced {
        /// The norm of that part, over that of the load.
        share: f64,
    },
    /// Newton's method did not reach its tolerance.
    #[error("Newton's method failed after {} steps, at a residual of {:.2e}: {cause}", history.step_lengths.len(), history.residuals.last().unwrap_or(&f64::NAN))]
    #[non_exhaustive]
    Newton {
        /// What stopped it.
        cause: String,
        /// How it went until then.
        history: NewtonHistory,
    },
    /// NaN or an infinity turned up.
    #[error("{part} holds NaN or an infinity after {iterations} iterations{}", after_semicolon(hint))]
    #[non_exhaustive]
    NotFinite {
        /// Where it was first seen.
        part: &'static str,
        /// How many were done.
        iterations: usize,
        /// The likely cause and its remedy, if the solver found one.
        hint: Option<String>,
    },
    /// GMRES was told to work in complex arithmetic on a system that is only real.
    #[error("the system is not linear over the complex numbers: {cause}; solve it without `complex()`")]
    #[non_exhaustive]
    NotComplex {
        /// How that shows.
        cause: &'static str,
    },
    /// A solver of the application's own did not succeed. From a
    /// [step solver](crate::Newton::step_solver), this lets Newton's method try a shorter step.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
}

fn after_semicolon(hint: &Option<String>) -> String {
    hint.as_ref().map_or(String::new(), |hint| format!("; {hint}"))
}

/// How a Newton solve went.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct NewtonHistory {
    /// `‖F(u)‖` over the free unknowns, at the start and after each step. If the Dirichlet values make
    /// it NaN at the start, the first entry is what the Jacobian predicts for it.
    pub residuals: Vec<f64>,
    /// The share of each Newton step that was taken. One below 1 starts from the best iterate so far.
    pub step_lengths: Vec<f64>,
    /// The linear solver's iterations in each step.
    pub linear_iterations: Vec<usize>,
}
