//! How `Device::best` finds a GPU, with the stand-in installed as if it were ROCm.
//!
//! The search reads the environment, so each test runs again in a process of its own.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use ceed_dsl::{Device, DeviceError, DeviceKind, Vector};
use ceed_dsl_tests::{StandIn, warnings_of};

use crate::device::device_error;

const IN_CHILD: &str = "CEED_DSL_DISCOVERY_TEST";

/// Runs `test` in a process of its own, whose environment and empty folder `prepare` fills.
pub fn in_child(prepare: impl FnOnce(&Path, &mut Command), test: impl FnOnce()) {
    if env::var_os(IN_CHILD).is_some() {
        return test();
    }
    let root = tempfile::tempdir().unwrap();
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--include-ignored", "--exact", std::thread::current().name().unwrap()]);
    child.env(IN_CHILD, "1").env("CEED_DSL_CACHE_DIR", root.path());
    child.env_remove("CEED_DSL_DEVICE").env_remove("CEED_DSL_SAVE_KERNELS");
    prepare(root.path(), &mut child);
    let output = child.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains(" 1 passed"), "{}\n{report}{}", output.status, String::from_utf8_lossy(&output.stderr));
}

/// Makes `root` a ROCm whose runtime is the stand-in, and whose hiprtc is what `compiler` puts at a path.
pub fn install_rocm(root: &Path, child: &mut Command, compiler: impl FnOnce(&Path)) {
    let lib = root.join("lib");
    fs::create_dir(&lib).unwrap();
    // The newest release's name is looked for first, and the stand-in then says that it is 6.
    for name in ["libamdhip64.so.7", "libamd_comgr.so.3"] {
        symlink(StandIn::new().library_path(), lib.join(name)).unwrap();
    }
    compiler(&lib.join("libhiprtc.so.6"));
    child.env("HIP_PATH", root);
}

pub fn working_compiler(path: &Path) {
    symlink(StandIn::new().library_path(), path).unwrap();
}

pub fn build_library(source: &str, path: &Path) {
    let file = path.with_extension("cpp");
    fs::write(&file, source).unwrap();
    let status =
        Command::new("sh").args(["-c", r#"${CXX:-c++} -shared -fPIC "$0" -o "$1""#]).args([&file, path]).status();
    assert!(status.unwrap().success());
}

pub fn prefer_libraries_in(folder: &Path, child: &mut Command) {
    let others = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    child
        .env("LD_LIBRARY_PATH", env::join_paths([folder.into()].into_iter().chain(env::split_paths(&others))).unwrap());
}

/// Runs `test` with `CEED_DSL_DEVICE` set to `name`, and with the hiprtc that `compiler` installs.
fn with_rocm(name: &str, compiler: impl FnOnce(&Path), test: impl FnOnce()) {
    in_child(|root, child| install_rocm(root, child.env("CEED_DSL_DEVICE", name), compiler), test);
}

/// The warnings of `Device::best` with what `install` adds, once the machine's own GPUs are hidden.
fn check_warnings(install: impl FnOnce(&Path, &mut Command), check: impl FnOnce(String)) {
    let hidden = ["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"].map(|name| (name, "-1"));
    in_child(
        |root, child| install(root, child.envs(hidden)),
        || {
            let (device, warnings) = warnings_of(Device::best);
            assert_eq!(device.unwrap().kind(), DeviceKind::Cpu);
            assert!(warnings_of(|| "cpu".parse::<Device>()).1.is_empty());
            check(warnings.join("\n"));
        },
    );
}

#[test]
fn a_machine_with_no_gpu_takes_the_cpu_quietly() {
    check_warnings(|_, _| (), |warnings| assert_eq!(warnings, ""));
}

#[test]
fn a_damaged_rocm_is_named_in_a_warning() {
    let install = |root: &Path, child: &mut Command| {
        fs::create_dir(root.join("lib")).unwrap();
        symlink("removed", root.join("lib/libamdhip64.so.6")).unwrap();
        child.env("HIP_PATH", root);
    };
    check_warnings(install, |warnings| assert!(warnings.contains("lib/libamdhip64.so.6 does not load"), "{warnings}"));
}

#[test]
fn a_damaged_driver_on_the_loader_s_path_is_named_in_a_warning() {
    let install = |root: &Path, child: &mut Command| {
        build_library("", &root.join("libcuda.so.1"));
        fs::File::options().write(true).open(root.join("libcuda.so.1")).unwrap().set_len(20).unwrap();
        prefer_libraries_in(root, child);
    };
    check_warnings(install, |warnings| {
        for words in ["using the CPU", "libcuda.so.1 does not load", "install the libraries", "CEED_DSL_DEVICE=cpu"] {
            assert!(warnings.contains(words), "{warnings}");
        }
    });
}

#[test]
fn a_gpu_is_preferred_and_opened_once() {
    with_rocm("auto", working_compiler, || {
        let device = Device::best().unwrap();
        assert_eq!(device.to_string(), "hip:0 (HIP stand-in, gfx90a:sramecc+:xnack-)");
        let [x, y] = [device, "hip:0".parse().unwrap()].map(|d| Vector::from_slice(&d, &[3.0]).unwrap());
        assert_eq!(x.dot(&y).unwrap(), 9.0);
        let (kind, ordinal, count) = (DeviceKind::Hip, 1, 1);
        assert!(
            matches!(device_error(Device::hip(1)), DeviceError::NoSuchOrdinal { kind: found_kind, ordinal: found_ordinal, count: found_count, .. } if found_kind == kind && found_ordinal == ordinal && found_count == count)
        );
    });
}

#[test]
fn a_gpu_with_a_broken_compiler_is_not_passed_over() {
    let empty_library = |path: &Path| build_library("", path);
    with_rocm("", empty_library, || match device_error(Device::best()) {
        DeviceError::Unusable { reason, .. } => {
            assert!(reason.contains("hiprtcGetErrorString"), "{reason}")
        }
        other => panic!("{other}"),
    });
}

#[test]
fn the_environment_overrides_the_search() {
    with_rocm("cpu", working_compiler, || {
        assert_eq!(Device::best().unwrap().kind(), DeviceKind::Cpu);
        assert_eq!("auto".parse::<Device>().unwrap().kind(), DeviceKind::Cpu);
    });
}

#[test]
fn a_wrong_name_in_the_environment_is_an_error() {
    with_rocm("gpu", working_compiler, || {
        assert!(
            matches!(device_error(Device::best()), DeviceError::UnknownName { name: found_name, .. } if found_name == "gpu")
        );
    });
}

#[test]
fn an_unknown_architecture_never_reaches_the_compiler() {
    with_rocm("", working_compiler, || {
        for name in ["gfx950", "gfx90a:xnack", "", "gfx90a --flag"] {
            let error = device_error(Device::cross_compile(name, ""));
            assert!(matches!(error, DeviceError::UnknownArchitecture { name: found_name, .. } if found_name == name));
        }
    });
}
