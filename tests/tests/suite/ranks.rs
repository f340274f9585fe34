//! Distributed meshes, operators and solvers, on ranks that are threads. The results of one rank
//! are the measure. `examples/tests/mpi.rs` does the same over MPI.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use ceed_dsl::prelude::*;
use ceed_dsl::{Error, Halo, RanksError, Result};
use ceed_dsl_examples::{Job, Solution, pin_loose_pieces};
use ceed_dsl_tests::{Call, StandIn, devices, on_ranks, on_watched_ranks};
use clap::Parser;

use crate::multigrid::{elastic, laplacian, read};
use crate::newton::elasticity;
use crate::operators::mesh::chain;
use crate::programs::poisson;

/// Scatters short runs of cells, so that ranks meet in every way that they can.
pub fn scattered(mesh: &Mesh, ranks: &Ranks) -> Mesh {
    let mut rng = fastrand::Rng::with_seed(1);
    let runs: Vec<_> = (0..mesh.num_cells().div_ceil(10)).map(|_| rng.usize(..ranks.size())).collect();
    mesh.part(ranks, &(0..mesh.num_cells()).map(|cell| runs[cell / 10]).collect::<Vec<_>>()).unwrap()
}

/// The values of each node, by its position, whichever rank has it.
pub type Field = BTreeMap<Vec<i64>, Vec<f64>>;

pub fn by_position(space: &Space, values: &[f64]) -> Field {
    let positions = space.positions().unwrap();
    let keys = positions
        .chunks(space.mesh().space_dim())
        .map(|x| x.iter().map(|x| (x * 1e7 + 0.123).round() as i64).collect());
    keys.zip(values.chunks(space.num_comp()).map(<[f64]>::to_vec)).collect()
}

/// Every rank's values, ghosts included, must be the whole's, and together they must cover it.
#[track_caller]
pub fn assert_same(parts: &[Field], whole: &Field, tolerance: f64, what: &str) {
    let scale = whole.values().flatten().fold(0.0, |most: f64, x| most.max(x.abs()));
    for (position, values) in parts.iter().flatten() {
        let is_near = values.iter().zip(&whole[position]).all(|(a, b)| (a - b).abs() <= tolerance * scale);
        assert!(is_near, "{what} at {position:?}: {values:?}, not {:?}", whole[position]);
    }
    assert!(whole.keys().all(|position| parts.iter().any(|part| part.contains_key(position))));
}

/// What an operator gives, each as a field.
fn results<const D: usize>(mesh: &Mesh, degree: usize, device: &Device) -> Result<Vec<Field>> {
    let space = Space::new(mesh, degree, D)?;
    let operator =
        elastic::<D>(&space, &mesh.cells(), device)?.with(elastic::<D>(&space, &mesh.boundary(), device)?)?;
    let mut u = space.interpolate(|x| std::array::from_fn::<_, D, _>(|c| (3.0 * x[c] + x[0] * x[1]).sin()))?;
    space.halo().ghosts().for_each(|ghost| u[ghost] = f64::NAN);
    let u = Vector::from_slice(device, &u)?;
    let (mut added, mut solved, mut assembled) = (u.clone(), u.clone(), u.clone());
    operator.transpose()?.apply_add(&u, &mut added)?;
    let mut owned = u.clone();
    space.halo().clear_ghosts(&mut owned)?;
    Jacobi::point_block(operator.point_block_diagonal()?, D, Components::Interleaved)?.apply(&owned, &mut solved)?;
    operator.assemble()?.apply(&u, &mut assembled)?;
    let mut fields = Vec::new();
    for mut result in [operator.applied_to(&u)?, added, operator.diagonal()?, solved, assembled] {
        let values = result.to_vec()?;
        assert!(space.halo().ghosts().all(|ghost| values[ghost] == 0.0));
        space.halo().update_ghosts(&mut result)?;
        fields.push(by_position(&space, &result.to_vec()?));
    }
    Ok(fields)
}

fn assert_results_match<const D: usize>(name: &str, degree: usize, device: &Device, prepare: fn(Ranks) -> Ranks) {
    let mesh = read(name);
    let whole = results::<D>(&mesh, degree, &Device::cpu()).unwrap();
    let parts = on_ranks(3, |ranks| results::<D>(&scattered(&mesh, &prepare(ranks)), degree, device).unwrap());
    for (n, whole) in whole.iter().enumerate() {
        let parts: Vec<_> = parts.iter().map(|fields| fields[n].clone()).collect();
        assert_same(&parts, whole, 1e-12, &format!("result {n} on {name} and {device}"));
    }
}

