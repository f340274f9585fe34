//! `AuxiliarySpace`, on Nédélec and Raviart-Thomas spaces.

use ceed_dsl::Topology::{Hex, Quad, Tet, Triangle};
use ceed_dsl::prelude::*;
use ceed_dsl::{AuxiliarySpace, ElementBlock, Family, Lobpcg, Potentials, Preconditioner, Region, Tie};
use ceed_dsl_tests::{data_path, devices, on_ranks};

/// `c` has the factors of the derivative and of the mass.
#[operator(input(u, space = s), output(v, space = s), data(c, space = cells))]
fn curl_curl<const D: usize, const C: usize>(
    #[interp(u)] u: SVector<D>,
    #[curl(u)] curl_u: SVector<C>,
    #[interp(c)] c: SVector<2>,
    #[interp(v)] v: &mut SVector<D>,
    #[curl(v)] curl_v: &mut SVector<C>,
) {
    (*curl_v, *v) = (c[0] * curl_u, c[1] * u);
}

#[operator(input(u, space = s), output(v, space = s), data(c, space = cells))]
fn grad_div<const D: usize>(
    #[interp(u)] u: SVector<D>,
    #[div(u)] div_u: f64,
    #[interp(c)] c: SVector<2>,
    #[interp(v)] v: &mut SVector<D>,
    #[div(v)] div_v: &mut f64,
) {
    (*div_v, *v) = (c[0] * div_u, c[1] * u);
}

#[operator(input(u, space = s), output(v, space = s))]
fn impedance(#[interp(u)] u: SVector<2>, #[normal] n: SVector<2>, #[interp(v)] v: &mut SVector<2>) {
    *v = 100.0 * (u - u.dot(n) * n);
}

type Constructor = fn(&Mesh, usize) -> ceed_dsl::Result<Space>;
const FAMILIES: [Constructor; 2] = [Space::nedelec, Space::raviart_thomas];

fn operator_on(space: &Space, region: &Region, device: &Device, factors: &dyn Fn([f64; 3]) -> [f64; 2]) -> Composite {
    let (s, cells) = (space.clone(), Space::discontinuous(space.mesh(), 0, 2).unwrap());
    let c = Vector::from_slice(device, &cells.interpolate(factors).unwrap()).unwrap();
    match (space.family(), space.mesh().dim()) {
        (Family::Nedelec, 2) => CurlCurl::<2, 1> { s, cells, c }.on(region, device).unwrap().into(),
        (Family::Nedelec, _) => CurlCurl::<3, 3> { s, cells, c }.on(region, device).unwrap().into(),
        (_, 2) => GradDiv::<2> { s, cells, c }.on(region, device).unwrap().into(),
        _ => GradDiv::<3> { s, cells, c }.on(region, device).unwrap().into(),
    }
}

fn operator(space: &Space, factors: &dyn Fn([f64; 3]) -> [f64; 2]) -> Composite {
    operator_on(space, &space.mesh().cells(), &Device::cpu_with_threads(1).unwrap(), factors)
}

fn walls(space: &Space, device: &Device) -> Dirichlet {
    Dirichlet::zero(device, space.num_dofs(), &space.dofs_on(&space.mesh().boundary()).unwrap()).unwrap()
}

fn random(like: &dyn LinearOperator, seed: u64) -> Vector {
    let mut generator = fastrand::Rng::with_seed(seed);
    Vector::from_slice(like.device(), &(0..like.input_len()).map(|_| generator.f64() - 0.5).collect::<Vec<_>>())
        .unwrap()
}

fn applied(operator: &dyn LinearOperator, input: &Vector) -> Vector {
    let mut output = input.clone();
    operator.apply(input, &mut output).unwrap();
    output
}

