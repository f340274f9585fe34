//! The kernel cache on disk, from one process to the next. Its files have unit tests of their own.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use ceed_dsl::KernelDescription;
use ceed_dsl::prelude::*;
use ceed_dsl_tests::{Call, StandIn};

use crate::multigrid::{laplacian, random};

const JOB: &str = "CEED_DSL_CACHE_TEST";

struct Printer;

impl log::Log for Printer {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        println!("{} {}", record.level(), record.args());
    }

    fn flush(&self) {}
}

fn work_on(card: &StandIn) -> anyhow::Result<Option<KernelDescription>> {
    let space = Space::new(&Mesh::unit_box(Topology::Quad, &[3, 3])?, 4, 1)?;
    let operator = laplacian::<2>(&space, &card.device())?;
    let part = operator.parts().next().unwrap();
    if env::var(JOB).as_deref() == Ok("tune") {
        part.tune(&random(&card.device(), space.num_dofs()))?;
    }
    let u = Vector::from_slice(&card.device(), &space.interpolate(|[x, ..]| [x])?)?;
    assert!((operator.applied_to(&u)?.dot(&u)? - 1.0).abs() < 1e-12);
    Ok(part.describe()?.kernel)
}

/// What the other tests start. On its own it checks that the stand-in leaves the user's cache alone.
#[test]
fn one_process() {
    let run = || {
        let card = env::var_os(JOB).map_or_else(StandIn::try_new, |_| StandIn::with_disk_cache())?;
        let kernel = work_on(&card)?;
        anyhow::Ok((card.count(Call::Compile), kernel))
    };
    if env::var_os(JOB).is_none() {
        let [first, second] = [(); 2].map(|()| run().unwrap().0);
        return assert!(first > 0 && second == first);
    }
    log::set_logger(&Printer).unwrap();
    log::set_max_level(log::LevelFilter::Debug);
    match run() {
        Ok((compiles, kernel)) => println!("{compiles} compiles; {kernel:?}"),
        Err(error) => println!("{error}"),
    }
}

fn start(folder: &Path, job: &str, megabytes: &str) -> Child {
    Command::new(env::current_exe().unwrap())
        .args(["--exact", "disk_cache::one_process", "--nocapture"])
        .envs([(JOB, job), ("CEED_DSL_CACHE_MB", megabytes)])
        .env("CEED_DSL_CACHE_DIR", folder)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

#[track_caller]
fn expect(child: Child, words: &[&str]) -> String {
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && words.iter().all(|words| text.contains(words)), "{text}");
    text
}

fn compiles_with_no_cache() -> usize {
    let card = StandIn::new();
    work_on(&card).unwrap();
    card.count(Call::Compile)
}

#[test]
fn later_processes_compile_nothing_unless_an_entry_is_damaged() {
    let folder = tempfile::tempdir().unwrap();
    let run = || start(folder.path(), "apply", "");
    let at_once: Vec<_> = (0..4).map(|_| run()).collect();
    at_once.into_iter().for_each(|child| drop(expect(child, &[" compiles; "])));
    expect(run(), &["\n0 compiles", "DEBUG `apply_diffusion` came from the disk cache"]);

    let entries: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(entries.len(), compiles_with_no_cache());
    let whole = fs::read(&entries[0]).unwrap();
    // A kernel that an earlier release compiled without this option may be wrong, and must be a miss.
    assert!(String::from_utf8_lossy(&whole).lines().any(|key| key.contains("-amdgpu-spill-vgpr-to-agpr=0")));
    // What a power cut leaves, and beside it what a kill in mid-write does.
    for path in [&entries[0], &folder.path().join("0123456789abcdef.ceed-dsl")] {
        fs::write(path, &whole[..whole.len() / 2]).unwrap();
    }
    expect(run(), &["\n1 compiles", "WARN ignoring the damaged", "INFO compiled `"]);
    expect(run(), &["\n0 compiles"]);
}

#[test]
fn a_folder_that_cannot_be_written_costs_only_the_compiles() {
    // Permissions do not hold back root, but a file in the way does.
    let file = tempfile::NamedTempFile::new().unwrap();
    let all = format!("\n{} compiles", compiles_with_no_cache());
    expect(start(&file.path().join("cache"), "apply", ""), &[&all, "WARN cannot write to the kernel cache"]);
}

#[test]
fn the_cache_can_be_turned_off_and_a_wrong_size_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    expect(start(folder.path(), "apply", "0"), &[&format!("\n{} compiles", compiles_with_no_cache())]);
    expect(start(folder.path(), "apply", "1GB"), &["CEED_DSL_CACHE_MB is \"1GB\", and must be"]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn the_winner_of_a_tuning_is_remembered() {
    let folder = tempfile::tempdir().unwrap();
    let tuned = expect(start(folder.path(), "tune", ""), &["s as cooperative", "s as single thread"]);
    assert!(!tuned.contains("WARN"), "{tuned}");
    let kernel = tuned.split_once(" compiles; ").unwrap().1.lines().next().unwrap();
    expect(start(folder.path(), "apply", ""), &["\n0 compiles", "`apply_diffusion` was tuned", kernel]);
}
