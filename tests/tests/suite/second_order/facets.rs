//! Second derivatives on facets, from both sides.

use ceed_dsl::Result;
use ceed_dsl::prelude::*;
use ceed_dsl_tests::{devices, on_ranks};

use super::vectors::{SLOPES, linear};
use super::{assert_near, check_derived, curved};

/// The weights tell the two sides apart, and the entries.
#[operator(input(u, space = s), output(v, space = s))]
fn both_hessians<const D: usize>(
    #[hessian(u)] own: SymMatrix<D>,
    #[hessian(u, outer)] outer: SymMatrix<D>,
    #[hessian(v)] hv: &mut SymMatrix<D>,
) {
    *hv = own + 2.0 * outer;
}

#[operator(input(u, space = s), output(v, space = s))]
fn both_gradients<const D: usize>(
    #[grad(u, tangential)] own: SMatrix<D, D>,
    #[grad(u, outer)] outer: SMatrix<D, D>,
    #[grad(u)] whole: SMatrix<D, D>,
    #[normal] n: SVector<D>,
    #[grad(v)] dv: &mut SMatrix<D, D>,
) {
    *dv = own + (whole * n).outer(n) + 2.0 * outer;
}

#[operator(input(u, space = s), output(v, space = s))]
fn on_wall(#[hessian(u)] hu: SymMatrix<2>, #[interp(v)] v: &mut f64) {
    *v = hu[0][0];
}

#[operator(output(v, space = s))]
fn measure(#[interp(v)] v: &mut f64) {
    *v = 1.0;
}

const RULE: Quadrature = Quadrature::Gauss(2);

fn measure_of(mesh: &Mesh, region: &ceed_dsl::Region) -> Result<f64> {
    Measure { s: Space::new(mesh, 1, 1)?.with_quadrature(RULE)? }.on(region, &Device::cpu())?.evaluate()?.sum()
}

fn check_hessians<const D: usize>(topology: Topology, device: &Device) -> Result<Composite> {
    let mesh = curved(topology, 2)?;
    let (s, facets) = (Space::discontinuous(&mesh, 4, 1)?.with_quadrature(RULE)?, mesh.interior_facets());
    let field = |function: fn([f64; 3]) -> [f64; 1]| Vector::from_slice(device, &s.interpolate(function)?);
    let u = field(|[x, y, z]| [x * x + 3.0 * x * y - y * z + x])?;
    let v = field(|[x, y, z]| [0.5 * x * x + x * y + 2.0 * y * z])?;
    let operator = BothHessians::<D> { s: s.clone() }.on(&facets, device)?;
    assert_near(operator.applied_to(&u)?.dot(&v)?, 3.0 * [2.0, 8.0, 4.0][D - 1] * measure_of(&mesh, &facets)?);
    Ok(operator.into())
}

#[test]
fn hessians_are_exact_on_both_sides() -> Result<()> {
    for device in devices() {
        check_hessians::<3>(Topology::Hex, &device)?;
        check_hessians::<2>(Topology::Triangle, &device)?;
    }
    let cpu = Device::cpu();
    check_hessians::<1>(Topology::Line, &cpu)?;
    check_derived(&check_hessians::<2>(Topology::Quad, &cpu)?)?;
    for topology in [Topology::Tet, Topology::Prism, Topology::Pyramid] {
        check_hessians::<3>(topology, &cpu)?;
    }
    Ok(())
}

#[test]
fn the_neighbour_may_be_on_another_rank_or_across_a_rotation() -> Result<()> {
    let square = Mesh::unit_box(Topology::Quad, &[2, 2])?.mapped(1, |[x, y, z]| [x * (1.0 + x), y * (1.0 + y), z])?;
    let turned = square.periodic_between("y0", "x0", |[x, y, z]| [-y, x, z])?;
    // A quarter turn leaves this function as it is, so its Hessian has no jump.
    let energy = |mesh: &Mesh| -> Result<f64> {
        let (device, s) = (Device::cpu_with_threads(1)?, Space::discontinuous(mesh, 2, 1)?);
        let u = Vector::from_slice(&device, &s.interpolate(|[x, y, _]| [x * x * y * y])?)?;
        let result = BothHessians::<2> { s }.on(&mesh.interior_facets(), &device)?.applied_to(&u)?;
        Ok(mesh.ranks().sum([result.dot(&u)?])?[0])
    };
    // The square of the Hessian is `4 x⁴` on the side `y = 0`, which is 2 long.
    let expected = energy(&square)? + 2.0 * 3.0 * 4.0 * 32.0 / 5.0;
    assert_near(energy(&turned)?, expected);
    on_ranks(3, |ranks| assert_near(energy(&turned.part(&ranks, &[0, 1, 2, 0]).unwrap()).unwrap(), expected));
    Ok(())
}

#[test]
fn a_boundary_has_the_whole_hessian() -> Result<()> {
    let (device, mesh) = (Device::cpu(), curved(Topology::Quad, 1)?);
    let (s, walls) = (Space::new(&mesh, 4, 1)?.with_quadrature(RULE)?, mesh.boundary());
    let u = Vector::from_slice(&device, &s.interpolate(|[x, ..]| [x * x])?)?;
    assert_near(OnWall { s }.on(&walls, &device)?.applied_to(&u)?.sum()?, 2.0 * measure_of(&mesh, &walls)?);
    Ok(())
}

fn check_gradients<const D: usize>(space: Space, device: &Device) -> Result<()> {
    let (s, facets) = (space.with_quadrature(RULE)?, space.mesh().interior_facets());
    let result = BothGradients::<D> { s: s.clone() }.on(&facets, device)?.applied_to(&linear::<D>(&s, device, 0)?)?;
    let product: f64 = (0..D * D).map(|k| SLOPES[0][k / D][k % D] * SLOPES[1][k / D][k % D]).sum();
    assert_near(result.dot(&linear::<D>(&s, device, 1)?)?, 3.0 * product * measure_of(s.mesh(), &facets)?);
    Ok(())
}

#[test]
fn gradients_of_vector_elements_are_exact_on_both_sides() -> Result<()> {
    let cpu = Device::cpu();
    for family in [Space::nedelec, Space::raviart_thomas] {
        for device in devices() {
            check_gradients::<2>(family(&curved(Topology::Quad, 2)?, 4)?, &device)?;
        }
        check_gradients::<2>(family(&curved(Topology::Triangle, 1)?, 4)?, &cpu)?;
        check_gradients::<3>(family(&curved(Topology::Hex, 2)?, 4)?, &cpu)?;
        check_gradients::<3>(family(&curved(Topology::Tet, 1)?, 5)?, &cpu)?;
    }
    Ok(())
}
