//! Errors as codes, with a message that stays until the thread's next error.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use ceed_dsl::{DeviceError, OperatorError};

use crate::constants::Code;

pub type Result<T = ()> = std::result::Result<T, Error>;

pub struct Error {
    code: Code,
    message: String,
}

impl Code {
    pub fn because(self, message: impl Into<String>) -> Error {
        Error { code: self, message: message.into() }
    }
}

impl From<ceed_dsl::Error> for Error {
    fn from(error: ceed_dsl::Error) -> Self {
        use ceed_dsl::Error::{Basis, Device, Mesh, Operator, Restriction};
        let code = match &error {
            Basis(_) => Code::Basis,
            Restriction(_) => Code::Restriction,
            Mesh(_) | Operator(OperatorError::Tangled { .. } | OperatorError::TurnedOver { .. }) => Code::Mesh,
            Operator(OperatorError::VectorLength { .. }) => Code::Length,
            Operator(OperatorError::NotLinear { .. }) => Code::NotLinear,
            Device(DeviceError::Fault { .. }) | Operator(OperatorError::StateNotFinite { .. }) => Code::Fault,
            Device(DeviceError::OutOfMemory { .. }) => Code::OutOfMemory,
            Device(DeviceError::BadPointer { .. } | DeviceError::Borrowed { .. }) => Code::Argument,
            Device(_) => Code::Device,
            _ => Code::Operator,
        };
        code.because(error.to_string())
    }
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Runs the body of the C function `name`, and turns its error or its panic into a code.
pub fn guard(name: &str, body: &mut dyn FnMut() -> Result) -> i32 {
    // An operator is marked as set up only once that has succeeded, so a panic leaves none half changed.
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Code::Panic.because(format!("Rust panicked: {}", text.unwrap_or("with no message"))))
    });
    let Err(Error { code, message }) = outcome else {
        return 0;
    };
    let message = CString::new(format!("{name}: {message}").replace('\0', " ")).unwrap_or_default();
    // A call from an exit handler comes after the thread's variables are gone.
    let _ = MESSAGE.try_with(|last| last.replace(message));
    code as i32
}

pub fn error_message() -> *const c_char {
    MESSAGE.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Collects as many items as the application chose, and so fails instead of aborting.
pub fn collect<T>(items: impl ExactSizeIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    extend(&mut all, items).map(|()| all)
}

pub fn extend<T>(all: &mut Vec<T>, mut items: impl ExactSizeIterator<Item = Result<T>>) -> Result {
    let len = items.len();
    all.try_reserve(len)
        .map_err(|_| Code::OutOfMemory.because(format!("out of memory: cannot allocate {len} entries on the host")))?;
    items.try_for_each(|item| item.map(|item| all.push(item)))
}
