//! The discrete derivatives and the transfers, on random functions.
//!
//! They give a shared unknown the mean of its cells' values. So they match the derivative within each cell
//! only if the cells agree on every edge and face, which makes these the tests of conformity too.

use ceed_dsl::prelude::*;
use ceed_dsl::{DeviceKind, Transfer};
use ceed_dsl_tests::devices;
use rayon::prelude::*;

use super::{SHUFFLED, curved, norm, random};
use crate::meshes::{assert_near, assert_refusals};

#[operator(input(u, space = from), data(w, space = into), output(e, space = cells))]
fn gradient_gap<const D: usize>(#[grad(u)] du: SVector<D>, #[interp(w)] w: SVector<D>, #[interp(e)] e: &mut f64) {
    *e = (du - w).norm();
}

#[operator(input(u, space = from), data(w, space = into), output(e, space = cells))]
fn rotated_gradient_gap(#[grad(u)] du: SVector<2>, #[interp(w)] w: SVector<2>, #[interp(e)] e: &mut f64) {
    *e = (du[1] - w[0]).abs() + (du[0] + w[1]).abs();
}

#[operator(input(u, space = from), data(w, space = into), output(e, space = cells))]
fn curl_gap<const C: usize>(#[curl(u)] du: SVector<C>, #[interp(w)] w: SVector<C>, #[interp(e)] e: &mut f64) {
    *e = (du - w).norm();
}

#[operator(input(u, space = from), data(w, space = into), output(e, space = cells))]
fn divergence_gap(#[div(u)] du: f64, #[interp(w)] w: f64, #[interp(e)] e: &mut f64) {
    *e = (du - w).abs();
}

#[operator(input(u, space = from), data(w, space = into), output(e, space = cells))]
fn value_gap<const C: usize>(#[interp(u)] u: SVector<C>, #[interp(w)] w: SVector<C>, #[interp(e)] e: &mut f64) {
    *e = (u - w).norm();
}

/// Asserts that `$transfer` gives what the operator `$gap` compares it with, and that it has a transpose.
macro_rules! assert_exact {
    ($gap:ident $(::<$n:tt>)?, $from:expr, $transfer:ident, $into:expr, $device:expr) => {{
        let (from, into) = ($from.clone(), $into.clone());
        let (transfer, u) = (from.$transfer(&into, $device).unwrap(), random(&from, $device));
        let (w, mesh) = (transfer.applied_to(&u).unwrap(), from.mesh().clone());
        let (size, what) = (norm(&into, &w), format!("{from:?} into {into:?} on {mesh:?}"));
        assert_is_transposed(&transfer, &u, &random(&into, $device));
        let cells = Space::discontinuous(&mesh, 0, 1).unwrap().with_quadrature(Quadrature::Gauss(3)).unwrap();
        let gap = $gap $(::<$n>)? { from, into, cells, w }.on(&mesh.cells(), $device).unwrap();
        let gap = gap.applied_to(&u).unwrap().sum().unwrap();
        assert!(size > 1e-3 && gap < 1e-11 * size, "{what}: {gap} of {size}");
        transfer
    }};
}

fn assert_is_transposed(transfer: &Transfer, u: &Vector, w: &Vector) {
    let (forth, mut back) = (transfer.applied_to(u).unwrap(), u.clone());
    transfer.restrict(w, &mut back).unwrap();
    let gap = forth.dot(w).unwrap() - back.dot(u).unwrap();
    assert!(gap.abs() < 1e-13 * forth.norm().unwrap() * w.norm().unwrap(), "{gap}");
}

/// The second derivative of the first must vanish beside that of a random function as large.
fn assert_vanishes(second: &Transfer, first: &Transfer, [from, between]: [&Space; 2]) {
    let device = LinearOperator::device(first);
    let (image, other) = (first.applied_to(&random(from, device)).unwrap(), random(between, device));
    let gain = |u: &Vector| second.applied_to(u).unwrap().norm().unwrap() / u.norm().unwrap();
    assert!(gain(&image) < 1e-12 * gain(&other), "{between:?}: {} of {}", gain(&image), gain(&other));
}

fn assert_is_a_complex(mesh: &Mesh, degree: usize, device: &Device) {
    let (h1, l2) = (Space::new(mesh, degree, 1).unwrap(), Space::density(mesh, degree - 1).unwrap());
    let (hcurl, hdiv) = (Space::nedelec(mesh, degree).unwrap(), Space::raviart_thomas(mesh, degree).unwrap());
    let div = assert_exact!(DivergenceGap, hdiv, divergence, l2, device);
    if mesh.dim() == 2 {
        let grad = assert_exact!(GradientGap::<2>, h1, gradient, hcurl, device);
        assert_vanishes(&assert_exact!(CurlGap::<1>, hcurl, curl, l2, device), &grad, [&h1, &hcurl]);
        assert_vanishes(&div, &assert_exact!(RotatedGradientGap, h1, curl, hdiv, device), [&h1, &hdiv]);
    } else {
        let curl = assert_exact!(CurlGap::<3>, hcurl, curl, hdiv, device);
        assert_vanishes(&curl, &assert_exact!(GradientGap::<3>, h1, gradient, hcurl, device), [&h1, &hcurl]);
        assert_vanishes(&div, &curl, [&hcurl, &hdiv]);
    }
}

