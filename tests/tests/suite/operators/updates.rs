//! Data, stores and parameters: their layouts, and changing them between applies.

use ceed_dsl::prelude::*;
use ceed_dsl::{Error, OperatorError, Strides};
use ceed_dsl_tests::{Call, StandIn, devices};

use super::assert_close;
use super::mesh::{Lines, POINTS, from_fn, lines, unit_mass};

/// Not a whole number of SIMD batches or of blocks.
const ELEMENTS: usize = 11;
const DOFS: usize = 2 * ELEMENTS + 1;

fn total(operator: &impl LinearOperator) -> f64 {
    let ones = from_fn(operator.device(), operator.input_len(), |_| 1.0);
    let mut result = ones.clone();
    operator.apply(&ones, &mut result).unwrap();
    result.sum().unwrap()
}

#[test]
fn parameters_and_data_change_between_applies() {
    for device in devices() {
        let mut mass = unit_mass(&device, ELEMENTS, ELEMENTS * POINTS).build(&device).unwrap();
        let before = mass.snapshot().unwrap();
        mass.update(|bound| bound.scale = 3.0).unwrap();
        assert_close(&[total(&mass)], &[66.0], "a new parameter");
        mass.update(|bound| bound.density.scale(2.0)).unwrap().unwrap();
        assert_close(&[total(&mass)], &[132.0], "data changed in place");
        let in_first_element = from_fn(&device, ELEMENTS * POINTS, |n| f64::from(n < 3.0));
        mass.update(|bound| bound.density = in_first_element).unwrap();
        assert_close(&[total(&mass), total(&before)], &[6.0, 22.0], "new data, and a snapshot");
    }
}

#[test]
fn changes_and_new_meshes_compile_nothing() {
    let card = StandIn::new();
    let mut mass = unit_mass(&card.device(), 4, 4 * POINTS).build(&card.device()).unwrap();
    mass.update(|bound| bound.density.fill(1.0)).unwrap().unwrap();
    let before = [Call::Compile, Call::Allocation].map(|call| card.count(call));
    mass.update(|bound| bound.scale = 2.0).unwrap();
    mass.update(|bound| bound.density.fill(2.0)).unwrap().unwrap();
    assert_eq!([Call::Compile, Call::Allocation].map(|call| card.count(call)), before);
    mass.update(|bound| *bound = unit_mass(&card.device(), 9, 9 * POINTS)).unwrap();
    assert_eq!(card.count(Call::Compile), before[0]);
    assert_close(&[total(&mass)], &[18.0], "a longer mesh");
}

#[test]
fn a_failed_update_keeps_the_bindings_until_another_mends_them() {
    for device in devices() {
        let mut mass = unit_mass(&device, ELEMENTS, ELEMENTS * POINTS).build(&device).unwrap();
        let good = mass.bindings().density.clone();
        let refused = mass.update(|bound| (bound.scale, bound.density) = (5.0, from_fn(&device, 2, |n| n)));
        assert!(matches!(refused, Err(Error::Operator(OperatorError::VectorLength { len: 2, .. }))));
        let u = from_fn(&device, DOFS, |n| n);
        assert!(matches!(mass.applied_to(&u), Err(Error::Operator(OperatorError::FailedUpdate))));
        mass.update(|bound| bound.density = good).unwrap();
        assert_close(&[total(&mass)], &[110.0], "the parameter that was set");
    }
}

fn gauss_points() -> impl Iterator<Item = f64> {
    let offset = 0.6_f64.sqrt();
    (0..ELEMENTS).flat_map(move |elem| [-offset, 0.0, offset].map(|xi| (2 * elem + 1) as f64 + xi))
}

