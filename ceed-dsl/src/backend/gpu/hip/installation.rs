//! Finding ROCm's shared libraries.

use std::path::PathBuf;

use libloading::Library;

use crate::backend::gpu::library::{LoadError, load};

/// The major releases of ROCm that we know, newest first.
pub(super) const RELEASES: [i32; 3] = [7, 6, 5];

/// Loads ROCm's `lib{stem}.so` in the first of `versions` that is installed.
///
/// One that the application has loaded comes first, since its streams mean nothing to another. Then
/// come the installation that `HIP_PATH` or `ROCM_PATH` names, the loader's own search, and the usual place.
pub(super) fn find(stem: &str, versions: &[i32]) -> Result<&'static Library, LoadError> {
    let names = || versions.iter().map(|version| format!("lib{stem}.so.{version}"));
    if let Some(name) = names().find(|name| is_loaded(name)) {
        // SAFETY: its initialisers have run.
        return unsafe { load(name.as_ref()) };
    }
    let named = ["HIP_PATH", "ROCM_PATH"].into_iter();
    let roots = named.filter_map(std::env::var_os).filter(|root| !root.is_empty());
    let folders = roots.map(|root| PathBuf::from(root).join("lib"));
    let mut first_broken = None;
    for folder in folders.chain([PathBuf::new(), "/opt/rocm/lib".into()]) {
        for path in names().map(|name| folder.join(name)) {
            // SAFETY: a library of this name is ROCm's own.
            match unsafe { load(&path) } {
                Ok(library) => {
                    if let Some(broken) = first_broken {
                        log::warn!("using {} since {broken}", path.display());
                    }
                    return Ok(library);
                }
                Err(LoadError::Missing(_)) => {}
                Err(broken) => first_broken = first_broken.or(Some(broken)),
            }
        }
    }
    Err(first_broken.unwrap_or_else(|| LoadError::Missing(format!("ROCm's lib{stem}"))))
}

#[cfg(target_os = "linux")]
fn is_loaded(name: &str) -> bool {
    use libloading::os::unix;

    // SAFETY: with this flag nothing is loaded, so no initialiser runs.
    let found = unsafe { unix::Library::open(Some(name), libc::RTLD_NOLOAD | libc::RTLD_LAZY) };
    found.is_ok()
}

#[cfg(not(target_os = "linux"))]
fn is_loaded(_: &str) -> bool {
    false
}
