//! VTU files, as text and as VTK and meshio read them.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use ceed_dsl::Topology::{Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
use ceed_dsl::{Device, Mesh, Space, Vector};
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

/// What VTK and meshio find at some positions in each cell.
pub fn samples_of(path: &Path) -> Vec<Value> {
    let python = std::env::var_os("CEED_DSL_PYTHON").expect("CEED_DSL_PYTHON is not set");
    let run = Command::new(python).arg(data_path("meshes/sample_vtu.py")).arg(path).output().unwrap();
    assert!(run.status.success() && run.stderr.is_empty(), "{}", String::from_utf8_lossy(&run.stderr));
    serde_json::from_slice(&run.stdout).unwrap()
}

pub fn position(sample: &Value) -> [f64; 3] {
    serde_json::from_value(sample["position"].clone()).unwrap()
}

#[track_caller]
pub fn assert_found(sample: &Value, name: &str, expected: &[f64], case: impl std::fmt::Debug) {
    let got: Vec<f64> = serde_json::from_value(sample["fields"][name].clone()).unwrap();
    let agree = got.len() == expected.len() && got.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-11);
    assert!(agree, "{name} on {case:?}: {got:?} is not {expected:?}");
}

#[test]
#[ignore = "set CEED_DSL_PYTHON to a Python that has the vtk, meshio and numpy packages"]
fn vtk_and_meshio_find_the_fields_in_every_cell() {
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

        let samples = samples_of(path);
        // Two inside each cell by VTK, and each cell's first and last node by meshio.
        let is_halved = degree > 1 && mesh.topologies().eq([Pyramid]);
        assert_eq!(samples.len(), (4 * mesh.num_cells()) << usize::from(is_halved));
        for sample in samples {
            let (x, padding) = (position(&sample), &[0.0][..usize::from(mesh.space_dim() == 2)]);
            assert_found(&sample, AWKWARD_NAME, &scalar(x), (&mesh, degree));
            assert_found(&sample, "v", &[&pair(x), padding].concat(), (&mesh, degree));
        }
    }
}

#[test]
#[ignore = "set CEED_DSL_PYTHON to a Python that has the vtk, meshio and numpy packages"]
fn vtk_and_meshio_find_fields_that_jump() -> ceed_dsl::Result<()> {
    // Each lies in its space of degree 2, and has the jump that the space allows across the plane x = 0.5.
    fn fields([x, y, z]: [f64; 3], dim: usize, is_right: bool) -> [[f64; 3]; 3] {
        let (jump, depth) = (f64::from(is_right), f64::from(dim == 3));
        [[x - y + jump, x + z, depth * (y - z)], [x + z, y - x + jump, depth * y], [x * y - z + jump, 0.0, 0.0]]
    }
    fn write<const D: usize>(mesh: &Mesh, path: &Path) -> ceed_dsl::Result<()> {
        let families = [Space::nedelec(mesh, 2)?, Space::raviart_thomas(mesh, 2)?, Space::discontinuous(mesh, 2, 1)?];
        let [edges, faces, cells] = Space::joined(families)?;
        let field = |n: usize, x: [f64; 3]| fields(x, D, x[0] > 0.5)[n];
        let vector = |n| move |x| std::array::from_fn::<_, D, _>(|k| field(n, x)[k]);
        let parts =
            [edges.interpolate(vector(0))?, faces.interpolate(vector(1))?, cells.interpolate(|x| [field(2, x)[0]])?];
        let all: Vec<f64> = (0..cells.num_dofs()).map(|index| parts.iter().map(|part| part[index]).sum()).collect();
        // As in the result of an operator.
        let mut all = Vector::from_slice(&Device::cpu(), &all)?;
        cells.halo().clear_ghosts(&mut all)?;
        let all = all.to_vec()?;
        mesh.write_vtu(path, &[("edges", &edges, &all), ("faces", &faces, &all), ("cells", &cells, &all)])
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fields.pvtu");
    for (shape, num_ranks) in [(Quad, 1), (Triangle, 2), (Hex, 2), (Tet, 1), (Prism, 1)] {
        let dim = shape.dim();
        let mesh = Mesh::unit_box(shape, &[2, 1, 1][..dim])?.mapped(1, |[x, y, z]| [x, 2.0 * y + x, z - 0.3 * y])?;
        let write = if dim == 2 { write::<2> } else { write::<3> };
        let written = ceed_dsl_tests::on_ranks(num_ranks, |ranks| write(&mesh.partition(&ranks)?, &path));
        written.into_iter().try_for_each(|result| result)?;
        // VTK's come first. They lie inside the cells, so their side of the jump is known.
        for sample in &samples_of(&path)[..2 * mesh.num_cells()] {
            let x = position(sample);
            let [edges, faces, cells] = fields(x, dim, x[0] > 0.5);
            for (name, expected) in [("edges", &edges[..]), ("faces", &faces), ("cells", &cells[..1])] {
                assert_found(sample, name, expected, &mesh);
            }
        }
    }
    Ok(())
}
