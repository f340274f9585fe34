//! The smaller rules and the constant Jacobians that `on` takes on affine cells.

use ceed_dsl::prelude::*;

use super::{assert_close, assert_same, interpolate};

#[operator(input(u, space = s), output(v, space = s))]
fn stiffness(#[grad(u)] du: SVector<3>, #[param] kappa: f64, #[grad(v)] dv: &mut SVector<3>) {
    *dv = kappa.exp() * du;
}

#[operator(input(u, space = s), output(v, space = s), geometry(x))]
fn moving(#[grad(u)] du: SVector<3>, #[grad(v)] dv: &mut SVector<3>) {
    *dv = du;
}

/// Linear in the coefficient and in the gradient, each on its own, and in nothing that is constant in an affine cell.
#[operator(input(u, space = s), output(v, space = s), data(k, space = of_k))]
fn weighted(
    #[grad(u)] du: SVector<3>,
    #[interp(k)] k: f64,
    #[size] h: f64,
    #[jacobian] j: SMatrix<3, 3>,
    #[grad(v)] dv: &mut SVector<3>,
) {
    *dv = k * h.sqrt() * (j * du);
}

#[operator(input(u, space = s), output(v, space = s))]
fn minimal_surface(#[grad(u)] du: SVector<3>, #[grad(v)] dv: &mut SVector<3>) {
    *dv = du / (1.0 + du.dot(du)).sqrt();
}

#[operator(input(u, space = s), output(v, space = s))]
fn layered(#[grad(u)] du: SVector<3>, #[position] x: SVector<3>, #[grad(v)] dv: &mut SVector<3>) {
    *dv = if x[0] < 0.4 { du } else { 3.0 * du };
}

#[operator(input(u, space = s), output(v, space = s))]
fn curl_curl(#[curl(u)] curl: SVector<3>, #[curl(v)] result: &mut SVector<3>) {
    *result = curl;
}

#[operator(input(u, space = s), output(v, space = s), store(flux))]
fn storing(#[grad(u)] du: SVector<3>, #[grad(v)] dv: &mut SVector<3>, #[value(flux)] flux: &mut SVector<3>) {
    *dv = du;
    *flux = du;
}

/// Its cells differ, and all are affine.
fn sheared(shape: Topology) -> Mesh {
    let mesh = Mesh::unit_box(shape, &[3, 3, 5]).unwrap();
    mesh.mapped(1, |[x, y, z]| [x + 0.3 * y, y * y + y + 0.1 * z, z * z + z - 0.2 * x]).unwrap()
}

fn points(operator: &Composite, u: &Vector, mesh: &Mesh) -> usize {
    let jacobian = operator.linearize(u).unwrap();
    jacobian.parts().next().unwrap().assemble_qfunction().unwrap().len() / (9 * mesh.cells().num_elem())
}

/// Compares the operator that `make` gives on the `space` with the one on the space's own rule, and returns its points.
fn compare(space: &Space, make: &dyn Fn(Space, &Device) -> Composite) -> usize {
    let mut count = 0;
    for device in Device::cpu_simd_levels(1).unwrap() {
        let chosen = space.with_quadrature(space.quadrature()).unwrap();
        let [lowered, full] = [space.clone(), chosen].map(|space| make(space, &device));
        let noise = |step: f64| (0..space.num_dofs()).map(|n| (n as f64 * step).sin()).collect::<Vec<_>>();
        let [u, change] = [1.7, 0.9].map(|step| Vector::from_slice(&device, &noise(step)).unwrap());
        assert_same(&lowered.applied_to(&u).unwrap(), &full.applied_to(&u).unwrap());
        let [a, b] = [&lowered, &full].map(|operator| operator.linearize(&u).unwrap());
        assert_same(&a.applied_to(&change).unwrap(), &b.applied_to(&change).unwrap());
        assert_same(&a.diagonal().unwrap(), &b.diagonal().unwrap());
        count = points(&lowered, &u, space.mesh());
    }
    count
}

macro_rules! on_cells {
    (|$s:ident, $device:ident| $bindings:expr) => {
        &|$s: Space, $device: &Device| {
            let cells = $s.mesh().cells();
            $bindings.on(&cells, $device).unwrap().into()
        }
    };
}

