//! Kernels on tetrahedra that the bake-off lacks, as AMD's cards would get them.

use ceed_dsl::Result;
use ceed_dsl::prelude::*;

#[operator(input(u, space = s), output(v, space = s))]
fn neo_hookean(#[grad(u)] du: SMatrix<3, 3>, #[grad(v)] stress: &mut SMatrix<3, 3>) {
    let f = SMatrix::identity() + du;
    let f_inv_t = f.inverse().transpose();
    *stress = f - f_inv_t + f.det().ln() * f_inv_t;
}

#[operator(input(u, space = s), output(v, space = s))]
fn maxwell(
    #[interp(u)] u: SVector<3>,
    #[curl(u)] curl_u: SVector<3>,
    #[interp(v)] v: &mut SVector<3>,
    #[curl(v)] curl_v: &mut SVector<3>,
) {
    *v = u;
    *curl_v = curl_u;
}

#[operator(input(u, space = s), output(v, space = s))]
fn jumps(
    #[interp(u)] u: f64,
    #[interp(u, outer)] u_outer: f64,
    #[grad(u)] du: SVector<3>,
    #[grad(u, outer)] du_outer: SVector<3>,
    #[normal] n: SVector<3>,
    #[size] h: f64,
    #[size(outer)] h_outer: f64,
    #[interp(v)] v: &mut f64,
    #[grad(v)] dv: &mut SVector<3>,
) {
    *v = (1.0 / h + 1.0 / h_outer) * (u - u_outer) - 0.5 * (du + du_outer).dot(n);
    *dv = 0.5 * (u_outer - u) * n;
}

#[test]
#[ignore = "needs hiprtc"]
fn tetrahedra_spill_nothing_on_amd() -> Result<()> {
    let (cpu, mesh) = (Device::cpu(), Mesh::distorted_box(Topology::Tet, 1, 27)?);
    let curved = mesh.mapped(2, |[x, y, z]| [x + 0.1 * y * y, y, z])?;
    let s = Space::new(&curved, 2, 3)?.with_quadrature(Quadrature::Order(4))?;
    let at_rest = Vector::zeros(&cpu, s.num_dofs())?;
    let operators: [Composite; 3] = [
        NeoHookean { s }.on(&curved.cells(), &cpu)?.linearize(&at_rest)?,
        Maxwell { s: Space::nedelec(&mesh, 2)? }.on(&mesh.cells(), &cpu)?.into(),
        Jumps { s: Space::discontinuous(&mesh, 2, 1)? }.on(&mesh.interior_facets(), &cpu)?.into(),
    ];
    for part in operators.iter().flat_map(Composite::parts) {
        for architecture in ["gfx90a", "gfx942"] {
            let log = Device::cross_compile(architecture, &part.source()?)?;
            assert!(log.contains("VGPRs Spill: 0 "), "{} on {architecture}: {log}", part.describe()?);
        }
    }
    Ok(())
}
