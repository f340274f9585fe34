//! Multigrid's levels: their spaces and their rules, and how they follow a new operator.

use std::f64::consts::PI;

use ceed_dsl::Topology::{Hex, Line, Prism, Pyramid, Quad, Tet, Triangle};
use ceed_dsl::prelude::*;
use ceed_dsl::{Chebyshev, Preconditioner, Ranks, Result, SpaceOperator};
use ceed_dsl_examples::InteriorPenalty;
use ceed_dsl_tests::{Call, StandIn, data_path, devices, on_ranks};

/// The conductivity is 1, and `stripes.0` in stripes of which there are `stripes.1` to the unit length.
#[operator(input(u, space = s), output(v, space = s))]
fn striped<const D: usize>(
    #[position] x: SVector<D>,
    #[grad(u)] du: SVector<D>,
    #[param] stripes: (f64, f64),
    #[grad(v)] dv: &mut SVector<D>,
) {
    let (conductivity, count) = stripes;
    let phase = x[0] * count;
    *dv = if phase - phase.floor() < 0.3 { conductivity * du } else { du };
}

/// It does not vanish on continuous functions.
#[operator(input(u, space = s), output(v, space = s))]
fn mean_on_facets(#[interp(u)] u: f64, #[interp(u, outer)] outer: f64, #[size] h: f64, #[interp(v)] v: &mut f64) {
    *v = 20.0 * (u + outer) / h;
}

const UNIFORM: (f64, f64) = (1.0, 1.0);

fn conduction<const D: usize>(
    space: &Space,
    stripes: (f64, f64),
    device: &Device,
) -> Result<SpaceOperator<Striped<D>>> {
    Striped { s: space.clone(), stripes }.on(&space.mesh().cells(), device)
}

fn interior_penalty<const D: usize>(space: &Space, stripes: (f64, f64), device: &Device) -> Result<Composite> {
    let penalty = InteriorPenalty::<D> { space, device };
    let (between, wall) = (penalty.between_cells().unwrap(), penalty.on_wall(&space.mesh().boundary()).unwrap());
    conduction::<D>(space, stripes, device)?.with(between)?.with(wall)
}

fn walls(space: &Space, device: &Device) -> Result<Dirichlet> {
    Dirichlet::on(space).fix(space.mesh().boundary(), |_| [0.0]).build(device)
}

fn distorted(topology: Topology, cells: usize) -> Result<Mesh> {
    Mesh::distorted_box(topology, 1, (cells + 1).pow(topology.dim() as u32))
}

/// Zero at the ghosts.
fn field(space: &Space, device: &Device, frequency: f64) -> Result<Vector> {
    let values = space.interpolate(|[x, y, z]| [1.0 + (frequency * (x + 2.0 * y * y + 3.0 * z)).sin()])?;
    let mut field = Vector::from_slice(device, &values)?;
    space.halo().clear_ghosts(&mut field)?;
    Ok(field)
}

/// Those that CG takes to 1e-8, which it checks by the true residual.
fn iterations(space: &Space, operator: &Composite, fixed: Option<&Dirichlet>, inverse: &Multigrid) -> Result<usize> {
    let (rhs, mut x) = (field(space, operator.device(), 7.0)?, Vector::zeros(operator.device(), space.num_dofs())?);
    let cg = fixed.into_iter().fold(Cg::new(operator), Cg::dirichlet);
    let done = cg.preconditioner(inverse).tolerance(1e-8).max_iterations(500).solve(&rhs, &mut x)?;
    assert!(done.residual <= 1e-8);
    Ok(done.iterations)
}

fn apply(inverse: &dyn LinearOperator, rhs: &Vector) -> Result<Vector> {
    let mut x = rhs.clone();
    inverse.apply(rhs, &mut x)?;
    Ok(x)
}

#[track_caller]
fn assert_act_alike(first: &dyn LinearOperator, second: &dyn LinearOperator, rhs: &Vector, tolerance: f64) {
    let (mut difference, expected) = (apply(first, rhs).unwrap(), apply(second, rhs).unwrap());
    difference.axpy(-1.0, &expected).unwrap();
    let relative = difference.norm().unwrap() / expected.norm().unwrap();
    assert!(relative < tolerance, "they differ by {relative:e}");
}

