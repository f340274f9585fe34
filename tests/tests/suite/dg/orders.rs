//! Errors against known solutions, on curved cells.

use ceed_dsl::prelude::*;
use ceed_dsl_examples::{InteriorPenalty, Wave};
use ceed_dsl_tests::on_ranks;

use super::laplacian;
use crate::de_rham::bend;
use crate::programs::poisson::Diffusion;

/// Asserts that `error` falls at `order`, less a margin for coarse meshes, on bent boxes with so many cells along a side.
#[track_caller]
fn assert_order(cell: Topology, counts: [usize; 2], order: f64, error: impl Fn(&Mesh) -> f64) {
    let [coarse, fine] =
        counts.map(|n| error(&Mesh::unit_box(cell, &[n; 3][..cell.dim()]).unwrap().mapped(3, bend).unwrap()));
    let found = (coarse / fine).log(counts[1] as f64 / counts[0] as f64);
    assert!(found > order - 0.25, "{cell}: order {found}, not {order}, from {coarse} to {fine}");
}

/// The L2 error in solving for a wave, whose values on the boundary are held by Nitsche's terms.
fn wave_error<const D: usize>(space: &Space, system: &Composite) -> f64 {
    let (device, mesh) = (system.device(), space.mesh());
    let wave = Wave::<D> { k: SVector::from_fn(|k| 2.0 - 0.5 * k as f64), phase: 0.3 };
    let mut load = wave.load(space, device, 0.0, wave.k.dot(wave.k)).unwrap();
    load.axpy(1.0, &InteriorPenalty { space, device }.wall_load(&mesh.boundary(), wave, 0.0, 1.0).unwrap()).unwrap();
    let (multigrid, mut u) = (Multigrid::new(system, None).unwrap(), load.clone());
    Cg::new(system).preconditioner(&multigrid).max_iterations(100).solve(&load, &mut u).unwrap();
    space.l2_error(&u.to_vec().unwrap(), |x| wave.at(x)).unwrap()
}

#[test]
fn interior_penalty_has_one_order_more_than_its_degree() {
    fn error<const D: usize>(mesh: &Mesh, degree: usize) -> f64 {
        let space = Space::discontinuous(mesh, degree, 1).unwrap();
        wave_error::<D>(&space, &laplacian::<D>(&space, &Device::cpu()))
    }
    for (cell, degree) in [(Topology::Triangle, 1), (Topology::Quad, 2), (Topology::Triangle, 3)] {
        assert_order(cell, [4, 8], degree as f64 + 1.0, |mesh| error::<2>(mesh, degree));
    }
    for cell in [Topology::Hex, Topology::Tet, Topology::Prism] {
        assert_order(cell, [2, 3], 3.0, |mesh| error::<3>(mesh, 2));
    }
}

#[test]
fn nitsche_holds_a_continuous_function_on_a_curved_boundary() {
    for (cell, degree) in [(Topology::Quad, 2), (Topology::Triangle, 3)] {
        assert_order(cell, [4, 8], degree as f64 + 1.0, |mesh| {
            let (space, device) = (&Space::new(mesh, degree, 1).unwrap(), &Device::cpu());
            let wall = InteriorPenalty::<2> { space, device }.on_wall(&mesh.boundary()).unwrap();
            wave_error::<2>(
                space,
                &Diffusion::<2> { s: space.clone() }.on(&mesh.cells(), device).unwrap().with(wall).unwrap(),
            )
        });
    }
}

#[operator(input(u, space = s), output(v, space = s))]
fn advection(#[grad(u)] du: SVector<2>, #[param] wind: SVector<2>, #[interp(v)] v: &mut f64) {
    *v = wind.dot(du);
}

#[operator(input(u, space = s), output(v, space = s))]
fn upwind(
    #[interp(u)] u: f64,
    #[interp(u, outer)] u_outer: f64,
    #[normal] n: SVector<2>,
    #[param] wind: SVector<2>,
    #[interp(v)] v: &mut f64,
) {
    *v = wind.dot(n).min(0.0) * (u_outer - u);
}

/// The same on the boundary, where the neighbour is the exact solution.
#[operator(input(u, space = s), output(v, space = s))]
fn inflow(
    #[interp(u)] u: f64,
    #[position] x: SVector<2>,
    #[normal] n: SVector<2>,
    #[param] wind: SVector<2>,
    #[interp(v)] v: &mut f64,
) {
    *v = wind.dot(n).min(0.0) * ((3.0 * (x[0] * wind[1] - x[1] * wind[0])).sin() - u);
}

#[test]
fn upwind_advection_has_one_order_more_than_its_degree() {
    let (wind, device) = (SVector::new([1.0, 0.6]), &Device::cpu());
    for (cell, degree) in [(Topology::Triangle, 1), (Topology::Quad, 3)] {
        assert_order(cell, [4, 8], degree as f64 + 1.0, |mesh| {
            let s = Space::discontinuous(mesh, degree, 1).unwrap();
            let residual = Advection { s: s.clone(), wind }.on(&mesh.cells(), device).unwrap();
            let residual =
                residual.with(Upwind { s: s.clone(), wind }.on(&mesh.interior_facets(), device).unwrap()).unwrap();
            let residual = residual.with(Inflow { s: s.clone(), wind }.on(&mesh.boundary(), device).unwrap()).unwrap();
            let mut u = Vector::zeros(device, s.num_dofs()).unwrap();
            Newton::new(residual).solve(&mut u).unwrap();
            s.l2_error(&u.to_vec().unwrap(), |[x, y, _]| [(3.0 * (x * wind[1] - y * wind[0])).sin()]).unwrap()
        });
    }
}

#[test]
fn multigrid_solves_across_ranks_as_on_one() {
    let error = |ranks: Ranks| {
        let mesh = Mesh::unit_box_on(&ranks, Topology::Quad, &[6, 4]).unwrap().mapped(2, bend).unwrap();
        let space = Space::discontinuous(&mesh, 4, 1).unwrap();
        wave_error::<2>(&space, &laplacian::<2>(&space, &Device::cpu()))
    };
    let whole = error(Ranks::default());
    assert!(whole < 1e-5 && on_ranks(3, error).iter().all(|part| (part - whole).abs() < 1e-8), "{whole}");
}
