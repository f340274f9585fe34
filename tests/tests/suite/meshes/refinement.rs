//! Uniform refinement keeps the domain, the groups, the joined sides and the shape of the cells.

use ceed_dsl::Topology::{Prism, Pyramid, Tet};
use ceed_dsl::prelude::*;
use ceed_dsl::{ElementBlock, Region, Result};
use ceed_dsl_tests::on_ranks;

use super::hybrid::forms;
use super::spaces::SHAPES;
use super::{assert_near, integrals, read};

fn num_dofs(mesh: &Mesh, degree: usize) -> u64 {
    Space::new(mesh, degree, 1).unwrap().halo().global_len().unwrap()
}

fn regions(mesh: &Mesh) -> Vec<Region> {
    let groups = mesh.groups().iter().filter_map(|group| group.region().ok());
    groups.chain([mesh.cells(), mesh.boundary()]).collect()
}

#[test]
fn regions_keep_their_nodes_sizes_and_normals() -> Result<()> {
    let files = [
        "high-order/hybrid_o2_v22",
        "high-order/sector_hex_o4",
        "high-order/sector_tri_o4",
        "generated/plate_mixed_o1",
        "forms/cube_v40",
        "forms/roof_v41",
        "forms/rod_v41",
    ];
    let boxes = SHAPES.map(|shape| Mesh::distorted_box(shape, 1, 30).unwrap());
    for coarse in files.map(read).into_iter().chain(boxes) {
        let fine = coarse.refined()?;
        let labels = |mesh: &Mesh| -> Vec<_> {
            mesh.groups().iter().map(|group| (group.to_string(), group.dim(), group.region().is_ok())).collect()
        };
        assert_eq!((labels(&fine), fine.geometry_degree()), (labels(&coarse), coarse.geometry_degree()));
        // Cells that failed to meet would have more nodes.
        let spaces = [Space::new(&coarse, 4, 1)?, Space::new(&fine, 2, 1)?];
        for (before, after) in regions(&coarse).iter().zip(regions(&fine)) {
            let what = format!("{coarse:?}, {before:?}");
            assert_eq!(spaces[0].dofs_on(before)?.len(), spaces[1].dofs_on(&after)?.len(), "{what}");
            if before.dim() < 3 {
                assert_eq!(after.num_elem(), before.num_elem() << before.dim(), "{what}");
            }
            if before.dim() > 0 {
                let (old, new) = (integrals(&coarse, before), integrals(&fine, &after));
                assert_near(new.measure, old.measure, 1e-10, &what);
                let has_normal = before.dim() + 1 == coarse.space_dim();
                assert!(!has_normal || (new.flux - old.flux).abs() < 1e-11, "{what}");
            }
        }
    }
    Ok(())
}

#[test]
fn curved_cells_keep_their_map() -> Result<()> {
    for topology in SHAPES {
        let bend = |sign: f64| move |[x, y, z]: [f64; 3]| [x + sign * y * (0.2 * z * z + 0.1 * y * y), y, z];
        let coarse = Mesh::unit_box(topology, &[1, 2, 1][..topology.dim()])?.mapped(3, bend(1.0))?;
        // The cells are straight again only if every node lies where the map takes its place in the box.
        let unbent = coarse.refined()?.mapped(3, bend(-1.0))?;
        let straight = unbent.mapped(1, |x| x)?;
        let on_grid = |x: &f64| (8.0 * x - (8.0 * x).round()).abs() < 1e-12;
        assert!(straight.coordinates().iter().all(on_grid), "{topology}");
        let expected = Space::new(&straight, 3, 1)?.positions()?;
        assert!(unbent.coordinates().iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-13), "{topology}");
    }
    Ok(())
}

/// The least volume of a tetrahedron over the cube of its longest edge.
fn worst_tetrahedron(mesh: &Mesh) -> Result<f64> {
    let parts = Space::new(mesh, 1, 1)?.elements(&mesh.cells())?;
    let nodes = &parts.iter().find(|part| part.shape.rule().topology() == Tet).unwrap().nodes;
    let quality = |e: usize| {
        let corner = |i: usize| SVector::from([0, 1, 2].map(|k| mesh.coordinates()[nodes.index(e, i, k)]));
        let edges = [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)].map(|(i, j)| corner(j) - corner(i));
        edges[0].cross(edges[1]).dot(edges[2]) / edges.iter().map(|edge| edge.norm()).fold(0.0, f64::max).powi(3)
    };
    Ok((0..nodes.num_elem()).map(quality).fold(f64::INFINITY, f64::min))
}