/// Checks that the levels go through the mesh's own continuous spaces, and gives the iterations.
fn solve_interior_penalty(mesh: &Mesh, degree: usize, device: &Device) -> Result<usize> {
    let space = Space::discontinuous(mesh, degree, 1)?;
    let build = [interior_penalty::<1>, interior_penalty::<2>, interior_penalty::<3>][mesh.space_dim() - 1];
    let operator = build(&space, UNIFORM, device)?;
    let multigrid = Multigrid::new(&operator, None)?;
    let (lens, continuous) = (multigrid.level_lens(), |degree| Space::new(mesh, degree, 1).unwrap().num_dofs());
    assert_eq!([lens[0], lens[1], lens[lens.len() - 1]], [space.num_dofs(), continuous(degree), continuous(1)]);
    iterations(&space, &operator, None, &multigrid)
}

#[test]
fn interior_penalty_takes_few_iterations_at_any_degree_and_size() -> Result<()> {
    for (topology, degree) in [Quad, Triangle].into_iter().flat_map(|shape| [1, 2, 3, 6].map(|degree| (shape, degree)))
    {
        let count = |cells| solve_interior_penalty(&distorted(topology, cells)?, degree, &Device::cpu());
        let (coarse, fine) = (count(24 / (degree + 1))?, count(48 / (degree + 1))?);
        assert!(fine <= 20 && 5 * fine <= 6 * coarse + 5, "{topology} of degree {degree}: {coarse}, then {fine}");
    }
    Ok(())
}

#[test]
fn discontinuous_nodes_join_on_any_cells_and_across_periodic_sides() -> Result<()> {
    let read = |name: &str| Mesh::read_gmsh(data_path(name));
    let mut meshes =
        vec![read("meshes/generated/plate_mixed_o1.msh")?, read("spaces/tetrahedra_pyramids_hexahedra.msh")?];
    meshes.extend([Line, Hex, Tet, Prism, Pyramid].map(|topology| distorted(topology, 2).unwrap()));
    meshes.extend([1, 4].map(|cells| Mesh::unit_box(Quad, &[cells, 3]).unwrap().periodic_along(&[0]).unwrap()));
    for mesh in meshes {
        let count = solve_interior_penalty(&mesh, 3, &Device::cpu())?;
        assert!(count <= 25, "{count} on {mesh:?}");
    }
    Ok(())
}

#[test]
fn discontinuous_nodes_join_between_ranks() -> Result<()> {
    let mesh = distorted(Triangle, 6)?;
    let alone = solve_interior_penalty(&mesh, 2, &Device::cpu())?;
    // In the second partition ranks meet at single corners, and one has no cells.
    for owner in [|cell: usize| cell / 18, |cell: usize| cell * 7 % 11 % 3] {
        let owners: Vec<_> = (0..mesh.num_cells()).map(owner).collect();
        let solve = |ranks: Ranks| solve_interior_penalty(&mesh.part(&ranks, &owners)?, 2, &Device::cpu());
        for count in on_ranks(4, |ranks| solve(ranks).unwrap()) {
            assert!(count <= alone + 2, "{count}, and {alone} on one rank");
        }
    }
    Ok(())
}

#[test]
fn ranks_choose_alike_though_only_some_have_a_gpu() {
    let devices = devices();
    let solve = |ranks: Ranks| {
        let device = if ranks.rank() == 0 { &devices[devices.len() - 1] } else { &Device::cpu() };
        let space = Space::new(&distorted(Quad, 3)?.partition(&ranks)?, 1, 1)?;
        let (operator, fixed) = (conduction::<2>(&space, UNIFORM, device)?, walls(&space, device)?);
        iterations(&space, &operator, Some(&fixed), &Multigrid::new(&operator, &fixed)?)
    };
    assert!(on_ranks(2, |ranks| solve(ranks).unwrap()).into_iter().all(|count| count <= 10));
}

