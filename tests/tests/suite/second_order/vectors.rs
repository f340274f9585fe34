//! `#[grad]` of H(div) and H(curl) fields.

use ceed_dsl::Result;
use ceed_dsl::prelude::*;
use ceed_dsl_tests::devices;

use super::{VOLUME, assert_near, assert_symmetric, check_derived, curved};
use crate::meshes::{assert_refusals, read};

#[operator(input(u, space = s), output(v, space = s))]
fn viscosity<const D: usize>(#[grad(u)] du: SMatrix<D, D>, #[grad(v)] dv: &mut SMatrix<D, D>) {
    *dv = du;
}

/// It tells a gradient from its transpose.
#[operator(input(u, space = s), output(v, space = s))]
fn transport(#[grad(u)] du: SMatrix<2, 2>, #[grad(v)] dv: &mut SMatrix<2, 2>, #[interp(v)] v: &mut SVector<2>) {
    *dv = du;
    *v = du * SVector::from([0.0, 1.0]);
}

pub const SLOPES: [[[f64; 3]; 3]; 2] =
    [[[2.0, 0.3, -0.7], [1.3, -1.0, 0.5], [0.2, -0.9, 1.5]], [[0.4, -1.1, 0.2], [0.6, 0.9, 1.3], [-0.8, 0.1, -0.6]]];

pub fn linear<const D: usize>(space: &Space, device: &Device, n: usize) -> Result<Vector> {
    let field =
        |x: [f64; 3]| std::array::from_fn::<_, D, _>(|a| 1.0 + (0..D).map(|b| SLOPES[n][a][b] * x[b]).sum::<f64>());
    Vector::from_slice(device, &space.interpolate(field)?)
}

/// The space must hold the linear vectors, although its cells are curved.
fn check_exact<const D: usize>(space: Space, device: &Device) -> Result<()> {
    let s = space.with_quadrature(Quadrature::Gauss(2))?;
    let operator = Viscosity::<D> { s: s.clone() }.on(&s.mesh().cells(), device)?;
    let expected: f64 = (0..D * D).map(|k| SLOPES[0][k / D][k % D] * SLOPES[1][k / D][k % D]).sum();
    assert_near(
        operator.applied_to(&linear::<D>(&s, device, 0)?)?.dot(&linear::<D>(&s, device, 1)?)?,
        VOLUME * expected,
    );
    assert_symmetric(&operator)
}

#[test]
fn they_are_exact_on_curved_cells_of_every_shape() -> Result<()> {
    let cpu = Device::cpu();
    for device in devices() {
        check_exact::<3>(Space::nedelec(&curved(Topology::Hex, 1)?, 4)?, &device)?;
    }
    check_exact::<3>(Space::raviart_thomas(&curved(Topology::Hex, 1)?, 4)?, &cpu)?;
    for family in [Space::nedelec, Space::raviart_thomas] {
        check_exact::<2>(family(&curved(Topology::Quad, 2)?, 4)?, &cpu)?;
        check_exact::<2>(family(&curved(Topology::Triangle, 1)?, 4)?, &cpu)?;
        check_exact::<3>(family(&curved(Topology::Prism, 1)?, 4)?, &cpu)?;
        check_exact::<3>(family(&curved(Topology::Tet, 1)?, 5)?, &cpu)?;
    }
    Ok(())
}

#[test]
fn they_go_with_values_and_into_derived_operators() -> Result<()> {
    let cpu = Device::cpu();
    let quads = Space::raviart_thomas(&curved(Topology::Quad, 2)?, 4)?;
    let cases = devices().into_iter().map(|device| (quads.clone(), device));
    for (s, device) in cases.chain([(Space::nedelec(&curved(Topology::Triangle, 1)?, 4)?, cpu.clone())]) {
        let operator = Transport { s: s.clone() }.on(&s.mesh().cells(), &device)?;
        let along_x = Vector::from_slice(&device, &s.interpolate(|_| [1.0, 0.0])?)?;
        assert_near(operator.applied_to(&linear::<2>(&s, &device, 0)?)?.dot(&along_x)?, VOLUME * SLOPES[0][0][1]);
        if device == cpu {
            check_derived(&operator)?;
        }
    }
    Ok(())
}

#[test]
fn on_a_surface_or_with_another_type_they_are_refused() -> Result<()> {
    let refusal =
        |mesh: Mesh| Viscosity::<3> { s: Space::nedelec(&mesh, 1).unwrap() }.on(&mesh.cells(), &Device::cpu()).err();
    assert_refusals([
        (refusal(read("generated/sphere_surface_tri_o2")), "H(div) or H(curl) field on a surface"),
        (refusal(curved(Topology::Quad, 1)?), "gives an `SMatrix<2, 2>`"),
    ]);
    Ok(())
}
