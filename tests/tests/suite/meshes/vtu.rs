//! VTU files, as text and as VTK reads them.

use std::process::Command;

use ceed_dsl::Topology::{Hex, Line, Quad, Tet, Triangle};
use ceed_dsl::{Mesh, Space};
use ceed_dsl_tests::data_path;
use serde_json::Value;

use super::{assert_refusals, read};

const AWKWARD_NAME: &str = "σ <\"a\" & 'b'>";

#[test]
fn names_are_escaped_and_a_refusal_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("field.vtu");
    let mesh = Mesh::unit_box(Line, &[1]).unwrap();
    let space = Space::new(&mesh, 1, 1).unwrap();
    let field = |name| (name, &space, &[0.0, 1.0][..]);
    mesh.write_vtu(&path, &[field(AWKWARD_NAME)]).unwrap();
    let text = std::fs::read_to_string(&path).unwrap();
    assert!(text.contains("Name=\"σ &lt;&quot;a&quot; &amp; "), "{text}");

    assert_refusals([
        (mesh.write_vtu(&path, &[field("u"), field("u")]).err(), "\"u\" is used twice"),
        (mesh.write_vtu(&path, &[field("")]).err(), "is blank"),
        (mesh.write_vtu(&path, &[field("a\0")]).err(), "XML cannot hold"),
        (mesh.write_vtu(&path, &[("u", &space, &[0.0])]).err(), "field \"u\" has 1 values"),
        (Mesh::unit_box(Line, &[1]).unwrap().write_vtu(&path, &[field("u")]).err(), "another mesh"),
        (mesh.write_vtu(folder.path().join("absent/u.vtu"), &[]).err(), "cannot write"),
    ]);
    assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
}

#[test]
#[ignore = "set CEED_DSL_PYTHON to a Python that has the vtk and numpy packages"]
fn vtk_finds_the_fields_inside_every_cell() {
    let python = std::env::var_os("CEED_DSL_PYTHON").expect("CEED_DSL_PYTHON is not set");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fields.vtu");
    let boxes = [Line, Quad, Hex, Triangle, Tet].map(|shape| Mesh::distorted_box(shape, 1, 27).unwrap());
    let mut cases: Vec<_> =
        boxes.iter().flat_map(|mesh| [1, 2, 3, 4, 5, 8].map(|degree| (mesh.clone(), degree))).collect();
    cases.push((read("generated/plate_mixed_o1"), 3));
    cases.push((read("generated/sphere_surface_tri_o2"), 4));
    cases.push((read("high-order/sector_hex_o4"), 4));
    for (mesh, degree) in cases {
        // Both lie in their spaces, so VTK must find them exactly.
        let power = (degree / mesh.geometry_degree()) as i32;
        let scalar = |[x, y, z]: [f64; 3]| [(0.5 * x - 0.3 * y + 0.4 * z).powi(power)];
        let pair = |[x, y, _]: [f64; 3]| [y, -x];
        let scalars = Space::new(&mesh, degree, 1).unwrap();
        let pairs = Space::new(&mesh, mesh.geometry_degree(), 2).unwrap();
        let (u, v) = (scalars.interpolate(scalar).unwrap(), pairs.interpolate(pair).unwrap());
        mesh.write_vtu(&path, &[(AWKWARD_NAME, &scalars, &u), ("v", &pairs, &v)]).unwrap();

        // At degree 3 the picture is written again, in pieces. One of the ranks has no cells.
        let path = if degree == 3 {
            let owners: Vec<_> = (0..mesh.num_cells()).map(|cell| cell % 2 * 2).collect();
            ceed_dsl_tests::on_ranks(3, |ranks| {
                let part = mesh.part(&ranks, &owners).unwrap();
                let (scalars, pairs) =
                    (Space::new(&part, degree, 1).unwrap(), Space::new(&part, part.geometry_degree(), 2).unwrap());
                let (u, v) = (scalars.interpolate(scalar).unwrap(), pairs.interpolate(pair).unwrap());
                part.write_vtu(&path, &[(AWKWARD_NAME, &scalars, &u), ("v", &pairs, &v)]).unwrap();
            });
            &path.with_extension("pvtu")
        } else {
            &path
        };

        let run = Command::new(&python).arg(data_path("meshes/sample_vtu.py")).arg(path).output().unwrap();
        assert!(run.status.success() && run.stderr.is_empty(), "{}", String::from_utf8_lossy(&run.stderr));
        let samples: Vec<Value> = serde_json::from_slice(&run.stdout).unwrap();
        assert_eq!(samples.len(), 2 * mesh.num_cells());
        for sample in samples {
            let x = [0, 1, 2].map(|k| sample["position"][k].as_f64().unwrap());
            let padding = &[0.0][..usize::from(mesh.space_dim() == 2)];
            for (name, expected) in [(AWKWARD_NAME, scalar(x).to_vec()), ("v", [&pair(x), padding].concat())] {
                let got: Vec<f64> = serde_json::from_value(sample["fields"][name].clone()).unwrap();
                assert_eq!(got.len(), expected.len());
                let agree = got.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-11);
                assert!(agree, "{mesh:?}, degree {degree}: {got:?} is not {expected:?}");
            }
        }
    }
}
