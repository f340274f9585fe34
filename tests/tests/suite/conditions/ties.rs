//! Tied unknowns, against a dense solve with Lagrange multipliers.

use ceed_dsl::prelude::*;
use ceed_dsl::{Result, Tie};
use ceed_dsl_tests::{Call, StandIn, devices};

use super::{assert_near, imposed, solutions};
use crate::hard_solves::assert_fails_with;
use crate::multigrid::{elastic, random};

/// `x[i] = Σ c x[j] + g`, as `i`, each `c` and `j`, and `g`.
type Relation = (usize, Vec<(f64, usize)>, f64);

fn tie((index, terms, constant): &Relation) -> Tie {
    terms.iter().fold(Tie::new(*index), |tie, &(factor, other)| tie.plus(factor, other)).plus_constant(*constant)
}

/// Solves `[A Bᵀ; B 0]` by Gauss-Jordan elimination. The relations must be independent.
fn with_multipliers(a: &Composite, b: &Vector, relations: &[Relation]) -> Result<Vec<f64>> {
    let (len, pattern) = (b.len(), a.matrix_pattern()?);
    let size = len + relations.len();
    let mut rows = vec![vec![0.0; size + 1]; size];
    for ((&row, &col), value) in pattern.rows().iter().zip(pattern.cols()).zip(a.matrix_values()?.to_vec()?) {
        rows[row][col] += value;
    }
    rows.iter_mut().zip(b.to_vec()?).for_each(|(row, load)| row[size] = load);
    for (row, (index, terms, constant)) in (len..).zip(relations) {
        for &(factor, col) in terms.iter().chain(&[(-1.0, *index)]) {
            rows[row][col] -= factor;
            rows[col][row] -= factor;
        }
        rows[row][size] = *constant;
    }
    for col in 0..size {
        let best = (col..size).max_by(|&i, &j| rows[i][col].abs().total_cmp(&rows[j][col].abs())).unwrap();
        rows.swap(col, best);
        let pivot = rows[col].clone();
        for (_, row) in rows.iter_mut().enumerate().filter(|(place, row)| *place != col && row[col] != 0.0) {
            let factor = row[col] / pivot[col];
            row[col..].iter_mut().zip(&pivot[col..]).for_each(|(entry, above)| *entry -= factor * above);
        }
    }
    Ok((0..len).map(|row| rows[row][size] / rows[row][row]).collect())
}

/// On 162 unknowns. They make every kind of connected set: few relations, few independent unknowns, and many of both.
fn relations() -> Vec<Relation> {
    let mut all = vec![
        (0, vec![(2.0, 1)], 0.1),
        (1, vec![(-1.0, 2), (0.5, 3)], 0.0),
        (3, vec![(1e3, 4), (0.25, 5), (0.25, 5)], -0.2),
        (6, (7..47).map(|other| (-1.0, other)).collect(), 0.3),
    ];
    all.extend((48..90).map(|index| (index, vec![(1.0, index + 1)], 0.01)));
    all.extend((0..20).map(|k| (101 + 2 * k, vec![(0.5, 100 + 2 * k), (0.5, 102 + 2 * k)], 0.0)));
    all.extend([(141, vec![(-3.0, 140)], 0.0), (150, vec![(1.0, 151), (1.0, 160)], 0.0), (161, vec![(1.0, 152)], 0.0)]);
    all
}

fn sheet(device: &Device) -> Result<(Space, Composite, Vector)> {
    let space = Space::new(&Mesh::unit_box(Topology::Quad, &[4, 4])?, 2, 2)?;
    Ok((space.clone(), elastic::<2>(&space, &space.mesh().cells(), device)?, random(device, space.num_dofs())))
}

#[test]
fn every_solver_finds_what_lagrange_multipliers_give() -> Result<()> {
    let device = Device::cpu();
    let ((_, a, b), mut relations) = (sheet(&device)?, relations());
    // One repeats a tie, and one follows from a chain.
    let repeats = [tie(&relations[1]), Tie::new(50).plus(1.0, 53).plus_constant(0.03)];
    let ties: Vec<_> = relations.iter().map(tie).chain(repeats).collect();
    let conditions = Dirichlet::new(&device, b.len(), &[160, 161], &[0.4, -0.3])?
        .union(&Dirichlet::tied(&device, b.len(), &ties[..30])?)?
        .union(&Dirichlet::tied(&device, b.len(), &ties[30..])?)?;
    relations.extend([(160, vec![], 0.4), (161, vec![], -0.3)]);
    let expected = with_multipliers(&a, &b, &relations)?;
    for (name, x, _) in solutions(&a, &conditions, &b)? {
        assert_near(&x, &expected, 1e-7, name);
    }
    // A tolerance of zero ends at the rounding floor.
    let (mut x, cg) = (b.clone(), Cg::new(&a).dirichlet(&conditions).tolerance(0.0));
    assert!(cg.solve(&b, &mut x)?.residual < 1e-13);
    assert_near(&x.to_vec()?, &expected, 1e-11, "the floor");

    let unloaded = with_multipliers(&a, &Vector::zeros(&device, b.len())?, &relations)?;
    let newton = || Newton::new(&a).dirichlet(&conditions);
    for newton in [newton(), newton().symmetric(), newton().multigrid()] {
        let mut u = b.clone();
        newton.solve(&mut u)?;
        assert_near(&u.to_vec()?, &unloaded, 1e-7, "Newton");
    }
    Ok(())
}

