//! Two sets of Dirichlet conditions.

use ceed_dsl::Result;
use ceed_dsl::prelude::*;
use ceed_dsl_tests::{StandIn, devices, warnings_of};

use super::{Square, assert_fails_with};

#[test]
fn a_second_set_replaces_the_first_with_a_warning_and_a_union_keeps_both() -> Result<()> {
    let square = Square::new(&Device::cpu(), 3, 2)?;
    let (a, b) = (square.diffusion(1.0)?, square.zeros()?);
    let ((_, left), (_, right)) = (square.fix(&["x0"], 1.0)?, square.fix(&["x1"], 3.0)?);
    let both = left.union(&right)?;
    type Solver<'a> = &'a dyn Fn(&[&Dirichlet], &mut Vector) -> Result<()>;
    let solvers: [Solver; 3] = [
        &|sets, u| sets.iter().copied().fold(Cg::new(&a), Cg::dirichlet).solve(&b, u).map(drop),
        &|sets, u| sets.iter().copied().fold(Gmres::new(&a), Gmres::dirichlet).solve(&b, u).map(drop),
        &|sets, u| sets.iter().copied().fold(Newton::new(&a), Newton::dirichlet).solve(u).map(drop),
    ];
    for solve in solvers {
        for (sets, slope, count) in [(&[&left, &right][..], 0.0, 1), (&[&both], 2.0, 0), (&[&both, &both], 2.0, 0)] {
            let mut u = square.zeros()?;
            let (outcome, warnings) = warnings_of(|| solve(sets, &mut u));
            outcome?;
            assert!(square.space.l2_error(&u.to_vec()?, |[x, ..]| [3.0 + slope * (x - 1.0)])? < 1e-8);
            assert!(warnings.len() == count && warnings.iter().all(|text| text.contains("union")), "{warnings:?}");
        }
    }
    Ok(())
}

#[test]
fn a_union_takes_the_second_value_where_the_sets_overlap() -> Result<()> {
    for device in devices() {
        let first = Dirichlet::new(&device, 5, &[3, 0], &[1.0, 2.0])?;
        let (second, none) = (Dirichlet::new(&device, 5, &[3, 4], &[0.0, 7.0])?, Dirichlet::zero(&device, 5, &[])?);
        for (union, expected) in [
            (first.union(&second)?, [2.0, 9.0, 9.0, 0.0, 7.0]),
            (second.union(&first)?, [2.0, 9.0, 9.0, 1.0, 7.0]),
            (none.union(&none)?, [9.0; 5]),
        ] {
            let mut u = Vector::from_slice(&device, &[9.0; 5])?;
            union.impose(&mut u)?;
            assert_eq!(u.to_vec()?, expected);
        }
        assert_fails_with(first.union(&Dirichlet::zero(&device, 6, &[])?), "with conditions for 6 unknowns");
        assert_fails_with(first.union(&Dirichlet::zero(&StandIn::new().device(), 5, &[])?), "cannot be joined");
    }
    Ok(())
}
