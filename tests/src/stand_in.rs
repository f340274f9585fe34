//! Builds and controls the stand-in for the HIP libraries, whose sources are in `stand-in/`.

use std::ffi::{CString, c_char, c_void};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, ensure};
use ceed_dsl::Device;
use libloading::Library;

const KERNEL_HEADER: &str = include_str!("../stand-in/kernel.hpp");
const SOURCE: &str = concat!(
    include_str!("../stand-in/stand_in.hpp"),
    include_str!("../stand-in/executor.cpp"),
    include_str!("../stand-in/warps.cpp"),
    include_str!("../stand-in/memcheck.cpp"),
    include_str!("../stand-in/compiler.cpp"),
    include_str!("../stand-in/runtime.cpp"),
);

/// A call that the stand-in counts, and can fail on request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    /// `hipMalloc`
    Allocation,
    /// `hiprtcCompileProgram`
    Compile,
    /// `hipModuleLaunchKernel`
    Launch,
    /// A copy to the host. Each wait for the device is one.
    Download,
}

/// A simulated AMD card of its own, which runs HIP kernels on the CPU.
pub struct StandIn {
    library: &'static Loaded,
    card: usize,
    device: Device,
}

impl StandIn {
    /// # Panics
    /// If the stand-in cannot be built.
    #[expect(clippy::new_without_default, reason = "each one is another card")]
    pub fn new() -> Self {
        Self::try_new().unwrap()
    }

    /// Builds the stand-in, if this is its first use, and adds a card.
    pub fn try_new() -> Result<Self> {
        Self::add(0, false, None)
    }

    /// A card that keeps its kernels in the disk cache, which others leave alone.
    pub fn with_disk_cache() -> Result<Self> {
        Self::add(0, true, None)
    }

    /// A card like NVIDIA's, with a cache that all blocks share.
    pub fn with_cache(bytes: usize) -> Result<Self> {
        Self::add(bytes, false, None)
    }

    /// A card with the warps and the matrix instructions of `gfx90a`, `gfx1100`, `sm_80` or `sm_90`, and a cache of that
    /// many bytes, or none. In all else it is the usual one.
    pub fn posing_as(architecture: &str, cache_bytes: usize) -> Result<Self> {
        Self::add(cache_bytes, false, Some(architecture))
    }

    fn add(cache_bytes: usize, uses_disk: bool, architecture: Option<&str>) -> Result<Self> {
        static LOADED: LazyLock<Result<Loaded>> = LazyLock::new(Loaded::new);
        let library = LOADED.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let card = (library.add_card)(cache_bytes);
        if let Some(architecture) = architecture {
            (library.pose_as)(card, CString::new(architecture)?.as_ptr());
        }
        // SAFETY: the library implements HIP and hiprtc.
        let device = unsafe { Device::hip_from_library(&library.path, card, uses_disk)? };
        Ok(Self { library, card, device })
    }

    /// The card, through the HIP backend.
    pub fn device(&self) -> Device {
        self.device.clone()
    }

    /// The library's file.
    pub fn library_path(&self) -> &Path {
        &self.library.path
    }

    /// How many such calls the card has had.
    pub fn count(&self, call: Call) -> usize {
        (self.library.count)(self.card, call as usize)
    }

    /// How many allocations and modules the card holds.
    pub fn live_resources(&self) -> usize {
        (self.library.live_resources)(self.card)
    }

    /// Drops this handle to the card, and counts the allocations and modules that are left.
    pub fn close(self) -> usize {
        drop(self.device);
        (self.library.live_resources)(self.card)
    }

    /// Fails all later work that is not on `stream`.
    pub fn allow_only_stream(&self, stream: *mut c_void) {
        (self.library.allow_only_stream)(self.card, stream);
    }

    /// Makes the matrix instructions give each lane its neighbour's results.
    pub fn confuse_lanes(&self) {
        (self.library.confuse_lanes)(self.card);
    }

    /// What the application's own `hipGetLastError` would give on this thread.
    pub fn last_error(&self) -> i32 {
        (self.library.last_error)()
    }

    /// Whether the application's own `hipGetDevice` would give this card on this thread.
    pub fn is_current(&self) -> bool {
        let mut card = 0;
        (self.library.current_card)(&mut card);
        card as usize == self.card
    }

    /// Lets `after` more such calls work, and then fails one.
    pub fn fail(&self, call: Call, after: usize) {
        (self.library.fail)(self.card, call as usize, after);
    }
}

struct Loaded {
    path: PathBuf,
    add_card: extern "C" fn(usize) -> usize,
    pose_as: extern "C" fn(usize, *const c_char),
    confuse_lanes: extern "C" fn(usize),
    allow_only_stream: extern "C" fn(usize, *mut c_void),
    count: extern "C" fn(usize, usize) -> usize,
    live_resources: extern "C" fn(usize) -> usize,
    fail: extern "C" fn(usize, usize, usize),
    last_error: extern "C" fn() -> i32,
    current_card: extern "C" fn(&mut i32) -> i32,
    _library: Library,
}

impl Loaded {
    fn new() -> Result<Self> {
        let path = build().context("cannot build the HIP stand-in")?;
        // SAFETY: we built the library, and these are the types of its functions.
        unsafe {
            let library = Library::new(&path)?;
            Ok(Self {
                path,
                add_card: *library.get("standin_add_card")?,
                pose_as: *library.get("standin_pose_as")?,
                confuse_lanes: *library.get("standin_confuse_lanes")?,
                allow_only_stream: *library.get("standin_allow_only_stream")?,
                count: *library.get("standin_count")?,
                live_resources: *library.get("standin_live_resources")?,
                fail: *library.get("standin_fail")?,
                last_error: *library.get("hipGetLastError")?,
                current_card: *library.get("hipGetDevice")?,
                _library: library,
            })
        }
    }
}

/// Builds the library beside the running program, in a folder that also caches its kernels.
fn build() -> Result<PathBuf> {
    let compiler = std::env::var("CXX").unwrap_or("c++".into());
    let program = std::env::current_exe()?;
    let mut hasher = DefaultHasher::new();
    // Cached kernels name the library by its path, so a folder that has moved starts afresh.
    (SOURCE, KERNEL_HEADER, &compiler, program.parent()).hash(&mut hasher);
    let folder = program.with_file_name(format!("stand-in-{:016x}", hasher.finish()));
    let library = folder.join("libstandin.so");
    fs::create_dir_all(&folder)?;

    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;
    if library.exists() {
        return Ok(library);
    }
    fs::write(folder.join("kernel.hpp"), KERNEL_HEADER)?;
    fs::write(folder.join("stand_in.cpp"), SOURCE)?;
    // A fortified `_longjmp` refuses to change stacks.
    let command = "${CXX:-c++} -std=c++17 -O2 -U_FORTIFY_SOURCE -fPIC -shared -fvisibility=hidden \
                   -Wall -Wl,-Bsymbolic stand_in.cpp -pthread -ldl -o partial.so";
    let output = Command::new("sh").args(["-c", command]).current_dir(&folder).output()?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`{compiler}` failed:\n{log}");
    fs::rename(folder.join("partial.so"), &library)?;
    Ok(library)
}
