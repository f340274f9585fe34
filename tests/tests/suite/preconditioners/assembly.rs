//! Assembled matrices, against the operators that they come from.

use ceed_dsl::prelude::*;
use ceed_dsl::{Result, SparseMatrix};
use ceed_dsl_tests::{devices, on_ranks};

#[operator(input(u, space = from), output(v, space = to))]
fn mixing(#[interp(u)] u: SVector<3>, #[param] scale: f64, #[position] x: SVector<3>, #[interp(v)] v: &mut SVector<3>) {
    *v = scale * u + u[0] * x;
}

#[operator(input(u, space = s), output(v, space = s))]
fn jump(#[interp(u)] u: f64, #[interp(u, outer)] u_outer: f64, #[param] scale: f64, #[interp(v)] v: &mut f64) {
    *v = scale * u - 0.5 * u_outer;
}

/// All elements share the unknown of `hub`.
#[operator(
    input(u, restriction = nodes, basis = shape),
    input(p, restriction = hub),
    output(v, restriction = nodes, basis = shape),
    output(q, restriction = hub),
)]
fn spokes(#[interp(u)] u: f64, #[value(p)] p: f64, #[interp(v)] v: &mut f64, #[value(q)] q: &mut f64) {
    (*v, *q) = (u + 2.0 * p, 3.0 * u);
}

/// It returns the product that it compares.
#[track_caller]
fn assert_is_matrix_of(matrix: &SparseMatrix, operator: &Composite) -> Vec<f64> {
    let values: Vec<_> = (0..operator.input_len()).map(|n| (n as f64).sin()).collect();
    let x = Vector::from_slice(operator.device(), &values).unwrap();
    let mut got = Vector::zeros(operator.device(), operator.output_len()).unwrap();
    matrix.apply(&x, &mut got).unwrap();
    let product = got.to_vec().unwrap();
    let mut pairs = vec![(got, operator.applied_to(&x).unwrap())];
    pairs.extend(operator.diagonal().ok().map(|diagonal| (matrix.diagonal().unwrap(), diagonal)));
    for (mut got, expected) in pairs {
        got.axpy(-1.0, &expected).unwrap();
        assert!(got.norm().unwrap() <= 1e-13 * expected.norm().unwrap(), "{matrix:?}");
    }
    product
}

fn mixing_on(from: &Space, to: &Space, scale: f64, device: &Device) -> Result<Composite> {
    Ok(Mixing { from: from.clone(), to: to.clone(), scale }.on(&from.mesh().cells(), device)?.into())
}

#[test]
fn a_matrix_is_summed_in_batches_and_refreshed() -> Result<()> {
    let space = Space::new(&Mesh::unit_box(Topology::Hex, &[3, 2, 2])?, 2, 3)?;
    for device in devices() {
        let [first, second] = [1.0, 5.0].map(|scale| mixing_on(&space, &space, scale, &device).unwrap());
        let old = first.assemble()?;
        // Along a line of n cells, 8 n + 1 pairs of nodes share one.
        assert_eq!(old.num_entries(), 9 * 25 * 17 * 17);
        let mut new = old.clone();
        new.refresh(&second)?;
        assert_is_matrix_of(&new, &second);
        assert!(old.diagonal()?.sum()? < 0.5 * new.diagonal()?.sum()?);
        let error = new.refresh(&first.with(second)?).unwrap_err().to_string();
        assert!(error.contains("other parts or restrictions"), "{error}");
    }
    Ok(())
}

#[test]
fn orientations_and_unlike_spaces_are_assembled() -> Result<()> {
    let mesh = Mesh::read_gmsh(ceed_dsl_tests::data_path("spaces/tetrahedra.msh"))?;
    let (edges, faces) = (Space::nedelec(&mesh, 2)?, Space::raviart_thomas(&mesh, 1)?);
    for device in devices() {
        let operator = mixing_on(&faces, &edges, 2.0, &device.deterministic())?;
        assert_is_matrix_of(&operator.assemble()?, &operator);
    }
    let operator = mixing_on(&edges, &faces, 2.0, &Device::cpu())?;
    assert_is_matrix_of(&operator.assemble()?, &operator);
    Ok(())
}

#[test]
fn the_bits_do_not_depend_on_the_threads() -> Result<()> {
    let space = Space::new(&Mesh::distorted_box(Topology::Tet, 1, 1500)?, 1, 3)?;
    let [one, three] = [1, 3].map(|threads| {
        let operator = mixing_on(&space, &space, 1.0, &Device::cpu_with_threads(threads).unwrap()).unwrap();
        assert_is_matrix_of(&operator.assemble().unwrap(), &operator)
    });
    assert!(one == three);
    Ok(())
}

#[test]
fn terms_between_ranks_are_refreshed_and_reach_the_diagonal() -> Result<()> {
    let whole = Mesh::unit_box(Topology::Quad, &[4, 3])?;
    let owners: Vec<_> = (0..12).map(|cell| cell / 5 % 2).collect();
    on_ranks(3, |ranks| {
        let s = Space::discontinuous(&whole.part(&ranks, &owners).unwrap(), 1, 1).unwrap();
        let on = |scale| Jump { s: s.clone(), scale }.on(&s.mesh().interior_facets(), &Device::cpu()).unwrap();
        let (mut matrix, next) = (on(1.0).assemble().unwrap(), on(3.0).into());
        matrix.refresh(&next).unwrap();
        assert_is_matrix_of(&matrix, &next);
        let transposed = next.transpose().unwrap();
        assert_is_matrix_of(&transposed.assemble().unwrap(), &transposed);
    });
    Ok(())
}

#[test]
fn an_unknown_may_belong_to_all_elements() -> Result<()> {
    const COUNT: usize = 8500;
    let offsets: Vec<_> = (0..COUNT as u32).flat_map(|elem| [elem, elem + 1]).collect();
    let nodes = Restriction::from_offsets(2, 1, COUNT + 1, Components::Interleaved, &offsets)?.within(1, COUNT + 2)?;
    let hub = Restriction::from_offsets(1, 1, 1, Components::Interleaved, &[0; COUNT])?.within(0, COUNT + 2)?;
    let spokes = Spokes { nodes, hub, shape: Basis::lagrange(1, &Rule::gauss(1, 2)?)? };
    for device in devices() {
        let operator: Composite = spokes.clone().build(&device)?.into();
        let mut matrix = operator.assemble()?;
        matrix.refresh(&operator)?;
        let (ones, mut sums) = (Vector::from_slice(&device, &[1.0; COUNT + 2])?, Vector::zeros(&device, COUNT + 2)?);
        matrix.apply(&ones, &mut sums)?;
        let sums = sums.to_vec()?;
        assert!((sums[0] - 6.0 * COUNT as f64).abs() < 1e-7 && (sums[COUNT] - 6.0).abs() < 1e-12);
    }
    Ok(())
}
