//! The `mass` and `poisson` programs, on every device.

#[expect(dead_code, reason = "the tests call `run`, not `main`")]
#[path = "../../../examples/mass.rs"]
pub mod mass;
#[expect(dead_code, reason = "the tests call `run`, not `main`")]
#[path = "../../../examples/poisson.rs"]
pub mod poisson;

use ceed_dsl::{Device, DeviceKind};
use ceed_dsl_examples::Solution;
use ceed_dsl_tests::{data_path, devices};
use clap::Parser;
use serde_json::Value;

use crate::meshes::assert_near;

const PROGRAMS: [&str; 2] = ["mass", "poisson"];

/// Runs a command line, in which a `.msh` file is one of `meshes/generated`.
fn try_run(line: &str, device: &Device) -> anyhow::Result<Solution> {
    let words = line.split(' ').map(|word| match word.ends_with(".msh") {
        true => data_path(&format!("meshes/generated/{word}")),
        false => word.into(),
    });
    // Each level of multigrid has kernels of its own to compile.
    let jacobi =
        (device.kind() != DeviceKind::Cpu && !line.contains("--preconditioner")).then_some("--preconditioner=jacobi");
    match line.starts_with("mass") {
        true => mass::run(&Parser::try_parse_from(words)?, &device.into()),
        false => poisson::run(&Parser::try_parse_from(words.chain(jacobi.map(Into::into)))?, &device.into()),
    }
}

pub fn run(line: &str, device: &Device) -> Solution {
    try_run(line, device).unwrap_or_else(|error| panic!("{line} on {device}: {error:#}"))
}

fn assert_matches_gmsh(names: &[&str], measure_tolerance: f64, device: &Device) {
    let all: Value = serde_json::from_slice(&std::fs::read(data_path("meshes/expected.json")).unwrap()).unwrap();
    for (program, name) in PROGRAMS.iter().flat_map(|program| names.iter().map(move |name| (program, name))) {
        let line = format!("{program} --degree 2 --mesh {name}.msh");
        let (solution, expected) = (run(&line, device), &all["files"][format!("generated/{name}.msh")]);
        assert_eq!(expected["h1_dofs"]["2"], solution.values.len(), "{line}");
        assert_near(solution.measure, expected["measure"].as_f64().unwrap(), measure_tolerance, &line);
        // The wave's own norm is about 0.7 of this.
        let relative_error = solution.l2_error.unwrap() / solution.measure.sqrt();
        assert!(relative_error < 0.02, "{line} on {device}: {relative_error}");
    }
}

#[test]
fn measures_and_unknowns_are_those_of_gmsh() {
    for device in devices() {
        assert_matches_gmsh(&["cube_hex_o1_rotated", "plate_quad_o1", "plate_mixed_o1"], 1e-12, &device);
    }
}

#[test]
fn curved_cells_clockwise_cells_and_closed_surfaces_solve() {
    let flat = ["cylinder_tet_o2", "plate_quad_o3", "plate_tri_o2", "two_squares_opposite"];
    assert_matches_gmsh(&flat, 1e-12, &Device::cpu());
    assert_matches_gmsh(&["sphere_surface_quad_o2", "sphere_surface_tri_o2"], 1e-6, &Device::cpu());
}

/// The error falls at order `degree + 1` from one box to another with twice the cells each way.
/// The boxes are coarse, so it is the nearest whole order that must be right.
fn assert_converges(program: &str, shape: &str, dim: u32, degree: usize, device: &Device) {
    let error = |cells: usize| {
        let dofs = (cells * degree + 1).pow(dim);
        let line = format!("{program} --dim {dim} --degree {degree} --dofs {dofs}{shape}");
        let solution = run(&line, device);
        assert_eq!(solution.values.len(), dofs);
        solution.l2_error.unwrap()
    };
    let cells = if dim == 3 && degree > 1 { 3 } else { 6 };
    let order = (error(cells) / error(2 * cells)).log2();
    let what = format!("{program} in {dim}D{shape} at degree {degree} on {device}");
    assert!((order - (degree + 1) as f64).abs() < 0.5, "{what}: order {order}");
}

