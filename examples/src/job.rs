//! Starts a program on one rank or, with the feature `mpi`, on all that `mpirun` started.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use ceed_dsl::{Device, Mesh, Ranks};

use crate::{DeviceFlags, exit_status};

/// Where a program that can have several ranks runs.
#[derive(clap::Args, Debug)]
#[command(about = None, long_about = None)]
pub struct JobFlags {
    #[command(flatten)]
    device: DeviceFlags,

    /// Give the same bits in every run, at some cost in time
    #[arg(long)]
    deterministic: bool,

    /// Send messages straight from the GPU's memory; your MPI must be built for that
    #[cfg(feature = "mpi")]
    #[arg(long)]
    gpu_aware_mpi: bool,
}

/// The ranks that run a program, and this one's device.
#[derive(Clone, Debug)]
pub struct Job {
    /// All of them.
    pub ranks: Ranks,
    /// This rank's.
    pub device: Device,
}

impl From<&Device> for Job {
    fn from(device: &Device) -> Self {
        Self { ranks: Ranks::default(), device: device.clone() }
    }
}

impl Job {
    /// Whether this is the rank that prints.
    pub fn speaks(&self) -> bool {
        self.ranks.rank() == 0
    }

    /// This rank's part of the mesh in a Gmsh file, with its periodic sides joined if `is_periodic`.
    pub fn read_mesh(&self, path: &Path, is_periodic: bool) -> Result<Mesh> {
        let read = || -> Result<Mesh> {
            let mesh = Mesh::from_gmsh(&std::fs::read(path)?)?;
            Ok(if is_periodic { mesh.periodic()? } else { mesh })
        };
        let mesh = self.ranks.agree(read().with_context(|| path.display().to_string()))?;
        Ok(mesh.partition(&self.ranks)?)
    }

    /// The sum of a count over the ranks.
    pub fn total(&self, count: usize) -> Result<usize> {
        Ok(self.ranks.sum([count as f64])?[0] as usize)
    }
}

/// The least and the greatest of the values on all ranks.
pub fn extremes(ranks: &Ranks, values: impl Iterator<Item = f64> + Clone) -> Result<(f64, f64)> {
    let greatest = |sign: f64| values.clone().fold(f64::NEG_INFINITY, |most, value| most.max(sign * value));
    let [negated_least, greatest] = ranks.max([-1.0, 1.0].map(greatest))?;
    Ok((-negated_least, greatest))
}

impl JobFlags {
    fn open(&self, ranks: Ranks) -> Result<Job> {
        let device = ranks.agree(self.device.open_for(&ranks))?;
        let device = if self.deterministic { device.deterministic() } else { device };
        Ok(Job { ranks, device })
    }

    /// Runs `work`, and gives the program's exit status.
    #[cfg(not(feature = "mpi"))]
    pub fn run(&self, work: impl FnOnce(&Job) -> Result<()>) -> ExitCode {
        exit_status(self.open(Ranks::default()).and_then(|job| work(&job)))
    }

    /// Runs `work` on every rank, and gives the program's exit status. A failure ends the whole job.
    #[cfg(feature = "mpi")]
    pub fn run(&self, work: impl FnOnce(&Job) -> Result<()>) -> ExitCode {
        use std::panic::{AssertUnwindSafe, catch_unwind};
        use std::time::{Duration, Instant};

        use ceed_dsl::mpi::traits::*;
        use ceed_dsl::mpi::{Threading, initialize_with_threading};

        /// How long a rank that has failed waits for the others to fail too.
        const PATIENCE: Duration = Duration::from_secs(2);
        let (universe, _) = initialize_with_threading(Threading::Funneled).expect("MPI is started once");
        let world = universe.world();
        let ranks = Ranks::from_mpi(&world).expect("MPI has just been started");
        let start = || {
            let ranks = ranks.clone();
            work(&self.open(if self.gpu_aware_mpi {
                // SAFETY: the user says so.
                unsafe { ranks.gpu_aware() }
            } else {
                ranks
            })?)
        };
        let result = catch_unwind(AssertUnwindSafe(start)).unwrap_or_else(|_| world.abort(101));
        let Err(error) = result else {
            return ExitCode::SUCCESS;
        };
        // If all have failed, one tells why. Otherwise some may be waiting for this rank.
        let (mut all_failed, deadline) = (world.immediate_barrier(), Instant::now() + PATIENCE);
        while let Err(pending) = all_failed.test() {
            if Instant::now() > deadline {
                ranks.abort(error);
            }
            all_failed = pending;
            std::thread::sleep(Duration::from_millis(1));
        }
        if world.rank() == 0 { exit_status(Err(error)) } else { ExitCode::FAILURE }
    }
}
