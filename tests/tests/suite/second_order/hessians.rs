//! `#[hessian]` in cells.

use ceed_dsl::prelude::*;
use ceed_dsl::{Batch, DeviceKind, ElementBlock, Result};
use ceed_dsl_tests::devices;

use super::{VOLUME, assert_near, assert_same, assert_symmetric, check_derived, curved, rough};
use crate::meshes::assert_refusals;

#[operator(input(u, space = s), output(v, space = s))]
fn bending<const D: usize, const C: usize>(
    #[hessian(u)] hu: [SymMatrix<D>; C],
    #[hessian(v)] hv: &mut [SymMatrix<D>; C],
) {
    *hv = hu;
}

/// The Hessian comes before the gradient, to whose place it adds.
#[operator(geometry(x, restriction = nodes, basis = map), input(u, restriction = dofs, basis = shape), output(v, restriction = dofs, basis = shape))]
fn tangled(
    #[hessian(u)] hu: SymMatrix<2>,
    #[grad(u)] du: SVector<2>,
    #[interp(u)] u: f64,
    #[hessian(v)] hv: &mut SymMatrix<2>,
    #[grad(v)] dv: &mut SVector<2>,
) {
    *hv = u * hu;
    *dv = hu[0][1] * du;
}

#[operator(input(u, space = s), output(v, space = s))]
fn laplacian(#[hessian(u)] hu: SymMatrix<3>, #[interp(v)] v: &mut f64) {
    *v = hu.trace();
}

/// Two for a trial function and two for a test function.
const HESSIANS: [[[f64; 3]; 3]; 4] = [
    [[2.0, 0.3, -0.7], [0.3, -1.0, 0.5], [-0.7, 0.5, 1.5]],
    [[0.4, -1.1, 0.2], [-1.1, 0.9, 1.3], [0.2, 1.3, -0.6]],
    [[1.0, 0.8, 0.6], [0.8, 1.7, -0.4], [0.6, -0.4, 0.1]],
    [[-0.5, 0.25, 1.2], [0.25, 0.35, 0.7], [1.2, 0.7, 2.2]],
];

fn quadratic(n: usize, x: [f64; 3]) -> f64 {
    (0..9).map(|k| 0.5 * HESSIANS[n][k / 3][k % 3] * x[k / 3] * x[k % 3]).sum::<f64>() + 3.0 * x[0] - x[1]
}

/// On cells of degree 2, a space of degree 4 holds the quadratic polynomials.
fn check_exact<const D: usize>(topology: Topology, device: &Device) -> Result<()> {
    let mesh = curved(topology, 1)?;
    let s = Space::new(&mesh, 4, 2)?.with_quadrature(Quadrature::Gauss(3))?;
    let field = |n: usize| Vector::from_slice(device, &s.interpolate(|x| [quadratic(n, x), quadratic(n + 1, x)])?);
    let bending = Bending::<D, 2> { s: s.clone() }.on(&mesh.cells(), device)?;
    let product = |n: usize| (0..D * D).map(move |k| HESSIANS[n][k / D][k % D] * HESSIANS[n + 2][k / D][k % D]);
    assert_near(bending.applied_to(&field(0)?)?.dot(&field(2)?)?, VOLUME * product(0).chain(product(1)).sum::<f64>());
    assert_symmetric(&bending)
}

#[test]
fn they_are_exact_on_curved_cells_of_every_shape() -> Result<()> {
    for device in devices() {
        check_exact::<2>(Topology::Triangle, &device)?;
        check_exact::<3>(Topology::Hex, &device)?;
    }
    let cpu = Device::cpu();
    check_exact::<1>(Topology::Line, &cpu)?;
    check_exact::<2>(Topology::Quad, &cpu)?;
    [Topology::Tet, Topology::Prism, Topology::Pyramid].into_iter().try_for_each(|shape| check_exact::<3>(shape, &cpu))
}

fn tangled_on(space: &Space, device: &Device) -> Result<Tangled> {
    let Elements { dofs, shape, nodes, map, .. } = space.cells()?;
    Ok(Tangled { x: Vector::from_slice(device, space.mesh().coordinates())?, nodes, map, dofs, shape })
}

