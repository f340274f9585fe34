//! Functions of position in each family: interpolation, errors and boundary unknowns.

use ceed_dsl::Family;
use ceed_dsl::prelude::*;

use super::{SHUFFLED, bend, curved, read};
use crate::meshes::assert_refusals;

/// The error in interpolating as many values of `function` as the space has.
fn error(space: &Space, function: impl Fn([f64; 3]) -> [f64; 3] + Sync) -> f64 {
    fn of<const C: usize>(space: &Space, function: impl Fn([f64; 3]) -> [f64; 3] + Sync) -> f64 {
        let first = |x| std::array::from_fn::<_, C, _>(|k| function(x)[k]);
        space.l2_error(&space.interpolate(first).unwrap(), first).unwrap()
    }
    match space.num_values() {
        1 => of::<1>(space, function),
        2 => of::<2>(space, function),
        _ => of::<3>(space, function),
    }
}

/// Those that hold the polynomials of degree `degree - 1`, and no higher ones.
fn families(mesh: &Mesh, degree: usize) -> [Space; 4] {
    let spaces = [Space::nedelec(mesh, degree), Space::raviart_thomas(mesh, degree)];
    let [nedelec, raviart_thomas] = spaces.map(Result::unwrap);
    [
        nedelec,
        raviart_thomas,
        Space::discontinuous(mesh, degree - 1, 2).unwrap(),
        Space::density(mesh, degree - 1).unwrap(),
    ]
}

fn polynomial(degree: usize) -> impl Fn([f64; 3]) -> [f64; 3] + Sync {
    move |[x, y, z]| [0.5 + x - y + z, y - 0.5 * x - z, 0.3 * x + y + 0.7 * z].map(|sum| sum.powi(degree as i32))
}

#[test]
fn polynomials_are_reproduced_up_to_the_highest_degree() {
    for mesh in SHUFFLED.into_iter().filter(|name| !name.starts_with("periodic")).map(read) {
        for (degree, space) in [1, 2, 3].into_iter().flat_map(|p| families(&mesh, p).map(|space| (p, space))) {
            assert!(error(&space, polynomial(degree - 1)) < 1e-12, "{space:?} on {mesh:?}");
            assert!(error(&space, polynomial(degree)) > 1e-5, "{space:?} on {mesh:?}");
        }
    }
    for cell in [Topology::Triangle, Topology::Quad, Topology::Tet, Topology::Hex, Topology::Prism] {
        let mesh = Mesh::unit_box(cell, &[1; 3][..cell.dim()]).unwrap();
        for space in families(&mesh, cell.max_degree()) {
            assert!(
                error(&space, |x| polynomial(cell.max_degree() - 1)(x.map(|x| x / 2.0))) < 1e-10,
                "{space:?}, {cell}"
            );
        }
    }
    for degree in 0..=Topology::Pyramid.max_degree() {
        let space = Space::discontinuous(&Mesh::unit_box(Topology::Pyramid, &[1; 3]).unwrap(), degree, 1).unwrap();
        assert!(error(&space, |x| polynomial(degree)(x.map(|x| x / 2.0))) < 1e-10, "{space:?}");
    }
}

#[test]
fn errors_fall_at_the_degree_on_curved_cells() {
    let wave = |[x, y, z]: [f64; 3]| [(x + 2.0 * y - z).sin(), (x * y + z).cos(), (y - x).exp()];
    for cell in [Topology::Triangle, Topology::Quad, Topology::Tet, Topology::Hex, Topology::Prism] {
        let meshes = [3, 6].map(|n| Mesh::unit_box(cell, &[n; 3][..cell.dim()]).unwrap().mapped(2, bend).unwrap());
        for degree in 1..=3 {
            for (coarse, fine) in families(&meshes[0], degree).iter().zip(families(&meshes[1], degree)) {
                let order = (error(coarse, wave) / error(&fine, wave)).log2();
                assert!((order - degree as f64).abs() < 0.25, "{fine:?} on a {cell}: order {order}");
            }
        }
    }
}

#[test]
fn a_discontinuous_space_interpolates_what_jumps_between_cells() {
    let step = |[x, y, _]: [f64; 3]| [if x < 0.5 { y } else { 3.0 - y }; 3];
    for cell in [Topology::Triangle, Topology::Hex, Topology::Tet, Topology::Prism, Topology::Pyramid] {
        let space = Space::discontinuous(&Mesh::unit_box(cell, &[2; 3][..cell.dim()]).unwrap(), 1, 1).unwrap();
        assert!(error(&space, step) < 1e-13, "{cell}");
    }
}

