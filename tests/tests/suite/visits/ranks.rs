//! Facets between ranks give what they give on one. The last rank has no cells.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ceed_dsl::Result;
use ceed_dsl::prelude::*;
use ceed_dsl_tests::{Call, StandIn, on_ranks, on_watched_ranks};

use super::regions::{check_regions, two_materials};
use super::{VectorFlux, interpolated, mismatches, quadrant, shuffled};
use crate::meshes::assert_refusals;

/// It uses all that a neighbour has, and is not linear.
#[operator(geometry(x), input(u, space = s), input(p, space = t), data(k, space = t), output(v, space = s), output(q, space = t))]
fn flux(
    #[interp(u)] u: f64,
    #[interp(u, outer)] u_outer: f64,
    #[grad(u, outer)] du_outer: SVector<2>,
    #[interp(p, outer)] p_outer: f64,
    #[interp(k, outer)] k_outer: f64,
    #[size(outer)] h_outer: f64,
    #[side] side: f64,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<2>,
    #[interp(q)] q: &mut f64,
) {
    *v = u * u_outer * k_outer + side * p_outer;
    *dv = h_outer * du_outer;
    *q = (2.0 + side) * u_outer + k_outer * k_outer;
}

fn on_parts<T: Send>(whole: &Mesh, work: impl Fn(&Mesh) -> T + Sync) -> Vec<T> {
    let count = whole.num_cells();
    let owners: Vec<_> = (0..count).map(|cell| if count < 100 { cell * 7 / 2 % 3 } else { 3 * cell / count }).collect();
    on_ranks(4, |ranks| work(&whole.part(&ranks, &owners).unwrap()))
}

#[track_caller]
fn assert_agree(parts: Vec<Vec<f64>>, whole: &[f64]) {
    for found in parts {
        let is_close = found.iter().zip(whole).all(|(a, b)| b.abs() > 1e-6 && (a - b).abs() < 1e-10 * b.abs().max(1.0));
        assert!(is_close, "{found:?} on ranks, {whole:?} on one");
    }
}

/// The products with `v` of all that a linear operator gives. The ghosts of the inputs are not to be read.
fn products(linear: &Composite, space: &Space, u: &Vector, v: &Vector) -> Result<Vec<f64>> {
    let mut u = u.clone();
    space.halo().clear_ghosts(&mut u)?;
    let squares: Vec<_> = v.to_vec()?.iter().map(|x| x * x).collect();
    let mut assembled = Vector::zeros(linear.device(), u.len())?;
    linear.assemble()?.apply(&u, &mut assembled)?;
    let own = [
        linear.applied_to(&u)?.dot(v)?,
        linear.clone().with(linear.transpose()?)?.applied_to(&u)?.dot(v)?,
        linear.precompute()?.applied_to(&u)?.dot(v)?,
        assembled.dot(v)?,
        linear.diagonal()?.dot(&Vector::from_slice(linear.device(), &squares)?)?,
    ];
    Ok(space.mesh().ranks().sum(own)?.to_vec())
}

fn wave<const N: usize>(phase: f64) -> impl Fn([f64; 3]) -> [f64; N] + Sync {
    move |[x, y, z]| std::array::from_fn(|k| 1.5 + (3.0 * x + phase).sin() * (2.0 * y + z + k as f64 * phase).cos())
}

