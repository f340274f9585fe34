//! Eigenvalues, functions of matrices, and the energies that are written with them.

use ceed_dsl::prelude::*;
use ceed_dsl::{Fault, gradient};
use ceed_dsl_language_tests::{map_rows, slopes_of_rows};

use crate::{assert_close, assert_fault, check, difference, pointwise, scattered};

#[qfunction]
fn matrix(u: [f64; 9]) -> SMatrix<3, 3> {
    SMatrix::from_fn(|r, c| u[3 * r + c])
}

#[qfunction]
fn flat(m: SMatrix<3, 3>) -> [f64; 9] {
    std::array::from_fn(|k| m[k / 3][k % 3])
}

/// A symmetric matrix with these eigenvalues, along no axis.
fn turned(values: [f64; 3]) -> SMatrix<3, 3> {
    let axis = SVector::from([2.0, -3.0, 6.0]) / 7.0;
    let mirror = SMatrix::identity() - 2.0 * axis.outer(axis);
    mirror * SMatrix::from_diagonal(values) * mirror
}

/// Deformation gradients with three, two and no equal stretches, and with gaps of every size.
fn deformations() -> Vec<[f64; 9]> {
    let mut all = vec![SMatrix::identity(), SMatrix::from_diagonal([1.3, 0.9, 0.9]), turned([1.1; 3])];
    for gap in [0.0, 1e-14, 1e-11, 3e-9, 2e-8, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2] {
        all.extend([turned([1.2, 1.2 + gap, 0.8]), turned([1.0 - gap, 1.0, 1.0 + 2.0 * gap])]);
    }
    all.extend(scattered::<9>(5).into_iter().map(|u| SMatrix::identity() + 0.25 * matrix(u)));
    all.into_iter().map(flat).collect()
}

#[qfunction]
fn ogden(f: SMatrix<3, 3>) -> f64 {
    let (squares, log_j) = ((f.transpose() * f).sym().eigenvalues(), f.det().ln());
    let mut energy = log_j * log_j;
    for (mu, alpha) in [(0.63, 1.3), (0.012, 5.0), (-0.1, -2.0)] {
        energy += mu / alpha * (0..3).map(|i| squares[i].powf(0.5 * alpha)).sum::<f64>() - mu * log_j;
    }
    energy
}

#[qfunction]
fn hencky(f: SMatrix<3, 3>) -> f64 {
    let strain = 0.5 * (f.transpose() * f).sym().log();
    strain.norm_squared() + 0.75 * strain.trace().powi(2)
}

#[track_caller]
fn check_stress(energy: fn(SMatrix<3, 3>) -> f64, stress: fn([f64; 9]) -> [f64; 9]) {
    for u in deformations() {
        let slope = |k| difference(|u| [energy(matrix(u))], u, std::array::from_fn(|i| f64::from(i == k)))[0];
        assert_close(stress(u), std::array::from_fn(slope), 1e-10, u);
    }
}

#[test]
fn an_ogden_energy_gives_its_stress_and_jacobian() {
    #[qfunction]
    fn stress(u: [f64; 9]) -> [f64; 9] {
        flat(gradient(ogden, matrix(u)))
    }
    pointwise!(Pointwise = stress, 9, 9);

    check_stress(ogden, stress);
    // Stretches that differ by about 1e-8 have the largest error, and are known to have it.
    check(&deformations(), stress, 1e-7, |from, to| Pointwise { from, to });
    check(&deformations()[..5], stress, 1e-10, |from, to| Pointwise { from, to });
}

#[test]
fn a_hencky_energy_gives_its_stress_and_jacobian() {
    #[qfunction]
    fn stress(u: [f64; 9]) -> [f64; 9] {
        flat(gradient(hencky, matrix(u)))
    }
    pointwise!(Pointwise = stress, 9, 9);

    check_stress(hencky, stress);
    check(&deformations(), stress, 2e-9, |from, to| Pointwise { from, to });
}

#[test]
fn a_stress_in_principal_axes_has_its_jacobian() {
    #[qfunction]
    fn stress(u: [f64; 9]) -> [f64; 9] {
        let (values, vectors) = matrix(u).sym().eigen();
        let principal = SVector::<3>::from_fn(|i| values[i].powf(2.5) * (values[0] + values[1] + values[2]));
        let separately = matrix(u).sym().eigenvectors();
        flat(vectors * SMatrix::from_diagonal(principal) * separately.transpose())
    }
    pointwise!(Pointwise = stress, 9, 9);

    check(&deformations(), stress, 1e-6, |from, to| Pointwise { from, to });
    check(&deformations()[..5], stress, 1e-9, |from, to| Pointwise { from, to });
}

#[test]
fn functions_of_a_matrix_have_two_derivatives() {
    /// In 2D, with an exponent that varies, and under a contraction that does not commute with the matrix.
    #[qfunction]
    fn energy(a: SymMatrix<2>, exponent: f64) -> f64 {
        let small = a - SymMatrix::identity();
        let sum =
            a.sqrt() + small.exp() + a.map_eigenvalues(|x| x.powf(exponent)) + small.map_eigenvalues(|x| x.exp() - 1.0);
        sum.ddot(SMatrix::from([[1.0, 2.0], [2.0, -0.5]]).sym())
    }

    #[qfunction]
    fn slopes([a, b, c, exponent]: [f64; 4]) -> [f64; 3] {
        let slope = gradient(|a| energy(a, exponent), SMatrix::from([[a, c], [c, b]]).sym());
        [slope[0][0], slope[1][1], 2.0 * slope[0][1]]
    }
    pointwise!(Pointwise = slopes, 4, 3);

    let gaps = [0.0, 1e-16, 1e-13, 1e-10, 1e-7, 1e-5, 1e-4, 1e-3, 1e-2, 0.3];
    // A square has exact quadratures, but its derivative by the exponent has not.
    let at: Vec<_> =
        gaps.iter().flat_map(|gap| [1.3, 2.0].map(|exponent| [1.0 + gap, 1.0, 0.5 * gap, exponent])).collect();
    for &u in &at {
        let energy = |[a, b, c, exponent]: [f64; 4]| [energy(SMatrix::from([[a, c], [c, b]]).sym(), exponent)];
        let slope = |k| difference(energy, u, std::array::from_fn(|i| f64::from(i == k)))[0];
        assert_close(slopes(u), std::array::from_fn(slope), 1e-10, u);
    }
    check(&at, slopes, 1e-8, |from, to| Pointwise { from, to });
}

