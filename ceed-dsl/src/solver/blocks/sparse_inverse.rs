//! A factorised sparse approximate inverse of a mass matrix, on the pattern of its strong couplings.
//!
//! The functions of two facets that meet at a wide angle are nearly parallel, so a diagonal stands for their mass the worse
//! the flatter the cells are. Here each function is made orthogonal to the earlier ones that are most nearly parallel to it.

use crate::Result;
use crate::backend::cpu::Cpu;
use crate::backend::sparse::Csr;
use crate::solver::amg::per_row;

/// The cosine above which two functions of different facets are made orthogonal. Each such pair couples two more cells in
/// the Schur complement.
const STRONG: f64 = 0.3;

/// The new functions, by rows, and the square of the norm of each. An empty row of the `matrix` keeps its function.
///
/// A function takes only those that `may_go`, whose rows must be complete. The others count as the last, so the ranks that
/// share one can each change it in their own cells.
pub(super) fn orthogonalise(cpu: &Cpu, matrix: &Csr, may_go: &[bool]) -> Result<(Csr, Vec<f64>)> {
    let (len, diagonal) = (matrix.num_rows(), matrix.diagonal(cpu)?);
    let functions = Csr::from_rows(cpu, [len, len], &|row, function| {
        let takes = |&(other, entry): &(usize, f64)| {
            let is_strong = entry * entry > STRONG * STRONG * diagonal[row] * diagonal[other];
            let is_of_same_facet = || matrix.row(other).0 == matrix.row(row).0;
            may_go[other] && (other < row || !may_go[row]) && (is_strong || is_of_same_facet())
        };
        let taken: Vec<_> = matrix.entries(row).filter(takes).collect();
        function.push(row, 1.0);
        if let Some(shares) = projection(matrix, &taken, diagonal[row]) {
            taken.iter().zip(shares).for_each(|(&(other, _), share)| function.push(other, -share));
        }
    })?;
    let square = |row| functions.entries(row).map(|(other, share)| share * entry(matrix, row, other)).sum();
    let squares = per_row(cpu, len, &square)?;
    Ok((functions, squares))
}

fn entry(matrix: &Csr, row: usize, column: usize) -> f64 {
    let (columns, values) = matrix.row(row);
    columns.binary_search(&(column as u32)).map_or(0.0, |place| values[place])
}

/// The projection of a function on the `others`, each of which comes with its inner product with that function. None if
/// it leaves nothing of the function's `square`, or if the matrix is not definite there.
fn projection(matrix: &Csr, others: &[(usize, f64)], mut square: f64) -> Option<Vec<f64>> {
    let (count, mut shares) = (others.len(), others.iter().map(|other| other.1).collect::<Vec<_>>());
    let mut upper = vec![0.0; count * count];
    for (i, &(row, _)) in others.iter().enumerate() {
        (i..count).for_each(|j| upper[i * count + j] = entry(matrix, row, others[j].0));
    }
    for k in 0..count {
        let pivot = Some(upper[k * count + k]).filter(|&pivot| pivot > 0.0)?;
        square -= shares[k] * shares[k] / pivot;
        for i in k + 1..count {
            let factor = upper[k * count + i] / pivot;
            (i..count).for_each(|j| upper[i * count + j] -= factor * upper[k * count + j]);
            shares[i] -= factor * shares[k];
        }
    }
    for k in (0..count).rev() {
        let known: f64 = (k + 1..count).map(|j| upper[k * count + j] * shares[j]).sum();
        shares[k] = (shares[k] - known) / upper[k * count + k];
    }
    (square > 0.0).then_some(shares)
}
