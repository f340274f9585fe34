//! Helmholtz and time-harmonic Maxwell problems in complex numbers, against their exact solutions.

use std::f64::consts::PI;

use ceed_dsl::prelude::*;
use ceed_dsl::{AuxiliarySpace, CMatrix, CVector, Complex64, Complexified, Ilu};
use ceed_dsl_tests::{devices, on_ranks};

const I: Complex64 = Complex64::I;
const DIRECTION: SVector<2> = SVector::new([0.6, 0.8]);

#[operator(input(u, space = s), output(v, space = s))]
fn helmholtz(
    #[interp(u)] u: Complex64,
    #[grad(u)] du: CVector<2>,
    #[param] k_squared: Complex64,
    #[interp(v)] v: &mut Complex64,
    #[grad(v)] dv: &mut CVector<2>,
) {
    (*v, *dv) = (-k_squared * u, du);
}

/// The part of `∂u/∂n - i k u = g` that has `u`.
#[operator(input(u, space = s), output(v, space = s))]
fn absorbing(#[interp(u)] u: Complex64, #[param] k: f64, #[interp(v)] v: &mut Complex64) {
    *v = -I * k * u;
}

/// The `g` of a plane wave.
#[operator(output(v, space = s))]
fn incident(#[position] x: SVector<2>, #[normal] n: SVector<2>, #[param] k: f64, #[interp(v)] v: &mut Complex64) {
    *v = I * k * (DIRECTION.dot(n) - 1.0) * (I * k * DIRECTION.dot(x)).exp();
}

#[operator(input(u, space = s), output(v, space = s))]
fn definite(
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<2>,
    #[param] k: f64,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<2>,
) {
    (*v, *dv) = (k * k * u, du);
}

/// A plane wave that is given on one side of the square, and absorbed on the others.
struct PlaneWave {
    k: f64,
    real: Space,
    s: Space,
    walls: Composite,
    system: Composite,
    load: Vector,
    inlet: Dirichlet,
}

impl PlaneWave {
    fn new(mesh: &Mesh, degree: usize, k: f64, device: &Device) -> ceed_dsl::Result<Self> {
        let real = Space::new(mesh, degree, 1)?;
        let s = real.complex()?;
        let walls: Composite = Absorbing { s: s.clone(), k }.on(&mesh.boundary(), device)?.into();
        let system = Helmholtz { s: s.clone(), k_squared: (k * k).into() }.on(&mesh.cells(), device)?.with(&walls)?;
        let load = Incident { s: s.clone(), k }.on(&mesh.boundary(), device)?.evaluate()?;
        let inlet = Dirichlet::on(&s).fix_complex("x0", |x| wave(k, x)).build(device)?;
        Ok(Self { k, real, s, walls, system, load, inlet })
    }

    fn gmres(&self) -> Gmres<'_> {
        Gmres::new(&self.system).dirichlet(&self.inlet).restart(200).tolerance(1e-9)
    }

    /// The iterations, and the error.
    fn solve(&self, gmres: Gmres<'_>) -> (usize, f64) {
        let mut u = Vector::zeros(self.load.device(), self.load.len()).unwrap();
        let iterations = gmres.solve(&self.load, &mut u).unwrap().iterations;
        (iterations, self.s.l2_error_complex(&u.to_vec().unwrap(), |x| wave(self.k, x)).unwrap())
    }

    fn multigrid(&self) -> ceed_dsl::Result<Complexified<Multigrid>> {
        let (real, device) = (&self.real, self.load.device());
        let definite = Definite { s: real.clone(), k: self.k }.on(&real.mesh().cells(), device)?;
        Complexified::new(Multigrid::new(definite, &Dirichlet::on(real).fix("x0", |_| [0.0]).build(device)?)?)
    }

    fn shifted_laplacian(&self) -> ceed_dsl::Result<Ilu> {
        let shifted = Helmholtz { s: self.s.clone(), k_squared: self.k * self.k * Complex64::new(1.0, 0.5) };
        Ilu::new(shifted.on(&self.s.mesh().cells(), self.load.device())?.with(&self.walls)?, &self.inlet)
    }
}

