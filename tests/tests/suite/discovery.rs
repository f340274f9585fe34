//! How `Device::best` finds a GPU, with the stand-in installed as if it were ROCm.
//!
//! The search reads the environment, so each test runs again in a process of its own.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use ceed_dsl::{Device, DeviceError, DeviceKind, Vector};
use ceed_dsl_tests::StandIn;

use crate::device::device_error;

const IN_CHILD: &str = "CEED_DSL_DISCOVERY_TEST";

/// Runs `test` with `CEED_DSL_DEVICE` set to `name`, and with what `install` puts in ROCm's `lib`.
fn with_rocm(name: &str, install: impl FnOnce(&Path), test: impl FnOnce()) {
    if env::var_os(IN_CHILD).is_some() {
        return test();
    }
    let thread = std::thread::current();
    let this_test = thread.name().unwrap();
    let root = tempfile::tempdir().unwrap();
    let lib = root.path().join("lib");
    fs::create_dir(&lib).unwrap();
    // The newest release's name is looked for first, and the stand-in then says that it is 6.
    for name in ["libamdhip64.so.7", "libamd_comgr.so.3"] {
        symlink(StandIn::new().library_path(), lib.join(name)).unwrap();
    }
    install(&lib.join("libhiprtc.so.6"));
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", this_test])
        .envs([(IN_CHILD, "1"), ("CEED_DSL_DEVICE", name)])
        .envs([("HIP_PATH", root.path()), ("CEED_DSL_CACHE_DIR", root.path())])
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains(" 1 passed"), "{report}");
}

fn working_compiler(path: &Path) {
    symlink(StandIn::new().library_path(), path).unwrap();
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
    let empty_library = |path: &Path| {
        let mut build = Command::new("sh");
        build.args(["-c", "${CXX:-c++} -shared -x c++ /dev/null -o \"$0\""]).arg(path);
        assert!(build.status().unwrap().success());
    };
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
