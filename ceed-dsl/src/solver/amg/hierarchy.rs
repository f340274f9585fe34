//! Makes the levels, from the finest down.

use super::aggregation::{self, Aggregates};
use super::classical::{self, Splitting};
use super::constraints::Elimination;
use super::cycle::{Cycle, DenseLevel, Level, Transfer};
use super::near_null::{self, NearNull};
use super::smoother::{Smoother, Weights};
use super::strength::Strength;
use super::unknowns::Unknowns;
use super::{Problem, dense};
use crate::backend::cpu::Cpu;
use crate::backend::sparse::{Csr, DeviceCsr};
use crate::solver::report::Stopwatch;
use crate::{Dirichlet, LinearOperator, Result, Vector};

/// A refresh keeps a level's coarsening unless more than this share of its rows no longer reach the next level.
pub(super) const MISFITS: f64 = 0.05;

/// Coarsening ends where it would keep more than this share of the nodes.
const STALLED: f64 = 0.9;

/// Single precision puts an error of 1e-7 on a vector, whose energy must stay far below the vector's own.
const SOFTEST_IN_SINGLE_PRECISION: f64 = 1e-11;
/// It puts as much on the entries, which can matter only to a vector that is softer than this.
const SOFT: f64 = 1e-6;

pub(super) struct Hierarchy {
    pub cycle: Cycle,
    elimination: Option<Elimination>,
    /// One for each level that has a transfer.
    coarsenings: Vec<Coarsening>,
}

/// What a refresh keeps of a level.
enum Coarsening {
    Classical(Splitting),
    Aggregation(Aggregates),
}

/// The errors that smoothing leaves on a level, and that the next one must therefore hold.
enum SmoothErrors {
    /// They are constant in each component, and this is the component of each unknown.
    Constants(Vec<u32>),
    NearNull(NearNull),
}

/// The way from a level to the next.
struct Coarsened {
    prolongation: Csr,
    errors: SmoothErrors,
    coarsening: Coarsening,
    /// Whether the coarsening is the previous one.
    is_kept: bool,
    /// The next level's nodes over this one's. Small aggregates may keep all their unknowns, and still be a step ahead.
    share: f64,
}

impl Hierarchy {
    /// It keeps the coarsenings of `previous`, as far down as they suit the matrix.
    pub fn new(problem: &Problem, mut previous: Option<&Self>) -> Result<Self> {
        let (device, len, conditions) =
            (problem.matrix.device(), problem.matrix.input_len(), problem.conditions.as_ref());
        let (cpu, mut watch) = (&device.host_cpu(), Stopwatch::start(device)?);
        let elimination =
            conditions.and_then(Dirichlet::ties).map(|ties| Elimination::new(device, len, ties)).transpose()?;
        let whole = problem.matrix.own().to_host()?;
        let mut errors = SmoothErrors::finest(cpu, problem, &whole, elimination.as_ref())?;
        let (mut matrix, mut downloaded) = match &elimination {
            Some(elimination) => (elimination.reduce(problem.matrix.own())?, None),
            None => (problem.matrix.own().clone(), Some(whole)),
        };
        let (mut cycle, mut coarsenings) = (Cycle { levels: Vec::new(), dense: None }, Vec::new());
        let (mut scales, mut softest) = (None, 1.0);
        loop {
            let on_host = match downloaded.take() {
                Some(whole) => whole,
                None => matrix.to_host()?,
            };
            let unknowns = match scales {
                None => Unknowns::finest(cpu, &on_host, conditions.map_or(&[], |it| it.indices().places()))?,
                Some(scales) => Unknowns::new(on_host.diagonal(cpu)?, scales)?,
            };
            let (depth, num_free) = (cycle.levels.len(), unknowns.num_free());
            if num_free <= dense::MAX_UNKNOWNS {
                let inverse = dense::invert(cpu, &on_host, &unknowns)?;
                softest = inverse.softest;
                cycle.dense =
                    Some(DenseLevel { inverse: DeviceCsr::new(device, inverse.matrix)?, setup: watch.elapsed()? });
                break;
            }
            let weights = Weights::new(&matrix, &on_host, &unknowns)?;
            let kept =
                previous.and_then(|it| it.coarsenings.get(depth).zip(it.cycle.levels.get(depth)?.transfer.as_ref()));
            let Coarsened { prolongation, errors: coarse_errors, coarsening, is_kept, share } =
                errors.coarsen(cpu, (&on_host, &unknowns, &weights), kept)?;
            drop(on_host);
            let smoother = Smoother::new(matrix.clone(), weights, errors.smoothing())?;
            if prolongation.num_cols == 0 || share > STALLED {
                cycle.levels.push(Level::new(smoother, None, watch.elapsed()?)?);
                break;
            }
            scales = Some(unknowns.coarser_scales(cpu, &prolongation)?);
            let prolongation = DeviceCsr::new(device, prolongation)?;
            let restriction = prolongation.transpose()?;
            let coarse = restriction.product(&matrix.product(&prolongation)?)?;
            matrix = coarse;
            let transfer = Transfer { name: errors.method(), prolongation, restriction };
            cycle.levels.push(Level::new(smoother, Some(transfer), watch.elapsed()?)?);
            coarsenings.push(coarsening);
            (errors, previous, watch) = (coarse_errors, previous.filter(|_| is_kept), Stopwatch::start(device)?);
        }
        cycle.repeat_small_levels()?;
        if problem.cycles_twice {
            cycle.repeat_all()?;
        }
        if softest >= SOFTEST_IN_SINGLE_PRECISION {
            cycle.round_to_single_precision(softest < SOFT)?;
        }
        Ok(Self { cycle, elimination, coarsenings })
    }

