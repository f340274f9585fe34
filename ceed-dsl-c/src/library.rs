//! One exported interface.

use std::path::Path;
use std::sync::{LazyLock, Mutex};
use std::{fmt, fs, io};

use crate::arguments::Function;
use crate::handles::Table;
use crate::operator::Exported;
use crate::text;

/// The interface that [`export!`](crate::export) defines, as its `LIBRARY`.
pub struct Library {
    pub(crate) prefix: &'static str,
    pub(crate) functions: &'static [Function],
    pub(crate) operators: LazyLock<Vec<Exported>>,
    pub(crate) handles: Mutex<Table>,
}

impl Library {
    #[doc(hidden)]
    pub const fn __new(prefix: &'static str, functions: &'static [Function], operators: fn() -> Vec<Exported>) -> Self {
        Self { prefix, functions, operators: LazyLock::new(operators), handles: Mutex::new(Table::EMPTY) }
    }

    /// Writes the header for C99 and C++. A file that has that text already is left alone, so `make` rebuilds nothing.
    ///
    /// # Errors
    /// If the file cannot be written, or if two things would have the same name in C.
    pub fn write_header(&self, path: impl AsRef<Path>) -> io::Result<()> {
        write(path.as_ref(), &text::header(self)?)
    }

    /// Writes the source of a Fortran 2003 module with the same functions and constants, named after the library.
    ///
    /// # Errors
    /// As for [`write_header`](Self::write_header), and if a name is too long for Fortran.
    pub fn write_fortran_module(&self, path: impl AsRef<Path>) -> io::Result<()> {
        write(path.as_ref(), &text::fortran_module(self)?)
    }

    /// The full name of a constant.
    pub(crate) fn constant(&self, name: &str) -> String {
        text::identifier(&format!("{}_{name}", self.prefix)).to_uppercase()
    }
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    if path.is_file() && fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    fs::write(path, text).map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Library").field(&self.prefix).finish()
    }
}
