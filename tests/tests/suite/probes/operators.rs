//! Operators at arbitrary points in cells that are no tensor products.

use ceed_dsl::Batch;
use ceed_dsl_tests::devices;

use super::*;

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
fn helmholtz<const D: usize>(
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<D>,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<D>,
) {
    *v = 3.0 * u + du[0];
    *dv = du;
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
fn maxwell(
    #[interp(u)] u: SVector<3>,
    #[curl(u)] du: SVector<3>,
    #[interp(v)] v: &mut SVector<3>,
    #[curl(v)] dv: &mut SVector<3>,
) {
    *v = u;
    *dv = du;
}

/// At the located points of its rule, an operator gives what it gives on that rule, whose tables are made another way.
fn assert_matches_rule(space: &Space, device: &Device) {
    let (mesh, Elements { dofs, shape, nodes, map, .. }) = (space.mesh(), space.cells().unwrap());
    let rule = shape.rule().clone();
    let (points, _) =
        locate(mesh, &Map::of(mesh).spread(|_| rule.points().to_vec()).0).points(rule.topology()).unwrap();
    let points = points.with_weights(&rule.weights().repeat(mesh.num_cells())).unwrap();
    // Tables of one point cannot tell the derivatives apart.
    let small = space.with_quadrature(Quadrature::Order(0)).unwrap().cells().unwrap();
    let results = |device: &Device, shape: Basis, map: Basis, points: Option<&Points>| {
        let (dofs, nodes, x) = (dofs.clone(), nodes.clone(), vector(device, mesh.coordinates()));
        macro_rules! built {
            ($bindings:expr) => {
                points
                    .map_or_else(
                        || $bindings.clone().build(device),
                        |points| $bindings.clone().build_at(device, points),
                    )
                    .unwrap()
                    .snapshot()
                    .unwrap()
            };
        }
        let operator = match (space.num_values(), mesh.dim()) {
            (1, 2) => {
                let bindings = Helmholtz::<2> { dofs, shape, nodes, map, x };
                built!(bindings)
            }
            (1, _) => {
                let bindings = Helmholtz::<3> { dofs, shape, nodes, map, x };
                built!(bindings)
            }
            _ => {
                let bindings = Maxwell { dofs, shape, nodes, map, x };
                built!(bindings)
            }
        };
        let u = vector(device, &random(space.num_dofs()));
        [operator.applied_to(&u), operator.diagonal()].map(|result| result.unwrap().to_vec().unwrap()).concat()
    };
    let expected = results(&Device::cpu(), shape, map, None);
    let tolerance = 1e-10 * expected.iter().fold(0.0, |most, x| x.abs().max(most));
    assert_near(
        &results(&device.allowing_tangled_cells(), small.shape, small.map, Some(&points)),
        &expected,
        tolerance,
        (space, mesh, device),
    );
}

fn bent(topology: Topology, degree: usize) -> Mesh {
    unit_box(topology, 1).mapped(degree, bend).unwrap()
}

#[test]
fn every_shape_and_degree_matches_its_rule_on_the_cpu() {
    let device = Device::cpu();
    for topology in [Topology::Triangle, Topology::Tet, Topology::Prism, Topology::Pyramid] {
        for (degree, geometry) in [(1, 1), (2, 2), (5, 1)] {
            let mesh = bent(topology, geometry);
            assert_matches_rule(&Space::new(&mesh, degree, 1).unwrap(), &device);
            assert_matches_rule(&Space::discontinuous(&mesh, degree - 1, 1).unwrap(), &device);
            if matches!(topology, Topology::Tet | Topology::Prism) {
                assert_matches_rule(&Space::nedelec(&mesh, degree.min(3)).unwrap(), &device);
            }
        }
    }
}

#[test]
fn small_and_large_elements_match_their_rule_on_every_device() {
    for device in devices() {
        assert_matches_rule(&Space::new(&bent(Topology::Triangle, 1), 2, 1).unwrap(), &device);
        assert_matches_rule(&Space::new(&bent(Topology::Pyramid, 1), 4, 1).unwrap(), &device);
        assert_matches_rule(&Space::nedelec(&bent(Topology::Tet, 2), 3).unwrap(), &device);
    }
}

#[test]
fn second_derivatives_are_exact_but_refused_on_pyramids() {
    let (device, place) = (Device::cpu(), Points::new(3, 1, &[0], &[0.1, 0.2, 0.3]).unwrap());
    let basis = |topology| Basis::lagrange(3, &one_point(topology)).unwrap();
    for basis in [Topology::Tet, Topology::Prism].map(basis) {
        let u: Vec<_> = basis.nodes().unwrap().chunks(3).map(|x| x[0].powi(3) + x[0] * x[1] * x[2]).collect();
        let hessian = basis.hessian(&device, Batch::Points(&place), 1).unwrap().applied_to(&vector(&device, &u));
        assert_near(&hessian.unwrap().to_vec().unwrap(), &[0.6, 0.0, 0.0, 0.1, 0.2, 0.3], 1e-12, &basis);
    }
    assert_refused(basis(Topology::Pyramid).hessian(&device, Batch::Points(&place), 1), "apex");
}

#[test]
fn bases_of_two_shapes_are_refused() {
    let [own, other] = [Topology::Triangle, Topology::Quad]
        .map(|shape| Space::new(&unit_box(shape, 1), 1, 1).unwrap().cells().unwrap());
    let (device, dofs) =
        (Device::cpu(), Restriction::from_offsets(3, 1, 3, Components::Interleaved, &[0, 1, 2]).unwrap());
    let bindings =
        Helmholtz::<2> { dofs, shape: own.shape, nodes: other.nodes, map: other.map, x: vector(&device, &[0.0; 8]) };
    assert_refused(bindings.build_at(&device, &Points::new(2, 1, &[], &[]).unwrap()), "another shape");
}

#[test]
fn a_mixed_mesh_gives_each_shape_its_points() {
    let (device, mesh) = (Device::cpu(), read("spaces/tetrahedra_pyramids_hexahedra").mapped(2, bend).unwrap());
    let positions = super::values::points_of(&mesh);
    let (locations, mut found) = (locate(&mesh, &positions), vec![[f64::NAN; 3]; positions.len()]);
    for Elements { nodes, map, .. } in Space::new(&mesh, 1, 1).unwrap().elements(&mesh.cells()).unwrap() {
        let (points, numbers) = locations.points(map.rule().topology()).unwrap();
        let in_cells = nodes.gather(&device).unwrap().applied_to(&vector(&device, mesh.coordinates())).unwrap();
        let at_points = map.interp(&device, Batch::Points(&points), 3).unwrap().applied_to(&in_cells).unwrap();
        numbers.iter().zip(at_points.to_vec().unwrap().as_chunks().0).for_each(|(&n, x)| found[n] = *x);
    }
    assert_near(found.as_flattened(), positions.as_flattened(), 1e-12, "the positions");
}
