//! Conditions on three ranks, against one.

use ceed_dsl::prelude::*;
use ceed_dsl::{Result, Tie};
use ceed_dsl_tests::on_ranks;

use super::slip::solid;
use super::solutions;
use crate::hard_solves::assert_fails_with;
use crate::multigrid::{elastic, read};
use crate::ranks::{Field, assert_same, by_position, scattered};

/// `solve` gives fields, each with its iterations.
fn assert_ranks_agree(mesh: &Mesh, solve: impl Fn(&Mesh) -> Result<Vec<(Field, usize)>> + Sync) -> Result<()> {
    let parts = on_ranks(3, |ranks| solve(&scattered(mesh, &ranks)).unwrap());
    for (n, (whole, count)) in solve(mesh)?.into_iter().enumerate() {
        let fields: Vec<_> = parts.iter().map(|part| part[n].0.clone()).collect();
        assert_same(&fields, &whole, 1e-7, &format!("solution {n}"));
        assert!(parts[0][n].1.abs_diff(count) <= 2 + count / 10, "solution {n}: {} and {count}", parts[0][n].1);
    }
    Ok(())
}

fn solved<const D: usize>(space: &Space, conditions: &Dirichlet) -> Result<Vec<(Field, usize)>> {
    let device = Device::cpu();
    let a = elastic::<D>(space, &space.mesh().cells(), &device)?;
    let b = space.interpolate(|x| std::array::from_fn::<_, D, _>(|c| 0.01 * (3.0 * x[c] + x[0] * x[1]).sin()))?;
    let all = solutions(&a, conditions, &Vector::from_slice(&device, &b)?)?;
    // The last may be a Cholesky solve, which is for one rank.
    Ok(all.into_iter().take(8).map(|(_, x, count)| (by_position(space, &x), count)).collect())
}

#[test]
fn slip_walls_and_a_plate_are_those_of_one_rank() -> Result<()> {
    let bend = |[x, y, _]: [f64; 3]| [x, y + 0.2 * x * x, 0.0];
    assert_ranks_agree(&Mesh::unit_box(Topology::Triangle, &[6, 5])?.mapped(3, bend)?, |mesh| {
        let (device, space) = (Device::cpu(), Space::new(mesh, 2, 2)?);
        let walls = Dirichlet::on(&space).slip("y0").fix_normal("y1", |_| -0.01);
        let conditions = walls.fix_component("x0", 0, |[_, y, _]| 0.01 * y).tie("x1", 0).build(&device)?;
        let mut u = Vector::zeros(&device, space.num_dofs())?;
        let history = Newton::new(solid::<2>(&space, &device)?).dirichlet(&conditions).multigrid().solve(&mut u)?;
        let mut all = solved::<2>(&space, &conditions)?;
        all.push((by_position(&space, &u.to_vec()?), history.step_lengths.len()));
        Ok(all)
    })
}

#[test]
fn normals_of_curved_triangles_do_not_depend_on_the_partition() -> Result<()> {
    assert_ranks_agree(&read("cylinder_tet_o2"), |mesh| {
        let (device, space) = (Device::cpu(), Space::new(mesh, 2, 3)?);
        let walls = Dirichlet::on(&space).slip("side").slip("top").fix("bottom", |_| [0.0; 3]).build(&device)?;
        let field = space.interpolate(|[x, y, z]| [1.0 + z, x, x * y])?;
        Ok(vec![(by_position(&space, &super::imposed(&walls, &device, &field)?), 0)])
    })
}

#[test]
fn ties_reach_from_one_rank_to_another() -> Result<()> {
    assert_ranks_agree(&Mesh::unit_box(Topology::Quad, &[8, 8])?, |mesh| {
        let (device, ranks, space) = (Device::cpu(), mesh.ranks(), Space::new(mesh, 2, 2)?);
        let positions = space.positions()?;
        let own = |at: [f64; 2]| positions.chunks(2).position(|x| (x[0] - at[0]).hypot(x[1] - at[1]) < 1e-9);
        // The highest rank that has the node, where it is a ghost if several have it.
        let find = |at| ranks.max([own(at).map_or(-1.0, |node| (1000 * ranks.rank() + node) as f64)]);
        let mut ties = Vec::new();
        for step in 0..=16 {
            let x = f64::from(step) / 16.0;
            let [middle, top] =
                [find([x, 0.5])?, find([x, 1.0])?].map(|[code]| (code as usize / 1000, code as usize % 1000));
            let tie = |node| {
                Tie::new(2 * node).plus_on_rank(0.5, middle.0, 2 * middle.1 + 1).plus_on_rank(1.0, top.0, 2 * top.1)
            };
            ties.extend(own([x, 0.0]).map(|node| tie(node).plus_constant(0.1 * x)));
        }
        let held = Dirichlet::on(&space).fix_component("y1", 0, |[x, ..]| x * x).build(&device)?;
        solved::<2>(&space, &Dirichlet::tied_across(&device, space.halo(), &ties)?.union(&held)?)
    })
}

#[test]
fn all_ranks_fail_together() {
    on_ranks(3, |ranks| {
        let (device, mesh) = (Device::cpu(), Mesh::unit_box_on(&ranks, Topology::Quad, &[6, 1]).unwrap());
        let space = Space::new(&mesh, 1, 2).unwrap();
        let on = || Dirichlet::on(&space);
        assert_fails_with(on().fix("x1", |_| [f64::NAN; 2]).slip("y0").build(&device), "not finite");
        assert_fails_with(on().fix_normal("x1", |_| f64::NAN).tie("y0", 0).build(&device), "not finite");
        assert_fails_with(on().slip(["y0", "lid", "y0"][ranks.rank()]).build(&device), "\"lid\"");
        assert_fails_with(
            on().tie("y0", 1).fix("x0", |_| [0.0; 2]).fix("x1", |_| [1.0; 2]).build(&device),
            "contradict",
        );

        let across = |ties: &[Tie]| Dirichlet::tied_across(&device, space.halo(), ties);
        let inner = space.positions().unwrap().chunks(2).position(|x| (6.0 * x[0]).round() % 2.0 == 1.0).unwrap();
        let inners = ranks.sum(std::array::from_fn::<_, 3, _>(|rank| f64::from(rank == ranks.rank()) * inner as f64));
        let next = (ranks.rank() + 1) % 3;
        let ring = Tie::new(2 * inner).plus_on_rank(1.0, next, 2 * inners.unwrap()[next] as usize);
        assert_fails_with(across(&[ring]), "cycle");
        assert_fails_with(across(&[Tie::new(0).plus_on_rank(1.0, 2, 99)][..ranks.rank() % 2]), "unknown 99 of rank 2");

        let alone = Dirichlet::tied(&device, space.num_dofs(), &[Tie::new(0).plus(1.0, 1)]).unwrap();
        let (a, b) =
            (elastic::<2>(&space, &mesh.cells(), &device).unwrap(), Vector::zeros(&device, space.num_dofs()).unwrap());
        assert_fails_with(Cg::new(&a).dirichlet(&alone).solve(&b, &mut b.clone()), "tied_across");
    });
}