fn wave(k: f64, [x, y, _]: [f64; 3]) -> [Complex64; 1] {
    [Complex64::cis(k * DIRECTION.dot([x, y].into()))]
}

fn square(topology: Topology, cells: usize) -> Mesh {
    let bulge = |[x, y, _]: [f64; 3]| [x + 0.1 * x * y, y + 0.1 * x * y, 0.0];
    Mesh::unit_box(topology, &[cells; 2]).unwrap().mapped(1, bulge).unwrap()
}

#[test]
fn helmholtz_with_an_absorbing_boundary_converges_at_the_right_order() {
    for (topology, degree) in [(Topology::Quad, 1), (Topology::Triangle, 2), (Topology::Quad, 3)] {
        let [coarse, fine] = [6, 12].map(|cells| {
            let problem = PlaneWave::new(&square(topology, cells), degree, 5.0, &Device::cpu()).unwrap();
            problem.solve(problem.gmres().complex().preconditioner(&problem.multigrid().unwrap())).1
        });
        let order = (coarse / fine).log2();
        assert!((order - (degree + 1) as f64).abs() < 0.2, "{topology} of degree {degree}: {order}");
    }
}

#[test]
fn complex_arithmetic_takes_fewer_iterations_to_the_same_solution() {
    for device in devices() {
        let problem = PlaneWave::new(&square(Topology::Quad, 4), 2, 6.0, &device).unwrap();
        let blocks =
            Jacobi::point_block(problem.system.point_block_diagonal().unwrap(), 2, Components::Interleaved).unwrap();
        let gmres = problem.gmres().preconditioner(&blocks);
        let ((real, real_error), (complex, error)) = (problem.solve(gmres.clone()), problem.solve(gmres.complex()));
        assert!(3 * complex < 2 * real, "{complex} and {real} iterations on {device}");
        assert!(error < 0.02 && (error - real_error).abs() < 1e-7, "{error} and {real_error} on {device}");
    }
}

#[test]
fn preconditioners_cut_the_iterations() {
    let problem = PlaneWave::new(&square(Topology::Quad, 8), 3, 8.0, &Device::cpu()).unwrap();
    let (plain, expected) = problem.solve(problem.gmres().complex());
    let inverses: [&dyn LinearOperator; 2] = [&problem.multigrid().unwrap(), &problem.shifted_laplacian().unwrap()];
    for inverse in inverses {
        let (iterations, error) = problem.solve(problem.gmres().complex().preconditioner(inverse));
        assert!(3 * iterations < plain && (error - expected).abs() < 1e-7, "{iterations} of {plain}: {error}");
    }
}

#[test]
fn ranks_find_the_same_wave() {
    let solve = |mesh: &Mesh| {
        let problem = PlaneWave::new(mesh, 2, 5.0, &Device::cpu_with_threads(1).unwrap()).unwrap();
        problem.solve(problem.gmres().complex().preconditioner(&problem.multigrid().unwrap()))
    };
    let (whole, owners) = (square(Topology::Quad, 4), (0..16).map(|cell| cell % 3).collect::<Vec<_>>());
    let (serial, expected) = solve(&whole);
    on_ranks(4, |ranks| {
        let (iterations, error) = solve(&whole.part(&ranks, &owners).unwrap());
        assert!(iterations < 2 * serial && (error - expected).abs() < 1e-7, "{iterations} of {serial}: {error}");
    });
}

const K: f64 = 4.5;
/// How far the layer from `x = 1` to `x = 2` shifts its end into the complex plane.
const DAMPING: f64 = 1.5;

