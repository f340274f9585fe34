//! `Lobpcg`, against eigenvalues that are known in closed form.

use std::f64::consts::PI;

use ceed_dsl::Topology::Quad;
use ceed_dsl::prelude::*;
use ceed_dsl::{Eigenpairs, Lobpcg, NullSpace, Tie};
use ceed_dsl_tests::{devices, on_ranks};

#[operator(input(u, space = s), output(v, space = s))]
fn helmholtz(
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<2>,
    #[param] factors: (f64, f64),
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<2>,
) {
    (*dv, *v) = (factors.0 * du, factors.1 * u);
}

/// Lamé's constants are 2 and 1.
#[operator(input(u, space = s), output(v, space = s))]
fn elasticity(
    #[interp(u)] u: SVector<2>,
    #[grad(u)] du: SMatrix<2, 2>,
    #[param] factors: (f64, f64),
    #[interp(v)] v: &mut SVector<2>,
    #[grad(v)] dv: &mut SMatrix<2, 2>,
) {
    (*dv, *v) = (factors.0 * (du + du.transpose() + 2.0 * du.trace() * SMatrix::identity()), factors.1 * u);
}

/// The stiffness, the mass and their sum.
fn operators(space: &Space) -> [Composite; 3] {
    let (device, cells) = (Device::cpu_with_threads(1).unwrap(), space.mesh().cells());
    [(1.0, 0.0), (0.0, 1.0), (1.0, 1.0)].map(|factors| match space.num_comp() {
        1 => Helmholtz { s: space.clone(), factors }.on(&cells, &device).unwrap().into(),
        _ => Elasticity { s: space.clone(), factors }.on(&cells, &device).unwrap().into(),
    })
}

fn diagonal(device: &Device, entries: impl IntoIterator<Item = f64>) -> Jacobi {
    Jacobi::new(Vector::from_slice(device, &entries.into_iter().map(f64::recip).collect::<Vec<_>>()).unwrap()).unwrap()
}

#[track_caller]
fn assert_values(modes: &Eigenpairs, expected: &[f64], tolerance: f64) {
    let scale = |exact: f64| if exact == 0.0 { 1.0 } else { exact.abs() };
    let are_near =
        modes.values.iter().zip(expected).all(|(value, &exact)| (value - exact).abs() <= tolerance * scale(exact));
    assert!(are_near && modes.values.len() == expected.len(), "{:?} for {expected:?}", modes.values);
}

/// The true residuals and the orthonormality, computed apart from the solver.
fn assert_pairs(modes: &Eigenpairs, [stiffness, mass]: [&Composite; 2], conditions: &Dirichlet) {
    let ranks = stiffness.halo().map(|halo| halo.ranks().clone()).unwrap_or_default();
    let dot = |a: &Vector, b: &Vector| ranks.sum([a.dot(b).unwrap()]).unwrap()[0];
    for (n, (x, value)) in modes.vectors.iter().zip(&modes.values).enumerate() {
        let (mut residual, mut weighted) = (x.clone(), x.clone());
        conditions.constrain(stiffness).apply(x, &mut residual).unwrap();
        conditions.constrain(mass).apply(x, &mut weighted).unwrap();
        residual.axpy(-value, &weighted).unwrap();
        assert!(dot(&residual, &residual).sqrt() <= 1.01e-10 * value * dot(&weighted, &weighted).sqrt(), "mode {n}");
        for (m, other) in modes.vectors.iter().enumerate() {
            assert!((dot(other, &weighted) - f64::from(m == n)).abs() < 1e-12, "modes {m} and {n}");
        }
    }
}

#[test]
fn a_membrane_has_its_repeated_eigenvalues_on_any_ranks() {
    const CELLS: usize = 12;
    // Those of bilinear elements are sums of those of linear ones on a line.
    let on_line = |k: usize| {
        let cosine = (k as f64 * PI / CELLS as f64).cos();
        6.0 * (CELLS * CELLS) as f64 * (1.0 - cosine) / (2.0 + cosine)
    };
    // The count cuts a pair.
    let expected = [(1, 1), (1, 2), (2, 1), (2, 2), (1, 3)].map(|(k, l)| on_line(k) + on_line(l));
    let solve = |mesh: &Mesh| {
        let space = Space::new(mesh, 1, 1).unwrap();
        let [stiffness, mass, _] = operators(&space);
        let rim = Dirichlet::on(&space).fix(mesh.boundary(), |_| [3.0]).build(stiffness.device()).unwrap();
        let multigrid = Multigrid::new(&stiffness, &rim).unwrap();
        let modes = Lobpcg::new(&stiffness, &mass).dirichlet(&rim).preconditioner(&multigrid).solve(5).unwrap();
        assert_values(&modes, &expected, 1e-12);
        assert_pairs(&modes, [&stiffness, &mass], &rim);
        assert!(modes.iterations <= 30, "{}", modes.iterations);
    };
    let mesh = Mesh::unit_box(Quad, &[CELLS; 2]).unwrap();
    solve(&mesh);
    // The last rank has no cells.
    let owners: Vec<_> = (0..mesh.num_cells()).map(|cell| cell / 7 % 2).collect();
    on_ranks(3, |ranks| solve(&mesh.part(&ranks, &owners).unwrap()));
}