#[test]
fn applies_and_diagonals_are_those_of_one_rank() {
    for device in devices() {
        assert_results_match::<2>("plate_mixed_o1", 2, &device, |ranks| ranks);
    }
    assert_results_match::<2>("plate_quad_o2", 4, &Device::cpu().deterministic(), |ranks| ranks);
    assert_results_match::<3>("cube_hex_o1_rotated", 3, &Device::cpu(), |ranks| ranks);
    assert_results_match::<3>("cylinder_tet_o2", 3, &Device::cpu(), |ranks| ranks);
}

#[test]
fn messages_can_go_straight_from_the_device() {
    // SAFETY: the stand-in's memory is the host's.
    assert_results_match::<2>("plate_mixed_o1", 2, &StandIn::new().device(), |ranks| unsafe { ranks.gpu_aware() });
}

#[test]
fn the_device_is_current_while_messages_go_straight_from_it() {
    let (card, seen) = (Arc::new(StandIn::new()), Arc::new(Mutex::new(Vec::new())));
    let (watched, notes) = (card.clone(), seen.clone());
    on_watched_ranks(2, Arc::new(move || notes.lock().unwrap().push(watched.is_current())), |ranks| {
        // SAFETY: the stand-in's memory is the host's.
        let ranks = unsafe { ranks.gpu_aware() };
        let space = Space::new(&Mesh::unit_box_on(&ranks, Topology::Quad, &[16, 4]).unwrap(), 1, 1).unwrap();
        let operator = laplacian::<2>(&space, &card.device()).unwrap();
        operator.applied_to(&Vector::zeros(&card.device(), space.num_dofs()).unwrap()).unwrap();
        assert!(!card.is_current());
    });
    // Each rank has two exchanges, which are watched at their start and at their end.
    assert_eq!(*seen.lock().unwrap(), [true; 8]);
}

#[test]
fn interior_elements_run_while_messages_travel() {
    on_ranks(2, |ranks| {
        let card = StandIn::new();
        let mesh = Mesh::unit_box_on(&ranks, Topology::Quad, &[16, 4]).unwrap();
        let space = Space::new(&mesh, 1, 1).unwrap();
        assert_eq!((mesh.num_cells(), space.halo().bytes_per_apply()), (32, 5 * 8));
        let operator = laplacian::<2>(&space, &card.device()).unwrap();
        let u = Vector::zeros(&card.device(), space.num_dofs()).unwrap();
        let mut v = operator.applied_to(&u).unwrap();
        let before = [Call::Allocation, Call::Launch].map(|call| card.count(call));
        operator.apply(&u, &mut v).unwrap();
        assert_eq!(card.count(Call::Allocation), before[0]);
        // The owner has four launches that pack and unpack, and two halves. The other rank has five, and
        // between its halves the elements with ghosts.
        assert_eq!(card.count(Call::Launch) - before[1], [4 + 2, 5 + 3][ranks.rank()]);
    });
}

fn solve(line: &str, ranks: Ranks, device: &Device) -> Solution {
    let job = Job { ranks, device: device.clone() };
    poisson::run(&Parser::parse_from(line.split(' ')), &job).unwrap()
}

fn assert_solves_alike(flags: &str, size: usize, device: &Device) {
    let line = format!("poisson {flags}");
    let whole = solve(&line, Ranks::default(), &Device::cpu());
    let parts = on_ranks(size, |ranks| {
        let part = solve(&line, ranks, device);
        assert_eq!(part.space.halo().global_len().unwrap(), whole.values.len() as u64, "{line}");
        assert!(
            part.iterations.abs_diff(whole.iterations) <= 1,
            "{line}: {} and {}",
            part.iterations,
            whole.iterations
        );
        assert!((part.measure - 1.0).abs() < 1e-12 && (part.l2_error.unwrap() - whole.l2_error.unwrap()).abs() < 1e-9);
        by_position(&part.space, &part.values)
    });
    assert_same(&parts, &by_position(&whole.space, &whole.values), 1e-8, &line);
}

#[test]
fn boxes_are_solved_as_on_one_rank() {
    for size in [2, 3, 7] {
        for flags in ["--dofs 3000", "--dofs 2000 --simplices", "--dim 2 --dofs 900", "--dim 1 --dofs 40"] {
            assert_solves_alike(&format!("{flags} --preconditioner jacobi"), size, &Device::cpu());
        }
    }
}

#[test]
fn multigrid_works_unchanged() {
    for device in devices() {
        assert_solves_alike("--dim 2 --degree 4 --dofs 289 --preconditioner multigrid", 2, &device);
    }
    // At these degrees the ranks must agree on the fine nodes that coarse ones are injected into.
    assert_solves_alike("--degree 7 --dofs 3375 --preconditioner multigrid", 5, &Device::cpu());
    assert_solves_alike("--degree 5 --dofs 1331 --simplices --preconditioner multigrid", 3, &Device::cpu());
}