/// `curl curl E - k² E`, in which `x` past 1 is stretched to `x + i damping (x - 1)²`.
#[operator(input(e, space = s), output(v, space = s))]
fn maxwell(
    #[interp(e)] e: CVector<3>,
    #[curl(e)] curl_e: CVector<3>,
    #[position] x: SVector<3>,
    #[param] damping: f64,
    #[param] k_squared: Complex64,
    #[interp(v)] v: &mut CVector<3>,
    #[curl(v)] curl_v: &mut CVector<3>,
) {
    let one = Complex64::ONE;
    let stretch = CMatrix::from_diagonal([one + 2.0 * I * damping * (x[0] - 1.0).max(0.0), one, one]);
    let medium = stretch.det() * (stretch.transpose() * stretch).inverse();
    *curl_v = medium.inverse() * curl_e;
    *v = -k_squared * (medium * e);
}

#[operator(input(e, space = s), output(v, space = s))]
fn impedance(#[interp(e)] e: CVector<3>, #[normal] n: SVector<3>, #[param] beta: f64, #[interp(v)] v: &mut CVector<3>) {
    *v = -I * beta * (e - e.dot(n) * n);
}

#[operator(input(e, space = s), output(v, space = s))]
fn eddy(
    #[interp(e)] e: SVector<3>,
    #[curl(e)] curl_e: SVector<3>,
    #[interp(v)] v: &mut SVector<3>,
    #[curl(v)] curl_v: &mut SVector<3>,
) {
    (*v, *curl_v) = (K * K * e, curl_e);
}

/// The lowest mode of a rectangular guide, which ends in a layer or in a matched wall. Gives the relative error.
fn guide(topology: Topology, cells: usize, has_layer: bool, device: &Device) -> ceed_dsl::Result<f64> {
    let mesh =
        Mesh::unit_box(topology, &[2 * cells, cells, 1])?.mapped(1, |[x, y, z]| [2.0 * x, y, z / cells as f64])?;
    let (real, beta, damping) = (Space::nedelec(&mesh, 2)?, (K * K - PI * PI).sqrt(), DAMPING * f64::from(has_layer));
    let outgoing = |[x, y, _]: [f64; 3]| {
        let stretched = x + I * damping * (x - 1.0).max(0.0).powi(2);
        [Complex64::ZERO, Complex64::ZERO, (PI * y).sin() * (I * beta * stretched).exp()]
    };
    let (s, end) = (real.complex()?, mesh.boundary_group("x1")?);
    let maxwell = |shift| {
        Maxwell { s: s.clone(), damping, k_squared: K * K * Complex64::new(1.0, shift) }.on(&mesh.cells(), device)
    };
    let mut system: Composite = maxwell(0.0)?.into();
    let mut metal = mesh.boundary();
    if !has_layer {
        (system, metal) = (system.with(Impedance { s: s.clone(), beta }.on(&end, device)?)?, metal.without(&end)?);
    }
    let walls = Dirichlet::on(&s)
        .fix_complex(metal.clone(), |_| [Complex64::ZERO; 3])
        .fix_complex("x0", outgoing)
        .build(device)?;
    let (zero, mut e) = (Vector::zeros(device, s.num_dofs())?, Vector::zeros(device, s.num_dofs())?);
    let gmres = Gmres::new(&system).complex().dirichlet(&walls).max_iterations(50).tolerance(1e-7);
    let inverse: Box<dyn LinearOperator> = if has_layer {
        Box::new(Ilu::new(maxwell(0.5)?, &walls)?)
    } else {
        let real_walls = Dirichlet::on(&real).fix(metal, |_| [0.0; 3]).build(device)?;
        let definite = Eddy { s: real.clone() }.on(&mesh.cells(), device)?;
        Box::new(Complexified::new(AuxiliarySpace::new(definite, &real, &real_walls)?)?)
    };
    gmres.preconditioner(&inverse).solve(&zero, &mut e)?;
    Ok(s.l2_error_complex(&e.to_vec()?, outgoing)? / s.l2_error_complex(&zero.to_vec()?, outgoing)?)
}

