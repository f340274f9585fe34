//! The `poisson`, `maxwell` and `darcy` programs against MFEM, and their operators against known solutions.

use std::f64::consts::PI;

use ceed_dsl::prelude::*;
use ceed_dsl_examples::{Job, Solution};
use ceed_dsl_tests::{data_path, devices, on_ranks};
use clap::Parser;
use rayon::prelude::*;
use serde::Deserialize;

use super::{bend, read};
use crate::meshes::assert_near;
use crate::programs::poisson;

#[expect(dead_code, reason = "the tests call `run`, not `main`")]
#[path = "../../../../examples/darcy.rs"]
mod darcy;
#[expect(dead_code, reason = "the tests call `run`, not `main`")]
#[path = "../../../../examples/maxwell.rs"]
pub(super) mod maxwell;

#[derive(Debug, Deserialize)]
struct Case {
    mesh: String,
    problem: String,
    degree: usize,
    dofs: u64,
    energy: f64,
    tolerance: f64,
}

fn cases() -> Vec<Case> {
    let mut file: serde_json::Value =
        serde_json::from_slice(&std::fs::read(data_path("spaces/expected.json")).unwrap()).unwrap();
    serde_json::from_value(file["cases"].take()).unwrap()
}

fn solve(case: &Case, job: &Job) -> anyhow::Result<Solution> {
    let (mesh, degree) = (data_path(&format!("spaces/{}", case.mesh)), case.degree.to_string());
    let mut words = vec!["program", "--mesh", mesh.to_str().unwrap(), "--degree", &degree];
    words.extend(case.mesh.starts_with("periodic").then_some("--periodic"));
    words.extend((case.problem == "dg").then_some("--method=dg"));
    match case.problem.as_str() {
        "maxwell" => Ok(maxwell::run(&Parser::parse_from(words), job)?.0),
        "darcy" => Ok(darcy::run(&Parser::parse_from(words), job)?.0),
        _ => {
            // Each level of multigrid has kernels of its own to compile.
            words.extend((job.device.kind() != ceed_dsl::DeviceKind::Cpu).then_some("--preconditioner=jacobi"));
            poisson::run(&Parser::parse_from([words, vec!["--source", "1", "--dirichlet", "boundary=0"]].concat()), job)
        }
    }
}

fn assert_matches(case: &Case, device: &Device) {
    let solution = solve(case, &device.into()).unwrap_or_else(|error| panic!("{case:?} on {device}: {error:#}"));
    assert_eq!(solution.space.halo().global_len().unwrap(), case.dofs, "{case:?}");
    assert_near(solution.energy.unwrap(), case.energy, case.tolerance, format!("{case:?} on {device}"));
}

fn assert_all_match(problem: &str, count: usize) {
    let cases: Vec<_> = cases().into_iter().filter(|case| case.problem == problem).collect();
    assert_eq!(cases.len(), count);
    // On a GPU most of the time goes to compiling.
    cases.par_iter().for_each(|case| assert_matches(case, &devices()[0]));
}

#[test]
fn poisson_matches_mfem() {
    assert_all_match("poisson", 42);
}

#[test]
fn interior_penalty_matches_mfem() {
    assert_all_match("dg", 40);
}

#[test]
fn maxwell_matches_mfem() {
    assert_all_match("maxwell", 36);
}

#[test]
fn darcy_matches_mfem() {
    assert_all_match("darcy", 36);
}

/// The stand-in takes too long for all. `CEED_DSL_DEVICE=stand-in` runs those.
#[test]
fn gpu_kernels_match_mfem_with_each_kind_of_orientation() {
    let chosen = [
        ("poisson", "tetrahedra_pyramids_hexahedra.msh", 2),
        ("maxwell", "periodic_tetrahedra.msh", 2),
        ("maxwell", "hexahedra.msh", 2),
        ("dg", "periodic_quadrilaterals.msh", 2),
        ("darcy", "triangles_quadrilaterals.msh", 2),
    ];
    let cases = cases();
    for choice in chosen {
        let case = cases.iter().find(|case| (case.problem.as_str(), case.mesh.as_str(), case.degree) == choice);
        assert_matches(case.unwrap(), &devices().pop().unwrap());
    }
}

#[operator(output(v, space = s), data(f))]
fn load<const C: usize>(#[value(f)] f: SVector<C>, #[interp(v)] v: &mut SVector<C>) {
    *v = f;
}

fn load_of<const C: usize>(space: &Space, function: impl Fn([f64; 3]) -> [f64; C] + Sync) -> Vector {
    let (device, cells) = (Device::cpu(), space.mesh().cells());
    let f = space.at_points(&cells, &device, function).unwrap();
    Load::<C> { s: space.clone(), f }.on(&cells, &device).unwrap().evaluate().unwrap()
}

fn wave(x: f64) -> f64 {
    (PI * x).sin()
}

/// Each component vanishes on the sides of the unit box along which it runs, and the divergence vanishes.
fn field<const D: usize>(x: [f64; 3]) -> [f64; D] {
    std::array::from_fn(|k| (0..D).filter(|&other| other != k).map(|other| wave(x[other])).product())
}

