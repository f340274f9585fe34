//! Bindings to hiprtc, ROCm's run-time compiler, as a table of functions.
//!
//! The signatures are those of `hip/hiprtc.h`, whose ABI is the same in ROCm 5, 6 and 7.

#![allow(non_camel_case_types, non_snake_case)]

use std::ffi::{c_char, c_int, c_void};
use std::mem::transmute;
use std::ptr::NonNull;

/// A program being compiled.
pub type hiprtcProgram = *mut c_void;

/// A status. It is an integer, since later releases add values.
pub type hiprtcResult = c_int;

/// The status of a call that worked.
pub const HIPRTC_SUCCESS: hiprtcResult = 0;

macro_rules! functions {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        /// The functions of one copy of the library.
        #[derive(Clone, Copy, Debug)]
        #[non_exhaustive]
        pub struct Hiprtc {
            $($(#[$doc])* pub $name: unsafe extern "C" fn($($argument: $type),*) -> $result,)*
        }

        impl Hiprtc {
            /// Asks `find` for each function's address, by its name.
            ///
            /// # Safety
            /// Each must be that of hiprtc's function, in a library that stays loaded.
            pub unsafe fn load<E>(mut find: impl FnMut(&str) -> Result<NonNull<c_void>, E>) -> Result<Self, E> {
                Ok(Self {
                    $($name: {
                        let address = find(stringify!($name))?;
                        // SAFETY: the caller's promise.
                        unsafe { transmute::<NonNull<c_void>, unsafe extern "C" fn($($type),*) -> $result>(address) }
                    },)*
                })
            }

            /// The functions that the linker found.
            #[cfg(feature = "link")]
            pub fn linked() -> Self {
                #[link(name = "hiprtc")]
                unsafe extern "C" {
                    $(fn $name($($argument: $type),*) -> $result;)*
                }
                Self { $($name,)* }
            }
        }
    };
}

functions! {
    /// Names a status.
    fn hiprtcGetErrorString(result: hiprtcResult) -> *const c_char;
    /// Makes a program from source text and the headers that it may include.
    fn hiprtcCreateProgram(
        program: *mut hiprtcProgram,
        source: *const c_char,
        name: *const c_char,
        num_headers: c_int,
        headers: *const *const c_char,
        include_names: *const *const c_char
    ) -> hiprtcResult;
    /// Frees a program.
    fn hiprtcDestroyProgram(program: *mut hiprtcProgram) -> hiprtcResult;
    /// Compiles a program. An architecture that the library does not know crashes the process.
    fn hiprtcCompileProgram(program: hiprtcProgram, num_options: c_int, options: *const *const c_char) -> hiprtcResult;
    /// The length of the compiler's messages.
    fn hiprtcGetProgramLogSize(program: hiprtcProgram, size: *mut usize) -> hiprtcResult;
    /// Copies out the compiler's messages.
    fn hiprtcGetProgramLog(program: hiprtcProgram, log: *mut c_char) -> hiprtcResult;
    /// The length of the code object.
    fn hiprtcGetCodeSize(program: hiprtcProgram, size: *mut usize) -> hiprtcResult;
    /// Copies out the code object.
    fn hiprtcGetCode(program: hiprtcProgram, code: *mut c_char) -> hiprtcResult;
}
