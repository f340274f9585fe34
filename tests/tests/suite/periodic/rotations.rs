//! Vectors across a periodic rotation. The whole ring or pipe is the measure.

use std::f64::consts::TAU;

use ceed_dsl::prelude::*;
use ceed_dsl::{Ranks, Result};
use ceed_dsl_tests::{StandIn, devices, on_ranks};

use super::boxes::assert_derived_operators_match;
use super::files::bytes;
use super::{refusal, sector};
use crate::multigrid::{elastic, random};
use crate::operators::assert_close;

type Point = [f64; 3];

/// A field that a rotation about the z axis by a `copies`-th of a turn keeps, and so does a step of 1 along that axis.
pub fn field(copies: i32, phase: f64) -> impl Fn(Point) -> Point + Copy + Sync {
    move |[x, y, z]| {
        let ripple = (x.hypot(y) / 2.0).powi(copies) * (f64::from(copies) * y.atan2(x) + phase).sin();
        let (radial, swirl) = (0.5 + ripple + 0.3 * (TAU * z + phase).sin(), phase - ripple);
        [radial * x - swirl * y, radial * y + swirl * x, phase + ripple + (TAU * z).cos()]
    }
}

/// A rotation that takes the z axis to one along no coordinate, and its inverse.
const TILTS: [fn(Point) -> Point; 2] = [
    |[x, y, z]| [(2.0 * x - y + 2.0 * z) / 3.0, (2.0 * x + 2.0 * y - z) / 3.0, (2.0 * y - x + 2.0 * z) / 3.0],
    |[x, y, z]| [(2.0 * x + 2.0 * y - z) / 3.0, (2.0 * y - x + 2.0 * z) / 3.0, (2.0 * x - y + 2.0 * z) / 3.0],
];
const UPRIGHT: [fn(Point) -> Point; 2] = [|x| x, |x| x];

/// Solves elasticity by multigrid, with given values on the boundary. It gives the square of the solution's distance
/// from two fields, which is a `copies`-th of the whole's on a sector.
fn solve<const D: usize>(mesh: &Mesh, copies: i32, [tilt, untilt]: [fn(Point) -> Point; 2]) -> Result<[f64; 2]> {
    let tilted = |phase| move |x| -> [f64; D] { std::array::from_fn(|k| tilt(field(copies, phase)(untilt(x)))[k]) };
    let (space, device) = (Space::new(mesh, 3, D)?.with_vector(0..D)?, Device::cpu());
    let operator = elastic::<D>(&space, &mesh.cells(), &device)?;
    let source = Vector::from_slice(&device, &space.interpolate(tilted(0.4))?)?;
    let walls = Dirichlet::on(&space).fix(mesh.boundary(), tilted(1.3)).build(&device)?;
    let (multigrid, mut u) = (Multigrid::new(&operator, &walls)?, Vector::zeros(&device, space.num_dofs())?);
    let cg = Cg::new(&operator).dirichlet(&walls).preconditioner(&multigrid).tolerance(1e-12);
    let done = cg.solve(&operator.applied_to(&source)?, &mut u)?;
    assert!(done.iterations <= 40, "{} iterations", done.iterations);
    space.halo().update_ghosts(&mut u)?;
    let u = u.to_vec()?;
    Ok([space.l2_error(&u, tilted(0.4))?.powi(2), space.l2_error(&u, tilted(2.0))?.powi(2)])
}

#[track_caller]
fn assert_is_share(sector: [f64; 2], copies: i32, whole: [f64; 2]) {
    let matches = sector.iter().zip(whole).all(|(part, whole)| (part * f64::from(copies) / whole - 1.0).abs() < 1e-9);
    assert!(matches, "{copies} times {sector:?} is not {whole:?}");
}

fn quadrant(topology: Topology, counts: &[usize]) -> Result<Mesh> {
    Mesh::unit_box(topology, counts)?.periodic_between("y0", "x0", |[x, y, z]| [-y, x, z])
}

#[test]
fn a_sector_solves_as_the_whole_ring_does() -> Result<()> {
    for (topology, copies, around) in [(Topology::Quad, 5, 1), (Topology::Triangle, 2, 3)] {
        let ring = |share: i32| {
            let square = Mesh::unit_box(topology, &[2, around * (copies / share) as usize])?;
            solve::<2>(&square.mapped(2, sector(TAU / f64::from(share)))?.periodic_along(&[1])?, copies, UPRIGHT)
        };
        assert_is_share(ring(copies)?, copies, ring(1)?);
    }
    Ok(())
}

