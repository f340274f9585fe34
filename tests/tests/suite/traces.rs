//! What a GPU does differently on facets and with discontinuous spaces, compared with the CPU.

use anyhow::Result;
use ceed_dsl::prelude::*;
use ceed_dsl_tests::{data_path, devices};

use crate::operators::assert_close;

/// Every value and derivative on both sides reaches every output, and no two alike.
#[operator(input(u, space = s), output(v, space = s))]
fn gradients<const C: usize, const D: usize>(
    #[interp(u)] u: SVector<C>,
    #[interp(u, outer)] u_outer: SVector<C>,
    #[grad(u)] du: SMatrix<C, D>,
    #[grad(u, outer)] du_outer: SMatrix<C, D>,
    #[position] x: SVector<D>,
    #[size(outer)] h: f64,
    #[side] side: f64,
    #[interp(v)] v: &mut SVector<C>,
    #[grad(v)] dv: &mut SMatrix<C, D>,
) {
    *v = u + (2.0 + side) * u_outer + h * ((du - 3.0 * du_outer) * x);
    *dv = (h * u_outer[0].sin()) * du + du_outer;
}

/// The same in a linear form, which has a transpose.
#[operator(input(u, space = s), output(v, space = s))]
fn upwind(
    #[interp(u)] u: f64,
    #[interp(u, outer)] u_outer: f64,
    #[grad(u, outer)] du_outer: SVector<3>,
    #[normal] n: SVector<3>,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<3>,
) {
    *v = u + n[0] * u_outer + du_outer[1];
    *dv = u * n + du_outer;
}

#[operator(input(u, space = s), output(v, space = s))]
fn flux(
    #[interp(u)] u: SVector<5>,
    #[interp(u, outer)] u_outer: SVector<5>,
    #[normal] n: SVector<3>,
    #[interp(v)] v: &mut SVector<5>,
) {
    *v = n[0] * u + u[4] * u_outer;
}

#[operator(input(u, space = s), output(v, space = s))]
fn curls(
    #[interp(u)] u: SVector<3>,
    #[interp(u, outer)] u_outer: SVector<3>,
    #[curl(u)] curl: SVector<3>,
    #[curl(u, outer)] curl_outer: SVector<3>,
    #[interp(v)] v: &mut SVector<3>,
    #[curl(v)] curl_v: &mut SVector<3>,
) {
    *v = u + 2.0 * curl_outer;
    *curl_v = curl - 3.0 * u_outer;
}

#[operator(input(u, space = s), output(v, space = s))]
fn wall(#[interp(u)] u: SVector<2>, #[div(u)] div: f64, #[normal] n: SVector<2>, #[interp(v)] v: &mut SVector<2>) {
    *v = u + div * n;
}

#[operator(input(u, space = s), output(v, space = s))]
fn mass(#[interp(u)] u: f64, #[interp(v)] v: &mut f64) {
    *v = u;
}

/// Its cells are turned at random. They are then bent, so that no two points have the same Jacobian.
fn shuffled(name: &str, degree: usize) -> Result<Mesh> {
    let mesh = Mesh::from_gmsh(std::fs::read(data_path(&format!("spaces/{name}.msh")))?.as_slice())?;
    Ok(mesh.mapped(degree, |[x, y, z]| [x + 0.1 * x * y * y, y + 0.1 * x * (x + z), z + 0.1 * x * y * z])?)
}

/// Overwrites a vector that is not zero, and then adds to the result.
fn compare<A: Into<Composite>>(build: impl Fn(&Device) -> ceed_dsl::Result<A>) -> Result<()> {
    let twice = |device: &Device| -> Result<_> {
        let operator: Composite = build(device)?.into();
        let input: Vec<_> = (0..operator.input_len()).map(|n| (n as f64).powi(2).sin()).collect();
        let u = Vector::from_slice(device, &input)?;
        let mut v = u.clone();
        operator.apply(&u, &mut v)?;
        operator.apply_add(&u, &mut v)?;
        Ok(v.to_vec()?)
    };
    let expected = twice(&Device::cpu().deterministic())?;
    assert!(expected.iter().any(|&entry| entry != 0.0));
    for device in devices() {
        assert_close(&twice(&device)?, &expected, &format!("on {device}"));
    }
    Ok(())
}

#[test]
fn more_points_than_nodes_are_read_and_written_on_both_sides() -> Result<()> {
    for name in ["hexahedra", "tetrahedra"] {
        let mesh = shuffled(name, 1)?;
        let s = Space::discontinuous(&mesh, 2, 1)?.with_quadrature(Quadrature::Gauss(4))?;
        let build = |device: &Device| Ok(Composite::from(Upwind { s: s.clone() }.on(&mesh.interior_facets(), device)?));
        compare(build)?;
        compare(|device| build(device)?.transpose())?;
    }
    Ok(())
}

#[test]
fn five_collocated_components_on_a_deterministic_device() -> Result<()> {
    let mesh = shuffled("hexahedra", 1)?;
    let s = Space::discontinuous(&mesh, 2, 5)?.with_quadrature(Quadrature::Gauss(3))?;
    compare(|device| Flux { s: s.clone() }.on(&mesh.interior_facets(), &device.deterministic()))
}

#[test]
fn a_continuous_space_with_fewer_points_than_nodes_on_curved_cells() -> Result<()> {
    let mesh = shuffled("hexahedra", 2)?;
    let s = Space::new(&mesh, 3, 2)?.with_quadrature(Quadrature::Gauss(3))?;
    compare(|device| Gradients::<2, 3> { s: s.clone() }.on(&mesh.interior_facets(), device))
}

#[test]
fn many_components_go_one_at_a_time() -> Result<()> {
    let mesh = shuffled("quadrilaterals", 1)?;
    let s = Space::discontinuous(&mesh, 3, 9)?.with_quadrature(Quadrature::Gauss(4))?;
    compare(|device| Gradients::<9, 2> { s: s.clone() }.on(&mesh.interior_facets(), device))
}

#[test]
fn fields_that_do_not_fit_shared_memory_together_take_turns() -> Result<()> {
    let mesh = shuffled("hexahedra", 2)?;
    let s = Space::discontinuous(&mesh, 2, 2)?.with_quadrature(Quadrature::Gauss(8))?;
    compare(|device| Gradients::<2, 3> { s: s.clone() }.on(&mesh.interior_facets(), device))
}

#[test]
fn vector_elements_have_traces() -> Result<()> {
    let mesh = shuffled("hexahedra", 1)?;
    let s = Space::nedelec(&mesh, 2)?;
    compare(|device| Curls { s: s.clone() }.on(&mesh.interior_facets(), device))?;
    let mesh = shuffled("quadrilaterals", 1)?;
    let s = Space::raviart_thomas(&mesh, 3)?;
    compare(|device| Wall { s: s.clone() }.on(&mesh.boundary(), device))
}

#[test]
fn an_output_that_covers_part_of_its_vector_zeroes_the_rest() -> Result<()> {
    let mesh = shuffled("quadrilaterals", 1)?;
    let [_, s] = Space::joined([Space::new(&mesh, 1, 1)?, Space::discontinuous(&mesh, 2, 1)?])?;
    compare(|device| Mass { s: s.clone() }.on(&mesh.cells(), device))
}
