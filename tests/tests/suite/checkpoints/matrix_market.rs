//! Matrices and vectors in Matrix Market's format.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use ceed_dsl::prelude::*;
use ceed_dsl::{MatrixMarket, Ranks, Result, SparseMatrix};
use ceed_dsl_tests::{devices, on_ranks};

use super::{assert_refused, scattered, temporary, wave};

#[operator(input(u, space = from), output(v, space = to))]
fn weighted(#[interp(u)] u: SVector<3>, #[position] x: SVector<3>, #[interp(v)] v: &mut SVector<3>) {
    *v = (1.0 + x[0]) * u;
}

#[operator(input(u, space = s), output(v, space = s))]
fn jumps(#[interp(u)] u: f64, #[interp(u, outer)] outer: f64, #[normal] n: SVector<2>, #[interp(v)] v: &mut f64) {
    *v = u - (0.5 + 0.25 * n[0]) * outer;
}

#[derive(Debug)]
struct Matrix {
    shape: [usize; 2],
    entries: BTreeMap<[usize; 2], f64>,
}

fn read(path: &Path) -> Matrix {
    let text = fs::read_to_string(path).unwrap();
    let lines: Vec<Vec<_>> = text.lines().map(|line| line.split_whitespace().collect()).collect();
    let count = |word: &str| word.parse::<usize>().unwrap();
    let (shape, rest) = ([count(lines[1][0]), count(lines[1][1])], &lines[2..]);
    let entries: BTreeMap<_, _> = match lines[0][..] {
        ["%%MatrixMarket", "matrix", "coordinate", "real", "general"] => {
            assert_eq!(rest.len(), count(lines[1][2]));
            rest.iter().map(|line| ([count(line[0]) - 1, count(line[1]) - 1], line[2].parse().unwrap())).collect()
        }
        ["%%MatrixMarket", "matrix", "array", "real", "general"] => {
            assert_eq!(shape, [rest.len(), 1]);
            (0..).zip(rest).map(|(row, line)| ([row, 0], line[0].parse().unwrap())).collect()
        }
        _ => panic!("the banner is {:?}", lines[0]),
    };
    assert!(entries.len() == rest.len() && entries.keys().all(|&[row, col]| row < shape[0] && col < shape[1]));
    Matrix { shape, entries }
}

#[track_caller]
fn assert_alike(a: &Matrix, b: &Matrix) {
    assert_eq!(a.shape, b.shape);
    for place in a.entries.keys().chain(b.entries.keys()) {
        let [a, b] = [a, b].map(|matrix| matrix.entries.get(place).unwrap_or(&0.0));
        assert!((a - b).abs() < 1e-12, "{a} and {b} at {place:?}");
    }
}

/// The files of `A`, `x` and `b = A x` must be a system, and the same one on one rank and on three.
fn check_system(system: impl Fn(&Ranks) -> Result<(MatrixMarket, SparseMatrix, Vector)> + Sync) -> [Matrix; 3] {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["A.mtx", "x.mtx", "b.mtx"].map(|name| folder.path().join(name));
    let write = |ranks: Ranks| {
        let (files, matrix, x) = system(&ranks)?;
        files.write_matrix(&paths[0], &matrix)?;
        files.write_solution(&paths[1], &x)?;
        let mut b = Vector::zeros(matrix.device(), matrix.output_len())?;
        matrix.apply(&x, &mut b)?;
        files.write_right_hand_side(&paths[2], &b)
    };
    let [whole, spread] = [1, 3].map(|size| {
        on_ranks(size, write).into_iter().for_each(Result::unwrap);
        paths.each_ref().map(|path| read(path))
    });
    whole.iter().zip(&spread).for_each(|(whole, spread)| assert_alike(whole, spread));
    let ([a, x, b], mut entries) = (&spread, BTreeMap::new());
    for (&[row, col], value) in &a.entries {
        *entries.entry([row, 0]).or_default() += value * x.entries[&[col, 0]];
    }
    assert_alike(&Matrix { shape: [a.shape[0], 1], entries }, b);
    spread
}

fn weighted_system(from: &Space, to: &Space) -> Result<(MatrixMarket, SparseMatrix, Vector)> {
    let device = Device::cpu_with_threads(1)?;
    let x = Vector::from_slice(&device, &from.interpolate(|[x, y, _]| [-y, x, 1.0])?)?;
    let matrix = Weighted { from: from.clone(), to: to.clone() }.on(&from.mesh().cells(), &device)?.assemble()?;
    Ok((MatrixMarket::between(&[to], &[from])?, matrix, x))
}

