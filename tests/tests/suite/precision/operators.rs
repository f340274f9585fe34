//! Operators, and what is derived from them.

use ceed_dsl::Precision;
use ceed_dsl::prelude::*;
use ceed_dsl_examples::InteriorPenalty;
use ceed_dsl_tests::replay::replay;
use ceed_dsl_tests::replay::schema::{Arrays, Case};
use ceed_dsl_tests::{StandIn, data_path, on_ranks, warnings_of};

use super::{Diffusion, assert_agrees, assert_refused, assert_rounds, laplacian, noise, singles};

/// Its members lie at other offsets in `f32`.
#[derive(Clone, Copy, QValue)]
struct Law {
    is_on: bool,
    factors: [(f64, i32); 2],
    power: usize,
    last: f64,
}

#[operator(input(u, space = s), output(v, space = s), data(k, space = s), store(flux))]
fn nonlinear(
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<2>,
    #[interp(k)] k: f64,
    #[position] x: SVector<2>,
    #[param] first: f64,
    #[param] law: Law,
    #[grad(v)] dv: &mut SVector<2>,
    #[value(flux)] flux: &mut SVector<2>,
) {
    let ((a, m), (b, n)) = (law.factors[0], law.factors[1]);
    let slope = if law.is_on { a * m as f64 + b * n as f64 + law.last * u.powi(law.power as i32) } else { 0.0 };
    *dv = (first * k.exp() + 0.5 * slope + 1e-6 * x[0]) * du;
    *flux = *dv;
}

#[operator(input(u, space = s), output(v, space = s))]
fn halving(#[interp(u)] u: f64, #[interp(v)] v: &mut f64) {
    let mut step = 1.0;
    while step > 1e-3 {
        step *= 0.5;
    }
    *v = step * u;
}

/// So small and so far away that `f32` cannot tell its vertices apart.
fn speck(mesh: Mesh) -> Mesh {
    mesh.mapped(1, |[x, y, z]| [1e6 + 0.01 * (x + 0.2 * y * y), -3e5 + 0.01 * y, 0.01 * z]).unwrap()
}

fn square(shape: Topology, cells: usize) -> Mesh {
    Mesh::unit_box(shape, &[cells; 2]).unwrap()
}

#[test]
fn the_references_hold() {
    let on_all = ["poisson_3d_deg2", "hcurl_triangle_nedelec", "points_poisson_2d"];
    let on_cpu = [
        "elasticity_3d_deg1",
        "neo_hookean_jacobian_deg2",
        "stokes_2d_q2q1",
        "transfer_2d_deg2_deg4_c3",
        "composite_poisson_quad_triangle",
        "basis_2d_deg4_q3_c2",
        "surface_mass_quad_deg3",
    ];
    for (place, device) in singles().iter().enumerate() {
        for name in on_all.iter().chain(on_cpu.iter().filter(|_| place == 0)) {
            let path = data_path(&format!("reference/{name}.json"));
            let mut file: serde_json::Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
            let expected: Arrays = serde_json::from_value(file["expected"].take()).unwrap();
            for (array, found) in replay(&Case::read(&path).unwrap(), device).unwrap() {
                assert_rounds(&found, &expected[&array], &format!("`{array}` of {name} on {device}"));
            }
        }
    }
}

#[test]
fn parameters_data_stores_and_jacobians_work_far_from_the_origin() {
    let s = Space::new(&speck(square(Topology::Quad, 3)), 3, 1).unwrap();
    let law = Law { is_on: true, factors: [(0.25, 3), (0.125, -2)], power: 2, last: 1.5 };
    assert_agrees(|device| {
        let ([u, du, k], flux) = ([1, 2, 3].map(|seed| noise(device, s.num_dofs(), seed)), Store::new());
        let residual =
            Nonlinear { s: s.clone(), k, first: 0.75, law, flux: flux.clone() }.on(&s.mesh().cells(), device)?;
        let mut sum = residual.applied_to(&u)?;
        residual.apply_add(&du, &mut sum)?;
        Ok(vec![sum, flux.get().unwrap(), residual.linearize(&u)?.applied_to(&du)?])
    });
}

#[test]
fn deterministic_sums_and_conversions_of_operators_work() {
    let s = Space::new(&speck(square(Topology::Triangle, 4)), 2, 1).unwrap();
    assert_agrees(|device| {
        let (u, ordered) = (noise(device, s.num_dofs(), 1), laplacian(&s, &device.deterministic()));
        assert_eq!(ordered.applied_to(&u)?.to_vec()?, ordered.applied_to(&u)?.to_vec()?);
        let stored = laplacian(&s, &device.with_precision(Precision::F64)).precompute()?;
        Ok(vec![ordered.applied_to(&u)?, stored.to_precision(device.precision())?.applied_to(&u)?])
    });
}

#[test]
fn a_launch_zeroes_its_output_and_takes_half_the_shared_memory() -> ceed_dsl::Result<()> {
    let s = Space::new(&square(Topology::Quad, 60), 4, 1)?;
    let expected = laplacian(&s, &Device::cpu()).applied_to(&noise(&Device::cpu(), s.num_dofs(), 1))?.to_vec()?;
    let double = laplacian(&s, &StandIn::with_cache(400_000).unwrap().device()).precompute()?;
    let single = double.to_precision(Precision::F32)?;
    let [wide, narrow] = [&double, &single].map(|sum| sum.parts().next().unwrap().describe().unwrap().kernel.unwrap());
    let [wide_bytes, narrow_bytes] = [&wide, &narrow].map(|kernel| kernel.shared_bytes / kernel.elements_per_block);
    assert!(narrow.zeroes_output && 3 * narrow_bytes < 2 * wide_bytes, "{narrow:?} beside {wide:?}");
    let found = single.applied_to(&noise(single.device(), s.num_dofs(), 1))?;
    assert_rounds(&found.to_vec()?, &expected, "the result");
    Ok(())
}

