//! Vectors on every device, against plain loops. Entries are small whole numbers, so that every
//! result is exact.

use ceed_dsl::{Device, DeviceError, DeviceKind, Indices, Result, Vector};
use ceed_dsl_tests::{Call, StandIn, devices};

use crate::device::device_error;

/// Around a SIMD register, a GPU's tile and a thread's chunk.
const LENGTHS: [usize; 6] = [0, 1, 7, 1024, 1025, 50_001];

fn entries(len: usize, seed: usize) -> Vec<f64> {
    (0..len).map(|i| ((i * i + seed * i + seed) % 23) as f64 - 11.0).collect()
}

fn each(len: usize, entry: impl Fn(usize) -> f64) -> Vec<f64> {
    (0..len).map(entry).collect()
}

fn total(len: usize, term: impl Fn(usize) -> f64) -> f64 {
    (0..len).map(term).sum()
}

/// Checks all the arithmetic on vectors that `make` makes, given their entries and their number.
fn check_algebra(n: usize, make: impl Fn(&[f64], usize) -> Result<Vector>) -> Result<()> {
    let [a, b, c, d] = [1, 2, 3, 4].map(|seed| entries(n, seed));
    let (x, y, z, w) = (make(&a, 0)?, make(&b, 1)?, make(&c, 2)?, make(&d, 3)?);
    let after = |change: &dyn Fn(&mut Vector) -> Result<()>| {
        let mut v = x.clone();
        change(&mut v)?;
        v.to_vec()
    };
    assert_eq!(after(&|v| v.fill(2.5))?, vec![2.5; n]);
    assert_eq!(after(&|v| v.fill(0.0))?, vec![0.0; n]);
    assert_eq!(after(&|v| v.copy_from(&y))?, b);
    assert_eq!(after(&|v| v.copy_from_slice(&c))?, c);
    assert_eq!(after(&|v| v.scale(-3.0))?, each(n, |i| -3.0 * a[i]));
    assert_eq!(after(&|v| v.axpy(2.0, &y))?, each(n, |i| a[i] + 2.0 * b[i]));
    assert_eq!(after(&|v| v.axpby(2.0, &y, 3.0))?, each(n, |i| 3.0 * a[i] + 2.0 * b[i]));
    assert_eq!(after(&|v| v.set_product(&y, &z))?, each(n, |i| b[i] * c[i]));
    let inverse = |i: usize| if a[i] == 0.0 { 0.0 } else { 1.0 / a[i] };
    assert_eq!(after(&|v| v.reciprocal())?, each(n, inverse));

    let dot = |p: &[f64], q: &[f64]| total(n, |i| p[i] * q[i]);
    assert_eq!(x.sum()?, total(n, |i| a[i]));
    assert_eq!(x.max()?, a.iter().copied().fold(f64::NEG_INFINITY, f64::max));
    assert_eq!(x.min()?, a.iter().copied().fold(f64::INFINITY, f64::min));
    assert_eq!(x.dot(&y)?, dot(&a, &b));
    assert_eq!(x.norm()?, dot(&a, &a).sqrt());
    assert_eq!(x.three_dots(&y, &z)?, [dot(&a, &a), dot(&a, &b), dot(&b, &c)]);

    for (weights, e) in [(None, &vec![1.0; n]), (Some(&w), &d)] {
        let (mut v, sum) = (x.clone(), each(n, |i| a[i] + 2.0 * b[i]));
        let squares = [dot(&sum, &sum), total(n, |i| e[i] * sum[i] * sum[i])];
        assert_eq!(v.axpy_and_squares(2.0, &y, weights)?, squares);
        assert_eq!(v.to_vec()?, sum);

        let (mut v, mut p) = (x.clone(), y.clone());
        v.step_and_turn(2.0, &mut p, 3.0, &z, weights)?;
        assert_eq!(v.to_vec()?, sum);
        assert_eq!(p.to_vec()?, each(n, |i| e[i] * c[i] + 3.0 * b[i]));
    }
    assert_eq!((x.to_vec()?, y.to_vec()?), (a, b), "a clone changed its original");
    Ok(())
}

#[test]
fn algebra_matches_plain_loops() -> Result<()> {
    for device in devices() {
        for len in LENGTHS {
            assert_eq!(Vector::zeros(&device, len)?.to_vec()?, vec![0.0; len]);
            check_algebra(len, |values, _| Vector::from_slice(&device, values))?;
        }
    }
    Ok(())
}