#[test]
fn unknowns_that_turn_give_one_system_on_any_ranks() {
    let cube = |ranks: &Ranks| scattered(&Mesh::unit_box(Topology::Tet, &[1, 1, 1])?, ranks);
    let edges = |ranks: &Ranks| Space::nedelec(&cube(ranks)?.refined()?, 2);
    let turning = |ranks: &Ranks| {
        Space::new(&cube(ranks)?.periodic_between("y0", "x0", |[x, y, z]| [-y, x, z])?, 2, 3)?.with_vector(0..3)
    };
    for space in [&edges as &(dyn Fn(&Ranks) -> Result<Space> + Sync), &turning] {
        let [_, x, b] = check_system(|ranks| {
            let space = space(ranks)?.with_quadrature(Quadrature::Order(5))?;
            weighted_system(&space, &space)
        });
        // The integral of (1 + x) (x² + y² + 1).
        let energy: f64 = x.entries.values().zip(b.entries.values()).map(|(x, b)| x * b).sum();
        assert!((energy - 31.0 / 12.0).abs() < 1e-12, "{energy}");
    }
    let [a, ..] = check_system(|ranks| {
        let mesh = cube(ranks)?;
        weighted_system(&Space::new(&mesh, 1, 3)?, &Space::raviart_thomas(&mesh, 1)?)
    });
    assert_eq!(a.shape, [18, 24]);
}

#[test]
fn facets_between_ranks_are_in_the_matrix() {
    for device in devices() {
        let [a, ..] = check_system(|ranks| {
            let mesh = scattered(&Mesh::unit_box(Topology::Quad, &[3, 2])?, ranks)?;
            let s = Space::discontinuous(&mesh, 0, 1)?;
            let matrix = Jumps { s: s.clone() }.on(&mesh.interior_facets(), &device)?.assemble()?;
            Ok((MatrixMarket::on(&[&s])?, matrix, wave(&s, &device)?))
        });
        for (place, value) in [([0, 0], 5.0 / 6.0), ([0, 1], -0.375), ([1, 0], -0.125), ([4, 1], -1.0 / 6.0)] {
            assert!((a.entries[&place] - value).abs() < 1e-14, "{place:?} in {a:?}");
        }
    }
}

#[test]
fn a_serial_file_has_the_vectors_own_order_and_every_bit() -> Result<()> {
    let ((_folder, path), mesh) = (temporary("A.mtx"), Mesh::distorted_box(Topology::Hex, 1, 900)?);
    let space = Space::new(&mesh, 1, 3)?;
    let (files, matrix, x) = weighted_system(&space, &space)?;
    MatrixMarket::serial().write_matrix(&path, &matrix)?;
    let a = read(&path);
    // That takes several messages.
    assert!(a.entries.len() == matrix.num_entries() && a.entries.len() > 1 << 17);
    let diagonal = matrix.diagonal()?.to_vec()?;
    assert!((0..).zip(diagonal).all(|(k, value)| a.entries[&[k, k]] == value));

    let reals = [0.1 + 0.2, -5e-324, f64::MAX, -0.0, f64::INFINITY];
    let vector = Vector::from_slice(&Device::cpu(), &reals)?;
    MatrixMarket::serial().write_solution(&path, &vector)?;
    assert!(read(&path).entries.values().map(|x| x.to_bits()).eq(reals.map(f64::to_bits)));

    assert_refused(files.write_solution(&path, &vector), "the vector has 5");
    let scalars = MatrixMarket::on(&[&Space::new(&mesh, 1, 1)?])?;
    assert_refused(scalars.write_matrix(&path, &matrix), &format!("the matrix's output has {}", x.len()));
    assert_refused(MatrixMarket::on(&[]), "needs a space");
    on_ranks(2, |ranks| {
        let space = Space::new(&Mesh::unit_box_on(&ranks, Topology::Hex, &[2, 1, 1]).unwrap(), 1, 3).unwrap();
        let (_, matrix, _) = weighted_system(&space, &space).unwrap();
        assert_refused(MatrixMarket::serial().write_matrix(&path, &matrix), "spread over 2 ranks");
    });
    Ok(())
}
