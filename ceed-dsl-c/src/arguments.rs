//! What C passes, checked and turned into Rust values.

use std::ffi::{CStr, c_char, c_void};

use crate::Library;
use crate::constants::Code;
use crate::error::{Error, Result};

/// What a header needs to know of a function.
pub struct Function {
    pub name: &'static str,
    pub doc: &'static [&'static str],
    pub arguments: &'static [(&'static str, Type)],
}

/// The type of an argument. Fortran's `ISO_C_BINDING` can pass each.
#[derive(Clone, Copy)]
pub struct Type(pub Item, pub Passing);

#[derive(Clone, Copy)]
pub enum Item {
    Char,
    I8,
    I32,
    I64,
    F64,
    Address,
    Handle(&'static str),
}

#[derive(Clone, Copy)]
pub enum Passing {
    Value,
    /// An array that is read.
    Input,
    /// An array that is written.
    Output,
    /// One item that is written.
    Reference,
}

/// Which argument of a call something is.
#[derive(Clone, Copy)]
pub struct Place {
    pub library: &'static Library,
    pub name: &'static str,
    /// That of an array.
    pub len: i64,
}

impl Place {
    pub fn refusal(self, cause: &str) -> Error {
        Code::Argument.because(format!("`{}` {cause}", self.name))
    }

    pub(crate) fn check_pointer<T>(self, pointer: *const T) -> Result {
        match pointer {
            _ if pointer.is_null() => Err(self.refusal("is a null pointer")),
            _ if !pointer.is_aligned() => Err(self.refusal(&format!("is not aligned to {} bytes", align_of::<T>()))),
            _ => Ok(()),
        }
    }
}

pub trait Argument: Sized {
    type Raw;
    const TYPE: Type;

    /// # Safety
    /// A pointer that is not null must be as the header describes it, for as long as the result lives.
    unsafe fn new(raw: Self::Raw, place: Place) -> Result<Self>;
}

impl Argument for i64 {
    type Raw = Self;
    const TYPE: Type = Type(Item::I64, Passing::Value);

    unsafe fn new(raw: Self, _: Place) -> Result<Self> {
        Ok(raw)
    }
}

impl Argument for usize {
    type Raw = i64;
    const TYPE: Type = i64::TYPE;

    unsafe fn new(raw: i64, place: Place) -> Result<Self> {
        Self::try_from(raw).map_err(|_| place.refusal(&format!("is {raw}, which is no size")))
    }
}

impl Argument for String {
    type Raw = *const c_char;
    const TYPE: Type = Type(Item::Char, Passing::Input);

    unsafe fn new(raw: *const c_char, place: Place) -> Result<Self> {
        place.check_pointer(raw)?;
        // SAFETY: the caller's promise.
        let text = unsafe { CStr::from_ptr(raw) }.to_str();
        Ok(text.map_err(|_| place.refusal("is not UTF-8"))?.into())
    }
}

/// None for a null pointer, and for `""`, which is easier to pass in Fortran.
impl Argument for Option<String> {
    type Raw = *const c_char;
    const TYPE: Type = String::TYPE;

    unsafe fn new(raw: *const c_char, place: Place) -> Result<Self> {
        // SAFETY: the caller's promise.
        let text = (!raw.is_null()).then(|| unsafe { <String as Argument>::new(raw, place) });
        Ok(text.transpose()?.filter(|text| !text.is_empty()))
    }
}

/// One of the application's, or the default stream if it is null.
pub struct Stream(pub(crate) *mut c_void);

impl Argument for Stream {
    type Raw = *mut c_void;
    const TYPE: Type = Type(Item::Address, Passing::Value);

    unsafe fn new(raw: *mut c_void, place: Place) -> Result<Self> {
        /// `cudaStreamPerThread` and `hipStreamPerThread`.
        const PER_THREAD: usize = 2;
        if raw.addr() == PER_THREAD {
            return Err(place.refusal("is the per-thread default stream, which orders no work between threads"));
        }
        Ok(Self(raw))
    }
}

/// Where the application wants a size.
pub struct Size(*mut i64);

impl Argument for Size {
    type Raw = *mut i64;
    const TYPE: Type = Type(Item::I64, Passing::Reference);

    unsafe fn new(raw: *mut i64, place: Place) -> Result<Self> {
        place.check_pointer(raw).map(|()| Self(raw))
    }
}

impl Size {
    pub(crate) fn set(self, size: usize) -> Result {
        // SAFETY: `new` was promised that it can be written.
        unsafe { self.0.write(size as i64) };
        Ok(())
    }
}
