//! Loading a vendor's shared library, and a table of its functions.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use libloading::Library;

use super::lock::lock;

#[derive(Debug, thiserror::Error)]
pub(super) enum LoadError {
    #[error("{0} was not found")]
    Missing(String),
    /// It is there, and is damaged or lacks a library that it needs.
    #[error("{name} does not load: {cause}")]
    Broken { name: String, cause: String },
}

impl LoadError {
    fn new(path: &Path, error: &libloading::Error) -> Self {
        let (name, cause) = (path.display().to_string(), describe(error));
        let is_there = match path.is_absolute() {
            true => path.symlink_metadata().is_ok(),
            // glibc starts with the bare name only if its search found no such file.
            false => cfg!(all(target_os = "linux", target_env = "gnu")) && !cause.starts_with(&format!("{name}: ")),
        };
        if is_there { Self::Broken { name, cause } } else { Self::Missing(name) }
    }
}

/// Loads a library for good: the vendors' start threads and register exit handlers.
///
/// # Safety
/// The library's initialisers must be sound to run.
pub(super) unsafe fn load(path: &Path) -> Result<&'static Library, LoadError> {
    static LOADED: Mutex<Vec<(PathBuf, &'static Library)>> = Mutex::new(Vec::new());
    let mut loaded = lock(&LOADED);
    if let Some(&(_, library)) = loaded.iter().find(|(known, _)| known == path) {
        return Ok(library);
    }
    // SAFETY: the caller's promise.
    let library = unsafe { Library::new(path) }.map_err(|error| LoadError::new(path, &error))?;
    let library = Box::leak(Box::new(library));
    loaded.push((path.into(), library));
    Ok(library)
}

/// libloading keeps the system's words, which name the file or the symbol, in the source.
pub(super) fn describe(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}

/// A struct of C functions, and `load`, which looks each up by its name.
macro_rules! function_table {
    ($table:ident { $(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)* }) => {
        #[allow(non_snake_case)]
        #[derive(Clone, Copy)]
        pub(super) struct $table {
            $(pub $name: unsafe extern "C" fn($($argument: $type),*) -> $result,)*
        }

        impl $table {
            /// # Safety
            /// Symbols of these names in `library` must have these types.
            unsafe fn load(library: &'static libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: the caller's promise.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name))?,)* }) }
            }
        }
    };
}
pub(super) use function_table;

/// Calls a function of a table, and has the table `check` its status.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),*)) => {
        $api.check(stringify!($name), ($api.$name)($($argument),*))
    };
}
pub(super) use call;