#[test]
fn they_go_with_other_evaluations_and_into_derived_operators() -> Result<()> {
    let space = Space::new(&curved(Topology::Quad, 2)?, 4, 1)?.with_quadrature(Quadrature::Gauss(3))?;
    for device in devices() {
        let operator = tangled_on(&space, &device)?.build(&device)?;
        let (u, change) = (rough(&device, space.num_dofs(), 3)?, rough(&device, space.num_dofs(), 4)?);
        // The function is quadratic, so a central difference is exact.
        let at = |step: f64| {
            let mut moved = u.clone();
            moved.axpy(step, &change)?;
            operator.applied_to(&moved)
        };
        let (jacobian, mut difference) = (Composite::from(operator.linearize(&u)?), at(0.5)?);
        difference.axpy(-1.0, &at(-0.5)?)?;
        assert_same(&jacobian.applied_to(&change)?, &difference, 1e-11);
        if device.kind() == DeviceKind::Cpu {
            check_derived(&jacobian)?;
        }

        // With `u = x y` and `v = x`, only the gradient of `v` is left, which gives the integral of `y`.
        let field = |function: fn([f64; 3]) -> [f64; 1]| Vector::from_slice(&device, &space.interpolate(function)?);
        let result = operator.applied_to(&field(|[x, y, _]| [x * y])?)?;
        assert_near(result.dot(&field(|[x, ..]| [x])?)?, VOLUME / 2.0);
    }
    Ok(())
}

#[test]
fn on_a_surface_the_trace_is_the_laplace_beltrami_operator() -> Result<()> {
    #[operator(input(u, space = s), output(v, space = s))]
    fn weak(#[grad(u)] du: SVector<3>, #[grad(v)] dv: &mut SVector<3>) {
        *dv = -du;
    }
    // One smooth cell of a saddle, and a test function that vanishes on its edges.
    let corners = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.1], [0.0, 1.0, 0.0]];
    let flat = Mesh::from_arrays(3, corners.as_flattened(), &[ElementBlock::new(Topology::Quad, &[0, 1, 2, 3])])?;
    let mesh = flat.mapped(2, |[x, y, _]| [x, y, 0.3 * x * x - 0.2 * x * y])?;
    let (s, cells) = (Space::new(&mesh, 2, 1)?.with_quadrature(Quadrature::Gauss(9))?, mesh.cells());
    for device in devices() {
        let u = rough(&device, s.num_dofs(), 1)?;
        let v = Vector::from_slice(&device, &s.interpolate(|[x, y, _]| [x * (1.0 - x) * y * (1.0 - y)])?)?;
        let strong = Laplacian { s: s.clone() }.on(&cells, &device)?.applied_to(&u)?.dot(&v)?;
        assert_near(strong, Weak { s: s.clone() }.on(&cells, &device)?.applied_to(&u)?.dot(&v)?);
    }
    Ok(())
}

#[test]
fn a_basis_gives_them_in_reference_space_and_at_arbitrary_points() -> Result<()> {
    let (device, basis) = (Device::cpu(), Basis::lagrange(2, &Rule::gauss(2, 1)?)?);
    let nodal: Vec<_> = basis.nodes().unwrap().chunks(2).map(|x| x[0] * x[0] * x[1] + 3.0 * x[1] * x[1]).collect();
    let points = Points::new(2, 1, &[0], &[0.5, -0.25])?;
    let found = basis.hessian(&device, Batch::Points(&points), 1)?.applied_to(&Vector::from_slice(&device, &nodal)?)?;
    assert_same(&found, &Vector::from_slice(&device, &[-0.5, 6.0, 1.0])?, 1e-13);
    Ok(())
}

#[test]
fn where_they_have_no_meaning_they_are_refused() -> Result<()> {
    let (device, mesh) = (Device::cpu(), curved(Topology::Quad, 1)?);
    let on_cells = |s: Space| Laplacian { s }.on(&mesh.cells(), &device).err();
    let mut tables = tangled_on(&Space::new(&mesh, 2, 1)?, &device)?;
    let (map, len) = (&tables.map, tables.map.num_nodes() * tables.map.rule().num_points());
    tables.map = Basis::h1_from_tables(map.rule(), &vec![1.0; len], &vec![1.0; 2 * len])?;
    let space = Space::new(&mesh, 2, 1)?;
    let Elements { dofs, shape, nodes, map, .. } = space.elements(&mesh.boundary())?.remove(0);
    let on_edges = Tangled { dofs, shape, nodes, map, ..tangled_on(&space, &device)? };
    assert_refusals([
        (
            on_cells(Space::new(&mesh, 2, 2)?),
            "is a `SymMatrix<3>`, but field `u` has 2 component(s) and so gives a `[SymMatrix<2>; 2]`",
        ),
        (on_cells(Space::nedelec(&mesh, 2)?), "an H(curl) basis, which has no `#[hessian]`"),
        (on_cells(Space::density(&mesh, 2)?), "a density's basis, which has no `#[hessian]`"),
        (tables.build(&device).err(), "the basis of the coordinates is made from tables"),
        (on_edges.build(&device).err(), "elements that lie in facets or edges"),
    ]);
    Ok(())
}
