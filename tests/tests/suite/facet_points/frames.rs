//! Normals, weights, sizes and sides.

use ceed_dsl::ElementBlock;
use ceed_dsl::prelude::*;
use ceed_dsl_tests::devices;

use super::{assert_same, curved, host, scattered, shuffled};
use crate::meshes::assert_refusals;

/// `∮ u v a·n`
#[operator(input(u, space = s), output(v, space = s))]
fn flux<const D: usize>(#[interp(u)] u: f64, #[normal] n: SVector<D>, #[size] _h: f64, #[interp(v)] v: &mut f64) {
    *v = u * n.dot(SVector::from_fn(|k| 1.0 + k as f64));
}

/// `∫ div(u v a)`
#[operator(input(u, space = s), output(v, space = s))]
fn divergence<const D: usize>(
    #[interp(u)] u: f64,
    #[grad(u)] du: SVector<D>,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<D>,
) {
    let a = SVector::from_fn(|k| 1.0 + k as f64);
    *v = du.dot(a);
    *dv = u * a;
}

fn assert_divergence_theorem<const D: usize>(mesh: &Mesh, device: &Device) {
    let s = Space::discontinuous(mesh, 2, 1).unwrap().with_quadrature(Quadrature::Order(9)).unwrap();
    let u = scattered(device, s.num_dofs(), 1.0);
    let on = |region| Flux::<D> { s: s.clone() }.on(&region, device).unwrap();
    let around = on(mesh.interior_facets()).with(on(mesh.boundary())).unwrap().applied_to(&u);
    let inside = Divergence::<D> { s: s.clone() }.on(&mesh.cells(), &Device::cpu()).unwrap();
    assert_same(&host(around), &host(inside.applied_to(&scattered(&Device::cpu(), s.num_dofs(), 1.0))), 1e-12);
}

#[test]
fn the_divergence_theorem_holds_in_each_curved_cell() {
    for device in devices() {
        assert_divergence_theorem::<1>(&curved(&shuffled("lines")), &device);
    }
    let cpu = Device::cpu();
    assert_divergence_theorem::<2>(&curved(&shuffled("triangles_quadrilaterals")), &cpu);
    for topology in [Topology::Hex, Topology::Tet, Topology::Prism, Topology::Pyramid] {
        assert_divergence_theorem::<3>(&curved(&Mesh::unit_box(topology, &[2, 1, 1]).unwrap()), &cpu);
    }
}

/// For `u = a·x`, all that is stored vanishes. The output is `∮ (n·∇u - a·n) + ∇v·n` with the tangential `∇v`.
#[operator(input(u, space = s), output(v, space = s), store(errors))]
fn errors_of_a_slope<const D: usize>(
    #[interp(u, outer)] u_outer: f64,
    #[grad(u)] du: SVector<D>,
    #[grad(u, outer)] du_outer: SVector<D>,
    #[grad(u, tangential)] along: SVector<D>,
    #[grad(u, outer, tangential)] along_outer: SVector<D>,
    #[position] x: SVector<D>,
    #[normal] n: SVector<D>,
    #[normal(outer)] n_outer: SVector<D>,
    #[grad(v, tangential)] dv: &mut SVector<D>,
    #[value(errors)] errors: &mut [f64; 6],
) {
    let a = SVector::from_fn(|k| 1.0 + k as f64);
    let tangential = a - a.dot(n) * n;
    *dv = n;
    *errors = [
        u_outer - a.dot(x),
        (du - a).norm(),
        (du_outer - a).norm(),
        (along - tangential).norm() + (along_outer - tangential).norm(),
        (n + n_outer).norm(),
        n.norm() - 1.0,
    ];
}

fn assert_sees_a_slope<const D: usize>(mesh: &Mesh, device: &Device) {
    let (s, errors) = (Space::new(mesh, 2, 1).unwrap(), Store::new());
    let u = Vector::from_slice(device, &s.interpolate(|[x, y, z]| [x + 2.0 * y + 3.0 * z]).unwrap()).unwrap();
    let operator = ErrorsOfASlope::<D> { s, errors: errors.clone() }.on(&mesh.interior_facets(), device).unwrap();
    for zeros in [host(operator.applied_to(&u)), errors.get().unwrap().to_vec().unwrap()] {
        assert_same(&zeros, &vec![0.0; zeros.len()], 1e-11);
    }
}

#[test]
fn both_sides_see_the_whole_gradient_and_its_tangential_part() {
    for device in devices() {
        assert_sees_a_slope::<2>(&curved(&shuffled("quadrilaterals")), &device);
    }
    for name in ["prisms_hexahedra", "tetrahedra_pyramids_hexahedra"] {
        assert_sees_a_slope::<3>(&curved(&shuffled(name)), &Device::cpu());
    }
}

/// What does not vary along a straight facet.
#[operator(data(k, space = s), store(seen))]
fn look<const S: usize>(
    #[interp(k)] k: f64,
    #[interp(k, outer)] k_outer: f64,
    #[normal] n: SVector<S>,
    #[normal(outer)] n_outer: SVector<S>,
    #[size] h: f64,
    #[size(outer)] h_outer: f64,
    #[weight] weight: f64,
    #[side] side: f64,
    #[value(seen)] seen: &mut [SVector<S>; 4],
) {
    *seen = [n, n_outer, SVector::from_fn(|i| [k, k_outer, side][i]), SVector::from_fn(|i| [h, h_outer, weight][i])];
}

