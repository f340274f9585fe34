//! Vectors in the application's memory, and pointers into the library's.

use std::ptr::{NonNull, slice_from_raw_parts_mut, with_exposed_provenance_mut};
use std::sync::Arc;

use bytemuck::Pod;

use super::{Layout, Storage, Vector};
use crate::Precision;
use crate::backend::cpu::HostArray;
use crate::backend::{Backend, Device};
use crate::error::{DeviceError, Result};

/// These copy nothing. On a GPU the pointers are device pointers, and the work on them is ordered
/// by the device's [stream](Device::with_stream).
impl Vector {
    /// The vector of `len` reals at `reals`, which the application owns.
    ///
    /// Every write to the vector goes to that memory, and dropping it neither frees nor waits. A
    /// clone reads the same memory, and gets its own when it is written. While there is a clone,
    /// a write to the original is an error.
    ///
    /// An operator reads such a `data` or `geometry` vector in place, and so do its snapshots. The
    /// field needs a restriction for that, unless it is at arbitrary points.
    ///
    /// ```
    /// # use ceed_dsl::{Device, Vector};
    /// let mut mine = [1.0, 2.0];
    /// // SAFETY: the vector is gone before `mine` is used again.
    /// unsafe { Vector::from_raw_parts(&Device::cpu(), mine.as_mut_ptr(), 2)? }.scale(3.0)?;
    /// assert_eq!(mine, [3.0, 6.0]);
    /// # Ok::<(), ceed_dsl::Error>(())
    /// ```
    ///
    /// # Safety
    /// The memory must be the device's, from `hipMalloc` or `cudaMalloc`, and hold values. AMD's
    /// atomic adds are undefined on managed and host memory. It must
    /// outlive the vector, its clones and their work. While that work runs, nothing else may write
    /// the memory, or read it if the vector is written; and that includes another such vector.
    pub unsafe fn from_raw_parts(device: &Device, reals: *mut f64, len: usize) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::borrowing(device, reals, len, Precision::F64, Storage::Host) }
    }

    /// Like [`from_raw_parts`](Self::from_raw_parts), on a device [in `f32`](Device::with_precision).
    ///
    /// # Safety
    /// As there.
    pub unsafe fn from_raw_parts_f32(device: &Device, reals: *mut f32, len: usize) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::borrowing(device, reals, len, Precision::F32, Storage::Singles) }
    }

    /// # Safety
    /// As for `from_raw_parts`, and `T` must be the real of that `precision`.
    unsafe fn borrowing<T: Pod>(
        device: &Device,
        reals: *mut T,
        len: usize,
        precision: Precision,
        on_host: fn(HostArray<T>) -> Storage,
    ) -> Result<Self> {
        check_pointer(device, precision)?;
        let reals = if len == 0 { NonNull::dangling().as_ptr() } else { reals };
        if reals.is_null() || !reals.is_aligned() || len > isize::MAX as usize / size_of::<T>() {
            let address = reals.addr();
            return Err(DeviceError::BadPointer { address, len }.into());
        }
        // SAFETY: the caller's promise.
        let storage = unsafe {
            match device.backend() {
                Backend::Cpu(_) => on_host(HostArray::borrowed(slice_from_raw_parts_mut(reals, len))),
                Backend::Gpu(gpu) => Storage::Gpu(gpu.borrow(reals.expose_provenance() as u64, len * size_of::<T>())),
            }
        };
        let storage = Arc::new(storage);
        Ok(Self { device: device.clone(), len, layout: Layout::Plain, storage, is_pinned: true, revision: 0 })
    }

    /// Where the entries lie, until the vector is next written or dropped.
    ///
    /// None while they are in an operator's own order, as the values of a field with no restriction
    /// are. [`as_mut_ptr`](Self::as_mut_ptr) puts them back in order. None also for a vector in `f32`.
    pub fn as_ptr(&self) -> Option<*const f64> {
        self.pointer(Precision::F64).map(<*const u8>::cast)
    }

    /// Like [`as_ptr`](Self::as_ptr), for a vector in `f32`.
    pub fn as_ptr_f32(&self) -> Option<*const f32> {
        self.pointer(Precision::F32).map(<*const u8>::cast)
    }

    fn pointer(&self, precision: Precision) -> Option<*const u8> {
        let address = self.storage.address() as usize;
        (self.layout == Layout::Plain && self.precision() == precision)
            .then(|| with_exposed_provenance_mut::<u8>(address).cast_const())
    }

    /// Where the entries lie, for writing until the vector is next cloned, written or dropped.
    ///
    /// A vector that shares its memory with a clone first gets its own.
    pub fn as_mut_ptr(&mut self) -> Result<*mut f64> {
        self.mut_pointer(Precision::F64).map(<*mut u8>::cast)
    }

    /// Like [`as_mut_ptr`](Self::as_mut_ptr), for a vector in `f32`.
    pub fn as_mut_ptr_f32(&mut self) -> Result<*mut f32> {
        self.mut_pointer(Precision::F32).map(<*mut u8>::cast)
    }

    fn mut_pointer(&mut self, precision: Precision) -> Result<*mut u8> {
        check_pointer(&self.device, precision)?;
        self.rearrange(Layout::Plain)?;
        Ok(with_exposed_provenance_mut(self.storage_mut()?.address_mut() as usize))
    }

    /// Whether writes must go to the application's memory.
    pub(crate) fn is_pinned(&self) -> bool {
        self.is_pinned
    }

    /// The same values, safe from what the application does to its memory.
    pub(crate) fn into_owned(self) -> Result<Self> {
        if self.storage.is_borrowed() { self.duplicate() } else { Ok(self) }
    }
}

fn check_pointer(device: &Device, pointer: Precision) -> Result<()> {
    match device.precision() {
        precision if precision == pointer => Ok(()),
        precision => Err(DeviceError::PointerPrecision { pointer, precision }.into()),
    }
}
