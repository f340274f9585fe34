//! Small meshes in the forms in which Gmsh saves them: 1D, MSH 4.0, reversed groups and ghost cells.

use std::f64::consts::PI;

use ceed_dsl::{Mesh, Space};
use ceed_dsl_tests::{data_path, on_ranks, warnings_of};

use super::{assert_near, assert_refusals, assert_solves_between_walls, error_between_walls, integrals, parse, read};

const FORMATS: [&str; 5] = ["v41", "v41_bin", "v40", "v22", "v22_bin"];

fn form(name: &str, format: &str) -> Mesh {
    read(&format!("forms/{name}_{format}"))
}

#[test]
fn a_rod_of_lines_is_solved_on_between_groups_of_points() {
    for format in FORMATS {
        let (mesh, warnings) = warnings_of(|| form("rod", format));
        assert!(warnings.is_empty(), "{warnings:?}");
        assert_eq!((mesh.dim(), mesh.space_dim(), mesh.num_cells(), mesh.geometry_degree()), (1, 1, 6, 2));
        assert_solves_between_walls(&mesh, 0);
        let space = Space::new(&mesh, 3, 1).unwrap();
        let positions = space.positions().unwrap();
        let places = |region| space.dofs_on(&region).unwrap().iter().map(|&node| positions[node]).collect::<Vec<_>>();
        assert_eq!(places(mesh.boundary()), [0.0, 1.0]);
        assert_eq!(places(mesh.boundary_group("joint").unwrap()), [0.3]);
    }
}

#[test]
fn a_point_between_two_ranks_is_in_its_group_on_both() {
    let mesh = form("rod", "v41");
    on_ranks(2, |ranks| {
        let part = mesh.part(&ranks, &[0, 0, 1, 1, 1, 1]).unwrap();
        let space = Space::new(&part, 2, 1).unwrap();
        for group in ["joint", "walls"] {
            assert_eq!(space.dofs_on(&part.boundary_group(group).unwrap()).unwrap().len(), 1);
        }
    });
}

#[test]
fn curves_are_solved_on_along_their_length() {
    // Version 2.2 does not say whether there was a surface.
    for (format, num_warnings) in [("v41", 0), ("v22", 1)] {
        let (arc, warnings) = warnings_of(|| form("arc", format));
        assert_eq!((arc.dim(), arc.space_dim(), warnings.len()), (1, 3, num_warnings));
        let exact = |[x, y, z]: [f64; 3]| y.hypot(z).atan2(x) * (PI - y.hypot(z).atan2(x)) / 2.0;
        let error = error_between_walls::<3>(&arc, 5, &exact);
        assert!(error < 1e-6, "{error}");
    }
    let ring = form("ring", "v41");
    assert_eq!((ring.space_dim(), ring.boundary().num_elem()), (2, 0));
    let exact = |[x, y, _]: [f64; 3]| y.abs().atan2(x) * (2.0 * PI - y.abs().atan2(x)) / 2.0;
    let error = error_between_walls::<2>(&ring, 5, &exact);
    assert!(error < 1e-6, "{error}");
}

#[test]
fn the_curves_around_a_surface_are_no_mesh() {
    let names = [
        "refused_outline_v41_bin",
        "refused_outline_v40",
        "refused_outline_v22",
        "refused_outline_converted_v41",
        "refused_two_sides_v22",
        "refused_one_side_v41",
        "ring_v22",
    ];
    for name in names {
        let error = Mesh::read_gmsh(data_path(&format!("meshes/forms/{name}.msh"))).err();
        assert_refusals([(error, "give it a Physical Surface")]);
    }
}

#[test]
fn every_version_gives_the_same_square() {
    let clean = form("square", "v41");
    for format in FORMATS.into_iter().chain(["parametric_v40", "ghosts_v41", "ghosts_v40", "meshio_v40_bin"]) {
        let mesh = form("square", format);
        assert_eq!(mesh.coordinates().len(), clean.coordinates().len(), "{format}");
        assert!(mesh.coordinates().iter().zip(clean.coordinates()).all(|(a, b)| (a - b).abs() < 1e-15), "{format}");
        // meshio's file has no groups.
        if format != "meshio_v40_bin" {
            assert_solves_between_walls(&mesh, 1);
        }
    }
}

#[test]
fn a_negative_physical_tag_reverses_a_facet_between_cells() {
    let cubes = ["v41_bin", "v40", "v22"].map(|format| form("cube", format));
    for mesh in FORMATS.map(|format| form("square", format)).iter().chain(&cubes) {
        // The cut lies at y = 1/2. Gmsh lists its lines along x, and its triangles facing y.
        let listed = if mesh.dim() == 2 { -0.5 } else { 0.5 };
        for (group, flux) in [("forwards", listed), ("backwards", -listed)] {
            assert_near(integrals(mesh, &mesh.boundary_group(group).unwrap()).flux, flux, 1e-11, group);
        }
    }
    // One of the two volumes is reversed too, so version 2.2 lists its tetrahedra left-handed.
    cubes.iter().for_each(|cube| assert_solves_between_walls(cube, 2));
}

#[test]
fn a_negative_physical_tag_reverses_a_surface() {
    for format in ["v41", "v22"] {
        // The far half of the roof lies in y + z = 1, and was drawn facing up.
        let mesh = form("roof", format);
        assert_near(integrals(&mesh, &mesh.cell_group("down").unwrap()).flux, -0.5, 1e-11, format);
    }
}

#[test]
fn ghost_cells_are_left_to_their_own_partition() {
    let whole = form("square", "v41");
    for format in ["v41", "v41_bin", "v40", "v22"] {
        let parts = [1, 2].map(|part| form("square_ghosts", &format!("{format}_{part}")));
        assert_eq!(parts[0].num_cells() + parts[1].num_cells(), whole.num_cells(), "{format}");
        assert_near(parts.iter().map(|part| integrals(part, &part.cells()).measure).sum(), 1.0, 1e-12, format);
    }
}

#[test]
fn a_periodic_section_is_warned_of() {
    let (_, warnings) = warnings_of(|| read("generated/square_quad_periodic"));
    assert!(matches!(&warnings[..], [warning] if warning.contains("$Periodic")), "{warnings:?}");
    let plain = std::fs::read_to_string(data_path("meshes/forms/square_v22.msh")).unwrap();
    let (_, warnings) = warnings_of(|| parse(&(plain + "$Periodic\n0\n$EndPeriodic\n")).unwrap());
    assert!(warnings.is_empty(), "{warnings:?}");
}