    pub fn apply(&self, rhs: &Vector, x: &mut Vector) -> Result<()> {
        match &self.elimination {
            Some(elimination) => elimination.around(&|rhs, x| self.cycle.apply(0, rhs, x), rhs, x),
            None => self.cycle.apply(0, rhs, x),
        }
    }
}

impl SmoothErrors {
    /// `matrix` is the problem's own.
    fn finest(cpu: &Cpu, problem: &Problem, matrix: &Csr, elimination: Option<&Elimination>) -> Result<Self> {
        let (layout, len) = (&problem.nodes, matrix.num_rows());
        let components = near_null::components(layout, len)?;
        let displacements = near_null::displacements(cpu, matrix, layout)?;
        // Along a slanted slip wall no one component is constant.
        let mixes_components = elimination.map_or(Ok(false), |elimination| elimination.mixes(&components))?;
        if displacements.is_empty() && problem.near_null.is_empty() && !mixes_components {
            return Ok(Self::Constants(components));
        }
        NearNull::new(layout, len, &displacements, &problem.near_null).map(Self::NearNull)
    }

    fn method(&self) -> &'static str {
        match self {
            Self::Constants(_) => "classical coarsening",
            Self::NearNull(_) => "smoothed aggregation",
        }
    }

    /// The degree of the smoother.
    fn smoothing(&self) -> usize {
        match self {
            Self::Constants(_) => 2,
            Self::NearNull(_) => 3,
        }
    }

    fn coarsen(
        &self,
        cpu: &Cpu,
        level @ (matrix, unknowns, _): (&Csr, &Unknowns, &Weights),
        previous: Option<(&Coarsening, &Transfer)>,
    ) -> Result<Coarsened> {
        match self {
            Self::Constants(components) => {
                let strength = Strength::new(cpu, matrix, &unknowns.is_free, components)?;
                let kept = match previous {
                    Some((Coarsening::Classical(splitting), transfer)) => {
                        let again = splitting.interpolate_again(cpu, &strength, &*transfer.prolongation.to_host()?)?;
                        again.map(|prolongation| (prolongation, splitting.clone()))
                    }
                    _ => None,
                };
                let is_kept = kept.is_some();
                let (prolongation, splitting) = kept.map_or_else(|| classical::coarsen(cpu, &strength), Ok)?;
                let errors = Self::Constants(splitting.select(components)?);
                let share = prolongation.num_cols as f64 / unknowns.num_free() as f64;
                Ok(Coarsened { prolongation, errors, coarsening: Coarsening::Classical(splitting), is_kept, share })
            }
            Self::NearNull(near_null) => {
                let previous = match previous {
                    Some((Coarsening::Aggregation(aggregates), _)) => Some(aggregates),
                    _ => None,
                };
                let num_nodes = near_null.fields.len();
                let aggregation::Coarsened { prolongation, near_null, aggregates, is_kept } =
                    aggregation::coarsen(cpu, level, near_null, previous)?;
                let share = near_null.fields.len() as f64 / num_nodes as f64;
                let (errors, coarsening) = (Self::NearNull(near_null), Coarsening::Aggregation(aggregates));
                Ok(Coarsened { prolongation, errors, coarsening, is_kept, share })
            }
        }
    }
}