#[test]
fn a_guided_wave_leaves_through_a_layer_or_a_matched_wall() {
    for (topology, has_layer) in [(Topology::Hex, false), (Topology::Hex, true), (Topology::Tet, true)] {
        let [coarse, fine] = [2, 4].map(|cells| guide(topology, cells, has_layer, &Device::cpu()).unwrap());
        assert!(fine < 0.05 && coarse > 3.5 * fine, "{topology}, {has_layer}: {coarse} and then {fine}");
    }
}

#[test]
fn devices_agree_on_the_layer() {
    let mesh = Mesh::unit_box(Topology::Tet, &[2, 1, 1]).unwrap().mapped(1, |[x, y, z]| [2.0 * x, y, z]).unwrap();
    let s = Space::nedelec(&mesh, 1).unwrap().complex().unwrap();
    let e = s.interpolate_complex(|[x, y, z]| [Complex64::cis(y), x * z + I, I * x * y]).unwrap();
    let result = |device: &Device| {
        let maxwell =
            Maxwell { s: s.clone(), damping: DAMPING, k_squared: (K * K).into() }.on(&mesh.cells(), device).unwrap();
        maxwell.applied_to(&Vector::from_slice(device, &e).unwrap()).unwrap().to_values::<Complex64>().unwrap()
    };
    let expected = result(&Device::cpu());
    for device in devices() {
        assert!(result(&device).iter().zip(&expected).all(|(a, b)| (a - b).norm() < 1e-11), "{device}");
    }
}

#[test]
fn what_is_not_complex_is_refused() {
    #[operator(input(u, space = s), output(v, space = s))]
    fn conjugated(#[interp(u)] u: Complex64, #[interp(v)] v: &mut Complex64) {
        *v = 2.0 * u + u.conj();
    }
    #[operator(input(u, space = s), output(v, space = s))]
    fn of_vector(#[interp(u)] u: CVector<2>, #[interp(v)] v: &mut CVector<2>) {
        *v = u;
    }
    fn assert_refused<T>(result: ceed_dsl::Result<T>, words: &str) {
        let message = result.err().expect("it is refused").to_string();
        assert!(message.contains(words), "{message}");
    }
    let (device, mesh) = (Device::cpu(), square(Topology::Quad, 2));
    let (problem, cells) = (PlaneWave::new(&mesh, 1, 1.0, &device).unwrap(), mesh.cells());
    let PlaneWave { real, s, load, .. } = &problem;
    let conjugated = Conjugated { s: s.clone() }.on(&cells, &device).unwrap();
    assert_refused(Gmres::new(&conjugated).complex().solve(load, &mut load.clone()), "is not `i A(x)`");
    Gmres::new(&conjugated).solve(load, &mut load.clone()).unwrap();
    let one_part = Dirichlet::on(s).fix_component("x0", 0, |_| 1.0).build(&device).unwrap();
    assert_refused(
        Gmres::new(&problem.system).dirichlet(&one_part).complex().solve(load, &mut load.clone()),
        "one part",
    );
    assert_refused(Conjugated { s: real.clone() }.on(&cells, &device), "space.complex()");
    let vectors = Space::new(&mesh, 1, 2).unwrap().complex().unwrap();
    assert_refused(OfVector { s: vectors.clone() }.on(&cells, &device), "[Complex64; 2]");
    assert_refused(real.interpolate_complex(|_| [I]), "complex");
    assert_refused(vectors.interpolate_complex(|_| [I]), "2");
    assert_eq!(vectors.interpolate_complex(|_| [I, 2.0 + 3.0 * I]).unwrap()[..4], [0.0, 1.0, 2.0, 3.0]);
    assert_refused(Space::joined([real.clone(), real.clone()]).unwrap()[0].complex(), "joined");
}
