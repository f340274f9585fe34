//! p-multigrid, and what it is made of: coarse levels, Chebyshev, point blocks and sparse matrices.

use ceed_dsl::prelude::*;
use ceed_dsl::{Chebyshev, Error, OperatorError, Result};
use ceed_dsl_tests::{data_path, devices};

use crate::operators::assert_close;
use crate::operators::mesh::from_fn;
use crate::programs::poisson::Diffusion;
use crate::programs::run;

/// Linear elasticity with a spring in every point, so that it needs no conditions.
#[operator(
    input(u, restriction = dofs, basis = shape),
    output(v, restriction = dofs, basis = shape),
    geometry(x, restriction = nodes, basis = map),
)]
pub fn sprung<const D: usize>(
    #[interp(u)] u: SVector<D>,
    #[grad(u)] du: SMatrix<D, D>,
    #[interp(v)] v: &mut SVector<D>,
    #[grad(v)] dv: &mut SMatrix<D, D>,
) {
    *v = u;
    *dv = du + du.transpose() + 3.0 * du.trace() * SMatrix::<D, D>::identity();
}

pub fn elastic<const D: usize>(space: &Space, region: &ceed_dsl::Region, device: &Device) -> Result<Composite> {
    let x = Vector::from_slice(device, space.mesh().coordinates())?;
    let build =
        |Elements { dofs, shape, nodes, map, .. }| Sprung::<D> { dofs, shape, nodes, map, x: x.clone() }.build(device);
    Composite::sum(space.elements(region)?.into_iter().map(build))?.distributed(space.halo())
}

pub fn laplacian<const D: usize>(space: &Space, device: &Device) -> Result<Composite> {
    Ok(Diffusion::<D> { s: space.clone() }.on(&space.mesh().cells(), device)?.into())
}

pub fn random(device: &Device, len: usize) -> Vector {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    let values: Vec<_> = (0..len).map(|_| rng.f64() - 0.5).collect();
    Vector::from_slice(device, &values).unwrap()
}

pub fn read(name: &str) -> Mesh {
    Mesh::read_gmsh(data_path(&format!("meshes/generated/{name}.msh"))).unwrap()
}

/// Solves for a known `x`, and returns the iterations.
fn iterations(
    operator: &Composite,
    fixed: &[usize],
    inverse: impl FnOnce(&Dirichlet) -> Result<Box<dyn LinearOperator>>,
) -> Result<usize> {
    let (device, len) = (operator.device(), operator.input_len());
    let (conditions, mut exact) = (Dirichlet::zero(device, len, fixed)?, random(device, len));
    conditions.impose(&mut exact)?;
    let (inverse, mut x) = (inverse(&conditions)?, Vector::zeros(device, len)?);
    let done = Cg::new(operator)
        .dirichlet(&conditions)
        .preconditioner(&*inverse)
        .solve(&operator.applied_to(&exact)?, &mut x)?;
    x.axpy(-1.0, &exact)?;
    assert!(x.norm()? < 1e-6 * exact.norm()?, "an error of {:e}", x.norm()?);
    Ok(done.iterations)
}

fn multigrid_iterations(operator: &Composite, fixed: &[usize]) -> Result<usize> {
    iterations(operator, fixed, |conditions| Ok(Box::new(Multigrid::new(operator, conditions)?)))
}

#[test]
fn twenty_iterations_do_at_any_degree_and_size() {
    for degree in 2..=8 {
        let solve = |cells: usize| {
            let dofs = (cells * degree + 1).pow(3);
            run(&format!("poisson --preconditioner multigrid --degree {degree} --dofs {dofs}"), &Device::cpu())
        };
        let cells = 16usize.div_ceil(degree);
        let (small, large) = (solve(cells), solve(2 * cells));
        let counts = (small.iterations, large.iterations);
        assert!(counts.0.max(counts.1) <= 20 && counts.1 <= counts.0 + 2, "degree {degree}: {counts:?}");
        assert!(large.l2_error < small.l2_error || large.l2_error < Some(1e-9));
    }
}

