//! Shorter steps after failures, states, and ranks that must decide alike.

use ceed_dsl::prelude::*;
use ceed_dsl::{Error, Result, Scheme, SolverError, State, TimeError, TimeStepper};
use ceed_dsl_tests::{devices, on_ranks};

use super::{Plate, assert_fails, cpu};

#[operator(input(u, space = s), output(v, space = s))]
fn mass(#[interp(u)] u: f64, #[interp(v)] v: &mut f64) {
    *v = u;
}

/// `u' + 4 u = 0`. Right of `x = 0.8`, a step longer than 0.1 fails an assertion or gives NaN. The state has the time of the
/// last commit, and the number of commits.
#[operator(input(u, space = s), output(v, space = s), state(clock))]
fn brittle(
    #[interp(u)] u: f64,
    #[position] x: SVector<1>,
    #[param] t: f64,
    #[param] asserts: bool,
    #[value(clock)] clock: &mut SVector<2>,
    #[interp(v)] v: &mut f64,
) {
    let slack = if x[0] > 0.8 { 0.1 - (t - clock[0]) } else { 1.0 };
    assert!(slack > 0.0 || !asserts, "the material has snapped");
    *v = 4.0 * u + 1e-300 * slack.sqrt();
    *clock = SVector::from([t, clock[1] + 1.0]);
}

struct Bar {
    s: Space,
    device: Device,
    clock: State<SVector<2>>,
}

impl Bar {
    fn new(ranks: &Ranks, device: &Device) -> Result<Self> {
        // The last rank alone has the brittle end, and with three the middle one has no cells.
        let owners: Vec<_> = (0..6).map(|cell| cell / 3 * (ranks.size() - 1)).collect();
        let s = Space::new(&Mesh::unit_box(Topology::Line, &[6])?.part(ranks, &owners)?, 1, 1)?;
        Ok(Self { s, device: device.clone(), clock: State::new(SVector::from([0.0; 2])) })
    }

    fn stepper(&self, scheme: Scheme, asserts: bool) -> Result<(TimeStepper<'static>, Vector)> {
        let (s, cells, device) = (|| self.s.clone(), self.s.mesh().cells(), &self.device);
        let mut brittle = Brittle { s: s(), t: 0.0, asserts, clock: self.clock.clone() }.on(&cells, device)?;
        let at_time = move |t| brittle.update(|it| it.t = t).map(|()| brittle.clone());
        let stepper = TimeStepper::new(scheme, Mass { s: s() }.on(&cells, device)?, at_time)?;
        Ok((stepper.step_size(0.32), Vector::from_slice(device, &vec![1.0; self.s.num_dofs()])?))
    }

    fn assert_clock(&self, time: f64, commits: u64) -> Result<()> {
        self.clock.values()?.iter().for_each(|clock| assert_eq!([clock[0], clock[1]], [time, commits as f64]));
        Ok(())
    }

    /// Steps of 0.32 and 0.16 fail, and those of 0.08 and 0.04 succeed.
    fn survives(&self, scheme: Scheme, asserts: bool) -> Result<()> {
        let (stepper, mut u) = self.stepper(scheme, asserts)?;
        let mut stepper = stepper.min_step_size(0.2);
        let error = stepper.step(&mut u, 1.0).unwrap_err();
        assert!(matches!(error, Error::Time(TimeError::StepTooShort { time: 0.0, size: 0.2, .. })), "{error}");
        assert!(error.to_string().contains(if asserts { "the material has snapped" } else { "NaN" }), "{error}");
        assert!(u.to_vec()?.iter().all(|&u| u == 1.0) && stepper.time() == 0.0);
        self.assert_clock(0.0, 0)?;

        stepper = stepper.min_step_size(0.0);
        for (size, rejected) in [(0.08, 1), (0.04, 1), (0.08, 0)] {
            let step = stepper.step(&mut u, 1.0)?;
            assert!((step.size - size).abs() < 1e-15 && step.rejected == rejected, "{scheme:?}: {step:?}");
            self.assert_clock(stepper.time(), stepper.steps())?;
        }
        assert!(u.to_vec()?.iter().all(|u| (u - (-0.8_f64).exp()).abs() < 5e-3), "{scheme:?}: {:?}", u.to_vec()?);
        Ok(())
    }
}