#[test]
fn a_rigid_plate_takes_the_sum_of_its_loads() -> Result<()> {
    let device = Device::cpu();
    let (space, a, b) = sheet(&device)?;
    let conditions = Dirichlet::on(&space).fix("y0", |_| [0.0, 0.1]).tie("y1", 1).build(&device)?;
    let plate = space.component_dofs_on(&space.mesh().boundary_group("y1")?, 1)?;
    let ground = space.dofs_on(&space.mesh().boundary_group("y0")?)?;
    let mut relations: Vec<_> = plate.windows(2).map(|pair| (pair[0], vec![(1.0, pair[1])], 0.0)).collect();
    relations.extend(ground.iter().map(|&index| (index, vec![], [0.0, 0.1][index % 2])));
    let expected = with_multipliers(&a, &b, &relations)?;
    let held = Dirichlet::on(&space).fix("y0", |_| [0.0, 0.1]).fix_component("y1", 1, |_| 0.0).build(&device)?;
    for ((name, x, count), (.., of_held)) in solutions(&a, &conditions, &b)?.into_iter().zip(solutions(&a, &held, &b)?)
    {
        assert_near(&x, &expected, 1e-7, name);
        assert!(plate.iter().all(|&index| x[index] == x[plate[0]]), "{name}");
        assert!(count <= of_held * 3 / 2, "{name}: {count} iterations, and {of_held} with the plate held");
    }
    Ok(())
}

#[test]
fn every_device_solves_with_ties_and_repeats_itself() -> Result<()> {
    let (_, a, b) = sheet(&Device::cpu())?;
    let (expected, ties) = (with_multipliers(&a, &b, &relations())?, relations().iter().map(tie).collect::<Vec<_>>());
    for device in devices().iter().map(Device::deterministic) {
        let ((_, a, b), conditions) = (sheet(&device)?, Dirichlet::tied(&device, b.len(), &ties)?);
        let solve = || -> Result<_> {
            let mut x = Vector::zeros(&device, b.len())?;
            Cg::new(&a).dirichlet(&conditions).solve(&b, &mut x)?;
            x.to_vec()
        };
        let x = solve()?;
        assert_near(&x, &expected, 1e-7, &device.to_string());
        assert_eq!(x, solve()?);
    }
    Ok(())
}

#[test]
fn ties_add_no_wait_and_no_allocation_to_an_iteration() -> Result<()> {
    let card = StandIn::new();
    let (device, ties) = (card.device(), relations().iter().map(tie).collect::<Vec<_>>());
    let diagonal = Jacobi::new(Vector::from_slice(&device, &(1..163).map(f64::from).collect::<Vec<_>>())?)?;
    let (conditions, b, mut counts) = (Dirichlet::tied(&device, 162, &ties)?, random(&device, 162), Vec::new());
    let note = |_| counts.push([Call::Allocation, Call::Download].map(|call| card.count(call)));
    Cg::new(&diagonal).dirichlet(&conditions).tolerance(1e-3).solve_with_progress(&b, &mut b.clone(), note)?;
    assert_eq!(counts[5], [counts[4][0], counts[4][1] + 2]);
    Ok(())
}

#[test]
fn long_chains_are_resolved_in_any_order() -> Result<()> {
    let (device, len) = (Device::cpu(), 20_000);
    let step = |index: usize| Tie::new(index).plus(1.0, index - 1).plus_constant(1.0);
    let star = |index: usize| Tie::new(0).plus(1.0, index).plus_constant(-(index as f64));
    let lists: [Vec<_>; 3] =
        [(1..len).map(step).collect(), (1..len).rev().map(step).collect(), (1..len).map(star).collect()];
    let expected: Vec<_> = (0..len).map(|index| index as f64 - 0.5 * (len - 1) as f64).collect();
    for ties in lists {
        let x = imposed(&Dirichlet::tied(&device, len, &ties)?, &device, &vec![0.0; len])?;
        assert_near(&x, &expected, 1e-12, "the nearest solution to zero");
    }
    Ok(())
}

#[test]
fn cycles_contradictions_and_bad_numbers_are_refused() -> Result<()> {
    let device = Device::cpu();
    let same = |index, other| Tie::new(index).plus(1.0, other);
    for (ties, words) in [
        (vec![same(3, 0), same(0, 1), same(1, 2), same(2, 0)], "cycle: unknown 0 depends on itself"),
        (vec![Tie::new(1).plus(0.5, 1)], "cycle: unknown 1"),
        (vec![same(0, 1), same(1, 2), same(0, 2).plus_constant(0.5)], "contradict each other by 5.00e-1 at unknown 0"),
        (vec![same(0, 4)], "index 4"),
        (vec![Tie::new(2).plus(f64::NAN, 1)], "the tie of unknown 2 has the number NaN"),
        (vec![Tie::new(2).plus_on_rank(1.0, 1, 0)], "no rank 1"),
    ] {
        assert_fails_with(Dirichlet::tied(&device, 4, &ties), words);
    }
    let pair = Dirichlet::tied(&device, 4, &[same(0, 1)])?;
    assert_fails_with(pair.union(&Dirichlet::new(&device, 4, &[0, 1], &[1.0, 2.0])?), "contradict");
    // As on the two sides of a period of a sine.
    pair.union(&Dirichlet::new(&device, 4, &[0, 1, 2], &[0.0, std::f64::consts::PI.sin(), 1.0])?).map(drop)
}