#[test]
fn derivatives_are_exact_and_vanish_twice_on_curved_cells_in_every_orientation() {
    SHUFFLED.into_par_iter().for_each(|name| {
        let (mesh, device) = (curved(name), &devices()[0]);
        let highest = |cell: Topology| match cell {
            Topology::Prism => 4,
            Topology::Tet => 6,
            _ => 8,
        };
        let highest = mesh.topologies().map(highest).min().unwrap();
        // On a GPU each degree has a dozen kernels of its own to compile.
        let is_tried = |degree: &usize| device.kind() == DeviceKind::Cpu || [2, highest].contains(degree);
        (1..=highest).filter(is_tried).for_each(|degree| assert_is_a_complex(&mesh, degree, device));
    });
}

#[test]
fn gpu_kernels_take_gradients_across_every_kind_of_face() {
    let (mesh, device) = (curved("prisms_hexahedra"), devices().pop().unwrap());
    let (h1, hcurl) = (Space::new(&mesh, 2, 1).unwrap(), Space::nedelec(&mesh, 2).unwrap());
    assert_exact!(GradientGap::<3>, h1, gradient, hcurl, &device);
}

#[test]
fn a_higher_degree_holds_the_function_and_gives_it_back() {
    let device = &Device::cpu();
    let there_and_back = |[low, high]: &[Space; 2], up: Transfer| {
        let u = random(low, device);
        let mut back = high.transfer(low, device).unwrap().applied_to(&up.applied_to(&u).unwrap()).unwrap();
        back.axpy(-1.0, &u).unwrap();
        assert!(back.norm().unwrap() < 1e-12 * u.norm().unwrap(), "{low:?} on {:?}", low.mesh());
    };
    for (name, degrees) in SHUFFLED.into_iter().zip([[1, 2], [2, 3], [2, 4]].into_iter().cycle()) {
        let mesh = curved(name);
        for family in [Space::nedelec, Space::raviart_thomas] {
            let pair = degrees.map(|degree| family(&mesh, degree).unwrap());
            match mesh.dim() {
                2 => there_and_back(&pair, assert_exact!(ValueGap::<2>, pair[0], transfer, pair[1], device)),
                _ => there_and_back(&pair, assert_exact!(ValueGap::<3>, pair[0], transfer, pair[1], device)),
            }
        }
        let pair = degrees.map(|degree| Space::density(&mesh, degree - 1).unwrap());
        there_and_back(&pair, assert_exact!(ValueGap::<1>, pair[0], transfer, pair[1], device));
    }
    for mesh in ["lines", "triangles_quadrilaterals", "prisms", "tetrahedra_pyramids_hexahedra"].map(curved) {
        let [low, high] = [1, 2].map(|degree| Space::new(&mesh, degree, 2).unwrap());
        let [constant, broken] = [0, 2].map(|degree| Space::discontinuous(&mesh, degree, 2).unwrap());
        for pair in [[low, high.clone()], [high, broken.clone()], [constant, broken]] {
            there_and_back(&pair, assert_exact!(ValueGap::<2>, pair[0], transfer, pair[1], device));
        }
    }
}

#[test]
fn joined_spaces_have_derivatives_within_their_vector() {
    let (mesh, device) = (curved("tetrahedra"), Device::cpu());
    let alone = [Space::nedelec(&mesh, 2).unwrap(), Space::new(&mesh, 2, 1).unwrap()];
    let gradient = |[field, potential]: &[Space; 2]| {
        let u = Vector::from_slice(&device, &potential.interpolate(|[x, y, z]| [x * y.sin() + z]).unwrap()).unwrap();
        potential.gradient(field, &device).unwrap().applied_to(&u).unwrap()
    };
    let joined = Space::joined(alone.clone()).unwrap();
    assert_near(norm(&joined[0], &gradient(&joined)), norm(&alone[0], &gradient(&alone)), 1e-13, "the norm");
    assert_eq!(norm(&joined[1], &gradient(&joined)), 0.0);
}

#[test]
fn spaces_that_do_not_belong_together_are_refused() {
    let (mesh, device) = (curved("tetrahedra"), &Device::cpu());
    let (h1, hcurl) = (Space::new(&mesh, 2, 1).unwrap(), Space::nedelec(&mesh, 1).unwrap());
    let (hdiv, plain) = (Space::raviart_thomas(&mesh, 1).unwrap(), Space::discontinuous(&mesh, 0, 1).unwrap());
    let elsewhere = Space::raviart_thomas(&curved("tetrahedra"), 1).unwrap();
    assert_refusals([
        (
            h1.gradient(&hcurl, device).err(),
            "into a Nédélec space of degree 1; it needs the second to have at least degree 2",
        ),
        (Space::new(&mesh, 1, 3).unwrap().gradient(&hcurl, device).err(), "with 3 components"),
        (hdiv.divergence(&plain, device).err(), "`Space::density`"),
        (h1.curl(&hdiv, device).err(), "needs a Nédélec space and a Raviart-Thomas space"),
        (hcurl.transfer(&hdiv, device).err(), "two spaces of one family"),
        (hcurl.curl(&elsewhere, device).err(), "another mesh"),
    ]);
}

#[test]
fn a_derivative_on_several_ranks_has_the_right_error() {
    let whole = Mesh::unit_box(Topology::Triangle, &[2, 2]).unwrap();
    let error = |ranks| -> ceed_dsl::Result<f64> {
        let (device, mesh) = (Device::cpu(), whole.partition(&ranks)?);
        let [potentials, fields] = Space::joined([Space::new(&mesh, 2, 1)?, Space::nedelec(&mesh, 2)?])?;
        let potential = Vector::from_slice(&device, &potentials.interpolate(|[x, y, _]| [x * y])?)?;
        let field = potentials.gradient(&fields, &device)?.applied_to(&potential)?;
        fields.l2_error(&field.to_vec()?, |[x, y, _]| [y, x])
    };
    for error in ceed_dsl_tests::on_ranks(3, error) {
        assert!(error.unwrap() < 1e-13);
    }
}