/// With a continuous and a discontinuous space in one vector, on coordinates that an update moves.
fn flux_products(mesh: &Mesh) -> Result<Vec<f64>> {
    let device = Device::cpu();
    let [s, t] = Space::joined([Space::new(mesh, 2, 1)?, Space::discontinuous(mesh, 1, 1)?])?;
    let both = |phase: f64| {
        let periodic = |[x, y, _]: [f64; 3]| [1.0 + phase * x * (1.0 - x) + y * (1.0 - y)];
        let mut sum = interpolated(&s, periodic);
        sum.axpy(1.0, &interpolated(&t, wave::<1>(phase))).map(|()| sum)
    };
    let (u, v, k) = (both(0.3)?, both(1.1)?, both(2.0)?);
    let x = Vector::from_slice(&device, mesh.coordinates())?;
    let mut flux = Flux { x, s: s.clone(), t, k: u.clone() }.on(&mesh.interior_facets(), &device)?;
    flux.update(|bindings| {
        bindings.k = k.clone();
        bindings.x.scale(2.0)
    })??;
    let by_data = flux.linearize_data("k", &u)?;
    let own = [
        flux.applied_to(&u)?.dot(&v)?,
        by_data.applied_to(&k)?.dot(&v)?,
        by_data.transpose()?.applied_to(&u)?.dot(&v)?,
    ];
    Ok([&mesh.ranks().sum(own)?[..], &products(&flux.linearize(&u)?, &s, &k, &v)?].concat())
}

#[test]
fn jacobians_data_and_sides_agree() {
    let mixed = shuffled("triangles_quadrilaterals");
    assert_agree(on_parts(&mixed, |mesh| flux_products(mesh).unwrap()), &flux_products(&mixed).unwrap());
    // The larger has cells that run while messages travel, and the smaller leaves a rank without any.
    for counts in [[2, 1], [40, 6]] {
        let torus = |ranks: &Ranks| flux_products(&Mesh::unit_box_on(ranks, Topology::Quad, &counts)?.periodic()?);
        assert_agree(on_ranks(3, |ranks| torus(&ranks).unwrap()), &torus(&Ranks::default()).unwrap());
    }
}

#[test]
fn oriented_and_turned_vectors_agree() {
    fn check<const D: usize>(whole: &Mesh, space: fn(&Mesh) -> Result<Space>) {
        let of_mesh = |mesh: &Mesh| {
            let space = space(mesh)?.with_quadrature(Quadrature::Gauss(2))?;
            let flux = VectorFlux::<D> { s: space.clone() }.on(&mesh.interior_facets(), &Device::cpu())?;
            let swirl = |phase: f64| {
                move |[x, y, z]: [f64; 3]| -> [f64; D] {
                    std::array::from_fn(|k| [phase * x - y, x + phase * y, z + phase][k])
                }
            };
            products(&flux, &space, &interpolated(&space, swirl(0.4)), &interpolated(&space, swirl(1.7)))
        };
        assert_agree(on_parts(whole, |mesh| of_mesh(mesh).unwrap()), &of_mesh(whole).unwrap());
    }
    check::<3>(&Mesh::unit_box(Topology::Tet, &[1, 1, 1]).unwrap(), |mesh| Space::nedelec(mesh, 2));
    let quadrant = quadrant(Topology::Quad, &[3, 3]);
    check::<2>(&quadrant, |mesh| Space::raviart_thomas(mesh, 2));
    check::<2>(&quadrant, |mesh| Space::new(mesh, 1, 2)?.with_vector(0..2));
    check::<2>(&quadrant, |mesh| Space::discontinuous(mesh, 1, 2)?.with_vector(0..2));
}

