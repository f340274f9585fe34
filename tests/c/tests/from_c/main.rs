//! Compiles programs in other languages against two exported libraries, and runs them.

mod names;
mod petsc;

use std::env;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use ceed_dsl_tests::StandIn;
use tempfile::TempDir;

const STRICT: &str = "-pedantic -Wall -Wextra -Werror";

/// A file of the repository. It is not taken from the build, so that the test can be copied to another machine.
fn source(path: &str) -> PathBuf {
    let found = [".", "../.."].map(|root| Path::new(root).join(path)).into_iter().find(|path| path.exists());
    found.unwrap_or_else(|| panic!("{path} not found: run from the repository's root")).canonicalize().unwrap()
}

/// What a command prints, if it succeeds.
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    let [out, errors] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{command:?} ended with {}:\n{out}{errors}", output.status);
    out.into()
}

/// A program, in a folder with the headers. The libraries lie beside this test.
struct Program(TempDir);

impl Program {
    /// The shell reads `compile`, which runs in that folder.
    fn build(compile: &str, sources: &[PathBuf], libraries: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        sample::LIBRARY.write_header(folder.path().join("sample.h")).unwrap();
        sample::LIBRARY.write_fortran_module(folder.path().join("sample.f90")).unwrap();
        conduction::LIBRARY.write_header(folder.path().join("conduction.h")).unwrap();
        let line = format!(r#"{compile} -I. "$@" -L"$0" -Wl,-rpath,"$0" -lsample -lconduction {libraries} -o program"#);
        let test = env::current_exe().unwrap();
        output_of(
            Command::new("sh").current_dir(&folder).args(["-c", &line]).arg(test.parent().unwrap()).args(sources),
        );
        Self(folder)
    }

    /// The one that calls every function.
    fn of_c() -> Self {
        let names = ["main", "support", "memory", "errors", "elements", "spaces"];
        let sources = names.map(|name| source(&format!("tests/c/programs/{name}.c")));
        Self::build(&format!("${{CC:-cc}} -std=c99 -g {STRICT}"), &sources, "-lm -ldl")
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("program")
    }

    /// Runs it on the devices that the suite would take, after the words of `runner`.
    fn pass_on_devices(&self, runner: &[&str]) {
        let named = env::var("CEED_DSL_DEVICE").unwrap_or_default();
        for name in if named.is_empty() { vec!["cpu", "stand-in"] } else { vec![&*named] } {
            let mut command = Command::new("env");
            command.args(runner).arg(self.path()).env("RAYON_NUM_THREADS", "2");
            if name == "stand-in" {
                let (card, lib) = (StandIn::new(), self.0.path().join("lib"));
                fs::create_dir(&lib).unwrap();
                for name in ["libamdhip64.so.7", "libhiprtc.so.6", "libamd_comgr.so.3"] {
                    symlink(card.library_path(), lib.join(name)).unwrap();
                }
                command
                    .arg("hip")
                    .arg(card.library_path())
                    .env("HIP_PATH", self.0.path())
                    .env("CEED_DSL_CACHE_MB", "0");
            } else {
                command.arg(name);
            }
            assert_eq!(output_of(&mut command), "passed\n", "on {name}");
        }
    }
}

#[test]
fn a_program_in_c_uses_every_function() {
    let program = Program::of_c();
    let header = fs::read_to_string(program.0.path().join("sample.h")).unwrap();
    let declared: Vec<_> = header.lines().filter_map(|line| line.strip_prefix("int32_t ")?.split('(').next()).collect();
    let linked = String::from_utf8_lossy(&fs::read(program.path()).unwrap()).into_owned();
    let unused: Vec<_> = declared.iter().filter(|name| !linked.contains(&format!("{name}\0"))).collect();
    assert!(declared.len() > 50 && unused.is_empty(), "{unused:?}");

    // A card's driver reserves far more addresses than that.
    let is_card = env::var("CEED_DSL_DEVICE").is_ok_and(|name| name.starts_with("cuda") || name.starts_with("hip"));
    program.pass_on_devices(if is_card { &[] } else { &["sh", "-c", r#"ulimit -v 2000000 && exec "$0" "$@""#] });
}

#[test]
fn threads_in_cpp_share_an_operator() {
    let compile = format!("${{CXX:-c++}} -std=c++11 -pthread {STRICT}");
    let program = Program::build(&compile, &[source("tests/c/programs/user.cpp")], "");
    assert_eq!(output_of(&mut Command::new(program.path())), "passed\n");
}

#[test]
#[ignore = "needs valgrind"]
fn the_program_in_c_is_clean_under_valgrind() {
    let options = "valgrind --quiet --error-exitcode=1 --leak-check=full --show-possibly-lost=no --errors-for-leak-kinds=definite";
    Program::of_c().pass_on_devices(&options.split(' ').collect::<Vec<_>>());
}

#[test]
#[ignore = "needs gfortran"]
fn a_program_in_fortran_uses_the_module() {
    let compile = format!("${{FC:-gfortran}} -std=f2003 -cpp {STRICT} sample.f90");
    let program = Program::build(&compile, &[source("tests/c/programs/user.f90")], "");
    assert_eq!(output_of(&mut Command::new(program.path())), "passed\n");
}
