//! What a driver hands out and must get back. Each keeps its driver alive.

use std::ffi::CStr;
use std::sync::Arc;

use super::driver::{Driver, Handle, Transfer, Usage};
use crate::backend::spares;
use crate::error::{DeviceError, Result};

/// Runs `work` with the driver's GPU current, and then puts back the one that was.
///
/// Another library may have changed it since our last call, and this may be another thread.
pub(super) fn with_current<T>(driver: &dyn Driver, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let previous = driver.enter()?;
    let outcome = work();
    driver.leave(previous);
    outcome
}

/// Gives something back once no launch can still be using it.
///
/// A failure here has no one to go to, and the next call into the driver meets it again.
fn release(driver: &dyn Driver, give_back: impl FnOnce() -> Result<()>) {
    let _ = with_current(driver, || {
        // SAFETY: the GPU is current.
        let _ = unsafe { driver.synchronize() };
        give_back()
    });
}

/// Memory on a GPU.
pub(crate) struct Buffer {
    driver: Arc<dyn Driver>,
    address: u64,
    bytes: usize,
    is_borrowed: bool,
}

impl Buffer {
    pub(super) fn new(driver: &Arc<dyn Driver>, bytes: usize) -> Result<Self> {
        if let Some(spare) = spares::take(Self::kind(driver, bytes)) {
            return Ok(spare);
        }
        // SAFETY: the GPU is current.
        let alloc = || with_current(&**driver, || unsafe { driver.alloc(bytes) });
        let address = match bytes {
            0 => Some(0),
            // No card has 64 TiB, and a driver may call such a size invalid, or round it up to zero.
            _ if bytes as u64 > 1 << 46 => None,
            _ => match alloc()? {
                None if spares::free_all() => alloc()?,
                address => address,
            },
        };
        let kind = driver.card().limits.vendor.kind();
        Ok(Self {
            address: address.ok_or(DeviceError::out_of_memory::<u8>(kind, bytes))?,
            driver: driver.clone(),
            bytes,
            is_borrowed: false,
        })
    }

    /// # Safety
    /// That much memory of the driver's GPU must lie at `address` for as long as the buffer lives.
    pub(super) unsafe fn borrowed(driver: &Arc<dyn Driver>, address: u64, bytes: usize) -> Self {
        Self { driver: driver.clone(), address, bytes, is_borrowed: true }
    }

    fn kind(driver: &Arc<dyn Driver>, bytes: usize) -> spares::Kind {
        spares::Kind::Gpu(Arc::as_ptr(driver).addr(), bytes)
    }

    pub(crate) fn is_borrowed(&self) -> bool {
        self.is_borrowed
    }

    /// Zero if the buffer is empty.
    pub(crate) fn address(&self) -> u64 {
        self.address
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Makes a call that touches the first `bytes`, unless there are none.
    fn access(&self, bytes: usize, call: impl FnOnce(&dyn Driver) -> Result<()>) -> Result<()> {
        assert!(bytes <= self.bytes, "an access past the end of a buffer");
        match bytes {
            0 => Ok(()),
            _ => with_current(&*self.driver, || call(&*self.driver)),
        }
    }

    /// Overwrites the start of the buffer.
    pub(crate) fn write(&self, from: &[u8]) -> Result<()> {
        let to = self.address;
        // SAFETY: `access` checks the size and makes the GPU current.
        self.access(from.len(), |driver| unsafe { driver.copy(Transfer::Upload { to, from }) })
    }

    /// Reads the start of the buffer, once all work before has ended.
    pub(super) fn read(&self, to: &mut [u8]) -> Result<()> {
        let from = self.address;
        // SAFETY: `access` checks the size and makes the GPU current.
        self.access(to.len(), |driver| unsafe { driver.copy(Transfer::Download { to, from }) })
    }

    /// Overwrites the start of the buffer with another of the same GPU, without waiting.
    pub(crate) fn copy_from(&self, other: &Self) -> Result<()> {
        self.copy_range(0, other, 0..other.bytes)
    }

    /// The same for the bytes `range` of the other, which go to `start`.
    pub(crate) fn copy_range(&self, start: usize, other: &Self, range: std::ops::Range<usize>) -> Result<()> {
        assert!(Arc::ptr_eq(&self.driver, &other.driver) && range.end <= other.bytes);
        let (to, from, bytes) = (self.address + start as u64, other.address + range.start as u64, range.len());
        let end = if bytes == 0 { 0 } else { start + bytes };
        // SAFETY: `access` checks the size and makes the GPU current.
        self.access(end, |driver| unsafe { driver.copy(Transfer::Within { to, from, bytes }) })
    }

    pub(super) fn zero(&self) -> Result<()> {
        // SAFETY: `access` makes the GPU current.
        self.access(self.bytes, |driver| unsafe { driver.zero(self.address, self.bytes) })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.bytes > 0 && !self.is_borrowed {
            spares::offer(Self::kind(&self.driver, self.bytes), &mut || {
                Box::new(Self { driver: self.driver.clone(), bytes: std::mem::take(&mut self.bytes), ..*self })
            });
        }
        if self.bytes > 0 && !self.is_borrowed {
            // SAFETY: `release` makes the GPU current, and the address is not used again.
            release(&*self.driver, || unsafe { self.driver.free(self.address) });
        }
    }
}

/// A compiled source text, loaded on a GPU.
pub(super) struct Module {
    driver: Arc<dyn Driver>,
    handle: Handle,
    /// HIP may read the code object as late as the first launch.
    _image: Vec<u8>,
}

impl Module {
    /// `image` must come from the driver's compiler.
    pub(super) fn load(driver: &Arc<dyn Driver>, image: Vec<u8>) -> Result<Self> {
        Ok(Self {
            // SAFETY: the GPU is current, and the image was compiled for it.
            handle: with_current(&**driver, || unsafe { driver.load(&image) })?,
            driver: driver.clone(),
            _image: image,
        })
    }

    pub(super) fn kernel(self: &Arc<Self>, entry: &CStr) -> Result<Kernel> {
        // SAFETY: the GPU is current, and the module is loaded.
        let find = || unsafe { self.driver.function(self.handle, entry) };
        Ok(Kernel { function: with_current(&*self.driver, find)?, module: self.clone() })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: `release` makes the GPU current, and no kernel of the module is left.
        release(&*self.driver, || unsafe { self.driver.unload(self.handle) });
    }
}

/// A function that can be launched.
pub(crate) struct Kernel {
    pub(super) function: Handle,
    module: Arc<Module>,
}

impl Kernel {
    pub(crate) fn usage(&self) -> Result<Usage> {
        let driver = &*self.module.driver;
        // SAFETY: the GPU is current, and the module is loaded.
        with_current(driver, || unsafe { driver.usage(self.function) })
    }
}