#[test]
fn three_components_go_through_three_levels() -> Result<()> {
    let mesh = Mesh::distorted_box(Topology::Hex, 4, 400)?;
    let space = Space::new(&mesh, 4, 3)?;
    for device in devices() {
        let operator = elastic::<3>(&space, &mesh.cells(), &device)?;
        let lens = [4, 2, 1].map(|degree| Space::new(&mesh, degree, 3).unwrap().num_dofs());
        assert_eq!(Multigrid::new(&operator, None)?.level_lens(), lens);
        // A constant displacement is one on every level, and only the springs resist it.
        let constant = |len| from_fn(&device, len, |n| n % 3.0 + 1.0);
        let mut fine = operator.clone();
        while let Some((coarse, transfer)) = fine.coarsen()? {
            let (u, mut raised) = (constant(coarse.input_len()), Vector::zeros(&device, fine.input_len())?);
            transfer.prolong(&u, &mut raised)?;
            assert_close(&raised.to_vec()?, &constant(raised.len()).to_vec()?, "the prolonged constant");
            assert!((coarse.applied_to(&u)?.dot(&u)? - (1.0 + 4.0 + 9.0)).abs() < 1e-10);
            fine = coarse;
        }
        // One side is held, and another can slide.
        let mut fixed = space.dofs_on(&mesh.boundary_group("x0")?)?;
        fixed.extend(space.component_dofs_on(&mesh.boundary_group("y1")?, 1)?);
        let count = multigrid_iterations(&operator, &fixed)?;
        assert!(count <= 25, "{count} on {device}");
    }
    Ok(())
}

/// The coarse space comes from offsets alone. The mesh's own numbering says how large it must be.
#[test]
fn a_coarse_level_is_the_galerkin_product_on_any_mesh() -> Result<()> {
    let device = Device::cpu();
    for (name, degrees) in [("plate_mixed_o1", &[2, 5, 7, 8][..]), ("cube_hex_o1_rotated", &[7]), ("cube_tet_o1", &[5])]
    {
        let mesh = read(name);
        for &degree in degrees {
            let space = Space::new(&mesh, degree, mesh.dim())?.with_quadrature(Quadrature::Order(3))?;
            let build = if mesh.dim() == 2 { elastic::<2> } else { elastic::<3> };
            let fine = build(&space, &mesh.cells(), &device)?.with(build(&space, &mesh.boundary(), &device)?)?;
            let (coarse, transfer) = fine.coarsen()?.unwrap();
            assert_eq!(
                coarse.input_len(),
                Space::new(&mesh, degree.div_ceil(2), mesh.dim())?.num_dofs(),
                "{name} at {degree}"
            );

            let (u, mut raised) = (random(&device, coarse.input_len()), Vector::zeros(&device, fine.input_len())?);
            transfer.prolong(&u, &mut raised)?;
            let mut product = u.clone();
            transfer.restrict(&fine.applied_to(&raised)?, &mut product)?;
            assert_close(&coarse.applied_to(&u)?.to_vec()?, &product.to_vec()?, &format!("{name} at {degree}"));
        }
    }
    Ok(())
}

#[operator(
    input(a, restriction = pair, basis = high),
    input(b, restriction = single, basis = low),
    output(va, restriction = pair, basis = high),
    output(vb, restriction = single, basis = low),
)]
fn coupled(
    #[interp(a)] a: SVector<2>,
    #[interp(b)] b: f64,
    #[interp(va)] va: &mut SVector<2>,
    #[interp(vb)] vb: &mut f64,
) {
    *va = 3.0 * a + SVector::new([b, 0.0]);
    *vb = 2.0 * b + a[0];
}

#[test]
fn mixed_blocked_and_periodic_fields_keep_their_layout() -> Result<()> {
    // Two elements in a ring.
    let ring = |degree: usize, num_comp| {
        let offsets: Vec<_> = (0..2 * (degree + 1))
            .map(|n| ((n / (degree + 1) * degree + n % (degree + 1)) % (2 * degree)) as u32)
            .collect();
        Restriction::from_offsets(degree + 1, num_comp, 2 * degree, Components::Blocked, &offsets)
    };
    let rule = Rule::gauss(1, 8)?;
    let build = |degree: usize, device: &Device| {
        let len = 2 + 4 * degree;
        let (single, pair) = (ring(1, 1)?.within(0, len)?, ring(degree, 2)?.within(2, len)?);
        Coupled { pair, high: Basis::lagrange(degree, &rule)?, single, low: Basis::lagrange(1, &rule)? }.build(device)
    };
    for device in devices() {
        let (coarse, _) = Composite::from(build(6, &device)?).coarsen()?.unwrap();
        let u = random(&device, 14);
        assert_close(&coarse.applied_to(&u)?.to_vec()?, &build(3, &device)?.applied_to(&u)?.to_vec()?, "degree 3");
        assert!(Composite::from(build(1, &device)?).coarsen()?.is_none());
    }
    Ok(())
}

