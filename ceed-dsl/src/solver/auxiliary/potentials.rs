//! The problem among the fields that have a potential, `D φ`.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::rules::{Chosen, Rules};
use super::spaces::{DeRhamSpace, Prolongation, fixed};
use super::{Inverse, cycle, fixed_unknowns};
use crate::backend::gpu::lock;
use crate::operator::CellUnknowns;
use crate::solver::checks::check_part;
use crate::solver::free_dofs::FreeDofs;
use crate::solver::report::Stopwatch;
use crate::{Cg, Composite, Dirichlet, Family, LinearOperator, Multigrid, Report, Result, SolverError, Vector};

/// `D (Dᵀ A D)⁻¹ Dᵀ`, with one cycle for the inverse.
pub(super) struct PotentialSolver {
    /// That of the fields, and that of their potentials.
    spaces: [CellUnknowns; 2],
    /// Those of the fields, and those of their potentials.
    conditions: [Dirichlet; 2],
    derivative: Prolongation,
    rules: Rules,
    is_lowered: bool,
    pub inverse: Inverse,
    /// A load and a potential.
    work: Mutex<[Vector; 2]>,
    setup: Duration,
}

impl PotentialSolver {
    /// None if the operator has no mass term. Collective.
    pub fn new(operator: &Composite, space: &dyn DeRhamSpace, conditions: &Dirichlet) -> Result<Option<Self>> {
        let (device, watch) = (operator.device(), Stopwatch::start(operator.device())?);
        if !operator.has_mass_term(&space.unknowns())? {
            return Ok(None);
        }
        let (potentials, (derivative, below)) = if space.unknowns().degree == 1 {
            let (potentials, matrix) = space.potentials_by_matrix(device)?;
            (potentials, Prolongation::assembled(&matrix, conditions, device)?)
        } else {
            let (potentials, transfer) = space.potentials(device)?;
            (potentials, Prolongation::matrix_free(transfer, conditions)?)
        };
        let (spaces, rules) = ([space.unknowns(), potentials.unknowns()], Rules::new(operator)?);
        let Chosen { operator, is_lowered, .. } = significant_mass(&rules, &spaces, &below)?;
        let inverse: Inverse = match spaces[1].family {
            Family::Lagrange => Box::new(Multigrid::new(operator, &below)?),
            // The potentials of these potentials have no curl, and need no solver.
            _ => cycle::cycle(&operator, &*potentials, &below)?,
        };
        let (conditions, work) = ([conditions.clone(), below], derivative.work_vectors()?.into());
        Ok(Some(Self { spaces, conditions, derivative, rules, is_lowered, inverse, work, setup: watch.elapsed()? }))
    }

    /// `x += D φ`, where `solve` finds `φ` for the load `Dᵀ rhs`.
    fn add_with(&self, rhs: &Vector, x: &mut Vector, solve: &dyn Fn(&Vector, &mut Vector) -> Result<()>) -> Result<()> {
        let [load, potential] = &mut *lock(&self.work);
        self.derivative.restrict(rhs, load)?;
        solve(load, potential)?;
        self.derivative.prolong_add(potential, x)
    }

    pub fn add(&self, rhs: &Vector, x: &mut Vector) -> Result<()> {
        self.add_with(rhs, x, &|load, potential| self.inverse.apply(load, potential))
    }

    /// Takes the numbers of an operator with the same terms. Collective.
    pub fn refresh(&mut self, operator: &Composite) -> Result<()> {
        let (watch, below) = (Stopwatch::start(operator.device())?, &self.conditions[1]);
        self.rules.follow(operator)?;
        let Chosen { operator, is_lowered, .. } = significant_mass(&self.rules, &self.spaces, below)?;
        match self.spaces[1].family {
            // A `Multigrid` keeps to one rule.
            Family::Lagrange if is_lowered != self.is_lowered => {
                self.inverse = Box::new(Multigrid::new(operator, below)?)
            }
            _ => self.inverse.refresh(&operator)?,
        }
        (self.is_lowered, self.setup) = (is_lowered, watch.elapsed()?);
        Ok(())
    }

    /// `fields` is an operator on the fields' vectors.
    pub fn report(&self, fields: &dyn LinearOperator) -> Result<Report> {
        let own = Report::of_apply("potentials".to_owned(), fields, self.setup, &|rhs, x| self.add(rhs, x))?;
        Ok(own.with_part(self.inverse.report()?))
    }
}

