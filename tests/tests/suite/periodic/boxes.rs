//! Boxes, down to one cell, and groups that are joined by name.

use std::f64::consts::{PI, TAU};

use ceed_dsl::Result;
use ceed_dsl::prelude::*;
use ceed_dsl_tests::{StandIn, devices};

use super::{assert_same_interpolant, refusal, sector, wave};
use crate::multigrid::{elastic, laplacian, random};
use crate::operators::assert_close;
use crate::operators::mesh::from_fn;

const SHAPES: [Topology; 6] =
    [Topology::Line, Topology::Prism, Topology::Quad, Topology::Triangle, Topology::Hex, Topology::Tet];

#[test]
fn boxes_of_any_width_have_each_node_once() -> Result<()> {
    for (topology, counts) in SHAPES.into_iter().flat_map(|shape| [[1, 1, 1], [2, 2, 2], [3, 1, 2]].map(|n| (shape, n)))
    {
        let counts = &counts[..topology.dim()];
        let unjoined = Mesh::unit_box(topology, counts)?;
        let (all, some) = (unjoined.periodic()?, unjoined.periodic_along(&[0])?);
        assert_eq!(all.boundary().num_elem(), 0);
        let joined_facets = 2 * unjoined.boundary_group("x0")?.num_elem();
        assert_eq!(some.boundary().num_elem() + joined_facets, unjoined.boundary().num_elem());
        for degree in [1, 2, 4] {
            let nodes =
                |closed: usize| counts.iter().enumerate().map(move |(k, n)| n * degree + usize::from(k >= closed));
            assert_eq!(Space::new(&all, degree, 1)?.num_dofs(), nodes(3).product::<usize>());
            assert_eq!(Space::new(&some, degree, 1)?.num_dofs(), nodes(1).product::<usize>());
            assert_same_interpolant(&unjoined, &all, degree, wave);
            assert!(Space::new(&all, degree, 1)?.positions()?.iter().all(|&x| x < 0.99), "nodes lie on the masters");
        }
    }
    Ok(())
}

/// Compares what `device` makes of elasticity with the columns that applies on the CPU give.
pub fn assert_derived_operators_match<const D: usize>(space: &Space, device: &Device) -> Result<()> {
    let (len, cpu, cells) = (space.num_dofs(), Device::cpu(), space.mesh().cells());
    let (reference, operator) = (elastic::<D>(space, &cells, &cpu)?, elastic::<D>(space, &cells, device)?);
    let column = |j: usize| reference.applied_to(&from_fn(&cpu, len, |i| f64::from(i == j as f64)))?.to_vec();
    let columns = (0..len).map(column).collect::<Result<Vec<_>>>()?;
    let (u, expected) = (random(device, len), reference.applied_to(&random(&cpu, len))?.to_vec()?);
    assert_close(&operator.applied_to(&u)?.to_vec()?, &expected, "the apply");
    let mut assembled = u.clone();
    operator.assemble()?.apply(&u, &mut assembled)?;
    assert_close(&assembled.to_vec()?, &expected, "the matrix");
    let diagonal: Vec<_> = (0..len).map(|i| columns[i][i]).collect();
    assert_close(&operator.diagonal()?.to_vec()?, &diagonal, "the diagonal");
    let blocks: Vec<_> = (0..len * D).map(|n| columns[n / (D * D) * D + n % D][n / D]).collect();
    assert_close(&operator.point_block_diagonal()?.to_vec()?, &blocks, "the point blocks");
    Ok(())
}

#[test]
fn elements_that_hold_a_node_twice_have_the_right_diagonal_and_matrix() -> Result<()> {
    let space = Space::new(&Mesh::unit_box(Topology::Quad, &[1, 2])?.periodic()?, 2, 2)?;
    let mut devices = devices().into_iter().chain([StandIn::new().device().deterministic()]);
    devices.try_for_each(|device| assert_derived_operators_match::<2>(&space, &device))
}