#[test]
fn boundary_unknowns_are_the_tangential_or_the_normal_part() {
    for cell in [Topology::Tet, Topology::Hex, Topology::Prism] {
        let mesh = Mesh::unit_box(cell, &[2, 1, 2]).unwrap();
        let side = mesh.boundary_group("x0").unwrap();
        for space in families(&mesh, 2) {
            let (listed, positions) = (space.dofs_on(&side).unwrap(), space.positions().unwrap());
            let on_side: Vec<_> = (0..space.num_nodes()).filter(|node| positions[3 * node].abs() < 1e-12).collect();
            assert_eq!(listed, on_side, "{space:?} on a {cell}");
            let is_seen = |direction: [f64; 3]| {
                let values = space.interpolate(|_| direction).unwrap();
                listed.iter().any(|&dof| values[dof].abs() > 1e-12)
            };
            match space.family() {
                Family::Nedelec => assert!(is_seen([0.0, 1.0, 2.0]) && !is_seen([1.0, 0.0, 0.0])),
                Family::RaviartThomas => assert!(!is_seen([0.0, 1.0, 2.0]) && is_seen([1.0, 0.0, 0.0])),
                _ => assert!(listed.is_empty()),
            }
        }
    }
}

/// Two triangles in the plane `z = x`, the second with these corners.
fn tilted_square(second: &str) -> Mesh {
    let nodes = "$Nodes\n4\n1 0 0 0\n2 1 0 1\n3 1 1 1\n4 0 1 0\n$EndNodes\n";
    let elements = format!("$Elements\n2\n1 2 1 1 1 2 3\n2 2 1 1 {second}\n$EndElements\n");
    Mesh::from_gmsh(format!("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n{nodes}{elements}").as_bytes()).unwrap()
}

#[test]
fn a_surface_holds_tangential_fields() {
    let tangential = |[x, y, _]: [f64; 3]| [1.0 + y, x - y, 1.0 + y];
    let (alike, opposed) = (tilted_square("1 3 4"), tilted_square("1 4 3"));
    for space in [Space::nedelec(&alike, 2), Space::nedelec(&opposed, 2), Space::raviart_thomas(&alike, 2)] {
        assert!(error(&space.unwrap(), tangential) < 1e-13);
    }
    assert_refusals([(Space::raviart_thomas(&opposed, 2).err(), "all face one way")]);
}

#[test]
fn joined_spaces_keep_to_their_parts() {
    let mesh = curved("triangles_quadrilaterals");
    let alone = [Space::new(&mesh, 2, 2).unwrap(), Space::raviart_thomas(&mesh, 2).unwrap()];
    let field = |[x, y, _]: [f64; 3]| [x.exp(), x * y.sin()];
    let joined = Space::joined(alone.clone()).unwrap();
    assert_eq!(joined[1].range(), alone[0].num_dofs()..joined[0].num_dofs());
    for (joined, alone) in joined.iter().zip(&alone) {
        let (whole, own) = (joined.interpolate(field).unwrap(), alone.interpolate(field).unwrap());
        assert_eq!(whole[joined.range()], own);
        assert!((0..whole.len()).all(|index| joined.range().contains(&index) || whole[index] == 0.0));
        assert_eq!(joined.l2_error(&whole, field).unwrap(), alone.l2_error(&own, field).unwrap());
        let shifted = alone.dofs_on(&mesh.boundary()).unwrap().into_iter().map(|dof| dof + joined.range().start);
        assert_eq!(joined.dofs_on(&mesh.boundary()).unwrap(), shifted.collect::<Vec<_>>());
    }
    let elsewhere = Space::new(&read("triangles"), 1, 1).unwrap();
    assert_refusals([
        (Space::joined([alone[0].clone(), joined[1].clone()]).err(), "space 1 of those to be joined is joined already"),
        (Space::joined([alone[0].clone(), elsewhere]).err(), "belongs to another mesh"),
    ]);
}

#[test]
fn what_a_family_lacks_is_refused() {
    let (tets, pyramids) = (read("tetrahedra"), read("tetrahedra_pyramids_hexahedra"));
    let space = Space::nedelec(&tets, 1).unwrap();
    assert_refusals([
        (Space::nedelec(&pyramids, 1).err(), "no Nédélec basis on a pyramid"),
        (Space::raviart_thomas(&read("lines"), 1).err(), "no Raviart-Thomas basis on a line"),
        (Space::raviart_thomas(&tets, 0).err(), "lowest degree of a Raviart-Thomas basis is 1"),
        (Space::nedelec(&tets, usize::MAX).err(), "at most 8"),
        (Space::discontinuous(&tets, usize::MAX, 1).err(), "at most 8"),
        (Space::discontinuous(&tets, 1, 0).err(), "num_comp"),
        (space.interpolate(|_| [1.0]).err(), "has 1 components, but the space has 3"),
        (space.component_dofs_on(&tets.boundary(), 0).err(), "none can be taken alone"),
        (space.elements(&tets.boundary()).err(), "on cells only"),
    ]);
}