#[test]
fn tetrahedra_do_not_degenerate() -> Result<()> {
    let corners = [[0.0, 0.0, 0.0], [1.0, 0.1, 0.0], [1.3, 1.0, 0.0], [0.3, 0.9, 0.0], [0.9, 0.2, 0.6]];
    for (topology, cell, counts) in [(Tet, &[0, 1, 3, 4][..], [8, 64]), (Pyramid, &[0, 1, 2, 3, 4], [10, 92])] {
        let once = Mesh::from_arrays(3, corners.as_flattened(), &[ElementBlock::new(topology, cell)])?.refined()?;
        let twice = once.refined()?;
        assert_eq!([once.num_cells(), twice.num_cells()], counts);
        let (early, late) = (worst_tetrahedron(&twice)?, worst_tetrahedron(&twice.refined()?.refined()?)?);
        assert!(early > 0.05 && late > 0.999 * early, "{topology}: from {early} to {late}");
    }
    Ok(())
}

#[test]
fn sides_stay_joined_or_can_be_joined_afterwards() -> Result<()> {
    let boxes = SHAPES.map(|shape| Mesh::unit_box(shape, &[1, 2, 1][..shape.dim()]).unwrap());
    for unjoined in boxes.into_iter().chain([read("periodic/wedge_v22")]) {
        let (joined, fine) = (unjoined.periodic()?, unjoined.refined()?);
        assert_eq!(num_dofs(&fine, 2), num_dofs(&unjoined, 4));
        for fine in [joined.refined()?, fine.periodic()?] {
            assert_eq!(num_dofs(&fine, 2), num_dofs(&joined, 4), "{joined:?}");
            assert_eq!(fine.boundary().num_elem(), joined.boundary().num_elem() << (joined.dim() - 1));
        }
    }
    Ok(())
}

/// The unknowns, those on the boundary, and the norm of the stiffness times a function, after two refinements.
fn summary(mesh: &Mesh, degree: usize) -> Result<(u64, f64, f64)> {
    let (fine, device) = (mesh.refined()?.refined()?, Device::cpu());
    let space = Space::new(&fine, degree, 1)?.with_quadrature(Quadrature::Order(2))?;
    let (ghosts, on_boundary) = (space.halo().ghosts().collect::<Vec<_>>(), space.dofs_on(&fine.boundary())?);
    let owned = on_boundary.iter().filter(|dof| !ghosts.contains(dof)).count();
    let u = Vector::from_slice(&device, &space.interpolate(|[x, y, z]| [(x - 0.5).powi(2) * (y + z * z).sin()])?)?;
    let mut v = forms(&space, &device).1.distributed(space.halo())?.applied_to(&u)?;
    space.halo().clear_ghosts(&mut v)?;
    let [on_boundary, squares] = fine.ranks().sum([owned as f64, v.to_vec()?.iter().map(|v| v * v).sum()])?;
    Ok((space.halo().global_len()?, on_boundary, squares))
}

#[test]
fn refined_parts_make_up_the_refined_whole() -> Result<()> {
    let channel = Mesh::unit_box(Pyramid, &[2, 1, 1])?.periodic_along(&[0])?;
    for (whole, degree) in [(read("high-order/hybrid_o2_v22"), 1), (channel, 3)] {
        let expected = summary(&whole, degree)?;
        // Rank 1 has no cells, and the others have scattered ones.
        let owners: Vec<_> = (0..whole.num_cells()).map(|cell| [0, 2, 3][cell / 2 % 3]).collect();
        on_ranks(4, |ranks| {
            let got = summary(&whole.part(&ranks, &owners).unwrap(), degree).unwrap();
            assert_eq!((got.0, got.1), (expected.0, expected.1));
            assert_near(got.2, expected.2, 1e-11, "the norm");
        });
    }
    for topology in [Prism, Pyramid] {
        let expected = num_dofs(&Mesh::unit_box(topology, &[3, 2, 2])?, 4);
        on_ranks(3, |ranks| {
            let part = Mesh::unit_box_on(&ranks, topology, &[3, 2, 2]).unwrap();
            assert_eq!([num_dofs(&part, 4), num_dofs(&part.refined().unwrap(), 2)], [expected; 2]);
        });
    }
    Ok(())
}