#[test]
fn a_solid_between_slip_walls_has_its_shear_and_pressure_waves() {
    let (sin, cos) = 0.4_f64.sin_cos();
    let turned = |[x, y, _]: [f64; 3]| [cos * x - sin * y, sin * x + cos * y, 0.0];
    let mesh = Mesh::distorted_box(Quad, 6, 400).unwrap().mapped(1, turned).unwrap();
    let space = Space::new(&mesh, 6, 2).unwrap();
    let [stiffness, mass, _] = operators(&space);
    let walls = Dirichlet::on(&space).slip(mesh.boundary()).build(stiffness.device()).unwrap();
    let multigrid = Multigrid::new(&stiffness, &walls).unwrap();
    let modes = Lobpcg::new(&stiffness, &mass).dirichlet(&walls).preconditioner(&multigrid).solve(5).unwrap();
    // Shear waves have μ (k² + l²) π² with k, l ≥ 1, and pressure waves (λ + 2 μ) (k² + l²) π².
    assert_values(&modes, &[2.0, 4.0, 4.0, 5.0, 5.0].map(|factor| factor * PI * PI), 1e-7);
    assert_pairs(&modes, [&stiffness, &mass], &walls);
}

#[test]
fn a_null_space_is_found_or_left_out() {
    let space = Space::new(&Mesh::distorted_box(Quad, 6, 400).unwrap(), 6, 2).unwrap();
    let [stiffness, mass, sum] = operators(&space);
    let multigrid = Multigrid::new(&sum, None).unwrap();
    let solver = Lobpcg::new(&stiffness, &mass).preconditioner(&multigrid);
    assert_values(&solver.solve(2).unwrap(), &[0.0; 2], 1e-10);
    let all = solver.solve(7).unwrap();
    assert!(all.values[2].abs() < 1e-10 && all.values[3] > 10.0, "{:?}", all.values);
    // Lamé's mode of a free square is a pure shear wave.
    assert!(all.values.iter().any(|value| (value / (2.0 * PI * PI) - 1.0).abs() < 1e-7), "{:?}", all.values);

    // They are neither orthogonal nor independent.
    let motions = [[1.0, 0.0, 0.0], [1.0, 1e-3, 0.0], [5.0, 0.0, 1.0], [0.0, 1.0, 1.0]].map(|[a, b, turn]| {
        Vector::from_slice(mass.device(), &space.interpolate(|[x, y, _]| [a - turn * y, b + turn * x]).unwrap())
            .unwrap()
    });
    let rigid = NullSpace::rigid_body_modes(&space, mass.device()).unwrap();
    assert_values(&solver.clone().null_space(&rigid).solve(4).unwrap(), &all.values[3..], 1e-11);
    let refusal = Lobpcg::new(&sum, &mass).null_space(&rigid).solve(1).unwrap_err().to_string();
    assert!(refusal.contains("does not take vector 0 to zero"), "{refusal}");
    assert_values(&solver.without(&motions).solve(4).unwrap(), &all.values[3..], 1e-11);
}

