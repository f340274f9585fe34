//! What the tests of `ceed-dsl` share: the devices to run on, and where their data lies.

pub mod replay;
mod stand_in;
mod thread_ranks;
mod warnings;

use std::path::PathBuf;
use std::sync::LazyLock;

use ceed_dsl::Device;
pub use stand_in::{Call, StandIn};
pub use thread_ranks::{on_ranks, on_watched_ranks};
pub use warnings::warnings_of;

/// Opens `stand-in`, or any device that `ceed-dsl` has a name for.
pub fn open_device(name: &str) -> anyhow::Result<Device> {
    Ok(match name {
        "stand-in" => StandIn::try_new()?.device(),
        _ => name.parse()?,
    })
}

/// The devices that a test runs on: the one that `CEED_DSL_DEVICE` names, or else the CPU and the
/// stand-in. No other test sees their faults.
///
/// # Panics
/// If a device cannot be opened.
pub fn devices() -> Vec<Device> {
    static NAME: LazyLock<String> = LazyLock::new(|| std::env::var("CEED_DSL_DEVICE").unwrap_or_default());
    // It stays open, so that the tests share a GPU's context and compiled kernels.
    static NAMED: LazyLock<anyhow::Result<Device>> = LazyLock::new(|| open_device(&NAME));
    match NAME.as_str() {
        "" => vec![Device::cpu(), StandIn::new().device()],
        "stand-in" => vec![StandIn::new().device()],
        name => match &*NAMED {
            Ok(device) => vec![device.isolated().unwrap()],
            Err(error) => panic!("CEED_DSL_DEVICE={name}: {error:#}"),
        },
    }
}

/// A file or folder of this package, found from the repository's root or from the package's own.
///
/// It is not taken from the build, so that a test program can be copied to another machine.
///
/// # Panics
/// If it is in neither place.
pub fn data_path(relative: &str) -> PathBuf {
    let candidates = [PathBuf::from("tests").join(relative), relative.into()];
    let found = candidates.into_iter().find(|path| path.exists());
    found.unwrap_or_else(|| panic!("tests/{relative} not found: run from the repository's root"))
}
