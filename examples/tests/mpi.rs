//! The programs under `mpirun`. It needs the feature `mpi`, and fails if there is no `mpirun`.

mod launcher;
mod programs;

use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use ceed_dsl::mpi::Threading;
use ceed_dsl::mpi::topology::SimpleCommunicator;
use ceed_dsl::mpi::traits::*;
use ceed_dsl::prelude::*;
use ceed_dsl::{Halo, Restart, mpi};
use ceed_dsl_tests::warnings_of;
use launcher::{mpirun, start_inside};
use programs::{MESHES, ROOT, built};
use serde_json::Value;

/// The programs share the library that this test was built with.
const FEATURE: &str = if cfg!(feature = "hypre") { "hypre" } else { "mpi" };

fn start(size: usize, line: &str) -> Output {
    let (program, flags) = line.split_once(' ').unwrap();
    mpirun(size).arg(built(program, FEATURE)).args(flags.split(' ')).output().unwrap()
}

fn summary(size: usize, line: &str) -> Value {
    let output = start(size, &format!("{line} --json"));
    assert!(output.status.success(), "{line} on {size}: {output:?}");
    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(summary["ranks"], size);
    summary
}

/// `near` names a result with its relative tolerance, and `counts` the iterations.
fn assert_ranks_agree(line: &str, sizes: &[usize], near: (&str, f64), counts: &str) {
    let serial = summary(1, line);
    let counts = |summary: &Value| -> Vec<u64> {
        let value = &summary[counts];
        value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
            .iter()
            .map(|count| count.as_u64().unwrap())
            .collect()
    };
    // Multigrid's last level has another solver on several ranks.
    let slack = if line.contains("multigrid") { 3 } else { 1 };
    for &size in sizes {
        let parallel = summary(size, line);
        let what = format!("{line}: {parallel}, not {serial}");
        assert!(parallel["dofs"] == serial["dofs"] && parallel["cells"] == serial["cells"], "{what}");
        let [found, expected] = [&parallel, &serial].map(|summary| summary[near.0].as_f64().unwrap());
        assert!((found / expected - 1.0).abs() < near.1, "{what}");
        let (found, expected) = (counts(&parallel), counts(&serial));
        assert!(
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= slack),
            "{what}"
        );
    }
}

fn meshes() -> [String; 2] {
    ["cube_hex_o1_rotated", "cylinder_tet_o2"].map(|name| format!("--mesh {MESHES}/{name}.msh"))
}

#[test]
fn poisson_gives_the_serial_results() {
    for mesh in meshes().into_iter().chain(["--dofs 4000".into(), "--dofs 2000 --simplices".into()]) {
        assert_ranks_agree(
            &format!("poisson --degree 2 --preconditioner jacobi {mesh}"),
            &[2, 3],
            ("l2_error", 1e-6),
            "iterations",
        );
        assert_ranks_agree(
            &format!("poisson --degree 3 --preconditioner multigrid {mesh}"),
            &[3],
            ("l2_error", 1e-5),
            "iterations",
        );
    }
}

#[test]
fn elasticity_gives_the_serial_results() {
    let on_meshes = meshes().map(|mesh| format!("--traction 4e-4 {mesh}"));
    let on_beams = ["--traction 4e-4 --cells 2", "--traction 1e-3 --cells 2 --simplices"].map(String::from);
    for problem in on_meshes.into_iter().chain(on_beams) {
        assert_ranks_agree(
            &format!("elasticity --preconditioner jacobi {problem}"),
            &[2, 3],
            ("deflection", 1e-6),
            "linear_iterations",
        );
    }
}

#[test]
fn there_can_be_more_ranks_than_elements() {
    for preconditioner in ["jacobi", "multigrid"] {
        let line = format!("poisson --degree 4 --dofs 225 --preconditioner {preconditioner}");
        assert_eq!(summary(1, &line)["cells"], 2);
        assert_ranks_agree(&line, &[5], ("l2_error", 1e-6), "iterations");
    }
    assert_ranks_agree(
        "poisson --preconditioner jacobi --mesh tests/meshes/high-order/sector_quad_o4.msh",
        &[3],
        ("l2_error", 1e-6),
        "iterations",
    );
}

#[test]
fn the_picture_is_one_pvtu_with_a_piece_for_each_rank() {
    let folder = tempfile::tempdir().unwrap();
    summary(3, &format!("poisson --dofs 1000 --output {}/u.vtu", folder.path().display()));
    let index = std::fs::read_to_string(folder.path().join("u.pvtu")).unwrap();
    for piece in (0..3).map(|rank| format!("u_{rank}.vtu")) {
        assert!(index.contains(&format!("Source=\"{piece}\"")) && folder.path().join(piece).exists());
    }
}

#[track_caller]
fn assert_fails_once(output: &Output, words: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), message.matches(words).count()), (Some(1), 1), "{message}");
}