#[test]
fn simplices_and_a_single_pinned_node_converge() -> Result<()> {
    let device = Device::cpu();
    let (tets, sphere) = (Space::new(&read("cube_tet_o1"), 3, 1)?, Space::new(&read("sphere_surface_tri_o2"), 4, 1)?);
    // The sphere's node is no vertex, so no coarse node is in its place.
    for (space, fixed) in [(&tets, tets.dofs_on(&tets.mesh().boundary())?), (&sphere, vec![6])] {
        let count = multigrid_iterations(&laplacian::<3>(space, &device)?, &fixed)?;
        assert!(count <= 30, "{count} on {space:?}");
    }
    Ok(())
}

#[test]
fn newton_coarsens_each_jacobian() {
    use crate::newton::elasticity;
    let run = |flags: &str, device: &Device| {
        let line = format!("elasticity --cells 1 --traction 4e-4 {flags}");
        elasticity::run(&clap::Parser::parse_from(line.split(' ')), &device.into()).unwrap()
    };
    let jacobi = run("--preconditioner jacobi", &Device::cpu());
    for device in devices() {
        let multigrid = run("--preconditioner multigrid", &device);
        assert!((multigrid.deflection / jacobi.deflection - 1.0).abs() < 1e-6);
        let [few, many] = [&multigrid, &jacobi].map(|summary| summary.history.linear_iterations.iter().sum::<usize>());
        assert!(2 * few < many, "{few} and {many} on {device}");
    }
}

#[test]
fn a_basis_from_tables_has_no_coarser_level() -> Result<()> {
    let (device, rule) = (Device::cpu(), Rule::gauss(1, 2)?);
    let crate::operators::mesh::Lines { dofs, nodes, x, .. } = crate::operators::mesh::lines(&device, 2);
    let (shape, map) = (Basis::h1_from_tables(&rule, &[1.0; 6], &[1.0; 6])?, Basis::lagrange(1, &rule)?);
    match Multigrid::new(Sprung::<1> { dofs, shape, nodes, map, x }.build(&device)?, None) {
        Err(Error::Operator(OperatorError::NoCoarseSpace { field, .. })) => assert_eq!(field, "u"),
        other => panic!("{other:?}"),
    }
    Ok(())
}

#[cfg(feature = "faer")]
#[test]
fn faer_solves_the_last_level_exactly() -> Result<()> {
    let mesh = Mesh::distorted_box(Topology::Quad, 1, 100)?;
    for (device, (degree, most)) in devices().iter().flat_map(|device| [(1, 1), (3, 15)].map(|case| (device, case))) {
        let space = Space::new(&mesh, degree, 1)?;
        let operator = laplacian::<2>(&space, device)?;
        let direct = |conditions: &Dirichlet| Ok(Box::new(Multigrid::new(&operator, conditions)?.cholesky()?) as _);
        let count = iterations(&operator, &space.dofs_on(&mesh.boundary())?, direct)?;
        assert!(count <= most, "{count} at degree {degree}");
    }
    Ok(())
}

/// Linear elements on a line have the eigenvalues `1 - cos(k π / n)` after Jacobi, with sines as
/// eigenvectors. The error of each is multiplied by `sin((2 m + 1) θ) / ((2 m + 1) sin θ)`.
#[test]
fn chebyshev_applies_the_polynomial_of_the_fourth_kind() -> Result<()> {
    use std::f64::consts::PI;
    const N: usize = 12;
    let space = Space::new(&Mesh::unit_box(Topology::Line, &[N])?, 1, 1)?;
    for device in devices() {
        let (operator, ends) = (laplacian::<1>(&space, &device)?, Dirichlet::zero(&device, N + 1, &[0, N])?);
        let smoother = Chebyshev::new(&operator, Jacobi::new(operator.diagonal()?)?, &ends)?.degree(4);
        let largest = 1.0 + (PI / N as f64).cos();
        assert!((smoother.largest_eigenvalue() / largest - 1.0).abs() < 1e-6);
        for k in [1.0, 5.0, 11.0] {
            let mode = space.interpolate(|[x, ..]| [(k * PI * x).sin()])?;
            let theta = ((1.0 - (k * PI / N as f64).cos()) / (1.1 * smoother.largest_eigenvalue())).sqrt().asin();
            let factor = (9.0 * theta).sin() / (9.0 * theta.sin());
            let (mut error, mut solved) = (Vector::from_slice(&device, &mode)?, Vector::zeros(&device, N + 1)?);
            smoother.apply(&operator.applied_to(&error)?, &mut solved)?;
            smoother.smooth(&Vector::zeros(&device, N + 1)?, &mut error)?;
            for ((mode, error), solved) in mode.iter().zip(error.to_vec()?).zip(solved.to_vec()?) {
                assert!((error - factor * mode).abs() < 1e-12 && (solved - (1.0 - factor) * mode).abs() < 1e-12);
            }
        }
    }
    Ok(())
}

