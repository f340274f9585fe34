//! The CEED bake-off problems: how fast an operator is applied, beside the memory floor and libCEED.

mod case;
mod kernels;
mod on_spaces;
mod operators;
mod peer;
mod penalty;
mod penalty_reference;
mod problem;
mod reference;
mod report;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use case::Case;
use ceed_dsl::{Device, Precision, Vector};
use ceed_dsl_examples::{
    DeviceFlags, SAMPLES, Work, copy_bandwidth, default_dofs, median_seconds, parse_count, parse_precision,
};
use clap::Parser;
use operators::Geometry;
use peer::Peer;
use problem::{Other, Problem};
use report::{PeerResult, Row};

/// Results that differ by more than this are not the same operator's.
const MAX_DIFFERENCE: f64 = 1e-10;
const MAX_DIFFERENCE_IN_F32: f64 = 1e-4;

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
    /// The problems, from 1 to 6 [default without --other: 1,3]
    #[arg(long, value_delimiter = ',', value_parser = clap::value_parser!(u8).range(1..=6))]
    bp: Vec<u8>,
    /// Problems beyond those six
    #[arg(long, value_delimiter = ',', value_enum)]
    other: Vec<Other>,
    /// The polynomial degrees
    #[arg(long, value_delimiter = ',', default_value = "2,4,6")]
    degree: Vec<usize>,
    /// About how many unknowns, such as 1e7 [default: 1e6 on the CPU, 1e7 on a GPU]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    dofs: Option<usize>,
    /// Where our operator's geometry comes from; the peer always stores it
    #[arg(long, value_enum, default_value = "stored")]
    geometry: Geometry,
    /// Our operator's precision; one in f32 is also timed in turns with ours in f64, and the peer stays in f64
    #[arg(long, value_name = "f32|f64", default_value = "f64", value_parser = parse_precision)]
    precision: Precision,
    /// Turn each cell of curl-curl, div-div and dg at random, so that cells meet as on a mesh from a file
    #[arg(long)]
    turn_cells: bool,
    /// Keep the space's own rule in tets-computed and elasticity, as a nonlinear term would, where `on` takes a smaller one
    #[arg(long)]
    own_rule: bool,
    /// Tune each operator's launch configuration first; with --json, list each that was timed
    #[arg(long)]
    tune: bool,
    /// Also time the diagonal, in applies
    #[arg(long)]
    diagonal: bool,
    /// Also time the deterministic device against the ordinary one: an apply, and with --diagonal that too
    #[arg(long)]
    deterministic: bool,
    /// An installed libceed.so, to time in turns with us and compare results with; on the CPU it
    /// has one thread, and it is not given curl-curl, div-div, dg, tets-computed or elasticity
    #[arg(long, value_name = "LIBCEED_SO")]
    peer: Option<PathBuf>,
    /// Write each operator's kernel to this folder; on the CPU, as an AMD card would get it
    #[arg(long, value_name = "FOLDER")]
    save_kernels: Option<PathBuf>,
    /// Write the kernels that a card such as sm_90 or gfx942 would get; with --tune, also those that tuning would try there
    #[arg(long, value_name = "NAME", requires = "save_kernels")]
    arch: Option<String>,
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
    let bp = if flags.bp.is_empty() && flags.other.is_empty() { &vec![1, 3] } else { &flags.bp };
    let mut plan = Vec::new();
    for problem in bp.iter().copied().map(Problem::Bp).chain(flags.other.iter().flat_map(|other| other.problems())) {
        for &degree in &flags.degree {
            ensure!(degree > 0, "--degree 0 has no continuous space");
            problem.basis(degree)?;
            plan.push((problem, degree));
        }
    }
    let peer = flags.peer.as_deref().map(|path| Peer::open(path, &device)).transpose()?;

    let bandwidth = copy_bandwidth(&device, dofs)?;
    let device = device.with_precision(flags.precision);
    let max_difference = if flags.precision == Precision::F32 { MAX_DIFFERENCE_IN_F32 } else { MAX_DIFFERENCE };
    let mut out = std::io::stdout().lock();
    if !flags.json {
        report::heading(&mut out, &device, bandwidth, peer.is_some())?;
    }
    let (mut rows, mut failures) = (Vec::new(), Vec::new());
    for (problem, degree) in plan {
        let name = format!("{problem} at degree {degree}");
        let mut case = Case::with_cells(problem, degree, dofs, flags.turn_cells).context(name.clone())?;
        if let Some(space) = case.space.as_mut().filter(|_| flags.own_rule) {
            *space = space.with_quadrature(space.quadrature())?;
        }
        // One case that the peer cannot run should not cost the figures of the others.
        let theirs = peer.as_ref().filter(|_| !problem.has_space()).and_then(|peer| {
            let note = |error| failures.push(format!("{name}: {error:#}"));
            peer.fastest(&case).map_err(note).ok()
        });
        let row = measure(flags, &device, &case, theirs, bandwidth).context(name.clone())?;
        let difference = row.peer.as_ref().map(|peer| peer.difference).or(row.reference_difference);
        if difference.is_some_and(|difference| !(0.0..=max_difference).contains(&difference)) {
            failures.push(format!("{name}: the results differ"));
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
    ensure!(failures.is_empty(), "{}", failures.join("; "));
    Ok(())
}

fn measure(
    flags: &Flags,
    device: &Device,
    case: &Case,
    theirs: Option<peer::PeerOperator<'_>>,
    bandwidth: f64,
) -> Result<Row> {
    let u = Vector::from_slice(device, &case.input)?;
    let mut v = Vector::zeros(device, case.dofs())?;
    let start = Instant::now();
    let (ours, build_start) = operators::build(case, flags.geometry, device)?;
    ours.apply(&u, &mut v)?;
    device.synchronize()?;
    let (setup, first_apply) = (start.elapsed(), build_start.elapsed());

    let (gain, candidates) = flags.tune.then(|| kernels::tune(&ours, &u)).transpose()?.unzip();
    let mut ratios = Vec::from_iter(gain.map(|gain| ("tuning_gain", gain)));
    if let Some(folder) = &flags.save_kernels {
        let stem = folder.join(format!("{}-{}", case.problem, case.degree));
        kernels::save(&ours, &stem, flags.arch.as_deref(), flags.tune)?;
    }
    let ratio = |work: Work<'_>, unit: Work<'_>| -> Result<f64> {
        let seconds = median_seconds(device, SAMPLES, &mut [&mut || work(), &mut || unit()])?;
        Ok(seconds[0] / seconds[1])
    };
    let mut apply_ours = || Ok(ours.apply(&u, &mut v)?);
    let mut diagonal = || Ok(ours.diagonal().map(drop)?);
    if flags.diagonal {
        ratios.push(("diagonal_cost", ratio(&mut diagonal, &mut apply_ours)?));
    }
    if flags.deterministic {
        let (ordered, mut v) = (operators::build(case, flags.geometry, &device.deterministic())?.0, u.clone());
        ratios.push(("deterministic_cost", ratio(&mut || Ok(ordered.apply(&u, &mut v)?), &mut apply_ours)?));
        if flags.diagonal {
            let cost = ratio(&mut || Ok(ordered.diagonal().map(drop)?), &mut diagonal)?;
            ratios.push(("deterministic_diagonal_cost", cost));
        }
    }

    let mut from_double = None;
    if flags.precision != Precision::F64 {
        let (mut single, u) = (ours.applied_to(&u)?, [u.clone(), u.to_precision(Precision::F64)?]);
        let (double, mut v) = (operators::build(case, flags.geometry, u[1].device())?.0, u[1].clone());
        if flags.tune {
            kernels::tune(&double, &u[1])?;
        }
        let gain = ratio(&mut || Ok(double.apply(&u[1], &mut v)?), &mut || Ok(ours.apply(&u[0], &mut single)?))?;
        ratios.push(("speed_up_over_f64", gain));
        from_double = Some(difference(&single.to_vec()?, &v.to_vec()?));
    }

    let bp3 = case.problem.is_timed_beside_bp3().then(|| -> Result<_> {
        let geometry = if case.problem.is_discontinuous() { Geometry::Computed } else { flags.geometry };
        let case = Case::new(Problem::Bp(3), case.degree, case.dofs())?;
        let (operator, u) = (operators::build(&case, geometry, device)?.0, Vector::from_slice(device, &case.input)?);
        if flags.tune {
            kernels::tune(&operator, &u)?;
        }
        Ok((operator, u))
    });
    let bp3 = bp3.transpose()?;
    let mut apply_bp3 = bp3.as_ref().map(|(operator, u)| {
        let mut v = u.clone();
        move || Ok(operator.apply(u, &mut v)?)
    });
    let mut apply_theirs = theirs.as_ref().map(|operator| || operator.apply());
    let mut works: Vec<Work<'_>> = vec![&mut apply_ours];
    works.extend(apply_theirs.as_mut().map(|apply| apply as Work<'_>));
    works.extend(apply_bp3.as_mut().map(|apply| apply as Work<'_>));
    let seconds = median_seconds(device, SAMPLES, &mut works)?;

    let dofs = case.dofs() as f64;
    let compare = |operator: peer::PeerOperator<'_>| -> Result<_> {
        Ok(PeerResult {
            backend: operator.backend().into(),
            dofs_per_second: dofs / seconds[1],
            difference: difference(&v.to_vec()?, &operator.output()?),
        })
    };
    let check = |elements| -> Result<_> {
        let expected = match case.problem.is_discontinuous() {
            true => penalty_reference::rows(case)?,
            false => reference::rows(case, elements)?,
        };
        let found = v.to_vec()?;
        let (found, expected): (Vec<_>, Vec<_>) = expected.into_iter().map(|(row, entry)| (found[row], entry)).unzip();
        Ok(difference(&found, &expected))
    };
    Ok(Row {
        problem: case.problem,
        degree: case.degree,
        dofs: case.dofs(),
        dofs_per_second: dofs / seconds[0],
        floor_dofs_per_second: dofs * bandwidth / case.least_bytes(flags.precision) as f64,
        setup_seconds: setup.as_secs_f64(),
        first_apply_seconds: first_apply.as_secs_f64(),
        ratios,
        candidates,
        bp3_dofs_per_second: bp3.as_ref().map(|(_, u)| u.len() as f64 / seconds[seconds.len() - 1]),
        reference_difference: case.elements.as_ref().map(check).transpose()?.or(from_double),
        peer: theirs.map(compare).transpose()?,
    })
}

/// The largest difference over the largest of `theirs`. It is NaN if any entry is.
fn difference(ours: &[f64], theirs: &[f64]) -> f64 {
    let largest = |values: &mut dyn Iterator<Item = f64>| values.map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0);
    largest(&mut ours.iter().zip(theirs).map(|(a, b)| a - b)) / largest(&mut theirs.iter().copied())
}
