//! The stand-in catches what it claims to, so that a kernel which passes on it means something.

use std::collections::HashSet;

use ceed_dsl::{Result, Vector};
use ceed_dsl_tests::{Call, StandIn};

/// Runs `body` as a kernel over `v`, a vector of 64 zeros, and returns `v`.
fn run(body: &str, shape: [usize; 3]) -> Result<Vec<f64>> {
    run_on(&StandIn::new(), body, shape)
}

fn run_on(card: &StandIn, body: &str, shape: [usize; 3]) -> Result<Vec<f64>> {
    let source = format!(
        "extern \"C\" __global__ void __launch_bounds__(64) probe(double *v, unsigned *) {{
            extern __shared__ double shared[];
            const int t = threadIdx.x;
            {body}
        }}"
    );
    let device = card.device();
    let mut v = Vector::zeros(&device, 64)?;
    // SAFETY: the stand-in stops a kernel before any access that is out of bounds.
    unsafe { device.launch_source(&source, "probe", shape, &mut [&mut v])? };
    v.to_vec()
}

#[track_caller]
fn assert_caught(body: &str, shape: [usize; 3], words: &str) {
    let message = run(body, shape).unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn threads_meet_at_barriers() {
    let body = "shared[t] = t + 1; __syncthreads(); atomicAdd(v + t, shared[63 - t]);";
    let expected: Vec<_> = (0..64).map(|t| 3.0 * (64 - t) as f64).collect();
    assert_eq!(run(body, [3, 64, 512]).unwrap(), expected);
}

#[test]
fn a_skipped_barrier_is_caught() {
    let shape = [1, 64, 0];
    assert_caught("if (t == 5) return; __syncthreads();", shape, "thread 5 has returned");
    let apart = "if (t < 7) { v[t] = 1; __syncthreads(); }\n else { __syncthreads(); v[t] = 2; }";
    assert_caught(apart, shape, "thread 7 waits at line 5");
}

#[test]
fn lanes_exchange_values_within_warps_of_either_width() {
    // The real compilers get these sources too, and NVRTC has another spelling.
    let portable = |body: &str| {
        format!("\n#ifdef __CUDA_ARCH__\n#define __shfl(...) __shfl_sync(~0u, __VA_ARGS__)\n#endif\n{body}")
    };
    for (architecture, width) in [("gfx90a", 64), ("sm_90", 32)] {
        let card = StandIn::posing_as(architecture, 0).unwrap();
        let expected: Vec<_> = (0..64).map(|t| f64::from(t / width * width + (t + 1) % width)).collect();
        let rotation = portable(&format!("v[t] = __shfl(1.0 * t, t + 1, {width});"));
        assert_eq!(run_on(&card, &rotation, [1, 64, 0]).unwrap(), expected);
    }
    assert_caught(&portable("if (t != 9) v[t] = __shfl(1.0, 0, 4);"), [1, 64, 0], "has diverged");
    let racing = portable("shared[t] = t; __shfl(1.0, 0, 4); v[t] = shared[63 - t];");
    assert_caught(&racing, [1, 64, 512], "a race in shared memory");
}

#[test]
fn races_in_shared_memory_are_caught() {
    for body in [
        "shared[t] = t; v[t] = shared[63 - t];",
        "shared[t / 2] = t;",
        "if (t == 0) shared[0] = 0; atomicAdd(shared, 1.0);",
    ] {
        assert_caught(body, [1, 64, 512], "a race in shared memory");
    }
}

#[test]
fn atomic_updates_of_shared_memory_are_no_race() {
    let body = "if (t == 0) shared[0] = 0;
        __syncthreads();
        atomicAdd(shared, 1.0);
        __syncthreads();
        v[t] = shared[0];";
    assert_eq!(run(body, [1, 64, 8]).unwrap(), [64.0; 64]);
}

#[test]
fn accesses_out_of_bounds_are_caught() {
    let shape = [1, 64, 256];
    assert_caught("v[t + 1] = 1;", shape, "at byte 512 of an allocation of 512");
    assert_caught("v[t] = v[t - 1];", shape, "a read of 8 bytes is out of bounds");
    assert_caught("atomicAdd(v + t + 1, 1.0);", shape, "atomic update of 8 bytes");
    assert_caught("v[1ull << 40] = 1;", shape, "in no allocation");
    assert_caught("if (t <= 32) shared[t] = 1;", shape, "at byte 256 of 256 of shared");
}

#[test]
fn shared_memory_starts_as_nan_in_every_block() {
    let v = run("v[blockIdx.x] = shared[0]; shared[0] = 1;", [64, 1, 8]).unwrap();
    assert!(v.iter().all(|x| x.is_nan()), "{v:?}");
}

#[test]
fn the_order_of_threads_varies() {
    let card = StandIn::new();
    let last_thread = |_| run_on(&card, "v[0] = t;", [1, 64, 0]).unwrap()[0] as usize;
    assert!((0..8).map(last_thread).collect::<HashSet<_>>().len() > 4);
}

#[test]
fn an_amd_cards_limits_hold() {
    assert_caught("", [1, 64, 65537], "65537 bytes of shared memory");
    assert_caught("", [1, 1025, 0], "1025 threads");
    assert_caught("", [1, 65, 0], "65 threads (at most 64)");
    assert_caught("", [1 << 26, 64, 0], "67108864 blocks");
    assert_eq!(run("", [1, 64, 65536]).unwrap(), [0.0; 64]);
}

#[test]
fn calls_are_counted_for_each_card() {
    let (card, other) = (StandIn::new(), StandIn::new());
    let calls = [Call::Allocation, Call::Compile, Call::Launch];
    let untouched = calls.map(|call| other.count(call));
    for _ in 0..3 {
        run_on(&card, "", [1, 64, 0]).unwrap();
    }
    assert_eq!(calls.map(|call| card.count(call)), [untouched[0] + 3, 1, 3]);
    assert_eq!(calls.map(|call| other.count(call)), untouched);
}

#[test]
fn a_call_fails_once_on_request() {
    for call in [Call::Allocation, Call::Compile, Call::Launch, Call::Download] {
        let card = StandIn::new();
        card.fail(call, 0);
        assert!(run_on(&card, "v[t] = 1;", [1, 64, 0]).is_err(), "{call:?}");
        assert_eq!(run_on(&card, "v[t] = 1;", [1, 64, 0]).unwrap(), [1.0; 64]);
        assert_eq!(card.close(), 0, "{call:?}");
    }
}

#[test]
fn tables_of_one_name_stay_with_their_kernels() {
    let device = StandIn::new().device();
    for value in [1.0, 2.0] {
        let source = format!(
            "struct Table {{ static constexpr double AT[2] = {{0.0, {value:?}}}; }};
            __device__ inline double At(int i) {{ static const double AT[2] = {{0.0, {value:?}}}; return AT[i]; }}
            extern \"C\" __global__ void probe(double *v, unsigned *) {{
                v[threadIdx.x] = At(threadIdx.x) + Table::AT[threadIdx.x];
            }}"
        );
        let mut v = Vector::zeros(&device, 2).unwrap();
        // SAFETY: each of two threads writes one entry.
        unsafe { device.launch_source(&source, "probe", [1, 2, 0], &mut [&mut v]) }.unwrap();
        assert_eq!(v.to_vec().unwrap(), [0.0, 2.0 * value]);
    }
}