#[test]
fn a_store_is_overwritten_by_apply_add_and_reads_back_by_element_and_point() {
    for device in devices() {
        let mass = unit_mass(&device, ELEMENTS, ELEMENTS * POINTS).build(&device).unwrap();
        let (u, mut v) = (from_fn(&device, DOFS, |x| x), from_fn(&device, DOFS, |_| 1.0));
        mass.apply_add(&u, &mut v).unwrap();
        let first = mass.bindings().seen.get().unwrap();
        mass.apply_add(&from_fn(&device, DOFS, |x| -x), &mut v).unwrap();
        let expected: Vec<_> = gauss_points().collect();
        assert_close(&first.to_vec().unwrap(), &expected, "what was read before the second apply");
        assert_close(
            &[mass.bindings().seen.get().unwrap().sum().unwrap()],
            &[-expected.iter().sum::<f64>()],
            "the store",
        );
        assert!(v.to_vec().unwrap().iter().all(|entry| (entry - 1.0).abs() < 1e-12));
    }
}

#[test]
fn a_vector_may_be_both_input_and_data() {
    #[operator(input(u, restriction = dofs, basis = shape), data(w, restriction = dofs, basis = shape), output(product))]
    fn product(#[interp(u)] u: f64, #[grad(w)] dw: f64, #[interp(w)] w: f64, #[value(product)] product: &mut [f64; 2]) {
        *product = [u * w, dw];
    }
    for device in devices() {
        let (Lines { dofs, shape, .. }, u) = (lines(&device, ELEMENTS), from_fn(&device, DOFS, |x| x));
        let operator = Product { dofs, shape, w: u.clone() }.build(&device).unwrap();
        // A plain vector takes on the library's layout, and keeps its values.
        let mut result = from_fn(&device, operator.output_len(), |n| n);
        operator.apply_add(&u, &mut result).unwrap();
        let expected: Vec<_> =
            gauss_points().flat_map(|x| [x * x, 1.0]).zip(0..).map(|(x, n)| x + f64::from(n)).collect();
        assert_close(&result.to_vec().unwrap(), &expected, "products");
    }
}

#[test]
fn stored_geometry_from_one_operator_feeds_another() {
    #[operator(input(x, restriction = nodes, basis = map), output(qdata))]
    fn setup<const D: usize>(#[grad(x)] j: SMatrix<D, D>, #[weight] w: f64, #[value(qdata)] q: &mut f64) {
        *q = w * j.det();
    }
    #[operator(input(u, restriction = dofs, basis = shape), output(v, restriction = dofs, basis = shape), data(qdata))]
    fn mass(#[interp(u)] u: f64, #[value(qdata)] q: f64, #[interp(v)] v: &mut f64) {
        *v = q * u;
    }
    for device in devices() {
        let Lines { dofs, shape, nodes, map, .. } = lines(&device, ELEMENTS);
        let x = from_fn(&device, ELEMENTS + 1, |n| n * n);
        let qdata = Setup::<1> { nodes, map }.build(&device).unwrap().applied_to(&x).unwrap();
        assert_close(&[total(&Mass { dofs, shape, qdata }.build(&device).unwrap())], &[121.0], "the length");
    }
}

#[test]
fn elements_have_values_of_their_own_and_energies_add_up() {
    #[operator(
        data(material, restriction = each),
        output(mass, restriction = each),
        store(energy, restriction = spaced),
        geometry(x, restriction = nodes, basis = map),
    )]
    fn moments(
        #[interp(x)] x: f64,
        #[value(material)] density: f64,
        #[weight] w: f64,
        #[value(energy)] energy: &mut f64,
        #[value(mass)] mass: &mut f64,
    ) {
        *energy = w * x * x;
        *mass = w * density;
    }
    for device in devices() {
        let Lines { nodes, map, x, .. } = lines(&device, ELEMENTS);
        let strided = |size, node, elem| {
            Restriction::strided(ELEMENTS, size, 1, Strides { node, comp: 1, elem }, ELEMENTS * elem).unwrap()
        };
        let energy = Store::from(from_fn(&device, ELEMENTS * 6, |_| 1.0));
        let material = from_fn(&device, ELEMENTS, |n| n);
        let bound = Moments {
            each: strided(1, 1, 1),
            spaced: strided(POINTS, 2, 6),
            nodes,
            map,
            x,
            material,
            energy: energy.clone(),
        };
        let masses = bound.build(&device).unwrap().evaluate().unwrap();
        assert_close(&masses.to_vec().unwrap(), &from_fn(&device, ELEMENTS, |n| 2.0 * n).to_vec().unwrap(), "masses");
        // The entries between those of the restriction stay at one.
        assert_close(&[energy.get().unwrap().sum().unwrap()], &[22.0_f64.powi(3) / 3.0 + 33.0], "the energy");
    }
}