/// `Dᵀ A D`, without the cells whose mass is lost in the rounding of the other terms. There its inverse would only
/// amplify that rounding. Collective.
fn significant_mass(rules: &Rules, spaces: &[CellUnknowns; 2], conditions: &Dirichlet) -> Result<Chosen> {
    /// As shares of the operator's diagonal: a mass that is lost, and one that is worth a closer look.
    const LOST: f64 = 1e-16;
    const SUSPECT: f64 = 1e-12;
    let (operator, halo) = (&rules.given, &spaces[0].halo);
    let mut chosen = rules.choose(&|it| it.on_potentials(spaces, None), conditions)?;
    let mut weights = chosen.take_diagonal()?;
    weights.reciprocal()?;
    let response = operator.applied_to(&Vector::noise(operator.device(), operator.input_len(), -0.5)?)?;
    let [weight, size] = halo.ranks().max([weights.max()?, response.max()?.max(-response.min()?)])?;
    if SUSPECT * size * weight < 1.0 {
        return Ok(chosen);
    }
    drop(chosen);
    let mut floors = operator.diagonal()?;
    floors.scale(LOST)?;
    halo.update_ghosts(&mut floors)?;
    let floors = floors.to_vec()?;
    rules.choose(&|it| it.on_potentials(spaces, Some(&floors)), conditions)
}

fn no_mass() -> SolverError {
    SolverError::Auxiliary { cause: "the operator has no mass term, which reads and writes values".to_owned() }
}

/// The fields of a space that have a potential: the gradients in a Nédélec space, and the curls in a Raviart-Thomas
/// space. [`Lobpcg`](crate::Lobpcg::without_potentials) leaves them out.
///
/// The potentials vanish where the conditions fix the fields. So a domain with holes, with several walls or with periodic
/// sides can have a few more fields whose curl, or divergence, is zero.
pub struct Potentials {
    solver: PotentialSolver,
    /// `Dᵀ M D`, on the rule of the mass.
    operator: Arc<dyn LinearOperator + Send + Sync>,
}

impl Potentials {
    pub(crate) fn of(mass: &Composite, space: &dyn DeRhamSpace, conditions: Option<&Dirichlet>) -> Result<Self> {
        check_no_constraints(conditions)?;
        let solver = PotentialSolver::new(mass, space, &fixed_unknowns(mass, conditions)?)?.ok_or_else(no_mass)?;
        let exact = mass.on_potentials(&solver.spaces, None)?;
        let operator: Arc<dyn LinearOperator + Send + Sync> = match solver.spaces[1].degree {
            1 => Arc::new(exact.assemble()?),
            _ => Arc::new(exact),
        };
        Ok(Self { solver, operator })
    }

    /// Takes nearly all of the part that has a potential from `x`, given `M x`. Collective.
    pub(in crate::solver) fn remove_most(&self, weighted: &Vector, x: &mut Vector) -> Result<()> {
        const TOLERANCE: f64 = 1e-4;
        /// Of `M x`, this share is rounding, which a singular operator could not balance.
        const ROUNDING: f64 = 1e-14;
        let floor = ROUNDING * FreeDofs::new(&self.operator, None).norm(weighted)?;
        let cg = Cg::new(&self.operator).dirichlet(&self.solver.conditions[1]).preconditioner(&self.solver.inverse);
        let cg = cg.tolerance(TOLERANCE).absolute_tolerance(floor);
        self.solver.add_with(weighted, x, &|load, potential| {
            potential.fill(0.0)?;
            cg.solve(load, potential)?;
            potential.scale(-1.0)
        })
    }

    /// Fails unless they were made for the vectors of `operator` and for these conditions. Collective.
    pub(in crate::solver) fn check(&self, operator: &dyn LinearOperator, conditions: Option<&Dirichlet>) -> Result<()> {
        let fields = self.solver.derivative.forward();
        check_part(operator, "the space of the potentials' fields", fields.device(), fields.output_len())?;
        check_no_constraints(conditions)?;
        let differ = !conditions.into_iter().flat_map(fixed).eq(fixed(&self.solver.conditions[0]));
        if FreeDofs::new(operator, None).sum([f64::from(differ)])? == [0.0] {
            return Ok(());
        }
        let cause = "the potentials were made for other Dirichlet conditions than the solver has".to_owned();
        Err(SolverError::Auxiliary { cause }.into())
    }
}

fn check_no_constraints(conditions: Option<&Dirichlet>) -> Result<(), SolverError> {
    match conditions.and_then(Dirichlet::ties) {
        Some(_) => Err(SolverError::Auxiliary { cause: "potentials cannot keep to linear constraints".to_owned() }),
        None => Ok(()),
    }
}

impl fmt::Debug for Potentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Potentials").field("len", &self.operator.input_len()).finish_non_exhaustive()
    }
}
