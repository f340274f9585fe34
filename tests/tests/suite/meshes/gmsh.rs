//! Gmsh files against what Gmsh itself measured.

use std::path::Path;

use ceed_dsl::{Mesh, Space, Topology};
use ceed_dsl_tests::data_path;
use serde_json::Value;

use super::{assert_near, assert_refusals, integrals, read};

fn json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// What the message must say of each file that is refused. All others must be read.
fn refusal(name: &str) -> Option<&'static str> {
    Some(match name.strip_prefix("generated/")? {
        "plate_boundary_only.msh" => "no 2D or 3D cells",
        "cube_hex_o1_one_inverted.msh" => "cell 390 is inverted",
        "cube_hex_o1_truncated.msh" | "cube_hex_o1_v41_bin_truncated.msh" => "the file ends inside $Elements",
        _ => return None,
    })
}

/// Checks the files of one folder that `expected.json` lists, and counts them.
fn check_folder(root: &Path, folder: &str) -> usize {
    let all = json(root.join("expected.json"));
    let files = all["files"].as_object().unwrap().iter().filter(|(name, _)| name.starts_with(folder));
    for (name, expected) in files.clone() {
        let result = Mesh::read_gmsh(root.join(name));
        assert_ne!(expected["action"], if result.is_ok() { "refuse" } else { "solve" }, "{name}: {result:?}");
        match refusal(name) {
            Some(cause) => assert_refusals([(result.err(), cause)]),
            None => check_mesh(name, &result.unwrap_or_else(|error| panic!("{name}: {error}")), expected),
        }
    }
    files.count()
}

fn check_mesh(name: &str, mesh: &Mesh, expected: &Value) {
    assert_eq!(expected["dim"], mesh.dim(), "{name}");
    assert_eq!(expected["space_dim"], mesh.space_dim(), "{name}");
    assert_eq!(expected["cells"], mesh.num_cells(), "{name}");
    assert_eq!(expected["topology"]["boundary_facets"], mesh.boundary().num_elem(), "{name}");
    // The reference has no counts for pyramids.
    for degree in (1..=3).filter(|_| !mesh.topologies().any(|shape| shape == Topology::Pyramid)) {
        let space = Space::new(mesh, degree, 1).unwrap();
        assert_eq!(expected["h1_dofs"][degree.to_string()], space.num_dofs(), "{name}");
    }
    let measure = expected["measure"].as_f64().unwrap();
    assert_near(integrals(mesh, &mesh.cells()).measure, measure, 1e-9, name);
    if mesh.dim() == mesh.space_dim() {
        assert_near(integrals(mesh, &mesh.boundary()).flux, mesh.dim() as f64 * measure, 1e-9, name);
    }
    for (key, dim) in [("cell_groups", mesh.dim()), ("boundary_groups", mesh.dim() - 1)] {
        let groups: Vec<_> = mesh.groups().iter().filter(|group| group.dim() == dim).collect();
        let expected = expected[key].as_array().unwrap();
        assert_eq!(groups.len(), expected.len(), "{name}");
        for (group, expected) in groups.into_iter().zip(expected) {
            let what = format!("{name}, group {group}");
            assert_eq!(expected["tag"], group.tag(), "{what}");
            assert_eq!(expected["name"].as_str(), group.name(), "{what}");
            let region = group.region().unwrap();
            assert_eq!(expected["elements"], region.num_elem(), "{what}");
            assert_near(integrals(mesh, &region).measure, expected["measure"].as_f64().unwrap(), 1e-9, what);
        }
    }
}

#[test]
fn every_file_gets_its_verdict() {
    let files = std::fs::read_dir(data_path("meshes/generated")).unwrap().count();
    assert_eq!(check_folder(&data_path("meshes"), "generated/"), files);
}

#[test]
#[ignore = "set CEED_DSL_MESHES to a folder with third-party/ and its expected.json"]
fn third_party_files_get_their_verdicts() {
    let root = std::env::var_os("CEED_DSL_MESHES").expect("CEED_DSL_MESHES is not set");
    assert!(check_folder(Path::new(&root), "third-party/") > 0);
}

#[test]
fn the_nodes_of_every_order_are_where_gmsh_has_them() {
    let shapes = [("tri", 2.0), ("quad", 1.0), ("tet", 6.0), ("hex", 1.0), ("prism", 2.0), ("pyramid", 3.0)];
    for (shape, in_a_box) in shapes {
        let mesh = read(&format!("high-order/orders_1_to_8_{shape}"));
        assert_eq!((mesh.num_cells(), mesh.geometry_degree()), (8, 8));
        let straight = mesh.mapped(1, |x| x).unwrap();
        let measure: f64 = (1..=8).map(|order| f64::from(order).powi(mesh.dim() as i32) / in_a_box).sum();
        assert_near(integrals(&straight, &straight.cells()).measure, measure, 1e-11, shape);
        // One misplaced node would bend the map.
        let expected = Space::new(&straight, 8, 1).unwrap().positions().unwrap();
        assert_eq!(expected.len(), mesh.coordinates().len());
        for (got, expected) in mesh.coordinates().iter().zip(expected) {
            assert!((got - expected).abs() < 1e-9, "{shape}: {got}, {expected}");
        }
    }
}

#[test]
fn curved_cells_have_the_size_that_gmsh_gives() {
    for (file, expected) in json(data_path("meshes/high-order/measures.json")).as_object().unwrap() {
        let mesh = read(&format!("high-order/{file}"));
        for (name, region) in [("body", mesh.cell_group("body")), ("outer", mesh.boundary_group("outer"))] {
            assert_near(integrals(&mesh, &region.unwrap()).measure, expected[name].as_f64().unwrap(), 1e-10, file);
        }
    }
}

#[test]
fn points_and_curves_can_be_groups() {
    let mesh = read("high-order/sector_tet_o4");
    let space = Space::new(&mesh, 3, 1).unwrap();
    let positions = space.positions().unwrap();
    let on = |name| -> Vec<&[f64]> {
        let nodes = space.dofs_on(&mesh.boundary_group(name).unwrap()).unwrap();
        nodes.into_iter().map(|node| &positions[3 * node..][..3]).collect()
    };
    let [pin] = on("pin")[..] else { panic!("one node is pinned") };
    assert!((pin[0] - 1.0).abs() + pin[1].abs() + pin[2].abs() < 1e-12);
    assert_eq!(on("rim").len(), 10);
    assert!(on("rim").iter().all(|x| (x[0].hypot(x[1]) - 2.0).abs() + x[2].abs() < 1e-5));
    assert_refusals([
        (mesh.boundary_group("centre").err(), "\"centre\" (tag 4) lies on no cell"),
        (space.elements(&mesh.boundary_group("pin").unwrap()).err(), "points"),
    ]);
}

#[test]
fn groups_are_found_by_name_or_tag_within_their_kind() {
    let mesh = read("generated/two_squares_opposite");
    assert_eq!(mesh.cell_group("2").unwrap().num_elem(), 45);
    assert_eq!(mesh.boundary_group("2").unwrap().num_elem(), 6);
    // The interface is a straight line, so its normals all point one way only if the flux is whole.
    let interface = mesh.boundary_group("interface").unwrap();
    assert_near(integrals(&mesh, &interface).flux.abs(), 1.0, 1e-12, "flux");
    assert_refusals([
        (
            mesh.boundary_group("ccw").err(),
            r#"no boundary group "ccw"; the mesh has "outer" (tag 1), "interface" (tag 2)"#,
        ),
        (read("generated/plate_quad_o1_nogroups").cell_group("1").err(), "the mesh has none"),
    ]);
}
