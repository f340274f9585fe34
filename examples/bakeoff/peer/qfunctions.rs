//! Our own qfunctions for libCEED, which wants each as a function and as a file to compile.

use std::ffi::{CString, c_void};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libloading::Library;
use tempfile::TempDir;

use crate::problem::LAME;

const HEADER: &str = "neo_hookean.h";

pub struct QFunctions {
    library: Library,
    folder: TempDir,
}

impl QFunctions {
    pub fn compile() -> Result<Self> {
        let (folder, (lambda, mu)) = (TempDir::new()?, LAME);
        let source = format!("#define LAMBDA {lambda:?}\n#define MU {mu:?}\n{}", include_str!("neo_hookean.h"));
        std::fs::write(folder.path().join(HEADER), source)?;
        let output = Command::new("cc")
            .args(["-O3", "-march=native", "-shared", "-fPIC", "-x", "c", HEADER, "-lm", "-o", "qfunctions.so"])
            .current_dir(&folder)
            .output()
            .context("cannot run `cc` for libCEED's qfunctions")?;
        ensure!(output.status.success(), "`cc` failed: {}", String::from_utf8_lossy(&output.stderr));
        // SAFETY: the library has just been built, and has no initialisers.
        let library = unsafe { Library::new(folder.path().join("qfunctions.so"))? };
        Ok(Self { library, folder })
    }

    /// The function, and its `file:name`.
    pub fn get(&self, name: &str) -> Result<(*const c_void, CString)> {
        let place = CString::new(format!("{}:{name}", self.folder.path().join(HEADER).display()))?;
        // SAFETY: only its address is taken.
        Ok((unsafe { *self.library.get::<*const c_void>(name)? }, place))
    }
}
