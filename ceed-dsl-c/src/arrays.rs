//! The application's arrays, on the host or on a GPU.

use std::ops::Range;
use std::ptr::NonNull;

use ceed_dsl::{Device, DeviceKind, Vector};

use crate::arguments::{Argument, Item, Passing, Place, Type};
use crate::constants::{Code, Memory};
use crate::error::{Result, collect};

pub trait Number: Copy {
    const ITEM: Item;
}

macro_rules! numbers {
    ($($T:ty: $item:ident),*) => {$(
        impl Number for $T {
            const ITEM: Item = Item::$item;
        }
    )*};
}

numbers!(i8: I8, i32: I32, i64: I64, f64: F64);

/// An array of the application's, for one call.
pub struct Array<T, const IS_WRITTEN: bool> {
    start: *mut T,
    len: usize,
    place: Place,
}

pub type Input<T> = Array<T, false>;
pub type Output<T> = Array<T, true>;

impl<T: Number, const IS_WRITTEN: bool> Argument for Array<T, IS_WRITTEN> {
    type Raw = *mut T;
    const TYPE: Type = Type(T::ITEM, if IS_WRITTEN { Passing::Output } else { Passing::Input });

    unsafe fn new(raw: *mut T, place: Place) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::at(raw, place) }
    }
}

/// The addresses of an array, with its name.
#[derive(Clone)]
pub struct Extent(pub String, pub Range<usize>);

impl<T, const IS_WRITTEN: bool> Array<T, IS_WRITTEN> {
    /// # Safety
    /// As for [`Argument::new`].
    pub(crate) unsafe fn at(start: *mut T, place: Place) -> Result<Self> {
        let len = usize::try_from(place.len).ok().filter(|&len| len <= isize::MAX as usize / size_of::<T>());
        let len = len.ok_or_else(|| Code::Length.because(format!("`{}` has length {}", place.name, place.len)))?;
        let start = if len == 0 { NonNull::dangling().as_ptr() } else { start };
        place.check_pointer(start)?;
        Ok(Self { start, len, place })
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn check_len(&self, expected: usize) -> Result {
        let Self { len, place: Place { name, .. }, .. } = *self;
        match len == expected {
            true => Ok(()),
            false => Err(Code::Length.because(format!("`{name}` has length {len}, but needs {expected}"))),
        }
    }

    pub(crate) fn addresses(&self) -> Range<usize> {
        self.start.addr()..self.start.addr().saturating_add(self.len * size_of::<T>())
    }
}

impl<T> Input<T> {
    /// The entries of an array on the host.
    pub(crate) fn entries(&self) -> &[T] {
        // SAFETY: `at` was promised that they are there.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }
}

impl Input<i32> {
    /// The entries as numbers of nodes, cells or corners. A negative one is an error with this `code`.
    pub(crate) fn indices<T: TryFrom<i32>>(&self, code: Code) -> Result<Vec<T>> {
        let refusal = |i, entry| code.because(format!("`{}[{i}]` is {entry}, but numbers start at 0", self.place.name));
        collect(self.entries().iter().enumerate().map(|(i, &entry)| T::try_from(entry).map_err(|_| refusal(i, entry))))
    }
}

impl<T> Output<T> {
    /// Overwrites an array on the host with as many `items`.
    pub(crate) fn fill(self, items: impl ExactSizeIterator<Item = T>) -> Result {
        self.check_len(items.len())?;
        items.enumerate().for_each(|(index, item)| self.set(index, item));
        Ok(())
    }

    pub(crate) fn set(&self, index: usize, item: T) {
        assert!(index < self.len);
        // SAFETY: `at` was promised that the array can be written.
        unsafe { self.start.add(index).write(item) };
    }

    pub(crate) fn check_apart(&self, name: &str, other: &Range<usize>) -> Result {
        let own = self.addresses();
        match own.start.max(other.start) < own.end.min(other.end) {
            true => Err(Code::Overlap.because(format!("`{}` overlaps `{name}`", self.place.name))),
            false => Ok(()),
        }
    }
}

impl Memory {
    /// Whether the device works on such memory in place.
    pub(crate) fn belongs_to(self, device: &Device) -> Result<bool> {
        match (self, device.kind()) {
            (Self::Device, DeviceKind::Cpu) => {
                Err(Code::Argument.because("`memory` says that the arrays are a GPU's, but the device is the CPU"))
            }
            (_, kind) => Ok(self == Self::Device || kind == DeviceKind::Cpu),
        }
    }
}

impl<const IS_WRITTEN: bool> Array<f64, IS_WRITTEN> {
    /// The array as a vector, if the device can work on it in place. That of an input must not be written.
    pub(crate) fn in_place(&self, memory: Memory, device: &Device) -> Result<Option<Vector>> {
        if !memory.belongs_to(device)? {
            return Ok(None);
        }
        // SAFETY: the header says for how long the memory must stay, and outputs are checked against all that is read.
        Ok(Some(unsafe { Vector::from_raw_parts(device, self.start, self.len) }?))
    }
}

impl Input<f64> {
    /// The values on the device, for this call only.
    pub(crate) fn on(&self, memory: Memory, device: &Device) -> Result<Vector> {
        self.in_place(memory, device)?.map_or_else(|| self.copy(memory, device), Ok)
    }

    pub(crate) fn copy(&self, memory: Memory, device: &Device) -> Result<Vector> {
        let Some(borrowed) = self.in_place(memory, device)? else {
            return Ok(Vector::from_slice(device, self.entries())?);
        };
        let mut copy = Vector::zeros(device, self.len)?;
        copy.copy_from(&borrowed)?;
        Ok(copy)
    }
}

impl Output<f64> {
    /// The entries of an array on the host.
    pub(crate) fn entries_mut(&mut self) -> &mut [f64] {
        // SAFETY: `at` was promised that they are there, and can be written.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len) }
    }

    pub(crate) fn receive(mut self, memory: Memory, values: &Vector) -> Result {
        self.check_len(values.len())?;
        Ok(match self.in_place(memory, values.device())? {
            Some(mut own) => own.copy_from(values),
            None => values.copy_to_slice(self.entries_mut()),
        }?)
    }
}
