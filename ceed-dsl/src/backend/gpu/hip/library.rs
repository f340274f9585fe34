//! Finding ROCm's shared libraries.

use std::path::{Path, PathBuf};

use libloading::Library;

/// Loads a library for good: ROCm's start threads and register exit handlers.
///
/// # Safety
/// The library's initialisers must be sound to run.
pub(super) unsafe fn load(path: &Path) -> Result<&'static Library, String> {
    // SAFETY: the caller's promise.
    match unsafe { Library::new(path) } {
        Ok(library) => Ok(Box::leak(Box::new(library))),
        Err(error) => Err(describe(&error)),
    }
}

/// libloading keeps the system's words, which name the file or the symbol, in the source.
pub(super) fn describe(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}

/// Loads ROCm's `lib{stem}.so` in the first of `versions` that is installed.
///
/// The installation that `HIP_PATH` or `ROCM_PATH` names comes first, then the loader's own
/// search, then the usual place.
pub(super) fn find(stem: &str, versions: &[i32]) -> Result<&'static Library, String> {
    let named = ["HIP_PATH", "ROCM_PATH"].into_iter();
    let roots = named
        .filter_map(std::env::var_os)
        .filter(|root| !root.is_empty());
    let folders = roots.map(|root| PathBuf::from(root).join("lib"));
    let mut reason = format!("ROCm's lib{stem} was not found");
    for folder in folders.chain([PathBuf::new(), "/opt/rocm/lib".into()]) {
        for version in versions {
            let path = folder.join(format!("lib{stem}.so.{version}"));
            // SAFETY: a library of this name is ROCm's own.
            match unsafe { load(&path) } {
                Ok(library) => return Ok(library),
                Err(error) if path.is_absolute() && path.exists() => reason = error,
                Err(_) => {}
            }
        }
    }
    Err(reason)
}
