//! Large arrays on the host, whose allocation must fail with an error and not end the process.

use bytemuck::Zeroable;

use crate::device_kind::DeviceKind;
use crate::error::{DeviceError, Error, Result};

/// In bytes, on most systems.
pub(crate) const HUGE_PAGE: usize = 2 << 20;

fn out_of_memory<T>(len: usize) -> Error {
    DeviceError::out_of_memory::<T>(DeviceKind::Cpu, len).into()
}

#[inline]
pub(crate) fn reserve<T>(array: &mut Vec<T>, more: usize) -> Result<()> {
    if more > array.capacity() - array.len() { grow(array, more) } else { Ok(()) }
}

#[inline(never)]
fn grow<T>(array: &mut Vec<T>, more: usize) -> Result<()> {
    let len = array.len().saturating_add(more);
    array.try_reserve(more).map_err(|_| out_of_memory::<T>(len))?;
    ask_for_huge_pages(array.as_ptr().addr(), array.capacity() * size_of::<T>());
    Ok(())
}

/// Faulting in a large array's small pages takes longer than most of what is done with it.
#[inline(never)]
fn ask_for_huge_pages(address: usize, bytes: usize) {
    // It is asked of whole pages, since an allocation that is split into unlike parts cannot grow without a copy.
    #[cfg(target_os = "linux")]
    if bytes >= 2 * HUGE_PAGE {
        // SAFETY: this advice changes no contents, and the system checks the range. A refusal does no harm.
        unsafe {
            let before = address % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(std::ptr::without_provenance_mut(address - before), before + bytes, libc::MADV_HUGEPAGE);
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (address, bytes);
}

pub(crate) fn with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut array = Vec::new();
    reserve(&mut array, len)?;
    Ok(array)
}

/// For what is about to be allocated by code that would abort. It keeps nothing.
pub(crate) fn check_room<T>(len: usize) -> Result<()> {
    std::hint::black_box(with_capacity::<T>(len)).map(drop)
}

/// The system hands over the pages only as they are written.
pub(crate) fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let array = bytemuck::allocation::try_zeroed_vec::<T>(len).map_err(|()| out_of_memory::<T>(len))?;
    ask_for_huge_pages(array.as_ptr().addr(), size_of_val(&*array));
    Ok(array)
}

pub(crate) fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>> {
    let mut array = with_capacity(len)?;
    array.resize(len, value);
    Ok(array)
}

pub(crate) fn copied<T: Copy>(values: &[T]) -> Result<Vec<T>> {
    let mut array = with_capacity(values.len())?;
    array.extend_from_slice(values);
    Ok(array)
}

pub(crate) fn collect<T>(items: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let items = items.into_iter();
    let mut all = with_capacity(items.size_hint().0)?;
    for item in items {
        reserve(&mut all, 1)?;
        all.push(item);
    }
    Ok(all)
}
