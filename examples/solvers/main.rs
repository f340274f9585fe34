//! Times the solvers, from set-up to solution.

mod advection;
mod de_rham;
mod elliptic;
mod frame;
mod hard_cells;
mod iteration;
mod jumps;
mod matrices;
mod saddle_points;
mod transport;

use std::process::ExitCode;

use ceed_dsl::{Composite, Dirichlet, Multigrid, Precision};
use ceed_dsl_examples::{JobFlags, parse_count, parse_precision, parse_real};
use clap::Parser;
use clap::builder::{PossibleValue, PossibleValuesParser};
use frame::{Case, Frame};

/// Each file's cases.
#[rustfmt::skip]
const CASES: &[&[Case]] = &[
    elliptic::CASES,
    jumps::CASES,
    matrices::CASES,
    de_rham::CASES,
    hard_cells::CASES,
    saddle_points::CASES,
    advection::CASES,
];

/// Times the set-up and the solve of a case, and prints one JSON object.
///
/// Without --case it solves Poisson's equation in a distorted box, and also times an iteration of Jacobi-CG beside an
/// apply. With the feature `mpi` it runs under mpirun, and shows how the times scale.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    job: JobFlags,
    /// The problem and its solver
    #[arg(long, value_name = "NAME", value_parser = case_names(), conflicts_with_all = ["precompute", "no_multigrid"])]
    case: Option<String>,
    /// The polynomial degree [default: the case's own, or 4]
    #[arg(long, value_name = "P")]
    degree: Option<usize>,
    /// About how many unknowns on all ranks together [default: the case's own, or 1e6 on the CPU and 1e7 on a GPU]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    dofs: Option<usize>,
    /// Halve the cells of the case's mesh this many times
    #[arg(long, value_name = "N", default_value_t = 0, requires = "case")]
    refinements: u8,
    /// The relative residual to stop at [default: 1e-8 for a case, or 1e-10]
    #[arg(long, value_name = "T", value_parser = parse_real)]
    tolerance: Option<f64>,
    /// That of the levels of Multigrid, in the cases that have one; the iteration is in f64 [default: the library's]
    #[arg(long, value_name = "f32|f64", value_parser = parse_precision)]
    precision: Option<Precision>,
    /// Print the preconditioner's levels, and where the time went, to standard error
    #[arg(long, requires = "case")]
    report: bool,
    /// Store the geometry, which is otherwise computed in every apply
    #[arg(long)]
    precompute: bool,
    /// Leave out the multigrid solve
    #[arg(long)]
    no_multigrid: bool,
}

impl Options {
    fn multigrid(&self, operator: &Composite, conditions: &Dirichlet) -> ceed_dsl::Result<Multigrid> {
        let multigrid = Multigrid::new(operator, conditions)?;
        match self.precision {
            Some(precision) => multigrid.level_precision(precision),
            None => Ok(multigrid),
        }
    }
}

fn cases() -> impl Iterator<Item = &'static Case> {
    CASES.iter().copied().flatten()
}

fn case_names() -> PossibleValuesParser {
    PossibleValuesParser::new(cases().map(|case| PossibleValue::new(case.name).help(case.about)))
}

fn main() -> ExitCode {
    let options = Options::parse();
    options.job.run(|job| match cases().find(|case| Some(case.name) == options.case.as_deref()) {
        Some(case) => (case.run)(&Frame::new(case, &options, job)),
        None => iteration::run(&options, job),
    })
}