#[test]
fn a_sector_with_its_axis_solves_as_the_whole_does() -> Result<()> {
    let centred = |[x, y, z]: Point| [2.0 * x - 1.0, 2.0 * y - 1.0, z];
    let whole = solve::<2>(&Mesh::unit_box(Topology::Quad, &[4, 4])?.mapped(1, centred)?, 4, UPRIGHT)?;
    assert_is_share(solve::<2>(&quadrant(Topology::Quad, &[2, 2])?, 4, UPRIGHT)?, 4, whole);

    let pipe = Mesh::unit_box(Topology::Hex, &[4, 4, 2])?.mapped(1, centred)?.periodic_along(&[2])?;
    let (whole, quarter) = (solve::<3>(&pipe, 4, UPRIGHT)?, quadrant(Topology::Hex, &[2, 2, 2])?.periodic_along(&[2])?);
    for tilts in [UPRIGHT, TILTS] {
        assert_is_share(solve::<3>(&quarter.mapped(1, tilts[0])?, 4, tilts)?, 4, whole);
    }
    Ok(())
}

#[test]
fn three_ranks_turn_vectors_as_one_does() -> Result<()> {
    let wedge = Mesh::from_gmsh(&bytes("wedge_v22"))?.periodic()?;
    let owners: Vec<_> = (0..wedge.num_cells()).map(|cell| cell * 7 / 3 % 3).collect();
    let solved = |ranks: Ranks| solve::<3>(&wedge.part(&ranks, &owners).unwrap(), 6, UPRIGHT).unwrap();
    let whole = solve::<3>(&wedge, 6, UPRIGHT)?;
    on_ranks(3, solved).into_iter().for_each(|found| assert_is_share(found, 1, whole));
    Ok(())
}

#[test]
fn every_device_turns_vectors_in_applies_diagonals_and_matrices() -> Result<()> {
    // The second has elements that hold a node twice, once turned.
    for counts in [[1, 2], [2, 1]] {
        let mesh = Mesh::unit_box(Topology::Quad, &counts)?.mapped(2, sector(0.7))?.periodic_along(&[1])?;
        let space = Space::new(&mesh, 2, 2)?.with_vector(0..2)?;
        for device in devices().into_iter().chain([StandIn::new().device().deterministic()]) {
            assert_derived_operators_match::<2>(&space, &device)?;
        }
    }
    let tilted = quadrant(Topology::Tet, &[2, 2, 1])?.mapped(1, TILTS[0])?;
    assert_derived_operators_match::<3>(&Space::new(&tilted, 2, 3)?.with_vector(0..3)?, &Device::cpu())
}

#[test]
fn only_the_declared_vectors_turn_in_cells_and_on_facets() -> Result<()> {
    let unjoined = Mesh::from_gmsh(&bytes("wedge_v22"))?;
    let (joined, device) = (unjoined.periodic()?, Device::cpu());
    let state = |x: Point| {
        let ([a, b, c], [d, e, f]) = (field(6, 0.4)(x), field(6, 1.1)(x));
        [c * f, a, b, c, d, e, f, c - f]
    };
    // The values that elements read, behind another space in the vector.
    let read = |mesh: &Mesh, group: &str| -> Result<Vec<f64>> {
        let [_, space] = Space::joined([Space::new(mesh, 1, 1)?, Space::new(mesh, 2, 8)?.with_vector(4..7)?])?;
        let (space, region) = (space.with_vector(1..4)?, mesh.boundary_group(group).or(mesh.cell_group(group))?);
        let values = Vector::from_slice(&device, &space.interpolate(state)?)?;
        space.elements(&region)?[0].dofs.gather(&device)?.applied_to(&values)?.to_vec()
    };
    for group in ["domain", "walls", "sides"] {
        assert_close(&read(&joined, group)?, &read(&unjoined, group)?, group);
    }
    Ok(())
}

