//! A function that a space holds exactly has no jumps, however the cells meet.

use ceed_dsl::Result;
use ceed_dsl::prelude::*;
use ceed_dsl_tests::StandIn;

use super::{Jumps, VectorFlux, interpolated, largest, mismatches, quadrant, shuffled};
use crate::meshes::{assert_refusals, read};

#[track_caller]
fn assert_no_jumps<const N: usize>(space: Result<Space>, function: impl Fn([f64; 3]) -> [f64; N] + Sync) {
    let space = space.unwrap().with_quadrature(Quadrature::Gauss(2)).unwrap();
    let jumps = Jumps::<N> { s: space.clone() }.on(&space.mesh().interior_facets(), &Device::cpu()).unwrap();
    let jumps = jumps.applied_to(&interpolated(&space, function)).unwrap();
    assert!(!jumps.is_empty() && largest(&jumps) < 1e-9, "{} for {space:?} on {:?}", largest(&jumps), space.mesh());
}

fn linear<const N: usize>([x, y, z]: [f64; 3]) -> [f64; N] {
    std::array::from_fn(|k| [1.0 + x - 2.0 * y + 0.5 * z, 0.3 * x + y - z, 2.0 * x - 0.7 * y + 0.2 * z][k])
}

fn check_scalars<const D: usize>(mesh: &Mesh) {
    let degree = mesh.geometry_degree().max(2);
    assert_no_jumps(Space::discontinuous(mesh, degree, D), linear::<D>);
    let space = Space::new(mesh, degree, 1).unwrap().with_quadrature(Quadrature::Order(3)).unwrap();
    let (miss, sides) = mismatches::<D>(&space, &mesh.interior_facets(), &Device::cpu()).unwrap();
    assert!(miss < 1e-10 && sides.to_vec().unwrap().iter().all(|side| side.abs() == 1.0), "{miss} on {mesh:?}");
}

#[test]
fn lagrange_functions_meet_on_all_shapes() {
    check_scalars::<1>(&shuffled("lines"));
    check_scalars::<2>(&shuffled("triangles_quadrilaterals"));
    for name in ["hexahedra", "tetrahedra", "prisms_hexahedra", "tetrahedra_pyramids_hexahedra"] {
        check_scalars::<3>(&shuffled(name));
    }
    check_scalars::<3>(&Mesh::unit_box(Topology::Pyramid, &[2, 1, 1]).unwrap());
    check_scalars::<2>(
        &shuffled("quadrilaterals").mapped(3, |[x, y, z]| [x + 0.1 * y * y * y, y + 0.1 * x * x, z]).unwrap(),
    );
}

#[test]
fn vectors_and_densities_meet() {
    fn check<const D: usize>(name: &str, degree: usize) {
        let mesh = shuffled(name).mapped(1, |x| x).unwrap();
        assert_no_jumps(Space::nedelec(&mesh, degree), linear::<D>);
        assert_no_jumps(Space::raviart_thomas(&mesh, degree), linear::<D>);
        assert_no_jumps(Space::density(&mesh, degree), linear::<1>);
    }
    check::<2>("triangles_quadrilaterals", 3);
    check::<3>("prisms_hexahedra", 3);
    check::<3>("tetrahedra", 3);
}

#[test]
fn a_flat_surface_has_conormals_and_vectors() {
    let corners = [0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 1.0, 2.0, 0.0, 1.0, 1.0, 2.0, 0.0, 2.0, 2.0, 1.0, 3.0];
    let blocks = [(Topology::Quad, &[2, 3, 0, 1][..]), (Topology::Triangle, &[1, 4, 2, 5, 2, 4])];
    let mesh = Mesh::from_arrays(3, &corners, &blocks.map(|(shape, nodes)| ceed_dsl::ElementBlock::new(shape, nodes)))
        .unwrap();
    check_scalars::<3>(&mesh);
    let tangential = |[x, y, _]: [f64; 3]| [1.0 + x - y, 2.0 * y, 1.0 + x + y];
    assert_no_jumps(Space::nedelec(&mesh, 2), tangential);
    assert_no_jumps(Space::raviart_thomas(&mesh, 2), tangential);
    assert_no_jumps(Space::density(&mesh, 1), linear::<1>);
    assert_no_jumps(Space::discontinuous(&read("generated/sphere_surface_tri_o2"), 2, 3), linear::<3>);
}

