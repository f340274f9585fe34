//! Diagonals, matrices, stored qfunctions, composites, and bases and restrictions on their own.

use ceed_dsl::prelude::*;
use ceed_dsl::{Batch, MatrixPattern};
use ceed_dsl_tests::devices;
use ceed_dsl_tests::replay::operator;

use super::cases::{Functions, Numbering, Sampling, Setup};
use super::mesh::{Lines, POINTS, chain, from_fn, lines, unit_mass};
use super::{assert_close, assert_matches_dense, dense};

fn to_dense(pattern: &MatrixPattern, values: &Vector) -> Vec<f64> {
    let (rows, cols) = pattern.shape();
    let mut matrix = vec![0.0; rows * cols];
    for ((row, col), value) in pattern.rows().iter().zip(pattern.cols()).zip(values.to_vec().unwrap()) {
        matrix[row * cols + col] += value;
    }
    matrix
}

/// The diagonal of the mass matrix of two elements.
const MASS_DIAGONAL: [f64; 5] = [4.0 / 15.0, 16.0 / 15.0, 8.0 / 15.0, 16.0 / 15.0, 4.0 / 15.0];

#[test]
fn assemblies_leave_stores_alone_and_see_new_parameters() {
    for device in devices() {
        let mut mass = unit_mass(&device, 2, 2 * POINTS).build(&device).unwrap();
        mass.bindings().seen.replace(from_fn(&device, 2 * POINTS, |_| 7.0));
        let ones = from_fn(&device, 5, |_| 1.0);
        let earlier = mass.precompute().unwrap();
        mass.update(|bound| bound.scale = 3.0).unwrap();
        assert_close(&mass.diagonal().unwrap().to_vec().unwrap(), &MASS_DIAGONAL.map(|x| 3.0 * x), "the diagonal");
        let totals = [
            mass.matrix_values().unwrap(),
            mass.assemble_qfunction().unwrap(),
            mass.transpose().unwrap().applied_to(&ones).unwrap(),
            earlier.applied_to(&ones).unwrap(),
            mass.bindings().seen.get().unwrap(),
        ];
        assert_close(&totals.map(|vector| vector.sum().unwrap()), &[12.0, 12.0, 12.0, 4.0, 42.0], "totals");
    }
}

#[test]
fn a_node_twice_in_an_element_gives_the_matrix_s_diagonal() {
    for dim in [1, 3] {
        let setup =
            Setup { numbering: Numbering::Periodic, num_comp: 2, ..Setup::new("poisson", dim, 2, Sampling::Gauss(3)) };
        assert_matches_dense(&Setup { arrays: &["diagonal", "point_block_diagonal"], ..setup }.case(1), "periodic");
    }
}

#[operator(input(u, restriction = from, basis = trial), output(v, restriction = to, basis = test))]
fn flux(#[interp(u)] u: f64, #[weight] w: f64, #[grad(v)] dv: &mut f64) {
    *dv = w * u;
}

#[test]
fn values_in_and_gradients_out_leave_zeros_at_unused_nodes() {
    for device in devices() {
        let Lines { map, .. } = lines(&device, 2);
        let dofs = Restriction::from_offsets(2, 1, 5, Components::Interleaved, &[0, 1, 1, 2]).unwrap();
        let flux = Flux { from: dofs.clone(), to: dofs, trial: map.clone(), test: map }.build(&device).unwrap();
        assert_close(&flux.diagonal().unwrap().to_vec().unwrap(), &[-0.5, 0.0, 0.5, 0.0, 0.0], "the diagonal");
    }
}

#[test]
fn a_rectangular_operator_has_a_matrix_and_a_transpose() {
    for device in devices() {
        let Lines { dofs, shape, nodes, map, .. } = lines(&device, 1);
        let flux = Flux { from: dofs, trial: shape, to: nodes, test: map }.build(&device).unwrap();
        let matrix = to_dense(&flux.matrix_pattern().unwrap(), &flux.matrix_values().unwrap());
        assert_close(&matrix, &[-1.0, -4.0, -1.0, 1.0, 4.0, 1.0].map(|x| x / 6.0), "the matrix");
        let transposed = flux.transpose().unwrap();
        let matrix = to_dense(&transposed.matrix_pattern().unwrap(), &transposed.matrix_values().unwrap());
        assert_close(&matrix, &[-1.0, 1.0, -4.0, 4.0, -1.0, 1.0].map(|x| x / 6.0), "the transpose's matrix");
    }
}

