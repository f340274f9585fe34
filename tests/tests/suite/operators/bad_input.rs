//! Bindings and vectors that do not fit get an error that names the field and the numbers.

use std::fmt::Debug;

use ceed_dsl::prelude::*;
use ceed_dsl::{Batch, Error, Strides};
use ceed_dsl_tests::replay::physics::{DivDiv, Poisson, Stokes};
use ceed_dsl_tests::{Call, StandIn, devices};

use super::mesh::{Lines, POINTS, Weighted, chain, from_fn, lines, unit_mass};

#[track_caller]
pub(super) fn assert_refused(result: ceed_dsl::Result<impl Debug>, phrases: &[&str]) {
    let error = result.unwrap_err();
    assert!(matches!(error, Error::Operator(_)), "{error:?}");
    for phrase in phrases {
        assert!(error.to_string().contains(phrase), "no `{phrase}` in: {error}");
    }
}

pub(super) fn strided(num_elem: usize, elem_size: usize, elem: usize) -> Restriction {
    Restriction::strided(num_elem, elem_size, 1, Strides { node: 1, comp: 1, elem }, num_elem * elem + elem_size)
        .unwrap()
}

#[test]
fn bindings_that_do_not_fit_are_refused() {
    for device in devices() {
        let changed = |change: &dyn Fn(&mut Weighted)| {
            let mut bound = unit_mass(&device, 4, 4 * POINTS);
            change(&mut bound);
            bound.build(&device)
        };
        assert_refused(changed(&|b| b.dofs = chain(4, 3, 1)), &["`u`", "`elem_size` 4", "3 nodes"]);
        assert_refused(changed(&|b| b.nodes = chain(5, 1, 1)), &["`x` has 5 elements", "`u` has 4"]);
        assert_refused(changed(&|b| b.dofs = chain(4, 2, 2)), &["`u` is an `f64`", "2 component", "SVector<2>"]);
        assert_refused(changed(&|b| b.nodes = chain(4, 1, 4)), &["`x` has 4 component"]);
        assert_refused(changed(&|b| b.x = from_fn(&device, 4, |n| n)), &["`x`", "length 4", "needs 5"]);
        assert_refused(changed(&|b| b.density = from_fn(&device, 4, |n| n)), &["`density`", "length 4", "needs 12"]);
        assert_refused(changed(&|b| b.seen = from_fn(&device, 4, |n| n).into()), &["`seen`", "length 4", "needs 12"]);
        let on = |rule: ceed_dsl::Result<Rule>| Basis::lagrange(1, &rule.unwrap()).unwrap();
        assert_refused(changed(&|b| b.map = on(Rule::gauss(1, 4))), &["`x` and `u`", "different rules", "4 and 3"]);
        assert_refused(changed(&|b| b.map = on(Rule::lobatto(1, 3))), &["different rules", "3 and 3"]);
    }
}

#[test]
fn parameters_must_fit_the_basis_and_the_space() {
    let device = Device::cpu();
    let Lines { dofs, shape, nodes, map, x } = lines(&device, 2);
    macro_rules! build {
        ($name:ty { $($member:ident: $value:expr),* }) => {{
            type Bound = $name;
            Bound { dofs: dofs.clone(), shape: shape.clone(), nodes: nodes.clone(), map: map.clone(), x: x.clone(), $($member: $value),* }.build(&device)
        }};
    }
    assert_refused(build!(Poisson < 1, 3 > {}), &["`du` is an `SMatrix<1, 3>`", "SVector<1>"]);
    assert_refused(build!(DivDiv<1> { alpha: 1.0, beta: 1.0 }), &["`u` has an H1 basis", "`#[div]`"]);
    assert_refused(
        build!(Stokes<1> { pressure_dofs: nodes.clone(), pressure_shape: map.clone(), mu: 1.0 }),
        &["`p`", "length 3", "length 5", "within"],
    );
    assert_refused(
        build!(Stokes<1> { pressure_dofs: chain(2, 2, 1), pressure_shape: shape.clone(), mu: 1.0 }),
        &["`p` and `u`", "same numbers"],
    );

    #[operator(output(v, restriction = dofs, basis = shape), geometry(x, restriction = nodes, basis = map))]
    fn outflow(#[normal] n: SVector<1>, #[interp(v)] v: &mut f64) {
        *v = n[0];
    }
    assert_refused(build!(Outflow {}), &["`#[normal]`", "dimension 1 in a space of 1"]);
}