#[operator(input(u, space = s), output(v, space = s))]
fn turned(#[grad(u, outer)] du: SMatrix<2, 2>, #[position] x: SVector<2>, #[interp(v)] v: &mut SVector<2>) {
    *v = du * x;
}

#[test]
fn vectors_turn_across_a_periodic_rotation() {
    let mesh = square(Topology::Triangle, 2).periodic_between("y0", "x0", |[x, y, z]| [-y, x, z]).unwrap();
    let s = Space::new(&mesh, 2, 2).unwrap().with_vector(0..2).unwrap();
    assert_agrees(|device| {
        let operator = Turned { s: s.clone() }.on(&mesh.interior_facets(), &device.deterministic())?;
        Ok(vec![operator.applied_to(&noise(device, s.num_dofs(), 1))?])
    });
}

fn interior_penalty(space: &Space, device: &Device) -> Composite {
    laplacian(space, device).with(InteriorPenalty::<2> { space, device }.between_cells().unwrap()).unwrap()
}

#[test]
fn facets_and_the_inverse_mass_work() {
    let mesh = speck(square(Topology::Quad, 3).periodic_along(&[0]).unwrap());
    let space = Space::discontinuous(&mesh, 2, 1).unwrap();
    assert_agrees(|device| {
        let jumps = InteriorPenalty::<2> { space: &space, device }.between_cells().unwrap();
        let result = jumps.applied_to(&noise(device, space.num_dofs(), 1))?;
        Ok(vec![space.inverse_mass(device)?.applied_to(&result)?, result])
    });
}

#[test]
fn ranks_exchange_either_precision_through_one_halo() {
    let whole = square(Topology::Quad, 4);
    let owners: Vec<_> = (0..16).map(|cell| cell / 6).collect();
    on_ranks(3, |ranks| {
        let (mesh, device) = (whole.part(&ranks, &owners).unwrap(), Device::cpu_with_threads(1).unwrap());
        let single = device.with_precision(Precision::F32);
        for space in [Space::new(&mesh, 2, 1).unwrap(), Space::discontinuous(&mesh, 2, 1).unwrap()] {
            let (operator, u) = (interior_penalty(&space, &device), noise(&device, space.num_dofs(), 1));
            let results = |operator: &Composite| {
                let u = u.to_precision(operator.precision()).unwrap();
                [operator.applied_to(&u), operator.diagonal()].map(|result| result.unwrap().to_vec().unwrap()).concat()
            };
            let expected = results(&operator);
            assert_rounds(&results(&interior_penalty(&space, &single)), &expected, "built");
            assert_rounds(&results(&operator.to_precision(Precision::F32).unwrap()), &expected, "converted");
        }
    });
}

#[operator(input(u, space = s), output(v, space = s), geometry(x))]
fn moving(#[interp(u)] u: f64, #[interp(v)] v: &mut f64) {
    *v = u;
}

#[test]
fn mixing_is_refused() -> ceed_dsl::Result<()> {
    let (double, s) = (Device::cpu(), Space::new(&square(Topology::Quad, 2), 1, 1)?);
    let (single, cells) = (double.with_precision(Precision::F32), s.mesh().cells());
    let [mut narrow, mut wide] = [&single, &double].map(|device| noise(device, s.num_dofs(), 1));
    let operator = laplacian(&s, &single);
    assert_refused(operator.apply(&wide, &mut narrow), "the input is in f64, but needs f32");
    assert_refused(operator.apply(&narrow, &mut wide), "the output is in f64, but needs f32");
    assert_refused(operator.clone().with(laplacian(&s, &double)), "the precision");
    assert_refused(operator.assemble(), "a sparse matrix is only for f64");
    assert_refused(laplacian(&s, &double).assemble()?.apply(&narrow, &mut wide), "must be in f64");

    let law = Law { is_on: false, factors: [(0.0, 0); 2], power: 0, last: 0.0 };
    let with = |k: &Vector, flux: &Store, device| {
        Nonlinear { s: s.clone(), k: k.clone(), first: 1.0, law, flux: flux.clone() }.on(&cells, device)
    };
    let flux = Store::new();
    assert_refused(with(&wide, &flux, &single), "field `k` is in f64, but needs f32");
    assert_refused(with(&wide, &flux, &double)?.to_precision(Precision::F32), "cannot change its precision");
    assert_refused(with(&narrow, &flux, &single), "field `flux` is in f64, but needs f32");

    let moving =
        |device| Moving { s: s.clone(), x: Vector::from_slice(device, s.mesh().coordinates())? }.on(&cells, &single);
    assert_refused(moving(&single), "the coordinates `x` is in f32, but needs f64");
    moving(&double).map(drop)
}

#[test]
fn a_loop_that_may_not_end_is_warned_of() {
    let (single, s) =
        (Device::cpu().with_precision(Precision::F32), Space::new(&square(Topology::Quad, 1), 1, 1).unwrap());
    let cells = s.mesh().cells();
    let ((), warnings) = warnings_of(|| {
        Diffusion::<2> { s: s.clone(), kappa: 1.0 }.on(&cells, &single).unwrap();
        Halving { s: s.clone() }.on(&cells, &Device::cpu()).unwrap();
        Halving { s: s.clone() }.on(&cells, &single).unwrap();
    });
    assert!(matches!(&warnings[..], [only] if only.contains("`halving` has a `while`")), "{warnings:?}");
}