#[test]
fn precomputed_operators_match_and_store_a_symmetric_matrix_once() {
    let setups = [
        (Setup::new("poisson", 3, 2, Sampling::Gauss(4)), 6),
        (Setup { num_comp: 2, ..Setup::new("stokes", 2, 2, Sampling::Gauss(3)) }, 15),
        (Setup::new("advection_diffusion_reaction", 2, 2, Sampling::Arbitrary(vec![4, 0, 37])), 9),
        (
            Setup {
                basis: Functions::Tables(6),
                numbering: Numbering::Signs,
                ..Setup::new("hcurl_mass_curlcurl", 3, 0, Sampling::Explicit(5))
            },
            21,
        ),
    ];
    for (setup, stored) in setups {
        let case = setup.case(2);
        let expected = dense::arrays(&case);
        for device in devices() {
            let precomputed = operator(&case, &case.parts[0], "u", &device).unwrap().precompute().unwrap();
            let u = Vector::from_slice(&device, &case.inputs["u"]).unwrap();
            assert_close(&precomputed.applied_to(&u).unwrap().to_vec().unwrap(), &expected["apply"], setup.physics);
            assert_close(&precomputed.diagonal().unwrap().to_vec().unwrap(), &expected["diagonal"], setup.physics);
            assert!(precomputed.source().unwrap().contains(&format!("NUM_STORED = {stored},")), "{}", setup.physics);
        }
    }
}

#[operator(output(v, restriction = dofs, basis = shape))]
pub fn load(#[weight] w: f64, #[interp(v)] v: &mut f64) {
    *v = w;
}

#[test]
fn a_composite_sums_applies_diagonals_and_loads() {
    for device in devices() {
        let mut mass = unit_mass(&device, 2, 2 * POINTS).build(&device).unwrap();
        let first = Composite::from(&mass);
        mass.update(|bound| (bound.scale, bound.seen) = (10.0, Store::new())).unwrap();
        let sum = first.with(&mass).unwrap();
        assert_close(&sum.diagonal().unwrap().to_vec().unwrap(), &MASS_DIAGONAL.map(|x| 11.0 * x), "the diagonal");
        let Lines { dofs, shape, .. } = lines(&device, 2);
        let loaded =
            Composite::from(Load { dofs, shape }.build(&device).unwrap()).with(sum.precompute().unwrap()).unwrap();
        let (u, mut v) = (from_fn(&device, 5, |_| 2.0), from_fn(&device, 5, |_| 100.0));
        loaded.apply_add(&u, &mut v).unwrap();
        let totals = [v.sum().unwrap(), loaded.applied_to(&u).unwrap().sum().unwrap()];
        assert_close(&totals, &[592.0, 92.0], "totals");
        assert!(loaded.diagonal().unwrap_err().to_string().contains("not linear"));
    }
}

#[test]
fn a_restriction_orients_what_it_gathers_and_counts_without_signs() {
    let oriented = chain(2, 1, 2).oriented(&[1, -1, 1, 1]).unwrap();
    for device in devices() {
        let gather = oriented.gather(&device).unwrap();
        let elements = gather.applied_to(&from_fn(&device, 6, |n| n + 1.0)).unwrap();
        assert_eq!(elements.to_vec().unwrap(), [1.0, -3.0, 2.0, -4.0, 3.0, 5.0, 4.0, 6.0]);
        assert_eq!(
            gather.transpose().unwrap().applied_to(&elements).unwrap().to_vec().unwrap(),
            [1.0, 2.0, 6.0, 8.0, 5.0, 6.0]
        );
        assert_eq!(oriented.multiplicity(&device).unwrap().to_vec().unwrap(), [1.0, 1.0, 2.0, 2.0, 1.0, 1.0]);
    }
}

