//! Operators at arbitrary points.

use ceed_dsl::prelude::*;
use ceed_dsl::{Batch, Error, PointsError};
use ceed_dsl_tests::{Call, StandIn, devices};

use super::cases::{Sampling, Setup};
use super::mesh::{from_fn, unit_mass};
use super::{assert_close, assert_matches_dense};

#[test]
fn elements_hold_any_number_of_points() {
    for dim in 1..=3 {
        for counts in [vec![2, 0, 0], vec![0, 3, 0], vec![0, 0, 0], vec![1, 150, 0, 33, 1]] {
            let setup = Setup::new("advection_diffusion_reaction", dim, 2, Sampling::Arbitrary(counts));
            let setup = Setup { arrays: &["apply", "diagonal"], ..setup };
            assert_matches_dense(&setup.case(1), &format!("{setup:?}"));
        }
    }
}

#[test]
fn every_output_is_written_however_the_points_are_spread() -> ceed_dsl::Result<()> {
    for counts in [&[2, 0, 0][..], &[0, 3, 0], &[0, 0, 0], &[1, 150, 0, 33, 1]] {
        let elements: Vec<u32> = (0..).zip(counts).flat_map(|(elem, &count)| vec![elem; count]).collect();
        let (count, len) = (elements.len(), 2 * counts.len() + 1);
        let points = Points::new(1, counts.len(), &elements, &vec![0.5; count])?.with_volumes(&vec![1.0; count])?;
        let positions: Vec<_> = elements.iter().map(|&elem| 2.0 * f64::from(elem) + 1.5).collect();
        for device in devices() {
            let mut bindings = unit_mass(&device, counts.len(), count);
            bindings.seen = from_fn(&device, count, |_| f64::NAN).into();
            let (mass, mut v) = (bindings.build_at(&device, &points)?, from_fn(&device, len, |_| f64::NAN));
            mass.apply(&from_fn(&device, len, |x| x), &mut v)?;
            assert_close(&mass.bindings().seen.get().unwrap().to_vec()?, &positions, "the store");
            assert_close(&[v.sum()?], &[positions.iter().sum()], "the output");
        }
    }
    Ok(())
}

#[test]
fn the_diagonal_of_two_inputs_of_different_size_is_the_matrix_s() {
    let setup = Setup { num_comp: 2, ..Setup::new("stokes", 2, 2, Sampling::Arbitrary(vec![5, 0, 40])) };
    assert_matches_dense(&setup.case(2), "Stokes at points");
}

#[test]
fn a_cubic_is_exact_although_its_rule_has_three_points() {
    let basis = Basis::lagrange(3, &Rule::gauss(1, 3).unwrap()).unwrap();
    let cubes: Vec<_> = basis.nodes().unwrap().iter().map(|x| x.powi(3)).collect();
    let points = Points::new(1, 1, &[0, 0], &[0.5, 1.0]).unwrap();
    for device in devices() {
        let u = Vector::from_slice(&device, &cubes).unwrap();
        let apply = |stage: ceed_dsl::Result<Operator>| stage.unwrap().applied_to(&u).unwrap().to_vec().unwrap();
        assert_close(&apply(basis.interp(&device, Batch::Points(&points), 1)), &[0.125, 1.0], "values");
        assert_close(&apply(basis.grad(&device, Batch::Points(&points), 1)), &[0.75, 3.0], "slopes");
    }
}

#[test]
fn data_follows_the_points_as_they_move_and_multiply() {
    let at = |elements: &[u32], coords: &[f64]| {
        Points::new(1, 3, elements, coords).unwrap().with_volumes(&vec![0.5; coords.len()]).unwrap()
    };
    for device in devices() {
        let mut bound = unit_mass(&device, 3, 2);
        bound.density = Vector::from_slice(&device, &[2.0, 20.0]).unwrap();
        let mut mass = bound.build_at(&device, &at(&[0, 2], &[0.0, 0.0])).unwrap();
        let u = from_fn(&device, 7, |x| x);
        let results = |mass: &Operator<super::mesh::Weighted>| {
            [mass.applied_to(&u).unwrap().to_vec().unwrap(), mass.bindings().seen.get().unwrap().to_vec().unwrap()]
                .concat()
        };
        assert_close(&results(&mass), &[0.0, 1.0, 0.0, 0.0, 0.0, 50.0, 0.0, 1.0, 5.0], "at first");
        mass.set_points(&at(&[1, 0], &[1.0, 0.0])).unwrap();
        assert_close(&results(&mass), &[0.0, 10.0, 0.0, 0.0, 4.0, 0.0, 0.0, 4.0, 1.0], "moved");
        mass.update_at(&at(&[2], &[1.0]), |bound| bound.density = from_fn(&device, 1, |_| 1.0)).unwrap();
        assert_close(&results(&mass), &[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 3.0, 6.0], "one point");
    }
}

