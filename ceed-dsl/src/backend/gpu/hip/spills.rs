//! Keeps LLVM from miscompiling kernels that spill.
//!
//! On a card with accumulator registers, LLVM moves spilled values into those that are free. If one
//! value goes partly there and partly to memory, it may restore only one part, and say nothing.
//! llvm-project's pull requests 133986 and 164911 mend that, both before LLVM 22.

use std::ffi::CStr;

/// Sends all spills to memory, and leaves a kernel that has none as it was.
pub(super) const SPILL_TO_MEMORY: [&CStr; 2] = [c"-mllvm", c"-amdgpu-spill-vgpr-to-agpr=0"];

/// The newest LLVM that is known to have that option. One that lacks it ends the process. ROCm 7.2
/// has a snapshot of 22, which may be older than the mends, while every later LLVM has them.
const LAST_LLVM_WITH_OPTION: u32 = 22;

/// An earlier hiprtc accepts `-mllvm`, and does not hand it to the code generator.
const FIRST_HIP_WITH_OPTION: (u32, u32) = (5, 6);

/// Puts the compiler's versions into a code object. Distributions pair ROCm with an LLVM of their
/// own choice, and neither hiprtc nor the runtime tells which.
pub(super) const PROBE: &str = r#"
#ifndef HIP_VERSION_MAJOR
#define HIP_VERSION_MAJOR 0
#define HIP_VERSION_MINOR 0
#endif
#define NAME(llvm, major, minor) versions_##llvm##_##major##_##minor
#define NAME_OF_VALUES(llvm, major, minor) NAME(llvm, major, minor)
extern "C" __global__ void NAME_OF_VALUES(__clang_major__, HIP_VERSION_MAJOR, HIP_VERSION_MINOR)() {}
"#;

/// What it takes to get only right code from a compiler.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Guard {
    Unneeded,
    SpillToMemory,
    RefuseSpills,
}

impl Guard {
    /// For the compiler that made this of [`PROBE`].
    pub(super) fn from_probe(image: &[u8]) -> Option<Self> {
        let name = after(image, b"versions_").next()?;
        let mut numbers = name.split(|byte| !byte.is_ascii_digit());
        let mut number = || str::from_utf8(numbers.next()?).ok()?.parse().ok();
        let (llvm, hip): (u32, _) = (number()?, (number()?, number()?));
        Some(match () {
            () if llvm > LAST_LLVM_WITH_OPTION => Self::Unneeded,
            () if hip >= FIRST_HIP_WITH_OPTION => Self::SpillToMemory,
            () => Self::RefuseSpills,
        })
    }
}

/// Whether `architecture` is one of CDNA's, from the MI100 on.
pub(super) fn has_accumulators(architecture: &str) -> bool {
    ["gfx908", "gfx90a", "gfx94", "gfx95"].iter().any(|name| architecture.starts_with(name))
}

/// Whether a kernel of a code object spills vector registers. Its metadata is MessagePack, in which
/// a value follows its key, and zero is one zero byte.
pub(super) fn has_spills(image: &[u8]) -> bool {
    after(image, b".vgpr_spill_count").any(|value| !value.starts_with(&[0]))
}

/// What follows each occurrence of `marker`.
fn after<'a>(image: &'a [u8], marker: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    (0..image.len()).filter_map(move |start| image[start..].strip_prefix(marker))
}
