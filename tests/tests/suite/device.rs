//! Opening devices, and what a GPU reports.

use ceed_dsl::{Device, DeviceError, DeviceKind, Error, Fault, Result, Vector};
use ceed_dsl_tests::{Call, StandIn, devices};

#[track_caller]
pub fn device_error<T: std::fmt::Debug>(result: Result<T>) -> DeviceError {
    match result {
        Err(Error::Device(error)) => error,
        other => panic!("expected a device error, got {other:?}"),
    }
}

/// The suite's GPUs, or the stand-in if it runs on the CPU alone.
fn gpus() -> Vec<Device> {
    let mut gpus = devices();
    gpus.retain(|device| device.kind() != DeviceKind::Cpu);
    if gpus.is_empty() {
        gpus.push(StandIn::new().device());
    }
    gpus
}

/// Runs `body` in one block of 64 threads.
fn launch(device: &Device, body: &str, shared_bytes: usize, v: &mut Vector) -> Result<()> {
    let source = format!("extern \"C\" __global__ void probe(double *v, unsigned *fault) {{ {body} }}");
    // SAFETY: the bodies below stay inside `v` and their shared memory.
    unsafe { device.launch_source(&source, "probe", [1, 64, shared_bytes], &mut [v]) }
}

#[test]
fn a_wrong_name_is_refused() {
    for name in ["", "gpu", "CPU", "cpu:0", "hip:", "cuda:-1", "hip:0:1", "auto:1"] {
        assert!(
            matches!(device_error(name.parse::<Device>()), DeviceError::UnknownName { name: found_name, .. } if found_name == name)
        );
    }
}

#[test]
fn a_gpu_that_is_not_there_is_an_error() {
    for (name, asked) in [("hip:99", DeviceKind::Hip), ("cuda:99", DeviceKind::Cuda)] {
        match device_error(name.parse::<Device>()) {
            DeviceError::Absent { kind, .. } | DeviceError::NoSuchOrdinal { kind, ordinal: 99, .. } => {
                assert_eq!(kind, asked);
            }
            other => panic!("{other}"),
        }
    }
}

#[test]
fn thread_counts_are_checked() {
    for count in [0, 1025, usize::MAX] {
        let error = device_error(Device::cpu_with_threads(count));
        assert!(error.to_string().contains("1 to 1024"), "{error}");
    }
    let three = Device::cpu_with_threads(3).unwrap();
    assert!(three.to_string().starts_with("cpu (3 threads, "));
    assert_eq!(three, Device::cpu());
}

#[test]
fn a_compile_error_carries_the_log() {
    for device in gpus() {
        let mut v = Vector::zeros(&device, 1).unwrap();
        match device_error(launch(&device, "no_such_name();", 0, &mut v)) {
            DeviceError::Compile { log, .. } => assert!(log.contains("no_such_name"), "{log}"),
            other => panic!("{other}"),
        }
    }
}

#[test]
fn a_block_can_use_64_kib_of_shared_memory() {
    let body = "extern __shared__ double shared[];
        shared[8191 - threadIdx.x] = threadIdx.x;
        __syncthreads();
        atomicAdd(v, shared[8128 + threadIdx.x]);";
    for device in gpus() {
        let mut v = Vector::zeros(&device, 1).unwrap();
        launch(&device, body, 64 << 10, &mut v).unwrap();
        assert_eq!(v.to_vec().unwrap(), [63.0 * 32.0]);
    }
}

#[test]
fn every_wait_reports_a_fault_once() {
    let waits: [fn(&Vector) -> Result<()>; 3] =
        [|v| v.device().synchronize(), |v| v.to_vec().map(drop), |v| v.dot(v).map(drop)];
    for device in gpus() {
        for wait in waits {
            let mut v = Vector::zeros(&device, 1).unwrap();
            launch(&device, "atomicOr(fault, threadIdx.x ? 1u : 4u);", 0, &mut v).unwrap();
            let faults = vec![Fault::Index, Fault::Clamp];
            assert!(
                matches!(device_error(wait(&v)), DeviceError::Fault { faults: found_faults, .. } if found_faults == faults)
            );
            wait(&v).unwrap();
        }
    }
}

#[test]
fn a_dot_product_is_one_launch_and_one_copy() {
    let card = StandIn::new();
    let v = Vector::zeros(&card.device(), 5000).unwrap();
    let counts = || [Call::Allocation, Call::Launch, Call::Download].map(|call| card.count(call));
    let [allocations, launches, downloads] = counts();
    v.dot(&v).unwrap();
    assert_eq!(counts(), [allocations, launches + 1, downloads + 1]);
}

#[test]
fn threads_share_a_device() {
    for device in devices() {
        let work = |value: f64| {
            let mut v = Vector::zeros(&device, 3000).unwrap();
            for _ in 0..10 {
                v.fill(value).unwrap();
                assert_eq!(v.sum().unwrap(), 3000.0 * value);
            }
        };
        std::thread::scope(|scope| {
            for value in 1..=4 {
                scope.spawn(move || work(value.into()));
            }
        });
    }
}

#[test]
fn a_vector_outlives_its_device() {
    let v = Vector::from_slice(&StandIn::new().device(), &[3.0, 4.0]).unwrap();
    assert_eq!(v.norm().unwrap(), 5.0);
}