#[test]
fn an_error_on_any_rank_ends_the_job_with_its_message() {
    let (good, bad) = (format!("{MESHES}/cube_hex_o1.msh"), format!("{MESHES}/cube_hex_o1_one_inverted.msh"));
    assert_fails_once(&start(3, &format!("poisson --mesh {bad}")), "cell 390 is inverted");

    // The last rank alone gets other flags.
    let poisson = built("poisson", FEATURE);
    let apart = |most: &[&str], last: &[&str]| {
        mpirun(2).arg(&poisson).args(most).args([":", "-n", "1"]).arg(&poisson).args(last).output().unwrap()
    };
    assert_fails_once(&apart(&["--mesh", &good], &["--mesh", &bad]), "cell 390 is inverted");
    let output = apart(&["--dofs", "1000", "--dirichlet", "x0=1"], &["--dofs", "1000", "--dirichlet", "inlet=1"]);
    assert_fails_once(&output, "on rank 2: there is no boundary group \"inlet\"");
}

#[test]
fn the_manual_s_program_works_and_ends_when_one_rank_fails() {
    let (_, program) = include_str!("../ranks.rs").split_once("\n\n").unwrap();
    assert!(include_str!("../../docs/mpi.md").contains(&format!("```rust\n{program}```")));

    let (program, mesh) = (built("ranks", FEATURE), format!("{MESHES}/cube_hex_o1.msh"));
    let with_last = |last: &[&str]| mpirun(2).args([&program, &mesh, ":", "-n", "1"]).args(last).output().unwrap();
    let output = with_last(&[&program, &mesh]);
    assert!(output.status.success() && output.stdout == b"volume 1.000000\n", "{output:?}");
    assert_fails_once(&with_last(&[&program, "missing.msh"]), "error: on rank 2: ");
    assert_fails_once(&with_last(&["env", "CEED_DSL_DEVICE=gpu", &program, &mesh]), "on rank 2: `gpu` is not a device");
    assert_fails_once(&with_last(&[&program]), "on rank 2: it panicked");
}

#[test]
fn the_readme_s_program_runs_unchanged_on_a_mixed_mesh() {
    let (_, program) = include_str!("../laplace.rs").split_once("\n\n").unwrap();
    assert!(include_str!("../../README.md").contains(&format!("```rust\n{program}```")));

    for size in [1, 3] {
        let output = start(size, &format!("laplace {MESHES}/cube_pyramid_tet_o1.msh"));
        let text = String::from_utf8_lossy(&output.stdout);
        let errors: Vec<f64> = text.lines().map(|line| line.rsplit_once(' ').unwrap().1.parse().unwrap()).collect();
        assert!(
            output.status.success() && errors.len() == size && errors.iter().all(|&error| error < 1e-8),
            "{output:?}"
        );
    }
    let (program, mesh) = (built("laplace", FEATURE), format!("{MESHES}/cube_hex_o1.msh"));
    let output = mpirun(2).args([&program, &mesh, ":", "-n", "1", &program, "missing.msh"]).output().unwrap();
    assert_fails_once(&output, "error: on rank 2: ");
}

fn on_another_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join().unwrap())
}

#[test]
fn a_serialized_mpi_is_called_by_one_thread_at_a_time() {
    let Some(universe) = start_inside(1, Threading::Serialized) else { return };
    let (ranks, warnings) = warnings_of(|| Ranks::from_mpi(&universe.world()).unwrap());
    assert_eq!((on_another_thread(|| ranks.sum([1.0])).unwrap(), warnings), ([1.0], vec![]));

    // Open MPI takes no locks of its own at this level, so calls that overlap would corrupt its communicators.
    let make_and_use = || {
        for _ in 0..300 {
            assert_eq!(Ranks::from_mpi(&SimpleCommunicator::world()).unwrap().sum([2.0]).unwrap(), [2.0]);
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(make_and_use)));
}

#[test]
fn any_thread_may_call_an_mpi_that_allows_several_at_once() {
    let Some(universe) = start_inside(2, Threading::Multiple) else { return };
    let ranks = Ranks::from_mpi(&universe.world()).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| (0..100).for_each(|_| assert_eq!(ranks.sum([1.0]).unwrap(), [2.0])));
        (0..100).for_each(|_| universe.world().barrier());
    });
}

/// The four ranks work in two pairs.
#[test]
fn an_application_s_own_communicator_is_used() {
    let Some(universe) = start_inside(4, Threading::Single) else { return };
    let world = universe.world();
    let pair = world.split_by_color(mpi::topology::Color::with_value(world.rank() / 2)).unwrap();
    let (ranks, warnings) = warnings_of(|| Ranks::from_mpi(&pair).unwrap());
    assert!(warnings.len() == 1 && warnings[0].contains("Threading::Funneled"), "{warnings:?}");
    drop(pair);
    assert_eq!(ranks.sum([world.rank().into()]).unwrap(), [[1.0], [5.0]][world.rank() as usize / 2]);

    // The stand-in's memory is the host's, so any MPI can take it straight from the device.
    // SAFETY: as that says.
    for ranks in [ranks.clone(), unsafe { ranks.clone().gpu_aware() }] {
        let ghosts = [(1 - ranks.rank(), 1 - ranks.rank())];
        let halo = Halo::with_ghosts(&ranks, &[u64::MAX - 1, u64::MAX], &ghosts).unwrap();
        let mut v =
            Vector::from_slice(&ceed_dsl_tests::StandIn::new().device(), &[1.0 + ranks.rank() as f64, 10.0]).unwrap();
        halo.sum_to_owners(&mut v).unwrap();
        halo.update_ghosts(&mut v).unwrap();
        assert_eq!(v.to_vec().unwrap(), [3.0, 20.0]);
    }

    let cores = std::thread::available_parallelism().unwrap().get();
    assert!(
        ranks.device("cpu").unwrap().to_string().starts_with(&format!("cpu ({} thread", (cores / 2).max(1)))
            || cores > 2
    );
    assert!(on_another_thread(|| ranks.sum([1.0])).unwrap_err().to_string().contains("main thread only"));
    drop(universe);
    assert!(ranks.sum([1.0]).unwrap_err().to_string().contains("finalized"));
}

