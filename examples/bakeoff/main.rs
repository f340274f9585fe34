//! The CEED bake-off problems: how fast an operator is applied, beside the memory floor and libCEED.

mod case;
mod operators;
mod peer;
mod report;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use case::{Case, Problem};
use ceed_dsl::{Device, Vector};
use ceed_dsl_examples::{
    DeviceFlags, SAMPLES, Work, copy_bandwidth, default_dofs, median_seconds, parse_count,
};
use clap::Parser;
use operators::Geometry;
use peer::Peer;
use report::{PeerResult, Row};

/// Results that differ by more than this are not the same operator's.
const MAX_DIFFERENCE: f64 = 1e-10;

/// Times `v = A u` for the CEED bake-off problems, on a box of distorted hexahedra.
///
/// BP1 and BP2 are mass operators and BP3 and BP4 Poisson operators, with degree + 2 Gauss points.
/// BP5 and BP6 are Poisson operators with degree + 1 Lobatto points. The even ones have three
/// components.
///
/// The floor is the rate at which the stored geometry, the offsets, u and v each cross memory once,
/// at the bandwidth of a copy in the same run.
#[derive(Parser)]
struct Flags {
    /// The problems, from 1 to 6
    #[arg(long, value_delimiter = ',', default_value = "1,3", value_parser = clap::value_parser!(u8).range(1..=6))]
    bp: Vec<u8>,
    /// The polynomial degrees
    #[arg(long, value_delimiter = ',', default_value = "2,4,6")]
    degree: Vec<usize>,
    /// About how many unknowns, such as 1e7 [default: 1e6 on the CPU, 1e7 on a GPU]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    dofs: Option<usize>,
    /// Where our operator's geometry comes from; the peer always stores it
    #[arg(long, value_enum, default_value = "stored")]
    geometry: Geometry,
    /// An installed libceed.so, to time in turns with us and compare results with; on the CPU it
    /// has one thread
    #[arg(long, value_name = "LIBCEED_SO")]
    peer: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceFlags,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

fn main() -> ExitCode {
    // SAFETY: no other thread has been started.
    unsafe { Peer::prepare_environment() };
    ceed_dsl_examples::exit_status(run(&Flags::parse()))
}

fn run(flags: &Flags) -> Result<()> {
    let device = flags.device.open()?;
    let dofs = flags.dofs.unwrap_or(default_dofs(&device));
    Case::check_size(dofs)?;
    let mut plan = Vec::new();
    for problem in flags.bp.iter().copied().map(Problem) {
        for &degree in &flags.degree {
            plan.push((problem, degree, problem.basis(degree)?));
        }
    }
    let peer = flags
        .peer
        .as_deref()
        .map(|path| Peer::open(path, &device))
        .transpose()?;

    let bandwidth = copy_bandwidth(&device, dofs)?;
    let mut out = std::io::stdout().lock();
    if !flags.json {
        report::heading(&mut out, &device, bandwidth, peer.is_some())?;
    }
    let (mut rows, mut peer_failures) = (Vec::new(), Vec::new());
    for (problem, degree, shape) in plan {
        let name = format!("BP{} at degree {degree}", problem.0);
        let case = Case::new(problem, degree, dofs).context(name.clone())?;
        let ours = operators::build(&case, shape, flags.geometry, &device).context(name.clone())?;
        // One case that the peer cannot run should not cost the figures of the others.
        let theirs = peer.as_ref().and_then(|peer| {
            let note = |error| peer_failures.push(format!("{name}: {error:#}"));
            peer.fastest(&case).map_err(note).ok()
        });
        let row = measure(&case, &*ours, theirs, bandwidth).context(name.clone())?;
        if row
            .peer
            .as_ref()
            .is_some_and(|peer| !(0.0..=MAX_DIFFERENCE).contains(&peer.difference))
        {
            peer_failures.push(format!("{name}: the results differ"));
        }
        match flags.json {
            true => row.write_json(&mut out)?,
            false => row.write_line(&mut out)?,
        }
        rows.push(row);
    }
    if !flags.json {
        report::summary(&mut out, &rows)?;
    }
    ensure!(peer_failures.is_empty(), "{}", peer_failures.join("; "));
    Ok(())
}

fn measure(
    case: &Case,
    ours: &dyn ceed_dsl::LinearOperator,
    theirs: Option<peer::PeerOperator<'_>>,
    bandwidth: f64,
) -> Result<Row> {
    let device: &Device = ours.device();
    let u = Vector::from_slice(device, &case.input)?;
    let mut v = Vector::zeros(device, case.dofs())?;
    let mut apply_ours = || Ok(ours.apply(&u, &mut v)?);
    let mut apply_theirs = theirs.as_ref().map(|operator| || operator.apply());
    let mut works: Vec<Work<'_>> = vec![&mut apply_ours];
    works.extend(apply_theirs.as_mut().map(|apply| apply as Work<'_>));
    let seconds = median_seconds(device, SAMPLES, &mut works)?;

    let dofs = case.dofs() as f64;
    let compare = |operator: peer::PeerOperator<'_>| -> Result<_> {
        Ok(PeerResult {
            backend: operator.backend().into(),
            dofs_per_second: dofs / seconds[1],
            difference: difference(&v.to_vec()?, &operator.output()?),
        })
    };
    Ok(Row {
        bp: case.problem.0,
        degree: case.degree,
        dofs: case.dofs(),
        dofs_per_second: dofs / seconds[0],
        floor_dofs_per_second: dofs * bandwidth / case.least_bytes() as f64,
        peer: theirs.map(compare).transpose()?,
    })
}

/// The largest difference over the peer's largest entry. It is NaN if any entry is.
fn difference(ours: &[f64], theirs: &[f64]) -> f64 {
    let largest = |values: &mut dyn Iterator<Item = f64>| {
        values.map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
    };
    largest(&mut ours.iter().zip(theirs).map(|(a, b)| a - b)) / largest(&mut theirs.iter().copied())
}
