//! Blocks of operators and of conditions, against the whole.

use std::ops::Range;

use ceed_dsl::prelude::*;
use ceed_dsl::{Result, Tie};
use ceed_dsl_tests::{devices, on_ranks};

use super::flows::{Flow, assert_close, assert_refused, square, with_empty_rank};

/// Jumps of two discontinuous fields, each of which pulls on the other.
#[operator(input(a, space = first), input(b, space = second), output(v, space = first), output(w, space = second))]
fn jumps(
    #[interp(a)] a: f64,
    #[interp(a, outer)] a_outer: f64,
    #[interp(b)] b: f64,
    #[interp(b, outer)] b_outer: f64,
    #[interp(v)] v: &mut f64,
    #[interp(w)] w: &mut f64,
) {
    *v = a - a_outer + 0.5 * b_outer;
    *w = 3.0 * (b - b_outer) - 0.25 * a_outer;
}

/// The block must do what the whole does to a vector that is zero outside the columns.
fn assert_is_block(whole: &Composite, block: &dyn LinearOperator, [rows, columns]: [&Range<usize>; 2]) -> Result<()> {
    let entry = |index| if columns.contains(&index) { (1.7 * index as f64).sin() } else { 0.0 };
    let (device, padded) = (whole.device(), (0..whole.input_len()).map(entry).collect::<Vec<_>>());
    let expected = whole.applied_to(&Vector::from_slice(device, &padded)?)?.to_vec()?;
    let mut result = Vector::zeros(device, rows.len())?;
    block.apply(&Vector::from_slice(device, &padded[columns.clone()])?, &mut result)?;
    assert_close(&result.to_vec()?, &expected[rows.clone()], 1e-12);
    Ok(())
}

fn assert_all_blocks(whole: &Composite, ranges: &[Range<usize>]) -> Result<()> {
    let diagonal = whole.diagonal()?.to_vec()?;
    for (i, rows) in ranges.iter().enumerate() {
        for (j, columns) in ranges.iter().enumerate() {
            let block = whole.block(rows.clone(), columns.clone())?;
            assert_is_block(whole, &block, [rows, columns])?;
            assert_is_block(whole, &block.assemble()?, [rows, columns])?;
            if i == j {
                assert_close(&block.diagonal()?.to_vec()?, &diagonal[rows.clone()], 1e-12);
            }
        }
    }
    Ok(())
}

#[test]
fn blocks_of_any_linear_operator_are_those_of_the_whole() -> Result<()> {
    let flow = Flow::new(&square(Topology::Quad, 3)?, &Device::cpu())?;
    let (stokes, jacobian) = (flow.stokes(2.0, 0.3, -1.0)?, flow.navier_stokes(0.0)?.linearize(&flow.wave()?)?);
    let ranges = [flow.velocity.range(), flow.pressure.range(), 0..stokes.input_len()];
    for whole in [stokes.precompute()?, jacobian.transpose()?, jacobian, stokes.with(flow.mass(5.0)?)?] {
        assert_all_blocks(&whole, &ranges)?;
    }
    Ok(())
}

#[test]
fn each_device_runs_a_block() -> Result<()> {
    for device in devices() {
        let flow = Flow::new(&square(Topology::Triangle, 2)?, &device)?;
        let (stokes, [u, p]) = (flow.stokes(2.0, 0.3, -1.0)?, [flow.velocity.range(), flow.pressure.range()]);
        assert_is_block(&stokes, &stokes.block(u.clone(), p.clone())?, [&u, &p])?;
        let diagonal = stokes.block(p.clone(), p.clone())?.diagonal()?;
        // The diagonal of a linear triangle's mass sums to half its area.
        assert!((diagonal.sum()? - 0.15).abs() < 1e-13);
    }
    Ok(())
}

#[test]
fn blocks_reach_across_ranks() -> Result<()> {
    let whole = square(Topology::Quad, 5)?;
    let on_rank = |ranks: Ranks| -> Result<()> {
        let (mesh, device) = (with_empty_rank(&whole, &ranks)?, Device::cpu());
        let flow = Flow::new(&mesh, &device)?;
        let (stokes, p) = (flow.stokes(1.0, 0.3, 1.0)?, flow.pressure.range());
        assert_all_blocks(&stokes, &[flow.velocity.range(), p.clone()])?;
        let sum = stokes.block(p.clone(), p.clone())?.with(flow.mass(1.0)?.block(p.clone(), p.clone())?)?;
        assert_is_block(&flow.stokes(1.0, -0.7, 1.0)?, &sum, [&p, &p])?;

        let [first, second] = Space::joined([Space::discontinuous(&mesh, 1, 1)?, Space::discontinuous(&mesh, 2, 1)?])?;
        let ranges = [first.range(), second.range()];
        assert_all_blocks(&Jumps { first, second }.on(&mesh.interior_facets(), &device)?.into(), &ranges)
    };
    on_ranks(3, on_rank).into_iter().collect()
}

#[test]
fn a_block_of_conditions_has_its_values_and_its_own_constraints() -> Result<()> {
    let device = Device::cpu();
    let ties = [Tie::new(4).plus(2.0, 3).plus_constant(1.0), Tie::new(5).plus(1.0, 1)];
    let all = Dirichlet::tied(&device, 7, &ties)?.union(&Dirichlet::new(&device, 7, &[0, 3, 6], &[9.0, 2.0, 8.0])?)?;
    let mut x = Vector::from_slice(&device, &[-1.0; 4])?;
    all.block(2..6)?.impose(&mut x)?;
    assert_close(&x.to_vec()?, &[-1.0, 2.0, 5.0, -1.0], 1e-14);
    assert_refused(all.block(2..8), "does not lie in a vector of length 7");
    Ok(())
}

#[test]
fn ranges_that_are_no_block_are_refused() -> Result<()> {
    let flow = Flow::new(&square(Topology::Quad, 2)?, &Device::cpu())?;
    let (stokes, u, p) = (flow.stokes(1.0, 0.0, 1.0)?, flow.velocity.range(), flow.pressure.range());
    assert_refused(stokes.block(0..7, u.clone()), "only some of the entries 0..50 of field `v`");
    assert_refused(stokes.block(u.clone(), p.start..p.end + 1), "does not lie in a vector");
    assert_refused(flow.mass(1.0)?.block(u.clone(), p), "no part of the operator");
    assert_refused(flow.navier_stokes(0.0)?.block(u.clone(), u), "linear");
    Ok(())
}