#[test]
fn a_space_stays_discontinuous_for_a_term_that_is_no_jump_and_keeps_its_conditions() -> Result<()> {
    let (mesh, device) = (distorted(Quad, 4)?, Device::cpu());
    let space = Space::discontinuous(&mesh, 2, 1)?;
    let penalty = interior_penalty::<2>(&space, UNIFORM, &device)?;
    let operator = penalty.clone().with(MeanOnFacets { s: space.clone() }.on(&mesh.interior_facets(), &device)?)?;
    let multigrid = Multigrid::new(&operator, None)?;
    assert_eq!(multigrid.level_lens(), [9 * 16, 4 * 16]);
    assert!(iterations(&space, &operator, None, &multigrid)? <= 20);

    let pinned = Dirichlet::zero(&device, space.num_dofs(), &[40])?;
    assert!(iterations(&space, &penalty, Some(&pinned), &Multigrid::new(&penalty, &pinned)?)? <= 35);
    Ok(())
}

/// Those of the finest level, as the report names them.
fn points(multigrid: &Multigrid) -> Result<String> {
    Ok(multigrid.report()?.name.split(", ").nth(1).expect("a level has its form").to_owned())
}

#[test]
fn a_level_takes_a_smaller_rule_unless_it_stores_data_at_points_or_its_coefficient_jumps_within_cells() -> Result<()> {
    let (space, device) = (Space::new(&distorted(Quad, 4)?, 4, 1)?, Device::cpu());
    let (fixed, mut operator) = (walls(&space, &device)?, conduction::<2>(&space, UNIFORM, &device)?);
    let mut multigrid = Multigrid::new(&operator, &fixed)?.smoothing(4);
    assert_eq!(points(&multigrid)?, format!("{} points", 16 * 5 * 5));

    assert_eq!(points(&Multigrid::new(operator.precompute()?, &fixed)?)?, format!("{} points", 16 * 6 * 6));

    operator.update(|bindings| bindings.stripes = (100.0, 5.0))?;
    multigrid.refresh(&operator)?;
    assert_eq!(points(&multigrid)?, format!("{} points", 16 * 6 * 6));
    assert_act_alike(&multigrid, &Multigrid::new(&operator, &fixed)?.smoothing(4), &field(&space, &device, 7.0)?, 1e-9);
    assert!(iterations(&space, &operator, Some(&fixed), &multigrid)? <= 60);
    Ok(())
}

#[test]
fn a_refreshed_multigrid_acts_as_a_new_one() -> Result<()> {
    // The stripe takes in all of the mesh.
    const STIFF: (f64, f64) = (1e3, 0.1);
    for (device, topology) in devices().into_iter().map(|device| (device, Quad)).chain([(Device::cpu(), Triangle)]) {
        let space = Space::new(&distorted(topology, 3)?, 2, 1)?;
        let (fixed, rhs) = (walls(&space, &device)?, field(&space, &device, 7.0)?);
        let mut operator = conduction::<2>(&space, UNIFORM, &device)?;
        let mut multigrid = Multigrid::new(&operator, &fixed)?;
        operator.update(|bindings| bindings.stripes = STIFF)?;
        for next in [&operator, &conduction::<2>(&space, (0.5, STIFF.1), &device)?, &operator] {
            multigrid.refresh(next)?;
            assert_act_alike(&multigrid, &Multigrid::new(next, &fixed)?, &rhs, 1e-9);
        }
    }
    on_ranks(2, |ranks| {
        let (mesh, device) = (distorted(Quad, 3).unwrap().partition(&ranks).unwrap(), Device::cpu());
        let space = Space::discontinuous(&mesh, 2, 1).unwrap();
        let [first, next] = [UNIFORM, (2.0, STIFF.1)].map(|it| interior_penalty::<2>(&space, it, &device).unwrap());
        let mut multigrid = Multigrid::new(first, None).unwrap();
        multigrid.refresh(&next).unwrap();
        assert_act_alike(&multigrid, &Multigrid::new(next, None).unwrap(), &field(&space, &device, 7.0).unwrap(), 1e-9);
    });
    Ok(())
}