#[test]
fn decompositions_hold_at_any_scale() {
    /// What should be zero, relative to the matrix, and then the eigenvalues over the scale.
    #[qfunction]
    fn defects(u: [f64; 10]) -> [f64; 8] {
        let unit = matrix(std::array::from_fn(|k| u[k])).sym();
        let (values, vectors) = (u[9] * unit).eigen();
        let (values, root) = (values / u[9], (u[9] * (unit * unit).sym()).sqrt() / u[9].sqrt());
        [
            (unit * vectors - vectors * SMatrix::from_diagonal(values)).norm(),
            (vectors.transpose() * vectors - SMatrix::identity()).norm(),
            vectors.det() - 1.0,
            (root * root - unit * unit).norm(),
            (unit.exp().log() - unit).norm(),
            values[0],
            values[1],
            values[2],
        ]
    }
    pointwise!(Pointwise = defects, 10, 8);

    let spectra = [[0.0; 3], [0.0, 0.0, 1.0], [-1.0, 0.0, 1.0], [0.5, 0.5 + 1e-15, 0.5 + 1e-9], [-1.0, 1e-12, 1e-6]];
    let cases: Vec<_> = spectra.iter().flat_map(|&values| [1e-250, 1.0, 1e250].map(|scale| (values, scale))).collect();
    let row =
        |&(values, scale): &([f64; 3], f64)| std::array::from_fn(|k| *flat(turned(values)).get(k).unwrap_or(&scale));
    let at: Vec<[f64; 10]> = cases.iter().map(row).collect();
    for device in ceed_dsl_tests::devices() {
        let found: Vec<[f64; 8]> = map_rows(&device, &at, |from, to| Pointwise { from, to }).unwrap();
        for (found, ([a, b, c], scale)) in found.into_iter().zip(&cases) {
            assert_close(found, [0.0, 0.0, 0.0, 0.0, 0.0, *a, *b, *c], 4e-15, (device.to_string(), scale));
        }
    }
    let larger = SMatrix::<6, 6>::from_fn(|r, c| [2.0, -1.0, 0.0][r.abs_diff(c).min(2)]).sym().eigenvalues();
    let known = std::array::from_fn(|k| 2.0 - 2.0 * ((k + 1) as f64 * std::f64::consts::PI / 7.0).cos());
    assert_close::<6>(larger.into(), known, 2e-15, "a second difference");
}

#[test]
fn a_split_at_zero_has_its_slope_at_any_scale() {
    #[qfunction]
    fn shear_slope(scale: f64) -> f64 {
        let tension = |a: SymMatrix<2>| a.map_eigenvalues(|x| x.max(0.0))[0][1];
        2.0 * gradient(tension, SymMatrix::from_diagonal([-scale, 3.0 * scale]))[0][1]
    }

    assert_close([1e-30, 1.0, 1e30].map(shear_slope), [0.75; 3], 1e-15, "the secant");
}

#[test]
fn eigenvectors_have_second_derivatives_only_where_eigenvalues_differ() {
    #[qfunction]
    fn slope([x, y]: [f64; 2]) -> [f64; 1] {
        let direction = |x: f64| {
            let vector = SMatrix::from([[x, y, x * y], [y, 0.0, x], [x * y, x, -y]]).sym().eigenvectors().column(2);
            vector[0] * vector[1]
        };
        [gradient(direction, x)]
    }
    pointwise!(Pointwise = slope, 2, 1);

    check(&[[0.7, 0.4], [-0.3, 0.9]], slope, 1e-9, |from, to| Pointwise { from, to });
    for device in ceed_dsl_tests::devices() {
        let (zero, bind) = ([[0.0; 2]], |from, to| Pointwise { from, to });
        assert_fault(map_rows::<_, 2, 1>(&device, &zero, bind), Fault::Eigenvalues);
        assert_fault(slopes_of_rows::<_, 2, 1>(&device, &zero, &[[1.0; 2]], bind), Fault::Eigenvalues);
    }
}

#[test]
fn a_third_derivative_is_refused() {
    #[qfunction]
    fn second([x]: [f64; 1]) -> [f64; 1] {
        [gradient(|x: f64| gradient(|x| SymMatrix::<2>::from_diagonal([x, 2.0 * x]).exp().trace(), x), x)]
    }
    pointwise!(Pointwise = second, 1, 1);

    assert_close(second([0.0]), [5.0], 1e-15, "the second derivative");
    for device in ceed_dsl_tests::devices() {
        let slopes = slopes_of_rows::<_, 1, 1>(&device, &[[0.5]], &[[1.0]], |from, to| Pointwise { from, to });
        assert_fault(slopes, Fault::Eigenvalues);
    }
}
