//! The programs as a user starts them: their output and their exit status.

mod programs;

use std::path::Path;
use std::process::{Command, Output};

use programs::{MESHES, ROOT, built};
use serde_json::Value;

/// Every program here has 2 GB of address space.
fn start(program: &str, flags: &[&str]) -> Output {
    Command::new("sh")
        .args(["-c", "ulimit -v 2000000 && exec \"$@\"", "sh", &built(program, "")])
        .current_dir(ROOT)
        .envs([("CEED_DSL_DEVICE", "cpu"), ("RAYON_NUM_THREADS", "2")])
        .args(flags)
        .output()
        .unwrap()
}

#[test]
fn what_is_past_a_limit_or_the_memory_is_refused_without_an_abort() {
    for program in ["mass", "poisson", "elasticity", "heat", "solvers", "bakeoff", "jacobians"] {
        for (flags, words) in
            [(["--degree", "1000"], "1000"), (["--dofs", "1e15"], "limit"), (["--dofs", "1e9"], "memory")]
        {
            let output = start(program, &flags);
            let message = String::from_utf8_lossy(&output.stderr);
            assert!(
                matches!(output.status.code(), Some(1 | 2)) && message.contains(words),
                "{program} {flags:?}: {message}"
            );
        }
    }
}

#[test]
fn a_program_s_own_arrays_and_threads_fail_without_an_abort() {
    let cases: [(_, &[_], _); 2] = [
        ("particles", &["--particles", "100000000"], "out of memory"),
        ("poisson", &["--threads", "1024"], "cannot start 1024 threads"),
    ];
    for (program, flags, words) in cases {
        let output = start(program, flags);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(words), "{program}: {message}");
    }
}

#[test]
fn json_is_one_object_and_the_picture_is_written() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let mesh = format!("{MESHES}/plate_quad_o1.msh");
    for program in ["mass", "poisson"] {
        let picture = folder.join(format!("{program}.vtu"));
        std::fs::write(&picture, "an older picture").unwrap();
        let flags = ["--mesh", &mesh, "--threads", "1", "--json", "--output", picture.to_str().unwrap()];
        let output = start(program, &flags);
        assert!(output.status.success(), "{output:?}");
        let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(summary["device"], "cpu");
        assert_eq!(summary["cells"], 115);
        assert_eq!(summary["dofs"], 1116);
        for key in ["measure", "iterations", "l2_error", "setup_seconds", "solve_seconds"] {
            assert!(summary[key].as_f64().unwrap() > 0.0, "{key}");
        }
        assert_eq!(summary["energy"].is_f64(), program == "poisson");
        assert!(std::fs::read_to_string(picture).unwrap().contains("NumberOfPoints=\"1116\""));
    }
}

fn assert_fails_in_one_line(program: &str, flags: &[&str], cause: &str) {
    let output = start(program, flags);
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{message}");
    assert!(output.stdout.is_empty() && message.lines().count() == 1 && message.contains(cause), "{message}");
}

#[test]
fn a_failure_is_one_line_and_status_1() {
    let (plate, inverted) = (format!("{MESHES}/plate_quad_o1.msh"), format!("{MESHES}/cube_hex_o1_one_inverted.msh"));
    let cases: [(&[&str], &str); 5] = [
        (&["--dofs", "1e15"], "past the limit"),
        (&["--simplices", "--degree", "9"], "1 to 8, not 9"),
        (&["--mesh", "absent.msh"], "absent.msh: "),
        (&["--mesh", &inverted], "cell 390 is inverted"),
        (&["--mesh", &plate, "--dirichlet", "inlet=1"], "the mesh has \"left\" (tag 1), \"right\" (tag 2)"),
    ];
    for (flags, cause) in cases {
        assert_fails_in_one_line("poisson", flags, cause);
    }
}

#[test]
fn heat_names_what_is_wrong_with_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let [whole, cut, absent] = ["whole", "cut", "absent"].map(|name| folder.path().join(name).display().to_string());
    assert!(start("heat", &["--dofs", "100", "--time", "0.02", "--checkpoint", &whole]).status.success());
    let bytes = std::fs::read(&whole).unwrap();
    std::fs::write(&cut, &bytes[..bytes.len() / 2]).unwrap();
    let cases: [(&[&str], &str); 4] = [
        (&["--dofs", "100", "--restart", &absent], "no checkpoint"),
        (&["--dofs", "100", "--restart", &cut], "damaged"),
        (&["--dofs", "400", "--restart", &whole], "cells"),
        (&["--dofs", "100", "--restart", &whole, "--time", "0.01"], "past --time"),
    ];
    for (flags, cause) in cases {
        assert_fails_in_one_line("heat", flags, cause);
    }
}

#[test]
fn a_wrong_flag_is_status_2() {
    let cases: [&[&str]; 8] = [
        &["--degree", "1000"],
        &["--dofs", "nan"],
        &["--device", "tpu"],
        &["--dirichlet", "x0"],
        &["--source", "1,5"],
        &["--mesh", "plate.msh", "--dim", "2"],
        &["--output", "plate.msh"],
        &["--output", "absent/u.vtu"],
    ];
    for flags in cases {
        let output = start("poisson", flags);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && message.contains(flags[0]), "{message}");
    }
}

#[test]
fn a_broken_gpu_library_is_named_on_the_way_to_the_cpu() {
    let rocm = tempfile::tempdir().unwrap();
    std::fs::create_dir(rocm.path().join("lib")).unwrap();
    std::fs::write(rocm.path().join("lib/libamdhip64.so.6"), "cut short").unwrap();
    let mut poisson = Command::new(built("poisson", ""));
    poisson.args(["--dofs", "100"]).env("HIP_PATH", rocm.path()).env("CUDA_VISIBLE_DEVICES", "-1");
    let output = poisson.env_remove("CEED_DSL_DEVICE").env_remove("RUST_LOG").output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && message.contains("libamdhip64.so.6 does not load"), "{message}");
}
