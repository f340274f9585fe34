//! `Multigrid` on cells of 100:1, and with coefficients that depend on the direction as much.

use ceed_dsl::Topology::{Hex, Prism, Quad, Tet, Triangle};
use ceed_dsl::prelude::*;
use ceed_dsl::{Preconditioner, Result};
use ceed_dsl_tests::devices;

use super::flows::true_residual;

#[operator(input(u, space = s), output(v, space = s))]
fn conduction<const D: usize>(
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<D>,
    #[param] along_x: f64,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<D>,
) {
    *v = 0.1 * u;
    *dv = du;
    dv[0] *= along_x;
}

#[operator(input(u, space = s), output(v, space = s))]
fn cooling(#[interp(u)] u: f64, #[interp(v)] v: &mut f64) {
    *v = 50.0 * u;
}

#[operator(input(u, space = s), output(v, space = s))]
fn elasticity(#[grad(u)] du: SMatrix<3, 3>, #[grad(v)] dv: &mut SMatrix<3, 3>) {
    *dv = du + du.transpose() + du.trace() * SMatrix::identity();
}

/// Wavy layers over a distorted grid, with the last direction a hundredth as long.
fn thin_box(topology: Topology, cells: usize) -> Result<Mesh> {
    let (dim, wave) = (topology.dim(), |t: f64, across: f64| t + 0.06 * (3.0 * t).sin() * (3.0 * across).cos());
    Mesh::unit_box(topology, &vec![cells; dim])?.mapped(1, |[x, y, z]| match dim {
        2 => [wave(x, 0.0), 0.01 * wave(y, x), 0.0],
        _ => [wave(x, y), wave(y, x), 0.01 * wave(z, x + y)],
    })
}

/// To 1e-8, for a rough load.
fn iterations(operator: &Composite, conditions: &Dirichlet, multigrid: &Multigrid) -> Result<usize> {
    let (device, mut random) = (operator.device(), fastrand::Rng::with_seed(1));
    let load: Vec<_> = (0..operator.input_len()).map(|_| random.f64() - 0.5).collect();
    let (rhs, mut x) = (Vector::from_slice(device, &load)?, Vector::zeros(device, load.len())?);
    let done = Cg::new(operator).dirichlet(conditions).preconditioner(multigrid).tolerance(1e-8).solve(&rhs, &mut x)?;
    assert!(true_residual(operator, conditions, &rhs, &x)? < 1.1e-8);
    Ok(done.iterations)
}

fn on_thin_box<const D: usize>(topology: Topology, cells: usize, degree: usize, device: &Device) -> Result<usize> {
    let s = Space::new(&thin_box(topology, cells)?, degree, 1)?;
    let operator = Conduction::<D> { s: s.clone(), along_x: 1.0 }.on(&s.mesh().cells(), device)?.into();
    let conditions = Dirichlet::on(&s).fix("x0", |_| [0.0]).build(device)?;
    iterations(&operator, &conditions, &Multigrid::new(&operator, &conditions)?)
}

#[test]
fn cells_of_100_to_1_take_few_iterations_on_each_shape() -> Result<()> {
    for (topology, degree, most) in
        [(Quad, 2, 20), (Quad, 6, 20), (Triangle, 3, 25), (Hex, 2, 25), (Hex, 4, 30), (Prism, 3, 30), (Tet, 3, 30)]
    {
        let count = match topology.dim() {
            2 => on_thin_box::<2>(topology, 12, degree, &Device::cpu())?,
            _ => on_thin_box::<3>(topology, 4, degree, &Device::cpu())?,
        };
        assert!(count <= most, "{count} iterations on a {topology} of degree {degree}");
    }
    Ok(())
}

#[test]
fn the_count_on_stretched_cells_grows_little_when_they_are_halved() -> Result<()> {
    let [coarse, fine] = [12, 24].map(|cells| on_thin_box::<2>(Quad, cells, 4, &Device::cpu()));
    let (coarse, fine) = (coarse?, fine?);
    assert!(5 * fine <= 6 * coarse, "{coarse} and then {fine} iterations");
    Ok(())
}

#[test]
fn a_coefficient_that_favours_one_direction_counts_as_a_stretch_and_is_refreshed() -> Result<()> {
    let mesh = Mesh::unit_box(Quad, &[6, 6])?;
    let s = Space::new(&mesh, 4, 1)?;
    for device in devices() {
        let wall = Cooling { s: s.clone() }.on(&mesh.boundary_group("y1")?, &device)?;
        let with = |along_x| Conduction::<2> { s: s.clone(), along_x }.on(&mesh.cells(), &device)?.with(&wall);
        let (first, second, conditions) = (with(1e-4)?, with(3e-4)?, Dirichlet::zero(&device, s.num_dofs(), &[])?);
        let mut multigrid = Multigrid::new(&first, &conditions)?;
        assert_eq!(multigrid.level_lens(), [s.num_dofs(); 2]);
        assert!(iterations(&first, &conditions, &multigrid)? <= 20);
        multigrid.refresh(&second)?;
        assert!(iterations(&second, &conditions, &multigrid)? <= 20);
    }
    let even = Conduction::<2> { s: s.clone(), along_x: 1.0 }.on(&mesh.cells(), &Device::cpu())?;
    assert_eq!(Multigrid::new(&even, None)?.level_lens().last(), Some(&49));
    assert_eq!(Multigrid::with_aspect_limit(&even, None, 0.0)?.level_lens(), [s.num_dofs(); 2]);
    let error = Multigrid::with_aspect_limit(&even, None, f64::NAN).unwrap_err();
    assert!(error.to_string().contains("aspect ratio must be zero or more"), "{error}");
    Ok(())
}

#[test]
fn a_thin_coating_on_a_rigid_wall_takes_few_iterations() -> Result<()> {
    let device = Device::cpu();
    let s = Space::new(&thin_box(Hex, 3)?, 3, 3)?;
    let operator = Elasticity { s: s.clone() }.on(&s.mesh().cells(), &device)?.into();
    let conditions = Dirichlet::on(&s).fix("z0", |_| [0.0; 3]).build(&device)?;
    let count = iterations(&operator, &conditions, &Multigrid::new(&operator, &conditions)?)?;
    assert!(count <= 30, "{count} iterations");
    Ok(())
}
