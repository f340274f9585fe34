//! Dense tables on matrix units.

use ceed_dsl::prelude::*;
use ceed_dsl::{DeviceKind, Precision, Result};
use ceed_dsl_tests::replay::operator;
use ceed_dsl_tests::{StandIn, devices};

use super::cases::{EVERYTHING, Functions, Numbering, Sampling, Setup};
use super::{assert_close, assert_replays, dense};
use crate::multigrid::random;

/// The GPU that the tests were asked to use; or else a stand-in with the warps and the instructions of `architecture`.
fn gpus(architecture: &str) -> Vec<Device> {
    match &devices()[..] {
        [named] if !named.to_string().contains("stand-in") => {
            Vec::from_iter((named.kind() != DeviceKind::Cpu).then(|| named.clone()))
        }
        _ => vec![StandIn::posing_as(architecture, 0).unwrap().device()],
    }
}

fn of_tables(physics: &'static str, nodes: usize, points: usize) -> Setup {
    Setup {
        basis: Functions::Tables(nodes),
        num_elem: 37,
        arrays: &["apply"],
        ..Setup::new(physics, 3, 0, Sampling::Explicit(points))
    }
}

#[track_caller]
fn assert_tiled(operator: &Operator) {
    assert!(operator.source().unwrap().contains("IS_TILED = true"), "{}", operator.describe().unwrap());
}

/// No count fills its last tile, and the elements do not fill their last warp.
#[test]
fn each_kind_of_units_gives_the_dense_results() {
    let cases = [
        ("sm_90", Setup { num_comp: 3, is_blocked: true, ..of_tables("linear_elasticity", 13, 11) }),
        ("sm_80", Setup { numbering: Numbering::Tridiagonal, ..of_tables("hcurl_mass_curlcurl", 9, 17) }),
        ("gfx90a", Setup { num_comp: 2, ..of_tables("advection_diffusion_reaction", 19, 37) }),
        ("gfx1100", Setup { numbering: Numbering::Signs, ..of_tables("hdiv_mass_divdiv", 15, 6) }),
    ];
    for (architecture, setup) in cases {
        let case = setup.case(3);
        for device in gpus(architecture).iter().map(Device::preferring_tiles) {
            assert_tiled(&operator(&case, &case.parts[0], "u", &device).unwrap());
            assert_replays(&case, &device, &dense::arrays(&case), &format!("{setup:?}"));
        }
    }
}

#[test]
fn transposes_diagonals_and_matrices_are_right_in_a_fixed_order() {
    let case = Setup { num_comp: 2, num_elem: 5, arrays: EVERYTHING, ..of_tables("poisson", 7, 9) }.case(4);
    for device in gpus("sm_90") {
        assert_replays(&case, &device.preferring_tiles().deterministic(), &dense::arrays(&case), "Poisson");
    }
}

#[operator(input(u, space = s), output(v, space = s), data(stiffness), store(energy))]
fn hardening(
    #[grad(u)] du: SVector<3>,
    #[position] x: SVector<3>,
    #[value(stiffness)] stiffness: f64,
    #[grad(v)] dv: &mut SVector<3>,
    #[value(energy)] energy: &mut f64,
) {
    // Lanes part ways here, and must be together again for the next product.
    let mut factor = stiffness;
    if x[0] > 0.4 {
        factor += du.dot(du);
    }
    *dv = factor * du;
    *energy = factor * du.dot(du);
}

fn bind(space: &Space, device: &Device) -> Result<(ceed_dsl::SpaceOperator<Hardening>, Store)> {
    let (cells, energy) = (space.mesh().cells(), Store::new());
    let stiffness = space.at_points(&cells, device, |[x, y, z]| [1.0 + x + y * z])?;
    Ok((Hardening { s: space.clone(), stiffness, energy: energy.clone() }.on(&cells, device)?, energy))
}

/// Degree 4 has too many points for the batched layout of what is stored at them.
#[test]
fn a_nonlinear_operator_with_data_and_a_store_matches_the_cpu() -> Result<()> {
    for (architecture, degree) in [("sm_90", 4), ("gfx90a", 2)] {
        let space = Space::new(&Mesh::distorted_box(Topology::Tet, 1, 27)?, degree, 1)?;
        let results = |device: &Device| -> Result<_> {
            let ((residual, energy), u) = (bind(&space, device)?, random(device, space.num_dofs()));
            let (value, stored) = (residual.applied_to(&u)?.to_vec()?, energy.get().unwrap().to_vec()?);
            let jacobian = residual.linearize(&u)?;
            jacobian.parts().filter(|_| device.kind() != DeviceKind::Cpu).for_each(assert_tiled);
            Ok([value, stored, jacobian.applied_to(&u)?.to_vec()?])
        };
        let expected = results(&Device::cpu())?;
        for device in gpus(architecture) {
            for (found, expected) in results(&device.preferring_tiles())?.iter().zip(&expected) {
                assert_close(found, expected, &format!("degree {degree} on {device}"));
            }
        }
    }
    Ok(())
}