#[test]
fn small_clustered_and_badly_scaled_problems_are_solved() {
    let device = Device::cpu();
    // The basis comes to span everything, so the new directions are dependent.
    for len in 1..12 {
        let values = || (0..len).map(|n| f64::from(n / 2) - 1.5);
        let (stiffness, mass) = (diagonal(&device, values().rev()), diagonal(&device, values().map(|_| 1.0)));
        for count in [1, len.min(3), len].map(|count| count as usize) {
            let modes = Lobpcg::new(&stiffness, &mass).tolerance(0.0).solve(count).unwrap();
            assert_values(&modes, &values().take(count).collect::<Vec<_>>(), 1e-13);
        }
    }
    let values = || (0..200).map(|n| if n < 6 { 1.0 + 1e-9 * f64::from(n) } else { 1.08_f64.powi(n) });
    for (top, bottom) in [(1.0, 1.0), (1e100, 1e-50), (1e-100, 1e50)] {
        let masses = || (0..200).map(|n| bottom * 10_f64.powi(-n % 7));
        let stiffnesses = || values().zip(masses()).map(|(value, mass)| top / bottom * value * mass);
        let (stiffness, mass) = (diagonal(&device, stiffnesses()), diagonal(&device, masses()));
        let inverse = diagonal(&device, stiffnesses().zip(0..).map(|(entry, n)| f64::from(1 + n % 3) / entry));
        let modes = Lobpcg::new(&stiffness, &mass).preconditioner(&inverse).solve(7).unwrap();
        assert_values(&modes, &values().take(7).map(|value| top / bottom * value).collect::<Vec<_>>(), 1e-12);
    }
}

#[test]
fn a_large_penalty_does_not_pass_as_rounding() {
    let space = Space::new(&Mesh::unit_box(Quad, &[6, 6]).unwrap(), 2, 1).unwrap();
    let [stiffness, mass, _] = operators(&space);
    for penalty in [1e16, 1e20] {
        let rim = Helmholtz { s: space.clone(), factors: (0.0, penalty) }.on(&space.mesh().boundary(), mass.device());
        let held = stiffness.clone().with(rim.unwrap()).unwrap();
        let multigrid = Multigrid::new(&held, None).unwrap();
        let modes = Lobpcg::new(&held, &mass).preconditioner(&multigrid).tolerance(1e-6).solve(2).unwrap();
        assert_values(&modes, &[2.0 * PI * PI, 5.0 * PI * PI], 2e-3);
    }
}

#[test]
fn a_gpu_finds_the_same_as_the_cpu() {
    // These many vectors take several tiles of each kernel, and these many entries several blocks.
    let (gpu, values) = (devices().pop().unwrap(), || (1..600).map(|n| if n < 12 { f64::from(n) } else { 1e6 }));
    let (stiffness, mass) = (diagonal(&gpu, values()), diagonal(&gpu, values().map(|_| 0.5)));
    let inverse = diagonal(&gpu, values().map(f64::recip));
    let modes = Lobpcg::new(&stiffness, &mass).preconditioner(&inverse).tolerance(1e-7).solve(7).unwrap();
    assert_values(&modes, &[2.0, 4.0, 6.0, 8.0, 10.0, 12.0, 14.0], 1e-10);
}

#[test]
fn mistakes_are_named() {
    let device = Device::cpu();
    let [stiffness, mass] = [1.0, 0.0].map(|power| diagonal(&device, (1..=50).map(|n| f64::from(n).powf(power))));
    let refusal = |solver: Lobpcg<'_>, count| solver.solve(count).unwrap_err().to_string();
    let solver = || Lobpcg::new(&stiffness, &mass);
    assert!(solver().solve(0).unwrap().values.is_empty());
    assert!(refusal(solver(), usize::MAX).contains("256"));
    let tie = Dirichlet::tied(&device, 50, &[Tie::new(1).plus(1.0, 0)]).unwrap();
    assert!(refusal(solver().dirichlet(&tie), 50).contains("leave only 49"));
    let all = Dirichlet::zero(&device, 50, &(0..50).collect::<Vec<_>>()).unwrap();
    assert!(refusal(solver().dirichlet(&all), 1).contains("leave only 0"));
    assert!(refusal(solver().max_iterations(2), 1).starts_with("no convergence in 2 iterations"));
    assert!(refusal(solver().tolerance(-1.0), 1).contains("tolerance"));

    let [short, negative, broken] =
        [(3, 1.0), (50, -1.0), (50, f64::NAN)].map(|(len, x)| diagonal(&device, vec![x; len]));
    assert!(refusal(Lobpcg::new(&stiffness, &short), 1).starts_with("the mass matrix has length 3"));
    assert!(refusal(Lobpcg::new(&stiffness, &negative), 1).starts_with("the mass matrix is not positive definite"));
    assert!(refusal(Lobpcg::new(&broken, &mass), 1).starts_with("the operator's result holds NaN"));
    assert!(refusal(solver().preconditioner(&broken), 1).starts_with("the preconditioner's result holds NaN"));
    let nothing = diagonal(&device, vec![f64::INFINITY; 50]);
    assert!(refusal(solver().preconditioner(&nothing), 1).contains("the preconditioner may be singular"));
}
