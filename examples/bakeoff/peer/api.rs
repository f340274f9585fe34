//! The part of libCEED's C interface that the bake-off uses, loaded at run time.

#![allow(non_snake_case)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use libloading::Library;

/// A `Ceed`, a `CeedVector` or any other of libCEED's objects.
pub type Handle = *mut c_void;
pub type Destroy = unsafe extern "C" fn(*mut Handle) -> c_int;

pub const MEM_HOST: c_int = 0;
pub const COPY_VALUES: c_int = 0;
pub const GAUSS: c_int = 0;
pub const GAUSS_LOBATTO: c_int = 1;
pub const TOPOLOGY_TET: c_int = 3 << 16 | 3;
pub const EVAL_NONE: c_int = 0;
pub const EVAL_GRAD: c_int = 2;
pub const EVAL_WEIGHT: c_int = 16;

macro_rules! interface {
    ($(static $constant:ident;)* $(fn $name:ident($($type:ty),*);)*) => {
        pub struct Api {
            $(pub $constant: Handle,)*
            $(pub $name: unsafe extern "C" fn($($type),*) -> c_int,)*
            pub CEED_STRIDES_BACKEND: *const i32,
            _library: Library,
        }

        impl Api {
            /// # Safety
            /// The file must be libCEED, built for double precision.
            unsafe fn symbols(path: &Path) -> Result<Self, libloading::Error> {
                // SAFETY: the types are those of `ceed.h`, and the library is kept with them.
                unsafe {
                    let library = Library::new(path)?;
                    Ok(Self {
                        $($constant: **library.get::<*const Handle>(stringify!($constant))?,)*
                        $($name: *library.get(stringify!($name))?,)*
                        CEED_STRIDES_BACKEND: *library.get("CEED_STRIDES_BACKEND")?,
                        _library: library,
                    })
                }
            }
        }
    };
}

interface! {
    static CEED_BASIS_NONE;
    static CEED_ELEMRESTRICTION_NONE;
    static CEED_QFUNCTION_NONE;
    static CEED_REQUEST_IMMEDIATE;
    static CEED_VECTOR_ACTIVE;
    static CEED_VECTOR_NONE;
    fn CeedGetScalarType(*mut c_int);
    fn CeedInit(*const c_char, *mut Handle);
    fn CeedGetResource(Handle, *mut *const c_char);
    fn CeedGetErrorMessage(Handle, *mut *const c_char);
    fn CeedDestroy(*mut Handle);
    fn CeedVectorCreate(Handle, isize, *mut Handle);
    fn CeedVectorSetArray(Handle, c_int, c_int, *const f64);
    fn CeedVectorGetArrayRead(Handle, c_int, *mut *const f64);
    fn CeedVectorRestoreArrayRead(Handle, *mut *const f64);
    fn CeedVectorDestroy(*mut Handle);
    fn CeedElemRestrictionCreate(Handle, i32, i32, i32, i32, isize, c_int, c_int, *const u32, *mut Handle);
    fn CeedElemRestrictionCreateStrided(Handle, i32, i32, i32, isize, *const i32, *mut Handle);
    fn CeedElemRestrictionCreateAtPoints(Handle, i32, i32, i32, isize, c_int, c_int, *const u32, *mut Handle);
    fn CeedElemRestrictionDestroy(*mut Handle);
    fn CeedBasisCreateTensorH1Lagrange(Handle, i32, i32, i32, i32, c_int, *mut Handle);
    fn CeedBasisCreateH1(Handle, c_int, i32, i32, i32, *const f64, *const f64, *const f64, *const f64, *mut Handle);
    fn CeedBasisDestroy(*mut Handle);
    fn CeedQFunctionCreateInteriorByName(Handle, *const c_char, *mut Handle);
    fn CeedQFunctionCreateInterior(Handle, i32, *const c_void, *const c_char, *mut Handle);
    fn CeedQFunctionAddInput(Handle, *const c_char, i32, c_int);
    fn CeedQFunctionAddOutput(Handle, *const c_char, i32, c_int);
    fn CeedQFunctionDestroy(*mut Handle);
    fn CeedOperatorCreate(Handle, Handle, Handle, Handle, *mut Handle);
    fn CeedOperatorCreateAtPoints(Handle, Handle, Handle, Handle, *mut Handle);
    fn CeedOperatorAtPointsSetPoints(Handle, Handle, Handle);
    fn CeedOperatorSetField(Handle, *const c_char, Handle, Handle, Handle);
    fn CeedOperatorApply(Handle, Handle, Handle, Handle);
    fn CeedOperatorGetData(Handle, *mut *const u8);
    fn CeedOperatorDestroy(*mut Handle);
}

impl Api {
    /// Loads the library for good, since a GPU runtime inside it cannot be unloaded.
    ///
    /// # Safety
    /// The file must be libCEED.
    pub unsafe fn load(path: &Path) -> Result<&'static Self> {
        const FP64: c_int = 1;
        let mut scalar = 0;
        // SAFETY: the caller's promise, and nothing takes a real before the precision is known.
        let api = unsafe {
            let api = Self::symbols(path).with_context(|| format!("cannot load {} as libCEED", path.display()))?;
            (api.CeedGetScalarType)(&mut scalar);
            api
        };
        anyhow::ensure!(scalar == FP64, "{} is built for single precision", path.display());
        Ok(Box::leak(Box::new(api)))
    }

    /// Turns a call's status into the message that it left in `ceed`.
    ///
    /// # Safety
    /// `ceed` must be null or a live `Ceed`.
    pub unsafe fn check(&self, ceed: Handle, status: c_int) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        let mut message = c"no message".as_ptr();
        // SAFETY: the message is a C string inside `ceed`.
        let message = unsafe {
            if !ceed.is_null() {
                (self.CeedGetErrorMessage)(ceed, &mut message);
            }
            CStr::from_ptr(message).to_string_lossy()
        };
        Err(anyhow!("libCEED: {}", message.replace('\n', "; ")))
    }
}

/// One reference to an object. libCEED counts them, so they can be dropped in any order.
pub struct Owned(pub Handle, pub Destroy);

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the function is the destructor of the handle's type, and accepts null.
        unsafe { (self.1)(&mut self.0) };
    }
}