const CASES: [(Scheme, bool); 5] = [
    (Scheme::Ssp3, true),
    (Scheme::LowStorage4, false),
    (Scheme::Sdirk2, true),
    (Scheme::Esdirk4, true),
    (Scheme::Bdf2, false),
];

#[test]
fn a_fault_or_nan_shortens_the_step_and_states_are_committed_once() -> Result<()> {
    for device in devices() {
        for (scheme, asserts) in CASES {
            Bar::new(&Ranks::default(), &device)?.survives(scheme, asserts)?;
        }
    }
    Ok(())
}

#[test]
fn all_ranks_shorten_a_step_that_fails_on_one() {
    on_ranks(3, |ranks| {
        for (scheme, asserts) in CASES {
            Bar::new(&ranks, &cpu()).and_then(|bar| bar.survives(scheme, asserts)).unwrap();
        }
        let bar = Bar::new(&ranks, &cpu()).unwrap();
        let (stepper, mut u) = bar.stepper(Scheme::Sdirk2, true).unwrap();
        let mut stepper = stepper.step_size(0.01 * (1 + ranks.rank()) as f64);
        assert_fails(stepper.step(&mut u, 1.0), "the ranks have different times or step sizes");
        let lacking = |_| match ranks.rank() {
            0 => Err(Error::Other("no table for this time".into())),
            _ => Dirichlet::zero(&bar.device, bar.s.num_dofs(), &[]),
        };
        assert_fails(stepper.step_size(0.01).dirichlet_at(lacking).step(&mut u, 1.0), "no table for this time");
    });
}

#[test]
fn ranks_take_the_steps_that_one_takes() {
    let run = |ranks: &Ranks, scheme| -> Result<_> {
        let owners: Vec<_> = (0..9).map(|cell| cell % 2 * (ranks.size() - 1)).collect();
        let plate = Plate::new(Space::new(&Plate::mesh(3)?.part(ranks, &owners)?, 2, 2)?, 0.002, &cpu())?;
        let mut stepper = plate.stepper(scheme)?.tolerances(1e-3, 1e-3).step_size(0.1);
        Ok((plate.error_at(0.3, &mut stepper)?, stepper.steps()))
    };
    for scheme in [Scheme::Ssp3, Scheme::Bdf2] {
        let (error, steps) = run(&Ranks::default(), scheme).unwrap();
        for part in on_ranks(3, |ranks| run(&ranks, scheme).unwrap()) {
            assert!((part.0 - error).abs() < 1e-3 * error && part.1 == steps, "{scheme:?}: {part:?}, {error}, {steps}");
        }
    }
}

#[test]
fn a_failure_of_newton_shortens_the_step() -> Result<()> {
    let plate = Plate::mild(&cpu())?;
    let failures = std::cell::Cell::new(2);
    let solver = |system: ceed_dsl::NewtonStep, step: &mut Vector| match failures.replace(failures.get().max(1) - 1) {
        0 => Ok(Gmres::new(system.jacobian).dirichlet(system.conditions).solve(system.residual, step)?.iterations),
        _ => Err(SolverError::Other("the factorisation ran out of pivots".into()).into()),
    };
    let mut stepper = plate.stepper(Scheme::Sdirk3)?.newton(|newton| newton.step_solver(solver)).step_size(0.2);
    let mut u = plate.start()?;
    let steps: Vec<_> = (0..4).map(|_| stepper.step(&mut u, 1.0)).collect::<Result<_>>()?;
    let sizes: Vec<_> = steps.iter().map(|step| ((step.size / 0.05).round() as u32, step.rejected)).collect();
    assert_eq!(sizes, [(1, 1), (2, 0), (4, 0), (4, 0)]);
    assert!(plate.error(&u, stepper.time())? < 1e-2);
    Ok(())
}

#[operator(input(u, space = s), output(v, space = s), state(peak))]
fn remembering(#[interp(u)] u: f64, #[value(peak)] peak: &mut f64, #[interp(v)] v: &mut f64) {
    *v = *peak * u;
    *peak = peak.max(u);
}

#[test]
fn a_state_in_the_mass_is_refused() -> Result<()> {
    let Bar { s, device, .. } = Bar::new(&Ranks::default(), &cpu())?;
    let mass = Remembering { s: s.clone(), peak: State::new(1.0) }.on(&s.mesh().cells(), &device)?;
    assert_fails(TimeStepper::new(Scheme::Bdf2, &mass, |_| Ok(&mass)), "it can have no `state`");
    Ok(())
}
