//! What a launch may do besides the default: other configurations, fixed orders, and zeroing ahead.

use ceed_dsl::Result;
use ceed_dsl::prelude::*;
use ceed_dsl_tests::replay::operator;
use ceed_dsl_tests::{StandIn, devices};

use super::cases::{Functions, Numbering, Sampling, Setup};
use super::mesh::{POINTS, from_fn, unit_mass};
use super::{assert_close, assert_replays, dense};
use crate::multigrid::random;

#[test]
fn every_configuration_that_tuning_tries_gives_the_same_result() -> Result<()> {
    let few = |setup| Setup { num_elem: 37, geometry_degree: 1, arrays: &["apply"], ..setup };
    let setups = [
        few(Setup::new("poisson", 3, 1, Sampling::Gauss(3))),
        few(Setup::new("poisson", 3, 3, Sampling::Lobatto(4))),
        few(Setup { basis: Functions::Tables(10), ..Setup::new("poisson", 3, 0, Sampling::Explicit(11)) }),
        Setup::new("poisson", 3, 1, Sampling::Arbitrary(vec![27, 0, 5, 40])),
    ];
    for (setup, device) in setups.iter().flat_map(|setup| devices().into_iter().map(move |device| (setup, device))) {
        let case = setup.case(1);
        let (operator, u) =
            (operator(&case, &case.parts[0], "u", &device).unwrap(), Vector::from_slice(&device, &case.inputs["u"])?);
        let alternatives = operator.tuning_alternatives()?;
        assert_eq!(alternatives.is_empty(), operator.describe()?.kernel.is_none());
        for operator in alternatives {
            let what = format!("{setup:?} as {}", operator.describe()?);
            assert_close(&operator.applied_to(&u)?.to_vec()?, &dense::arrays(&case)["apply"], &what);
        }
    }
    Ok(())
}

#[test]
fn tuning_leaves_the_stores_and_the_result_alone() -> Result<()> {
    // A real card would remember a winner on this tiny mesh.
    for device in [Device::cpu(), StandIn::new().device()] {
        let (bindings, u) = (unit_mass(&device, 5, 5 * POINTS), from_fn(&device, 11, |_| 1.0));
        let (seen, operator) = (bindings.seen.clone(), bindings.build(&device)?);
        assert!(operator.tune(&u)? >= 1.0);
        assert_eq!(seen.get().unwrap().sum()?, 0.0);
        assert!((operator.applied_to(&u)?.sum()? - 10.0).abs() < 1e-12);
        assert!(operator.tune(&from_fn(&device, 3, |_| 1.0)).is_err());
    }
    Ok(())
}

#[test]
fn fixed_orders_give_the_dense_results() {
    let of = |numbering, setup| Setup { numbering, num_elem: 70, geometry_degree: 1, ..setup };
    let setups = [
        of(Numbering::Signs, Setup { num_comp: 2, is_blocked: true, ..Setup::new("mass", 2, 1, Sampling::Gauss(2)) }),
        of(Numbering::Periodic, Setup { num_comp: 2, ..Setup::new("poisson", 2, 2, Sampling::Gauss(6)) }),
        of(Numbering::Tridiagonal, Setup::new("mass", 1, 3, Sampling::Gauss(4))),
        of(Numbering::Strided, Setup::new("mass", 1, 1, Sampling::Gauss(2))),
        of(Numbering::Shuffled, Setup { num_comp: 2, ..Setup::new("stokes", 2, 2, Sampling::Gauss(3)) }),
        Setup::new("mass", 2, 1, Sampling::Arbitrary(vec![9, 0, 40])),
    ];
    for setup in setups {
        let case = setup.case(2);
        for device in devices().iter().map(Device::deterministic) {
            assert_replays(&case, &device, &dense::arrays(&case), &format!("{setup:?}"));
        }
    }
}

#[operator(input(u, restriction = dofs, basis = shape), output(v, restriction = dofs, basis = shape))]
fn reference_mass(#[interp(u)] u: SVector<2>, #[interp(v)] v: &mut SVector<2>) {
    *v = u;
}

