//! Jacobians of whole operators, with respect to their inputs and their data.

use ceed_dsl::prelude::*;
use ceed_dsl_tests::{Call, StandIn, devices};
use fastrand::Rng;

use super::assert_close;
use super::cases::reals;
use super::mesh::{Lines, POINTS, from_fn, lines, unit_mass};

fn random(device: &Device, len: usize, seed: u64) -> Vector {
    Vector::from_slice(device, &reals(&mut Rng::with_seed(seed), len)).unwrap()
}

/// Checks `jacobian` against central differences of `f` at `at`, and against its own transpose.
fn assert_is_slope_of(mut f: impl FnMut(&Vector) -> Vector, at: &Vector, jacobian: &Composite) {
    const STEP: f64 = 1e-6;
    let (along, test) = (random(at.device(), at.len(), 1), random(at.device(), jacobian.output_len(), 2));
    let [mut ahead, behind] = [STEP, -STEP].map(|step| {
        let mut moved = at.clone();
        moved.axpy(step, &along).unwrap();
        f(&moved)
    });
    let slope = jacobian.applied_to(&along).unwrap();
    ahead.axpby(-0.5 / STEP, &behind, 0.5 / STEP).unwrap();
    ahead.axpy(-1.0, &slope).unwrap();
    assert!(ahead.norm().unwrap() < 1e-7 * slope.norm().unwrap(), "on {}", at.device());
    let pulled_back = jacobian.transpose().unwrap().applied_to(&test).unwrap();
    assert_close(&[pulled_back.dot(&along).unwrap()], &[slope.dot(&test).unwrap()], "<Aᵀ v, u> and <v, A u>");
}

/// Flow with a viscosity that depends on the shear and the temperature.
#[operator(
    input(u, restriction = dofs, basis = shape),
    input(p, restriction = pressures, basis = coarse),
    output(v, restriction = dofs, basis = shape),
    output(r, restriction = pressures, basis = coarse),
    data(temperature, restriction = vertices, basis = coarse),
    data(drag),
    store(shear),
    geometry(x, restriction = nodes, basis = map),
)]
fn flow(
    #[value(shear)] shear: &mut f64,
    #[interp(u)] u: SVector<2>,
    #[grad(u)] du: SMatrix<2, 2>,
    #[param] exponent: f64,
    #[interp(r)] r: &mut f64,
    #[interp(p)] p: f64,
    #[interp(temperature)] t: f64,
    #[value(drag)] drag: f64,
    #[interp(v)] v: &mut SVector<2>,
    #[grad(v)] stress: &mut SMatrix<2, 2>,
) {
    *shear = du.sym().norm_squared();
    *stress = t.exp() * (1.0 + *shear).powf(exponent) * (du + du.transpose()) - p * SMatrix::<2, 2>::identity();
    *v = du * u + drag * drag * u;
    *r = p * p - du.trace();
}

/// On a rule, or at `points`.
fn flow_on_a_square(device: &Device, points: Option<&Points>) -> Operator<Flow> {
    let mesh = Mesh::unit_box(Topology::Quad, &[3, 3]).unwrap();
    let space = Space::new(&mesh, 2, 2).unwrap();
    let Elements { dofs, shape, nodes, map, .. } = space.cells().unwrap();
    let Elements { dofs: vertices, shape: coarse, .. } =
        Space::new(&mesh, 1, 1).unwrap().with_quadrature(space.quadrature()).unwrap().cells().unwrap();
    let len = dofs.l_size() + vertices.l_size();
    let flow = Flow {
        pressures: vertices.within(dofs.l_size(), len).unwrap(),
        dofs: dofs.within(0, len).unwrap(),
        temperature: random(device, vertices.l_size(), 3),
        drag: random(device, points.map_or(9 * shape.rule().num_points(), Points::len), 4),
        x: Vector::from_slice(device, mesh.coordinates()).unwrap(),
        shear: Store::new(),
        exponent: -0.3,
        shape,
        coarse,
        vertices,
        nodes,
        map,
    };
    match points {
        Some(points) => flow.build_at(device, points).unwrap(),
        None => flow.build(device).unwrap(),
    }
}

