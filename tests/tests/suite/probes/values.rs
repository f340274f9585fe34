//! Probes and point loads.

use ceed_dsl::Precision;
use ceed_dsl_tests::devices;

use super::*;

fn quadratic([x, y, z]: [f64; 3]) -> [f64; 3] {
    [1.0 + x * y - z * z, x * x + 2.0 * y * z, y - x * z]
}

fn slopes([x, y, z]: [f64; 3]) -> [[f64; 3]; 3] {
    [[y, x, -2.0 * z], [2.0 * x, 2.0 * z, 2.0 * y], [-z, 1.0, -x]]
}

fn linear([x, y, z]: [f64; 3]) -> [f64; 3] {
    [1.0 + y - 2.0 * z, x + z - y, 2.0 * x - y + 0.5 * z]
}

/// Points inside all cells and on their sides.
pub fn points_of(mesh: &Mesh) -> Vec<[f64; 3]> {
    Map::of(mesh).spread(|topology| [inside(topology, 2), on_sides(topology)[..3 * topology.dim()].to_vec()].concat()).0
}

/// The vector of the first values of a function.
pub fn interpolated(space: &Space, function: impl Fn([f64; 3]) -> [f64; 3]) -> Vec<f64> {
    match space.num_values() {
        1 => space.interpolate(|x| [function(x)[0]]),
        2 => space.interpolate(|x| [0, 1].map(|k| function(x)[k])),
        _ => space.interpolate(function),
    }
    .unwrap()
}

fn assert_reads(space: &Space, function: fn([f64; 3]) -> [f64; 3], device: &Device, tolerance: f64) {
    let points = points_of(space.mesh());
    let values = space.probes(&points, device).unwrap().read(&vector(device, &interpolated(space, function))).unwrap();
    let expected: Vec<_> = points.iter().flat_map(|&x| function(x).into_iter().take(space.num_values())).collect();
    assert_near(&values, &expected, tolerance, (space, space.mesh()));
}

#[test]
fn probes_read_what_the_space_holds_on_curved_cells() {
    let device = Device::cpu();
    let mixed =
        ["tetrahedra_pyramids_hexahedra", "triangles_quadrilaterals"].map(|name| read(&format!("spaces/{name}")));
    for mesh in SHAPES.map(|topology| unit_box(topology, 2)).into_iter().chain(mixed) {
        let mesh = mesh.mapped(2, bend).unwrap();
        let (points, dim) = (points_of(&mesh), mesh.dim());
        let expected: Vec<_> =
            points.iter().flat_map(|&x| slopes(x)).flat_map(|row| row.into_iter().take(dim)).collect();
        for space in [Space::new(&mesh, 4, 3).unwrap(), Space::discontinuous(&mesh, 4, 3).unwrap()] {
            assert_reads(&space, quadratic, &device, 1e-11);
            let gradients = Probes::gradients(&space, &locate(&mesh, &points), Outside::Refuse, &device).unwrap();
            let found = gradients.read(&vector(&device, &interpolated(&space, quadratic))).unwrap();
            assert_near(&found, &expected, 1e-9, (&space, &mesh));
        }
    }
}

#[test]
fn probes_map_vectors_and_densities_to_physical_space() {
    let device = Device::cpu();
    for name in ["triangles_quadrilaterals", "tetrahedra", "prisms_hexahedra"] {
        let mesh = read(&format!("spaces/{name}"));
        let degree = if name == "tetrahedra" { 2 } else { 4 };
        for space in
            [Space::nedelec(&mesh, degree), Space::raviart_thomas(&mesh, degree), Space::density(&mesh, degree)]
        {
            assert_reads(&space.unwrap(), linear, &device, 1e-10);
        }
    }
    assert_reads(
        &Space::nedelec(&unit_box(Topology::Tet, 2).mapped(2, bend).unwrap(), 4).unwrap(),
        linear,
        &device,
        1e-10,
    );
}

#[test]
fn on_a_surface_gradients_and_vectors_are_tangential() {
    let (device, mesh) = (Device::cpu(), read("meshes/generated/sphere_surface_tri_o2"));
    let (space, edges) = (Space::new(&mesh, 2, 1).unwrap(), Space::nedelec(&mesh, 2).unwrap());
    let (points, _) = Map::of(&mesh).spread(|topology| inside(topology, 2));
    let (height, locations) = (vector(&device, &space.interpolate(|[_, _, z]| [z]).unwrap()), locate(&mesh, &points));
    let found = Probes::gradients(&space, &locations, Outside::Refuse, &device).unwrap().read(&height).unwrap();
    let on_sphere = |x: &[f64; 3]| [0, 1, 2].map(|k| f64::from(k == 2) - x[k] * x[2] / distance(x, &[0.0; 3]).powi(2));
    assert_near(&found, &points.iter().flat_map(on_sphere).collect::<Vec<_>>(), 0.03, "against the true sphere");
    let gradient = space.gradient(&edges, &device).unwrap().applied_to(&height).unwrap();
    assert_near(&probes(&edges, &locations, &device).read(&gradient).unwrap(), &found, 1e-11, "in a Nédélec space");
}

