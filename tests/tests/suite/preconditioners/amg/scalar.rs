//! One scalar field: shapes, jumps, stretched cells, and singular operators.

use ceed_dsl::Topology::{Hex, Quad, Tet, Triangle};
use ceed_dsl::prelude::*;
use ceed_dsl::{Amg, Quadrature, Result, Rule};

use super::problems::{brick, conduction_on, iterations, iterations_with, levels, nothing_fixed, zero_on};

#[test]
fn iterations_hardly_grow_on_any_shape_or_with_a_jump() -> Result<()> {
    let device = Device::cpu();
    for (shape, nodes) in [(Hex, 2000), (Tet, 2000), (Quad, 2500), (Triangle, 2500)] {
        let coarse = Mesh::distorted_box(shape, 1, nodes)?;
        let spaces = [Space::new(&coarse, 1, 1)?, Space::new(&coarse.refined()?, 1, 1)?];
        // The jump cuts through the cells, and differently on each mesh.
        for (jump, most, growth) in [(1.0, 12, 2), (1e6, 20, 5)] {
            let solve = |space| iterations(&conduction_on(space, &device, jump, 0.0)?, &zero_on(space, "", &device)?);
            let (before, after) = (solve(&spaces[0])?, solve(&spaces[1])?);
            assert!(after <= most && after <= before + growth, "{shape} with {jump}: {before} and then {after}");
        }
    }
    Ok(())
}

#[test]
fn the_numbering_of_refined_tetrahedra_costs_no_iterations() -> Result<()> {
    let (device, coarse) = (Device::cpu(), Mesh::distorted_box(Tet, 1, 4000)?);
    let solve = |mesh: Mesh| {
        let space = Space::new(&mesh, 1, 1)?;
        iterations(&conduction_on(&space, &device, 1.0, 0.0)?, &zero_on(&space, "", &device)?)
    };
    let (refined, regular) = (solve(coarse.refined()?)?, solve(Mesh::distorted_box(Tet, 1, 30_000)?)?);
    assert!(refined <= regular + 1, "{refined} on the refined mesh, and {regular} on a box of its size");
    Ok(())
}

#[test]
fn stretched_cells_are_coarsened_along_their_short_sides() -> Result<()> {
    let device = Device::cpu();
    let graded = |[x, y, z]: [f64; 3]| [x, (9.0 * y).exp_m1() / 9f64.exp_m1(), z];
    for (name, mesh) in [
        ("flat", brick(Hex, &[14; 3], [1.0, 1.0, 0.01])?),
        ("needle", brick(Hex, &[14; 3], [1.0, 0.01, 0.01])?),
        ("flat tetrahedra", brick(Tet, &[14; 3], [1.0, 1.0, 0.01])?),
        ("boundary layer", Mesh::unit_box(Quad, &[48, 48])?.mapped(1, graded)?),
    ] {
        let space = Space::new(&mesh, 1, 1)?;
        let operator = conduction_on(&space, &device, 1.0, 0.0)?;
        for fixed in ["", "x0"] {
            let count = iterations(&operator, &zero_on(&space, fixed, &device)?)?;
            assert!(count <= 22, "{name}, fixed on {fixed:?}: {count}");
        }
    }
    Ok(())
}

#[test]
fn a_grid_of_lobatto_points_is_no_harder_than_an_even_one() -> Result<()> {
    const DEGREE: usize = 7;
    let (device, rule) = (Device::cpu(), Rule::lobatto(1, DEGREE + 1)?);
    let lobatto = |t: f64| {
        let node = (t * 3.0 * DEGREE as f64).round() as usize;
        (node / DEGREE) as f64 + 0.5 * (1.0 + rule.points()[node % DEGREE])
    };
    let mesh = Mesh::unit_box(Hex, &[3 * DEGREE; 3])?.mapped(1, |x| x.map(lobatto))?;
    let space = Space::new(&mesh, 1, 1)?.with_quadrature(Quadrature::Lobatto(2))?;
    let count = iterations(&conduction_on(&space, &device, 1.0, 0.0)?, &zero_on(&space, "", &device)?)?;
    assert!(count <= 10, "{count}");
    Ok(())
}

#[test]
fn pure_neumann_problems_are_solved_at_any_size() -> Result<()> {
    let device = Device::cpu();
    for (cells, jump, most) in [(1, 1.0, 1), (12, 1.0, 1), (64, 1.0, 10), (64, 1e6, 15)] {
        let space = Space::new(&Mesh::unit_box(Quad, &[cells; 2])?, 1, 1)?;
        let count = iterations(&conduction_on(&space, &device, jump, 0.0)?, &nothing_fixed(&space, &device)?)?;
        assert!(count <= most, "{cells} cells with {jump}: {count}");
    }
    Ok(())
}

/// Islands of many sizes, some of which shrink to one unknown before the others, and a sea of unknowns with no equation.
#[test]
fn loose_parts_and_empty_rows_do_no_harm() -> Result<()> {
    let device = Device::cpu();
    const SHORES: [f64; 8] = [0.0, 1.0, 2.0, 6.0, 7.0, 23.0, 25.0, 80.0];
    let stretched = |t: f64| {
        let part = SHORES[1..7].partition_point(|&shore| shore <= 80.0 * t);
        0.2 * (part as f64 + (80.0 * t - SHORES[part]) / (SHORES[part + 1] - SHORES[part]))
    };
    let mesh = Mesh::unit_box(Quad, &[80, 80])?.mapped(1, |[x, y, z]| [stretched(x), stretched(y), z])?;
    let space = Space::new(&mesh, 1, 1)?;
    let islands = conduction_on(&space, &device, f64::INFINITY, 0.0)?;
    assert!(islands.diagonal()?.to_vec()?.contains(&0.0));
    let count = iterations(&islands, &nothing_fixed(&space, &device)?)?;
    assert!(count <= 20, "{count}");
    Ok(())
}

#[test]
fn a_mass_matrix_needs_no_coarse_level() -> Result<()> {
    let (device, space) = (Device::cpu(), Space::new(&Mesh::unit_box(Triangle, &[32, 32])?, 1, 1)?);
    let (operator, free) = (conduction_on(&space, &device, 1.0, 1e9)?, nothing_fixed(&space, &device)?);
    let amg = Amg::new(&operator, &free)?;
    assert_eq!(levels(&amg)?.len(), 1);
    assert!(iterations_with(&amg, &operator, &free)? <= 8);
    Ok(())
}

#[test]
fn an_electrode_is_one_unknown_of_every_level() -> Result<()> {
    let (device, space) = (Device::cpu(), Space::new(&Mesh::distorted_box(Hex, 1, 6000)?, 1, 1)?);
    let conditions = Dirichlet::on(&space).fix("x0", |_| [0.0]).tie("x1", 0).build(&device)?;
    let count = iterations(&conduction_on(&space, &device, 1.0, 0.0)?, &conditions)?;
    assert!(count <= 11, "{count}");
    Ok(())
}
