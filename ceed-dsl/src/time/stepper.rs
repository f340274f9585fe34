//! What the user holds: the settings, and the time.

use std::fmt;

use super::control::Control;
use super::explicit::ExplicitMethod;
use super::implicit::ImplicitMethod;
use super::mass::{self, MassMatrix};
use super::problem::{AtTime, Problem};
use super::scheme::{Coefficients, Scheme};
use crate::backend::Spares;
use crate::{Composite, Dirichlet, Indices, Newton, Result, Vector};

/// Takes time steps of `M u' + F(t, u) = 0`.
///
/// The loop is yours. Vectors stay on the device, and after the first few steps a step allocates none.
///
/// ```
/// use ceed_dsl::prelude::*;
/// use ceed_dsl::{Scheme, TimeStepper};
///
/// #[operator(input(u, space = s), output(v, space = s))]
/// fn mass(#[interp(u)] u: f64, #[interp(v)] v: &mut f64) {
///     *v = u;
/// }
///
/// /// `u' + 2 t u² = 0` at each point.
/// #[operator(input(u, space = s), output(v, space = s))]
/// fn decay(#[interp(u)] u: f64, #[param] t: f64, #[interp(v)] v: &mut f64) {
///     *v = 2.0 * t * u * u;
/// }
///
/// # fn main() -> ceed_dsl::Result<()> {
/// let (device, mesh) = (Device::cpu(), Mesh::unit_box(Topology::Line, &[2])?);
/// let s = Space::new(&mesh, 1, 1)?;
/// let mass = Mass { s: s.clone() }.on(&mesh.cells(), &device)?;
/// let mut decay = Decay { s, t: 0.0 }.on(&mesh.cells(), &device)?;
/// let at_time = |t| decay.update(|it| it.t = t).map(|()| decay.clone());
///
/// let mut stepper = TimeStepper::new(Scheme::Sdirk3, &mass, at_time)?.tolerances(1e-6, 1e-6);
/// let mut u = Vector::from_slice(&device, &[1.0; 3])?;
/// while stepper.time() < 1.0 {
///     stepper.step(&mut u, 1.0)?;
/// }
/// assert!((u.max()? - 0.5).abs() < 1e-5);
/// # Ok(())
/// # }
/// ```
#[must_use = "nothing happens until `step` is called"]
pub struct TimeStepper<'a> {
    pub(super) scheme: Scheme,
    pub(super) method: Method<'a>,
    pub(super) problem: Problem<'a>,
    pub(super) control: Control,
    pub(super) time: f64,
    pub(super) steps: u64,
    /// Whether `u` is the user's own, and no result of a step.
    pub(super) is_starting: bool,
    /// Takes each attempt's solution, so that a failure leaves the user's alone.
    pub(super) result: Vector,
    /// The ghosts and the unknowns with no mass, whose errors do not count, and how many others there are on all ranks.
    pub(super) uncounted: (Indices, f64),
    pub(super) spares: Spares,
}

pub(super) enum Method<'a> {
    Explicit(Box<ExplicitMethod<'a>>),
    Implicit(Box<ImplicitMethod<'a>>),
}

/// How a [step](TimeStepper::step) went.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TimeStep {
    /// The time that it covered.
    pub size: f64,
    /// The longer steps that had failed, or missed the tolerances.
    pub rejected: usize,
    /// With error control, the estimate of its local error over the tolerance, which is at most 1.
    pub error: Option<f64>,
    /// Those of all solves that succeeded, in rejected steps too.
    pub newton_steps: usize,
    /// Those of the same solves, of the error estimates and of the solves with the mass matrix.
    pub linear_iterations: usize,
}

impl<'a> TimeStepper<'a> {
    /// A stepper at time 0, which still needs a [`step_size`](Self::step_size) or [`tolerances`](Self::tolerances).
    /// Collective.
    ///
    /// `forces(t)` gives the operator `F(t, ·)`, and is called for each stage. If that does not change with time, it is
    /// `|_| Ok(&operator)`.
    pub fn new<F: Into<Composite>>(
        scheme: Scheme,
        mass: impl Into<MassMatrix<'a>>,
        mut forces: impl FnMut(f64) -> Result<F> + 'a,
    ) -> Result<Self> {
        Self::of(scheme, mass.into(), Box::new(move |time| forces(time).map(F::into)))
    }

