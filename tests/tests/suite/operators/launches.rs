//! The edges of a launch: few and many elements, the largest setups, threads, and what is counted.

use ceed_dsl::{Device, Vector};
use ceed_dsl_tests::replay::schema::Case;
use ceed_dsl_tests::replay::{operator, replay};
use ceed_dsl_tests::{Call, StandIn, devices};

use super::cases::{Functions, Numbering, Sampling, Setup};
use super::{assert_close, assert_matches_dense, assert_replays, dense};

const ADR: &str = "advection_diffusion_reaction";

fn applied(setup: Setup) -> Setup {
    Setup { arrays: &["apply"], ..setup }
}

#[test]
fn any_number_of_elements_fills_the_blocks() {
    for num_elem in [1, 2, 7, 8, 9, 23] {
        let setup = Setup { num_elem, ..applied(Setup::new("poisson", 3, 1, Sampling::Gauss(3))) };
        assert_matches_dense(&setup.case(1), &format!("{setup:?}"));
    }
}

#[test]
fn many_lines_of_degree_one_keep_to_the_block_limits() {
    let setup = Setup { num_elem: 5000, geometry_degree: 1, ..Setup::new("poisson", 1, 1, Sampling::Gauss(2)) };
    assert_matches_dense(&setup.case(2), "many lines");
}

#[test]
fn no_elements_give_zeros() {
    let setup = Setup { num_elem: 0, num_comp: 2, ..Setup::new(ADR, 2, 2, Sampling::Gauss(3)) };
    let mut case = setup.case(3);
    assert_matches_dense(&case, "no elements");
    case.expected = [("qfunction".into(), serde::de::IgnoredAny)].into();
    for device in devices() {
        assert!(replay(&case, &device).unwrap()["qfunction"].is_empty());
    }
}

#[test]
fn every_degree_runs_with_fewer_as_many_and_more_points() {
    for degree in 0..=12 {
        // The rules take turns, since each setup is one more kernel to compile.
        let rules = [Sampling::Gauss(degree.max(1)), Sampling::Lobatto(degree.max(1) + 1), Sampling::Gauss(degree + 2)];
        for dim in [1, 2] {
            let setup =
                Setup { num_elem: 2, ..applied(Setup::new(ADR, dim, degree, rules[(degree + dim) % 3].clone())) };
            assert_matches_dense(&setup.case(4), &format!("{setup:?}"));
        }
    }
}

#[test]
fn tables_larger_than_shared_memory_are_read_in_place() {
    let setup = Setup {
        num_elem: 2,
        num_comp: 3,
        basis: Functions::Tables(40),
        ..Setup::new(ADR, 3, 0, Sampling::Explicit(331))
    };
    assert_matches_dense(&Setup { arrays: &["apply", "diagonal"], ..setup }.case(5), "large tables");
}

#[test]
fn tables_may_have_more_nodes_than_points() {
    let setup = Setup { basis: Functions::Tables(10), ..Setup::new(ADR, 3, 0, Sampling::Explicit(4)) };
    assert_matches_dense(&setup.case(5), "more nodes than points");
}

#[test]
fn tensor_and_other_bases_share_an_operator() {
    let setup = Setup { num_comp: 3, basis: Functions::Tables(11), ..Setup::new("stokes", 3, 0, Sampling::Gauss(3)) };
    assert_matches_dense(&setup.case(6), "mixed bases");
}

#[test]
fn collocated_values_and_gradients_are_both_summed() {
    for dim in 1..=3 {
        let setup = Setup::new(ADR, dim, 2, Sampling::Lobatto(3));
        assert_matches_dense(&Setup { arrays: &["apply", "diagonal"], ..setup }.case(7), "collocated");
    }
}

#[test]
fn diffusion_runs_on_a_curved_surface() {
    let setup = Setup { space_dim: 3, ..Setup::new("poisson", 2, 2, Sampling::Gauss(4)) };
    assert_matches_dense(&setup.case(8), "surface");
}

/// Too large for the dense calculation, which checks the CPU's same steps at lower degrees.
fn large_setups() -> Vec<Case> {
    let setup = |physics, degree, rule| Setup {
        num_comp: 3,
        num_elem: 2,
        geometry_degree: 3,
        ..applied(Setup::new(physics, 3, degree, rule))
    };
    let setups = [
        setup("linear_elasticity", 12, Sampling::Gauss(14)),
        setup("linear_elasticity", 7, Sampling::Gauss(9)),
        setup(ADR, 12, Sampling::Gauss(16)),
        setup("stokes", 9, Sampling::Lobatto(10)),
        setup(ADR, 12, Sampling::Gauss(5)),
        setup(ADR, 12, Sampling::Arbitrary(vec![35, 2])),
    ];
    setups.iter().map(|setup| setup.case(9)).collect()
}

#[test]
fn the_largest_setups_match_the_cpu() {
    for (n, case) in large_setups().iter().enumerate() {
        let expected = replay(case, &Device::cpu_simd_levels(1).unwrap().pop().unwrap()).unwrap();
        for device in devices() {
            assert_replays(case, &device, &expected, &format!("large setup {n}"));
        }
    }
}