#[test]
fn probes_follow_joined_spaces_rotations_and_a_moved_mesh() {
    let (device, mesh) = (Device::cpu(), read("spaces/triangles"));
    let joined = Space::joined([Space::nedelec(&mesh, 3).unwrap(), Space::new(&mesh, 2, 3).unwrap()]).unwrap();
    joined.iter().for_each(|space| assert_reads(space, quadratic, &device, 1e-11));

    let quadrant = unit_box(Topology::Quad, 2).periodic_between("y0", "x0", |[x, y, z]| [-y, x, z]).unwrap();
    let velocity = Space::new(&quadrant, 1, 2).unwrap();
    assert_refused(velocity.probes(&[[0.5; 2]], &device), "with_vector");
    assert_reads(&velocity.with_vector(0..2).unwrap(), |[x, y, _]| [-y, x, 0.0], &device, 1e-13);

    let (space, moved) = (Space::new(&mesh, 1, 1).unwrap(), mesh.mapped(1, |x| bend(x).map(|x| 3.0 * x)).unwrap());
    let locations = PointLocator::moved(&mesh, moved.coordinates()).unwrap().locate(&points_of(&moved)).unwrap();
    let x: Vec<_> = moved.coordinates().iter().step_by(2).copied().collect();
    let found = Probes::gradients(&space, &locations, Outside::Refuse, &device).unwrap().read(&vector(&device, &x));
    assert_near(&found.unwrap(), &[1.0, 0.0].repeat(locations.as_slice().len()), 1e-12, "moved");
    assert_refused(Probes::new(&space, &locate(&moved, &[]), Outside::Refuse, &device), "another mesh");
}

#[test]
fn loads_are_the_transpose_of_values_in_both_precisions() {
    let mesh = read("spaces/tetrahedra").mapped(2, bend).unwrap();
    let (space, points) = (Space::nedelec(&mesh, 2).unwrap(), &points_of(&mesh)[..40]);
    for device in devices() {
        for (device, tolerance) in [(device.clone(), 1e-11), (device.with_precision(Precision::F32), 1e-3)] {
            let probes = space.probes(points, &device).unwrap();
            let [u, loads, before] = [space.num_dofs(), 120, space.num_dofs()].map(|len| vector(&device, &random(len)));
            let (mut values, mut rhs, mut again) = (loads.clone(), before.clone(), before.clone());
            probes.apply(&u, &mut values).unwrap();
            assert_near(&values.to_vec().unwrap(), &probes.read(&u).unwrap(), tolerance, &device);
            probes.apply_transpose_add(&loads, &mut rhs).unwrap();
            probes.add_loads(&loads.to_vec().unwrap(), &mut again).unwrap();
            assert_eq!(rhs.to_vec().unwrap(), again.to_vec().unwrap());
            rhs.axpy(-1.0, &before).unwrap();
            assert_near(&[rhs.dot(&u).unwrap()], &[values.dot(&loads).unwrap()], tolerance, &device);
        }
    }
}

#[test]
fn a_point_load_gives_the_greens_function_of_the_square() {
    #[operator(input(u, space = s), output(v, space = s))]
    fn laplace(#[grad(u)] du: SVector<2>, #[grad(v)] dv: &mut SVector<2>) {
        *dv = du;
    }
    let (device, mesh) = (Device::cpu(), unit_box(Topology::Triangle, 12));
    let (space, [a, b]) = (Space::new(&mesh, 4, 1).unwrap(), [0.31, 0.27]);
    let (mut rhs, mut u) =
        (Vector::zeros(&device, space.num_dofs()).unwrap(), Vector::zeros(&device, space.num_dofs()).unwrap());
    space.probes(&[[a, b]], &device).unwrap().add_loads(&[2.0], &mut rhs).unwrap();
    let walls = Dirichlet::on(&space).fix(mesh.boundary(), |_| [0.0]).build(&device).unwrap();
    let stiffness = Laplace { s: space.clone() }.on(&mesh.cells(), &device).unwrap();
    Cg::new(&stiffness).dirichlet(&walls).tolerance(1e-12).solve(&rhs, &mut u).unwrap();

    // Its sine series, above the source.
    let green = |[x, y]: [f64; 2]| -> f64 {
        let term = |k: f64| (k * x).sin() * (k * a).sin() * (k * b).sinh() * (k * (1.0 - y)).sinh() / (k * k.sinh());
        (1..60).map(|n| 2.0 * term(f64::from(n) * std::f64::consts::PI)).sum()
    };
    let points = [[0.7, 0.6], [0.2, 0.83], [0.5, 0.75]];
    let found = space.probes(&points, &device).unwrap().read(&u).unwrap();
    assert_near(&found, &points.map(|point| 2.0 * green(point)), 1e-6, "the potential");
}

#[test]
fn a_point_outside_is_refused_or_filled() {
    let space = Space::new(&unit_box(Topology::Quad, 2), 1, 2).unwrap();
    let locations = locate(space.mesh(), &[[0.25, 0.5, 0.0], [1.5, 0.5, 0.0], [0.5, 0.5, 0.1]]);
    for device in devices() {
        let refused = Probes::new(&space, &locations, Outside::Refuse, &device);
        assert_refused(refused, "point 1 at [1.5, 0.5, 0.0] lies outside the mesh (2 in all)");
        let probes = Probes::new(&space, &locations, Outside::Fill(-7.0), &device).unwrap();
        let u = vector(&device, &interpolated(&space, |x| x));
        assert_near(&probes.read(&u).unwrap(), &[0.25, 0.5, -7.0, -7.0, -7.0, -7.0], 1e-15, &device);
        let mut rhs = vector(&device, &[0.0; 18]);
        probes.add_loads(&[1.0, 2.0, 50.0, 50.0, f64::NAN, 50.0], &mut rhs).unwrap();
        assert_near(&[rhs.sum().unwrap()], &[3.0], 1e-14, &device);

        assert_refused(probes.read(&vector(&device, &[0.0; 17])), "17");
        assert_refused(probes.add_loads(&[1.0], &mut rhs), "add_loads");
        assert_refused(probes.read(&u.to_precision(Precision::F32).unwrap()), "reading probes");
    }
    let edges = Space::nedelec(space.mesh(), 1).unwrap();
    assert_refused(Probes::gradients(&edges, &locations, Outside::Fill(0.0), &Device::cpu()), "not a Nédélec space");
}
