//! Small dense matrices, by rows, which change one basis of functions into another.

/// Gauss-Jordan elimination with row pivoting.
pub(crate) fn inverse(mut rows: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    let n = rows.len();
    for (i, row) in rows.iter_mut().enumerate() {
        row.resize(2 * n, 0.0);
        row[n + i] = 1.0;
    }
    for column in 0..n {
        let largest =
            (column..n).max_by(|&a, &b| rows[a][column].abs().total_cmp(&rows[b][column].abs())).unwrap_or(column);
        rows.swap(column, largest);
        let pivot: Vec<f64> = rows[column].iter().map(|x| x / rows[column][column]).collect();
        for row in &mut rows {
            let factor = row[column];
            for (x, p) in row.iter_mut().zip(&pivot) {
                *x -= factor * p;
            }
        }
        rows[column] = pivot;
    }
    rows.into_iter().map(|row| row[n..].to_vec()).collect()
}

/// The sum of the `rows`, each times its factor.
pub(super) fn combine(rows: &[Vec<f64>], factors: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut sum = vec![0.0; rows[0].len()];
    for (row, factor) in rows.iter().zip(factors) {
        sum.iter_mut().zip(row).for_each(|(entry, coefficient)| *entry += coefficient * factor);
    }
    sum
}
