//! What the vendors' compilers are asked for. Each test that needs one starts with its name.

use std::ffi::{CStr, c_char, c_int};
use std::process::Command;

use ceed_dsl::prelude::*;
use ceed_dsl::{DeviceError, Precision, Result};
use libloading::Library;

use crate::device::device_error;
use crate::discovery::{build_library, in_child, install_rocm, prefer_libraries_in, working_compiler};
use crate::multigrid::laplacian;
use crate::precision::functions::with_every_function;

const EMPTY: &str = "extern \"C\" __global__ void empty() {}";
const SPILL_OPTION: &str = "-amdgpu-spill-vgpr-to-agpr=0";

/// A kernel that keeps a double while all vector registers are taken, and all accumulators but the `free`.
fn kernel_with_free_accumulators(free: &[usize]) -> String {
    let vectors = (1..256).map(|n| format!("\"v{n}\""));
    let accumulators = (0..256).filter(|n| !free.contains(n)).map(|n| format!("\"a{n}\""));
    let taken = vectors.chain(accumulators).collect::<Vec<_>>().join(", ");
    format!(
        r#"extern "C" __global__ void __launch_bounds__(64) crowd(double *values) {{
          double value = values[threadIdx.x];
          asm volatile("" : "+v"(value));
          asm volatile("" ::: {taken});
          asm volatile("" : "+v"(value));
          values[threadIdx.x] = value;
        }}"#
    )
}

/// The number after `label` in hiprtc's remarks.
fn remark(log: &str, label: &str) -> usize {
    let number = || log.split_once(label)?.1.split(' ').next()?.parse().ok();
    number().unwrap_or_else(|| panic!("no `{label}` in {log}"))
}

/// LLVM's fault strikes when it spills into accumulators that happen to be free.
#[test]
#[ignore = "needs hiprtc"]
fn hiprtc_spills_to_memory_and_never_to_registers() {
    for architecture in ["gfx908", "gfx90a", "gfx942"] {
        // A double cannot live in these two, as they are no pair.
        let log = Device::cross_compile(architecture, &kernel_with_free_accumulators(&[1, 3])).unwrap();
        let spills = remark(&log, "VGPRs Spill: ");
        assert!(spills >= 2 && remark(&log, "[bytes/lane]: ") >= 4 * spills, "{architecture}: {log}");
    }
}

#[test]
#[ignore = "needs hiprtc"]
fn hiprtc_still_keeps_values_in_accumulators() {
    for architecture in ["gfx90a", "gfx942"] {
        let log = Device::cross_compile(architecture, &kernel_with_free_accumulators(&[2, 3])).unwrap();
        assert_eq!([remark(&log, "VGPRs Spill: "), remark(&log, "[bytes/lane]: ")], [0, 0], "{architecture}: {log}");
    }
}

/// Runs `test` with the stand-in as a ROCm that has these versions of LLVM and HIP.
fn with_versions(versions: &str, test: impl FnOnce()) {
    let prepare = |root: &_, child: &mut Command| {
        install_rocm(root, child, working_compiler);
        child.env("CEED_DSL_STAND_IN_VERSIONS", versions);
    };
    in_child(prepare, test);
}

/// The stand-in's log lists the options that it was given.
fn compile_on_the_stand_in(source: &str) -> Result<String> {
    let device = Device::hip(0)?;
    // SAFETY: the kernel does nothing.
    unsafe { device.launch_source(source, "empty", [0, 1, 0], &mut [])? };
    Device::cross_compile("gfx90a", source)
}

fn spilling() -> String {
    format!("{EMPTY} // the stand-in reports spills")
}

#[test]
fn the_first_rocm_that_heeds_the_option_against_wrong_spills_gets_it() {
    with_versions("16 5 6", || assert!(compile_on_the_stand_in(&spilling()).unwrap().contains(SPILL_OPTION)));
}

#[test]
fn the_last_llvm_that_may_spill_wrongly_gets_the_option() {
    with_versions("22 7 2", || assert!(compile_on_the_stand_in(&spilling()).unwrap().contains(SPILL_OPTION)));
}

#[test]
fn a_later_llvm_gets_no_option_that_could_end_the_process() {
    with_versions("23 7 2", || assert!(!compile_on_the_stand_in(&spilling()).unwrap().contains("-mllvm")));
}

#[test]
fn a_rocm_that_ignores_the_option_compiles_only_kernels_that_do_not_spill() {
    with_versions("15 5 4", || {
        compile_on_the_stand_in(EMPTY).unwrap();
        match device_error(compile_on_the_stand_in(&spilling())) {
            DeviceError::Compile { log, .. } => assert!(log.contains("spills registers") && log.contains("5.6")),
            other => panic!("{other}"),
        }
    });
}

/// What the driver is given to load for a card of this compute capability, up to the first NUL.
fn image_for(capability: c_int) -> Result<Vec<u8>> {
    image_of(EMPTY, capability)
}

