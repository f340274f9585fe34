//! Operators on boundaries and subdomains, against closed forms.

use ceed_dsl::Region;
use ceed_dsl::prelude::*;
use ceed_dsl_tests::devices;

use crate::meshes::{assert_near, read};
use crate::programs::mass::Mass;
use crate::programs::poisson::Diffusion;

/// `∫ v (scale x + shift)·n`
#[operator(output(v, space = s))]
fn flux<const D: usize>(
    #[position] x: SVector<D>,
    #[normal] n: SVector<D>,
    #[param] scale: f64,
    #[param] shift: SVector<D>,
    #[interp(v)] v: &mut f64,
) {
    *v = (scale * x + shift).dot(n);
}

/// A quadratic space on a device.
struct Problem {
    space: Space,
    device: Device,
}

impl Problem {
    fn new(mesh: &Mesh, device: &Device) -> Self {
        Self { space: Space::new(mesh, 2, 1).unwrap(), device: device.clone() }
    }

    fn flux<const D: usize>(&self, region: &Region, scale: f64, shift: [f64; D]) -> Vector {
        let flux = Flux::<D> { s: self.space.clone(), scale, shift: shift.into() };
        flux.on(region, &self.device).unwrap().evaluate().unwrap()
    }

    fn mass(&self, region: &Region) -> Composite {
        Mass { s: self.space.clone() }.on(region, &self.device).unwrap().into()
    }

    fn diffusion<const D: usize>(&self, region: &Region) -> Composite {
        Diffusion::<D> { s: self.space.clone() }.on(region, &self.device).unwrap().into()
    }

    fn interpolate(&self, function: impl Fn([f64; 3]) -> [f64; 1]) -> Vector {
        Vector::from_slice(&self.device, &self.space.interpolate(function).unwrap()).unwrap()
    }
}

#[test]
fn the_flux_of_the_position_is_the_dimension_times_the_volume() {
    let cases = [
        ("cube_hex_o1_rotated", 1.0),
        ("cube_tet_o1", 1.0),
        ("two_squares_opposite", 2.0),
        ("lshape_quad_clockwise", 3.0),
        ("plate_mixed_o1", 1.8163171086586019),
    ];
    for device in devices() {
        for (name, volume) in cases {
            let mesh = read(&format!("generated/{name}"));
            let problem = Problem::new(&mesh, &device);
            // The shift adds nothing in all, but gives every facet a share.
            let flux = match mesh.dim() {
                2 => problem.flux(&mesh.boundary(), 1.0, [3.0, 5.0]),
                _ => problem.flux(&mesh.boundary(), 1.0, [3.0, 5.0, 7.0]),
            };
            assert_near(flux.sum().unwrap(), mesh.dim() as f64 * volume, 1e-12, format!("{name} on {device}"));
        }
    }
}

/// `u = |x|²/2 + b·x` from its flux on the whole boundary and its value on one group, by
/// `∂u/∂n + u = g` there. No unknown is fixed.
fn assert_solves_with_neumann_and_robin<const D: usize>(name: &str, group: &str, b: [f64; D], device: &Device) {
    let mesh = read(&format!("generated/{name}"));
    let problem = Problem::new(&mesh, device);
    let exact = |x: [f64; 3]| [(0..D).map(|k| x[k] * (x[k] / 2.0 + b[k])).sum()];
    let robin = problem.mass(&mesh.boundary_group(group).unwrap());

    let mut rhs = problem.flux(&mesh.boundary(), 1.0, b);
    robin.apply_add(&problem.interpolate(exact), &mut rhs).unwrap();
    let source = problem.interpolate(|_| [-(D as f64)]);
    problem.mass(&mesh.cells()).apply_add(&source, &mut rhs).unwrap();
    let system = problem.diffusion::<D>(&mesh.cells()).with(robin).unwrap();
    let jacobi = Jacobi::new(system.diagonal().unwrap()).unwrap();
    let mut u = Vector::zeros(device, rhs.len()).unwrap();
    Cg::new(&system).jacobi(&jacobi).solve(&rhs, &mut u).unwrap();

    let error = problem.space.l2_error(&u.to_vec().unwrap(), exact).unwrap();
    assert!(error < 1e-8, "{name} on {device}: {error}");
}

#[test]
fn neumann_and_robin_terms_give_the_exact_quadratic() {
    for device in devices() {
        assert_solves_with_neumann_and_robin("plate_mixed_o1", "hole", [1.0, -2.0], &device);
        assert_solves_with_neumann_and_robin("cube_hex_o1_rotated", "y1", [1.0, -2.0, 0.5], &device);
    }
}

#[test]
fn two_materials_in_series_share_the_drop() {
    let mesh = read("generated/two_squares_opposite");
    for device in devices() {
        let problem = Problem::new(&mesh, &device);
        // The right square, counted twice, conducts twice as well.
        let right = problem.diffusion::<2>(&mesh.cell_group("cw").unwrap());
        let system = problem.diffusion::<2>(&mesh.cells()).with(right).unwrap();
        let exact = |[x, ..]: [f64; 3]| [f64::min(2.0 * x, x + 1.0)];
        let fixed = problem.space.dofs_on(&mesh.boundary()).unwrap();
        let nodal = problem.space.interpolate(exact).unwrap();
        let values: Vec<_> = fixed.iter().map(|&dof| nodal[dof]).collect();
        let conditions = Dirichlet::new(&device, nodal.len(), &fixed, &values).unwrap();
        let rhs = Vector::zeros(&device, nodal.len()).unwrap();
        let mut u = rhs.clone();
        Cg::new(&system).dirichlet(&conditions).solve(&rhs, &mut u).unwrap();
        let error = problem.space.l2_error(&u.to_vec().unwrap(), exact).unwrap();
        assert!(error < 1e-8, "{device}: {error}");
    }
}
