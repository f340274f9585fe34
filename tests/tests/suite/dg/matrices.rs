//! The interior penalty matrix, and what is derived from it.

use ceed_dsl::prelude::*;
use ceed_dsl_tests::devices;

use super::laplacian;
use crate::de_rham::{curved, random};

fn laplacian_on(space: &Space, device: &Device) -> Composite {
    match space.mesh().dim() {
        1 => laplacian::<1>(space, device),
        2 => laplacian::<2>(space, device),
        _ => laplacian::<3>(space, device),
    }
}

fn dense(operator: &Composite) -> Vec<Vec<f64>> {
    let (pattern, len) = (operator.matrix_pattern().unwrap(), operator.input_len());
    let mut rows = vec![vec![0.0; len]; len];
    let values = operator.matrix_values().unwrap().to_vec().unwrap();
    pattern.rows().iter().zip(pattern.cols()).zip(values).for_each(|((&row, &col), value)| rows[row][col] += value);
    rows
}

fn assert_is_symmetric_with_its_diagonal(space: &Space, device: &Device) {
    let operator = laplacian_on(space, device);
    let (rows, diagonal) = (dense(&operator), operator.diagonal().unwrap().to_vec().unwrap());
    let u = random(space, device);
    let (applied, u) = (operator.applied_to(&u).unwrap().to_vec().unwrap(), u.to_vec().unwrap());
    let rounding = 1e-12 * diagonal.iter().copied().fold(0.0, f64::max);
    for (i, row) in rows.iter().enumerate() {
        let what = format!("row {i} of {space:?} on {:?}", space.mesh());
        assert!(row.iter().zip(&rows).all(|(entry, other)| (entry - other[i]).abs() < rounding), "{what}");
        assert!((row[i] - diagonal[i]).abs() < rounding, "{what}");
        assert!((row.iter().zip(&u).map(|(a, b)| a * b).sum::<f64>() - applied[i]).abs() < rounding, "{what}");
    }
}

#[test]
fn the_matrix_is_symmetric_on_curved_cells_of_every_shape() {
    let names = [
        "lines",
        "triangles_quadrilaterals",
        "periodic_tetrahedra",
        "prisms_hexahedra",
        "tetrahedra_pyramids_hexahedra",
    ];
    for mesh in names.map(curved) {
        assert_is_symmetric_with_its_diagonal(&Space::discontinuous(&mesh, 1, 1).unwrap(), &devices()[0]);
    }
    let mesh = curved("quadrilaterals");
    assert_is_symmetric_with_its_diagonal(&Space::discontinuous(&mesh, 2, 1).unwrap(), &devices().pop().unwrap());
}

#[test]
fn the_diagonal_counts_a_neighbour_that_shares_unknowns() {
    let own_neighbour = Mesh::unit_box(Topology::Quad, &[1, 2]).unwrap().periodic_along(&[0]).unwrap();
    for space in [Space::discontinuous(&own_neighbour, 2, 1), Space::new(&curved("triangles"), 2, 1)] {
        assert_is_symmetric_with_its_diagonal(&space.unwrap(), &devices()[0]);
    }
}

#[test]
fn a_coarse_level_is_the_operator_on_the_coarse_functions() {
    let device = &devices()[0];
    for (name, degree) in [("triangles_quadrilaterals", 4), ("periodic_quadrilaterals", 3), ("prisms_hexahedra", 2)] {
        let fine = laplacian_on(&Space::discontinuous(&curved(name), degree, 1).unwrap(), device);
        let (coarse, transfer) = fine.coarsen().unwrap().unwrap();
        let u =
            Vector::from_slice(device, &(0..coarse.input_len()).map(|n| (n as f64).sin()).collect::<Vec<_>>()).unwrap();
        let (direct, mut gap) = (coarse.applied_to(&u).unwrap(), u.clone());
        transfer.restrict(&fine.applied_to(&transfer.applied_to(&u).unwrap()).unwrap(), &mut gap).unwrap();
        gap.axpy(-1.0, &direct).unwrap();
        assert!(gap.norm().unwrap() < 1e-12 * direct.norm().unwrap(), "{name}");
    }
}
