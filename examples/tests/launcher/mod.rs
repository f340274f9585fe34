//! Starts programs and tests under `mpirun`.

use std::process::Command;

use ceed_dsl::mpi::environment::Universe;
use ceed_dsl::mpi::{self, Threading};

/// A job that takes longer than this hangs.
const SECONDS: &str = "300";

/// It runs in the repository's root.
pub fn mpirun(size: usize) -> Command {
    let mut command = Command::new("timeout");
    command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/..")).args([SECONDS, "mpirun", "-n", &size.to_string()]);
    // Open MPI's settings for a container with few cores. Other MPIs ignore them.
    command.envs(
        ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"]
            .map(|name| (name, "1")),
    );
    command
}

/// Starts MPI, if this is one of the `size` ranks; or else runs the calling test on that many.
pub fn start_inside(size: usize, threading: Threading) -> Option<Universe> {
    const INSIDE: &str = "CEED_DSL_INSIDE_MPIRUN";
    if std::env::var_os(INSIDE).is_some() {
        let (universe, provided) = mpi::initialize_with_threading(threading).unwrap();
        assert_eq!(provided, threading);
        return Some(universe);
    }
    let mut command = mpirun(size);
    command.env(INSIDE, "1").arg(std::env::current_exe().unwrap());
    let output = command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]).output().unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    let passes = String::from_utf8_lossy(&output.stdout).matches(" 1 passed").count();
    assert!(output.status.success() && passes == size, "{output:?}");
    None
}
