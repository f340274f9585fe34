//! Boxes, and the continuity and the numbering of spaces.

use ceed_dsl::Topology::{Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
use ceed_dsl::{Basis, Elements, Mesh, Quadrature, Rule, Space, Topology};

use super::{assert_near, assert_refusals, integrals, read};

pub(super) const SHAPES: [Topology; 7] = [Line, Quad, Hex, Triangle, Tet, Prism, Pyramid];

#[test]
fn boxes_have_their_unknowns_and_outward_sides() {
    for topology in SHAPES {
        let counts = &[3, 1, 2][..topology.dim()];
        let mesh = Mesh::unit_box(topology, counts).unwrap();
        for degree in 1..=topology.max_degree() {
            let nodes: usize = counts.iter().map(|count| count * degree + 1).product();
            // Pyramids have those of hexahedra, and one more in the middle of each small cube between these.
            let nodes = nodes + if topology == Pyramid { 6 * degree.pow(3) } else { 0 };
            assert_eq!(Space::new(&mesh, degree, 2).unwrap().num_dofs(), 2 * nodes, "{topology}");
        }
        assert_near(integrals(&mesh, &mesh.cells()).measure, 1.0, 1e-13, topology);
        for (side, group) in mesh.groups().iter().enumerate().filter(|_| topology != Line) {
            let side_integrals = integrals(&mesh, &group.region().unwrap());
            assert_near(side_integrals.measure, 1.0, 1e-13, group);
            assert!((side_integrals.flux - (side % 2) as f64).abs() < 1e-13, "{topology}, {group}");
        }
    }
}

#[test]
fn distorted_boxes_have_about_the_size_asked_for() {
    for (topology, degree) in SHAPES.into_iter().flat_map(|shape| [1, 3, 8].map(|degree| (shape, degree))) {
        let mesh = Mesh::distorted_box(topology, degree, 5000).unwrap();
        let dofs = Space::new(&mesh, degree, 1).unwrap().num_dofs();
        assert!((4000..6000).contains(&dofs), "{topology}, degree {degree}: {dofs}");
        mesh.mapped(1, |x| x).expect("no cell is folded");
        assert_near(integrals(&mesh, &mesh.cells()).measure, 1.0, 1e-11, topology);
        assert_eq!(
            Space::new(&Mesh::distorted_box(topology, 1, 0).unwrap(), 1, 1).unwrap().num_dofs(),
            (1 << topology.dim()) + usize::from(topology == Pyramid)
        );
    }
}

/// Every element puts each of its nodes where the other elements put the same unknown.
pub(super) fn assert_conforming(space: &Space, parts: Vec<Elements>) {
    let (mesh, positions) = (space.mesh(), space.positions().unwrap());
    for Elements { dofs, shape, nodes, .. } in parts {
        let weights = vec![0.0; shape.num_nodes()];
        let at_nodes = Rule::from_points(shape.rule().topology(), shape.nodes().unwrap(), &weights).unwrap();
        let map = Basis::lagrange(mesh.geometry_degree(), &at_nodes).unwrap();
        for (e, k) in (0..dofs.num_elem()).flat_map(|e| (0..mesh.space_dim()).map(move |k| (e, k))) {
            let own: Vec<_> = (0..nodes.elem_size()).map(|j| mesh.coordinates()[nodes.index(e, j, k)]).collect();
            for (i, row) in map.value_table().chunks(own.len()).enumerate() {
                let x: f64 = row.iter().zip(&own).map(|(a, b)| a * b).sum();
                assert!((x - positions[dofs.index(e, i, 0) * mesh.space_dim() + k]).abs() < 1e-12, "{space:?}");
            }
        }
    }
}

#[test]
fn neighbours_agree_on_their_nodes_however_they_are_turned() {
    let cases = [
        ("cube_hex_o1_rotated", 4),
        ("cylinder_hex_o2_27node_rotated", 3),
        ("cube_tet_o1", 6),
        ("plate_mixed_o1", 8),
        ("two_squares_opposite", 12),
        ("sphere_surface_tri_o2", 5),
    ];
    for (name, degree) in cases {
        let mesh = read(&format!("generated/{name}"));
        let space = Space::new(&mesh, degree, 1).unwrap();
        assert_conforming(&space, space.elements(&mesh.cells()).unwrap());
        assert_conforming(&space, space.elements(&mesh.boundary()).unwrap());
    }
}

#[test]
fn cells_that_follow_each_other_use_nearby_unknowns() {
    let mesh = read("generated/cube_tet_o1");
    let dofs = Space::new(&mesh, 3, 1).unwrap().cells().unwrap().dofs;
    let mut newest = 0;
    let mut distances = Vec::new();
    for &node in dofs.offsets().unwrap() {
        assert!(node <= newest + 1);
        newest = newest.max(node);
        distances.push((newest - node) as usize);
    }
    distances.sort_unstable();
    assert!(distances[distances.len() * 3 / 4] < dofs.l_size() / 20);
}

#[test]
fn interpolation_converges_at_the_order_of_the_space() {
    let wave = |[x, y, z]: [f64; 3]| [(x + 2.0 * y - z).sin(), (x * y + z).exp()];
    for (topology, degree) in SHAPES.into_iter().flat_map(|shape| [1, 3].map(|degree| (shape, degree))) {
        let error = |cells| {
            let mesh = Mesh::unit_box(topology, &vec![cells; topology.dim()]).unwrap();
            let bent = mesh.mapped(2, |[x, y, z]| [x + 0.2 * y * y, y + 0.1 * x * x, z + 0.1 * x * y]).unwrap();
            let space = Space::new(&bent, degree, 2).unwrap();
            space.l2_error(&space.interpolate(wave).unwrap(), wave).unwrap()
        };
        let order = (error(2) / error(4)).log2();
        assert!((order - (degree + 1) as f64).abs() < 0.25, "{topology}, degree {degree}: {order}");
    }
}

#[test]
fn the_l2_norm_is_that_of_the_closed_form() {
    for topology in SHAPES {
        let space = Space::new(&Mesh::distorted_box(topology, 2, 700).unwrap(), 2, 2).unwrap();
        let values = space.interpolate(|[x, ..]| [x, 1.0]).unwrap();
        let norm = space.l2_error(&values, |_| [0.0, 3.0]).unwrap();
        assert_near(norm * norm, 1.0 / 3.0 + 4.0, 1e-12, topology);
    }
}

#[test]
fn the_unknowns_of_a_group_are_those_that_lie_on_it() {
    for topology in SHAPES {
        let mesh = Mesh::unit_box(topology, &[2, 3, 2][..topology.dim()]).unwrap();
        let space = Space::new(&mesh, 3, 2).unwrap();
        let marks = space.interpolate(|[x, ..]| [x, -x]).unwrap();
        let matching = |test: fn(f64) -> bool| (0..marks.len()).filter(|&i| test(marks[i])).collect::<Vec<_>>();
        let side = mesh.boundary_group("x1").unwrap();
        assert_eq!(space.dofs_on(&side).unwrap(), matching(|mark| mark.abs() > 0.999));
        assert_eq!(space.component_dofs_on(&side, 1).unwrap(), matching(|mark| mark < -0.999));
    }
}

#[test]
fn bad_requests_are_refused_with_their_numbers() {
    let mesh = Mesh::unit_box(Triangle, &[2, 2]).unwrap();
    let space = Space::new(&mesh, 2, 1).unwrap();
    let other = Mesh::unit_box(Triangle, &[2, 2]).unwrap();
    assert_refusals([
        (Mesh::unit_box(Hex, &[2, 2]).err(), "3 positive cell counts, not [2, 2]"),
        (Mesh::unit_box(Quad, &[2, 0]).err(), "not [2, 0]"),
        (Mesh::unit_box(Hex, &[usize::MAX; 3]).err(), "past the limit"),
        (Mesh::distorted_box(Hex, 4, usize::MAX).err(), "past the limit"),
        (Mesh::distorted_box(Line, 1000, 10).err(), "1 to 12, not 1000"),
        (Space::new(&mesh, 0, 1).err(), "1 to 8, not 0"),
        (Space::new(&mesh, 2, 0).err(), "`num_comp`"),
        (Space::new(&read("generated/plate_mixed_o1"), 1, 1).unwrap().cells().err(), "both quadrilateral and triangle"),
        (mesh.mapped(1, |[x, y, z]| [-x, y, z]).err(), "cell 1 is inverted"),
        (mesh.mapped(2, |[x, y, z]| [(x - 0.2).powi(2), y, z]).err(), "cell 1 is tangled"),
        (mesh.mapped(1, |_| [f64::NAN; 3]).err(), "cell 1 is degenerate"),
        (space.with_quadrature(Quadrature::Lobatto(3)).err(), "no Lobatto rule on a triangle"),
        (space.elements(&other.boundary()).err(), "another mesh"),
        (space.component_dofs_on(&mesh.boundary(), 1).err(), "no component 1"),
        (space.interpolate(|x| x).err(), "3 components, but the space has 1"),
        (space.l2_error(&[0.0; 3], |_| [0.0]).err(), "3 values, but the space has 25"),
    ]);
}
