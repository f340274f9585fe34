//! The eigenvalues of the `maxwell` program, against MFEM's and against those of an L-shaped cavity.

use ceed_dsl::ElementBlock;
use ceed_dsl::prelude::*;
use ceed_dsl_examples::Job;
use ceed_dsl_tests::{data_path, on_ranks};
use clap::Parser;
use rayon::prelude::*;
use serde_json::Value;

use super::programs::maxwell;
use super::read;

fn job() -> Job {
    (&Device::cpu_with_threads(1).unwrap()).into()
}

fn cases() -> Vec<Value> {
    let file: Value = serde_json::from_slice(&std::fs::read(data_path("spaces/expected.json")).unwrap()).unwrap();
    file["cases"].as_array().unwrap().iter().filter(|case| case["problem"] == "maxwell").cloned().collect()
}

fn assert_matches(values: &[f64], case: &Value) {
    let expected: Vec<f64> = serde_json::from_value(case["eigenvalues"].clone()).unwrap();
    let is_near = |(value, exact): (&f64, &f64)| (value / exact - 1.0).abs() <= case["tolerance"].as_f64().unwrap();
    assert!(values.len() == expected.len() && values.iter().zip(&expected).all(is_near), "{values:?} for {case}");
}

/// The others are the solid meshes above degree 2.
fn is_quick(case: &Value) -> bool {
    case["dofs"].as_u64().unwrap() < 1000
}

#[test]
fn four_modes_match_mfem() {
    assert_all_match(true, 26);
}

#[test]
fn four_modes_match_mfem_in_the_larger_cases() {
    assert_all_match(false, 10);
}

fn assert_all_match(are_quick: bool, count: usize) {
    let cases: Vec<_> = cases().into_iter().filter(|case| is_quick(case) == are_quick).collect();
    assert_eq!(cases.len(), count);
    cases.par_iter().for_each(|case| {
        let (name, degree) = (case["mesh"].as_str().unwrap(), case["degree"].to_string());
        let mesh = data_path(&format!("spaces/{name}"));
        let mut words = vec!["maxwell", "--mesh", mesh.to_str().unwrap(), "--degree", &degree, "--modes", "4"];
        words.extend(name.starts_with("periodic").then_some("--periodic"));
        let (_, values) =
            maxwell::run(&Parser::parse_from(words), &job()).unwrap_or_else(|error| panic!("{case}: {error}"));
        assert_matches(&values.unwrap(), case);
    });
}

#[test]
fn ranks_find_the_same_mode_and_leave_out_the_static_field() {
    let is_chosen = |case: &Value| case["mesh"] == "periodic_quadrilaterals.msh" && case["degree"] == 2;
    let (mesh, case) = (read("periodic_quadrilaterals"), cases().into_iter().find(is_chosen).unwrap());
    let owners: Vec<_> = (0..mesh.num_cells()).map(|cell| cell % 2).collect();
    on_ranks(2, |ranks| {
        let space = Space::nedelec(&mesh.part(&ranks, &owners).unwrap(), 2).unwrap();
        let values = maxwell::eigenvalues(&space, 1, &Job { ranks, ..job() }).unwrap();
        assert!((values[0] / case["eigenvalues"][0].as_f64().unwrap() - 1.0).abs() < 1e-10, "{values:?}");
    });
}

/// `(-1, 1)²` less a quadrant, times `size`. The cells shrink toward the axes, which meet in the inner corner.
fn l_shape(along_half: usize, size: f64) -> Mesh {
    let (n, side) = (along_half, 2 * along_half + 1);
    let place = |i: usize| size * (i as f64 / n as f64 - 1.0).powi(3);
    let (mut numbers, mut coordinates, mut cells) = (vec![None; side * side], Vec::new(), Vec::new());
    for (i, j) in (0..2 * n).flat_map(|i| (0..2 * n).map(move |j| (i, j))).filter(|&(i, j)| i < n || j >= n) {
        for (i, j) in [(i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1)] {
            cells.push(*numbers[i * side + j].get_or_insert_with(|| {
                coordinates.extend([place(i), place(j)]);
                coordinates.len() / 2 - 1
            }));
        }
    }
    Mesh::from_arrays(2, &coordinates, &[ElementBlock::new(Topology::Quad, &cells)]).unwrap()
}

#[test]
fn an_l_shaped_cavity_has_its_singular_modes_and_no_spurious_one() {
    use std::f64::consts::PI;
    let exact = [1.47562182408, 3.53403136678, PI * PI, PI * PI];
    let errors = |along_half, size: f64| {
        let values = maxwell::eigenvalues(&Space::nedelec(&l_shape(along_half, size), 3).unwrap(), 4, &job()).unwrap();
        [0, 1, 2, 3].map(|n| (values[n] * size * size / exact[n] - 1.0).abs())
    };
    // The unit of length does not matter.
    let (coarse, fine) = (errors(3, 1e4), errors(6, 1e-3));
    assert!(coarse.iter().zip(fine).all(|(coarse, fine)| fine < coarse / 10.0 && fine < 1e-4), "{coarse:?} {fine:?}");
}
