//! `Ilu`, on advection, on saddle points, with constraints and across ranks.

use std::f64::consts::FRAC_PI_2;

use ceed_dsl::Topology::{Quad, Triangle};
use ceed_dsl::prelude::*;
use ceed_dsl::{Ilu, Preconditioner, Result, Tie};
use ceed_dsl_tests::{devices, on_ranks};
use problems::{Problem, hot_wall, tracer};

use super::flows::{Flow, assert_close, assert_refused, scalar, square, true_residual, with_empty_rank};

#[path = "../../../../examples/solvers/transport.rs"]
mod problems;

const TOLERANCE: f64 = 1e-8;

/// Those of GMRES, whose result must meet the tolerance.
fn iterations(Problem { operator, conditions, rhs }: &Problem, inverse: &dyn LinearOperator) -> Result<usize> {
    let mut x = Vector::zeros(rhs.device(), rhs.len())?;
    let gmres = Gmres::new(operator).dirichlet(conditions).preconditioner(inverse);
    let done = gmres.tolerance(TOLERANCE).max_iterations(2000).solve(rhs, &mut x)?;
    assert!(true_residual(operator, conditions, rhs, &x)? <= 1.01 * TOLERANCE);
    Ok(done.iterations)
}

fn by_one_level(problem: &Problem) -> Result<usize> {
    iterations(problem, &Ilu::new(&problem.operator, &problem.conditions)?)
}

fn by_multigrid(problem: &Problem) -> Result<usize> {
    iterations(problem, &Ilu::multigrid(&problem.operator, &problem.conditions)?)
}

#[track_caller]
fn assert_at_most(iterations: usize, most: usize) {
    assert!(iterations <= most, "{iterations} iterations, and not at most {most}");
}

fn vortex(mesh: &Mesh, degree: usize, nu: f64, device: &Device) -> Result<Problem> {
    hot_wall::<2>(&Space::new(mesh, degree, 1)?, device, nu, 0.0)
}

#[test]
fn a_vortex_takes_few_iterations_on_any_mesh() -> Result<()> {
    let device = Device::cpu();
    let problem = vortex(&square(Quad, 12)?, 2, 2e-3, &device)?;
    assert_at_most(by_one_level(&problem)?, 25);
    let Problem { operator, conditions, rhs } = &problem;
    let (jacobi, gmres) = (Jacobi::new(operator.diagonal()?)?, Gmres::new(operator).dirichlet(conditions));
    let by_jacobi = gmres.preconditioner(&jacobi).tolerance(TOLERANCE).max_iterations(400).solve(rhs, &mut rhs.clone());
    assert_refused(by_jacobi, "no convergence");
    for (shape, degree, cells) in [(Quad, 2, 24), (Quad, 2, 48), (Quad, 5, 10), (Triangle, 1, 64), (Triangle, 3, 16)] {
        assert_at_most(by_multigrid(&vortex(&square(shape, cells)?, degree, 2e-3, &device)?)?, 11);
    }
    Ok(())
}

#[test]
fn factors_that_would_blow_up_are_damped() -> Result<()> {
    let (device, space) = (Device::cpu(), Space::new(&square(Quad, 32)?, 1, 1)?);
    let galerkin = hot_wall::<2>(&space, &device, 1e-4, 0.0)?;
    let ilu = Ilu::multigrid(&galerkin.operator, &galerkin.conditions)?;
    assert!(ilu.report()?.name.contains("upwinding"), "{ilu:?}");
    assert_at_most(iterations(&galerkin, &ilu)?, 55);
    assert_at_most(by_multigrid(&hot_wall::<2>(&space, &device, 1e-6, 1.0 / 32.0)?)?, 25);

    // Helmholtz's operator is indefinite, and no diffusion helps it.
    let (operator, rhs) = (scalar(&space, [1.0, 0.0, -150.0], &device)?, galerkin.rhs.clone());
    assert_at_most(by_one_level(&Problem { operator, rhs, ..galerkin })?, 50);
    Ok(())
}