#[test]
fn a_stiffness_term_takes_fewer_points_on_affine_cells() {
    let bent = Mesh::distorted_box(Topology::Hex, 1, 64).unwrap();
    for (mesh, expected) in
        [(sheared(Topology::Tet), [1, 4, 11]), (sheared(Topology::Hex), [8, 27, 64]), (bent, [27, 64, 125])]
    {
        let count = |degree| {
            compare(&Space::new(&mesh, degree, 1).unwrap(), on_cells!(|s, device| Stiffness { s, kappa: 0.5 }))
        };
        assert_eq!([1, 2, 3].map(count), expected);
    }
    let edges = Space::nedelec(&sheared(Topology::Tet), 2).unwrap();
    assert_eq!(compare(&edges, on_cells!(|s, device| CurlCurl { s })), 4);
}

#[test]
fn the_rule_follows_the_degree_of_the_function() {
    let mesh = sheared(Topology::Tet);
    let [linear, quadratic] = [1, 2].map(|degree| Space::new(&mesh, degree, 1).unwrap());
    for (degree, expected) in [(0, 4), (1, 6), (2, 11)] {
        let of_k = Space::discontinuous(&mesh, degree, 1).unwrap();
        let k = |device: &Device| interpolate(&of_k, device, |[x, y, z]| 1.0 + x * y + z.sin());
        assert_eq!(
            compare(&quadratic, on_cells!(|s, device| Weighted { s, of_k: of_k.clone(), k: k(device) })),
            expected
        );
    }
    assert_eq!(compare(&linear, on_cells!(|s, device| MinimalSurface { s })), 1);
    assert_eq!(compare(&quadratic, on_cells!(|s, device| MinimalSurface { s })), 11);
    assert_eq!(compare(&linear, on_cells!(|s, device| Layered { s })), 4);
}

#[test]
fn a_chosen_rule_and_values_at_points_stay() {
    let (device, mesh) = (Device::cpu(), sheared(Topology::Tet));
    let space = Space::new(&mesh, 1, 1).unwrap();
    let u = interpolate(&space, &device, |[x, ..]| x);
    let storing = Storing { s: space.clone(), flux: Store::new() }.on(&mesh.cells(), &device).unwrap();
    assert_eq!(points(&storing, &u, &mesh), 4);

    let mut stiffness = Stiffness { s: space.clone(), kappa: 0.0 }.on(&mesh.cells(), &device).unwrap();
    assert_eq!(points(&stiffness, &u, &mesh), 1);
    stiffness.update(|bindings| bindings.s = space.with_quadrature(Quadrature::Order(3)).unwrap()).unwrap();
    assert_eq!(points(&stiffness, &u, &mesh), 6);
}

/// The energy of `u = x` is the volume, on any mesh.
#[test]
fn a_moving_mesh_keeps_only_its_simplices_affine() {
    let device = Device::cpu();
    for (shape, expected) in [(Topology::Tet, 1), (Topology::Hex, 27)] {
        let mesh = Mesh::unit_box(shape, &[3, 3, 3]).unwrap();
        let bent = mesh.mapped(1, |[x, y, z]| [x + 0.3 * x * (1.0 - x) * y * z, y, 2.0 * z]).unwrap();
        let [x, moved] = [&mesh, &bent].map(|mesh| Vector::from_slice(&device, mesh.coordinates()).unwrap());
        let mut stiffness = Moving { s: Space::new(&mesh, 1, 1).unwrap(), x }.on(&mesh.cells(), &device).unwrap();
        stiffness.update(|bindings| bindings.x = moved).unwrap();
        let u = interpolate(&Space::new(&bent, 1, 1).unwrap(), &device, |[x, ..]| x);
        assert_close(stiffness.applied_to(&u).unwrap().dot(&u).unwrap(), 2.0);
        assert_eq!(points(&stiffness, &u, &mesh), expected);
    }
}

/// Coordinates that are bound by hand give a hexahedron a Jacobian at each point.
#[test]
fn one_jacobian_serves_a_parallelepiped() {
    let mesh = sheared(Topology::Hex);
    for (device, degree) in Device::cpu_simd_levels(1).unwrap().into_iter().flat_map(|it| [(it.clone(), 1), (it, 4)]) {
        let (s, x) = (Space::new(&mesh, degree, 1).unwrap(), Vector::from_slice(&device, mesh.coordinates()).unwrap());
        let u = interpolate(&s, &device, |[x, y, z]| (x + y * z).sin());
        let general = Moving { s: s.clone(), x }.on(&mesh.cells(), &device).unwrap();
        let affine = Stiffness { s, kappa: 0.0 }.on(&mesh.cells(), &device).unwrap();
        assert_same(&affine.applied_to(&u).unwrap(), &general.applied_to(&u).unwrap());
    }
}
