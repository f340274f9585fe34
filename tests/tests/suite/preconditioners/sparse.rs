//! The arithmetic of sparse matrices, against sums in ordered maps.

use std::collections::BTreeMap;

use ceed_dsl::{Device, Vector};
use ceed_dsl_tests::devices;

type Rows = Vec<Vec<(usize, f64)>>;

/// Small whole numbers, so that every sum is exact. Rows have repeats, and now and then one is empty or very long.
fn random_rows(seed: u64, [num_rows, num_cols]: [usize; 2], mean_len: usize) -> Rows {
    let mut rng = fastrand::Rng::with_seed(seed);
    let row = |row: usize| {
        let len = if row % 499 == 7 { 60 * mean_len } else { rng.usize(..=2 * mean_len) };
        let near = row * num_cols / num_rows;
        (0..len).map(|_| ((near + rng.usize(..=4 * len)) % num_cols, f64::from(rng.i8(-9..=9)))).collect()
    };
    (0..num_rows).map(row).collect()
}

fn summed(entries: impl IntoIterator<Item = (usize, f64)>) -> Vec<(usize, f64)> {
    let mut sums = BTreeMap::new();
    entries.into_iter().for_each(|(column, value)| *sums.entry(column).or_insert(0.0) += value);
    sums.into_iter().collect()
}

fn transposed(rows: &Rows, num_cols: usize) -> Rows {
    let mut columns = vec![Vec::new(); num_cols];
    for (number, row) in rows.iter().enumerate() {
        row.iter().for_each(|&(column, value)| columns[column].push((number, value)));
    }
    columns.into_iter().map(summed).collect()
}

fn product(left: &Rows, right: &Rows) -> Rows {
    let terms = |&(middle, a): &(usize, f64)| right[middle].iter().map(move |&(column, b)| (column, a * b));
    left.iter().map(|row| summed(row.iter().flat_map(terms))).collect()
}

/// Each device with the shapes and mean row lengths to try on it. Only large matrices are shared among threads.
fn cases() -> Vec<(Device, [usize; 2], usize)> {
    let small = [([0, 0], 0), ([5, 3], 0), ([1, 1], 2), ([600, 90], 2), ([9, 2500], 50)];
    let threads = [1, 3].map(|threads| (Device::cpu_with_threads(threads).unwrap(), [20_000, 7000], 6));
    let on_each = |device: Device| small.map(|(shape, len)| (device.clone(), shape, len));
    devices().into_iter().flat_map(on_each).chain(threads).collect()
}

#[test]
fn transposes_and_products_have_every_entry_in_order() -> ceed_dsl::Result<()> {
    for (device, [num_rows, num_cols], len) in cases() {
        let (a, b) = (random_rows(1, [num_rows, num_cols], len), random_rows(2, [num_cols, 300], 2));
        let doubled: Rows = b.iter().map(|row| row.repeat(2)).collect();
        let left = device.test_matrix([num_rows, num_cols], &|row| a[row].clone())?;
        let [right, other] =
            [&b, &doubled].map(|b| device.test_matrix([num_cols, 300], &|row| b[row].clone()).unwrap());
        let label = format!("{num_rows} by {num_cols} on {device}");
        assert!(left.rows()? == a.iter().cloned().map(summed).collect::<Rows>(), "{label}");
        assert!(left.transpose()?.rows()? == transposed(&a, num_cols), "{label}");
        let mut both = left.product(&right)?;
        assert!(both.rows()? == product(&a, &b), "{label}");
        both.refresh_product(&left, &other)?;
        assert!(both.rows()? == product(&a, &doubled), "{label}");
    }
    Ok(())
}

#[test]
fn products_with_vectors_give_residuals_and_steps_in_either_precision() -> ceed_dsl::Result<()> {
    for (device, [size, _], len) in cases().into_iter().chain(devices().into_iter().map(|it| (it, [8, 8], 9))) {
        let rows = random_rows(3, [size, size], len);
        let matrix = device.test_matrix([size, size], &|row| rows[row].clone())?;
        let [x, rhs, weights] = [3, 5, 7].map(|k| (0..size).map(|n| (n * k % 13) as f64 - 6.0).collect::<Vec<_>>());
        let ax: Vec<f64> = rows.iter().map(|row| row.iter().map(|&(column, value)| value * x[column]).sum()).collect();
        let vector = |values: &[f64]| Vector::from_slice(&device, values).unwrap();
        let check = |got: &Vector, expected: &dyn Fn(usize) -> f64| {
            assert!(got.to_vec().unwrap() == (0..size).map(expected).collect::<Vec<_>>(), "{size} rows on {device}");
        };
        for matrix in [matrix.in_single_precision()?, matrix] {
            let mut result = vector(&vec![f64::NAN; size]);
            matrix.multiply(&vector(&x), &mut result, false)?;
            matrix.multiply(&vector(&x), &mut result, true)?;
            check(&result, &|n| 2.0 * ax[n]);
            matrix.residual(&vector(&rhs), &vector(&x), &mut result)?;
            check(&result, &|n| rhs[n] - ax[n]);
            matrix.relax([&vector(&x), &vector(&rhs), &vector(&weights)], 0.5, &mut result)?;
            check(&result, &|n| x[n] + 0.5 * weights[n] * (rhs[n] - ax[n]));
        }
    }
    Ok(())
}

#[test]
fn a_row_may_be_longer_than_a_block_reads_at_once() -> ceed_dsl::Result<()> {
    for device in devices() {
        let matrix =
            device.test_matrix([3, 5000], &|row| (0..[5000, 0, 2049][row]).map(|n| (n, n as f64)).collect())?;
        let mut sums = Vector::zeros(&device, 3)?;
        matrix.multiply(&Vector::from_slice(&device, &[1.0; 5000])?, &mut sums, false)?;
        assert_eq!(sums.to_vec()?, [2500.0 * 4999.0, 0.0, 1024.0 * 2049.0]);
    }
    Ok(())
}

#[test]
fn single_precision_loses_no_row_to_its_range() -> ceed_dsl::Result<()> {
    for device in devices() {
        for sizes in [[1e200, 1e190], [1e-200, 1e-220], [1e30, 1e-30]] {
            let matrix = device.test_matrix([2, 2], &|row| vec![(row, sizes[row])])?.in_single_precision()?;
            let mut result = Vector::zeros(&device, 2)?;
            matrix.multiply(&Vector::from_slice(&device, &[1.0; 2])?, &mut result, false)?;
            assert!(result.to_vec()?.iter().zip(sizes).all(|(got, size)| (got / size - 1.0).abs() < 1e-7), "{sizes:?}");
        }
    }
    Ok(())
}

#[test]
fn a_long_row_of_a_product_may_have_columns_far_apart() -> ceed_dsl::Result<()> {
    let left: Rows = vec![(0..300).map(|n| (n, 1.0)).collect(), vec![(7, 2.0), (8, 3.0)]];
    let right: Rows = (0..300).map(|n| vec![(n % 50, 1.0), (200_000 + 997 * n, 2.0), (899_999 - n / 2, 3.0)]).collect();
    for device in devices() {
        let [a, b] = [(&left, 300), (&right, 900_000)]
            .map(|(rows, num_cols)| device.test_matrix([rows.len(), num_cols], &|row| rows[row].clone()).unwrap());
        assert!(a.product(&b)?.rows()? == product(&left, &right));
    }
    Ok(())
}
