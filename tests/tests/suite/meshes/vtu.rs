//! VTU files, as text and as VTK and meshio read them.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use ceed_dsl::Topology::{Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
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
    let text = fs::read_to_string(&path).unwrap();
    assert!(text.contains("Name=\"σ &lt;&quot;a&quot; &amp; "), "{text}");

    assert_refusals([
        (mesh.write_vtu(&path, &[field("u"), field("u")]).err(), "\"u\" is used twice"),
        (mesh.write_vtu(&path, &[field("")]).err(), "is blank"),
        (mesh.write_vtu(&path, &[field("a\0")]).err(), "XML cannot hold"),
        (mesh.write_vtu(&path, &[("u", &space, &[0.0])]).err(), "field \"u\" has 1 values"),
        (Mesh::unit_box(Line, &[1]).unwrap().write_vtu(&path, &[field("u")]).err(), "another mesh"),
        (mesh.write_vtu(folder.path().join("absent/u.vtu"), &[]).err(), "cannot write"),
    ]);
    assert_eq!(fs::read_to_string(&path).unwrap(), text);
}

fn write_wave(mesh: &Mesh, path: impl AsRef<Path>, degree: usize) -> ceed_dsl::Result<()> {
    let space = Space::new(mesh, degree, 1)?;
    mesh.write_vtu(path, &[("u", &space, &space.interpolate(|[x, ..]| [x.sin()])?)])
}

fn files_in(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).ok())).collect()
}

#[test]
fn a_write_that_runs_out_of_room_leaves_the_old_files() {
    const IN_CHILD: &str = "CEED_DSL_TEST_SMALL_FILES";
    if std::env::var_os(IN_CHILD).is_none() {
        // The limit, of 16 or 32 kB by the shell, holds for a whole process.
        let mut child = Command::new("sh");
        child.args(["-c", r#"trap "" XFSZ; ulimit -f 32; exec "$0" --exact "$1""#]).env(IN_CHILD, "1");
        let run = child.arg(std::env::current_exe().unwrap()).arg(std::thread::current().name().unwrap()).output();
        let report = String::from_utf8(run.unwrap().stdout).unwrap();
        return assert!(report.contains(" 1 passed"), "{report}");
    }
    let (folder, mesh) = (tempfile::tempdir().unwrap(), Mesh::unit_box(Quad, &[8, 8]).unwrap());
    for name in ["whole.vtu", "pieces.pvtu"] {
        write_wave(&mesh, folder.path().join(name), 1).unwrap();
        let before = files_in(folder.path());
        assert_refusals([(write_wave(&mesh, folder.path().join(name), 8).err(), "File too large")]);
        assert_eq!(files_in(folder.path()), before);
    }
}

#[test]
fn a_failure_on_one_rank_leaves_every_old_piece() {
    let mesh = Mesh::unit_box(Quad, &[2, 1]).unwrap();
    for blocked in ["u_1.vtu", "u.pvtu"] {
        let folder = tempfile::tempdir().unwrap();
        let write = |ranks, degree| write_wave(&mesh.part(&ranks, &[0, 1])?, folder.path().join("u.vtu"), degree);
        ceed_dsl_tests::on_ranks(2, |ranks| write(ranks, 1).unwrap());
        fs::remove_file(folder.path().join(blocked)).unwrap();
        fs::create_dir(folder.path().join(blocked)).unwrap();
        let before = files_in(folder.path());
        ceed_dsl_tests::on_ranks(2, |ranks| assert!(write(ranks, 2).is_err()));
        assert_eq!(files_in(folder.path()), before);
    }
}

#[test]
fn a_write_follows_links_and_keeps_permissions() {
    let (folder, mesh) = (tempfile::tempdir().unwrap(), Mesh::unit_box(Line, &[1]).unwrap());
    let [plain, link, target, circle] =
        ["plain", "link.vtu", "runs/u.vtu", "loop.vtu"].map(|name| folder.path().join(name));
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&plain, "").unwrap();
    fs::create_dir(folder.path().join("runs")).unwrap();
    symlink("runs/u.vtu", &link).unwrap();
    symlink("loop.vtu", &circle).unwrap();

    write_wave(&mesh, &link, 1).unwrap();
    assert_eq!(mode(&target), mode(&plain));
    let first = fs::read(&target).unwrap();
    fs::set_permissions(&target, Permissions::from_mode(0o660)).unwrap();
    write_wave(&mesh, &link, 2).unwrap();
    assert!(link.is_symlink() && fs::read(&target).unwrap() != first);
    assert_eq!(mode(&target), 0o660);
    assert_refusals([(write_wave(&mesh, &circle, 1).err(), "cannot write")]);
}

#[test]
fn a_pipe_is_written_into_and_not_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("pipe.vtu");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let reader = std::thread::spawn({
        let pipe = pipe.clone();
        || fs::read_to_string(pipe).unwrap()
    });
    write_wave(&Mesh::unit_box(Line, &[1]).unwrap(), &pipe, 1).unwrap();
    assert!(!pipe.is_file());
    assert!(reader.join().unwrap().contains("version=\"1.0\""));
}

#[test]
#[ignore = "set CEED_DSL_PYTHON to a Python that has the vtk, meshio and numpy packages"]
fn vtk_and_meshio_find_the_fields_in_every_cell() {
    let python = std::env::var_os("CEED_DSL_PYTHON").expect("CEED_DSL_PYTHON is not set");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fields.vtu");
    let boxes = [Line, Quad, Hex, Triangle, Tet, Prism].map(|shape| Mesh::distorted_box(shape, 1, 27).unwrap());
    let mut cases: Vec<_> =
        boxes.iter().flat_map(|mesh| [1, 2, 3, 4, 5, 8].map(|degree| (mesh.clone(), degree))).collect();
    // Above degree 1 a pyramid is shown as two tetrahedra, which is exact only if it is affine.
    cases.extend([1, 2, 3, 5, 8].map(|degree| (Mesh::unit_box(Pyramid, &[2, 1, 1]).unwrap(), degree)));
    cases.push((Mesh::distorted_box(Pyramid, 1, 54).unwrap(), 1));
    cases.push((read("generated/cube_pyramid_tet_o1"), 1));
    cases.push((read("generated/plate_mixed_o1"), 3));
    cases.push((read("generated/sphere_surface_tri_o2"), 4));
    cases.push((read("high-order/sector_hex_o4"), 4));
    cases.push((read("forms/rod_v41"), 4));
    cases.push((read("forms/arc_v41"), 5));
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
        // Two inside each cell by VTK, and each cell's first and last node by meshio.
        let is_halved = degree > 1 && mesh.topologies().eq([Pyramid]);
        assert_eq!(samples.len(), (4 * mesh.num_cells()) << usize::from(is_halved));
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