#[test]
fn a_refresh_refuses_other_terms_and_other_elements() -> Result<()> {
    let (device, mesh) = (Device::cpu(), Mesh::unit_box(Quad, &[2, 3])?);
    let on = |mesh: &Mesh, degree| conduction::<2>(&Space::new(mesh, degree, 1)?, UNIFORM, &device);
    let operator = on(&mesh, 2)?;
    let mut multigrid = Multigrid::new(&operator, None)?;
    for (other, words) in [
        (on(&mesh, 3)?.into(), "length"),
        (on(&Mesh::unit_box(Quad, &[3, 2])?, 2)?.into(), "other fields, elements or points"),
        (operator.with(&operator)?, "2 parts in place of 1"),
    ] {
        let message = multigrid.refresh(&other).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    Ok(())
}

#[test]
fn jacobi_and_chebyshev_refresh_and_report() -> Result<()> {
    let (space, device) = (Space::discontinuous(&distorted(Quad, 2)?, 1, 1)?, Device::cpu());
    let [first, next] = [UNIFORM, (3.0, 2.0)].map(|stripes| interior_penalty::<2>(&space, stripes, &device).unwrap());
    type New = fn(&Composite) -> Result<Box<dyn Preconditioner>>;
    let kinds: [New; 4] = [
        |a| Ok(Box::new(Jacobi::new(a.diagonal()?)?)),
        |a| Ok(Box::new(Jacobi::point_block(a.point_block_diagonal()?, 1, Components::Interleaved)?)),
        |a| Ok(Box::new(Jacobi::element_block(a.element_block_diagonal()?)?)),
        |a| {
            Ok(Box::new(
                Chebyshev::new(a.clone(), Jacobi::element_block(a.element_block_diagonal()?)?, None)?.degree(2),
            ))
        },
    ];
    for new in kinds {
        let mut inverse = new(&first)?;
        inverse.refresh(&next)?;
        assert_act_alike(&inverse, &new(&next)?, &field(&space, &device, 7.0)?, 1e-12);
        assert_eq!(inverse.report()?.unknowns, space.num_dofs());
    }

    // Entries that stand in for zeros stay.
    let nothing = conduction::<2>(&space, (0.0, 0.1), &device)?;
    let mut diagonal = nothing.diagonal()?;
    diagonal.replace_zeros(4.0)?;
    let mut jacobi = Jacobi::new(diagonal.clone())?;
    jacobi.refresh(&nothing)?;
    assert_eq!(apply(&jacobi, &diagonal)?.to_vec()?, [1.0; 16]);
    Ok(())
}

#[test]
fn a_cycle_is_a_fixed_symmetric_matrix_that_neither_allocates_nor_waits() -> Result<()> {
    let card = StandIn::new();
    for (device, topology) in [(card.device(), Quad), (Device::cpu(), Triangle)] {
        let space = Space::new(&distorted(topology, 3)?, 2, 1)?;
        let multigrid = Multigrid::new(conduction::<2>(&space, UNIFORM, &device)?, &walls(&space, &device)?)?;
        let (u, v) = (field(&space, &device, 7.0)?, field(&space, &device, 3.0)?);
        let (mut of_u, of_v) = (apply(&multigrid, &v)?, apply(&multigrid, &v)?);
        let calls = || [Call::Allocation, Call::Download].map(|call| card.count(call));
        let before = calls();
        multigrid.apply(&u, &mut of_u)?;
        assert_eq!(calls(), before);
        assert!(multigrid.is_fixed_matrix() && (v.dot(&of_u)? / u.dot(&of_v)? - 1.0).abs() < 1e-12);
    }
    Ok(())
}

/// With the roots in a bad order, the rounding errors of so many steps would swamp the result.
#[test]
fn chebyshev_stays_accurate_at_a_high_degree() -> Result<()> {
    const DEGREE: usize = 300;
    let (device, space) = (Device::cpu(), Space::new(&Mesh::unit_box(Line, &[12])?, 1, 1)?);
    let (operator, ends) = (conduction::<1>(&space, UNIFORM, &device)?, walls(&space, &device)?);
    let smoother = Chebyshev::new(&operator, Jacobi::new(operator.diagonal()?)?, &ends)?.degree(DEGREE);
    // The lowest mode, whose error the polynomial of the fourth kind multiplies by a known factor.
    let mode = Vector::from_slice(&device, &space.interpolate(|[x, ..]| [(PI * x).sin()])?)?;
    let angle = ((1.0 - (PI / 12.0).cos()) / (1.1 * smoother.largest_eigenvalue())).sqrt().asin();
    let order = (2 * DEGREE + 1) as f64;
    let mut difference = apply(&smoother, &operator.applied_to(&mode)?)?;
    difference.axpy((order * angle).sin() / (order * angle.sin()) - 1.0, &mode)?;
    assert!(difference.norm()? < 1e-9, "{:e}", difference.norm()?);
    Ok(())
}
