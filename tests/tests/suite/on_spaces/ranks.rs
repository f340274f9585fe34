//! Operators on spaces on several ranks, of which the last has no cells.

use ceed_dsl::prelude::*;
use ceed_dsl_tests::on_ranks;

use super::families::check_joined;
use super::solves::{solve_heat, solve_robin};
use super::{Mass, Product, Sample, assert_close, assert_refused, interpolate, mass_between, mixed, plate};

fn on_parts(whole: &Mesh, work: impl Fn(&Mesh, &Device) + Sync) {
    let count = whole.num_cells();
    let owners: Vec<_> = (0..count).map(|cell| if count < 10 { cell % 3 } else { 3 * cell / count }).collect();
    on_ranks(4, |ranks| work(&whole.part(&ranks, &owners).unwrap(), &Device::cpu_with_threads(1).unwrap()));
}

#[test]
fn every_solver_takes_them() {
    on_parts(&mixed(), |mesh, device| {
        solve_robin(mesh, device);
        solve_heat(mesh, device);
    });
}

#[test]
fn joined_spaces_are_distributed() {
    on_parts(&mixed(), check_joined);
}

/// `∫ x² y (1 + x)` in every way that an operator between two spaces, or a space and its points, has.
fn integrals(mesh: &Mesh, device: &Device) -> Vec<f64> {
    let (cells, [high, low]) = (mesh.cells(), [2, 1].map(|degree| Space::new(mesh, degree, 1).unwrap()));
    // Ghosts are not to be read, but for those of the test function, which meet zeros.
    let without_ghosts = |space: &Space, function: fn([f64; 3]) -> f64| {
        let mut vector = interpolate(space, device, function);
        space.halo().clear_ghosts(&mut vector).unwrap();
        vector
    };
    let (u, v) = (without_ghosts(&high, |[x, ..]| x * x), without_ghosts(&low, |[_, y, _]| y));
    let k = without_ghosts(&low, |[x, ..]| 1.0 + x);
    let mass = Mass { k: k.clone(), ..mass_between(&high, &low, device) }.on(&cells, device).unwrap();
    let pair = |operator: &dyn LinearOperator, input: &Vector, test: &Vector| {
        let mut output = Vector::zeros(device, operator.output_len()).unwrap();
        operator.apply(input, &mut output).unwrap();
        mesh.ranks().sum([output.dot(test).unwrap()]).unwrap()[0]
    };
    let by_data = mass.linearize_data("k", &u).unwrap();

    let b = high.at_points(&cells, device, |[x, y, _]| [x * y * (1.0 + x) / 2.0, 0.0]).unwrap();
    let product = Product { s: high.clone(), b }.on(&cells, device).unwrap();
    let sample = Sample { s: high.clone(), place: Store::new() }.on(&cells, device).unwrap();
    let (slope, ones) = (sample.applied_to(&u).unwrap(), without_ghosts(&high, |_| 1.0));
    let weights = product.transpose().unwrap().applied_to(&ones).unwrap();
    vec![
        pair(&mass, &u, &v),
        pair(&mass.transpose().unwrap(), &v, &u),
        pair(&mass.assemble().unwrap(), &u, &v),
        pair(&mass.linearize(&u).unwrap(), &u, &v),
        pair(&mass.with(&mass).unwrap(), &u, &v) / 2.0,
        pair(&by_data, &k, &v),
        pair(&by_data.transpose().unwrap(), &v, &k),
        pair(&product, &slope, &ones),
        pair(&product.linearize(&slope).unwrap(), &slope, &ones),
        pair(&sample.transpose().unwrap(), &weights, &u),
    ]
}

#[test]
fn operators_between_spaces_and_points_are_distributed() {
    on_parts(&mixed(), |mesh, device| {
        integrals(mesh, device).into_iter().for_each(|found| assert_close(found, 7.0 / 24.0));
    });
    // Here the ranks have cells that run while messages travel.
    let serial = integrals(&plate(), &Device::cpu());
    on_parts(&plate(), |mesh, device| {
        integrals(mesh, device).into_iter().zip(&serial).for_each(|(found, &expected)| assert_close(found, expected));
    });
}

#[test]
fn a_mistake_on_one_rank_is_refused_on_all() {
    on_parts(&mixed(), |mesh, device| {
        let space = Space::new(mesh, 1, 1).unwrap();
        let k = Vector::zeros(device, space.num_dofs() + usize::from(mesh.ranks().rank() == 1)).unwrap();
        assert_refused(
            Mass { k, ..mass_between(&space, &space, device) }.on(&mesh.cells(), device),
            "field `k` has length",
        );
    });
}