/// Those of CG to 1e-8, for the load of a solution that has both rough and smooth parts, so that a singular system has one.
fn iterations_with(system: &Composite, inverse: &AuxiliarySpace, space: &Space, conditions: &Dirichlet) -> usize {
    let smooth = |[x, y, z]: [f64; 3]| [1.0 + y * x, (3.0 * x).sin() + z, x * y - z * z];
    let values = match space.num_values() {
        2 => space.interpolate(|x| [smooth(x)[0], smooth(x)[1]]),
        _ => space.interpolate(smooth),
    };
    let values = values.unwrap();
    let values = if values.len() == system.input_len() { &values[..] } else { &values[space.range()] };
    let mut exact = Vector::from_slice(system.device(), values).unwrap();
    exact.axpy(1e-3, &random(system, 1)).unwrap();
    conditions.impose(&mut exact).unwrap();
    let (rhs, mut x) = (applied(&conditions.constrain(system), &exact), exact.clone());
    x.fill(0.0).unwrap();
    let cg = Cg::new(system).dirichlet(conditions).preconditioner(inverse).tolerance(1e-8).max_iterations(100);
    let done = cg.solve(&rhs, &mut x).unwrap_or_else(|error| panic!("{space:?}: {error}"));
    let mut residual = applied(&conditions.constrain(system), &x);
    residual.axpy(-1.0, &rhs).unwrap();
    let squares = [&residual, &rhs].map(|vector| vector.dot(vector).unwrap());
    let [left, whole] = space.mesh().ranks().sum(squares).unwrap();
    assert!(left <= 1.1e-16 * whole, "{space:?}: {:e}", (left / whole).sqrt());
    done.iterations
}

fn iterations(system: &Composite, space: &Space, conditions: &Dirichlet) -> usize {
    iterations_with(system, &AuxiliarySpace::new(system, space, conditions).unwrap(), space, conditions)
}

/// With walls all round.
fn iterations_for(space: &Space, factors: &dyn Fn([f64; 3]) -> [f64; 2]) -> usize {
    let system = operator(space, factors);
    iterations(&system, space, &walls(space, system.device()))
}

fn read(name: &str) -> Mesh {
    let mesh = Mesh::read_gmsh(data_path(&format!("spaces/{name}.msh"))).unwrap();
    if name.starts_with("periodic") { mesh.periodic().unwrap() } else { mesh }
}

fn distorted(cell: Topology, along_side: usize) -> Mesh {
    Mesh::distorted_box(cell, 1, (along_side + 1).pow(cell.dim() as u32)).unwrap()
}

#[track_caller]
fn assert_at_most(count: usize, most: usize, what: impl std::fmt::Debug) {
    assert!(count <= most, "{count} iterations for {what:?}");
}

#[test]
fn few_iterations_suffice_on_every_shape_at_every_degree() {
    for name in ["triangles_quadrilaterals", "periodic_quadrilaterals", "periodic_tetrahedra", "prisms_hexahedra"] {
        let mesh = read(name);
        for (family, degree) in FAMILIES.into_iter().flat_map(|family| (1..=4).map(move |degree| (family, degree))) {
            let space = family(&mesh, degree).unwrap();
            assert_at_most(iterations_for(&space, &|_| [1.0; 2]), 25, (name, space.family(), degree));
        }
    }
}

#[test]
fn iterations_hardly_grow_with_the_mesh() {
    for (cell, along_side, degree) in [(Quad, 20, 1), (Triangle, 12, 2), (Hex, 5, 1), (Tet, 4, 1)] {
        for family in FAMILIES {
            let count = |n| iterations_for(&family(&distorted(cell, n), degree).unwrap(), &|_| [1.0; 2]);
            let (coarse, fine) = (count(along_side), count(2 * along_side));
            assert_at_most(fine, (coarse * 6).div_ceil(5).min(25), (cell, coarse));
        }
    }
}

#[test]
fn coefficients_may_jump_and_the_mass_may_vanish() {
    let inside_and_outside = [
        [[1.0, 1e6], [1.0, 1e6]],
        [[1.0, 1e-8], [1.0, 1e-8]],
        [[1.0, 1e-30], [1.0, 1e-30]],
        [[1.0, 0.0], [1.0, 0.0]],
        [[1.0, 1e3], [1.0, 0.0]],
        [[1.0, 1e3], [1.0, 1e-7]],
        [[1.0, 1e3], [1.0, 1e-30]],
        [[1.0, 0.0], [1.0, 1.0]],
        [[1e-4, 1.0], [1.0, 1.0]],
        [[1e20, 1e20], [1e20, 1e20]],
    ];
    for (cell, along_side, degree) in [(Triangle, 8, 2), (Quad, 16, 1), (Hex, 4, 2), (Tet, 4, 1)] {
        for (family, factors) in FAMILIES.into_iter().flat_map(|family| inside_and_outside.map(|it| (family, it))) {
            let space = family(&distorted(cell, along_side), degree).unwrap();
            let is_outside = |x: [f64; 3]| x[..cell.dim()].iter().any(|x| (x - 0.5).abs() > 0.25);
            let count = iterations_for(&space, &|x| factors[usize::from(is_outside(x))]);
            assert_at_most(
                count,
                if factors[0][0] == factors[1][0] { 30 } else { 50 },
                (cell, space.family(), factors),
            );
        }
    }
}

