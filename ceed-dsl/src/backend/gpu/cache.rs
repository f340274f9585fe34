//! The kernels that one GPU has compiled.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::driver::{Driver, c_text};
use super::lock;
use super::resource::{Kernel, Module};
use crate::error::Result;

#[derive(Default)]
pub(super) struct KernelCache {
    /// Each source has a lock of its own, so that different ones compile side by side.
    sources: Mutex<HashMap<String, Arc<Mutex<Loaded>>>>,
    /// A quick way to the library's own kernels, which spares hashing their source at each launch.
    built_in: Mutex<HashMap<&'static str, Arc<Kernel>>>,
}

#[derive(Default)]
struct Loaded {
    module: Option<Arc<Module>>,
    kernels: HashMap<String, Arc<Kernel>>,
}

impl KernelCache {
    pub(super) fn get(
        &self,
        driver: &Arc<dyn Driver>,
        source: &str,
        entry: &str,
    ) -> Result<Arc<Kernel>> {
        let slot = lock(&self.sources)
            .entry(source.into())
            .or_default()
            .clone();
        let mut loaded = lock(&slot);
        if let Some(kernel) = loaded.kernels.get(entry) {
            return Ok(kernel.clone());
        }
        let module = match &loaded.module {
            Some(module) => module,
            None => loaded
                .module
                .insert(Arc::new(Module::compile(driver, source)?)),
        };
        let kernel = Arc::new(module.kernel(&c_text(&driver.card().architecture, entry)?)?);
        loaded.kernels.insert(entry.into(), kernel.clone());
        Ok(kernel)
    }

    pub(super) fn built_in(
        &self,
        entry: &'static str,
        compile: impl FnOnce() -> Result<Arc<Kernel>>,
    ) -> Result<Arc<Kernel>> {
        if let Some(kernel) = lock(&self.built_in).get(entry) {
            return Ok(kernel.clone());
        }
        let kernel = compile()?;
        lock(&self.built_in).insert(entry, kernel.clone());
        Ok(kernel)
    }
}
