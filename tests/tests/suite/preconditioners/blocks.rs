//! Block-diagonal and block-triangular preconditioners.

use ceed_dsl::prelude::*;
use ceed_dsl::{BlockPreconditioner, InnerSolver, Minres, Preconditioner, Result};
use ceed_dsl_tests::{Call, StandIn, on_ranks, warnings_of};

use super::flows::{
    Flow, Transport, assert_close, assert_refused, norm, scalar, square, true_residual, with_empty_rank,
};

/// The iterations of GMRES to 1e-8, whose true residual it checks, and the norm of the solution.
fn by_gmres(a: &Composite, walls: &Dirichlet, inverse: &dyn LinearOperator, b: &Vector) -> Result<(usize, f64)> {
    let mut x = Vector::zeros(b.device(), b.len())?;
    let done = Gmres::new(a).dirichlet(walls).preconditioner(inverse).tolerance(1e-8).restart(100).solve(b, &mut x)?;
    assert!(true_residual(a, walls, b, &x)? < 1.01e-8);
    Ok((done.iterations, norm(a, x)?))
}

fn jacobi(block: &Composite, _: &Dirichlet) -> Result<Jacobi> {
    Jacobi::new(block.diagonal()?)
}

fn exact(block: &Composite, walls: &Dirichlet) -> Result<InnerSolver> {
    Ok(InnerSolver::cg(block, walls, jacobi(block, walls)?)?.tolerance(1e-13).max_iterations(1000))
}

#[test]
fn stokes_takes_as_many_iterations_on_a_finer_mesh() -> Result<()> {
    let mut counts = Vec::new();
    for cells in [8, 16] {
        let flow = Flow::new(&square(Topology::Quad, cells)?, &Device::cpu())?;
        let (stokes, walls, b) = (flow.stokes(1.0, 0.0, 1.0)?, flow.channel()?, flow.zeros()?);
        let (triangular, warnings) = warnings_of(|| flow.finish(BlockPreconditioner::triangular(&stokes, &walls), 0.5));
        let (diagonal, mut x) = (flow.finish(BlockPreconditioner::diagonal(&stokes, &walls), 0.5)?, flow.zeros()?);
        assert_eq!(warnings, [""; 0]);
        let minres = Minres::new(&stokes).dirichlet(&walls).preconditioner(&diagonal).tolerance(1e-8);
        counts.push([by_gmres(&stokes, &walls, &triangular?, &b)?.0, minres.solve(&b, &mut x)?.iterations]);
        assert!(true_residual(&stokes, &walls, &b, &x)? < 1.01e-8);
    }
    println!("{counts:?}");
    assert!(counts[1][0] <= 50 && counts[1][1] <= 110, "{counts:?}");
    assert!((0..2).all(|solver| 5 * counts[1][solver] <= 6 * counts[0][solver]), "{counts:?}");
    Ok(())
}

#[test]
fn neither_the_sign_of_an_equation_nor_that_of_the_mass_matters() -> Result<()> {
    let flow = Flow::new(&square(Topology::Triangle, 6)?, &Device::cpu())?;
    let (walls, b, mut counts) = (flow.channel()?, flow.zeros()?, Vec::new());
    for (sign, scale) in [(1.0, 0.5), (1.0, -0.5), (-1.0, 0.5), (-1.0, -0.5)] {
        let stokes = flow.stokes(1.0, 0.0, sign)?;
        let blocks = flow.finish(BlockPreconditioner::triangular(&stokes, &walls), scale)?;
        counts.push(by_gmres(&stokes, &walls, &blocks, &b)?.0);
    }
    assert!(counts.iter().all(|&count| count.abs_diff(counts[0]) <= 1 && count <= 50), "{counts:?}");

    // The system's own pressure block is negative, and here most of the Schur complement.
    let soft = flow.stokes(1.0, 5.0, 1.0)?;
    let blocks = BlockPreconditioner::diagonal(&soft, &walls).block(flow.velocity.range(), exact);
    let blocks = blocks.block(flow.pressure.range(), exact).build()?;
    assert!(
        Minres::new(&soft).dirichlet(&walls).preconditioner(&blocks).solve(&b, &mut flow.zeros()?)?.iterations < 20
    );
    Ok(())
}

#[test]
fn exact_blocks_invert_a_triangular_system_of_three_spaces_before_and_after_a_refresh() -> Result<()> {
    let (device, mesh) = (Device::cpu(), square(Topology::Quad, 4)?);
    let spaces = Space::joined([Space::new(&mesh, 1, 1)?, Space::new(&mesh, 2, 1)?, Space::new(&mesh, 1, 1)?])?;
    // In the order of the blocks, which is not that of the vector, each space pulls on those before it.
    let [a, b, c] = [1, 2, 0].map(|number| &spaces[number]);
    let system = |k: f64| {
        let terms = [
            (a, a, [k, 0.0, 1.0]),
            (b, b, [-2.0, 0.0, -k]),
            (c, c, [1.0, 0.0, k]),
            (b, a, [0.0, k, 1.0]),
            (c, a, [k, 0.0, 0.0]),
        ];
        Composite::sum(terms.map(|(from, to, factors)| {
            Transport { from: from.clone(), to: to.clone(), factors }.on(&mesh.cells(), &device)
        }))
    };
    let walls = Dirichlet::on(a).fix("x0", |_| [1.0]).on(b).fix("y0", |_| [2.0]).on(c).tie("x1", 0).build(&device)?;
    let load = Vector::from_slice(&device, &vec![0.01; a.num_dofs()])?;
    let (first, second) = (system(1.0)?, system(7.0)?);
    let blocks = BlockPreconditioner::triangular(&first, &walls).block(a.range(), exact).block(b.range(), exact);
    let mut blocks = blocks.block(c.range(), exact).build()?;
    assert_eq!(by_gmres(&first, &walls, &blocks, &load)?.0, 1);
    assert!(by_gmres(&second, &walls, &blocks, &load)?.0 > 3);
    blocks.refresh(&second)?;
    assert_eq!(by_gmres(&second, &walls, &blocks, &load)?.0, 1);

    let report = blocks.report()?;
    assert_eq!(report.parts.iter().map(|part| part.unknowns).collect::<Vec<_>>(), [81, 25, 25]);
    assert_refused(blocks.refresh(&scalar(a, [1.0; 3], &device)?), "cannot be refreshed");
    Ok(())
}