#[test]
fn a_channel_one_cell_long_solves_by_multigrid() -> Result<()> {
    for topology in [Topology::Hex, Topology::Tet] {
        let mesh = Mesh::unit_box(topology, &[1, 3, 2])?.periodic_along(&[0, 2])?;
        let (space, device) = (Space::new(&mesh, 4, 1)?, Device::cpu());
        let operator = laplacian::<3>(&space, &device)?;
        let fixed = space.dofs_on(&mesh.boundary())?;
        let exact = |[_, y, _]: [f64; 3]| [1.0 + 2.0 * y];
        let values = space.interpolate(exact)?;
        let values: Vec<_> = fixed.iter().map(|&index| values[index]).collect();
        let walls = Dirichlet::new(&device, space.num_dofs(), &fixed, &values)?;
        let (rhs, multigrid) = (Vector::zeros(&device, space.num_dofs())?, Multigrid::new(&operator, &walls)?);
        let mut u = rhs.clone();
        let done = Cg::new(&operator).dirichlet(&walls).preconditioner(&multigrid).solve(&rhs, &mut u)?;
        assert!(done.iterations <= 25, "{} iterations on {topology} cells", done.iterations);
        assert!(space.l2_error(&u.to_vec()?, exact)? < 1e-6);
    }
    Ok(())
}

#[test]
fn links_follow_a_map_before_or_after_joining() -> Result<()> {
    let square = Mesh::unit_box(Topology::Triangle, &[2, 6])?;
    let stretched = |[x, y, z]: [f64; 3]| [3.0 * x + y, 2.0 * y + 0.1 * (TAU * x).sin(), z];
    for mesh in [square.mapped(2, stretched)?.periodic()?, square.periodic()?.mapped(2, stretched)?] {
        assert_eq!(Space::new(&mesh, 3, 1)?.num_dofs(), 6 * 18);
    }
    // The last is a whole ring, whose two ends lie on each other.
    for angle in [1.0, PI, TAU] {
        let bent = square.mapped(3, sector(angle))?;
        assert_same_interpolant(&bent, &bent.periodic_along(&[1])?, 3, |[x, y, _]| [x.hypot(y).exp()]);
    }
    let pipe = Mesh::unit_box(Topology::Hex, &[1, 4, 1])?.mapped(2, sector(TAU))?.periodic_along(&[1, 2])?;
    assert_eq!(Space::new(&pipe, 3, 1)?.num_dofs(), 4 * 12 * 3);
    Ok(())
}

#[test]
fn sides_that_do_not_match_are_refused() -> Result<()> {
    let square = Mesh::unit_box(Topology::Quad, &[2, 20])?;
    let flared = |[x, y, z]: [f64; 3]| [x, y * (1.0 + 0.01 * x), z];
    let expected = "the sides x0 and x1 cannot be joined: no translation or rotation takes the one to the other";
    assert_eq!(refusal(square.mapped(1, flared)?.periodic()), expected);
    assert_eq!(refusal(square.periodic_along(&[0])?.mapped(1, flared)), expected);
    // Only the nodes between the vertices move.
    let wavy = square.mapped(2, |[x, y, z]| [x + 0.001 * x * (20.0 * PI * y).sin(), y, z])?;
    assert!(refusal(wavy.periodic()).contains("has no copy with the same nodes"));
    assert!(refusal(square.periodic_along(&[2])).starts_with("direction 2 cannot be made periodic"));

    assert!(
        refusal(square.periodic_between("x0", "y0", |x| x))
            .ends_with("has 20 facets on the boundary, and the second 2")
    );
    assert!(refusal(square.periodic_between("x0", "x1", |[x, y, z]| [x + 1.0, 1.0 - y, z])).contains("mirror images"));
    assert!(refusal(square.periodic_between("x0", "x0", |x| x)).contains("mirror images"));
    assert!(refusal(square.periodic_between("x0", "x1", |_| [f64::NAN; 3])).contains("no translation or rotation"));
    assert!(refusal(square.periodic()?.periodic_between("x0", "x1", |x| x)).contains("not joined yet"));
    let quadrant = Mesh::unit_box(Topology::Quad, &[2, 2])?.periodic_between("y0", "x0", |[x, y, z]| [-y, x, z])?;
    assert!(refusal(quadrant.periodic()).ends_with("a facet is linked to more than one other"));
    Ok(())
}

#[test]
fn groups_are_joined_by_a_map_that_may_twist() -> Result<()> {
    let cube = Mesh::unit_box(Topology::Hex, &[2, 2, 1])?;
    let twisted = cube.periodic_between("z0", "z1", |[x, y, _]| [1.0 - y, x, 1.0])?;
    assert_eq!(Space::new(&twisted, 4, 1)?.num_dofs(), 9 * 9 * 4);
    let screw = |[x, y, z]: [f64; 3]| [(x - 0.5) * (PI / 2.0 * z).cos() + (y - 0.5) * (PI / 2.0 * z).sin()];
    assert_same_interpolant(&cube, &twisted, 4, screw);
    Ok(())
}