#[test]
fn terms_may_lie_on_some_cells_and_on_facets() {
    const SIDE: usize = 13;
    let coordinates: Vec<_> = (0..SIDE * SIDE).flat_map(|n| [n % SIDE, n / SIDE]).map(|i| i as f64 / 12.0).collect();
    let squares = |columns: std::ops::Range<usize>| {
        let firsts = columns.flat_map(|i| (0..SIDE - 1).map(move |j| j * SIDE + i));
        firsts.flat_map(|n| [n, n + 1, n + SIDE + 1, n + SIDE]).collect::<Vec<_>>()
    };
    let (air, copper) = (squares(0..7), squares(7..SIDE - 1));
    let blocks = [ElementBlock::new(Quad, &air), ElementBlock::new(Quad, &copper).in_group("copper")];
    let (device, mesh) = (Device::cpu(), Mesh::from_arrays(2, &coordinates, &blocks).unwrap());
    let conductor = mesh.cell_group("copper").unwrap();
    for degree in [1, 3] {
        let space = Space::nedelec(&mesh, degree).unwrap();
        let system = operator_on(&space, &mesh.cells(), &device, &|_| [1.0, 0.0]);
        let system = system.with(operator_on(&space, &conductor, &device, &|_| [0.0, 10.0])).unwrap();
        let system = system.with(Impedance { s: space.clone() }.on(&mesh.boundary(), &device).unwrap()).unwrap();
        let none = Dirichlet::zero(&device, space.num_dofs(), &[]).unwrap();
        assert_at_most(iterations(&system, &space, &none), 30, degree);
        assert_at_most(iterations(&system.precompute().unwrap(), &space, &none), 30, degree);
    }
}

#[test]
fn vectors_turn_across_a_periodic_rotation() {
    let quadrant = |[r, t, _]: [f64; 3]| {
        let (sin, cos) = (t * std::f64::consts::FRAC_PI_2).sin_cos();
        [(1.0 + r) * cos, (1.0 + r) * sin, 0.0]
    };
    let mesh = Mesh::unit_box(Quad, &[32, 64]).unwrap().mapped(2, quadrant).unwrap();
    let mesh = mesh.periodic_between("y0", "y1", |[x, y, z]| [-y, x, z]).unwrap();
    for family in FAMILIES {
        assert_at_most(iterations_for(&family(&mesh, 1).unwrap(), &|_| [1.0; 2]), 20, "a quadrant");
    }
}

#[test]
fn a_joined_space_serves_whole_or_as_a_block_and_with_ties() {
    let mesh = distorted(Triangle, 8);
    for degree in [1, 2] {
        let spaces = [Space::discontinuous(&mesh, 0, 1), Space::raviart_thomas(&mesh, degree)];
        let [_, flux] = Space::joined(spaces.map(Result::unwrap)).unwrap();
        let (whole, range) = (operator(&flux, &|_| [1.0; 2]), flux.range());
        let (conditions, block) = (walls(&flux, whole.device()), whole.block(range.clone(), range.clone()).unwrap());
        assert_at_most(iterations(&block, &flux, &conditions.block(range.clone()).unwrap()), 20, degree);
        assert_at_most(iterations(&whole, &flux, &conditions), 20, degree);
        let tie =
            Dirichlet::tied(whole.device(), flux.num_dofs(), &[Tie::new(range.start + 70).plus(2.0, range.start + 90)]);
        assert_at_most(iterations(&whole, &flux, &tie.unwrap()), 30, degree);
    }
}

