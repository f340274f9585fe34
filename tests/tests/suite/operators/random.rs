//! Seeded random setups: apply, transpose, diagonals and matrix against the dense calculation.

use ceed_dsl::{Device, Vector};
use ceed_dsl_tests::replay::operator;
use ceed_dsl_tests::{Call, StandIn};
use fastrand::Rng;

use super::cases::{Functions, Numbering, Sampling, Setup};
use super::{assert_matches_dense, assert_replays, dense};

fn setup(seed: u64) -> Setup {
    let mut rng = Rng::with_seed(seed);
    let forms = [
        "mass",
        "poisson",
        "advection_diffusion_reaction",
        "linear_elasticity",
        "stokes",
        "hdiv_mass_divdiv",
        "hcurl_mass_curlcurl",
    ];
    let physics = forms[seed as usize % forms.len()];
    let has_vector_shapes = physics.starts_with('h');
    let dim = rng.usize(1 + usize::from(has_vector_shapes)..=3);
    let space_dim = if rng.usize(..4) == 0 { rng.usize(dim..=3) } else { dim };
    let (degree, num_elem) = (rng.usize(1..=[12, 5, 2][dim - 1]), rng.usize(1..=[40, 11, 9][dim - 1]));
    let q = rng.usize(degree.max(2) - 1..=degree + 3);
    let rule = match rng.usize(..if has_vector_shapes { 5 } else { 7 }) {
        0..2 => Sampling::Gauss(q),
        2 => Sampling::Lobatto(if rng.bool() { degree + 1 } else { q + 1 }),
        3..5 => Sampling::Explicit(rng.usize(1..40)),
        _ => Sampling::Arbitrary(
            (0..num_elem).map(|elem| rng.usize(usize::from(elem == 0)..[3, 40][elem % 2])).collect(),
        ),
    };
    let from_tables = match rule {
        Sampling::Arbitrary(_) => false,
        Sampling::Explicit(_) => true,
        _ => has_vector_shapes || rng.usize(..5) == 0,
    };
    let numberings = [Numbering::Periodic, Numbering::Signs, Numbering::Tridiagonal, Numbering::Strided];
    Setup {
        space_dim,
        num_comp: match physics {
            "linear_elasticity" | "stokes" => space_dim,
            _ if has_vector_shapes => 1,
            _ => rng.usize(1..=4),
        },
        num_elem,
        basis: if from_tables { Functions::Tables(rng.usize(1..25)) } else { Functions::Degree(degree) },
        geometry_degree: rng.usize(1..=3),
        numbering: numberings.get(rng.usize(..8)).copied().unwrap_or(Numbering::Shuffled),
        is_blocked: rng.bool(),
        ..Setup::new(physics, dim, degree, rule)
    }
}

fn on_every_device(seeds: std::ops::Range<u64>) {
    for seed in seeds {
        assert_matches_dense(&setup(seed).case(seed), &format!("seed {seed}, {:?}", setup(seed)));
    }
}

#[test]
fn first_setups_on_every_device() {
    on_every_device(0..21);
}

#[test]
fn second_setups_on_every_device() {
    on_every_device(21..42);
}

#[test]
fn every_setup_is_applied_in_one_launch() {
    for seed in 0..42 {
        let (card, case) = (StandIn::new(), setup(seed).case(seed));
        let operator = operator(&case, &case.parts[0], "u", &card.device()).unwrap();
        let u = Vector::from_slice(&card.device(), &case.inputs["u"]).unwrap();
        let (mut v, before) = (operator.applied_to(&u).unwrap(), card.count(Call::Launch));
        operator.apply(&u, &mut v).unwrap();
        assert_eq!(card.count(Call::Launch), before + 1, "seed {seed}");
    }
}

/// The CPU compiles nothing, so it can afford many more.
#[test]
fn many_setups_at_every_simd_width() {
    let levels = Device::cpu_simd_levels(1).unwrap();
    for seed in 100..300 {
        let case = setup(seed).case(seed);
        let expected = dense::arrays(&case);
        for device in &levels {
            assert_replays(&case, device, &expected, &format!("seed {seed}, {:?}", setup(seed)));
        }
    }
}
