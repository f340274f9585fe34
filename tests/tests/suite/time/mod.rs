//! Time steppers, on problems whose exact solutions lie in their spaces, so that all error is that of the steps.

mod control;
mod devices;
mod failures;
mod flows;
mod orders;
mod restarts;

use ceed_dsl::prelude::*;
use ceed_dsl::{MassMatrix, Result, Scheme, SpaceOperator, TimeStepper};

const EXPLICIT: [(Scheme, f64); 6] = [
    (Scheme::ForwardEuler, 1.0),
    (Scheme::Ssp2, 2.0),
    (Scheme::Ssp3, 3.0),
    (Scheme::Ssp4, 4.0),
    (Scheme::LowStorage3, 3.0),
    (Scheme::LowStorage4, 4.0),
];
const IMPLICIT: [(Scheme, f64); 6] = [
    (Scheme::BackwardEuler, 1.0),
    (Scheme::Sdirk2, 2.0),
    (Scheme::Sdirk3, 3.0),
    (Scheme::Sdirk4, 4.0),
    (Scheme::Esdirk4, 4.0),
    (Scheme::Bdf2, 2.0),
];

/// That of the walls `y0` and `y1`.
const SLOPE: f64 = 0.3;

#[operator(input(u, space = s), output(v, space = s))]
fn mass(#[interp(u)] u: SVector<2>, #[param] density: f64, #[interp(v)] v: &mut SVector<2>) {
    *v = density * u;
}

/// The second component does not depend on `y`.
#[qfunction]
fn exact(x: SVector<2>, t: f64) -> SVector<2> {
    SVector::from([(2.0 * t).sin() * (1.0 + x[0] * x[1]) + t.cos() * x[1], (3.0 * t).cos() * (1.0 + x[0] * x[0])])
}

/// `-div(kappa (1 + |u|²) ∇u)`, less what the exact solution leaves of the equation.
#[operator(input(u, space = s), output(v, space = s))]
fn conduction(
    #[interp(u)] u: SVector<2>,
    #[grad(u)] du: SMatrix<2, 2>,
    #[position] x: SVector<2>,
    #[param] t: f64,
    #[param] kappa: f64,
    #[interp(v)] v: &mut SVector<2>,
    #[grad(v)] dv: &mut SMatrix<2, 2>,
) {
    let (sine, cosine) = ((2.0 * t).sin(), (3.0 * t).cos());
    let slopes = SMatrix::from([[sine * x[1], sine * x[0] + t.cos()], [2.0 * cosine * x[0], 0.0]]);
    let first = 2.0 * (2.0 * t).cos() * (1.0 + x[0] * x[1]) - t.sin() * x[1];
    *v = -SVector::from([first, -3.0 * (3.0 * t).sin() * (1.0 + x[0] * x[0])]);
    *dv = kappa * ((1.0 + u.norm_squared()) * du - (1.0 + exact(x, t).norm_squared()) * slopes);
}

fn exact_at(t: f64) -> impl Fn([f64; 3]) -> [f64; 2] {
    move |[x, y, _]| std::array::from_fn(|k| exact(SVector::from([x, y]), t)[k])
}

/// A sheared square, whose sides have fixed values, a normal value and a tie that all change with time.
struct Plate {
    s: Space,
    device: Device,
    mass: SpaceOperator<Mass>,
    conduction: SpaceOperator<Conduction>,
    has_constraints: bool,
}

impl Plate {
    fn mesh(cells: usize) -> Result<Mesh> {
        Mesh::unit_box(Topology::Quad, &[cells; 2])?.mapped(1, |[x, y, _]| [x, y + SLOPE * x, 0.0])
    }

    /// So little conduction that steps of 0.1 resolve all its modes.
    fn mild(device: &Device) -> Result<Self> {
        Self::new(Space::new(&Self::mesh(2)?, 2, 2)?, 0.004, device)
    }

    fn new(s: Space, kappa: f64, device: &Device) -> Result<Self> {
        let mass = Mass { s: s.clone(), density: 1.0 }.on(&s.mesh().cells(), device)?;
        let conduction = Conduction { s: s.clone(), t: 0.0, kappa }.on(&s.mesh().cells(), device)?;
        Ok(Self { s, device: device.clone(), mass, conduction, has_constraints: true })
    }

    fn conditions(&self, t: f64) -> Result<Dirichlet> {
        let fixed = Dirichlet::on(&self.s).fix("x0", exact_at(t));
        let outward = |x| (SLOPE * exact_at(t)(x)[0] - exact_at(t)(x)[1]) / SLOPE.hypot(1.0);
        if self.has_constraints { fixed.fix_normal("y0", outward).tie("x1", 1) } else { fixed.fix("y0", exact_at(t)) }
            .build(&self.device)
    }

    fn stepper(&self, scheme: Scheme) -> Result<TimeStepper<'_>> {
        self.stepper_with(scheme, (&self.mass).into())
    }

    fn stepper_with<'a>(&'a self, scheme: Scheme, mass: MassMatrix<'a>) -> Result<TimeStepper<'a>> {
        let mut conduction = self.conduction.clone();
        let at_time = move |t| conduction.update(|it| it.t = t).map(|()| conduction.clone());
        Ok(TimeStepper::new(scheme, mass, at_time)?.dirichlet_at(|t| self.conditions(t)))
    }

    fn start(&self) -> Result<Vector> {
        Vector::from_slice(&self.device, &self.s.interpolate(exact_at(0.0))?)
    }

    fn error(&self, u: &Vector, t: f64) -> Result<f64> {
        self.s.l2_error(&u.to_vec()?, exact_at(t))
    }

    fn error_at(&self, end: f64, stepper: &mut TimeStepper) -> Result<f64> {
        let mut u = self.start()?;
        while stepper.time() < end {
            stepper.step(&mut u, end)?;
        }
        assert_eq!(stepper.time(), end);
        self.error(&u, end)
    }
}

fn cpu() -> Device {
    Device::cpu_with_threads(1).unwrap()
}

/// The order that shows between `steps` and twice as many.
fn order(steps: usize, error: impl Fn(f64) -> Result<f64>) -> Result<f64> {
    Ok((error(1.0 / steps as f64)? / error(0.5 / steps as f64)?).log2())
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, words: &str) {
    let message = result.err().map_or("no error".to_owned(), |error| error.to_string());
    assert!(message.contains(words), "{message}");
}
