//! The cases of `tests/reference`, whose results come from libCEED.

use std::path::PathBuf;
use std::process::Command;

use ceed_dsl_tests::replay::schema::{Arrays, Case};
use ceed_dsl_tests::{data_path, devices};

use super::{assert_close, assert_replays, dense};

fn files(prefixes: &[&str]) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(data_path("reference")).unwrap().map(|entry| entry.unwrap().path());
    let is_wanted = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_str().unwrap();
        name.ends_with(".json") && prefixes.iter().any(|prefix| name.starts_with(prefix))
    };
    let mut paths: Vec<_> = paths.filter(is_wanted).collect();
    paths.sort();
    paths
}

fn expected(path: &PathBuf) -> Arrays {
    let mut file: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    serde_json::from_value(file["expected"].take()).unwrap()
}

/// A test for each family of cases, so that they run side by side.
macro_rules! families {
    ($($test:ident: $prefix:literal,)*) => {
        $(#[test]
        fn $test() {
            let paths = files(&[$prefix]);
            assert!(!paths.is_empty());
            for (path, device) in paths.iter().flat_map(|path| devices().into_iter().map(move |device| (path, device))) {
                assert_replays(&Case::read(path).unwrap(), &device, &expected(path), &path.display().to_string());
            }
        })*

        #[test]
        fn every_case_is_in_a_family() {
            assert_eq!(files(&[$($prefix),*]), files(&[""]));
        }
    };
}

families! {
    advection_diffusion_reaction: "adr_",
    bases: "basis_",
    composites: "composite_",
    elasticity: "elasticity_",
    h_curl: "hcurl_",
    h_div: "hdiv_",
    mass: "mass_",
    neo_hookean: "neo_hookean_",
    points: "points_",
    poisson: "poisson_",
    restrictions: "restriction_",
    stokes: "stokes_",
    surfaces: "surface_",
    tables: "tables_",
    transfers: "transfer_",
}

/// The other tests lean on the dense calculation, so it answers to libCEED too.
#[test]
fn the_dense_calculation_matches() {
    let small = [
        "adr_1d",
        "adr_2d",
        "composite_",
        "elasticity_3d_deg1",
        "hcurl_",
        "hdiv_",
        "points_poisson_2d",
        "stokes_2d",
        "surface_",
    ];
    for path in files(&small) {
        let arrays = dense::arrays(&Case::read(&path).unwrap());
        for (name, values) in expected(&path).iter().filter(|(name, _)| *name != "qfunction") {
            assert_close(&arrays[name], values, &format!("`{name}` of {}", path.display()));
        }
    }
}

fn replay_program() -> Command {
    // Beside the tests, wherever they have been copied.
    let tests = std::env::current_exe().unwrap();
    let program = tests.ancestors().skip(1).take(2).map(|folder| folder.join("replay")).find(|path| path.exists());
    Command::new(program.expect("`replay` is not built"))
}

#[test]
fn the_program_prints_the_arrays_without_reading_them() {
    let path = data_path("reference/mass_1d_deg1.json");
    let mut case: serde_json::Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    case["expected"].as_object_mut().unwrap().values_mut().for_each(|array| *array = "withheld".into());
    let blind = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&blind, case.to_string()).unwrap();
    let output = replay_program().arg(blind.path()).args(["--device", "cpu"]).output().unwrap();
    let got: Arrays = serde_json::from_slice(&output.stdout).unwrap();
    assert!(got.keys().eq(expected(&path).keys()));
    for (name, values) in expected(&path) {
        assert_close(&got[&name], &values, &name);
    }
}

#[test]
fn the_program_fails_in_one_line() {
    let missing = replay_program().args(["no-such-case.json", "--device", "cpu"]).output().unwrap();
    let message = String::from_utf8(missing.stderr).unwrap();
    assert_eq!((missing.status.code(), message.lines().count()), (Some(1), 1));
    assert!(message.contains("no-such-case.json"), "{message}");
    let wrong_flag = replay_program().args(["case.json", "--device", "abacus"]).output().unwrap();
    assert_eq!(wrong_flag.status.code(), Some(2));
}