#[test]
fn point_blocks_are_inverted_with_pivoting_in_either_order() -> Result<()> {
    // The second block has a zero where elimination starts, and the third is a node of no element.
    let blocks = [2.0, 1.0, 0.0, 1.0, 3.0, 1.0, 0.0, 1.0, 4.0, 0.0, 2.0, 1.0, 1.0, 0.0, 0.0, 3.0, 1.0, 0.0];
    let (x, products) =
        ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 0.0, 0.0, 0.0], [4.0, 10.0, 14.0, 16.0, 4.0, 17.0, 7.0, 7.0, 7.0]);
    let transposed = |values: [f64; 9]| std::array::from_fn(|n| values[n % 3 * 3 + n / 3]);
    for device in devices() {
        let blocks = Vector::from_slice(&device, &[&blocks[..], &[0.0; 9]].concat())?;
        for (order, x, products) in
            [(Components::Interleaved, x, products), (Components::Blocked, transposed(x), transposed(products))]
        {
            let mut found = Vector::zeros(&device, 9)?;
            Jacobi::point_block(blocks.clone(), 3, order)?
                .apply(&Vector::from_slice(&device, &products)?, &mut found)?;
            assert_close(&found.to_vec()?, &x, "the inverse");
        }
        for size in [0, 2, 65] {
            let message = Jacobi::point_block(blocks.clone(), size, Components::Blocked).unwrap_err().to_string();
            assert!(message.contains(&format!("length 27 does not hold blocks of {size} by")), "{message}");
        }
    }
    Ok(())
}

#[test]
fn point_blocks_and_chebyshev_precondition_cg() -> Result<()> {
    let mesh = Mesh::distorted_box(Topology::Quad, 2, 80)?;
    let space = Space::new(&mesh, 2, 2)?;
    let fixed = space.component_dofs_on(&mesh.boundary(), 0)?;
    for device in devices() {
        let operator = elastic::<2>(&space, &mesh.cells(), &device)?;
        let blocks = Jacobi::point_block(operator.point_block_diagonal()?, 2, Components::Interleaved)?;
        let plain = iterations(&operator, &fixed, |_| Ok(Box::new(blocks.clone())))?;
        let smoothed = iterations(&operator, &fixed, |conditions| {
            Ok(Box::new(Chebyshev::new(operator.clone(), blocks, conditions)?))
        })?;
        assert!(3 * smoothed < 2 * plain, "{smoothed} and {plain}");
    }
    Ok(())
}

#[test]
fn an_assembled_matrix_acts_as_its_operator() -> Result<()> {
    let mesh = read("plate_mixed_o1");
    let space = Space::new(&mesh, 1, 2)?;
    for device in devices() {
        let operator = elastic::<2>(&space, &mesh.cells(), &device)?;
        let (u, mut v) = (random(&device, space.num_dofs()), Vector::zeros(&device, space.num_dofs())?);
        let matrix = operator.assemble()?;
        matrix.apply(&u, &mut v)?;
        assert_close(&v.to_vec()?, &operator.applied_to(&u)?.to_vec()?, "the product");
        assert!(matrix.apply(&random(&device, 3), &mut v).is_err());
    }
    Ok(())
}

#[test]
fn a_transfer_refuses_an_orientation() -> Result<()> {
    let rule = Rule::gauss(1, 3)?;
    let [coarse, fine] = [1, 2].map(|degree| crate::operators::mesh::chain(1, degree, 1));
    let signed = coarse.oriented(&[-1, -1])?;
    let spaces = [(&signed, &Basis::lagrange(1, &rule)?), (&fine, &Basis::lagrange(2, &rule)?)];
    let outcome = ceed_dsl::Transfer::new(&Device::cpu(), &[spaces]);
    assert!(matches!(outcome, Err(Error::Operator(OperatorError::TransferBases))));
    Ok(())
}