const BOXES: [(&str, u32); 5] = [("", 1), ("", 2), ("", 3), (" --simplices", 2), (" --simplices", 3)];

#[test]
fn the_error_falls_at_order_3_at_degree_2() {
    for device in devices() {
        for (shape, dim) in BOXES {
            assert_converges("poisson", shape, dim, 2, &device);
        }
    }
}

#[test]
fn the_error_falls_at_order_p_plus_1_at_other_degrees() {
    for (program, (shape, dim)) in PROGRAMS.into_iter().flat_map(|program| BOXES.map(|each| (program, each))) {
        for degree in if dim == 3 { &[1][..] } else { &[1, 3, 5] } {
            assert_converges(program, shape, dim, *degree, &Device::cpu());
        }
    }
}

#[test]
fn a_users_own_problem_has_its_closed_form() {
    for device in devices() {
        let line = "poisson --dim 2 --degree 2 --dofs 81 --dirichlet x0=-1 --dirichlet 2=3 --source -6";
        let jacobi = run(&format!("{line} --preconditioner jacobi"), &device);
        let plain = run(&format!("{line} --preconditioner none"), &device);
        assert!(jacobi.iterations < plain.iterations);
        for solution in [jacobi, plain] {
            assert_eq!(solution.l2_error, None);
            let error = solution.space.l2_error(&solution.values, |[x, ..]| [3.0 * x * x + x - 1.0]).unwrap();
            assert!(error < 1e-9, "{device}: {error}");
        }
    }
}

#[test]
fn a_source_alone_has_zero_on_the_boundary() {
    let solution = run("poisson --dim 1 --degree 2 --dofs 9 --source 2", &Device::cpu());
    assert!(solution.space.l2_error(&solution.values, |[x, ..]| [x - x * x]).unwrap() < 1e-12);
}

#[test]
fn a_problem_without_one_solution_is_refused() {
    let message = |line| format!("{:#}", try_run(line, &Device::cpu()).unwrap_err());
    assert!(message("poisson --mesh sphere_surface_tri_o2.msh --source 1").contains("closed surface"));

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("islands");
    let nodes = "6\n1 0 0 0\n2 1 0 0\n3 0 1 0\n4 2 0 0\n5 3 0 0\n6 2 1 0";
    let elements = "3\n1 2 0 1 2 3\n2 2 0 4 5 6\n3 1 1 7 1 2";
    let text = format!(
        "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{nodes}\n$EndNodes\n$Elements\n{elements}\n$EndElements\n"
    );
    std::fs::write(&path, text).unwrap();
    let options = Parser::parse_from(["poisson", "--dirichlet", "7=1", "--mesh", path.to_str().unwrap()]);
    let error = poisson::run(&options, &(&Device::cpu()).into()).unwrap_err();
    assert!(error.to_string().contains("1 of the mesh's separate pieces"), "{error}");
}

#[test]
fn the_energy_is_the_integral_of_the_source_times_the_solution() {
    // u = x - x², whose integral is 1/6.
    let solution =
        run("poisson --dim 2 --degree 2 --dofs 25 --source 2 --dirichlet x0=0 --dirichlet x1=0", &Device::cpu());
    assert_near(solution.energy.unwrap(), 2.0 / 6.0, 1e-10, "the energy");
}

#[test]
fn periodic_sides_are_joined_only_on_request() {
    let unknowns =
        |flags| run(&format!("mass --degree 1 --mesh square_quad_periodic.msh{flags}"), &Device::cpu()).values.len();
    assert!(unknowns(" --periodic") < unknowns(""));
    assert!(try_run("poisson --periodic", &Device::cpu()).is_err());
    let message = format!("{:#}", try_run("poisson --periodic --mesh plate_quad_o1.msh", &Device::cpu()).unwrap_err());
    assert!(message.contains("periodic"), "{message}");
}