#[test]
fn ranks_with_slip_and_ties_solve_as_one_does() -> Result<()> {
    let whole = Mesh::unit_box(Topology::Quad, &[6, 6])?.mapped(2, |[x, y, _]| [x, y + 0.2 * x * x, 0.0])?;
    let solve = |mesh: &Mesh| {
        let flow = Flow::new(mesh, &Device::cpu())?;
        let walls = Dirichlet::on(&flow.velocity).fix("x0", |_| [1.0, 0.0]).slip("y0").slip("y1").tie("x1", 0);
        let (stokes, walls) = (flow.stokes(1.0, 0.0, 1.0)?, walls.build(&flow.device)?);
        by_gmres(&stokes, &walls, &flow.finish(BlockPreconditioner::triangular(&stokes, &walls), 0.5)?, &flow.zeros()?)
    };
    let (count, size) = solve(&whole)?;
    assert!(count <= 55, "{count}");
    for part in on_ranks(3, |ranks| solve(&with_empty_rank(&whole, &ranks)?)) {
        let (own_count, own_size) = part?;
        assert!(own_count.abs_diff(count) <= 4 && (own_size / size - 1.0).abs() < 1e-5, "{own_count} and {count}");
    }
    Ok(())
}

#[test]
fn an_apply_on_a_gpu_allocates_nothing() -> Result<()> {
    let (card, mesh, mut results) = (StandIn::new(), square(Topology::Triangle, 2)?, Vec::new());
    for device in [Device::cpu(), card.device()] {
        let flow = Flow::new(&mesh, &device)?;
        let (stokes, walls) = (flow.stokes(1.0, 1.0, 1.0)?, flow.channel()?);
        let blocks = BlockPreconditioner::triangular(&stokes, &walls)
            .block(flow.velocity.range(), |a, walls| Ok(InnerSolver::gmres(a, walls, jacobi(a, walls)?)?.iterations(2)))
            .block(flow.pressure.range(), |a, walls| Ok(InnerSolver::cg(a, walls, jacobi(a, walls)?)?.iterations(2)))
            .build()?;
        let (input, mut output) = (flow.wave()?, flow.zeros()?);
        let before = card.count(Call::Allocation);
        blocks.apply(&input, &mut output)?;
        assert_eq!(card.count(Call::Allocation), before);
        results.push(output.to_vec()?);
    }
    assert_close(&results[1], &results[0], 1e-10);
    Ok(())
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let flow = Flow::new(&square(Topology::Quad, 4)?, &Device::cpu())?;
    let (stokes, walls, mass) = (flow.stokes(1.0, 0.0, 1.0)?, flow.channel()?, flow.mass(1.0)?);
    let (u, p) = (|| flow.velocity.range(), || flow.pressure.range());
    let begin = || BlockPreconditioner::diagonal(&stokes, &walls).block(u(), jacobi);
    assert_refused(begin().build(), "no block has the entries 162..187");
    assert_refused(begin().block(u(), jacobi).build(), "overlap");
    assert_refused(begin().block(p(), jacobi).build(), "zero in block 1, as at a saddle point");
    assert_refused(begin().block_of(flow.mass(0.0)?, p(), jacobi).build(), "given for block 1 is zero");
    assert_refused(begin().block_of(mass.block(p(), p())?, p(), jacobi).build(), "`block_of` has length 25");
    assert_refused(begin().schur_complement(p(), jacobi).build(), "its preconditioner takes 187");
    let zeros = |_: &Composite, _: &Dirichlet| Jacobi::new(Vector::zeros(&flow.device, 25)?);
    assert_refused(begin().schur_complement(p(), zeros).build(), "gives only zeros");

    let (_, warnings) = warnings_of(|| flow.finish(BlockPreconditioner::diagonal(&stokes, &walls), 1e-3));
    assert!(warnings.len() == 1 && warnings[0].contains("check the scale"), "{warnings:?}");

    let triangular = flow.finish(BlockPreconditioner::triangular(&stokes, &walls), 0.5)?;
    let minres = Minres::new(&stokes).dirichlet(&walls).preconditioner(&triangular);
    assert_refused(minres.solve(&flow.zeros()?, &mut flow.zeros()?), "solve with `Gmres`");
    Ok(())
}
