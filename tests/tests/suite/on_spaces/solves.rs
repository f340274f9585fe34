//! Solves with operators on spaces, whose solutions lie in the space.

use ceed_dsl::prelude::*;

use super::{Diffusion, assert_close, assert_same, interpolate, mass_between, mixed};

/// The flux of `x² - y²` through the boundary, plus the function itself.
#[operator(output(v, space = s))]
fn robin_load(#[position] x: SVector<2>, #[normal] n: SVector<2>, #[interp(v)] v: &mut f64) {
    *v = 2.0 * (x[0] * n[0] - x[1] * n[1]) + x[0] * x[0] - x[1] * x[1];
}

/// Solves a Robin problem with each linear solver.
pub fn solve_robin(mesh: &Mesh, device: &Device) {
    let space = Space::new(mesh, 3, 1).unwrap();
    let stiffness = Diffusion { dofs: space.clone(), kappa: 1.0 }.on(&mesh.cells(), device).unwrap();
    let system = stiffness.with(mass_between(&space, &space, device).on(&mesh.boundary(), device).unwrap()).unwrap();
    let rhs = RobinLoad { s: space.clone() }.on(&mesh.boundary(), device).unwrap().evaluate().unwrap();
    let (multigrid, matrix) = (Multigrid::new(&system, None).unwrap(), system.assemble().unwrap());
    let jacobi = Jacobi::new(system.diagonal().unwrap()).unwrap();
    let mut solutions = [(); 3].map(|()| Vector::zeros(device, space.num_dofs()).unwrap());
    let [a, b, c] = &mut solutions;
    Cg::new(&system).preconditioner(&multigrid).tolerance(1e-13).solve(&rhs, a).unwrap();
    Cg::new(&matrix).jacobi(&jacobi).tolerance(1e-13).solve(&rhs, b).unwrap();
    Gmres::new(&system).preconditioner(&multigrid).tolerance(1e-13).solve(&rhs, c).unwrap();
    for u in solutions {
        assert!(space.l2_error(&u.to_vec().unwrap(), |[x, y, _]| [x * x - y * y]).unwrap() < 1e-10);
    }
}

/// `-div((1 + u²) grad u) = -2 x`, which `u = x` solves.
#[operator(input(u, space = s), output(v, space = s))]
fn heat(
    #[position] x: SVector<2>,
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<2>,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<2>,
) {
    *v = 2.0 * x[0];
    *dv = (1.0 + u * u) * du;
}

pub fn solve_heat(mesh: &Mesh, device: &Device) {
    let space = Space::new(mesh, 2, 1).unwrap();
    let residual = Heat { s: space.clone() }.on(&mesh.cells(), device).unwrap();
    let walls = Dirichlet::on(&space).fix(mesh.boundary(), |[x, ..]| [x]).build(device).unwrap();
    let mut u = Vector::zeros(device, space.num_dofs()).unwrap();
    Newton::new(&residual).dirichlet(&walls).tolerance(1e-12).solve(&mut u).unwrap();
    assert!(space.l2_error(&u.to_vec().unwrap(), |[x, ..]| [x]).unwrap() < 1e-10);
}

#[test]
fn every_solver_takes_them() {
    solve_robin(&mixed(), &Device::cpu());
    solve_heat(&mixed(), &Device::cpu());
}

#[test]
fn parameters_and_data_are_updated() {
    let (device, mesh) = (Device::cpu(), mixed());
    let space = Space::new(&mesh, 2, 1).unwrap();
    let mut stiffness = Diffusion { dofs: space.clone(), kappa: 1.0 }.on(&mesh.cells(), &device).unwrap();
    let (snapshot, mut tripled) = (Composite::from(&stiffness), stiffness.diagonal().unwrap());
    stiffness.update(|bindings| bindings.kappa = 3.0).unwrap();
    assert_same(&snapshot.diagonal().unwrap(), &tripled);
    tripled.scale(3.0).unwrap();
    assert_same(&stiffness.diagonal().unwrap(), &tripled);

    let mut mass = mass_between(&space, &space, &device).on(&mesh.cell_group("1").unwrap(), &device).unwrap();
    mass.update(|bindings| bindings.k.scale(5.0)).unwrap().unwrap();
    assert_close(mass.applied_to(&interpolate(&space, &device, |[_, y, _]| y)).unwrap().sum().unwrap(), 1.0);
}