#[test]
fn a_basis_from_tables_runs_forwards_and_adds_backwards() {
    type Stage = fn(&Basis, &Device, Batch, usize) -> ceed_dsl::Result<Operator>;
    const NODES: usize = 4;
    let rule = Rule::simplex(3, 2).unwrap();
    let (num_points, mut rng) = (rule.num_points(), fastrand::Rng::with_seed(3));
    let [one, three] = [1, 3].map(|rows| super::cases::reals(&mut rng, rows * num_points * NODES));
    let hdiv = Basis::hdiv_from_tables(&rule, &three, &one).unwrap();
    let stages: [(Basis, Stage, &[f64]); 4] = [
        (Basis::h1_from_tables(&rule, &one, &three).unwrap(), Basis::grad, &three),
        (Basis::hcurl_from_tables(&rule, &three, &three).unwrap(), Basis::curl, &three),
        (hdiv.clone(), Basis::div, &one),
        (hdiv, Basis::interp, &three),
    ];
    for (device, (basis, stage, table)) in
        devices().iter().flat_map(|device| stages.iter().map(move |stage| (device, stage)))
    {
        let (num_elem, num_comp, width) = (9, 2, table.len() / num_points / NODES);
        let stage = stage(basis, device, Batch::Elements(num_elem), num_comp).unwrap();
        let (nodal, at_points) =
            (super::cases::reals(&mut rng, stage.input_len()), super::cases::reals(&mut rng, stage.output_len()));
        let (mut forward, mut added) = (vec![0.0; at_points.len()], nodal.clone());
        for (n, node) in (0..at_points.len()).flat_map(|n| (0..NODES).map(move |node| (n, node))) {
            let (k, comp, q, elem) =
                (n % width, n / width % num_comp, n / width / num_comp % num_points, n / width / num_comp / num_points);
            let (entry, unknown) =
                (table[(k * num_points + q) * NODES + node], (elem * num_comp + comp) * NODES + node);
            forward[n] += entry * nodal[unknown];
            added[unknown] += entry * at_points[n];
        }
        let mut nodal = Vector::from_slice(device, &nodal).unwrap();
        assert_close(&stage.applied_to(&nodal).unwrap().to_vec().unwrap(), &forward, "forwards");
        stage.transpose().unwrap().apply_add(&Vector::from_slice(device, &at_points).unwrap(), &mut nodal).unwrap();
        assert_close(&nodal.to_vec().unwrap(), &added, "backwards");
        assert_eq!(basis.weights(device, 2).unwrap().to_vec().unwrap(), rule.weights().repeat(2));
    }
}

#[cfg(feature = "faer")]
#[test]
fn the_matrix_goes_to_faer_with_its_duplicates_summed() {
    for device in devices() {
        let mass = unit_mass(&device, 2, 2 * POINTS).build(&device).unwrap();
        let matrix = mass.matrix_pattern().unwrap().to_faer(&mass.matrix_values().unwrap()).unwrap();
        assert_eq!(matrix.val().len(), 17);
        assert_close(&std::array::from_fn::<_, 5, _>(|n| matrix[(n, n)]), &MASS_DIAGONAL, "the diagonal");
    }
}

#[test]
fn point_blocks_sum_over_two_inputs_on_one_restriction() {
    #[operator(input(u, restriction = dofs, basis = shape), input(w, restriction = dofs), output(v, restriction = dofs, basis = shape))]
    fn both(#[interp(u)] u: SVector<2>, #[value(w)] w: SVector<2>, #[interp(v)] v: &mut SVector<2>) {
        *v = u + SVector::new([10.0 * w[1], 0.0]);
    }
    let shape = Basis::lagrange(1, &Rule::lobatto(1, 2).unwrap()).unwrap();
    for device in devices() {
        let both = Both { dofs: chain(1, 1, 2), shape: shape.clone() }.build(&device).unwrap();
        assert_eq!(both.point_block_diagonal().unwrap().to_vec().unwrap(), [1.0, 10.0, 0.0, 1.0].repeat(2));
    }
}

#[test]
fn the_qfunction_of_a_basis_on_its_own_is_the_identity() {
    let basis = Basis::lagrange(1, &Rule::gauss(2, 1).unwrap()).unwrap();
    for device in devices() {
        let grad = basis.grad(&device, Batch::Elements(1), 1).unwrap();
        assert_eq!(grad.assemble_qfunction().unwrap().to_vec().unwrap(), [1.0, 0.0, 0.0, 1.0]);
        let slopes = grad.precompute().unwrap().applied_to(&from_fn(&device, 4, |n| n)).unwrap();
        assert_close(&slopes.to_vec().unwrap(), &[0.5, 1.0], "slopes");
    }
}