#[test]
fn upwind_cells_are_ordered_along_the_flow() -> Result<()> {
    let space = Space::discontinuous(&square(Quad, 16)?, 1, 1)?;
    // Against the order of the cells.
    assert_at_most(by_one_level(&tracer::<2>(&space, &Device::cpu(), -4.0)?)?, 4);
    let with_loops = tracer::<2>(&Space::discontinuous(&square(Triangle, 10)?, 2, 1)?, &Device::cpu(), 0.5)?;
    assert_at_most(by_one_level(&with_loops)?, 40);
    assert_at_most(by_multigrid(&with_loops)?, 20);
    Ok(())
}

#[test]
fn a_closed_flow_takes_few_iterations_with_any_pressure() -> Result<()> {
    for (shape, degree, cells, is_continuous) in
        [(Quad, 2, 4, true), (Quad, 2, 24, true), (Quad, 4, 6, true), (Triangle, 2, 12, true), (Quad, 2, 12, false)]
    {
        let mesh = square(shape, cells)?;
        let pressure =
            if is_continuous { Space::new(&mesh, degree - 1, 1)? } else { Space::discontinuous(&mesh, 0, 1)? };
        let spaces = Space::joined([Space::new(&mesh, degree, 2)?, pressure])?;
        assert_at_most(by_multigrid(&problems::cavity::<2>(spaces, &Device::cpu(), 1e-2)?)?, 10);
    }
    Ok(())
}

#[test]
fn units_signs_and_a_little_compressibility_change_nothing() -> Result<()> {
    let flow = Flow::new(&square(Quad, 12)?, &Device::cpu())?;
    for (viscosity, compliance, sign) in [(1.0, 0.0, 1.0), (1e4, 0.0, -1.0), (-1e-3, 0.0, 1.0), (1.0, 1e-4, 1.0)] {
        let operator = flow.stokes(viscosity, compliance, sign)?;
        assert_at_most(by_multigrid(&Problem { operator, conditions: flow.channel()?, rhs: flow.zeros()? })?, 8);
    }
    Ok(())
}

/// `mass u - viscosity Δu + ∇p` and `mass p + div u - stabilisation Δp`, with the pressure as the third component.
#[operator(input(u, space = s), output(v, space = s))]
fn acoustics(
    #[interp(u)] u: SVector<3>,
    #[grad(u)] du: SMatrix<3, 2>,
    #[param] factors: (f64, f64, f64),
    #[interp(v)] v: &mut SVector<3>,
    #[grad(v)] dv: &mut SMatrix<3, 2>,
) {
    let (mass, viscosity, stabilisation) = factors;
    *v = mass * u + SVector::new([0.0, 0.0, du[0][0] + du[1][1]]);
    *dv = viscosity * du;
    for k in 0..2 {
        dv[k][k] -= u[2];
        dv[2][k] = stabilisation * du[2][k];
    }
}

#[test]
fn components_of_one_space_may_be_a_wave_or_a_stabilised_flow() -> Result<()> {
    let device = Device::cpu();
    for (degree, factors, most) in [(1, (4.0, 0.0, 0.0), 30), (2, (4.0, 0.0, 0.0), 36), (1, (0.0, 1.0, 1e-4), 10)] {
        let mesh = square(Quad, 32 / degree)?;
        let space = Space::new(&mesh, degree, 3)?;
        let walls = Dirichlet::on(&space).fix_component("x0", 0, |_| 1.0).fix_component("y0", 1, |_| 0.0);
        let operator = Acoustics { s: space.clone(), factors }.on(&mesh.cells(), &device)?.into();
        let rhs = Vector::from_slice(&device, &space.interpolate(|[x, y, _]| [1e-3 * y, 0.0, 1e-3 * x])?)?;
        assert_at_most(by_multigrid(&Problem { operator, conditions: walls.build(&device)?, rhs })?, most);
    }
    Ok(())
}

