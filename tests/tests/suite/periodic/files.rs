//! `$Periodic` in every form, and damaged.

use ceed_dsl::Result;
use ceed_dsl::prelude::*;
use ceed_dsl_tests::data_path;

use super::{assert_same_interpolant, refusal, wave};

pub fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(data_path(&format!("meshes/periodic/{name}.msh"))).unwrap()
}

/// The file with each line of its `$Periodic` section edited.
fn edited(name: &str, edit: impl Fn(Vec<&str>) -> Vec<&str>) -> Result<Mesh> {
    let text = String::from_utf8(bytes(name)).unwrap();
    let (mesh, section) = text.split_once("$Periodic\n").unwrap();
    Mesh::from_gmsh(format!("{mesh}$Periodic\n{}\n", edit(section.lines().collect()).join("\n")).as_bytes())
}

/// A closed mesh of simplices has an Euler characteristic of 0, which gives its nodes from its cells.
#[track_caller]
fn assert_is_torus(unjoined: &Mesh) {
    let joined = unjoined.periodic().unwrap();
    assert_eq!(joined.boundary().num_elem(), 0);
    let [vertices, with_edges] = [1, 2].map(|degree| Space::new(&joined, degree, 1).unwrap().num_dofs());
    let (edges, cells) = (with_edges - vertices, joined.num_cells());
    assert_eq!(vertices + cells, edges);
    assert_same_interpolant(unjoined, &joined, 4, wave);
}

#[test]
fn every_version_links_several_directions() -> Result<()> {
    for name in ["square_v41", "square_v41_bin", "square_v40", "square_v22", "square_v22_bin", "cube_v41_bin"] {
        let mesh = Mesh::from_gmsh(&bytes(name))?;
        assert!(mesh.boundary().num_elem() > 0, "the sides are joined only on request");
        assert_is_torus(&mesh);
    }
    Ok(())
}

#[test]
fn links_with_no_nodes_take_those_of_their_entities() -> Result<()> {
    for name in ["extruded_v41", "extruded_v22_bin"] {
        let mesh = Mesh::from_gmsh(&bytes(name))?;
        assert_eq!(mesh.periodic()?.boundary().num_elem(), 0);
        assert_same_interpolant(&mesh, &mesh.periodic()?, 3, wave);
    }
    Ok(())
}

#[test]
fn a_link_around_cells_that_were_not_saved_is_passed_over() -> Result<()> {
    let section = "2\n1 2 4\n3\n2 1\n3 4\n8 14\n1 6 8\n2\n3 4\n98 99\n$EndPeriodic";
    assert_eq!(edited("square_v22", |_| section.lines().collect())?.periodic()?.boundary().num_elem(), 4);
    Ok(())
}

fn without_matrices(lines: Vec<&str>) -> Vec<&str> {
    let kept = lines.into_iter().filter(|line| !line.starts_with("Affine"));
    kept.map(|line| if line.starts_with("16 ") && line.split(' ').count() > 2 { "0" } else { line }).collect()
}

#[test]
fn a_rotation_is_found_with_or_without_its_matrix() -> Result<()> {
    assert_is_torus(&edited("square_v41", without_matrices)?);
    let sixfold =
        |[x, y, z]: [f64; 3]| [x.hypot(y) * (6.0 * y.atan2(x) + 1.0).sin() + wave([0.0, 0.0, z])[0] * x.hypot(y)];
    for wedge in [Mesh::from_gmsh(&bytes("wedge_v22"))?, edited("wedge_v22", without_matrices)?] {
        let joined = wedge.periodic()?;
        assert_eq!(joined.boundary().num_elem(), wedge.boundary_group("walls")?.num_elem());
        assert_same_interpolant(&wedge, &joined, 4, sixfold);
    }
    Ok(())
}

#[test]
fn corners_that_are_listed_only_once_are_still_joined() -> Result<()> {
    // Nodes 1 to 4 are the corners, and all have the master 1. The curves list only the nodes inside them.
    let section = "5\n0 2 1\n1\n2 1\n0 3 1\n1\n3 1\n0 4 1\n1\n4 1\n1 2 4\n1\n8 14\n1 3 1\n1\n11 5\n$EndPeriodic";
    assert_is_torus(&edited("square_v22", |_| section.lines().collect())?);
    Ok(())
}

#[test]
fn a_damaged_section_fails_only_the_joining() -> Result<()> {
    let cases = [
        ("1\n1 2 4\nnone", "line"),
        ("9999999999", "announces 9999999999 links"),
        ("1\n1 2 4\n3\n2 1\n8 14\n3 999", "it links node 999"),
        ("1\n1 2 4\n3\n2 1\n3 4\n5 14", "the curves 4 and 2 cannot be joined"),
        ("1\n1 2 4\n0", "with neither nodes nor a matrix"),
        ("1\n1 8 9\nAffine 1 0 0 1 0 1 0 0 0 0 1 0 0 0 0 1\n0", "they have no facets on the boundary"),
        ("1\n1 2 4\nAffine 1 0 0 1 0 1 0 0.1 0 0 1 0 0 0 0 1\n0", "has no copy with the same nodes"),
        ("1\n0 2 1\n1\n2 1", "the mesh has no periodic sides"),
        ("0", "the mesh has no periodic sides"),
    ];
    for (section, expected) in cases {
        let mesh = edited("square_v22", |_| vec![section, "$EndPeriodic"])?;
        let message = refusal(mesh.periodic());
        assert!(message.contains(expected), "{message}");
    }
    // Whichever byte is wrong, the file is read, and joining ends.
    let whole = bytes("square_v41_bin");
    let find = |word: &[u8]| whole.windows(word.len()).position(|window| window == word).unwrap();
    for place in (find(b"$Periodic") + 10..find(b"$EndPeriodic")).step_by(3) {
        let mut damaged = whole.clone();
        damaged[place] ^= 0x7f;
        if let Ok(joined) = Mesh::from_gmsh(&damaged)?.periodic() {
            Space::new(&joined, 2, 1)?;
        }
    }
    Ok(())
}