    fn of(scheme: Scheme, mass: MassMatrix<'a>, forces: AtTime<'a, Composite>) -> Result<Self> {
        let (halo, device) = (mass.check()?, mass.operator().device().clone());
        let (ranks, len) = (halo.ranks(), halo.local_len());
        let result = ranks.agree(Vector::zeros(&device, len))?;
        let count_without = |left_out: &[usize]| ranks.sum([(len - left_out.len()) as f64]).map(|[count]| count);
        let ghosts: Vec<_> = halo.ghosts().collect();
        let num_dofs = count_without(&ghosts)?;
        let (method, uncounted, count) = match scheme.coefficients() {
            Coefficients::Explicit(coefficients) => {
                let method = ExplicitMethod::new(coefficients, mass.into_inverse(&halo)?, &result);
                (Method::Explicit(Box::new(ranks.agree(method)?)), ghosts, num_dofs)
            }
            Coefficients::Implicit(tableau) | Coefficients::Bdf2(tableau) => {
                let (operator, massless) = mass.into_operator(&halo)?;
                let (count, is_bdf2) = (count_without(&massless)?, scheme == Scheme::Bdf2);
                if count == 0.0 && num_dofs > 0.0 {
                    return mass::refuse("its diagonal is zero");
                }
                let method = ImplicitMethod::new(tableau, is_bdf2, operator, count < num_dofs);
                (Method::Implicit(Box::new(method)), massless, count)
            }
        };
        Ok(Self {
            uncounted: (ranks.agree(Indices::new(&device, len, &uncounted))?, count),
            problem: Problem::new(forces, halo),
            control: Control::DEFAULT,
            spares: Spares::default(),
            time: 0.0,
            steps: 0,
            is_starting: true,
            scheme,
            method,
            result,
        })
    }

    /// Holds unknowns at values that do not change, and keeps to any constraints.
    pub fn dirichlet(self, conditions: &Dirichlet) -> Self {
        let conditions = conditions.clone();
        self.dirichlet_at(move |_| Ok(conditions.clone()))
    }

    /// Imposes `conditions(t)` in each stage, at that stage's time.
    ///
    /// A stepper has one set of conditions. A second call of this or of [`dirichlet`](Self::dirichlet) replaces the first,
    /// and warns through `log`.
    pub fn dirichlet_at(mut self, conditions: impl FnMut(f64) -> Result<Dirichlet> + 'a) -> Self {
        if self.problem.conditions.replace(Box::new(conditions)).is_some() {
            log::warn!("a time stepper's second conditions replace its first; to impose both, give their `union`");
        }
        self
    }

    /// Sets the options of the [`Newton`] that solves an implicit scheme's stages, as in `|newton| newton.multigrid()`.
    /// An explicit scheme has none.
    ///
    /// It starts with the defaults, but for at most 15 steps. Its Jacobians are `a M + F'`.
    pub fn newton(mut self, configure: impl FnOnce(Newton<'a>) -> Newton<'a>) -> Self {
        if let Method::Implicit(mut method) = self.method {
            method.newton = configure(method.newton);
            self.method = Method::Implicit(method);
        }
        self
    }

    /// Calls `limiter(t, &mut stage)` on the result of each stage of an explicit scheme, the last one included.
    pub fn limiter(mut self, limiter: impl FnMut(f64, &mut Vector) -> Result<()> + 'a) -> Self {
        self.problem.limiter = Some(Box::new(limiter));
        self
    }

    /// Starts from this time. It forgets the earlier solutions and errors, so call it after a jump in `u` too.
    pub fn starting_at(mut self, time: f64) -> Self {
        if let Method::Implicit(method) = &mut self.method {
            method.earlier.clear();
        }
        (self.time, self.control.last_error, self.is_starting) = (time, None, true);
        self
    }

    /// The size of all steps, or with [`tolerances`](Self::tolerances) that of the first.
    pub fn step_size(mut self, size: f64) -> Self {
        self.set_step_size(size);
        self
    }

    /// The same between steps, as for a CFL condition.
    pub fn set_step_size(&mut self, size: f64) {
        (self.control.size, self.control.next_size) = (Some(size), None);
    }

    /// Chooses the steps so that the root mean square of `e / (absolute + relative |u|)` is at most 1, where `e` is the
    /// estimate of one step's error in each unknown. Unknowns with no mass do not count.
    pub fn tolerances(mut self, absolute: f64, relative: f64) -> Self {
        self.control.tolerances = Some([absolute, relative]);
        self
    }

    /// Fails rather than shorten a step below this size. By default that is 1e-10 of the size that it tried first.
    pub fn min_step_size(mut self, size: f64) -> Self {
        self.control.min_size = size;
        self
    }

    /// Takes no longer step than this.
    pub fn max_step_size(mut self, size: f64) -> Self {
        self.control.max_size = size;
        self
    }

    /// The time that the last step has reached.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// The size that the next step tries first, unless it is cut to land on a time. None before the first if no size was given.
    pub fn next_step_size(&self) -> Option<f64> {
        self.control.planned_size()
    }

    /// The steps that have succeeded.
    pub fn steps(&self) -> u64 {
        self.steps
    }
}

impl fmt::Debug for TimeStepper<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TimeStepper")
            .field("scheme", &self.scheme)
            .field("time", &self.time)
            .field("steps", &self.steps)
            .field("next_size", &self.next_step_size())
            .finish_non_exhaustive()
    }
}