#[test]
fn single_precision_takes_the_plain_version() -> Result<()> {
    let space = Space::new(&Mesh::distorted_box(Topology::Tet, 1, 27)?, 2, 1)?;
    let apply = |device: &Device| -> Result<_> {
        let residual = bind(&space, device)?.0;
        Ok((residual.applied_to(&random(device, space.num_dofs()))?.to_vec()?, residual))
    };
    let expected = apply(&Device::cpu())?.0;
    let largest = expected.iter().fold(0.0, |most: f64, x| most.max(x.abs()));
    for device in gpus("gfx90a") {
        let (found, residual) = apply(&device.with_precision(Precision::F32).preferring_tiles())?;
        for part in residual.parts() {
            assert_tiled(part);
            assert!(!part.describe()?.kernel.unwrap().uses_matrix_units);
        }
        assert!(found.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() < 1e-5 * largest));
    }
    Ok(())
}

#[test]
fn warps_can_keep_step_on_large_tables() -> Result<()> {
    let case = of_tables("poisson", 35, 23).case(5);
    let device = StandIn::posing_as("sm_90", 0).unwrap().device();
    let default = operator(&case, &case.parts[0], "u", &device).unwrap();
    let other = default.alternatives_labelled("1 to a thread, in step")?.swap_remove(0);
    for operator in [default, other] {
        assert!(operator.source()?.contains("WARPS_KEEP_STEP = true"));
        assert!(operator.describe()?.kernel.unwrap().uses_matrix_units);
        let found = operator.applied_to(&Vector::from_slice(&device, &case.inputs["u"])?)?.to_vec()?;
        assert_close(&found, &dense::arrays(&case)["apply"], &operator.describe()?.to_string());
    }
    Ok(())
}

#[operator(input(u, restriction = dofs, basis = shape), output(v, restriction = dofs, basis = shape))]
fn reference_mass(#[interp(u)] u: f64, #[interp(v)] v: &mut f64) {
    *v = u;
}

fn mass_on_a_strip(rows: usize) -> Result<ReferenceMass> {
    let Elements { dofs, shape, .. } = Space::new(&Mesh::unit_box(Topology::Triangle, &[9, rows])?, 2, 1)?.cells()?;
    Ok(ReferenceMass { dofs, shape })
}

#[test]
fn a_tiled_launch_zeroes_a_large_output() -> Result<()> {
    let (bindings, cpu) = (mass_on_a_strip(1200)?, Device::cpu());
    let device = StandIn::posing_as("sm_90", 600_000).unwrap().device().preferring_tiles();
    let (operator, len) = (bindings.clone().build(&device)?, bindings.dofs.l_size());
    let kernel = operator.describe()?.kernel.unwrap();
    assert!(kernel.zeroes_output && kernel.uses_matrix_units);
    let mut v = Vector::from_slice(&device, &vec![f64::NAN; len])?;
    operator.apply(&random(&device, len), &mut v)?;
    assert_close(&v.to_vec()?, &bindings.build(&cpu)?.applied_to(&random(&cpu, len))?.to_vec()?, "the mass");
    Ok(())
}

#[test]
fn a_card_whose_lanes_are_not_as_documented_does_without_its_units() -> Result<()> {
    let (bindings, cpu) = (mass_on_a_strip(1)?, Device::cpu());
    let len = bindings.dofs.l_size();
    let expected = bindings.clone().build(&cpu)?.applied_to(&random(&cpu, len))?.to_vec()?;
    for architecture in ["sm_90", "gfx90a"] {
        let card = StandIn::posing_as(architecture, 0).unwrap();
        card.confuse_lanes();
        let device = card.device().preferring_tiles();
        let operator = bindings.clone().build(&device)?;
        assert!(!operator.describe()?.kernel.unwrap().uses_matrix_units);
        assert_close(&operator.applied_to(&random(&device, len))?.to_vec()?, &expected, architecture);
    }
    Ok(())
}

#[test]
fn large_tables_take_the_units_by_default_and_small_ones_a_single_thread() -> Result<()> {
    for (degree, label) in [(1, "single thread"), (2, "single thread"), (3, "tiled, mma16, 2 to a thread;")] {
        let space = Space::new(&Mesh::distorted_box(Topology::Tet, 1, 27)?, degree, 1)?;
        let operator = Stiffness { s: space.clone() }.on(&space.mesh().cells(), &Device::cpu())?;
        let (default, _) = operator.parts().next().unwrap().sources_for("sm_90")?.swap_remove(0);
        assert!(default.starts_with(label), "degree {degree}: {default}");
    }
    Ok(())
}

#[operator(input(u, space = s), output(v, space = s))]
fn stiffness(#[grad(u)] du: SVector<3>, #[grad(v)] dv: &mut SVector<3>) {
    *dv = du;
}
