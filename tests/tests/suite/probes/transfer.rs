//! Transfer between meshes.

use ceed_dsl::MeshTransfer;
use ceed_dsl_tests::devices;

use super::values::interpolated;
use super::*;

pub fn transfer(from: &Space, into: &Space, device: &Device) -> MeshTransfer {
    MeshTransfer::new(from, into, &PointLocator::new(from.mesh()).unwrap(), Outside::Refuse, device).unwrap()
}

pub fn field([x, y, z]: [f64; 3]) -> [f64; 3] {
    [1.0 + x * y - z * z, x * x + 2.0 * y * z, y - x * z]
}

/// A box around every mesh under `spaces/`.
fn large_box(topology: Topology) -> Mesh {
    unit_box(topology, 3).mapped(1, |x| x.map(|x| 9.0 * x - 4.0)).unwrap()
}

#[test]
fn a_polynomial_arrives_as_the_second_space_interpolates_it() {
    let device = Device::cpu();
    for (topology, name) in [
        (Topology::Triangle, "triangles_quadrilaterals"),
        (Topology::Hex, "tetrahedra"),
        (Topology::Tet, "prisms_hexahedra"),
    ] {
        let (old, new, dim) =
            (large_box(topology), read(&format!("spaces/{name}")).mapped(2, bend).unwrap(), topology.dim());
        let targets = [
            Space::new(&new, 3, dim),
            Space::discontinuous(&new, 1, dim),
            Space::nedelec(&new, 2),
            Space::raviart_thomas(&new, 2),
        ];
        let targets = targets.map(Result::unwrap);
        let sources = [Space::nedelec(&old, 3).unwrap(), Space::new(&old, 2, dim).unwrap()];
        let scalars = [Space::discontinuous(&old, 2, 1).unwrap(), Space::density(&new, 1).unwrap()];
        let pairs = sources.iter().flat_map(|from| targets.iter().map(move |into| (from, into)));
        for (from, into) in pairs.chain([(&scalars[0], &scalars[1])]) {
            let u = transfer(from, into, &device).applied_to(&vector(&device, &interpolated(from, field))).unwrap();
            assert_near(&u.to_vec().unwrap(), &interpolated(into, field), 1e-10, (from, into, name));
        }
    }
}

#[test]
fn any_function_comes_back_from_a_refined_mesh() {
    let (device, coarse) = (Device::cpu(), read("spaces/tetrahedra"));
    let fine = coarse.refined().unwrap();
    for family in [
        |mesh: &Mesh| Space::new(mesh, 2, 1),
        |mesh: &Mesh| Space::nedelec(mesh, 2),
        |mesh: &Mesh| Space::raviart_thomas(mesh, 2),
    ] {
        let [coarse, fine] = [&coarse, &fine].map(|mesh| family(mesh).unwrap());
        let u = random(coarse.num_dofs());
        let there = transfer(&coarse, &fine, &device).applied_to(&vector(&device, &u)).unwrap();
        assert_near(
            &transfer(&fine, &coarse, &device).applied_to(&there).unwrap().to_vec().unwrap(),
            &u,
            1e-11,
            &coarse,
        );
    }
}

#[test]
fn vectors_on_the_axis_of_a_rotation_are_interpolated_alike() {
    let sector = unit_box(Topology::Hex, 2).periodic_between("y0", "x0", |[x, y, z]| [-y, x, z]).unwrap();
    let (from, device) = (Space::new(&large_box(Topology::Hex), 2, 3).unwrap(), Device::cpu());
    let into = Space::new(&sector, 2, 3).unwrap().with_vector(0..3).unwrap();
    let u = transfer(&from, &into, &device).applied_to(&vector(&device, &interpolated(&from, field))).unwrap();
    assert_near(&u.to_vec().unwrap(), &interpolated(&into, field), 1e-12, "the sector");
}

#[test]
fn nodes_outside_are_refused_filled_or_taken_to_the_nearest_place() {
    let from = Space::new(&unit_box(Topology::Triangle, 3), 2, 1).unwrap();
    let wide = unit_box(Topology::Quad, 2).mapped(1, |[x, y, z]| [1.5 * x, y, z]).unwrap();
    let [other, into] = Space::joined([Space::new(&wide, 1, 2).unwrap(), Space::new(&wide, 2, 1).unwrap()]).unwrap();
    let locator = PointLocator::new(from.mesh()).unwrap();
    for device in devices() {
        assert_refused(
            MeshTransfer::new(&from, &into, &locator, Outside::Refuse, &device),
            "outside the mesh (10 in all)",
        );
        assert_refused(MeshTransfer::new(&from, &other, &locator, Outside::Fill(0.0), &device), "not 1 and 2");
        assert_refused(MeshTransfer::new(&into, &from, &locator, Outside::Fill(0.0), &device), "another mesh");
        let result = |tolerance| {
            let locator = locator.with_tolerance(tolerance).unwrap();
            let mut u = vector(&device, &vec![9.0; into.num_dofs()]);
            let transfer = MeshTransfer::new(&from, &into, &locator, Outside::Fill(-1.0), &device).unwrap();
            transfer.apply(&vector(&device, &interpolated(&from, field)), &mut u).unwrap();
            u.to_vec().unwrap()
        };
        for tolerance in [0.0, 0.2, f64::INFINITY] {
            let value = |[x, y, z]: [f64; 3]| if x > 1.0 + tolerance { [-1.0; 3] } else { field([x.min(1.0), y, z]) };
            let mut expected = interpolated(&into, value);
            expected[other.range()].fill(9.0);
            assert_near(&result(tolerance), &expected, 1e-13, tolerance);
        }
    }
}