/// The unknowns and the L2 error of Maxwell's equations whose solution is [`field`] plus a constant.
fn maxwell_error<const D: usize, const C: usize>(mesh: &Mesh, degree: usize) -> [f64; 2] {
    let (device, space) = (Device::cpu(), Space::nedelec(mesh, degree).unwrap());
    let system = maxwell::CurlCurl::<D, C> { s: space.clone(), shift: 1.0 }.on(&mesh.cells(), &device).unwrap();
    let load = load_of(&space, |x| field::<D>(x).map(|e| (1.0 + (D - 1) as f64 * PI * PI) * e + 0.5));
    let walls = Dirichlet::on(&space).fix(mesh.boundary(), |_| [0.5; D]).build(&device).unwrap();
    let (jacobi, mut e) = (Jacobi::new(system.diagonal().unwrap()).unwrap(), load.clone());
    Cg::new(&system).dirichlet(&walls).jacobi(&jacobi).solve(&load, &mut e).unwrap();
    [
        space.halo().global_len().unwrap() as f64,
        space.l2_error(&e.to_vec().unwrap(), |x| field::<D>(x).map(|e| e + 0.5)).unwrap(),
    ]
}

/// The unknowns and the L2 errors of flux and pressure, for a pressure that vanishes on the unit box.
fn darcy_errors<const D: usize>(mesh: &Mesh, degree: usize) -> [f64; 3] {
    let u = |x: [f64; 3]| [x[..D].iter().copied().map(wave).product::<f64>()];
    let sigma = |x: [f64; 3]| std::array::from_fn::<_, D, _>(|k| -PI * (PI * x[k]).cos() * field::<D>(x)[k]);
    let spaces @ [flux, pressure] = &darcy::spaces(mesh, degree).unwrap();
    let (system, _) = darcy::system_and_load(spaces, &Device::cpu()).unwrap();
    let load = load_of(pressure, |x| u(x).map(|u| -(D as f64) * PI * PI * u));
    let blocks = ceed_dsl::BlockPreconditioner::mixed_poisson(&system, None, flux.range(), pressure.range()).unwrap();
    let mut x = load.clone();
    Gmres::new(&system).preconditioner(&blocks).solve(&load, &mut x).unwrap();
    let x = x.to_vec().unwrap();
    [flux.halo().global_len().unwrap() as f64, flux.l2_error(&x, sigma).unwrap(), pressure.l2_error(&x, u).unwrap()]
}

/// The unknowns of both problems, and then their three errors.
fn errors(mesh: &Mesh, degree: usize) -> [f64; 5] {
    let ([edges, field], [facets, flux, pressure]) = match mesh.dim() {
        2 => (maxwell_error::<2, 1>(mesh, degree), darcy_errors::<2>(mesh, degree)),
        _ => (maxwell_error::<3, 3>(mesh, degree), darcy_errors::<3>(mesh, degree)),
    };
    [edges, facets, field, flux, pressure]
}

#[test]
fn solutions_converge_at_their_degree_on_curved_cells() {
    for cell in [Topology::Triangle, Topology::Quad, Topology::Tet, Topology::Hex, Topology::Prism] {
        let within_box = |x: [f64; 3]| {
            let (moved, share) = (bend(x), 0.6 * x[..cell.dim()].iter().copied().map(wave).product::<f64>());
            std::array::from_fn(|k| x[k] + share * (moved[k] - x[k]))
        };
        let levels: &[_] = if cell.dim() == 2 { &[[4, 8]; 3] } else { &[[5, 8], [3, 5]] };
        for (degree, counts) in (1..).zip(levels) {
            let meshes =
                counts.map(|n| Mesh::unit_box(cell, &[n; 3][..cell.dim()]).unwrap().mapped(2, within_box).unwrap());
            let (coarse, fine) = (errors(&meshes[0], degree), errors(&meshes[1], degree));
            let orders = [2, 3, 4].map(|n| (coarse[n] / fine[n]).log(counts[1] as f64 / counts[0] as f64));
            assert!(orders.iter().all(|order| *order > degree as f64 - 0.2), "{cell}, degree {degree}: {orders:?}");
        }
    }
}

#[test]
fn three_ranks_agree_with_one() {
    for name in ["triangles_quadrilaterals", "periodic_quadrilaterals", "periodic_tetrahedra", "prisms_hexahedra"] {
        let mesh = read(name);
        // Scattered cells make nearly every edge and face a shared one.
        let owners: Vec<_> = (0..mesh.num_cells()).map(|cell| cell % 3).collect();
        let figures = |mesh: &Mesh| {
            let (h1, hcurl) = (Space::new(mesh, 2, 1).unwrap(), Space::nedelec(mesh, 2).unwrap());
            let (device, potential) = (Device::cpu(), h1.interpolate(|[_, y, z]| [(y + y * z).exp()]).unwrap());
            let gradient = h1.gradient(&hcurl, &device).unwrap();
            let mut field = gradient.applied_to(&Vector::from_slice(&device, &potential).unwrap()).unwrap();
            hcurl.halo().update_ghosts(&mut field).unwrap();
            [errors(mesh, 2).to_vec(), vec![super::norm(&hcurl, &field)]].concat()
        };
        let whole = figures(&mesh);
        for of_rank in on_ranks(3, |ranks| figures(&mesh.part(&ranks, &owners).unwrap())) {
            of_rank.iter().zip(&whole).for_each(|(&part, &whole)| assert_near(part, whole, 1e-8, name));
        }
    }
}
