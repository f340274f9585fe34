//! NVRTC, which compiles the same source as hiprtc.

use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};

use crate::backend::gpu::driver::{
    Compiled, Remarks, Vendor, c_text, call_failed, compile_failed, read_output, text_of,
};
use crate::error::{DeviceError, Result};

fn check(call: &'static str, status: nvrtcResult) -> Result<()> {
    if status == nvrtcResult::NVRTC_SUCCESS {
        return Ok(());
    }
    // SAFETY: the library, which is loaded, returns a static string.
    Err(unsafe { call_failed(call, status as i32, sys::nvrtcGetErrorString(status)) })
}

/// hiprtc lets a kernel call an unmarked `constexpr` function. The last option does so here.
const OPTIONS: [&CStr; 2] = [c"--std=c++17", c"-default-device"];

/// Names the compiler and its options. Fails unless NVRTC is installed and knows the architecture
/// `name`, such as `sm_90`.
pub(super) fn identify(name: &str) -> Result<String> {
    static PRESENT: OnceLock<bool> = OnceLock::new();
    // SAFETY: this loads NVIDIA's own library. cudarc panics without it, so it comes first.
    if !PRESENT.get_or_init(|| unsafe { sys::is_culib_present() }) {
        let reason = "the CUDA toolkit's compiler, libnvrtc, is not on the library path";
        return Err(Vendor::Nvidia.unusable(reason));
    }
    let (mut major, mut minor, mut count) = (0, 0, 0);
    // SAFETY: the library is there, and writes two values.
    unsafe { check("nvrtcVersion", sys::nvrtcVersion(&mut major, &mut minor))? };
    if major < 12 {
        let reason =
            format!("libnvrtc is version {major}.{minor}, and 12 is the oldest that works");
        return Err(Vendor::Nvidia.unusable(reason));
    }
    // SAFETY: the library fills a list of the length that it gave.
    let known = unsafe {
        let status = sys::nvrtcGetNumSupportedArchs(&mut count);
        check("nvrtcGetNumSupportedArchs", status)?;
        let mut known = vec![0; count as usize];
        let status = sys::nvrtcGetSupportedArchs(known.as_mut_ptr());
        check("nvrtcGetSupportedArchs", status)?;
        known
    };
    if known.iter().any(|number| name == format!("sm_{number}")) {
        return Ok(format!("NVRTC {major}.{minor} {name} {OPTIONS:?}"));
    }
    Err(DeviceError::UnknownArchitecture { name: name.into() }.into())
}

struct Program(nvrtcProgram);

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program was created, and is not used again.
        unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}

/// Compiles to machine code, which a driver older than the compiler can load too, unlike PTX.
pub(crate) fn compile(architecture: &str, source: &str, remarks: Remarks) -> Result<Compiled> {
    identify(architecture)?;
    let source = c_text(architecture, source)?;
    let target = c_text(architecture, &format!("--gpu-architecture={architecture}"))?;
    let mut options = [&[&*target][..], &OPTIONS].concat();
    if remarks == Remarks::Resources {
        options.push(c"--ptxas-options=-v");
    }
    let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();

    // SAFETY: the strings outlive the calls, and `read_output` makes room for the stated sizes.
    unsafe {
        let (mut raw, name) = (null_mut(), c"kernel.hip".as_ptr());
        let status = sys::nvrtcCreateProgram(&mut raw, source.as_ptr(), name, 0, null(), null());
        check("nvrtcCreateProgram", status)?;
        let _program = Program(raw);
        let status = sys::nvrtcCompileProgram(raw, options.len() as i32, options.as_ptr());
        let log = text_of(&read_output(
            |n| {
                check(
                    "nvrtcGetProgramLogSize",
                    sys::nvrtcGetProgramLogSize(raw, n),
                )
            },
            |log| check("nvrtcGetProgramLog", sys::nvrtcGetProgramLog(raw, log)),
        )?);
        check("nvrtcCompileProgram", status)
            .map_err(|error| compile_failed(architecture, format!("{log}\n{error}")))?;
        let image = read_output(
            |n| check("nvrtcGetCUBINSize", sys::nvrtcGetCUBINSize(raw, n)),
            |image| check("nvrtcGetCUBIN", sys::nvrtcGetCUBIN(raw, image)),
        )?;
        Ok(Compiled { image, log })
    }
}