#[test]
fn it_is_one_symmetric_matrix_and_follows_a_refresh() {
    for (family, cell) in [(FAMILIES[0], Quad), (FAMILIES[1], Tet)] {
        let space = family(&distorted(cell, 3), 2).unwrap();
        let [first, second] = [1.0, 1e4].map(|mass| operator(&space, &|[x, ..]| [1.0 + x, mass]));
        let conditions = walls(&space, first.device());
        let mut inverse = AuxiliarySpace::new(&first, &space, &conditions).unwrap();
        assert!(inverse.is_fixed_matrix());
        let [u, v] = [1, 2].map(|seed| random(&first, seed));
        let [forth, back] = [[&u, &v], [&v, &u]].map(|[a, b]| a.dot(&applied(&inverse, b)).unwrap());
        assert!((forth - back).abs() < 1e-9 * forth.abs(), "{forth} {back}");

        inverse.refresh(&second).unwrap();
        let refreshed = iterations_with(&second, &inverse, &space, &conditions);
        assert_at_most(refreshed, iterations(&second, &space, &conditions) + 1, cell);
        let report = inverse.report().unwrap().to_string();
        assert!(report.contains("degree 1") && report.contains("potentials"), "{report}");
        assert!(inverse.refresh(&operator(&family(space.mesh(), 1).unwrap(), &|_| [1.0; 2])).is_err());
    }
}

#[test]
fn ranks_take_about_as_many_iterations_as_one() {
    for (name, degree) in [("periodic_quadrilaterals", 3), ("prisms_hexahedra", 1), ("periodic_tetrahedra", 2)] {
        let mesh = read(name);
        // The last rank has no cells.
        let owners: Vec<_> = (0..mesh.num_cells()).map(|cell| cell % 2).collect();
        for family in FAMILIES {
            let count = |mesh: &Mesh| iterations_for(&family(mesh, degree).unwrap(), &|_| [1.0; 2]);
            let alone = count(&mesh);
            assert_at_most(
                on_ranks(3, |ranks| count(&mesh.part(&ranks, &owners).unwrap()))[0],
                (alone + 4).max(10),
                (name, alone),
            );
        }
    }
}

#[test]
fn eigenvalues_of_grad_div_leave_the_curls_out() {
    for (cell, degree, tolerance) in [(Triangle, 4, 1e-4), (Hex, 2, 2e-2)] {
        let space = Space::raviart_thomas(&distorted(cell, 2), degree).unwrap();
        let [stiffness, mass, sum] = [[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]].map(|factors| operator(&space, &|_| factors));
        let conditions = walls(&space, mass.device());
        let inverse = AuxiliarySpace::new(&sum, &space, &conditions).unwrap();
        let curls = Potentials::new(&mass, &space, &conditions).unwrap();
        let solver = Lobpcg::new(&stiffness, &mass).preconditioner(&inverse).without_potentials(&curls).tolerance(1e-6);
        assert!(solver.solve(1).unwrap_err().to_string().contains("other Dirichlet conditions"));
        // Sound in a closed box has one lowest mode along each axis.
        let values = solver.dirichlet(&conditions).solve(cell.dim()).unwrap().values;
        assert!(
            values.iter().all(|value| (value / std::f64::consts::PI.powi(2) - 1.0).abs() < tolerance),
            "{values:?}"
        );
    }
}

#[test]
fn a_gpu_takes_as_many_iterations_as_the_cpu() {
    let (space, gpu) = (Space::raviart_thomas(&distorted(Quad, 3), 2).unwrap(), devices().pop().unwrap());
    let system = operator_on(&space, &space.mesh().cells(), &gpu, &|_| [1.0; 2]);
    assert!(iterations(&system, &space, &walls(&space, &gpu)).abs_diff(iterations_for(&space, &|_| [1.0; 2])) <= 1);
}

#[test]
fn other_spaces_are_refused_by_name() {
    let mesh = distorted(Quad, 3);
    let [edges, facets] = FAMILIES.map(|family| family(&mesh, 2).unwrap());
    let system = operator(&edges, &|_| [1.0; 2]);
    let refusal = |space: &Space| AuxiliarySpace::new(&system, space, None).unwrap_err().to_string();
    assert!(refusal(&Space::new(&mesh, 2, 1).unwrap()).contains("use `Multigrid`"));
    assert!(refusal(&Space::nedelec(&mesh, 1).unwrap()).contains("takes 84 unknowns, and the space has 24"));
    assert!(refusal(&facets).contains("field `u` is not on the space"));
    assert!(Multigrid::new(&system, None).unwrap_err().to_string().contains("`AuxiliarySpace`"));
}
