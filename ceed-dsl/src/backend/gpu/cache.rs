//! The kernels that one GPU has compiled, and the launch configurations that won its tunings.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::disk::DiskCache;
use super::driver::{Driver, c_text};
use super::lock::lock;
use super::resource::{Kernel, Module, with_current};
use crate::Precision;
use crate::error::Result;

pub(super) struct KernelCache {
    driver: Arc<dyn Driver>,
    disk: Option<DiskCache>,
    /// Each source has a lock of its own, so that NVRTC compiles different ones side by side.
    sources: Mutex<HashMap<String, Arc<Mutex<Loaded>>>>,
    /// A quick way to the library's own kernels, which spares hashing their source at each launch.
    built_in: Mutex<HashMap<(&'static str, Precision), Arc<Kernel>>>,
    tunings: Mutex<HashMap<String, Vec<u8>>>,
}

#[derive(Default)]
struct Loaded {
    module: Option<Arc<Module>>,
    kernels: HashMap<String, Arc<Kernel>>,
}

impl KernelCache {
    pub(super) fn new(driver: Arc<dyn Driver>, disk: Option<DiskCache>) -> Self {
        Self { driver, disk, sources: Mutex::default(), built_in: Mutex::default(), tunings: Mutex::default() }
    }

    pub(super) fn disk(&self) -> Option<DiskCache> {
        self.disk.clone()
    }

    pub(super) fn get(&self, source: &str, entry: &str) -> Result<Arc<Kernel>> {
        let slot = lock(&self.sources).entry(source.into()).or_default().clone();
        let mut loaded = lock(&slot);
        if let Some(kernel) = loaded.kernels.get(entry) {
            log::debug!("`{entry}` is already loaded");
            return Ok(kernel.clone());
        }
        let module = match &loaded.module {
            Some(module) => module,
            None => loaded.module.insert(Arc::new(self.module(source, entry)?)),
        };
        let kernel = Arc::new(module.kernel(&c_text(&self.driver.card().architecture, entry)?)?);
        loaded.kernels.insert(entry.into(), kernel.clone());
        Ok(kernel)
    }

    fn module(&self, source: &str, entry: &str) -> Result<Module> {
        let (driver, key) = (&self.driver, self.key("kernel", source));
        let cached = self.disk.as_ref().and_then(|disk| disk.get(&key));
        match cached.map(|image| Module::load(driver, image)) {
            Some(Ok(module)) => {
                log::debug!("`{entry}` came from the disk cache");
                return Ok(module);
            }
            Some(Err(error)) => log::warn!("the cached `{entry}` does not load: {error}"),
            None => {}
        }
        let start = Instant::now();
        let image = with_current(&**driver, || driver.compile(source))?.image;
        let (architecture, time) = (&driver.card().architecture, start.elapsed());
        log::info!("compiled `{entry}` for {architecture} in {time:.2?}");
        if let Some(disk) = &self.disk {
            disk.put(&key, &image);
        }
        Module::load(driver, image)
    }

    pub(super) fn built_in(&self, source: &str, entry: &'static str, precision: Precision) -> Result<Arc<Kernel>> {
        if let Some(kernel) = lock(&self.built_in).get(&(entry, precision)) {
            return Ok(kernel.clone());
        }
        let source = source.replace(Precision::F64.scalar_definition(), precision.scalar_definition());
        let kernel = self.get(&source, entry)?;
        lock(&self.built_in).insert((entry, precision), kernel.clone());
        Ok(kernel)
    }

    /// What `remember_tuning` was told about `source`, in this run or an earlier one.
    pub(super) fn tuning(&self, source: &str) -> Option<Vec<u8>> {
        let key = self.tuning_key(source);
        let in_memory = lock(&self.tunings).get(&key).cloned();
        in_memory.or_else(|| self.disk.as_ref()?.get(&key))
    }

    pub(super) fn remember_tuning(&self, source: &str, winner: &[u8]) {
        let key = self.tuning_key(source);
        if let Some(disk) = &self.disk {
            disk.put(&key, winner);
        }
        lock(&self.tunings).insert(key, winner.to_vec());
    }

    /// Cards of one architecture share their kernels, but may differ in which is fastest.
    fn tuning_key(&self, source: &str) -> String {
        self.key(&format!("tuning on {}", self.driver.card().name), source)
    }

    fn key(&self, subject: &str, source: &str) -> String {
        let (version, compiler) = (env!("CARGO_PKG_VERSION"), self.driver.compiler());
        format!("{subject}, ceed-dsl {version}, {compiler}\n{source}")
    }
}
