//! NVRTC, which compiles the same source as hiprtc.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fmt;
use std::path::Path;
use std::ptr::{null, null_mut};

use crate::backend::gpu::MatrixUnits;
use crate::backend::gpu::driver::{
    Compiled, Remarks, Vendor, c_text, call_failed, compile_failed, read_output, text_of,
};
use crate::backend::gpu::library::{self, LoadError, function_table};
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
    fn nvrtcGetPTXSize(program: Program, size: *mut usize) -> c_int;
    fn nvrtcGetPTX(program: Program, text: *mut c_char) -> c_int;
});

macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),*)) => {
        match ($api.$name)($($argument),*) {
            0 => Ok(()),
            status => Err(call_failed(stringify!($name), status, ($api.nvrtcGetErrorString)(status))),
        }
    };
}

/// What NVRTC makes, for the compute capability of this number. The greater of two is the better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    /// For an older architecture. The driver finishes it for the card, which takes time at each load.
    Ptx(c_int),
    /// A driver of an earlier minor release than NVRTC's can load this too, unlike PTX.
    MachineCode(c_int),
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ptx(number) => write!(f, "compute_{number}"),
            Self::MachineCode(number) => write!(f, "sm_{number}"),
        }
    }
}

/// NVRTC, for an architecture that can run what it makes.
#[derive(Clone)]
pub(crate) struct Compiler {
    api: Nvrtc,
    architecture: String,
    target: Target,
    /// Of the release, the target and the options.
    pub(super) name: String,
}

impl Compiler {
    /// The installed one that comes closest to `architecture`, such as `sm_90`; of two, the newer.
    pub(crate) fn for_name(architecture: &str) -> Result<Self> {
        Self::for_driver(architecture, RELEASES[0])
    }

    /// Likewise, up to the driver's major `release`: it cannot load the code of a later one.
    pub(super) fn for_driver(architecture: &str, release: c_int) -> Result<Self> {
        let mut failure = Vendor::Nvidia.unusable(format!(
            "the CUDA toolkit's compiler, libnvrtc, is not on the library path in a release from 12 up to the driver's, {release}"
        ));
        let mut best: Option<Self> = None;
        for major in RELEASES.into_iter().filter(|&major| major <= release) {
            // SAFETY: that is NVRTC's name.
            let api =
                match unsafe { library::load(Path::new(&format!("libnvrtc.so.{major}"))).map(|it| Nvrtc::load(it)) } {
                    Ok(api) => api.map_err(|error| Vendor::Nvidia.unusable(library::describe(&error))),
                    Err(LoadError::Missing(_)) => continue,
                    Err(broken) => Err(Vendor::Nvidia.unusable(broken)),
                };
            match api.and_then(|api| Self::new(api, architecture, |_| true)) {
                Ok(compiler) if matches!(compiler.target, Target::MachineCode(_)) => return Ok(compiler),
                Ok(compiler) => best = best.filter(|best| best.target >= compiler.target).or(Some(compiler)),
                Err(error) => failure = error,
            }
        }
        let compiler = best.ok_or(failure)?;
        log::info!("NVRTC does not know {architecture}, so the driver compiles PTX for {}", compiler.target);
        Ok(compiler)
    }

    /// The same NVRTC, as if it did not know the card.
    pub(super) fn through_ptx(&self) -> Result<Self> {
        Self::new(self.api, &self.architecture, |target| matches!(target, Target::Ptx(_)))
    }

    /// Those that its target has, which may be older than the card.
    pub(super) fn matrix_units(&self) -> MatrixUnits {
        MatrixUnits::of(&self.target.to_string())
    }

    fn new(api: Nvrtc, architecture: &str, is_allowed: fn(&Target) -> bool) -> Result<Self> {
        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: the library writes single values, and fills a list of the length that it gave.
        let known = unsafe {
            call!(api, nvrtcVersion(&mut major, &mut minor))?;
            call!(api, nvrtcGetNumSupportedArchs(&mut count))?;
            let mut known = vec![0; count as usize];
            call!(api, nvrtcGetSupportedArchs(known.as_mut_ptr()))?;
            known
        };
        let unknown = || DeviceError::UnknownArchitecture { name: architecture.into() };
        let card = architecture.strip_prefix("sm_").and_then(|number| number.parse().ok()).ok_or_else(unknown)?;
        let runnable = known.into_iter().filter(|number| (OLDEST_ARCHITECTURE..=card).contains(number));
        let targets =
            runnable.map(|number| if number == card { Target::MachineCode(number) } else { Target::Ptx(number) });
        let target = targets.filter(is_allowed).max().ok_or_else(unknown)?;
        let name = format!("NVRTC {major}.{minor} {target} {OPTIONS:?}");
        Ok(Self { api, architecture: architecture.into(), target, name })
    }

    pub(crate) fn compile(&self, source: &str, remarks: Remarks) -> Result<Compiled> {
        let (api, architecture) = (&self.api, &self.architecture);
        let source = c_text(architecture, source)?;
        let target = c_text(architecture, &format!("--gpu-architecture={}", self.target))?;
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
            let image = match self.target {
                Target::MachineCode(_) => read_output(
                    |size| call!(api, nvrtcGetCUBINSize(raw, size)),
                    |image| call!(api, nvrtcGetCUBIN(raw, image)),
                ),
                // Its size counts the NUL at its end, which the driver needs.
                Target::Ptx(_) => read_output(
                    |size| call!(api, nvrtcGetPTXSize(raw, size)),
                    |text| call!(api, nvrtcGetPTX(raw, text)),
                ),
            }?;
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