#[test]
fn mixed_fields_have_jacobians_on_rules_and_at_points() {
    let elements: Vec<_> = (0..50).map(|n| n * n % 9).collect();
    let points =
        Points::new(2, 9, &elements, &reals(&mut Rng::with_seed(5), 100)).unwrap().with_weights(&[0.1; 50]).unwrap();
    for (device, points) in devices().iter().flat_map(|device| [(device, None), (device, Some(&points))]) {
        let flow = flow_on_a_square(device, points);
        let u = random(device, flow.input_len(), 6);
        let jacobian = flow.linearize(&u).unwrap();
        let (pattern, values) =
            (jacobian.matrix_pattern().unwrap(), jacobian.matrix_values().unwrap().to_vec().unwrap());
        let (mut product, mut diagonal, host_u) = (vec![0.0; u.len()], vec![0.0; u.len()], u.to_vec().unwrap());
        for ((&row, &col), value) in pattern.rows().iter().zip(pattern.cols()).zip(values) {
            product[row] += value * host_u[col];
            diagonal[row] += if row == col { value } else { 0.0 };
        }
        assert_close(&jacobian.diagonal().unwrap().to_vec().unwrap(), &diagonal, "the diagonal");
        assert_close(
            &jacobian.precompute().unwrap().applied_to(&u).unwrap().to_vec().unwrap(),
            &product,
            "the stored Jacobian",
        );
        assert_eq!(flow.bindings().shear.get().unwrap().norm().unwrap(), 0.0, "the store was written");
        assert_is_slope_of(|u| flow.applied_to(u).unwrap(), &u, &jacobian.into());
    }
}

#[test]
fn each_data_field_has_a_derivative() {
    for device in devices() {
        let mut flow = flow_on_a_square(&device, None);
        let u = random(&device, flow.input_len(), 7);
        let (temperature, drag) = (flow.bindings().temperature.clone(), flow.bindings().drag.clone());
        let by_temperature = flow.linearize_data("temperature", &u).unwrap().into();
        let by_drag = flow.linearize_data("drag", &u).unwrap().into();
        let mut with = |temperature: &Vector, drag: &Vector| {
            flow.update(|bound| (bound.temperature, bound.drag) = (temperature.clone(), drag.clone())).unwrap();
            flow.applied_to(&u).unwrap()
        };
        assert_is_slope_of(|temperature| with(temperature, &drag), &temperature, &by_temperature);
        assert_is_slope_of(|drag| with(&temperature, drag), &drag, &by_drag);
        let unknown = flow.linearize_data("x", &u).unwrap_err().to_string();
        assert!(unknown.contains("`x`") && unknown.contains("`temperature`, `drag`"), "{unknown}");
    }
}

#[operator(input(u, restriction = dofs, basis = shape), output(v, restriction = dofs, basis = shape))]
pub fn radiation(#[interp(u)] u: f64, #[weight] w: f64, #[param] strength: f64, #[interp(v)] v: &mut f64) {
    *v = w * strength * u.powi(4);
}

#[test]
fn a_composite_has_the_sum_of_the_jacobians() {
    for device in devices() {
        let Lines { dofs, shape, .. } = lines(&device, 4);
        let mass = unit_mass(&device, 4, 4 * POINTS).build(&device).unwrap();
        let radiation = Radiation { dofs: dofs.clone(), shape: shape.clone(), strength: 2.0 }.build(&device).unwrap();
        let load = super::assembly::Load { dofs, shape }.build(&device).unwrap();
        let sum = Composite::from(load).with(&radiation).unwrap().with(mass.precompute().unwrap()).unwrap();
        let u = random(&device, 9, 8);
        assert_is_slope_of(|u| sum.applied_to(u).unwrap(), &u, &sum.linearize(&u).unwrap());
        let refused = Composite::from(radiation.snapshot().unwrap()).linearize(&u).unwrap_err();
        assert!(refused.to_string().contains("snapshot of operator `radiation`"), "{refused}");
    }
}

#[test]
fn a_jacobian_is_a_snapshot_and_a_new_one_compiles_nothing() {
    let card = StandIn::new();
    let Lines { dofs, shape, .. } = lines(&card.device(), 4);
    let mut radiation = Radiation { dofs, shape, strength: 1.0 }.build(&card.device()).unwrap();
    let ones = from_fn(&card.device(), 9, |_| 1.0);
    let mut u = ones.clone();
    let first = radiation.linearize(&u).unwrap();
    u.scale(2.0).unwrap();
    radiation.update(|bound| bound.strength = 10.0).unwrap();
    let before = card.count(Call::Compile);
    let totals =
        [first, radiation.linearize(&u).unwrap()].map(|jacobian| jacobian.applied_to(&ones).unwrap().sum().unwrap());
    assert_close(&totals, &[32.0, 2560.0], "4 s u³ over a length of 8");
    assert_eq!(card.count(Call::Compile), before);
}
