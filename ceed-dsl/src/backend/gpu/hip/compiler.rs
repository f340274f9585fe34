//! hiprtc.

use std::ffi::{CStr, c_char, c_int};
use std::ptr::{null, null_mut};
use std::sync::{Arc, OnceLock};

use hiprtc_sys::{HIPRTC_SUCCESS, Hiprtc, hiprtcProgram, hiprtcResult};
use libloading::Library;

use super::installation;
use super::spills::{self, Guard};
use crate::backend::gpu::driver::{
    Compiled, Remarks, Vendor, c_text, call_failed, compile_failed, read_output, text_of,
};
use crate::backend::gpu::library;
use crate::error::{DeviceError, Result};

/// The last makes an atomic add one instruction on gfx90a and gfx942. That is exact on memory from
/// `hipMalloc`, but not on managed or host memory.
pub(super) const OPTIONS: [&CStr; 3] = [c"-std=c++17", c"-O3", c"-munsafe-fp-atomics"];

/// hiprtc, for an architecture that it knows.
#[derive(Clone)]
pub(crate) struct Compiler {
    api: Hiprtc,
    architecture: String,
    /// Found at the first compile, so that a program whose kernels are cached never pays for it.
    guard: Arc<OnceLock<Guard>>,
}

impl Compiler {
    /// The installed compiler, for a GPU that the runtime of that major `release` reported.
    pub(super) fn for_card(architecture: &str, release: i32) -> Result<Self> {
        // Spack, for one, keeps comgr where only hiprtc finds it. The runtime's word must do then.
        let known = installed_architectures().ok();
        Self::new(installed(&[release])?, architecture, known)
    }

    /// The installed compiler, for an architecture that someone typed.
    pub(crate) fn for_name(architecture: &str) -> Result<Self> {
        let api = installed(&installation::RELEASES)?;
        if architecture.contains(':') {
            let name = architecture.into();
            return Err(DeviceError::UnknownArchitecture { name }.into());
        }
        Self::new(api, architecture, Some(installed_architectures()?))
    }

    /// # Safety
    /// `library` must export hiprtc, and comgr's list of architectures.
    pub(super) unsafe fn from_library(library: &'static Library, target: &str) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::new(load(library)?, target, Some(architectures(library)?)) }
    }

    /// hiprtc crashes on an architecture that it does not know, so none gets past here.
    fn new(api: Hiprtc, architecture: &str, known: Option<Vec<String>>) -> Result<Self> {
        let processor = architecture.split(':').next().unwrap_or_default();
        let is_known = match known {
            Some(known) => known.iter().any(|name| name == processor),
            None => processor.starts_with("gfx"),
        };
        let architecture = architecture.to_owned();
        if !is_known {
            return Err(DeviceError::UnknownArchitecture { name: architecture }.into());
        }
        Ok(Self { api, architecture, guard: Arc::default() })
    }

    pub(crate) fn compile(&self, source: &str, remarks: Remarks) -> Result<Compiled> {
        let (guard, mut options) = (self.guard()?, Vec::new());
        if guard == Guard::SpillToMemory {
            options.extend(spills::SPILL_TO_MEMORY);
        }
        if remarks == Remarks::Resources {
            options.push(c"-Rpass-analysis=kernel-resource-usage");
        }
        let compiled = self.run(source, &options)?;
        if guard == Guard::RefuseSpills && spills::has_spills(&compiled.image) {
            let reason = "it spills registers, and ROCm before 5.6 cannot be kept from giving such a kernel wrong results. \
                          Use a later ROCm, or a lower degree";
            return Err(compile_failed(&self.architecture, reason));
        }
        Ok(compiled)
    }

    fn guard(&self) -> Result<Guard> {
        if !spills::has_accumulators(&self.architecture) {
            return Ok(Guard::Unneeded);
        } else if let Some(&guard) = self.guard.get() {
            return Ok(guard);
        }
        let guard = Guard::from_probe(&self.run(spills::PROBE, &[])?.image)
            .ok_or_else(|| Vendor::Amd.unusable("hiprtc does not tell its versions of HIP and LLVM"))?;
        Ok(*self.guard.get_or_init(|| guard))
    }

