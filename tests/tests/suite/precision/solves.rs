//! Solvers on vectors of `f32`, judged by their residuals in `f64`.

use ceed_dsl::prelude::*;
use ceed_dsl::{Amg, Chebyshev, Lobpcg, Minres, NullSpace, Precision};

use super::{assert_refused, laplacian, noise, singles};

#[operator(output(v, space = s))]
fn load(#[position] x: SVector<2>, #[param] mean: f64, #[interp(v)] v: &mut f64) {
    *v = mean + x[0] - 0.5;
}

#[operator(input(u, space = s), output(v, space = s))]
fn heat(#[interp(u)] u: f64, #[grad(u)] du: SVector<2>, #[interp(v)] v: &mut f64, #[grad(v)] dv: &mut SVector<2>) {
    *dv = (1.0 + u * u) * du;
    *v = -10.0;
}

fn space(cells: usize) -> Space {
    Space::new(&Mesh::unit_box(Topology::Quad, &[cells; 2]).unwrap(), 2, 1).unwrap()
}

fn rhs(s: &Space, mean: f64, device: &Device) -> Vector {
    Load { s: s.clone(), mean }.on(&s.mesh().cells(), device).unwrap().evaluate().unwrap()
}

fn true_residual(s: &Space, walls: &Dirichlet, rhs: &Vector, x: &Vector) -> ceed_dsl::Result<f64> {
    let [rhs, x] = [rhs, x].map(|vector| vector.to_precision(Precision::F64).unwrap());
    let (operator, mut residual) = (laplacian(s, x.device()), rhs.clone());
    residual.axpy(-1.0, &operator.applied_to(&x)?)?;
    let homogeneous = Jacobi::new(Vector::zeros(x.device(), x.len())?)?;
    Ok(walls.lift(&homogeneous, &residual)?.norm()? / walls.lift(&operator, &rhs)?.norm()?)
}

#[test]
fn krylov_methods_stop_at_the_floor_and_say_so() -> ceed_dsl::Result<()> {
    let s = space(5);
    for device in singles() {
        // Conditions serve both precisions.
        let double = device.with_precision(Precision::F64);
        let walls = Dirichlet::on(&s).fix("x0", |[_, y, _]| [0.1 * y]).tie("x1", 0).build(&double)?;
        let (operator, rhs) = (laplacian(&s, &device), noise(&device, s.num_dofs(), 1));
        let jacobi = Jacobi::new(operator.diagonal()?)?;
        let chebyshev = Chebyshev::new(&operator, jacobi.clone(), &walls)?;
        for (method, tolerance) in [(0, 1e-10), (0, 1e-3), (1, 1e-10), (2, 1e-10), (3, 1e-10)] {
            let (mut x, cg) =
                (Vector::zeros(&device, rhs.len())?, Cg::new(&operator).dirichlet(&walls).tolerance(tolerance));
            let done = match method {
                0 => cg.jacobi(&jacobi).solve(&rhs, &mut x)?,
                1 => cg.preconditioner(&chebyshev).solve(&rhs, &mut x)?,
                2 => Minres::new(&operator).dirichlet(&walls).preconditioner(&jacobi).solve(&rhs, &mut x)?,
                _ => Gmres::new(&operator).dirichlet(&walls).preconditioner(&chebyshev).solve(&rhs, &mut x)?,
            };
            let residual = true_residual(&s, &walls, &rhs, &x)?;
            let what = format!("method {method} on {device}: {done:?}, truly {residual:e}");
            assert!(residual < tolerance.max(2e-5) && done.iterations < 150, "{what}");
            assert!((0.3..3.0).contains(&(done.residual / residual)), "{what}");
        }
    }
    Ok(())
}