#[test]
fn ranks_with_no_elements_take_part() {
    for device in devices() {
        for preconditioner in ["jacobi", "multigrid"] {
            assert_solves_alike(&format!("--dim 2 --degree 4 --dofs 45 --preconditioner {preconditioner}"), 5, &device);
        }
    }
}

#[test]
fn newton_works_unchanged() {
    for flags in ["--preconditioner jacobi", "--preconditioner multigrid --simplices"] {
        let run = |ranks| {
            let line = format!("elasticity --cells 1 --traction 4e-4 {flags}");
            elasticity::run(&Parser::parse_from(line.split(' ')), &Job { ranks, device: Device::cpu() }).unwrap()
        };
        let whole = run(Ranks::default());
        for part in on_ranks(7, run) {
            assert_eq!((part.dofs, part.cells), (whole.dofs, whole.cells));
            assert!((part.deflection / whole.deflection - 1.0).abs() < 1e-6);
        }
    }
}

#[test]
fn gmres_and_conditions_work_where_a_rank_touches_a_group_at_one_node() -> Result<()> {
    let solve = |mesh: &Mesh| -> Result<_> {
        let (space, device) = (Space::new(mesh, 2, 1)?, Device::cpu());
        let (operator, fixed) = (laplacian::<3>(&space, &device)?, space.dofs_on(&mesh.boundary_group("x0")?)?);
        let conditions = Dirichlet::new(&device, space.num_dofs(), &fixed, &vec![2.0; fixed.len()])?;
        let (rhs, mut u) = (
            Vector::from_slice(&device, &space.interpolate(|[x, y, _]| [x * y])?)?,
            Vector::zeros(&device, space.num_dofs())?,
        );
        let jacobi = Jacobi::new(operator.diagonal()?)?;
        let done = Gmres::new(&operator).dirichlet(&conditions).preconditioner(&jacobi).solve(&rhs, &mut u)?;
        Ok((done.iterations, by_position(&space, &u.to_vec()?)))
    };
    let mesh = read("cube_tet_o1");
    let (iterations, whole) = solve(&mesh)?;
    let (counts, parts): (Vec<_>, Vec<_>) =
        on_ranks(4, |ranks| solve(&scattered(&mesh, &ranks)).unwrap()).into_iter().unzip();
    assert!(counts.iter().all(|count| count.abs_diff(iterations) <= 1), "{counts:?}, not {iterations}");
    assert_same(&parts, &whole, 1e-8, "GMRES");
    Ok(())
}

#[test]
fn a_closed_surface_is_one_piece_on_any_ranks() {
    let mesh = read("sphere_surface_quad_o2");
    on_ranks(4, |ranks| {
        let (space, mut fixed) = (Space::new(&scattered(&mesh, &ranks), 1, 1).unwrap(), Vec::new());
        let cells = space.elements(&space.mesh().cells()).unwrap();
        assert_eq!(pin_loose_pieces(&space, &cells, &mut fixed).unwrap(), 1);
        assert_eq!(pin_loose_pieces(&space, &cells, &mut fixed).unwrap(), 0);
    });
}

#[operator(input(u, restriction = dofs, basis = shape), output(v, restriction = dofs, basis = shape))]
fn second_difference(#[grad(u)] du: f64, #[grad(v)] dv: &mut f64) {
    *dv = -4.0 * du;
}

#[test]
fn an_application_brings_its_own_owners_and_64_bit_numbers() {
    // Each rank has 40 intervals of a line, and owns the node at its left end.
    on_ranks(3, |ranks| {
        let (rank, device) = (ranks.rank(), Device::cpu());
        let numbers: Vec<_> = (0..=40).map(|node| (1 << 60) + 40 * rank as u64 + node).collect();
        let ghosts = if rank < 2 { vec![(40, rank + 1)] } else { Vec::new() };
        let halo = Halo::with_ghosts(&ranks, &numbers, &ghosts).unwrap();
        assert_eq!(halo.global_len().unwrap(), 121);
        let shape = Basis::lagrange(1, &Rule::gauss(1, 1).unwrap()).unwrap();
        let local = SecondDifference { dofs: chain(40, 1, 1), shape }.build(&device).unwrap();
        let squares: Vec<_> = (0..=40).map(|node| ((40 * rank + node) as f64).powi(2)).collect();
        let v = Composite::from(local)
            .distributed(&halo)
            .unwrap()
            .applied_to(&Vector::from_slice(&device, &squares).unwrap());
        let mut expected = vec![2.0; 41];
        (expected[0], expected[40]) = ([1.0, 2.0, 2.0][rank], [0.0, 0.0, -239.0][rank]);
        assert_eq!(v.unwrap().to_vec().unwrap(), expected);
    });
}