#[test]
fn coarse_levels_and_point_blocks_have_the_facets_between_ranks() {
    // Degree 3 becomes 1, and degree 5 becomes 3, whose nodes have several candidates on a triangle.
    let spaces: [fn(&Mesh) -> Result<Space>; 2] =
        [|mesh| Space::discontinuous(mesh, 3, 2), |mesh| Space::new(mesh, 5, 2)];
    for (space, whole) in spaces
        .into_iter()
        .zip([shuffled("triangles_quadrilaterals"), Mesh::unit_box(Topology::Triangle, &[2, 2]).unwrap()])
    {
        let of_mesh = |mesh: &Mesh| -> Result<_> {
            let (s, device) = (space(mesh)?, Device::cpu());
            let sum = crate::multigrid::elastic::<2>(&s, &mesh.cells(), &device)?;
            let sum = sum.with(VectorFlux::<2> { s: s.clone() }.on(&mesh.interior_facets(), &device)?)?;
            let (coarse, transfer) = sum.coarsen()?.unwrap();
            let (mut fine, mut back) =
                (Vector::zeros(&device, s.num_dofs())?, Vector::zeros(&device, coarse.input_len())?);
            let u = Vector::from_slice(&device, &(0..back.len()).map(|n| (n as f64).sin()).collect::<Vec<_>>())?;
            transfer.prolong(&u, &mut fine)?;
            transfer.restrict(&sum.applied_to(&fine)?, &mut back)?;
            back.axpy(-1.0, &coarse.applied_to(&u)?)?;
            assert!(back.norm()? < 1e-10, "the coarse operator is not Tᵀ A T");

            let (blocks, v) = (sum.point_block_diagonal()?.to_vec()?, s.interpolate(wave::<2>(0.7))?);
            let diagonal: Vec<_> = (0..v.len()).map(|row| blocks[2 * row + row % 2]).collect();
            crate::operators::assert_close(&diagonal, &sum.diagonal()?.to_vec()?, "the blocks' diagonal");
            let weighted = blocks.iter().enumerate().map(|(n, entry)| entry * v[n / 2] * (1 + n % 2) as f64);
            Ok(mesh.ranks().sum([weighted.sum()])?.to_vec())
        };
        assert_agree(on_parts(&whole, |mesh| of_mesh(mesh).unwrap()), &of_mesh(&whole).unwrap());
    }
}

#[test]
fn a_gpu_fetches_the_neighbours_once_and_allocates_nothing() {
    let (cards, exchanges) = ([(); 3].map(|()| StandIn::new()), Arc::new(AtomicUsize::new(0)));
    let counter = exchanges.clone();
    on_watched_ranks(3, Arc::new(move || _ = counter.fetch_add(1, Relaxed)), |ranks| {
        let (card, mesh) = (&cards[ranks.rank()], Mesh::unit_box_on(&ranks, Topology::Quad, &[2, 1]).unwrap());
        let s = Space::discontinuous(&mesh, 1, 2).unwrap();
        let [expected, found] = [Device::cpu(), card.device()].map(|device| {
            let flux = VectorFlux::<2> { s: s.clone() }.on(&mesh.interior_facets(), &device).unwrap();
            let u = Vector::from_slice(&device, &s.interpolate(wave::<2>(0.3)).unwrap()).unwrap();
            let (mut v, before) = (flux.applied_to(&u).unwrap(), card.count(Call::Allocation));
            flux.apply(&u, &mut v).unwrap();
            assert_eq!(card.count(Call::Allocation), before);
            v.to_vec().unwrap()
        });
        crate::operators::assert_close(&found, &expected, "the flux");
    });
    // Three ranks on two devices fetch the coordinates and two inputs. An exchange is watched at its start and its end.
    assert_eq!(exchanges.load(Relaxed), 3 * 2 * 3 * 2);
}

#[test]
fn regions_and_values_at_points_reach_across_ranks() {
    on_ranks(4, |ranks| check_regions(&two_materials().part(&ranks, &[0, 1, 2]).unwrap()));
    on_parts(&shuffled("tetrahedra_pyramids_hexahedra").mapped(1, |x| x).unwrap(), |mesh| {
        let space = Space::discontinuous(mesh, 1, 1).unwrap();
        assert!(mismatches::<3>(&space, &mesh.interior_facets(), &Device::cpu()).unwrap().0 < 1e-10);
    });
}

#[test]
fn what_has_no_place_for_the_neighbours_is_refused() {
    on_parts(&Mesh::unit_box(Topology::Quad, &[3, 1]).unwrap(), |mesh| {
        let flux =
            VectorFlux::<2> { s: Space::new(mesh, 2, 2).unwrap() }.on(&mesh.interior_facets(), &Device::cpu()).unwrap();
        assert_refusals([
            (flux.matrix_pattern().err(), "across ranks"),
            (flux.coarsen().err(), "only on facets between ranks"),
        ]);
    });
}
