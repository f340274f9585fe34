//! Every kind of entry, on every kind of mesh, as `tests/checkpoints/version1.npz` has them.
//!
//! That file must open in every release, so neither it nor what is expected of it may change.

use std::f64::consts::TAU;
use std::path::Path;

use ceed_dsl::Topology::{Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
use ceed_dsl::prelude::*;
use ceed_dsl::{Checkpoint, ElementBlock, Precision, Ranks, Region, Restart, Result};
use ceed_dsl_tests::{data_path, on_ranks};

use super::{assert_close, recorded, scattered, temporary};

pub const KEPT: &str = "checkpoints/version1.npz";
const ODD_NAME: &str = "../Δt of \"stage\" 1.npy";
const READINGS: [f64; 5] = [-0.0, f64::MIN_POSITIVE, 5e-324, f64::NEG_INFINITY, 0.1];

/// Component `k` at a point.
type Function = fn([f64; 3], usize) -> f64;

fn smooth([x, y, z]: [f64; 3], k: usize) -> f64 {
    (1.3 * x - 0.7 * y + 2.1 * z + k as f64).sin() + x * y
}

fn periodic(point: [f64; 3], k: usize) -> f64 {
    point.iter().zip([1.0, 2.0, 3.0]).map(|(x, shift)| (TAU * x + shift * (1 + k) as f64).cos() / shift).sum()
}

/// A vector that turns with the z axis, and then a scalar.
fn swirl([x, y, z]: [f64; 3], k: usize) -> f64 {
    [(1.0 + z) * x - 2.0 * y, (1.0 + z) * y + 2.0 * x, 1.0 + z + x * x + y * y, z - x * x * y * y][k]
}

fn interpolate(space: &Space, function: Function) -> Result<Vec<f64>> {
    match space.num_values() {
        1 => space.interpolate(|x| [function(x, 0)]),
        2 => space.interpolate::<2>(|x| std::array::from_fn(|k| function(x, k))),
        3 => space.interpolate::<3>(|x| std::array::from_fn(|k| function(x, k))),
        _ => space.interpolate::<4>(|x| std::array::from_fn(|k| function(x, k))),
    }
}

fn read(name: &str) -> Result<Mesh> {
    Mesh::read_gmsh(data_path(&format!("spaces/{name}.msh")))
}

/// Its triangle is listed clockwise.
fn house() -> Result<Mesh> {
    let coordinates = [[0.0, 0.0], [1.0, 0.0], [1.1, 1.0], [0.0, 0.9], [0.5, 1.5], [2.0, 0.2], [2.0, 1.0]];
    let blocks = [
        ElementBlock::new(Triangle, &[3, 4, 2]).in_group("part"),
        ElementBlock::new(Quad, &[1, 5, 6, 2]),
        ElementBlock::new(Quad, &[0, 1, 2, 3]).in_group("part"),
    ];
    Mesh::from_arrays(2, coordinates.as_flattened(), &blocks)
}

fn functions(ranks: &Ranks) -> Result<Vec<(String, Vec<Space>, Function)>> {
    let mut all = Vec::new();
    let mut add = |name: &str, spaces: &[Space], function: Function| all.push((name.into(), spaces.to_vec(), function));
    for name in ["lines", "triangles_quadrilaterals", "prisms_hexahedra", "tetrahedra_pyramids_hexahedra"] {
        let mesh = scattered(&read(name)?, ranks)?;
        add(name, &Space::joined([Space::new(&mesh, 3, 1)?, Space::discontinuous(&mesh, 1, 1)?])?, smooth);
    }
    for name in ["triangles_quadrilaterals", "tetrahedra", "prisms_hexahedra"] {
        let mesh = scattered(&read(name)?, ranks)?;
        let spaces = [Space::nedelec(&mesh, 2)?, Space::raviart_thomas(&mesh, 2)?, Space::density(&mesh, 1)?];
        add(&format!("vectors on {name}"), &Space::joined(spaces)?, smooth);
    }
    // A part that is refined numbers its vertices, and so turns its faces, in its own way.
    for shape in [Line, Quad, Hex, Triangle, Tet, Prism, Pyramid] {
        let mesh = scattered(&Mesh::unit_box(shape, &[2, 1, 1][..shape.dim()])?, ranks)?.refined()?;
        let space = if shape == Tet { Space::nedelec(&mesh, 2)? } else { Space::new(&mesh, 1, 1)? };
        add(&format!("refined {shape}"), &[space], smooth);
    }
    let mixed = scattered(&read("tetrahedra_pyramids_hexahedra")?, ranks)?.refined()?;
    add("refined file", &[Space::new(&mixed, 1, 1)?], smooth);
    let roof = scattered(&Mesh::read_gmsh(data_path("meshes/forms/roof_v41.msh"))?, ranks)?;
    add("surface", &[Space::new(&roof, 2, 1)?], smooth);
    let bent = |[x, y, z]: [f64; 3]| [x + 0.1 * y * y, y + 0.2 * x * z, z + 0.1 * x * x];
    let curved = Mesh::unit_box_on(ranks, Tet, &[2, 1, 1])?.mapped(2, bent)?.refined()?;
    add("curved", &[Space::raviart_thomas(&curved, 1)?], smooth);
    add("distorted", &[Space::new(&Mesh::distorted_box_on(ranks, Hex, 1, 60)?, 1, 3)?], smooth);
    add("complex", &[Space::nedelec(&scattered(&house()?, ranks)?, 3)?.complex()?], smooth);
    let torus = Mesh::unit_box_on(ranks, Tet, &[2, 1, 1])?.periodic()?;
    add("torus", &Space::joined([Space::new(&torus, 2, 1)?, Space::nedelec(&torus, 2)?])?, periodic);
    let quadrant =
        scattered(&Mesh::unit_box(Hex, &[2, 2, 1])?, ranks)?.periodic_between("y0", "x0", |[x, y, z]| [-y, x, z])?;
    add(
        "quadrant",
        &Space::joined([Space::new(&quadrant, 2, 4)?.with_vector(0..3)?, Space::nedelec(&quadrant, 1)?])?,
        swirl,
    );
    Ok(all)
}

fn vector(spaces: &[Space], function: Function, device: &Device) -> Result<Vector> {
    let mut sum = Vector::zeros(device, spaces[0].num_dofs())?;
    for space in spaces {
        sum.axpy(1.0, &Vector::from_slice(device, &interpolate(space, function)?)?)?;
    }
    Ok(sum)
}

/// Each with its values.
fn regions(ranks: &Ranks, device: &Device) -> Result<Vec<(&'static str, Mesh, Region, Vector)>> {
    let [rod, house, solid] =
        [read("lines")?, house()?, read("prisms_hexahedra")?].map(|mesh| scattered(&mesh, ranks).unwrap());
    let regions = [
        ("ends", &rod, rod.boundary()),
        ("group", &house, house.cell_group("part")?),
        ("cells", &solid, solid.cells()),
        ("boundary", &solid, solid.boundary()),
        ("interior facets", &solid, solid.interior_facets()),
    ];
    let with_values = |(name, mesh, region): (_, &Mesh, Region)| {
        let space = Space::new(mesh, 1, 1)?.with_quadrature(Quadrature::Order(2))?;
        let values = space.at_points(&region, device, |x| [smooth(x, 0), smooth(x, 1)])?;
        Ok((name, mesh.clone(), region, values))
    };
    let mut all = regions.into_iter().map(with_values).collect::<Result<Vec<_>>>()?;
    let mixed = scattered(&read("tetrahedra_pyramids_hexahedra")?, ranks)?;
    let values = Space::new(&mixed, 1, 1)?.at_points(&mixed.cells(), device, |x| [smooth(x, 0)])?;
    all.push(("default rule", mixed.clone(), mixed.cells(), values));
    Ok(all)
}

pub fn write(path: &Path, ranks: &Ranks) -> Result<()> {
    let (device, house) = (Device::cpu_with_threads(1)?, scattered(&house()?, ranks)?);
    let mut checkpoint = Checkpoint::new(0.1 + 0.2, u64::MAX - 1).number(ODD_NAME, 1e-3).numbers("time", &READINGS);
    for (name, spaces, function) in functions(ranks)? {
        // As an operator leaves it.
        let mut vector = vector(&spaces, function, &device)?;
        spaces[0].halo().clear_ghosts(&mut vector)?;
        checkpoint = checkpoint.vector(&name, &spaces.iter().collect::<Vec<_>>(), &vector);
    }
    for (name, mesh, region, values) in regions(ranks, &device)? {
        checkpoint = checkpoint.values_at_points(name, &mesh, &region, &values);
    }
    for (name, region) in [("state", house.cells()), ("state on facets", house.boundary())] {
        checkpoint = checkpoint.state(name, &house, &region, &recorded(&house, &region, &device, 3)?);
    }
    let constants = Space::discontinuous(&house, 0, 1)?;
    let tenths = Vector::from_slice(&device.with_precision(Precision::F32), &vec![0.1; constants.num_dofs()])?;
    checkpoint.vector("singles", &[&constants], &tenths).write(path, ranks)
}

pub fn check(path: &Path, ranks: &Ranks) -> Result<()> {
    let (restart, device) = (Restart::open(path, ranks)?, Device::cpu_with_threads(1)?);
    assert_eq!((restart.time(), restart.steps(), restart.number(ODD_NAME)?), (0.1 + 0.2, u64::MAX - 1, 1e-3));
    assert!(restart.numbers("time")?.iter().map(|x| x.to_bits()).eq(READINGS.map(f64::to_bits)));
    for (name, spaces, function) in functions(ranks)? {
        let found = restart.vector(&name, &spaces.iter().collect::<Vec<_>>(), &device)?;
        assert_close(&name, &found, &vector(&spaces, function, &device)?);
    }
    for (name, mesh, region, values) in regions(ranks, &device)? {
        let mut like = values.clone();
        like.fill(0.0)?;
        assert_close(name, &restart.values_at_points(name, &mesh, &region, &like)?, &values);
    }
    let house = scattered(&house()?, ranks)?;
    let space = Space::new(&house, 1, 1)?;
    for (name, region) in [("state", house.cells()), ("state on facets", house.boundary())] {
        let state = recorded(&house, &region, &device, 0)?;
        restart.restore_state(name, &house, &region, &state)?;
        assert_close(name, &state.vector()?, &space.at_points(&region, &device, |[x, y, _]| [3.0 * x, 3.0 * y, 3.0])?);
    }
    for device in [device.with_precision(Precision::F32), device] {
        let tenths = restart.vector("singles", &[&Space::discontinuous(&house, 0, 1)?], &device)?;
        assert_eq!(tenths.to_vec()?, vec![f64::from(0.1_f32); house.num_cells()]);
    }
    Ok(())
}

#[test]
fn the_file_of_version_1_has_its_functions_on_any_ranks() {
    for size in [1, 4] {
        on_ranks(size, |ranks| check(&data_path(KEPT), &ranks).unwrap());
    }
}

#[test]
fn what_some_ranks_write_others_read() {
    let (_folder, path) = temporary("all.npz");
    for (writers, readers) in [(1, 3), (3, 2)] {
        on_ranks(writers, |ranks| write(&path, &ranks).unwrap());
        on_ranks(readers, |ranks| check(&path, &ranks).unwrap());
    }
}
