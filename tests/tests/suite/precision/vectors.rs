//! Algebra, conversions and pointers.

use ceed_dsl::prelude::*;
use ceed_dsl::{Indices, Precision};

use super::{assert_agrees, assert_refused, noise, singles};

#[test]
fn the_algebra_rounds_the_results_of_f64() {
    // Several of the CPU's chunks, and no whole number of anything.
    const LEN: usize = 16384 + 517;
    assert_agrees(|device| {
        let ([x, y], places) =
            ([1, 2].map(|seed| noise(device, LEN, seed)), Indices::new(device, LEN, &[9, LEN - 1, 0])?);
        let (mut sum, mut product, mut picked) =
            (x.clone(), Vector::zeros(device, LEN)?, x.in_point_layout([LEN, 1, 1])?);
        sum.axpby(3.0, &y, -0.25)?;
        product.set_product(&x, &y)?;
        picked.scatter_add(&places, &y.gather(&places)?)?;
        picked.fill_at(&Indices::new(device, LEN, &[5])?, 0.1)?;
        // A factor need not be within the range of the entries.
        let mut scaled = x.clone();
        scaled.scale(1e-30)?;
        scaled.scale(1e45)?;
        let numbers = [x.dot(&y)?, x.sum()?, y.norm()?, 100.0 * x.max()?, 100.0 * y.min()?, scaled.norm()? * 1e-15];
        let at_points = noise(device, 37 * 27 * 2, 3).in_point_layout([37, 27, 2])?;
        let (blocks, mut divided) =
            (Vector::from_slice(device, &[[2.0, 1.0, -1.0, 3.0]; 5].concat())?, noise(device, 10, 4));
        Jacobi::point_block(blocks, 2, Components::Blocked)?.apply(&divided.clone(), &mut divided)?;
        Ok(vec![divided, sum, product, picked, scaled, Vector::from_slice(device, &numbers)?, at_points])
    });
}

#[test]
fn conversions_round_to_nearest_and_come_back_exactly() -> ceed_dsl::Result<()> {
    let values = [0.1, -1.0 / 3.0, 1e-40, 1e-50, 1e39, 16_777_217.0];
    let rounded = values.map(|value| f64::from(value as f32));
    for single in singles() {
        let mut double =
            Vector::from_slice(&single.with_precision(Precision::F64), &values)?.in_point_layout([3, 2, 1])?;
        let narrow = double.to_precision(Precision::F32)?;
        assert_eq!((narrow.device(), narrow.to_vec()?), (&single, rounded.into()));
        assert_eq!(Vector::from_slice(&single, &values)?.to_vec()?, rounded);
        double.convert_from(&narrow)?;
        assert_eq!((double.precision(), double.to_vec()?), (Precision::F64, rounded.into()));
    }
    Ok(())
}

#[test]
fn mixed_operands_are_refused() -> ceed_dsl::Result<()> {
    for device in singles() {
        let (mut single, mut double) = (noise(&device, 2, 1), noise(&device.with_precision(Precision::F64), 2, 1));
        let both = Indices::new(&device, 2, &[1, 0])?;
        assert_refused(single.axpy(1.0, &double), "an operand of `axpy` must be in f32, but is in f64");
        assert_refused(double.dot(&single), "must be in f64, but is in f32: convert it with `to_precision`");
        assert_refused(double.copy_from(&single), "`copy_from` must be in f64");
        assert_refused(single.scatter(&both, &double), "`scatter` must be in f32");
        assert_refused(double.gather_from(&single, &both), "`gather` must be in f64");
        assert_refused(single.convert_from(&Vector::zeros(double.device(), 3)?), "convert_from");
        assert_eq!(single.gather(&both)?.to_vec()?, double.gather(&both)?.to_vec()?);
    }
    Ok(())
}

#[test]
fn pointers_have_the_vector_s_precision() -> ceed_dsl::Result<()> {
    for device in singles() {
        let (mut owner, double) =
            (Vector::from_slice(&device, &[1.0, 2.0, 3.0])?, device.with_precision(Precision::F64));
        assert!(owner.as_ptr().is_none() && owner.as_ptr_f32().is_some());
        assert_refused(owner.as_mut_ptr(), "a pointer to f64 does not go with a vector in f32");
        assert_refused(Vector::zeros(&double, 1)?.as_mut_ptr_f32(), "a pointer to f32");
        let start = owner.as_mut_ptr_f32()?;
        // SAFETY: the owner has those entries, and is left alone while they are borrowed.
        unsafe {
            Vector::from_raw_parts_f32(&device, start.wrapping_add(1), 2)?.scale(0.5)?;
            assert_refused(Vector::from_raw_parts(&device, start.cast(), 1), "a pointer to f64");
            assert_refused(Vector::from_raw_parts_f32(&double, start, 1), "a pointer to f32");
        }
        assert_eq!(owner.to_vec()?, [1.0, 1.0, 1.5]);
    }
    Ok(())
}