#[test]
fn all_ranks_get_one_maximum() {
    for found in on_ranks(3, |ranks| {
        let own = ranks.rank() as f64;
        ranks.max([own, -own, [0.0, f64::NAN, 1.0][ranks.rank()]]).unwrap()
    }) {
        assert_eq!(found, [2.0, 0.0, f64::INFINITY]);
    }
}

#[test]
fn an_assembled_matrix_solves_the_whole_problem() {
    on_ranks(2, |ranks| {
        let (device, mesh) = (Device::cpu(), Mesh::unit_box_on(&ranks, Topology::Line, &[8]).unwrap());
        let space = Space::new(&mesh, 1, 1).unwrap();
        let (line, ends) = (space.interpolate(|[x, ..]| [1.0 + x]).unwrap(), space.dofs_on(&mesh.boundary()).unwrap());
        let values: Vec<_> = ends.iter().map(|&end| line[end]).collect();
        let ends = Dirichlet::new(&device, line.len(), &ends, &values).unwrap();
        let (matrix, mut u) =
            (laplacian::<1>(&space, &device).unwrap().assemble().unwrap(), Vector::zeros(&device, line.len()).unwrap());
        Cg::new(&matrix).dirichlet(&ends).solve(&u.clone(), &mut u).unwrap();
        crate::operators::assert_close(&u.to_vec().unwrap(), &line, "the solution");
    });
}

#[test]
fn a_mistake_on_one_rank_reaches_all() {
    type Ghosts<'a> = &'a [(usize, usize)];
    let cases: [(&[u64], Ghosts, &str); 5] = [
        (&[7, 8], &[(2, 0)], "index 2 is out of range"),
        (&[7, 8], &[(0, 3)], "no rank 3 in a job of 3"),
        (&[7, 7], &[], "7 is listed twice"),
        (&[7, 8], &[(0, 0)], "7 is a ghost of a rank that does not own it"),
        (&[7, 8], &[(0, 1)], "7 is a ghost of a rank that does not own it"),
    ];
    for (numbers, ghosts, words) in cases {
        let errors = on_ranks(3, |ranks| match ranks.rank() {
            1 => Halo::with_ghosts(&ranks, numbers, ghosts).unwrap_err(),
            rank => Halo::with_ghosts(&ranks, &[rank as u64], &[]).unwrap_err(),
        });
        assert!(errors.iter().all(|error| error.to_string().contains(words)), "{errors:?}");
        assert!(matches!(errors[2], Error::Ranks(RanksError::Elsewhere { .. })));
    }
}

#[test]
fn a_box_too_large_for_one_rank_is_judged_by_its_parts() {
    let messages =
        on_ranks(2, |ranks| Mesh::unit_box_on(&ranks, Topology::Line, &[10_000_000_000]).unwrap_err().to_string());
    assert!(messages.iter().all(|message| message.contains("1.00e10, past the limit")), "{messages:?}");
}

#[test]
fn what_only_one_rank_gets_wrong_is_refused_on_all() {
    on_ranks(2, |ranks| {
        let (device, mesh) = (Device::cpu(), Mesh::unit_box_on(&ranks, Topology::Quad, &[4, 2]).unwrap());
        let space = Space::new(&mesh, 2, 1).unwrap();
        let (operator, len) = (laplacian::<2>(&space, &device).unwrap(), space.num_dofs());
        let conditions = Dirichlet::zero(&device, len, &[0]).unwrap();
        let (conditions, cg) = ((ranks.rank() == 0).then_some(&conditions), Cg::new(&operator));
        let mut x = Vector::zeros(&device, len).unwrap();
        for outcome in [
            conditions.into_iter().fold(cg, Cg::dirichlet).solve(&x.clone(), &mut x).map(drop),
            Multigrid::new(&operator, conditions).map(drop),
        ] {
            assert!(matches!(outcome, Err(Error::Ranks(RanksError::Conditions))));
        }
        assert!(space.l2_error(&vec![0.0; len + ranks.rank()], |_| [0.0]).is_err());
    });
}

#[test]
fn deterministic_and_ordinary_parts_share_a_sum() {
    on_ranks(2, |ranks| {
        let (device, mesh) = (StandIn::new().device(), Mesh::unit_box_on(&ranks, Topology::Quad, &[16, 4]).unwrap());
        let space = Space::new(&mesh, 1, 1).unwrap();
        let [one, other] = [&device, &device.deterministic()].map(|device| laplacian::<2>(&space, device).unwrap());
        let u = crate::multigrid::random(&device, space.num_dofs());
        let mut twice = one.applied_to(&u).unwrap();
        twice.scale(2.0).unwrap();
        let sum = one.with(other).unwrap().applied_to(&u).unwrap();
        crate::operators::assert_close(&sum.to_vec().unwrap(), &twice.to_vec().unwrap(), "the sum");
    });
}
