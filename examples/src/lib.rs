//! What the example programs share: flags, a known solution, progress and the summary.

mod flags;
mod interior_penalty;
mod job;
mod memory;
mod pieces;
mod report;
mod timing;
mod wave;

use std::process::ExitCode;

pub use flags::{
    DeviceFlags, Flags, parse_count, parse_output, parse_path, parse_positive, parse_precision, parse_real,
};
pub use interior_penalty::InteriorPenalty;
pub use job::{Job, JobFlags, extremes};
pub use memory::{room_for, tabulate};
pub use pieces::pin_loose_pieces;
pub use report::{
    Solution, TOLERANCE, iterate_with_progress, measure, progress_bar, residual_bar, solve_nonlinear_with_progress,
    solve_with_progress,
};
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
