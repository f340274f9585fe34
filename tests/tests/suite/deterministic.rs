//! The deterministic mode. The stand-in runs threads and blocks in another order at each launch.

use ceed_dsl::Result;
use ceed_dsl::prelude::*;
use ceed_dsl_tests::{Call, StandIn, devices};

use crate::multigrid::{elastic, laplacian, random, read};
use crate::operators::assert_close;
use crate::operators::mesh::{POINTS, chain, from_fn, lines, unit_mass};

fn bits(vector: &Vector) -> Vec<u64> {
    vector.to_vec().unwrap().into_iter().map(f64::to_bits).collect()
}

/// An apply, an `apply_add`, both diagonals and a solve.
fn outcome(space: &Space, device: &Device, max_iterations: usize) -> Result<Vec<Vec<u64>>> {
    let operator = elastic::<2>(space, &space.mesh().cells(), device)?;
    let u = random(device, space.num_dofs());
    let (mut added, mut x) = (u.clone(), u.clone());
    operator.apply_add(&u, &mut added)?;
    let jacobi = Jacobi::new(operator.diagonal()?)?;
    let stopped = Cg::new(&operator).jacobi(&jacobi).max_iterations(max_iterations).solve(&u, &mut x);
    assert!(stopped.unwrap_err().to_string().contains("no convergence"));
    Ok([operator.applied_to(&u)?, added, operator.diagonal()?, operator.point_block_diagonal()?, x]
        .iter()
        .map(bits)
        .collect())
}

#[test]
fn every_run_gives_the_same_bits() -> Result<()> {
    let space = Space::new(&read("plate_mixed_o1"), 2, 2)?;
    for device in devices().iter().map(Device::deterministic) {
        let first = outcome(&space, &device, 5)?;
        for _ in 0..3 {
            assert!(outcome(&space, &device, 5)? == first, "on {device}");
        }
    }
    // Otherwise this test could not fail.
    let ordinary = StandIn::new().device();
    assert!(outcome(&space, &ordinary, 1)?[0] != outcome(&space, &ordinary, 1)?[0]);
    Ok(())
}

#[test]
fn any_number_of_threads_gives_the_same_bits() -> Result<()> {
    let space = Space::new(&Mesh::distorted_box(Topology::Triangle, 2, 20_000)?, 2, 2)?;
    let on = |threads| outcome(&space, &Device::cpu_with_threads(threads)?.deterministic(), 5);
    let first = on(1)?;
    for threads in [2, 3, 16] {
        assert!(on(threads)? == first, "{threads} threads");
    }
    Ok(())
}

#[test]
fn a_multigrid_solve_gives_the_same_bits() -> Result<()> {
    let space = Space::new(&Mesh::distorted_box(Topology::Quad, 2, 80)?, 2, 1)?;
    for device in devices().iter().map(Device::deterministic) {
        let solve = || -> Result<_> {
            let walls = Dirichlet::zero(&device, space.num_dofs(), &space.dofs_on(&space.mesh().boundary())?)?;
            let (operator, mut x) = (laplacian::<2>(&space, &device)?, Vector::zeros(&device, space.num_dofs())?);
            let multigrid = Multigrid::new(&operator, &walls)?;
            Cg::new(&operator).dirichlet(&walls).preconditioner(&multigrid).solve(&random(&device, x.len()), &mut x)?;
            Ok(bits(&x))
        };
        assert!(solve()? == solve()?, "on {device}");
    }
    Ok(())
}

