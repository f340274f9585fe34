//! Jacobians, transposes and matrices of operators that read their neighbours.

use ceed_dsl::prelude::*;
use ceed_dsl::{Components, Result};
use ceed_dsl_tests::devices;

use super::{assert_same, curved, host, scattered, shuffled};

#[operator(input(u, space = s), data(k, space = s), output(v, space = s))]
fn nonlinear_flux<const D: usize>(
    #[interp(u)] u: SVector<2>,
    #[interp(u, outer)] u_outer: SVector<2>,
    #[grad(u, outer)] du_outer: SMatrix<2, D>,
    #[interp(k)] k: SVector<2>,
    #[interp(k, outer)] k_outer: SVector<2>,
    #[normal] n: SVector<D>,
    #[side] side: f64,
    #[interp(v)] v: &mut SVector<2>,
    #[grad(v)] dv: &mut SMatrix<2, D>,
) {
    *v = u.dot(u_outer) * k + (2.0 + side) * k_outer.norm() * (du_outer * n);
    *dv = (u[0] * u_outer - k_outer).outer(n);
}

fn moved(from: &Vector, step: f64, along: &Vector) -> Result<Vector> {
    let values: Vec<_> = from.to_vec()?.iter().zip(along.to_vec()?).map(|(x, dx)| x + step * dx).collect();
    Vector::from_slice(from.device(), &values)
}

fn difference(at: impl Fn(f64) -> Result<Vector>) -> Vec<f64> {
    const STEP: f64 = 1e-5;
    host(at(STEP)).iter().zip(host(at(-STEP))).map(|(after, before)| (after - before) / (2.0 * STEP)).collect()
}

/// Checks the derivatives against differences, and their other forms against them. Returns the residual.
fn check<const D: usize>(s: &Space, device: &Device) -> Result<Vec<f64>> {
    let [u, k, change, test] = [1.0, 2.0, 3.0, 4.0].map(|seed| scattered(device, s.num_dofs(), seed));
    let with = |k| NonlinearFlux::<D> { s: s.clone(), k }.on(&s.mesh().interior_facets(), device);
    let operator = with(k.clone())?;
    let jacobian = operator.linearize(&u)?;
    let slope = jacobian.applied_to(&change)?;
    assert_same(&slope.to_vec()?, &difference(|step| operator.applied_to(&moved(&u, step, &change)?)), 1e-8);
    let back = jacobian.transpose()?.applied_to(&test)?;
    assert_same(&[back.dot(&change)?], &[slope.dot(&test)?], 1e-12);

    let (pattern, x) = (jacobian.matrix_pattern()?, change.to_vec()?);
    let mut product = vec![0.0; s.num_dofs()];
    for ((&row, &col), value) in pattern.rows().iter().zip(pattern.cols()).zip(host(jacobian.matrix_values())) {
        product[row] += value * x[col];
    }
    assert_same(&product, &slope.to_vec()?, 1e-12);
    if device == &Device::cpu() {
        assert_same(&host(jacobian.precompute()?.applied_to(&change)), &slope.to_vec()?, 1e-12);
        let by_data = host(operator.linearize_data("k", &u)?.applied_to(&change));
        assert_same(&by_data, &difference(|step| with(moved(&k, step, &change)?)?.applied_to(&u)), 1e-8);
    }
    operator.applied_to(&u)?.to_vec()
}

#[test]
fn derivatives_match_differences_and_transposes_and_matrices_match_them() -> Result<()> {
    let cpu = Device::cpu();
    let s = Space::discontinuous(&curved(&Mesh::unit_box(Topology::Quad, &[3, 2])?), 1, 2)?;
    let expected = check::<2>(&s, &cpu)?;
    assert_same(&check::<2>(&s, &devices().pop().unwrap().deterministic())?, &expected, 1e-12);
    check::<2>(&Space::new(&curved(&shuffled("triangles_quadrilaterals")), 2, 2)?, &cpu)?;
    check::<3>(&Space::discontinuous(&curved(&Mesh::unit_box(Topology::Hex, &[2, 1, 2])?), 1, 2)?, &cpu).map(drop)
}

#[operator(input(u, restriction = from), output(v, restriction = to))]
fn copy_values(#[value(u)] u: SVector<2>, #[value(v)] v: &mut SVector<2>) {
    *v = u;
}

/// The CPU transposes registers where each element's nodes are a stretch of the vector, as discontinuous ones are.
#[test]
fn stretches_of_nodes_are_read_and_written_in_any_order() -> Result<()> {
    const SIZE: usize = 11;
    // The last elements of 27 differ in their order.
    let offsets = |step: usize| -> Vec<u32> {
        let node =
            |elem: usize, node: usize| (elem * 5 % 27) * SIZE + (step * node + usize::from(elem > 17) * elem) % SIZE;
        (0..27 * SIZE).map(|n| node(n / SIZE, n % SIZE) as u32).collect()
    };
    for device in Device::cpu_simd_levels(1)? {
        for [read, written] in
            [[Components::Blocked, Components::Interleaved], [Components::Interleaved, Components::Blocked]]
        {
            let from = Restriction::from_offsets(SIZE, 2, 27 * SIZE, read, &offsets(3))?;
            let to = Restriction::from_offsets(SIZE, 2, 27 * SIZE, written, &offsets(7))?;
            let u = scattered(&device, from.l_size(), 1.0);
            let (values, mut expected) = (u.to_vec()?, vec![0.0; to.l_size()]);
            for (elem, node, comp) in (0..27 * SIZE * 2).map(|n| (n / 2 / SIZE, n / 2 % SIZE, n % 2)) {
                expected[to.index(elem, node, comp)] = values[from.index(elem, node, comp)];
            }
            assert_eq!(host(CopyValues { from, to }.build(&device)?.applied_to(&u)), expected);
        }
    }
    Ok(())
}