#[test]
fn an_operator_needs_no_basis_and_no_restriction() {
    #[operator(input(u), output(v), data(shift))]
    fn shifted(#[value(u)] u: SVector<2>, #[value(shift)] shift: f64, #[value(v)] v: &mut f64) {
        *v = u[0] * u[1] + shift;
    }
    for device in devices() {
        let operator = Shifted { shift: from_fn(&device, 21, |n| n) }.build(&device).unwrap();
        let result = operator.applied_to(&from_fn(&device, 42, |n| n)).unwrap();
        let expected = from_fn(&device, 21, |n| 2.0 * n * (2.0 * n + 1.0) + n);
        assert_close(&result.to_vec().unwrap(), &expected.to_vec().unwrap(), "pointwise");
    }
}

#[test]
fn many_components_take_turns() {
    #[operator(input(u, restriction = dofs, basis = shape), output(v, restriction = dofs, basis = shape))]
    fn reversed<const C: usize>(#[grad(u)] du: SMatrix<C, 2>, #[weight] w: f64, #[grad(v)] dv: &mut SMatrix<C, 2>) {
        for c in 0..C {
            for k in 0..2 {
                dv[c][k] = w * du[C - 1 - c][k];
            }
        }
    }
    let shape = Basis::lagrange(2, &Rule::gauss(2, 3).unwrap()).unwrap();
    let dofs = Restriction::from_offsets(9, 7, 9, Components::Blocked, &[0, 1, 2, 3, 4, 5, 6, 7, 8]).unwrap();
    for device in devices() {
        let operator = Reversed::<7> { dofs: dofs.clone(), shape: shape.clone() }.build(&device).unwrap();
        // Component c is c times the second coordinate, so the energy is 4 Σ c (6 - c).
        let u = from_fn(&device, 63, |n| (n / 9.0).floor() * ((n % 9.0 / 3.0).floor() - 1.0));
        assert_close(&[operator.applied_to(&u).unwrap().dot(&u).unwrap()], &[140.0], "the energy");
    }
}

#[test]
fn an_input_that_is_laid_out_costs_no_allocation() {
    let card = StandIn::new();
    let interp = lines(&card.device(), 1).shape.interp(&card.device(), ceed_dsl::Batch::Elements(2), 1).unwrap();
    let integrate = interp.transpose().unwrap();
    let ones = integrate.lay_out_input(&from_fn(&card.device(), 2 * POINTS, |_| 1.0)).unwrap();
    let mut sums = Vector::zeros(&card.device(), integrate.output_len()).unwrap();
    let before = card.count(Call::Allocation);
    integrate.apply(&ones, &mut sums).unwrap();
    assert_eq!(card.count(Call::Allocation), before);
    assert_close(&[sums.sum().unwrap()], &[6.0], "a partition of unity");
}

#[test]
fn all_elements_may_add_to_one_entry() {
    const COUNT: usize = 300_000;
    let device = Device::cpu_with_threads(3).unwrap();
    let all = Restriction::strided(COUNT, 1, 1, Strides { node: 0, comp: 0, elem: 0 }, 1).unwrap();
    assert_eq!(all.multiplicity(&device).unwrap().to_vec().unwrap(), [COUNT as f64]);
}

#[test]
fn tasks_of_another_rayon_pool_share_an_operator_with_a_store() {
    use rayon::prelude::*;
    let device = Device::cpu_with_threads(2).unwrap();
    let mass = unit_mass(&device, 3000, 3000 * POINTS).build(&device).unwrap();
    let totals: Vec<_> = (0..16).into_par_iter().map(|_| total(&mass)).collect();
    assert_close(&totals, &[6000.0; 16], "totals");
}