#[test]
fn a_sum_longer_than_a_gpus_grid_is_whole() -> Result<()> {
    let values = entries(1_100_000, 1);
    for device in devices() {
        assert_eq!(Vector::from_slice(&device, &values)?.sum()?, values.iter().sum::<f64>());
    }
    Ok(())
}

#[test]
fn layouts_are_invisible() -> Result<()> {
    let shapes = [Some([5, 8, 9]), None, Some([10, 9, 4]), Some([3, 20, 6])];
    for device in devices() {
        for turn in 0..2 {
            check_algebra(360, |values, number| {
                let plain = Vector::from_slice(&device, values)?;
                shapes[(number + turn) % 4].map_or(Ok(plain.clone()), |s| plain.in_point_layout(s))
            })?;
        }
    }
    Ok(())
}

#[test]
fn values_at_points_lie_as_a_gpu_reads_them() -> Result<()> {
    let device = StandIn::new().device();
    for (points, line) in [(64, 4), (36, 6), (40, 1), (32, 0), (27, 0), (1, 0)] {
        let (elems, comps) = (35, 2);
        let values = each(elems * points * comps, |i| i as f64);
        let v = Vector::from_slice(&device, &values)?.in_point_layout([elems, points, comps])?;
        let memory = v.to_vec_in_memory_order()?;
        for (i, &value) in values.iter().enumerate() {
            let (e, q, c) = (i / comps / points, i / comps % points, i % comps);
            let place = match (line, e) {
                // Few points lie in batches of 32 elements, and the last batch has 3.
                (0, ..32) => (q * comps + c) * 32 + e,
                (0, _) => 32 * points * comps + (q * comps + c) * 3 + e - 32,
                _ => ((e * line + q % line) * comps + c) * (points / line) + q / line,
            };
            assert_eq!(memory[place], value, "{points} points");
        }
    }
    Ok(())
}

#[test]
fn values_at_points_lie_in_simd_batches() -> Result<()> {
    let (elems, elem_len) = (2003, 10);
    let values = each(elems * elem_len, |i| i as f64);
    for device in Device::cpu_simd_levels(2)? {
        let v = Vector::from_slice(&device, &values)?.in_point_layout([elems, 5, 2])?;
        let memory = v.to_vec_in_memory_order()?;
        let lanes = memory.iter().position(|&value| value == 1.0).unwrap();
        assert!(device.to_string().contains(&format!(", {lanes} lane")));
        for (i, &value) in values.iter().enumerate() {
            let (e, entry) = (i / elem_len, i % elem_len);
            let first = e - e % lanes;
            let width = lanes.min(elems - first);
            assert_eq!(memory[first * elem_len + entry * width + e % lanes], value);
        }
        assert_eq!(v.to_vec()?, values);
    }
    Ok(())
}

#[test]
fn sums_have_the_same_bits_on_any_cpu() -> Result<()> {
    let values = each(100_003, |i| (i as f64).sin());
    let mut sums = Vec::new();
    for threads in 1..=3 {
        for device in Device::cpu_simd_levels(threads)? {
            let v = Vector::from_slice(&device, &values)?;
            sums.push(v.dot(&v)?);
        }
    }
    assert!(sums.iter().all(|&sum| sum == sums[0]), "{sums:?}");
    Ok(())
}

#[test]
fn norms_survive_extreme_entries() -> Result<()> {
    for device in devices() {
        for scale in [1e-300, 1e-160, 1e160, 1e300] {
            let norm = Vector::from_slice(&device, &[3.0 * scale, 4.0 * scale])?.norm()?;
            assert!((norm / scale - 5.0).abs() < 1e-14, "{norm}");
        }
        assert!(Vector::from_slice(&device, &[1.0, f64::NAN])?.norm()?.is_nan());
    }
    Ok(())
}

