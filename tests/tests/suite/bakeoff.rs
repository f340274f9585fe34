//! The operators of the `bakeoff` program.

#![allow(dead_code, reason = "the program uses more of its modules than the tests do")]

#[path = "../../../examples/bakeoff/case.rs"]
mod case;
#[path = "../../../examples/bakeoff/on_spaces.rs"]
mod on_spaces;
#[path = "../../../examples/bakeoff/operators.rs"]
mod operators;
#[path = "../../../examples/bakeoff/penalty.rs"]
mod penalty;
#[path = "../../../examples/bakeoff/penalty_reference.rs"]
mod penalty_reference;
#[path = "../../../examples/bakeoff/problem.rs"]
mod problem;
#[path = "../../../examples/bakeoff/reference.rs"]
mod reference;

use anyhow::Result;
use case::Case;
use ceed_dsl::prelude::*;
use operators::{Geometry, build};
use problem::{Other, Problem};

use crate::operators::assert_close;

fn apply(case: &Case, geometry: Geometry, device: &Device, input: &[f64]) -> Result<Vector> {
    Ok(build(case, geometry, device)?.0.applied_to(&Vector::from_slice(device, input)?)?)
}

#[test]
fn stored_and_computed_geometry_agree() -> Result<()> {
    for device in ceed_dsl_tests::devices() {
        let others = [Other::Tets, Other::PointsMass, Other::PointsPoisson].map(|other| (Problem::Other(other), 2));
        for (problem, degree) in (1..=6).map(|bp| (Problem::Bp(bp), 4)).chain(others) {
            let case = Case::new(problem, degree, 1500).unwrap();
            let stored = apply(&case, Geometry::Stored, &device, &case.input)?;
            let mut error = apply(&case, Geometry::Computed, &device, &case.input)?;
            error.axpy(-1.0, &stored)?;
            assert!(error.norm()? < 1e-13 * stored.norm()?, "{problem} on {device}");
        }
    }
    Ok(())
}

#[test]
fn curl_curl_and_div_div_match_their_definitions() -> Result<()> {
    for other in [Other::CurlCurl, Other::DivDiv] {
        let case = Case::with_cells(Problem::Other(other), 2, 1000, true)?;
        let (rows, expected): (Vec<_>, Vec<_>) =
            reference::rows(&case, case.elements.as_ref().unwrap())?.into_iter().unzip();
        let stored = ceed_dsl_tests::devices().into_iter().map(|device| (Geometry::Stored, device));
        for (geometry, device) in stored.chain([(Geometry::Computed, Device::cpu())]) {
            let all = apply(&case, geometry, &device, &case.input)?.to_vec()?;
            let found: Vec<_> = rows.iter().map(|&row| all[row]).collect();
            assert_close(&found, &expected, &format!("{} on {device}", case.problem));
        }
    }
    Ok(())
}

#[test]
fn interior_penalty_matches_its_definition() -> Result<()> {
    let case = Case::with_cells(Problem::Other(Other::Dg), 2, 27 * 27, true)?;
    let (rows, expected): (Vec<_>, Vec<_>) = penalty_reference::rows(&case)?.into_iter().unzip();
    for device in ceed_dsl_tests::devices() {
        let all = apply(&case, Geometry::Computed, &device, &case.input)?.to_vec()?;
        let found: Vec<_> = rows.iter().map(|&row| all[row]).collect();
        assert_close(&found, &expected, &format!("on {device}"));
    }
    Ok(())
}

/// The distorted box fills the unit cube, so the energy of a linear field is its energy density.
#[test]
fn stiffness_on_spaces_matches_its_definition_and_an_exact_energy() -> Result<()> {
    let (lambda, mu) = problem::LAME;
    let stretch_and_shear = |[x, y, _]: [f64; 3]| [2.0 * x + y, 0.0, 0.0];
    let of_solid = 4.0 * lambda + 9.0 * mu;
    for (other, energy) in
        [(Other::TetsComputed, 5.0), (Other::ElasticityHex, of_solid), (Other::ElasticityTet, of_solid)]
    {
        let case = Case::new(Problem::Other(other), 3, 1000)?;
        let space = case.space.as_ref().unwrap();
        let (rows, expected): (Vec<_>, Vec<_>) =
            reference::rows(&case, case.elements.as_ref().unwrap())?.into_iter().unzip();
        let linear = match space.num_comp() {
            1 => space.interpolate(|x| [stretch_and_shear(x)[0]])?,
            _ => space.interpolate(stretch_and_shear)?,
        };
        let force = apply(&case, Geometry::Computed, &Device::cpu(), &linear)?.to_vec()?;
        let found = force.iter().zip(&linear).map(|(force, u)| force * u).sum();
        assert_close(&[found], &[energy], &format!("the energy of {}", case.problem));
        for device in ceed_dsl_tests::devices() {
            let all = apply(&case, Geometry::Computed, &device, &case.input)?.to_vec()?;
            let found: Vec<_> = rows.iter().map(|&row| all[row]).collect();
            assert_close(&found, &expected, &format!("{} on {device}", case.problem));
        }
    }
    Ok(())
}

/// On the unit cube `∫ x² = 1/3` and `∫ |∇x|² = 1`. At degree 1 the nodes are the vertices.
#[test]
fn energies_are_the_exact_integrals() -> Result<()> {
    let device = Device::cpu();
    for bp in 1..=6 {
        let mut case = Case::new(Problem::Bp(bp), 1, 200).unwrap();
        for axis in case.coordinates.chunks_mut(case.vertices.num_nodes) {
            straighten_sides(axis);
        }
        let x = &case.coordinates[..case.dofs()];
        let energy = apply(&case, Geometry::Stored, &device, x)?.dot(&Vector::from_slice(&device, x)?)?;
        let each = energy / case.problem.num_comp() as f64;
        let (exact, tolerance) = match bp {
            1 | 2 => (1.0 / 3.0, 1e-13),
            3 | 4 => (1.0, 1e-13),
            // Two Lobatto points are too few for a distorted cell's volume.
            _ => (1.0, 1e-2),
        };
        assert!((each - exact).abs() < tolerance, "BP{bp}: {each}");
    }
    Ok(())
}

/// Puts the vertices that were moved off a side of the unit cube back on it.
fn straighten_sides(axis: &mut [f64]) {
    for x in axis.iter_mut().filter(|x| (**x - x.round()).abs() < 0.1) {
        *x = x.round();
    }
}