#[test]
fn a_folded_surface_has_a_conormal_on_each_side() {
    // A parallelogram of height 2 in the plane z = 0, and a triangle of height 3 in x = 0, on an edge of length 4.
    let corners = [0.0, 0.0, 0.0, 0.0, 4.0, 0.0, 2.0, 1.0, 0.0, 2.0, 5.0, 0.0, 0.0, 1.0, 3.0];
    let blocks = [ElementBlock::new(Topology::Quad, &[0, 2, 3, 1]), ElementBlock::new(Topology::Triangle, &[0, 1, 4])];
    let mesh = Mesh::from_arrays(3, &corners, &blocks).unwrap();
    let s = Space::discontinuous(&mesh, 0, 1).unwrap().with_quadrature(Quadrature::Order(1)).unwrap();
    for device in devices() {
        let (k, seen) = (s.interpolate(|[_, _, z]| [if z > 0.0 { 7.0 } else { 5.0 }]).unwrap(), Store::new());
        let look = Look::<3> { s: s.clone(), k: Vector::from_slice(&device, &k).unwrap(), seen: seen.clone() };
        look.on(&mesh.interior_facets(), &device).unwrap().evaluate().unwrap();
        let seen = seen.get().unwrap().to_vec().unwrap();
        let mut visits: Vec<_> = seen.chunks(12).collect();
        visits.sort_by(|a, b| a[6].total_cmp(&b[6]));
        let side = visits[0][8].signum();
        let from_parallelogram = [-1.0, 0.0, 0.0, 0.0, 0.0, -1.0, 5.0, 7.0, side, 2.0, 3.0, 4.0];
        let from_triangle = [0.0, 0.0, -1.0, -1.0, 0.0, 0.0, 7.0, 5.0, -side, 3.0, 2.0, 4.0];
        assert_same(&visits.concat(), &[from_parallelogram, from_triangle].concat(), 1e-14);
    }
}

/// `∫ v hⁿ`
#[operator(output(v, space = s))]
fn power_of_size(#[size] h: f64, #[param] n: i32, #[interp(v)] v: &mut f64) {
    *v = h.powi(n);
}

#[test]
fn sizes_are_heights_on_facets_and_roots_of_the_volume_in_cells() {
    let (cpu, last) = (Device::cpu(), devices().pop().unwrap());
    // A facet times the height over it is the volume of a box, and `d` times that of a simplex. On a prism
    // that is 1 for a triangle and 2 for a quadrilateral.
    let cases = [("lines", 2.0), ("triangles", 6.0), ("quadrilaterals", 4.0), ("tetrahedra", 12.0), ("prisms", 8.0)];
    for ((name, volumes), device) in cases.map(|case| (case, &cpu)).into_iter().chain([(("hexahedra", 6.0), &last)]) {
        let mesh = shuffled(name);
        let s = Space::discontinuous(&mesh, 0, 1).unwrap();
        let integral = |n, region| PowerOfSize { s: s.clone(), n }.on(&region, device).unwrap();
        let expected: Vec<_> =
            host(integral(0, mesh.cells()).evaluate()).iter().map(|volume| volumes * volume).collect();
        let on_facets = integral(1, mesh.interior_facets()).with(integral(1, mesh.boundary())).unwrap();
        assert_same(&host(on_facets.evaluate()), &expected, 1e-13);
        let ones = host(integral(-(mesh.dim() as i32), mesh.cells()).evaluate());
        assert_same(&ones, &vec![1.0; mesh.num_cells()], 1e-13);
    }
}

#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = shape),
)]
fn normal_derivative(#[grad(u)] du: SVector<2>, #[normal] n: SVector<2>, #[interp(v)] v: &mut f64) {
    *v = du.dot(n);
}

#[operator(output(v, space = s))]
fn sides(#[side] side: f64, #[interp(v)] v: &mut f64) {
    *v = side;
}

#[test]
fn what_a_region_lacks_is_refused() {
    let (device, mesh) = (Device::cpu(), Mesh::unit_box(Topology::Quad, &[2, 1]).unwrap());
    let s = Space::new(&mesh, 1, 1).unwrap();
    let with_outer = |region| ErrorsOfASlope::<2> { s: s.clone(), errors: Store::new() }.on(&region, &device).err();
    let Elements { dofs, shape, nodes, .. } = s.elements(&mesh.boundary()).unwrap().remove(0);
    let x = Vector::from_slice(&device, mesh.coordinates()).unwrap();
    assert_refusals([
        (with_outer(mesh.cells()), "`u_outer`"),
        (with_outer(mesh.boundary()), "`u_outer`"),
        (Sides { s: s.clone() }.on(&mesh.cells(), &device).err(), "`#[side]`"),
        (NormalDerivative { dofs, shape, nodes, x }.build(&device).err(), "`#[grad(u, tangential)]`"),
    ]);
}
