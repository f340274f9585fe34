//! Meshes from the user's arrays.

use ceed_dsl::Topology::{Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
use ceed_dsl::{ElementBlock, Mesh, Result, Space};

use super::{assert_near, assert_refusals, integrals};

/// A unit cube, a prism beside it, a pyramid on top of it, and a tetrahedron on the prism.
#[rustfmt::skip]
const HOUSE: [[f64; 3]; 12] = [
    [0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 0.0],
    [0.0, 0.0, 1.0], [1.0, 0.0, 1.0], [1.0, 1.0, 1.0], [0.0, 1.0, 1.0],
    [2.0, 0.0, 0.0], [2.0, 0.0, 1.0], [0.5, 0.5, 2.0], [1.0, 0.0, 3.0],
];

#[test]
fn every_shape_and_group_is_where_it_was_listed() -> Result<()> {
    let blocks = [
        ElementBlock::new(Pyramid, &[4, 5, 6, 7, 10]).in_group("roof"),
        ElementBlock::new(Hex, &[0, 1, 2, 3, 4, 5, 6, 7]).in_group("rooms").in_group("hall"),
        ElementBlock::new(Prism, &[1, 8, 2, 5, 9, 6]),
        ElementBlock::new(Tet, &[5, 9, 6, 11]).in_group("roof"),
        ElementBlock::new(Prism, &[8, 2, 1, 9, 6, 5]).in_group("rooms"),
        ElementBlock::new(Quad, &[7, 6, 5, 4]).in_group("ceiling"),
        ElementBlock::new(Triangle, &[6, 9, 5]).in_group("ceiling"),
        ElementBlock::new(Triangle, &[]).in_group("nothing"),
        ElementBlock::new(Line, &[5, 11]).in_group("mast"),
        ElementBlock::points(&[10, 11]).in_group("tips"),
    ];
    let mesh = Mesh::from_arrays(3, HOUSE.as_flattened(), &blocks)?;
    assert!(mesh.topologies().eq([Pyramid, Hex, Prism, Tet]));
    assert_eq!((mesh.num_cells(), mesh.boundary().num_elem()), (4, 14));
    assert_eq!(mesh.coordinates(), HOUSE.as_flattened());
    let labels: Vec<_> = mesh.groups().iter().map(|group| (group.tag(), group.name().unwrap())).collect();
    assert_eq!(labels, [(1, "roof"), (2, "rooms"), (3, "hall"), (4, "ceiling"), (5, "mast"), (6, "tips")]);
    for (group, measure) in mesh.groups().iter().zip([2.0 / 3.0, 1.5, 1.0, 1.5, 2.0]) {
        assert_near(integrals(&mesh, &group.region()?).measure, measure, 1e-14, group);
    }
    assert_near(integrals(&mesh, &mesh.boundary_group("ceiling")?).flux, -1.5, 1e-14, "it was listed facing down");
    assert_eq!(Space::new(&mesh, 1, 1)?.dofs_on(&mesh.boundary_group("tips")?)?, [10, 11]);
    Ok(())
}

#[test]
fn cells_and_vertices_keep_their_order_and_their_coordinates() -> Result<()> {
    let nodes = [3.0, 0.0, 9.0, 9.0, 0.0, 0.0, 2.0, 0.0, 1.0, 0.0];
    let cells = [4, 3, 2, 4, 3, 0];
    let mesh = Mesh::from_arrays(2, &nodes, &[ElementBlock::new(Line, &cells)])?;
    assert_eq!(mesh.coordinates(), [&nodes[..2], &nodes[4..]].concat());
    assert_eq!(Space::new(&mesh, 1, 1)?.cells()?.dofs.offsets(), Some(&[3, 2, 1, 3, 2, 0][..]));
    Ok(())
}

#[test]
fn curved_and_clockwise_cells_have_their_area() -> Result<()> {
    let nodes = [[0.0, 0.0], [0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.5], [0.5, 1.3], [1.0, 0.5], [0.5, 0.0]];
    let mesh = Mesh::from_arrays(2, nodes.as_flattened(), &[ElementBlock::curved(Quad, 8, &[0, 1, 2, 3, 4, 5, 6, 7])])?;
    assert_near(integrals(&mesh, &mesh.cells()).measure, 1.0 + 2.0 / 3.0 * 0.3, 1e-14, "under a parabola");
    Ok(())
}

#[test]
fn bad_arrays_are_refused_with_their_places() {
    let nodes = [0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 0.0, 1.0, 2.0, 0.0, 1.0, 0.5];
    let square = ElementBlock::new(Quad, &[0, 1, 2, 3]);
    let with = |block: ElementBlock<'_>| Mesh::from_arrays(2, &nodes, &[square.clone(), block]).err();
    let at = |space_dim, nodes: &[f64]| Mesh::from_arrays(space_dim, nodes, std::slice::from_ref(&square)).err();
    assert_refusals([
        (Mesh::from_arrays(2, &nodes, &[]).err(), "no block has any cells"),
        (at(0, &nodes), "`space_dim` is 0"),
        (at(4, &nodes), "`space_dim` is 4"),
        (at(2, &nodes[..9]), "9 coordinates, which is no multiple of 2"),
        (at(2, &[0.0, 0.0, f64::NAN, 0.0]), "node 1 has the coordinate NaN"),
        (with(ElementBlock::new(Triangle, &[1, 4, 2, 3])), "block 1 lists 4 nodes"),
        (with(ElementBlock::curved(Triangle, 0, &[1, 4, 2])), "block 1 has 0 nodes in each triangle"),
        (with(ElementBlock::new(Triangle, &[1, 4, 2, 1, 2, 6])), "element 2 uses node 6"),
        (with(ElementBlock::new(Line, &[0, 1])), "block 1 has fewer dimensions than the cells"),
        (with(ElementBlock::new(Line, &[0, 2]).in_group("cut")), "element 1 of group \"cut\" (tag 1) is no face"),
        (with(ElementBlock::new(Triangle, &[0, 1, 4])), "cell 1 is degenerate"),
        (with(ElementBlock::new(Triangle, &[0, 1, 2])), "cells 0 and 1 overlap"),
        (with(ElementBlock::new(Triangle, &[1, 4, 5, 5, 4, 2])), "node 5 at [1.0, 0.5] is a hanging node"),
        (Mesh::from_arrays(2, &nodes, &[ElementBlock::new(Quad, &[0, 1, 3, 2])]).err(), "cell 0 is tangled"),
    ]);
}
