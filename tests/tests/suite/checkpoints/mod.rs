//! Checkpoints, and Matrix Market files.

mod damage;
mod kept;
mod matrix_market;
mod numpy;
mod order;
mod refusals;
mod writing;

use std::path::PathBuf;

use ceed_dsl::prelude::*;
use ceed_dsl::{Checkpoint, Ranks, Region, Restart, Result, State};
use tempfile::TempDir;

#[derive(Clone, Copy, Debug, Default, PartialEq, QValue)]
struct Record {
    place: SVector<2>,
    commits: i32,
}

#[operator(input(u, space = s), state(record))]
fn recording(#[interp(u)] u: f64, #[position] x: SVector<2>, #[value(record)] record: &mut Record) {
    *record = Record { place: record.place + u * x, commits: record.commits + 1 };
}

/// A state on a region of a mesh in the plane, after `commits` that each add its points' positions.
fn recorded(mesh: &Mesh, region: &Region, device: &Device, commits: usize) -> Result<State<Record>> {
    let (s, record) = (Space::new(mesh, 1, 1)?, State::default());
    let ones = Vector::from_slice(device, &vec![1.0; s.num_dofs()])?;
    let operator = Recording { s, record: record.clone() }.on(region, device)?;
    (0..commits).try_for_each(|_| operator.commit(&ones))?;
    Ok(record)
}

fn temporary(name: &str) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    (folder, path)
}

/// A part whose cells lie all over the mesh. From three ranks on, rank 0 gets none.
fn scattered(mesh: &Mesh, ranks: &Ranks) -> Result<Mesh> {
    let first = usize::from(ranks.size() > 2);
    let owner = |cell: usize| first + (cell * cell / 3 + cell) % (ranks.size() - first);
    mesh.part(ranks, &(0..mesh.num_cells()).map(owner).collect::<Vec<_>>())
}

fn wave(space: &Space, device: &Device) -> Result<Vector> {
    Vector::from_slice(device, &space.interpolate(|[x, y, z]| [(3.0 * x + 2.0 * y - z).sin()])?)
}

/// A checkpoint with `u`, which is a [`wave`].
fn with_wave(space: &Space) -> Result<Checkpoint> {
    Ok(Checkpoint::new(0.5, 7).vector("u", &[space], &wave(space, &Device::cpu())?))
}

fn check_wave(restart: &Restart, space: &Space) -> Result<()> {
    assert_close("u", &restart.vector("u", &[space], &Device::cpu())?, &wave(space, &Device::cpu())?);
    Ok(())
}

#[track_caller]
fn assert_close(what: &str, found: &Vector, expected: &Vector) {
    let (found, expected) = (found.to_vec().unwrap(), expected.to_vec().unwrap());
    assert_eq!(found.len(), expected.len(), "{what}");
    for (n, (a, b)) in found.into_iter().zip(expected).enumerate() {
        assert!((a - b).abs() < 1e-11, "entry {n} of {what} is {a}, and not {b}");
    }
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, words: &str) {
    let message = result.err().unwrap_or_else(|| panic!("it is not refused with {words:?}")).to_string();
    assert!(message.contains(words), "{message}");
}

/// Whether this is the test's second run, in a process with the shell's `limit`. If not, it makes that run.
fn is_under(limit: &str) -> bool {
    const IN_CHILD: &str = "CEED_DSL_TEST_LIMITED";
    if std::env::var_os(IN_CHILD).is_some() {
        return true;
    }
    let mut child = std::process::Command::new("sh");
    child.args(["-c", &format!(r#"trap "" XFSZ; ulimit {limit}; exec "$0" --exact "$1""#)]).env(IN_CHILD, "1");
    let run = child.arg(std::env::current_exe().unwrap()).arg(std::thread::current().name().unwrap()).output().unwrap();
    let [report, errors] = [run.stdout, run.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(report.contains(" 1 passed") && errors.is_empty(), "{report}{errors}");
    false
}