#[cfg(feature = "hypre")]
#[test]
fn a_file_that_is_not_hypre_is_refused_on_all_ranks() {
    for (file, words) in [("/absent/libHYPRE.so", "does not load"), ("libm.so.6", "has no function HYPRE_")] {
        let mut command = mpirun(2);
        command.env("CEED_DSL_HYPRE", file).arg(built("poisson", FEATURE)).args(["--dofs", "1000"]);
        assert_fails_once(&command.output().unwrap(), words);
    }
}

/// The times of a series, each of whose pictures must be whole, with all its pieces.
fn times_of_whole_series(path: &Path) -> Vec<f64> {
    let values = |path: &Path, attribute: &str| -> Vec<String> {
        let text = std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        assert!(text.ends_with("</VTKFile>\n"), "{path:?} is cut off");
        text.split(&format!(" {attribute}=\"")).skip(1).map(|rest| rest.split('"').next().unwrap().into()).collect()
    };
    for piece in values(path, "file").iter().flat_map(|picture| values(&path.with_file_name(picture), "Source")) {
        assert_eq!(values(&path.with_file_name(piece), "NumberOfPoints").len(), 1);
    }
    values(path, "timestep").iter().map(|time| time.parse().unwrap()).collect()
}

#[test]
fn heat_ends_the_same_after_it_is_killed_and_restarted_on_other_ranks() {
    let (folder, alone) = (tempfile::tempdir().unwrap(), Ranks::default());
    let (file, mesh) = (|name: &str| folder.path().join(name), format!("{MESHES}/plate_quad_o1.msh"));
    let line = |name: &str| {
        let path = file(name).display().to_string();
        format!(
            "--device cpu --threads 1 --mesh {mesh} --degree 2 --scheme bdf2 --output {path}.pvd --checkpoint {path}.npz"
        )
    };
    let reached = || Restart::open(file("killed.npz"), &alone).ok();

    // Each rank notes its process, and would run for hours.
    let mut job = mpirun(2);
    job.args(["sh", "-c", "echo $$ >> \"$0\" && exec \"$@\""]).arg(file("processes")).arg(built("heat", FEATURE));
    let mut job = job.args(line("killed").split(' ')).args(["--time", "1e6"]).stderr(Stdio::null()).spawn().unwrap();
    while reached().is_none_or(|restart| restart.steps() < 4) {
        assert_eq!(job.try_wait().unwrap(), None, "heat has ended by itself");
        std::thread::sleep(Duration::from_millis(10));
    }
    let processes = std::fs::read_to_string(file("processes")).unwrap();
    Command::new("sh").args(["-c", "kill -KILL \"$@\"", "sh"]).args(processes.lines()).status().unwrap();
    assert!(!job.wait().unwrap().success());
    let (time, step) = reached().map(|restart| (restart.time(), restart.steps())).unwrap();
    assert!(times_of_whole_series(&file("killed.pvd")).contains(&time));

    let (end, from) = (time + 0.045, file("killed.npz"));
    let restarted = summary(3, &format!("heat {} --time {end} --restart {}", line("killed"), from.display()));
    let whole = summary(1, &format!("heat {} --time {end}", line("whole")));
    assert!(restarted["steps"] == step + 5 && whole["steps"] == step + 5, "{restarted}, {whole}");
    let [times, expected] = ["killed.pvd", "whole.pvd"].map(|name| times_of_whole_series(&file(name)));
    assert!(times == expected && times.len() as u64 == step + 6, "{times:?}, {expected:?}");

    let space = Space::new(&Mesh::read_gmsh(Path::new(ROOT).join(&mesh)).unwrap(), 2, 1).unwrap();
    let temperature = |name| Restart::open(file(name), &alone)?.vector("temperature", &[&space], &Device::cpu());
    let [mut difference, expected] = ["killed.npz", "whole.npz"].map(|name| temperature(name).unwrap());
    difference.axpy(-1.0, &expected).unwrap();
    let [distance, size] = [difference, expected].map(|vector| vector.norm().unwrap());
    assert!(size > 1.0 && distance < 1e-13 * size, "{distance:e} of {size}");
}
