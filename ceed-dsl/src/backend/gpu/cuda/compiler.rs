//! NVRTC, which compiles the same source as hiprtc.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

use crate::backend::gpu::driver::{
    Compiled, Remarks, Vendor, c_text, call_failed, compile_failed, read_output, text_of,
};
use crate::backend::gpu::library::{self, function_table};
use crate::error::{DeviceError, Error, Result};

/// The major releases of CUDA that we know, newest first.
const RELEASES: [c_int; 2] = [13, 12];
/// Older cards cannot add doubles atomically.
const OLDEST_ARCHITECTURE: c_int = 60;
/// hiprtc lets a kernel call an unmarked `constexpr` function. The last option does so here.
const OPTIONS: [&CStr; 2] = [c"--std=c++17", c"-default-device"];

type Program = *mut c_void;
type Texts = *const *const c_char;

function_table!(Nvrtc {
    fn nvrtcGetErrorString(status: c_int) -> *const c_char;
    fn nvrtcVersion(major: *mut c_int, minor: *mut c_int) -> c_int;
    fn nvrtcGetNumSupportedArchs(count: *mut c_int) -> c_int;
    fn nvrtcGetSupportedArchs(architectures: *mut c_int) -> c_int;
    fn nvrtcCreateProgram(
        program: *mut Program, source: *const c_char, name: *const c_char,
        num_headers: c_int, headers: Texts, header_names: Texts
    ) -> c_int;
    fn nvrtcDestroyProgram(program: *mut Program) -> c_int;
    fn nvrtcCompileProgram(program: Program, num_options: c_int, options: Texts) -> c_int;
    fn nvrtcGetProgramLogSize(program: Program, size: *mut usize) -> c_int;
    fn nvrtcGetProgramLog(program: Program, log: *mut c_char) -> c_int;
    fn nvrtcGetCUBINSize(program: Program, size: *mut usize) -> c_int;
    fn nvrtcGetCUBIN(program: Program, image: *mut c_char) -> c_int;
});

macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),*)) => {
        match ($api.$name)($($argument),*) {
            0 => Ok(()),
            status => Err(call_failed(stringify!($name), status, ($api.nvrtcGetErrorString)(status))),
        }
    };
}

/// NVRTC, for an architecture that it knows.
#[derive(Clone)]
pub(crate) struct Compiler {
    api: Nvrtc,
    architecture: String,
    /// Of the release, the architecture and the options.
    pub(super) name: String,
}

impl Compiler {
    /// The newest that is installed and knows `architecture`, such as `sm_90`.
    pub(crate) fn for_name(architecture: &str) -> Result<Self> {
        Self::for_driver(architecture, RELEASES[0])
    }

    /// Likewise, up to the driver's major `release`: it cannot load the code of a later one.
    pub(super) fn for_driver(architecture: &str, release: c_int) -> Result<Self> {
        let mut failure = Vendor::Nvidia.unusable(format!(
            "the CUDA toolkit's compiler, libnvrtc, is not on the library path in a release from 12 up to the driver's, {release}"
        ));
        for major in RELEASES.into_iter().filter(|&major| major <= release) {
            // SAFETY: that is NVRTC's name.
            let loaded = unsafe { library::load(Path::new(&format!("libnvrtc.so.{major}"))).map(|it| Nvrtc::load(it)) };
            let Ok(api) = loaded else { continue };
            let api = api.map_err(|error| Vendor::Nvidia.unusable(library::describe(&error)))?;
            match Self::new(api, architecture) {
                Ok(compiler) => return Ok(compiler),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    fn new(api: Nvrtc, architecture: &str) -> Result<Self> {
        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: the library writes single values, and fills a list of the length that it gave.
        let mut known = unsafe {
            call!(api, nvrtcVersion(&mut major, &mut minor))?;
            call!(api, nvrtcGetNumSupportedArchs(&mut count))?;
            let mut known = vec![0; count as usize];
            call!(api, nvrtcGetSupportedArchs(known.as_mut_ptr()))?;
            known.into_iter()
        };
        let architecture = architecture.to_owned();
        if !known.any(|n| n >= OLDEST_ARCHITECTURE && architecture == format!("sm_{n}")) {
            return Err(DeviceError::UnknownArchitecture { name: architecture }.into());
        }
        Ok(Self { api, name: format!("NVRTC {major}.{minor} {architecture} {OPTIONS:?}"), architecture })
    }

    /// Compiles to machine code, which a driver of an earlier minor release can load too, unlike PTX.
    pub(crate) fn compile(&self, source: &str, remarks: Remarks) -> Result<Compiled> {
        let (api, architecture) = (&self.api, &self.architecture);
        let source = c_text(architecture, source)?;
        let target = c_text(architecture, &format!("--gpu-architecture={architecture}"))?;
        let mut options = [&[&*target][..], &OPTIONS].concat();
        if remarks == Remarks::Resources {
            options.push(c"--ptxas-options=-v");
        }
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();

        // SAFETY: the strings outlive the calls, and `read_output` makes room for the stated sizes.
        unsafe {
            let (mut raw, text, name) = (null_mut(), source.as_ptr(), c"kernel.hip".as_ptr());
            call!(api, nvrtcCreateProgram(&mut raw, text, name, 0, null(), null()))?;
            let _created = Created(api, raw);
            let count = options.len() as c_int;
            let outcome = call!(api, nvrtcCompileProgram(raw, count, options.as_ptr()));
            let log = text_of(&read_output(
                |size| call!(api, nvrtcGetProgramLogSize(raw, size)),
                |log| call!(api, nvrtcGetProgramLog(raw, log)),
            )?);
            outcome.map_err(|error: Error| compile_failed(architecture, format!("{log}\n{error}")))?;
            let image = read_output(
                |size| call!(api, nvrtcGetCUBINSize(raw, size)),
                |image| call!(api, nvrtcGetCUBIN(raw, image)),
            )?;
            Ok(Compiled { image, log })
        }
    }
}

struct Created<'a>(&'a Nvrtc, Program);

impl Drop for Created<'_> {
    fn drop(&mut self) {
        // SAFETY: the program was created, and is not used again.
        unsafe { (self.0.nvrtcDestroyProgram)(&mut self.1) };
    }
}