fn image_of(source: &str, capability: c_int) -> Result<Vec<u8>> {
    // SAFETY: these are the functions of `cuda_driver.cpp`, which runs nothing.
    unsafe {
        let driver = Library::new("libcuda.so.1").unwrap();
        driver.get::<extern "C" fn(c_int)>("standin_set_capability").unwrap()(capability);
        Device::cuda(0)?.launch_source(source, "any", [1, 1, 0], &mut [])?;
        let loaded = driver.get::<extern "C" fn() -> *const c_char>("standin_loaded").unwrap();
        Ok(CStr::from_ptr(loaded()).to_bytes().to_vec())
    }
}

fn with_any_nvidia_card(test: impl FnOnce()) {
    let prepare = |root: &std::path::Path, child: &mut Command| {
        build_library(include_str!("../../stand-in/cuda_driver.cpp"), &root.join("libcuda.so.1"));
        prefer_libraries_in(root, child);
    };
    in_child(prepare, test);
}

fn newest_architecture_of_nvrtc() -> c_int {
    let mut known = [0; 256];
    // SAFETY: that is NVRTC's function, and its list is far shorter.
    unsafe {
        let nvrtc = Library::new("libnvrtc.so.13").or_else(|_| Library::new("libnvrtc.so.12")).unwrap();
        nvrtc.get::<unsafe extern "C" fn(*mut c_int) -> c_int>("nvrtcGetSupportedArchs").unwrap()(known.as_mut_ptr());
    }
    known.into_iter().max().unwrap()
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_gives_a_card_that_it_does_not_know_the_newest_ptx_that_runs_there() {
    with_any_nvidia_card(|| {
        // The first comes back at the end, from the disk cache.
        let newest = newest_architecture_of_nvrtc();
        for (card, target) in [(990, newest), (95, 90), (990, newest)] {
            let ptx = String::from_utf8(image_for(card).unwrap()).unwrap();
            assert!(ptx.contains(&format!(".target sm_{target}\n")) && ptx.contains(".entry empty"), "{ptx}");
            assert!(ptx.trim_end().ends_with('}'), "{ptx}");
        }
    });
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_gives_machine_code_to_a_card_that_it_knows_and_refuses_one_too_old() {
    with_any_nvidia_card(|| {
        assert!(image_for(90).unwrap().starts_with(b"\x7fELF"));
        assert!(
            matches!(device_error(image_for(52)), DeviceError::UnknownArchitecture { name, .. } if name == "sm_52")
        );
    });
}

/// A bare literal or a missing overload in a template would take the arithmetic around it to `f64`.
#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_leaves_no_f64_in_a_kernel_in_f32_but_to_subtract_coordinates() {
    let check = || -> Result<()> {
        let device = Device::cpu().with_precision(Precision::F32);
        let mut cases: Vec<_> = with_every_function::<0>(&device)?.into_iter().map(|it| (it, false)).collect();
        for (shape, degree) in [(Topology::Hex, 1), (Topology::Hex, 3), (Topology::Tet, 3)] {
            let computed = laplacian::<3>(&Space::new(&Mesh::unit_box(shape, &[2; 3])?, degree, 1)?, &device)?;
            cases.extend(computed.precompute()?.parts().map(|part| (part.clone(), false)));
            cases.extend(computed.parts().map(|part| (part.clone(), true)));
        }
        for (operator, has_coordinates) in cases {
            let ptx = String::from_utf8(image_of(&operator.source()?, 95)?).unwrap();
            let is_of_coordinates = |word: &&str| ["ld.", "sub.", "cvt.rn.f32."].iter().any(|it| word.starts_with(it));
            let mut wide = ptx.split_whitespace().filter(|word| word.contains(".f64") && !word.starts_with('.'));
            assert_eq!(wide.find(|word| !(has_coordinates && is_of_coordinates(word))), None, "{operator:?}");
            assert!(ptx.contains("fma.rn.f32"), "{operator:?}");
        }
        Ok(())
    };
    with_any_nvidia_card(|| check().unwrap());
}

/// The driver must be no older than NVRTC, as it is for a card that NVRTC does not know.
#[test]
#[ignore = "needs an NVIDIA card"]
fn a_real_cuda_card_runs_ptx_for_an_older_architecture() -> Result<()> {
    let architecture_seen_on = |device: &Device| -> Result<f64> {
        let source = "extern \"C\" __global__ void tell(double *v, unsigned *) { *v = __CUDA_ARCH__; }";
        let mut v = Vector::zeros(device, 1)?;
        // SAFETY: the kernel writes the vector's one entry.
        unsafe { device.launch_source(source, "tell", [1, 1, 0], &mut [&mut v])? };
        v.sum()
    };
    let device = Device::cuda_through_ptx(0)?;
    assert!((600.0..architecture_seen_on(&Device::cuda(0)?)?).contains(&architecture_seen_on(&device)?));

    // The energy of x² + 2y in the unit cube is 4/3 + 4.
    let space = Space::new(&Mesh::unit_box(Topology::Hex, &[6, 5, 4])?, 4, 1)?;
    let u = Vector::from_slice(&device, &space.interpolate(|[x, y, _]| [x * x + 2.0 * y])?)?;
    let energy = laplacian::<3>(&space, &device)?.applied_to(&u)?.dot(&u)?;
    assert!((energy - 16.0 / 3.0).abs() < 1e-11, "{energy}");
    Ok(())
}