#[test]
fn an_alias_does_not_hide_the_type_of_the_weight() {
    type Pair = SVector<2>;
    #[operator(output(v, restriction = dofs, basis = shape))]
    fn aliased(#[weight] w: Pair, #[interp(v)] v: &mut f64) {
        *v = w[1];
    }
    let Lines { dofs, shape, .. } = lines(&Device::cpu(), 1);
    assert_refused(Aliased { dofs, shape }.build(&Device::cpu()), &["`w` is an `SVector<2>`", "`f64`"]);
}

#[test]
fn stores_must_be_well_defined() {
    #[operator(data(u, restriction = from), store(a, restriction = to), store(b))]
    fn twice(#[value(u)] u: f64, #[value(a)] a: &mut f64, #[value(b)] b: &mut f64) {
        *a = u;
        *b = u;
    }
    let device = Device::cpu();
    let build =
        |to, b| Twice { from: strided(2, 3, 3), to, u: from_fn(&device, 9, |n| n), a: Store::new(), b }.build(&device);
    assert_refused(build(strided(2, 3, 2), Store::new()), &["store `a`", "repeats an index"]);
    assert_refused(build(strided(2, 1, 1), Store::new()), &["store `a`", "one value for an element"]);
    assert_refused(build(strided(2, 4, 4), Store::new()), &["`a`", "3 points, not 4"]);
    let mut operator = build(strided(2, 3, 3), Store::new()).unwrap();
    let sharing = build(strided(2, 3, 3), operator.bindings().b.clone()).unwrap();
    assert_refused(Composite::from(&operator).with(sharing), &["store `b`", "another part"]);
    assert_refused(operator.update(|bound| bound.b = bound.a.clone()), &["shares its `Store`"]);
}

#[test]
fn wrong_vectors_are_refused_and_nothing_is_written() {
    let elsewhere = StandIn::new().device();
    for device in devices() {
        let mass = unit_mass(&device, 2, 2 * POINTS).build(&device).unwrap();
        let (u, mut v) = (from_fn(&device, 5, |n| n), from_fn(&device, 5, |_| 7.0));
        assert_refused(mass.apply(&from_fn(&device, 4, |n| n), &mut v), &["the input", "length 4", "needs 5"]);
        assert_refused(mass.apply(&u, &mut from_fn(&device, 6, |n| n)), &["the output", "length 6", "needs 5"]);
        assert_refused(
            mass.apply(&from_fn(&elsewhere, 5, |n| n), &mut v),
            &["the input is on hip", &device.to_string()],
        );
        assert_refused(unit_mass(&elsewhere, 2, 2 * POINTS).build(&device), &["field `density` is on hip"]);
        assert_refused(mass.evaluate(), &["the input", "needs 5"]);
        mass.bindings().seen.replace(u.clone());
        assert_refused(mass.apply(&u, &mut v), &["`seen`", "length 5", "needs 6"]);
        assert_eq!(v.to_vec().unwrap(), [7.0; 5]);
        assert_eq!(mass.bindings().seen.get().unwrap().to_vec().unwrap(), u.to_vec().unwrap());
    }
}

#[test]
fn points_must_fit_the_operator() {
    let device = Device::cpu();
    let at = |points: ceed_dsl::Result<Points>| unit_mass(&device, 2, 1).build_at(&device, &points.unwrap());
    assert_refused(at(Points::new(1, 2, &[0], &[0.0])), &["needs weights", "with_volumes"]);
    assert_refused(at(Points::new(1, 3, &[0], &[0.0])), &["`u` has 2 elements", "points has 3"]);
    assert_refused(at(Points::new(2, 2, &[0], &[0.0; 2])), &["`u`", "dimension 1", "have 2"]);
    let on_own_rule = Basis::lagrange(1, &Rule::from_points(Topology::Quad, &[0.1, 0.2], &[4.0]).unwrap()).unwrap();
    assert_refused(
        on_own_rule.interp(&device, Batch::Points(&Points::new(2, 1, &[], &[]).unwrap()), 1),
        &["no tensor product"],
    );
}