#[test]
fn triangles_have_symmetric_rules_of_every_order() {
    let mesh = Mesh::unit_box(Topology::Tet, &[1, 1, 1]).unwrap();
    let space = Space::new(&mesh, 1, 1).unwrap().with_quadrature(Quadrature::Order(21)).unwrap();
    assert!(mismatches::<3>(&space, &mesh.interior_facets(), &Device::cpu()).unwrap().0 < 1e-12);
}

#[test]
fn periodic_sides_meet_in_a_mesh_one_or_two_cells_wide() {
    let bump = |x: f64| x * (1.0 - x);
    for (topology, counts) in [
        (Topology::Line, &[1][..]),
        (Topology::Quad, &[1, 2]),
        (Topology::Hex, &[2, 1, 1]),
        (Topology::Tet, &[1, 1, 2]),
    ] {
        let mesh = Mesh::unit_box(topology, counts).unwrap().periodic().unwrap();
        let uneven = |[x, y, z]: [f64; 3]| [bump(x) * (2.0 + x) + bump(y) * (y - 3.0) + bump(z) * z];
        assert_no_jumps(Space::discontinuous(&mesh, 3, 1), uneven);
    }
}

#[test]
fn vectors_turn_across_a_periodic_rotation() {
    let swirl = |[x, y, z]: [f64; 3]| [2.0 * x - y, x + 2.0 * y, 1.0 + z];
    for mesh in [quadrant(Topology::Hex, &[2, 2, 1]), quadrant(Topology::Tet, &[1, 1, 1])] {
        assert_no_jumps(Space::discontinuous(&mesh, 1, 3).and_then(|space| space.with_vector(0..3)), swirl);
        assert_no_jumps(Space::new(&mesh, 2, 3).and_then(|space| space.with_vector(0..3)), swirl);
        assert_no_jumps(Space::nedelec(&mesh, 2), swirl);
        assert_no_jumps(Space::raviart_thomas(&mesh, 2), swirl);
        let scalars = |[x, y, z]: [f64; 3]| [x * x + y * y, z, 1.0];
        assert_no_jumps(Space::discontinuous(&mesh, 2, 3).map(|space| space.with_scalars()), scalars);
    }
    let (mesh, device) = (quadrant(Topology::Quad, &[2, 2]), Device::cpu());
    let [one, two] = [1, 2].map(|num_comp| Space::discontinuous(&mesh, 1, num_comp).unwrap());
    assert_refusals([
        (Jumps::<2> { s: two }.on(&mesh.interior_facets(), &device).err(), "call `Space::with_vector`"),
        (mismatches::<2>(&one, &mesh.interior_facets(), &device).err(), "which of its components turn"),
    ]);
}

#[test]
fn a_gpu_reads_and_stores_values_at_the_visits() {
    let (mesh, stand_in) = (shuffled("quadrilaterals"), StandIn::new());
    let space = Space::discontinuous(&mesh, mesh.geometry_degree(), 1).unwrap();
    assert!(mismatches::<2>(&space, &mesh.interior_facets(), &stand_in.device()).unwrap().0 < 1e-10);
}

#[test]
fn point_blocks_count_a_neighbour_that_shares_nodes() {
    let (mesh, stand_in) = (Mesh::unit_box(Topology::Triangle, &[1, 1]).unwrap(), StandIn::new());
    let s = Space::new(&mesh, 1, 2).unwrap();
    let on = |device: &Device| VectorFlux::<2> { s: s.clone() }.on(&mesh.interior_facets(), device).unwrap();
    let (flux, mut expected) = (on(&Device::cpu()), vec![0.0; 2 * s.num_dofs()]);
    let pattern = flux.matrix_pattern().unwrap();
    for ((row, col), value) in
        pattern.rows().iter().zip(pattern.cols()).zip(flux.matrix_values().unwrap().to_vec().unwrap())
    {
        expected[2 * row + col % 2] += if row / 2 == col / 2 { value } else { 0.0 };
    }
    for flux in [flux, on(&stand_in.device())] {
        crate::operators::assert_close(
            &flux.point_block_diagonal().unwrap().to_vec().unwrap(),
            &expected,
            "the blocks",
        );
    }
}