#[test]
fn an_unknown_of_no_element_may_be_tied_to() -> Result<()> {
    let (device, mesh) = (Device::cpu(), square(Quad, 4)?);
    let [space, apart] = Space::joined([Space::new(&mesh, 1, 1)?, Space::discontinuous(&mesh, 0, 1)?])?;
    let side = space.dofs_on(&mesh.boundary_group("x1")?)?;
    let ties: Vec<_> = side.into_iter().map(|unknown| Tie::new(unknown).plus(1.0, apart.range().start)).collect();
    let (conditions, rhs) =
        (Dirichlet::tied(&device, space.num_dofs(), &ties)?, space.interpolate(|[x, y, _]| [x + y])?);
    let (operator, rhs) = (scalar(&space, [1.0; 3], &device)?, Vector::from_slice(&device, &rhs)?);
    assert_at_most(by_one_level(&Problem { operator, conditions, rhs })?, 1);
    Ok(())
}

#[test]
fn slip_walls_and_periodic_rotations_cost_few_iterations() -> Result<()> {
    let device = Device::cpu();
    let bend = |[x, y, _]: [f64; 3]| [(1.0 + y) * (FRAC_PI_2 * x).sin(), (1.0 + y) * (FRAC_PI_2 * x).cos(), 0.0];
    for (cells, most) in [(3, 2), (12, 10)] {
        let flow = Flow::new(&Mesh::unit_box(Quad, &[cells; 2])?.mapped(1, bend)?, &device)?;
        let conditions =
            Dirichlet::on(&flow.velocity).slip("y0").slip("y1").fix("x0", |_| [1.0, 0.0]).build(&device)?;
        let problem = Problem { operator: flow.stokes(1.0, 0.0, 1.0)?, conditions, rhs: flow.zeros()? };
        assert_at_most(by_multigrid(&problem)?, most);
    }
    let ring = Mesh::unit_box(Quad, &[12, 12])?.mapped(1, bend)?.periodic_along(&[0])?;
    let [velocity, pressure] = Space::joined([Space::new(&ring, 2, 2)?.with_vector(0..2)?, Space::new(&ring, 1, 1)?])?;
    let conditions = Dirichlet::on(&velocity).fix("y0", |[x, y, _]| [y, -x]).build(&device)?;
    let flow = Flow { velocity, pressure, device };
    assert_at_most(
        by_multigrid(&Problem { operator: flow.stokes(1.0, 0.0, 1.0)?, conditions, rhs: flow.zeros()? })?,
        8,
    );
    Ok(())
}

#[test]
fn every_device_inverts_a_small_matrix_and_cycles_through_a_larger_one() -> Result<()> {
    for device in devices() {
        let problem = |cells| {
            let space = Space::new(&square(Quad, cells)?, 2, 1)?;
            let rhs = Vector::from_slice(&device, &space.interpolate(|[x, y, _]| [(3.0 * x + y).sin()])?)?;
            let conditions = Dirichlet::on(&space).fix("x0", |_| [0.0]).build(&device)?;
            Result::<_>::Ok(Problem { operator: scalar(&space, [0.02, 1.0, 0.0], &device)?, conditions, rhs })
        };
        let Problem { operator, conditions, rhs: mut x } = problem(3)?;
        conditions.impose(&mut x)?;
        let mut back = x.clone();
        Ilu::new(&operator, &conditions)?.apply(&operator.applied_to(&x)?, &mut back)?;
        assert_close(&back.to_vec()?, &x.to_vec()?, 1e-12);
        let all = Dirichlet::zero(&device, x.len(), &(0..x.len()).collect::<Vec<_>>())?;
        Ilu::multigrid(&operator, &all)?.apply(&x, &mut back)?;
        assert_eq!(back.norm()?, 0.0);
        assert_at_most(by_multigrid(&problem(11)?)?, 5);
    }
    Ok(())
}

#[test]
fn threads_change_no_bit() -> Result<()> {
    let mesh = square(Quad, 140)?;
    let [one, three] = [1, 3].map(|threads| {
        let space = Space::new(&mesh, 1, 1)?;
        let device = Device::cpu_with_threads(threads)?;
        let rhs = Vector::from_slice(&device, &space.interpolate(|[x, y, _]| [x - y * y])?)?;
        let mut x = rhs.clone();
        Ilu::multigrid(scalar(&space, [0.01, 1.0, 1.0], &device)?, None)?.apply(&rhs, &mut x)?;
        x.to_vec()
    });
    assert!(one? == three?);
    Ok(())
}