#[test]
fn parts_of_a_composite_must_share_their_vectors() {
    let device = Device::cpu();
    let mass = |device: &Device, num_elem| unit_mass(device, num_elem, num_elem * POINTS).build(device).unwrap();
    assert_refused(Composite::from(mass(&device, 2)).with(mass(&device, 3)), &["input of length 7", "have 5"]);
    assert_refused(
        Composite::from(mass(&device, 2)).with(mass(&StandIn::new().device(), 2)),
        &["the device hip", "cpu"],
    );
}

#[test]
fn assemblies_that_make_no_sense_are_refused() {
    let device = Device::cpu();
    let Lines { dofs, shape, nodes, map, x } = lines(&device, 2);
    assert_refused(dofs.gather(&device).unwrap().diagonal(), &["maps 5 numbers to 6"]);
    assert_refused(
        shape.interp(&device, Batch::Elements(2), 1).unwrap().matrix_pattern(),
        &["`q_vector` needs a restriction"],
    );
    let (dofs, pressure_dofs) = (dofs.within(0, 8).unwrap(), nodes.within(5, 8).unwrap());
    let stokes = Stokes::<1> { dofs, shape, pressure_dofs, pressure_shape: map.clone(), nodes, map, x, mu: 1.0 };
    assert_refused(stokes.build(&device).unwrap().point_block_diagonal(), &["point-block", "`p`"]);
}

#[test]
fn a_failed_compile_or_launch_is_an_error_and_the_device_goes_on() {
    let card = StandIn::new();
    let device = card.device();
    let bound = unit_mass(&device, 2, 2 * POINTS);
    card.fail(Call::Compile, 0);
    assert!(matches!(bound.clone().build(&device), Err(Error::Device(_))));
    let (mass, u) = (bound.build(&device).unwrap(), from_fn(&device, 5, |_| 1.0));
    card.fail(Call::Launch, 0);
    assert!(matches!(mass.applied_to(&u), Err(Error::Device(_))));
    assert!((mass.applied_to(&u).unwrap().sum().unwrap() - 4.0).abs() < 1e-12);
}

#[test]
fn what_is_not_linear_gets_no_matrix_no_transpose_and_no_cg() {
    #[qfunction]
    fn positive_part(u: f64) -> f64 {
        if u > 0.0 { u } else { 0.0 }
    }
    #[operator(input(u, restriction = dofs), output(v, restriction = dofs))]
    fn branching(#[value(u)] u: f64, #[value(v)] v: &mut f64) {
        *v = positive_part(u);
    }
    #[operator(input(u, restriction = dofs), output(v, restriction = dofs))]
    fn affine(#[value(u)] u: f64, #[param] load: f64, #[value(v)] v: &mut f64) {
        *v = u - load;
    }
    let (device, dofs) = (Device::cpu(), strided(1, 1, 0));
    let branching = Branching { dofs: dofs.clone() }.build(&device).unwrap().snapshot().unwrap();
    // A probe would find this one linear.
    let affine = Affine { dofs, load: 0.0 }.build(&device).unwrap().snapshot().unwrap();
    for (operator, cause) in [(branching, "branches on the input"), (affine, "does not depend on the input")] {
        let phrases = ["not linear", "`v`", cause, "`linearize`"];
        assert_refused(operator.diagonal(), &phrases);
        assert_refused(operator.point_block_diagonal(), &phrases);
        assert_refused(operator.matrix_pattern(), &phrases);
        assert_refused(operator.matrix_values(), &phrases);
        assert_refused(operator.assemble_qfunction(), &phrases);
        assert_refused(operator.precompute(), &phrases);
        assert_refused(operator.transpose(), &phrases);
        let mut x = from_fn(&device, 1, |_| 1.0);
        assert_refused(ceed_dsl::Cg::new(&operator).solve(&x.clone(), &mut x), &phrases);
        assert_refused(Composite::from(operator).diagonal(), &phrases);
    }
}