#[test]
fn weights_are_scaled_by_the_geometry_and_volumes_are_not() {
    let points = Points::new(1, 1, &[0], &[0.3]).unwrap();
    for device in devices() {
        let total = |points: ceed_dsl::Result<Points>| {
            let mut bound = unit_mass(&device, 1, 1);
            bound.x.scale(5.0).unwrap();
            let mass = bound.build_at(&device, &points.unwrap()).unwrap();
            mass.applied_to(&from_fn(&device, 3, |_| 1.0)).unwrap().sum().unwrap()
        };
        assert_close(
            &[total(points.clone().with_weights(&[2.0])), total(points.clone().with_volumes(&[2.0]))],
            &[10.0, 2.0],
            "totals",
        );
    }
}

#[test]
fn points_need_no_basis() {
    #[operator(data(speed), data(drag, restriction = each), output(force))]
    fn friction(
        #[value(speed)] speed: f64,
        #[value(drag)] drag: f64,
        #[weight] w: f64,
        #[value(force)] force: &mut f64,
    ) {
        *force = w * drag * speed;
    }
    let points = Points::new(2, 3, &[2, 0, 2], &[0.0; 6]).unwrap().with_weights(&[1.0, 2.0, 3.0]).unwrap();
    let each = Restriction::from_offsets(1, 1, 2, Components::Interleaved, &[0, 0, 1]).unwrap();
    for device in devices() {
        let (speed, drag) = (from_fn(&device, 3, |n| n + 1.0), from_fn(&device, 2, |n| 10.0 * n + 1.0));
        let forces =
            Friction { each: each.clone(), speed, drag }.build_at(&device, &points).unwrap().evaluate().unwrap();
        assert_close(&forces.to_vec().unwrap(), &[11.0, 4.0, 99.0], "forces");
    }
}

#[test]
fn moving_points_compiles_nothing() {
    let card = StandIn::new();
    let points = |elements: &[u32]| {
        Points::new(1, 3, elements, &vec![0.1; elements.len()])
            .unwrap()
            .with_weights(&vec![1.0; elements.len()])
            .unwrap()
    };
    let mut mass = unit_mass(&card.device(), 3, 100).build_at(&card.device(), &points(&[0; 100])).unwrap();
    let before = card.count(Call::Compile);
    mass.set_points(&points(&[[1; 50], [2; 50]].concat())).unwrap();
    mass.update_at(&points(&[1]), |bound| bound.density = from_fn(&card.device(), 1, |_| 1.0)).unwrap();
    assert_eq!(card.count(Call::Compile), before);
}

#[test]
fn bad_points_are_refused_with_their_number() {
    let refusal = |points: ceed_dsl::Result<Points>| match points {
        Err(Error::Points(error)) => error,
        other => panic!("{other:?}"),
    };
    assert!(matches!(refusal(Points::new(4, 1, &[], &[])), PointsError::Dimension { dim: 4, .. }));
    assert!(matches!(
        refusal(Points::new(1, 2, &[0, 2], &[0.0; 2])),
        PointsError::Element { point: 1, elem: 2, num_elem: 2, .. }
    ));
    assert!(matches!(refusal(Points::new(2, 1, &[0], &[0.0])), PointsError::Length { len: 1, expected: 2, .. }));
    assert!(matches!(
        refusal(Points::new(2, 1, &[0, 0], &[0.0, 0.0, 0.0, f64::NAN])),
        PointsError::NotFinite { point: 1, .. }
    ));
    assert!(matches!(refusal(Points::new(1, usize::MAX, &[], &[])), PointsError::TooMany { .. }));
    assert!(matches!(
        refusal(Points::new(1, 1, &[0], &[0.0]).unwrap().with_volumes(&[])),
        PointsError::Length { array: "volumes", .. }
    ));
}
