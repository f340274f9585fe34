//! Levels in `f32` under an iteration in `f64`.

use ceed_dsl::prelude::*;
use ceed_dsl::{Precision, Preconditioner, Result};
use ceed_dsl_examples::InteriorPenalty;
use ceed_dsl_tests::{StandIn, devices, on_ranks};

use super::{assert_refused, laplacian, noise};

/// The coefficient is `inner` in the middle of the unit square and `outer` around it, once `offset` has cancelled.
#[operator(input(u, space = s), output(v, space = s))]
fn inclusion(
    #[position] x: SVector<2>,
    #[grad(u)] du: SVector<2>,
    #[param] kappa: (f64, f64),
    #[param] offset: f64,
    #[grad(v)] dv: &mut SVector<2>,
) {
    let (outer, inner) = kappa;
    let is_inner = (x[0] - 0.5).abs() < 0.25 && (x[1] - 0.5).abs() < 0.25;
    let coefficient = (offset + if is_inner { inner } else { outer }) - offset;
    assert!(coefficient > 0.0);
    *dv = coefficient * du;
}

/// The coefficient is a root, by an iteration that cannot end in `f32`.
#[operator(input(u, space = s), output(v, space = s))]
fn rooted(#[position] x: SVector<2>, #[grad(u)] du: SVector<2>, #[grad(v)] dv: &mut SVector<2>) {
    let (square, mut root) = (2.0 + x[0], 1.0);
    while (root * root - square).abs() > 1e-13 {
        root = 0.5 * (root + square / root);
    }
    *dv = root * du;
}

#[operator(input(u, space = s), output(v, space = s))]
fn elastic(#[grad(u)] du: SMatrix<2, 2>, #[grad(v)] dv: &mut SMatrix<2, 2>) {
    *dv = du + du.transpose() + du.trace() * SMatrix::identity();
}

fn square(cells: usize, degree: usize) -> Space {
    Space::new(&Mesh::unit_box(Topology::Quad, &[cells; 2]).unwrap(), degree, 1).unwrap()
}

fn walls(s: &Space, device: &Device) -> Dirichlet {
    Dirichlet::on(s).fix("x0", |_| [0.0]).build(device).unwrap()
}

fn with_inclusion(s: &Space, kappa: (f64, f64), offset: f64, device: &Device) -> Composite {
    Inclusion { s: s.clone(), kappa, offset }.on(&s.mesh().cells(), device).unwrap().into()
}

/// The iterations to a true residual of 1e-10, for a load of this `size` whose solution is rough.
fn iterations(operator: &Composite, walls: &Dirichlet, multigrid: &Multigrid, size: f64) -> Result<usize> {
    let (device, len) = (operator.device(), operator.input_len());
    let (mut solution, constrained) = (noise(device, len, 1), walls.constrain(operator));
    solution.scale(size)?;
    walls.impose(&mut solution)?;
    let [mut rhs, mut x, mut residual] = [(); 3].map(|()| Vector::zeros(device, len).unwrap());
    constrained.apply(&solution, &mut rhs)?;
    let done = Cg::new(operator).dirichlet(walls).preconditioner(multigrid).solve(&rhs, &mut x)?;
    constrained.apply(&x, &mut residual)?;
    residual.axpy(-1.0, &rhs)?;
    let squares = [residual.dot(&residual)?, rhs.dot(&rhs)?];
    let [left, whole] = operator.halo().map_or(Ok(squares), |halo| halo.ranks().sum(squares))?;
    assert!(left <= 1e-20 * whole, "{:e}", (left / whole).sqrt());
    Ok(done.iterations)
}

/// The levels that run in `f32`. They may cost one iteration, and one more in twenty.
#[track_caller]
fn single_levels(operator: &Composite, walls: &Dirichlet, size: f64) -> usize {
    let double = Multigrid::new(operator, walls).unwrap().level_precision(Precision::F64).unwrap();
    let expected = iterations(operator, walls, &double, size).unwrap();
    let single = double.level_precision(Precision::F32).unwrap();
    let found = iterations(operator, walls, &single, size).unwrap();
    assert!(
        found <= expected + 1 + expected / 20,
        "{found} iterations in place of {expected}, on {}",
        operator.device()
    );
    single.single_levels()
}

#[test]
fn they_are_the_default_for_factorised_levels_that_outgrow_the_cache() -> Result<()> {
    let triangles = Space::new(&Mesh::unit_box(Topology::Triangle, &[4; 2])?, 4, 1)?;
    for (s, cache_bytes, is_single) in
        [(square(4, 4), 8000, true), (square(4, 4), 80_000, false), (triangles, 8000, false)]
    {
        let device = StandIn::with_cache(cache_bytes).unwrap().device();
        let multigrid = Multigrid::new(with_inclusion(&s, (1.0, 1.0), 0.0, &device), &walls(&s, &device))?;
        assert_eq!(multigrid.single_levels() > 0, is_single, "with a cache of {cache_bytes} bytes");
    }
    Ok(())
}

