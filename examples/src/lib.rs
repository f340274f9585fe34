//! What the example programs share: flags, a known solution, progress and the summary.

mod flags;
mod pieces;
mod report;
mod timing;
mod wave;

use std::process::ExitCode;

use ceed_dsl::{Composite, Elements, Operator};
pub use flags::{DeviceFlags, Flags, parse_count, parse_output, parse_real};
pub use pieces::loose_nodes;
pub use report::{Solution, solve_with_progress};
pub use timing::{SAMPLES, Work, copy_bandwidth, default_dofs, median_seconds};
pub use wave::Wave;

/// The exit status for a program's result. A failure is one line on standard error.
pub fn exit_status(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

/// The sum of one operator for each shape of element.
pub fn sum<B>(
    parts: &[Elements],
    build: impl Fn(Elements) -> ceed_dsl::Result<Operator<B>>,
) -> anyhow::Result<Composite>
where
    Operator<B>: Into<Composite>,
{
    let Some((first, others)) = parts.split_first() else {
        anyhow::bail!("the region has no elements");
    };
    let add = |sum: Composite, part: &Elements| sum.with(build(part.clone())?);
    Ok(others.iter().try_fold(build(first.clone())?.into(), add)?)
}