/// The size of the cache decides whether the first pairs go to the output.
#[test]
fn no_apply_leaves_partial_sums_for_the_next() -> Result<()> {
    let space = Space::new(&Mesh::distorted_box(Topology::Triangle, 2, 300)?, 2, 2)?;
    let mut results = Vec::new();
    for card in [StandIn::new(), StandIn::with_cache(1 << 20).unwrap()] {
        let device = card.device().deterministic();
        let operator = elastic::<2>(&space, &space.mesh().cells(), &device)?;
        let (u, nan) = (random(&device, space.num_dofs()), from_fn(&device, space.num_dofs(), |_| f64::NAN));
        let mut check = || -> Result<()> {
            let (mut v, mut added) = (nan.clone(), Vector::zeros(&device, u.len())?);
            operator.apply(&u, &mut v)?;
            operator.apply_add(&u, &mut added)?;
            results.extend([v.to_vec()?, added.to_vec()?]);
            Ok(())
        };
        check()?;
        operator.applied_to(&nan)?;
        check()?;
        card.fail(Call::Launch, 1);
        assert!(operator.applied_to(&nan).is_err());
        check()?;
    }
    let cpu = Device::cpu();
    let expected = elastic::<2>(&space, &space.mesh().cells(), &cpu)?.applied_to(&random(&cpu, space.num_dofs()))?;
    results.iter().for_each(|found| assert_close(found, &expected.to_vec().unwrap(), "an apply"));
    Ok(())
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
fn mapped_mass<const C: usize>(#[interp(u)] u: SVector<C>, #[interp(v)] v: &mut SVector<C>) {
    *v = u;
}

/// On a strip whose pairs are too many for the cache.
fn assert_zeroes_ahead<const C: usize>(device: &Device, degree: usize, rows: usize) -> Result<()> {
    let space = Space::new(&Mesh::unit_box(Topology::Quad, &[9, rows])?, degree, C)?;
    let (Elements { dofs, shape, nodes, map, .. }, u) = (space.cells()?, random(device, space.num_dofs()));
    let bindings =
        MappedMass::<C> { dofs, shape, nodes, map, x: Vector::from_slice(device, space.mesh().coordinates())? };
    let (ordinary, ordered) = (bindings.clone().build(device)?, bindings.build(&device.deterministic())?);
    assert!(ordered.describe()?.kernel.unwrap().zeroes_output, "at degree {degree}");
    let first = ordered.applied_to(&u)?;
    assert_close(&first.to_vec()?, &ordinary.applied_to(&u)?.to_vec()?, &format!("degree {degree}"));
    assert!(bits(&ordered.applied_to(&u)?) == bits(&first), "at degree {degree}");
    Ok(())
}

#[test]
fn zeroing_ahead_keeps_the_bits() -> Result<()> {
    let device = StandIn::with_cache(1 << 20).unwrap().device();
    assert_zeroes_ahead::<1>(&device, 1, 4000)?;
    assert_zeroes_ahead::<2>(&device, 5, 200)
}

#[test]
#[ignore = "needs an NVIDIA card"]
fn a_real_cuda_launch_that_zeroes_ahead_keeps_the_bits() -> Result<()> {
    let device = Device::cuda(0)?;
    assert_zeroes_ahead::<1>(&device, 1, 120_000)?;
    assert_zeroes_ahead::<2>(&device, 5, 5000)
}

/// With a node twice in an element, the diagonal is assembled column by column.
#[test]
fn a_diagonal_by_columns_gives_the_same_bits() -> Result<()> {
    let offsets: Vec<_> = (0..100).flat_map(|elem| [0, 1 + elem, 0]).collect();
    for device in devices().iter().map(Device::deterministic) {
        let mut bindings = unit_mass(&device, 100, 100 * POINTS);
        bindings.dofs = Restriction::from_offsets(3, 1, 101, Components::Blocked, &offsets)?;
        bindings.density = random(&device, 100 * POINTS);
        let operator = bindings.build(&device)?;
        let first = bits(&operator.diagonal()?);
        assert!((0..4).all(|_| bits(&operator.diagonal().unwrap()) == first), "on {device}");
    }
    Ok(())
}

#[operator(input(u, restriction = dofs, basis = shape), output(total, restriction = totals))]
fn integral(#[interp(u)] u: f64, #[value(total)] total: &mut f64) {
    *total = u;
}

#[test]
fn all_points_of_all_elements_can_add_to_one_entry() -> Result<()> {
    const ELEMENTS: usize = 150;
    let totals = Restriction::from_offsets(1, 1, 1, Components::Interleaved, &[0; ELEMENTS])?;
    let elements: Vec<_> = (0..POINTS * ELEMENTS).map(|point| (point * point % ELEMENTS) as u32).collect();
    let points = Points::new(1, ELEMENTS, &elements, &vec![0.3; elements.len()])?;
    for device in devices().iter().map(Device::deterministic) {
        let bindings = Integral { dofs: chain(ELEMENTS, 2, 1), shape: lines(&device, 1).shape, totals: totals.clone() };
        for operator in [bindings.clone().build(&device)?, bindings.build_at(&device, &points)?] {
            let count = operator.applied_to(&from_fn(&device, operator.input_len(), |_| 1.0))?.sum()?;
            assert!((count - (POINTS * ELEMENTS) as f64).abs() < 1e-10);
            let u = random(&device, operator.input_len());
            let first = bits(&operator.applied_to(&u)?);
            assert!((0..4).all(|_| bits(&operator.applied_to(&u).unwrap()) == first), "on {device}");
        }
    }
    Ok(())
}

#[operator(
    input(u, restriction = first, basis = shape),
    input(w, restriction = second, basis = other),
    output(v, restriction = first, basis = shape),
)]
fn two_views(#[interp(u)] u: f64, #[interp(w)] w: f64, #[interp(v)] v: &mut f64) {
    *v = u + 0.37 * w;
}

/// The diagonal writes `v` once for each input.
#[test]
fn one_restriction_under_two_names_gives_the_same_bits() -> Result<()> {
    let (rule, dofs) = (Rule::gauss(1, 2)?, chain(500, 1, 1));
    let tables = |values: [f64; 4]| Basis::h1_from_tables(&rule, &values, &[0.0; 4]);
    let (shape, other) = (tables([0.7, 0.3, 0.11, 0.93])?, tables([0.13, 0.41, 0.77, 0.29])?);
    let bindings = TwoViews { first: dofs.clone(), second: dofs, shape, other };
    let expected = bindings.clone().build(&Device::cpu())?.diagonal()?.to_vec()?;
    for device in devices().iter().map(Device::deterministic) {
        let operator = bindings.clone().build(&device)?;
        let first = operator.diagonal()?;
        assert_close(&first.to_vec()?, &expected, "the diagonal");
        assert!((0..8).all(|_| bits(&operator.diagonal().unwrap()) == bits(&first)), "on {device}");
    }
    Ok(())
}