#[test]
fn ranks_factorise_their_own_unknowns() -> Result<()> {
    let mesh = square(Quad, 14)?;
    let solve = |ranks: Ranks| -> Result<_> {
        let owners: Vec<_> = (0..mesh.num_cells()).map(|cell| usize::from(cell >= 150) * 2).collect();
        let (halves, device) = (mesh.part(&ranks, &owners)?, Device::cpu_with_threads(1)?);
        let flow = Flow::new(&halves, &device)?;
        let stokes = Problem { operator: flow.stokes(1.0, 0.0, 1.0)?, conditions: flow.channel()?, rhs: flow.zeros()? };
        let scattered = vortex(&with_empty_rank(&mesh, &ranks)?, 2, 1e-2, &device)?;
        let mut ilu = Ilu::multigrid(&scattered.operator, &scattered.conditions)?;
        ilu.refresh(&scattered.operator)?;
        ilu.report()?;
        Ok([
            by_multigrid(&vortex(&halves, 2, 1e-2, &device)?)?,
            iterations(&scattered, &ilu)?,
            by_multigrid(&stokes)?,
            by_one_level(&tracer::<2>(&Space::discontinuous(&halves, 1, 1)?, &device, 4.0)?)?,
        ])
    };
    for counts in on_ranks(3, solve) {
        counts?.into_iter().zip([12, 25, 40, 5]).for_each(|(count, most)| assert_at_most(count, most));
    }
    Ok(())
}

#[test]
fn a_refresh_follows_the_operator_and_refuses_another_structure() -> Result<()> {
    let (device, space) = (Device::cpu(), Space::new(&square(Quad, 24)?, 2, 1)?);
    let [calm, windy] = [1.0, 2e-3].map(|nu| hot_wall::<2>(&space, &device, nu, 0.0).unwrap());
    let mut ilu = Ilu::multigrid(&calm.operator, &calm.conditions)?;
    let levels = |ilu: &Ilu| ilu.report().map(|top| [&top, &top.parts[0]].map(|level| (level.unknowns, level.entries)));
    let before = levels(&ilu)?;
    ilu.refresh(&windy.operator)?;
    assert_eq!(levels(&ilu)?, before);
    assert_at_most(iterations(&windy, &ilu)?, by_multigrid(&windy)? + 3);

    assert_refused(ilu.refresh(&vortex(&square(Quad, 2)?, 2, 1.0, &device)?.operator), "length");
    assert_refused(ilu.refresh(&windy.operator.clone().with(&calm.operator)?), "parts");
    assert_refused(ilu.refresh(&hot_wall::<2>(&space, &device, f64::NAN, 0.0)?.operator), "the matrix holds NaN");
    assert_at_most(iterations(&windy, &ilu)?, 15);
    Ok(())
}

#[operator(input(u, space = s), output(v, space = s))]
fn turned_mass(#[interp(u)] u: SVector<2>, #[interp(v)] v: &mut SVector<2>) {
    *v = u + SVector::new([u[1], -u[0]]);
}

#[test]
fn odd_operators_are_served_or_refused() -> Result<()> {
    let (device, mesh) = (Device::cpu(), square(Quad, 22)?);
    let ones = Vector::from_slice(&device, &[1.0; 23 * 23])?;
    let mut x = Vector::zeros(&device, ones.len())?;
    Ilu::multigrid(scalar(&Space::new(&mesh, 1, 1)?, [0.0; 3], &device)?, None)?.apply(&ones, &mut x)?;
    assert_eq!(x.to_vec()?, ones.to_vec()?);

    let edges = Space::nedelec(&mesh, 1)?;
    let operator: Composite = TurnedMass { s: edges.clone() }.on(&mesh.cells(), &device)?.into();
    assert_refused(Ilu::multigrid(&operator, None), "`Ilu::new` needs none");
    let rhs = Vector::from_slice(&device, &edges.interpolate(|[x, y, _]| [y, x * x])?)?;
    assert_at_most(by_one_level(&Problem { operator, conditions: Dirichlet::zero(&device, rhs.len(), &[])?, rhs })?, 8);
    Ok(())
}
