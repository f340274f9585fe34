//! Meshes with prisms and pyramids: their spaces conform, and problems on them are solved.

use ceed_dsl::Topology::{Hex, Prism, Pyramid, Tet};
use ceed_dsl::prelude::*;

use super::spaces::assert_conforming;
use super::{assert_near, assert_refusals, file, integrals, parse, read};
use crate::programs::mass::Mass;
use crate::programs::poisson::Diffusion;

/// The mass and the stiffness operator on all the cells.
pub(super) fn forms(space: &Space, device: &Device) -> (Composite, Composite) {
    let (s, cells) = (space.clone(), space.mesh().cells());
    let mass = Mass { s: s.clone() }.on(&cells, device).unwrap();
    (mass.into(), Diffusion::<3> { s }.on(&cells, device).unwrap().into())
}

/// The L2 error and the iterations of multigrid for a harmonic function that is given on the boundary.
fn solve_laplace(mesh: &Mesh, degree: usize, exact: impl Fn([f64; 3]) -> [f64; 1] + Sync) -> (f64, usize) {
    let (device, space) = (Device::cpu(), Space::new(mesh, degree, 1).unwrap());
    let (_, stiffness) = forms(&space, &device);
    let (fixed, values) = (space.dofs_on(&mesh.boundary()).unwrap(), space.interpolate(&exact).unwrap());
    let on_walls: Vec<_> = fixed.iter().map(|&dof| values[dof]).collect();
    let walls = Dirichlet::new(&device, space.num_dofs(), &fixed, &on_walls).unwrap();
    let [load, mut u] = [(); 2].map(|()| Vector::zeros(&device, space.num_dofs()).unwrap());
    let multigrid = Multigrid::new(&stiffness, &walls).unwrap();
    let cg = Cg::new(&stiffness).dirichlet(&walls).preconditioner(&multigrid).tolerance(1e-12);
    let iterations = cg.solve(&load, &mut u).unwrap().iterations;
    (space.l2_error(&u.to_vec().unwrap(), exact).unwrap(), iterations)
}

#[test]
fn all_four_shapes_agree_on_their_nodes() {
    let mesh = read("high-order/hybrid_o2_v22");
    assert!(mesh.topologies().eq([Hex, Tet, Prism, Pyramid]));
    assert_near(integrals(&mesh, &mesh.boundary()).flux, 3.0 * integrals(&mesh, &mesh.cells()).measure, 1e-12, "flux");
    for (mesh, degree) in [(&mesh, 4), (&mesh, 7), (&read("generated/slab_prism_o1"), 4)] {
        let space = Space::new(mesh, degree, 1).unwrap();
        assert_conforming(&space, space.elements(&mesh.cells()).unwrap());
        assert_conforming(&space, space.elements(&mesh.boundary()).unwrap());
    }
}

#[test]
fn the_default_rule_gives_the_volume_of_curved_cells() {
    let bend = |[x, y, z]: [f64; 3]| [x + 0.1 * (y * z).sin(), y + 0.1 * (x * z).exp(), z + 0.1 * (x * y).sin()];
    for (topology, order) in [Prism, Pyramid].into_iter().flat_map(|shape| [1, 2, 3].map(|order| (shape, order))) {
        let mesh = Mesh::unit_box(topology, &[1, 1, 1]).unwrap().mapped(order, bend).unwrap();
        let volume = integrals(&mesh, &mesh.boundary()).flux / 3.0;
        for space in [Space::new(&mesh, 1, 1).unwrap(), Space::discontinuous(&mesh, 0, 1).unwrap()] {
            let ones = Vector::from_slice(&Device::cpu(), &vec![1.0; space.num_dofs()]).unwrap();
            let mass = forms(&space, ones.device()).0;
            assert_near(mass.applied_to(&ones).unwrap().sum().unwrap(), volume, 1e-13, topology);
        }
    }
}

#[test]
fn errors_fall_at_the_order_of_the_space_on_curved_cells() {
    let harmonic = |[x, y, z]: [f64; 3]| [(0.6 * x + 0.8 * y).sin() * z.exp()];
    for (topology, degree) in [Prism, Pyramid].into_iter().flat_map(|shape| [1, 2, 3].map(|degree| (shape, degree))) {
        let [coarse, fine] = [2, 4].map(|cells| {
            let mesh = Mesh::unit_box(topology, &[cells; 3]).unwrap();
            let bent = mesh.mapped(2, |[x, y, z]| [x + 0.2 * y * z, y + 0.1 * x * x, z + 0.2 * x * y]).unwrap();
            solve_laplace(&bent, degree, harmonic).0
        });
        let order = (coarse / fine).log2();
        assert!((order - (degree + 1) as f64).abs() < 0.25, "{topology}, degree {degree}: {order}");
    }
}

#[test]
fn multigrid_coarsens_all_four_shapes_to_the_spaces_of_lower_degree() {
    let mesh = read("high-order/hybrid_o2_v22").mapped(1, |x| x).unwrap();
    for (degree, coarser) in [(2, 1), (4, 2), (5, 3), (6, 3), (7, 4), (8, 4)] {
        let space = Space::new(&mesh, degree, 1).unwrap().with_quadrature(Quadrature::Order(2)).unwrap();
        let (_, transfer) = forms(&space, &Device::cpu()).1.coarsen().unwrap().unwrap();
        assert_eq!(transfer.coarse_len(), Space::new(&mesh, coarser, 1).unwrap().num_dofs(), "degree {degree}");
    }
    let (error, iterations) = solve_laplace(&mesh, 4, |[x, y, z]| [x * y * z + x * x - z * z]);
    assert!(error < 1e-10 && iterations < 40, "an error of {error} after {iterations} iterations");
}

#[test]
fn cells_of_either_hand_are_read_and_unusable_ones_are_named() {
    let nodes = ["0 0 0", "1 0 0", "0 1 0", "0 0 1", "1 0 1", "0 1 1", "0.5 -1 0.5", "0 0 0.5", "1 0 0.5", "0 1 0.5"];
    let mesh = |elements: &[&str]| parse(&file(&nodes, elements));
    for (prism, pyramid) in [("6 0 1 2 3 4 5 6", "7 0 1 4 5 2 7"), ("6 0 4 5 6 1 2 3", "7 0 1 2 5 4 7")] {
        let mesh = mesh(&[prism, pyramid]).unwrap();
        assert_near(integrals(&mesh, &mesh.cells()).measure, 1.0 / 2.0 + 1.0 / 3.0, 1e-14, prism);
        assert_eq!(mesh.boundary().num_elem(), 8);
    }
    assert_refusals([
        (mesh(&["6 0 1 2 3 4 6 5"]).err(), "cell 1 is tangled"),
        (mesh(&["7 0 1 2 4 5 7"]).err(), "cell 1 is tangled"),
        (mesh(&["7 0 1 2 5 4 8"]).err(), "cell 1 is degenerate"),
        (mesh(&["6 0 1 2 3 4 5 3"]).err(), "cell 1 is degenerate"),
        (mesh(&["6 0 1 2 3 4 5 6", "6 0 4 5 6 8 9 10"]).err(), "overlap"),
        (mesh(&["6 0 1 2 3 4 5 6", "4 0 1 2 5 7", "4 0 1 5 4 7"]).err(), "lies on a quadrilateral"),
        (mesh(&["6 0 1 2 3 4 5 6", "7 0 1 2 9 8 7", "7 0 8 9 5 4 7"]).err(), "hanging node"),
        (mesh(&["111 0 1 2 3"]).err(), "incomplete"),
    ]);
}