/// A nonlinear flow that is slightly compressible.
#[operator(
    input(u, space = velocity),
    input(p, space = pressure),
    output(v, space = velocity),
    output(q, space = pressure),
)]
fn flow(
    #[interp(u)] u: SVector<2>,
    #[grad(u)] du: SMatrix<2, 2>,
    #[interp(p)] p: f64,
    #[interp(v)] v: &mut SVector<2>,
    #[grad(v)] dv: &mut SMatrix<2, 2>,
    #[interp(q)] q: &mut f64,
) {
    *v = du * u;
    *dv = du + du.transpose() - p * SMatrix::<2, 2>::identity();
    *q = p + du.trace();
}

#[test]
fn the_jacobian_of_a_mixed_problem_turns_with_its_transpose_and_diagonal() -> Result<()> {
    let (mesh, device) = (quadrant(Topology::Triangle, &[2, 2])?, Device::cpu());
    let [pressure, velocity] = Space::joined([Space::new(&mesh, 1, 1)?, Space::new(&mesh, 2, 2)?.with_vector(0..2)?])?;
    let (len, operator) = (velocity.num_dofs(), Flow { velocity, pressure }.on(&mesh.cells(), &device)?);
    let state = random(&device, len);
    let jacobian = operator.linearize(&state)?;
    // The operator is quadratic, so a central difference is exact.
    let column = |j: usize| -> Result<Vec<f64>> {
        let [forth, back] = [0.5, -0.5].map(|step| {
            let mut moved = state.to_vec()?;
            moved[j] += step;
            operator.applied_to(&Vector::from_slice(&device, &moved)?)?.to_vec()
        });
        Ok(forth?.iter().zip(back?).map(|(a, b)| a - b).collect())
    };
    let (columns, u) = ((0..len).map(column).collect::<Result<Vec<_>>>()?, state.to_vec()?);
    let times_state = |entry: &dyn Fn(usize, usize) -> f64| {
        Vec::from_iter((0..len).map(|i| (0..len).map(|j| entry(i, j) * u[j]).sum()))
    };
    assert_close(&jacobian.applied_to(&state)?.to_vec()?, &times_state(&|i, j| columns[j][i]), "the Jacobian");
    assert_close(
        &jacobian.transpose()?.applied_to(&state)?.to_vec()?,
        &times_state(&|i, j| columns[i][j]),
        "its transpose",
    );
    assert_close(&jacobian.diagonal()?.to_vec()?, &Vec::from_iter((0..len).map(|i| columns[i][i])), "its diagonal");
    Ok(())
}

#[test]
fn components_must_be_declared_where_there_is_a_rotation() -> Result<()> {
    let mesh = quadrant(Topology::Hex, &[2, 2, 1])?;
    let space = Space::new(&mesh, 1, 4)?;
    let zeros = vec![0.0; space.num_dofs()];
    let undeclared = [
        refusal(space.cells()),
        refusal(space.interpolate(|_| [0.0; 4])),
        refusal(space.l2_error(&zeros, |_| [0.0; 4])),
        refusal(Dirichlet::on(&space).fix("x1", |_| [0.0; 4]).build(&Device::cpu())),
    ];
    assert!(undeclared.iter().all(|message| message.contains("`Space::with_vector`")), "{undeclared:?}");
    Space::new(&Mesh::unit_box(Topology::Hex, &[1, 1, 1])?.periodic()?, 1, 4)?.cells()?;
    let (gas, constant) = (space.with_vector(1..4)?, |_| [1.0, 2.0, 3.0, 4.0]);
    for scalars in [space.with_scalars(), gas.with_scalars()] {
        assert!(scalars.l2_error(&scalars.interpolate(constant)?, constant)? < 1e-13);
    }

    assert!(refusal(space.with_vector(2..5)).ends_with("the space has 4"));
    assert!(refusal(space.with_vector(0..2)).ends_with("a vector on this mesh has 3"));
    assert!(refusal(gas.with_vector(0..3)).ends_with("1..4 are one already"));
    assert!(refusal(Space::nedelec(&mesh, 1)?.with_vector(0..3)).ends_with("is one vector already"));
    assert!(refusal(gas.cells()?.dofs.with_components(3, Components::Blocked)).contains("turns vectors"));
    // The side x1 touches only the master, and the side y1 only the slave.
    assert_eq!(gas.component_dofs_on(&mesh.boundary_group("x1")?, 1)?.len(), 6);
    assert_eq!(gas.component_dofs_on(&mesh.boundary_group("y1")?, 3)?.len(), 6);
    assert!(refusal(gas.component_dofs_on(&mesh.boundary_group("y1")?, 1)).contains("mixes it with others"));
    Ok(())
}