    fn run(&self, source: &str, more_options: &[&CStr]) -> Result<Compiled> {
        let Self { api, architecture, .. } = self;
        let source = c_text(architecture, source)?;
        let target = c_text(architecture, &format!("--offload-arch={architecture}"))?;
        let options = [&[&*target][..], &OPTIONS, more_options].concat();
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();

        macro_rules! call {
            ($name:ident($($argument:expr),*)) => {
                self.check(stringify!($name), (api.$name)($($argument),*))
            };
        }
        // SAFETY: the strings outlive the calls, and `read_output` makes room for the stated sizes.
        unsafe {
            let (mut raw, text, name) = (null_mut(), source.as_ptr(), c"kernel.hip".as_ptr());
            call!(hiprtcCreateProgram(&mut raw, text, name, 0, null(), null()))?;
            let _program = Program(api, raw);
            let count = options.len() as c_int;
            let outcome = call!(hiprtcCompileProgram(raw, count, options.as_ptr()));
            let log = text_of(&read_output(
                |size| call!(hiprtcGetProgramLogSize(raw, size)),
                |log| call!(hiprtcGetProgramLog(raw, log)),
            )?);
            outcome.map_err(|error| compile_failed(architecture, format!("{log}\n{error}")))?;
            let image =
                read_output(|size| call!(hiprtcGetCodeSize(raw, size)), |image| call!(hiprtcGetCode(raw, image)))?;
            Ok(Compiled { image, log })
        }
    }

    fn check(&self, call: &'static str, status: hiprtcResult) -> Result<()> {
        match status {
            HIPRTC_SUCCESS => Ok(()),
            // SAFETY: the library returns a static string.
            _ => Err(unsafe { call_failed(call, status, (self.api.hiprtcGetErrorString)(status)) }),
        }
    }
}

struct Program<'a>(&'a Hiprtc, hiprtcProgram);

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: the program was created, and is not used again.
        unsafe { (self.0.hiprtcDestroyProgram)(&mut self.1) };
    }
}

/// # Safety
/// `library` must export hiprtc.
unsafe fn load(library: &'static Library) -> Result<Hiprtc> {
    // SAFETY: the caller's promise.
    unsafe { Hiprtc::load(|name| library.get(name).map(|address| *address)) }
        .map_err(|e| Vendor::Amd.unusable(library::describe(&e)))
}

#[cfg(feature = "hip-link")]
fn installed(_releases: &[i32]) -> Result<Hiprtc> {
    Ok(Hiprtc::linked())
}

/// hiprtc has had a library of its own since late in ROCm 5, and was part of the runtime's until 7.
#[cfg(not(feature = "hip-link"))]
fn installed(releases: &[i32]) -> Result<Hiprtc> {
    let found = installation::find("hiprtc", releases)
        .or_else(|reason| installation::find("amdhip64", releases).map_err(|_| reason));
    // SAFETY: those are the names of the libraries that hold hiprtc.
    unsafe { load(found.map_err(|reason| Vendor::Amd.unusable(reason))?) }
}

fn installed_architectures() -> Result<Vec<String>> {
    let found = installation::find("amd_comgr", &[3, 2]);
    // SAFETY: that is comgr's name.
    unsafe { architectures(found.map_err(|reason| Vendor::Amd.unusable(reason))?) }
}

/// The processors, such as `gfx942`, that are known to comgr, which does hiprtc's work.
///
/// # Safety
/// Symbols of these names in `comgr` must be comgr's.
unsafe fn architectures(comgr: &Library) -> Result<Vec<String>> {
    type Count = unsafe extern "C" fn(*mut usize) -> c_int;
    type Name = unsafe extern "C" fn(usize, *mut *const c_char) -> c_int;
    let missing = |error| Vendor::Amd.unusable(library::describe(&error));
    // SAFETY: the types are those of `amd_comgr.h`, and each name is a static string.
    unsafe {
        let count_into: Count = *comgr.get("amd_comgr_get_isa_count").map_err(missing)?;
        let name_into: Name = *comgr.get("amd_comgr_get_isa_name").map_err(missing)?;
        let mut count = 0;
        count_into(&mut count);
        let processor = |index| {
            let mut name = null();
            let name = (name_into(index, &mut name) == 0).then(|| CStr::from_ptr(name))?;
            Some(name.to_str().ok()?.split_once("--")?.1.to_owned())
        };
        Ok((0..count).filter_map(processor).collect())
    }
}
