//! The rule that `on` picks, and the spaces that it refuses.

use ceed_dsl::prelude::*;

use super::{Diffusion, Mass, Swap, assert_close, assert_refused, interpolate, mass_between, mixed};

#[test]
fn the_rule_is_the_chosen_one_or_else_the_highest() {
    // A parallelogram would take fewer points.
    let mesh = Mesh::unit_box(Topology::Quad, &[1, 1]).unwrap().mapped(1, |[x, y, z]| [x + x * y, y, z]).unwrap();
    let device = Device::cpu();
    let [low, high] = [1, 3].map(|degree| Space::new(&mesh, degree, 1).unwrap());
    let points = |from: &Space, to: &Space| {
        let mass = mass_between(from, to, &device).on(&mesh.cells(), &device)?;
        Ok(mass.parts().next().unwrap().describe()?.num_points)
    };
    let with = |space: &Space, rule| space.with_quadrature(rule).unwrap();
    assert_eq!([points(&low, &low), points(&low, &high), points(&high, &low)].map(Result::unwrap), [9, 25, 25]);
    let two = with(&low, Quadrature::Gauss(2));
    assert_eq!([points(&two, &high), points(&high, &two)].map(Result::unwrap), [4, 4]);
    assert_eq!(points(&two, &with(&high, Quadrature::Order(3))).unwrap(), 4);
    assert_refused(
        points(&two, &with(&high, Quadrature::Lobatto(2))),
        "field `v` the rule Lobatto(2), and that of field `u` Gauss(2)",
    );
}

#[test]
fn spaces_that_do_not_belong_together_are_refused() {
    let (device, mesh) = (Device::cpu(), mixed());
    let [own, twin] = [1, 1].map(|degree| Space::new(&mesh, degree, 1).unwrap());
    let on_cells = |mass: Mass| mass.on(&mesh.cells(), &device);
    for other in [mixed(), mesh.mapped(1, |x| x.map(|x| 2.0 * x)).unwrap()] {
        let other = Space::new(&other, 1, 1).unwrap();
        assert_refused(on_cells(mass_between(&own, &other, &device)), "fields `v` and `u` are on different meshes");
    }
    assert_refused(
        mass_between(&own, &own, &device).on(&mixed().cells(), &device),
        "another mesh than the space of field `u`",
    );
    let k = Vector::zeros(&device, 3).unwrap();
    assert_refused(on_cells(Mass { k, ..mass_between(&own, &own, &device) }), "field `k` has length 3, but needs 9");

    let swap = |spaces: [&Space; 4]| {
        let [a, b, c, d] = spaces.map(Space::clone);
        Swap { a, b, c, d }.on(&mesh.cells(), &device)
    };
    assert_refused(swap([&own, &twin, &own, &own]), "the inputs `p` and `u` share one vector, but their spaces do not");
    let [first, second] = Space::joined([own.clone(), twin.clone()]).unwrap();
    assert_refused(swap([&first, &second, &first, &twin]), "the outputs `q` and `v` share one vector");
    assert_refused(swap([&own; 4]), "the inputs `p` and `u` are on the same space");

    let diffusion = |dofs: &Space, region| Diffusion { dofs: dofs.clone(), kappa: 1.0 }.on(&region, &device);
    assert_refused(diffusion(&Space::new(&mesh, 1, 2).unwrap(), mesh.cells()), "field `u` has 2 component(s)");
}

#[test]
fn an_update_may_change_the_spaces() {
    let (device, mesh) = (Device::cpu(), mixed());
    let [low, high] = [1, 2].map(|degree| Space::new(&mesh, degree, 1).unwrap());
    let mut mass = mass_between(&low, &low, &device).on(&mesh.cells(), &device).unwrap();
    mass.update(|bindings| bindings.from = high.clone()).unwrap();
    assert_close(mass.applied_to(&interpolate(&high, &device, |[x, ..]| x * x)).unwrap().sum().unwrap(), 1.0 / 3.0);
    assert_refused(mass.update(|bindings| bindings.from = Space::new(&mixed(), 1, 1).unwrap()), "different meshes");
    assert_refused(mass.diagonal(), "the last update");
    mass.update(|bindings| bindings.from = low.clone()).unwrap();
    assert_close(mass.applied_to(&interpolate(&low, &device, |[x, ..]| x)).unwrap().sum().unwrap(), 0.5);
}

#[test]
fn an_empty_region_gives_zero() {
    let (device, mesh) = (Device::cpu(), crate::meshes::read("generated/sphere_surface_tri_o2"));
    let space = Space::new(&mesh, 1, 1).unwrap();
    let mass = mass_between(&space, &space, &device).on(&mesh.boundary(), &device).unwrap();
    assert_eq!(mass.applied_to(&interpolate(&space, &device, |_| 1.0)).unwrap().norm().unwrap(), 0.0);
}
