//! `Multigrid` on cells of 100:1, and with coefficients that depend on the direction as much.

use ceed_dsl::Topology::{Hex, Prism, Quad, Tet, Triangle};
use ceed_dsl::prelude::*;
use ceed_dsl::{Preconditioner, Result};
use ceed_dsl_tests::devices;

use super::flows::{scalar, true_residual};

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
    for (topology, degree, most) in [
        (Quad, 2, 20),
        (Quad, 6, 20),
        (Triangle, 3, 18),
        (Triangle, 6, 20),
        (Hex, 2, 25),
        (Hex, 4, 30),
        (Prism, 3, 30),
        (Tet, 3, 25),
    ] {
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
fn the_nodes_in_simplices_and_prisms_follow_the_strong_direction_through_a_refresh() -> Result<()> {
    fn check<const D: usize>(
        topology: Topology,
        cells: usize,
        degree: usize,
        most: usize,
        device: &Device,
    ) -> Result<()> {
        let s = Space::new(&Mesh::unit_box(topology, &[cells; D])?, degree, 1)?;
        let with =
            |along_x| Conduction::<D> { s: s.clone(), along_x }.on(&s.mesh().cells(), device).map(Composite::from);
        let conditions = Dirichlet::on(&s).fix("y0", |_| [0.0]).build(device)?;
        let mut multigrid = Multigrid::new(with(1e-4)?, &conditions)?;
        for operator in [with(1e-4)?, with(1e4)?] {
            multigrid.refresh(&operator)?;
            let count = iterations(&operator, &conditions, &multigrid)?;
            assert!(count <= most, "{count} iterations on a {topology} of degree {degree}");
        }
        Ok(())
    }
    devices().iter().try_for_each(|device| check::<2>(Triangle, 3, 6, 18, device))?;
    check::<3>(Tet, 2, 5, 33, &Device::cpu())?;
    check::<3>(Prism, 2, 5, 24, &Device::cpu())
}

/// The grid's lines cross the strong direction at a slope of up to a fifth.
fn sheared_square(cells: usize) -> Result<Mesh> {
    Mesh::unit_box(Quad, &[cells; 2])?.mapped(1, |[x, y, _]| [x + 0.2 * y * (3.0 * x).sin(), 0.01 * y, 0.0])
}

fn cycles(multigrid: &Multigrid) -> Result<String> {
    Ok(multigrid.report()?.parts[0].name.replace("low-order-refined, ", ""))
}

#[test]
fn only_sheared_cells_take_several_cycles_and_a_refresh_chooses_again() -> Result<()> {
    let (s, device) = (Space::new(&sheared_square(10)?, 4, 1)?, Device::cpu());
    let with = |along_x| Conduction::<2> { s: s.clone(), along_x }.on(&s.mesh().cells(), &device).map(Composite::from);
    let (sheared, even, conditions) = (with(1.0)?, with(1e4)?, Dirichlet::on(&s).fix("x0", |_| [0.0]).build(&device)?);
    let mut multigrid = Multigrid::new(&sheared, &conditions)?;
    let count = iterations(&sheared, &conditions, &multigrid)?;
    assert!(count <= 30 && cycles(&multigrid)? != "1 cycle", "{count} iterations");
    multigrid.refresh(&even)?;
    assert_eq!(cycles(&multigrid)?, "1 cycle");
    assert!(iterations(&even, &conditions, &multigrid)? <= 20);
    Ok(())
}

#[test]
fn a_null_vector_is_not_taken_for_a_poor_cycle() -> Result<()> {
    for (mesh, is_poor) in [(thin_box(Quad, 8)?, false), (sheared_square(8)?, true)] {
        let (s, device) = (Space::new(&mesh, 4, 1)?, Device::cpu());
        let (operator, none) = (scalar(&s, [1.0, 0.0, 0.0], &device)?, Dirichlet::zero(&device, s.num_dofs(), &[])?);
        let multigrid = Multigrid::new(&operator, None)?;
        assert_eq!(cycles(&multigrid)? != "1 cycle", is_poor);
        let solution = Vector::from_slice(&device, &s.interpolate(|[x, y, _]| [(9.0 * x + y).sin()])?)?;
        let (rhs, mut x) = (operator.applied_to(&solution)?, Vector::zeros(&device, s.num_dofs())?);
        Cg::new(&operator).preconditioner(&multigrid).tolerance(1e-8).max_iterations(30).solve(&rhs, &mut x)?;
        assert!(true_residual(&operator, &none, &rhs, &x)? < 1.1e-8);
    }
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
