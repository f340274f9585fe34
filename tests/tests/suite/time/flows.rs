//! Incompressible flow, whose pressure has no mass.

use ceed_dsl::prelude::*;
use ceed_dsl::{BlockPreconditioner, Ilu, Krylov, NullSpace, Result, Scheme, TimeStepper};

use super::{IMPLICIT, Mass, assert_fails, cpu};

/// It has no divergence. The pressure is `cos 2t (x - y)`.
#[qfunction]
fn swirl(x: SVector<2>, t: f64) -> SVector<2> {
    SVector::from([(2.0 * t).sin() * x[0] * x[0] + t.cos() * x[1] * x[1], -2.0 * (2.0 * t).sin() * x[0] * x[1]])
}

#[operator(input(u, space = velocity), input(p, space = pressure), output(v, space = velocity), output(q, space = pressure))]
fn navier_stokes(
    #[interp(u)] u: SVector<2>,
    #[grad(u)] du: SMatrix<2, 2>,
    #[interp(p)] p: f64,
    #[position] x: SVector<2>,
    #[param] t: f64,
    #[interp(v)] v: &mut SVector<2>,
    #[grad(v)] dv: &mut SMatrix<2, 2>,
    #[interp(q)] q: &mut f64,
) {
    let (sine, cosine) = ((2.0 * t).sin(), (2.0 * t).cos());
    let slopes = 2.0 * SMatrix::from([[sine * x[0], t.cos() * x[1]], [-sine * x[1], -sine * x[0]]]);
    let rate = SVector::from([2.0 * cosine * x[0] * x[0] - t.sin() * x[1] * x[1], -4.0 * cosine * x[0] * x[1]]);
    *v = 0.2 * (du * u - slopes * swirl(x, t)) - rate;
    *dv = 0.005 * (du - slopes) - (p - cosine * (x[0] - x[1])) * SMatrix::identity();
    *q = -du.trace();
}

fn swirl_at(t: f64) -> impl Fn([f64; 3]) -> [f64; 2] {
    move |[x, y, _]| std::array::from_fn(|k| swirl(SVector::from([x, y]), t)[k])
}

type Tune = for<'a> fn(TimeStepper<'a>, &'a [Space; 2]) -> TimeStepper<'a>;

/// The errors of the velocity and the pressure at time 0.5 in an enclosed flow, and the steps.
fn run(scheme: Scheme, size: f64, is_at_rest: bool, tune: Tune) -> Result<([f64; 2], u64)> {
    let (device, mesh) = (cpu(), Mesh::unit_box(Topology::Quad, &[2, 2])?);
    let spaces = Space::joined([Space::new(&mesh, 2, 2)?, Space::new(&mesh, 1, 1)?])?;
    let [velocity, pressure] = &spaces;
    let mass = Mass { s: velocity.clone(), density: 1.0 }.on(&mesh.cells(), &device)?;
    let flow = NavierStokes { velocity: velocity.clone(), pressure: pressure.clone(), t: 0.0 };
    let (mut flow, constants) = (flow.on(&mesh.cells(), &device)?, NullSpace::constants(pressure, &device)?);
    let stepper = TimeStepper::new(scheme, &mass, |t| flow.update(|it| it.t = t).map(|()| flow.clone()))?
        .dirichlet_at(|t| Dirichlet::on(velocity).fix(mesh.boundary(), swirl_at(t)).build(&device))
        .newton(|newton| newton.null_space(&constants));
    let mut stepper = tune(stepper.step_size(size), &spaces);
    // The pressure starts wrong, which must not matter.
    let mut u = Vector::from_slice(&device, &velocity.interpolate(swirl_at(0.0))?)?;
    u.scale(f64::from(!is_at_rest))?;
    while stepper.time() < 0.5 {
        stepper.step(&mut u, 0.5)?;
    }
    let (u, exact_pressure) = (u.to_vec()?, |[x, y, _]: [f64; 3]| [1.0_f64.cos() * (x - y)]);
    Ok(([velocity.l2_error(&u, swirl_at(0.5))?, pressure.l2_error(&u, exact_pressure)?], stepper.steps()))
}

#[test]
fn the_velocity_has_each_scheme_s_order_and_the_pressure_that_of_its_stages() -> Result<()> {
    for ((scheme, expected), of_stages) in IMPLICIT.into_iter().zip([1.0, 1.0, 1.0, 1.0, 2.0, 2.0]) {
        let [coarse, fine] = [run(scheme, 0.05, false, |it, _| it)?.0, run(scheme, 0.025, false, |it, _| it)?.0];
        let [velocity, pressure] = [0, 1].map(|k| (coarse[k] / fine[k]).log2());
        println!("flow {scheme:?} {velocity} {pressure} {fine:?}");
        assert!(velocity > expected - 0.25 && pressure > of_stages - 0.2, "{scheme:?}: {velocity}, {pressure}");
    }
    assert_fails(run(Scheme::Ssp2, 0.1, false, |it, _| it), "no positive mass");
    Ok(())
}

#[test]
fn error_control_gets_past_a_sudden_start() -> Result<()> {
    for scheme in [Scheme::Sdirk3, Scheme::Esdirk4, Scheme::Bdf2] {
        let (_, smooth) = run(scheme, 0.01, false, |it, _| it.tolerances(1e-4, 1e-4))?;
        let (errors, sudden) = run(scheme, 0.01, true, |it, _| it.tolerances(1e-4, 1e-4))?;
        let (reference, _) = run(Scheme::Sdirk3, 0.02, true, |it, _| it)?;
        assert!(sudden <= smooth + 5 && (errors[0] - reference[0]).abs() < 1e-3, "{scheme:?}: {sudden}, {smooth}");
    }
    Ok(())
}

#[test]
fn preconditioners_for_saddle_points_take_the_stages() -> Result<()> {
    let blocks: Tune = |stepper, [velocity, pressure]| {
        stepper.newton(|newton| {
            newton.preconditioner(Krylov::Gmres, |jacobian, conditions| {
                BlockPreconditioner::mixed_poisson(jacobian, conditions, velocity.range(), pressure.range())
            })
        })
    };
    let ilu: Tune = |stepper, _| {
        stepper.newton(|it| it.preconditioner(Krylov::Gmres, |jacobian, fixed| Ilu::multigrid(jacobian, fixed)))
    };
    let (plain, _) = run(Scheme::Sdirk2, 0.1, false, |it, _| it)?;
    for tune in [blocks, ilu] {
        let (errors, steps) = run(Scheme::Sdirk2, 0.1, false, tune)?;
        assert!((plain[0] - errors[0]).abs() < 1e-9 && steps == 5, "{plain:?}, {errors:?}");
    }
    Ok(())
}