#[test]
fn chosen_entries_are_read_and_written() -> Result<()> {
    for device in devices() {
        let original = Vector::from_slice(&device, &each(8, |i| i as f64))?;
        let original = original.in_point_layout([2, 2, 2])?;
        let places = Indices::new(&device, 8, &[6, 0, 3])?;
        assert_eq!(original.gather(&places)?.to_vec()?, [6.0, 0.0, 3.0]);
        let mut v = original.clone();
        v.fill_at(&places, -1.0)?;
        assert_eq!(v.to_vec()?, [-1.0, 1.0, 2.0, -1.0, 4.0, 5.0, -1.0, 7.0]);
        v.scatter(&places, &Vector::from_slice(&device, &[10.0, 20.0, 30.0])?)?;
        v.fill_at(&Indices::new(&device, 8, &[])?, -1.0)?;
        assert_eq!(v.to_vec()?, [20.0, 1.0, 2.0, 30.0, 4.0, 5.0, 10.0, 7.0]);
        assert_eq!(original.sum()?, 28.0);
    }
    Ok(())
}

#[test]
fn operands_are_checked() -> Result<()> {
    let elsewhere = Vector::zeros(&StandIn::new().device(), 3)?;
    for device in devices() {
        let (mut v, long) = (Vector::zeros(&device, 3)?, Vector::zeros(&device, 4)?);
        let all = Indices::new(&device, 3, &[0, 1, 2])?;
        let mut errors = |other: &Vector| {
            let own = v.clone();
            [
                v.axpy(1.0, other),
                v.copy_from(other),
                v.set_product(&own, other),
                v.dot(other).map(drop),
                v.scatter(&all, other),
                other.gather(&all).map(drop),
            ]
            .map(device_error)
        };
        for error in errors(&long) {
            assert!(matches!(error, DeviceError::LengthMismatch { expected: 3, found: 4, .. }), "{error}");
        }
        for error in errors(&elsewhere) {
            assert!(matches!(error, DeviceError::DeviceMismatch { .. }), "{error}");
        }
        let error = device_error(Indices::new(&device, 3, &[0, 3]));
        assert!(matches!(error, DeviceError::IndexOutOfRange { index: 3, len: 3, .. }));
        let error = device_error(Indices::new(&device, 3, &[1, 0, 1]));
        assert!(matches!(error, DeviceError::RepeatedIndex { index: 1, .. }));
    }
    Ok(())
}

#[test]
fn a_vector_too_large_for_memory_is_refused() {
    for device in devices() {
        for len in [1 << 50, usize::MAX / 8, usize::MAX] {
            let (kind, bytes) = (device.kind(), 8 * len as u128);
            assert!(
                matches!(device_error(Vector::zeros(&device, len)), DeviceError::OutOfMemory { kind: found_kind, bytes: found_bytes, .. } if found_kind == kind && found_bytes == bytes)
            );
        }
    }
}

#[test]
fn a_copy_that_threads_share_arrives_whole() -> Result<()> {
    let values: Vec<_> = (0..5_000_003).map(f64::from).collect();
    for device in devices() {
        assert!(Vector::from_slice(&device, &values)?.to_vec()? == values);
    }
    Ok(())
}

#[test]
fn only_the_first_write_to_a_clone_allocates() -> Result<()> {
    let card = StandIn::new();
    let x = Vector::from_slice(&card.device(), &[1.0, 2.0])?;
    let before = card.count(Call::Allocation);
    let mut y = x.clone();
    card.fail(Call::Allocation, 0);
    let (kind, bytes) = (DeviceKind::Hip, 16);
    assert!(
        matches!(device_error(y.scale(5.0)), DeviceError::OutOfMemory { kind: found_kind, bytes: found_bytes, .. } if found_kind == kind && found_bytes == bytes)
    );
    y.scale(2.0)?;
    y.axpy(1.0, &x)?;
    assert_eq!(card.count(Call::Allocation), before + 2);
    assert_eq!(y.to_vec()?, [3.0, 6.0]);
    Ok(())
}

#[test]
fn extremes_find_any_one_entry_and_hide_no_nan() -> Result<()> {
    for device in devices() {
        for (len, place) in [(1, 0), (7, 6), (1025, 0), (1025, 1024), (50_001, 20_003)] {
            let with = |others: f64, one: f64| {
                Vector::from_slice(&device, &each(len, |i| if i == place { one } else { others }))
            };
            assert_eq!((with(-5.0, -2.0)?.max()?, with(5.0, 2.0)?.min()?), (-2.0, 2.0));
            assert!(with(f64::INFINITY, f64::NAN)?.max()?.is_nan() && with(1.0, f64::NAN)?.min()?.is_nan());
        }
    }
    Ok(())
}