#[test]
fn units_and_jumps_cost_no_iterations() {
    let s = square(4, 4);
    for device in devices() {
        let walls = walls(&s, &device);
        for (kappa, size) in [((1.0, 1e6), 1.0), ((1e-20, 1e-20), 1e-40), ((1e30, 1e30), 1e60)] {
            assert!(single_levels(&with_inclusion(&s, kappa, 0.0, &device), &walls, size) > 0, "{kappa:?} on {device}");
        }
    }
}

#[test]
fn what_f32_cannot_do_comes_from_f64() {
    let s = square(4, 4);
    for device in devices() {
        let (walls, rooted) = (walls(&s, &device), Rooted { s: s.clone() }.on(&s.mesh().cells(), &device).unwrap());
        assert!(single_levels(&rooted, &walls, 1.0) > 0);
        // In `f32` the first offset leaves two digits of the coefficient, and the second makes the function fail.
        for offset in [1e5, 1e9] {
            assert!(single_levels(&with_inclusion(&s, (1.1, 3.3), offset, &device), &walls, 1.0) > 0);
        }
    }
}

#[test]
fn levels_beyond_its_range_or_its_digits_stay_in_f64() -> Result<()> {
    let (device, s) = (Device::cpu(), square(4, 4));
    for kappa in [(1e-40, 1e-40), (1e40, 1e40), (1.0, 1e12)] {
        assert_eq!(single_levels(&with_inclusion(&s, kappa, 0.0, &device), &walls(&s, &device), 1.0), 0, "{kappa:?}");
    }
    Ok(())
}

#[test]
fn thin_beams_stretched_cells_and_constraints_work() -> Result<()> {
    let device = Device::cpu();
    let beam = Mesh::unit_box(Topology::Quad, &[15, 1])?.mapped(1, |[x, y, _]| [30.0 * x, y, 0.0])?;
    let s = Space::new(&beam, 4, 2)?;
    let held = Dirichlet::on(&s).fix("x0", |_| [0.0; 2]).tie("x1", 1).build(&device)?;
    assert!(single_levels(&Elastic { s: s.clone() }.on(&beam.cells(), &device)?.into(), &held, 1.0) > 0);

    let layer = Mesh::unit_box(Topology::Quad, &[4, 6])?.mapped(1, |[x, y, _]| [x, y.powi(5), 0.0])?;
    let s = Space::new(&layer, 4, 1)?;
    assert!(single_levels(&laplacian(&s, &device), &walls(&s, &device), 1.0) > 0);
    Ok(())
}

#[test]
fn ranks_and_facets_work() {
    let (whole, owners) = (Mesh::unit_box(Topology::Quad, &[4, 4]).unwrap(), [[0; 8], [1; 8]].concat());
    on_ranks(3, |ranks| {
        let (mesh, device) = (whole.part(&ranks, &owners).unwrap(), &Device::cpu_with_threads(1).unwrap());
        let space = &Space::discontinuous(&mesh, 4, 1).unwrap();
        let penalty = InteriorPenalty::<2> { space, device };
        let facets = [penalty.between_cells().unwrap(), penalty.on_wall(&mesh.boundary()).unwrap()];
        let operator = facets.into_iter().try_fold(laplacian(space, device), Composite::with).unwrap();
        assert!(single_levels(&operator, &Dirichlet::zero(device, space.num_dofs(), &[]).unwrap(), 1.0) > 0);
    });
}

#[test]
fn a_refresh_judges_the_levels_anew() -> Result<()> {
    let (device, s) = (Device::cpu(), square(4, 4));
    let (walls, of) = (walls(&s, &device), |kappa| with_inclusion(&s, (kappa, 2.0 * kappa), 0.0, &device));
    let mut multigrid = Multigrid::new(of(1.0), &walls)?.level_precision(Precision::F32)?;
    let first = iterations(&of(1.0), &walls, &multigrid, 1.0)?;
    for (kappa, is_single) in [(1e50, false), (1e-9, true)] {
        multigrid.refresh(&of(kappa))?;
        assert_eq!((multigrid.single_levels() > 0, multigrid.is_fixed_matrix()), (is_single, !is_single));
        assert_eq!(multigrid.report()?.to_string().contains("f32"), is_single);
        assert_eq!(iterations(&of(kappa), &walls, &multigrid, 1.0)?, first);
    }

    let single = device.with_precision(Precision::F32);
    let rhs = noise(&single, s.num_dofs(), 1);
    assert_refused(multigrid.apply(&rhs, &mut rhs.clone()), "Multigrid's input must be in f64");
    assert_refused(Multigrid::new(laplacian(&s, &single), &walls), "`level_precision`");
    Ok(())
}