/// Applies a mass operator on a strip of `rows` by 9 squares, with some nodes past them that are in
/// none, to an output full of NaN. Its diagonal overwrites fresh memory.
fn assert_overwrites(device: &Device, rows: usize, zeroes_ahead: bool) -> Result<()> {
    assert_overwrites_strip(device, rows, &[], |node, _| node, zeroes_ahead)
}

/// The strip is periodic along the `directions`, and `renumber` takes a node and the number of nodes.
fn assert_overwrites_strip(
    device: &Device,
    rows: usize,
    directions: &[usize],
    renumber: fn(u32, u32) -> u32,
    zeroes_ahead: bool,
) -> Result<()> {
    for (degree, order) in [(1, Components::Interleaved), (5, Components::Blocked)] {
        let mesh = Mesh::unit_box(Topology::Quad, &[9, rows / (degree * degree)])?.periodic_along(directions)?;
        let Elements { dofs, shape, .. } = Space::new(&mesh, degree, 1)?.cells()?;
        let offsets = Vec::from_iter(dofs.offsets().unwrap().iter().map(|&node| renumber(node, dofs.l_size() as u32)));
        let dofs = Restriction::from_offsets(dofs.elem_size(), 2, dofs.l_size() + 100, order, &offsets)?;
        let apply = |device: &Device| -> Result<_> {
            let operator = ReferenceMass { dofs: dofs.clone(), shape: shape.clone() }.build(device)?;
            let (u, mut v) = (random(device, dofs.l_size()), from_fn(device, dofs.l_size(), |_| f64::NAN));
            operator.apply(&u, &mut v)?;
            operator.apply(&u, &mut v)?;
            operator.apply_add(&u, &mut v)?;
            Ok((v.to_vec()?, operator.diagonal()?.to_vec()?, operator.describe()?.kernel))
        };
        let (expected, expected_diagonal, _) = apply(&Device::cpu())?;
        for device in [device.clone(), device.deterministic()] {
            let (found, diagonal, kernel) = apply(&device)?;
            assert_eq!(kernel.unwrap().zeroes_output, zeroes_ahead, "at degree {degree}");
            assert_close(&found, &expected, &format!("degree {degree}"));
            assert_close(&diagonal, &expected_diagonal, &format!("the diagonal at degree {degree}"));
        }
    }
    Ok(())
}

#[test]
fn zeroing_within_the_launch_can_be_switched_off() -> Result<()> {
    assert_overwrites(&StandIn::with_cache(600_000).unwrap().device().zeroing_separately(), 4000, false)
}

/// The stand-in starts blocks in any order, and runs one at a time.
#[test]
fn a_launch_zeroes_an_output_that_is_larger_than_the_cache() -> Result<()> {
    assert_overwrites(&StandIn::with_cache(600_000).unwrap().device(), 4000, true)
}

#[test]
fn a_launch_zeroes_the_output_of_a_periodic_strip() -> Result<()> {
    assert_overwrites_strip(&StandIn::with_cache(600_000).unwrap().device(), 4000, &[0, 1], |node, _| node, true)
}

/// As when a code numbers each kind of node by itself, and against the order of its elements.
fn backwards_in_two_runs(node: u32, num_nodes: u32) -> u32 {
    num_nodes - 1 - (node / 2 + node % 2 * num_nodes.div_ceil(2))
}

#[test]
fn a_launch_zeroes_in_the_order_of_use_unless_the_nodes_are_scattered() -> Result<()> {
    let device = StandIn::with_cache(600_000).unwrap().device();
    assert_overwrites_strip(&device, 4000, &[], backwards_in_two_runs, true)?;
    assert_overwrites_strip(&device, 4000, &[], |node, num_nodes| node * 7919 % num_nodes, false)
}

#[test]
#[ignore = "needs an NVIDIA card"]
fn a_real_cuda_launch_zeroes_a_large_output() -> Result<()> {
    let device = Device::cuda(0)?;
    assert_overwrites(&device, 500_000, true)?;
    assert_overwrites_strip(&device, 500_000, &[], backwards_in_two_runs, true)
}

#[test]
#[ignore = "needs an NVIDIA card"]
fn a_real_cuda_launch_leaves_a_smaller_output_to_be_zeroed() -> Result<()> {
    let device = Device::cuda(0)?;
    [1000, 30_000].into_iter().try_for_each(|rows| assert_overwrites(&device, rows, false))
}