#[test]
fn an_apply_is_one_launch_and_no_allocation_even_at_degree_12() {
    let (card, case) = (StandIn::new(), &large_setups()[0]);
    let operator = operator(case, &case.parts[0], "u", &card.device()).unwrap();
    let u = Vector::from_slice(&card.device(), &case.inputs["u"]).unwrap();
    let mut v = Vector::zeros(&card.device(), u.len()).unwrap();
    let counts = || [Call::Launch, Call::Allocation, Call::Compile, Call::Download].map(|call| card.count(call));
    let before = counts();
    operator.apply(&u, &mut v).unwrap();
    assert_eq!(counts(), [before[0] + 1, before[1], before[2], before[3]]);
    operator.apply_add(&u, &mut v).unwrap();
    assert_eq!(counts(), [before[0] + 2, before[1], before[2], before[3]]);
    let twice: Vec<_> = replay(case, &Device::cpu()).unwrap()["apply"].iter().map(|x| 2.0 * x).collect();
    assert_close(&v.to_vec().unwrap(), &twice, "apply, then apply_add");
}

#[test]
fn threads_of_the_cpu_never_write_one_entry_at_once() {
    let arbitrary = Sampling::Arbitrary((0..2000).map(|elem| elem % 11).collect());
    for (rule, numbering) in [
        (Sampling::Gauss(3), Numbering::Shuffled),
        (Sampling::Gauss(3), Numbering::Tridiagonal),
        (arbitrary, Numbering::Shuffled),
    ] {
        let case =
            Setup { num_elem: 2000, num_comp: 2, geometry_degree: 1, numbering, ..Setup::new("stokes", 2, 1, rule) }
                .case(10);
        assert_replays(&case, &Device::cpu_with_threads(5).unwrap(), &dense::arrays(&case), "five threads");
    }
}

#[test]
fn several_threads_apply_one_operator() {
    let case = Setup::new("poisson", 3, 1, Sampling::Gauss(3)).case(11);
    let expected = &dense::arrays(&case)["apply"];
    for device in devices() {
        let operator = operator(&case, &case.parts[0], "u", &device).unwrap();
        let u = Vector::from_slice(&device, &case.inputs["u"]).unwrap();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    assert_close(&operator.applied_to(&u).unwrap().to_vec().unwrap(), expected, "from a thread")
                });
            }
        });
    }
}

#[test]
fn the_source_shows_the_stages_in_order() {
    let case = Setup::new("poisson", 3, 1, Sampling::Gauss(3)).case(12);
    for device in devices() {
        let source = operator(&case, &case.parts[0], "u", &device).unwrap().source().unwrap();
        let mut rest = &source[source.find("__global__").unwrap()..];
        for stage in
            ["u.ReadLVec", "u.Interp", "u.Grad", "Pointwise", "v.GradTranspose", "v.InterpTranspose", "v.WriteLVec"]
        {
            rest = &rest[rest.find(stage).unwrap_or_else(|| panic!("no {stage} in:\n{rest}"))..];
        }
        assert_eq!(source.matches("__global__").count(), 1);
    }
}

const WIDTH: usize = 64;

#[ceed_dsl::operator(input(x, restriction = nodes, basis = map), output(wide))]
fn spread(#[interp(x)] x: f64, #[value(wide)] wide: &mut [f64; WIDTH]) {
    for k in 0..WIDTH {
        wide[k] = x + k as f64;
    }
}

#[ceed_dsl::operator(data(wide), output(v, restriction = dofs, basis = shape))]
fn integrate_ends(#[value(wide)] wide: [f64; WIDTH], #[weight] w: f64, #[interp(v)] v: &mut f64) {
    *v = w * (wide[0] + wide[WIDTH - 1]);
}

fn assert_wide_data_is_kept(device: &Device, num_elem: usize) -> ceed_dsl::Result<()> {
    let super::mesh::Lines { dofs, shape, nodes, map, x } = super::mesh::lines(device, num_elem);
    let wide = Spread { nodes, map }.build(device)?.applied_to(&x)?;
    assert_eq!(wide.len(), num_elem * super::mesh::POINTS * WIDTH);
    let integral = IntegrateEnds { wide, dofs, shape }.build(device)?.evaluate()?.sum()?;
    let length = 2.0 * num_elem as f64;
    assert_close(&[integral], &[length * (length + (WIDTH - 1) as f64)], "the integral");
    Ok(())
}

#[test]
fn many_numbers_are_stored_at_each_point() -> ceed_dsl::Result<()> {
    devices().iter().try_for_each(|device| assert_wide_data_is_kept(device, 70))
}

#[test]
#[ignore = "needs a device with 40 GB"]
fn more_than_four_billion_numbers_are_stored() -> ceed_dsl::Result<()> {
    assert_wide_data_is_kept(&Device::best()?, 23_000_000)
}

#[test]
fn more_numbers_than_the_memory_holds_are_counted_and_refused() -> ceed_dsl::Result<()> {
    for device in devices() {
        let shape = super::mesh::lines(&device, 1).shape;
        let stage = shape.interp(&device, ceed_dsl::Batch::Elements(1 << 30), 1000)?;
        assert_eq!(stage.output_len(), 3000 << 30);
        let refusal = crate::device::device_error(Vector::zeros(&device, stage.output_len()));
        assert!(matches!(refusal, ceed_dsl::DeviceError::OutOfMemory { .. }));
    }
    Ok(())
}