#[test]
fn a_floor_near_the_load_is_no_solution() -> ceed_dsl::Result<()> {
    let (device, mesh) = (Device::cpu().with_precision(Precision::F32), Mesh::unit_box(Topology::Quad, &[600, 1])?);
    let s = Space::new(&mesh, 1, 1)?;
    let (operator, walls) = (laplacian(&s, &device), Dirichlet::on(&s).fix("x0", |_| [0.0]).build(&device)?);
    let mut x = Vector::zeros(&device, s.num_dofs())?;
    let cg = Cg::new(&operator).dirichlet(&walls).max_iterations(3000);
    assert_refused(cg.solve(&rhs(&s, 1.0, &device), &mut x), "f32 has too few digits");
    Ok(())
}

#[test]
fn singular_systems_are_solved_only_if_they_can_be() -> ceed_dsl::Result<()> {
    let (device, s) = (Device::cpu().with_precision(Precision::F32), space(4));
    let (operator, constants) = (laplacian(&s, &device), NullSpace::constants(&s, &device)?);
    let (balanced, zeros) = (rhs(&s, 0.0, &device), Vector::zeros(&device, s.num_dofs())?);
    let mut x = zeros.clone();
    Cg::new(&operator).null_space(&constants).solve(&balanced, &mut x)?;
    assert!(true_residual(&s, &Dirichlet::zero(&device, x.len(), &[])?, &balanced, &x)? < 2e-5);
    for mean in [1.0, 0.01] {
        let unbalanced = rhs(&s, mean, &device);
        assert!(Cg::new(&operator).null_space(&constants).solve(&unbalanced, &mut zeros.clone()).is_err());
        assert!(Cg::new(&operator).max_iterations(500).solve(&unbalanced, &mut zeros.clone()).is_err());
        assert!(Gmres::new(&operator).max_iterations(500).solve(&unbalanced, &mut zeros.clone()).is_err());
    }
    Ok(())
}

#[test]
fn newton_finds_the_root_of_f64() -> ceed_dsl::Result<()> {
    let s = space(4);
    let walls = Dirichlet::on(&s).fix("x0", |_| [0.5]).build(&Device::cpu())?;
    let root = |precision| -> ceed_dsl::Result<Vector> {
        let device = Device::cpu().with_precision(precision);
        let (residual, mut u) =
            (Heat { s: s.clone() }.on(&s.mesh().cells(), &device)?, Vector::zeros(&device, s.num_dofs())?);
        Newton::new(&residual).dirichlet(&walls).solve(&mut u)?;
        u.to_precision(Precision::F64)
    };
    let (mut error, expected) = (root(Precision::F32)?, root(Precision::F64)?);
    error.axpy(-1.0, &expected)?;
    assert!(error.norm()? < 1e-5 * expected.norm()?, "{}", error.norm()? / expected.norm()?);
    Ok(())
}

#[test]
fn mixed_parts_and_what_needs_f64_are_refused() -> ceed_dsl::Result<()> {
    let (double, s) = (Device::cpu(), space(2));
    let single = double.with_precision(Precision::F32);
    let [narrow, wide] = [&single, &double].map(|device| noise(device, s.num_dofs(), 1));
    let (operator, jacobi) = (laplacian(&s, &single), Jacobi::new(wide.clone())?);
    let cg = Cg::new(&operator);
    assert_refused(cg.solve(&wide, &mut narrow.clone()), "the right-hand side must be in f32, but is in f64");
    assert_refused(cg.solve(&narrow, &mut wide.clone()), "the solution must be in f32");
    assert_refused(cg.jacobi(&jacobi).solve(&narrow, &mut narrow.clone()), "the preconditioner must be in f32");
    assert_refused(Amg::new(&operator, None), "only for f64");
    assert_refused(Lobpcg::new(&operator, &operator).solve(1), "the eigenvalue solver is only for f64");
    let cells = laplacian(&Space::discontinuous(s.mesh(), 1, 1)?, &single);
    assert_refused(cells.element_block_diagonal(), "only for f64");
    Ok(())
}
